"""Adding a line to events.csv, in the form in which its users keep it. No line that they typed is changed."""

import csv
import io
import json
import shutil
from collections import Counter
from contextlib import suppress

from filelock import FileLock

from watchkeeper.errors import WatchkeeperError
from watchkeeper.fleet import Fleet
from watchkeeper.folder import replacing
from watchkeeper.inbox.delimited import SEPARATORS
from watchkeeper.inbox.events import COLUMNS, read_events
from watchkeeper.inbox.limits import Rejected
from watchkeeper.inbox.text import as_cell, key
from watchkeeper.transforms.history import Event


class EventsFile:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet, path = fleet, fleet.folder.events
        data = (path.read_bytes() if path.exists() else b"") or f"{','.join(COLUMNS[:-1])}\n".encode()
        self.encoding: str = json.detect_encoding(data)
        if self.encoding == "utf-8" and data.decode(errors="ignore").encode() != data:
            self.encoding = "cp1252"
        self.lines: list[str] = []
        with suppress(UnicodeError):  # UTF-16 that was cut short, which is left alone
            self.lines = io.StringIO(data.decode(self.encoding, "surrogateescape"), newline="").readlines()
        headers = (
            (index, separator, names)
            for index, line in reversed(list(enumerate(self.lines)))
            for separator in SEPARATORS
            if key(COLUMNS[0]) in (names := [key(each.strip(' "')) for each in line.split(separator)]) and names[1:]
        )
        nothing: tuple[int | None, str, list[str]] = None, ",", []
        self.header, self.separator, self.names = next(headers, nothing)

    def line_for(self, event: Event) -> str | None:
        """As it could be pasted in, or None if the header lacks a column that it needs."""
        cells = self._cells(event)
        return self._line(cells, self.names) if cells.keys() <= set(self.names) else None

    def with_line(self, event: Event) -> bytes:
        """The header gains any column that the line needs."""
        if self.header is None:
            raise WatchkeeperError("events.csv is not plain text with a header, so add the line by hand.")
        cells, lines = self._cells(event), list(self.lines)
        added = [name for name in cells if name not in self.names]
        header = lines[self.header].rstrip("\r\n")
        end = lines[self.header].removeprefix(header) or "\n"
        lines[self.header] = self.separator.join([header, *added]) + end
        lines[-1] += "" if lines[-1].endswith(("\r", "\n")) else end
        line = self._line(cells, [*self.names, *added]) + end
        before = "".join(lines).encode(self.encoding, "surrogateescape")
        try:
            return "".join([*lines, line]).encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError:  # Windows-1252 lacks a letter, and a file may mix that with UTF-8
            return before + line.encode()

    def _cells(self, event: Event) -> dict[str, str]:
        form = self.fleet.settings.events_date_format or "%Y-%m-%d"
        days = (each and each.strftime(form) for each in (event.day, event.until))
        values = event.vessel_id, next(days), event.event, event.component, event.note, next(days)
        cells = zip(COLUMNS, (*values, event.engine_id, event.author, event.fault), strict=True)
        return {key(name): str(as_cell(value)) for name, value in cells if value}

    def _line(self, cells: dict[str, str], names: list[str]) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, lineterminator="").writerow(cells.get(name, "") for name in names)
        return text.getvalue()


def add_event(fleet: Fleet, event: Event) -> None:
    """The file is replaced only by one that reads as the same events, and this one."""
    fleet.folder.private.mkdir(exist_ok=True)
    path = fleet.folder.events.resolve()
    with FileLock(fleet.folder.private / "events.lock"):
        try:
            before = read_events(fleet)
        except Rejected as error:
            raise WatchkeeperError(f"events.csv needs mending first: {error}") from None
        with replacing(path) as partial:
            partial.write_bytes(EventsFile(fleet).with_line(event))
            if path.exists():
                shutil.copymode(path, partial)
            try:
                if Counter(read_events(fleet, partial)) != Counter([*before, event]):
                    raise Rejected("It would change how other lines are read.")
            except Rejected as error:
                raise WatchkeeperError(f"The line was not added to events.csv: {error}") from None
