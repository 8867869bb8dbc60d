"""Finding a table's header among titles and units, and any other header further down."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

from watchkeeper.inbox.text import key
from watchkeeper.inbox.units import is_unit

# How a cell of either kind begins, and all of a number. Both Python and polars use these patterns.
TIME_CELL = (
    r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\d\d?:\d\d\b|\d{9,19}\b|\d{8}T\d"
    r"|(?:[A-Za-z]{3,9},? )+\d\d?[a-z]{0,2},? (?:\w+ )?(?:\d{4}|\d\d:\d\d)\b"
)
NUMBER_CELL = r"[-+]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?"
_TIME, _NUMBER = re.compile(rf"[\s'\"]*(?:{TIME_CELL})"), re.compile(rf"\s*{NUMBER_CELL}\s*")

UNIT_NAMES = ("unit", "units", "uom", "eu", "engineering unit", "engineering units")
MIN_DISTINCT_UNITS = 3

Known = Callable[[str], bool]
Row = Sequence[str]


@dataclass(frozen=True)
class Heading:
    names: tuple[str, ...] = ()  # empty where the file has no header
    units: tuple[str, ...] = ()  # from a line of units beside the names

    def unit(self, column: str) -> str | None:
        return self.units[int(column)] or None if int(column) < len(self.units) else None

    def says_the_same(self, other: Heading) -> bool:
        return (list(map(key, self.names)), self.units) == (list(map(key, other.names)), other.units)


def is_time(cell: str) -> bool:
    return bool(_TIME.match(cell))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_reading(row: Row) -> bool:
    return any(is_time(cell) or is_number(cell) for cell in row)


def find_header(rows: Iterable[Row], known: Known) -> tuple[int | None, int]:
    """The row with the most known names, and how many. Titles above it have few, and readings hold a time."""
    counts: dict[int, int] = {}
    filled: dict[int, Row] = {}
    for index, row in enumerate(rows):
        cells = [cell for cell in row if cell]
        timed = any(is_time(cell) and not known(cell) for cell in cells)
        if timed and max(counts.values(), default=0) > 1:
            break
        if not timed and len(cells) > 1 and (count := len({cell for cell in cells if known(cell)})):
            counts[index], filled[index] = count, cells
    if not counts:
        return None, 0
    best = max(counts, key=lambda index: counts[index])
    # Where tags are called RPM and KW, a line of units may hold more known names than the header next to it.
    for beside in (best - 1, best + 1):
        if beside in counts and len(filled[beside]) >= len(filled[best]):
            words, others = (sum(not is_unit(cell) for cell in filled[each]) for each in (best, beside))
            if words <= 1 < others:
                return beside, counts[best]
    return best, counts[best]


def heading_at(rows: Sequence[Row], header: int) -> Heading:
    """The names in that row, and the units in any line above it, or between it and the readings."""
    names = tuple(name.strip() for name in rows[header])
    above = [row for row in rows[:header] if len(row) == len(names)]
    # A title such as `Rated power, kW` has a unit too, so a line further up needs a label or units for most columns.
    unit_lines = [
        row
        for row in above[:-1]
        if _has_unit_label(row) or 2 * sum(map(bool, _units_in([row], names))) > sum(map(bool, names))
    ]
    below = rows[header + 1 : header + 1 + count_label_lines(rows, header)]
    return Heading(names, _units_in([*above[-1:], *below, *unit_lines], names))


def count_label_lines(rows: Sequence[Row], header: int) -> int:
    """Return the number of lines between the header and the first reading.

    A line of numbers without a time, such as register addresses, is a label only if the line of units comes after it.
    """
    below = rows[header + 1 :]
    untimed = list(takewhile(lambda row: not any(map(is_time, row)), below))
    unit_indices = [
        index for index, row in enumerate(untimed) if not is_reading(row) and _units_in([row], rows[header])
    ]
    start = unit_indices[0] if unit_indices and len(untimed) < len(below) else 0
    return next((index for index in range(start, len(below)) if is_reading(below[index])), len(below))


def readings_above(rows: Sequence[Row], header: int) -> list[str]:
    """A remark, if what passed for titles looks like rows of the table."""
    width = sum(map(bool, rows[header]))
    fields = [re.split(r"[,;|\t]", "\t".join(filter(None, row))) for row in rows[:header]]  # any separator
    lost = [
        index for index, row in enumerate(fields) if any(map(is_time, row)) and 2 * sum(map(is_number, row)) >= width
    ]
    if not lost:
        return []
    return [f"From line {lost[0] + 1}, what looks like readings stands above the header, and was not read."]


def later_headings(first: Heading, wordy: dict[int, Row], known: Known) -> Iterator[tuple[int, Heading]]:
    """Where the names or units change. `wordy` has the rows below the header that are no readings, by position."""
    current = first
    for _, run in groupby(enumerate(wordy), lambda pair: pair[1] - pair[0]):  # rows that follow one another
        positions = [position for _, position in run]
        if positions[0] == 0:  # these belong to the first header
            continue
        rows = [wordy[position] for position in positions]
        header = _header_among(rows, current, known)
        if header is None:
            heading = replace(current, units=_units_in(rows, current.names) or current.units)
        else:
            heading = heading_at(rows, header)
            if not heading.units and heading.says_the_same(Heading(current.names)):
                heading = current
        if not heading.says_the_same(current):
            yield positions[header or 0], heading
            current = heading


def _header_among(rows: Sequence[Row], current: Heading, known: Known) -> int | None:
    """A row of known names or, failing that, one with a different word for each column."""
    width = sum(map(bool, current.names))
    header, count = find_header(rows, known)
    if header is not None and (count > 1 or sum(map(bool, rows[header])) >= width):
        # Tags such as RPM and KW make a line of units look like names, but it has no name for the time.
        only_units = all(is_unit(cell) for cell in rows[header] if cell.strip())
        is_reordered = set(map(key, rows[header])) == set(map(key, current.names))
        return None if only_units and not is_reordered else header
    for index, row in enumerate(rows):
        words = {cell for cell in row if re.search(r"[^\W\d]", cell)}
        if len(words) >= max(width, 3) and not _units_in([row], current.names):
            return index
    return None


def _has_unit_label(row: Row) -> bool:
    return bool(row) and key(row[0].strip(" #[]:")) in UNIT_NAMES


def _units_in(rows: Iterable[Row], names: Row) -> tuple[str, ...]:
    """Return the units of the row with the most distinct ones, among the rows that are lines of units.

    Such a line is at least half units, has MIN_DISTINCT_UNITS different ones, or starts with a label such as `Unit`.
    A line of data types such as `F,F,F` also passes for units, but has fewer and shorter spellings.
    """
    candidates: list[list[str]] = []
    for row in rows:
        cells = [cell.strip(" #[]").removeprefix("(").removesuffix(")") for cell in row]
        units = [cell if is_unit(cell) else "" for cell in cells]
        count, filled = sum(map(bool, units)), sum(cell not in ("", "-") for cell in cells)
        is_unit_line = 2 * count >= filled or len(set(units) - {""}) >= MIN_DISTINCT_UNITS or _has_unit_label(row)
        if is_unit_line and count and list(map(key, row)) != list(map(key, names)):
            candidates.append(units)
    return tuple(max(candidates, key=lambda units: (len(set(units) - {""}), len("".join(units))), default=()))
