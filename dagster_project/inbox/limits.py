"""What the inbox refuses, and how it says so."""

from threading import Lock

from watchkeeper.errors import WatchkeeperError

# A month of a row a second, for one engine, is 300 MB, 2.7 million lines and 46 million cells.
MOST_BYTES = 400_000_000  # of a file, and of what it unpacks to
MOST_JSON_BYTES = 64_000_000  # parsed, JSON takes many times its size. Its parser stops at 200 levels.
MOST_LINES = 8_000_000
MOST_CELLS = 50_000_000  # of the columns that are read, and of the rows that they give
MOST_SHEET_CELLS = 20_000_000  # between a sheet's first cell and its last, empty or not
MOST_COLUMNS = 5_000
HEAD_LINES = 100  # the header is within these
MOST_BAD_SHARE = 0.2  # of rows that are malformed, before the whole file is doubted

SHARED_BYTES = 200_000_000  # what one batch may take while other threads read too
CELL_BYTES = 16  # polars' size of a cell of text
_ONE_LARGE_BATCH = Lock()


class Rejected(WatchkeeperError):
    """A file that cannot be read with confidence."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)


class Room:
    """The memory that reading one batch takes. Small batches are read side by side, and large ones in turn."""

    def __init__(self) -> None:
        self.taken = 0

    def __enter__(self) -> Room:
        return self

    def __exit__(self, *_: object) -> None:
        if self.taken > SHARED_BYTES:
            _ONE_LARGE_BATCH.release()

    def take(self, size: int) -> None:
        if self.taken <= SHARED_BYTES < self.taken + size:
            _ONE_LARGE_BATCH.acquire()
        self.taken += size

    def take_cells(self, lines: int, columns: int) -> None:
        if lines > MOST_LINES:
            raise Rejected(f"It has {lines:,} lines, and the limit is {MOST_LINES:,}. Split it into shorter periods.")
        if lines * columns > MOST_CELLS:
            raise Rejected(
                f"It holds more than the limit of {MOST_CELLS:,} mapped cells. Split it into shorter periods."
            )
        self.take(lines * columns * CELL_BYTES)


def require_size(size: int, most: int, what: str) -> None:
    if size > most:
        raise Rejected(f"{what} larger than the limit of {most // 1_000_000:,} MB. Split it into shorter periods.")


def require_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise Rejected(f"It has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Export fewer tags.")
