"""events.csv: what people did and decided. It is typed by hand, so it is read with the same care as a log."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import get_args

import polars as pl

from watchkeeper.errors import did_you_mean
from watchkeeper.fleet import Fleet, Vessel
from watchkeeper.inbox.formats import read_file
from watchkeeper.inbox.limits import Rejected, Room
from watchkeeper.inbox.table import FLAW, LINE, Problem, Request, Table
from watchkeeper.inbox.text import from_cell, key, some
from watchkeeper.inbox.times import to_utc
from watchkeeper.transforms.channels import COMPONENTS, STANDARD_CHANNELS, SYNONYMS
from watchkeeper.transforms.history import Event, EventKind

REQUIRED = ("vessel_id", "date", "event")
COLUMNS = (*REQUIRED, "component", "note", "until", "engine", "by", "fault")
MOST_CHOICES = 16  # in a message
_FLAWS = {
    Problem.TOO_MANY_FIELDS: "It has more fields than the header. Put a note that holds a comma in quotes.",
    Problem.OPEN_QUOTE: "A quotation mark opens here and does not close.",
}


def read_events(fleet: Fleet, path: Path | None = None) -> list[Event]:
    """All the events, or a rejection that names the first line at fault. Earlier ids serve for present ones."""
    path = path or fleet.folder.events
    if not path.exists() or not path.stat().st_size:
        return []
    with Room() as room:
        request = Request(room, lambda name: key(name) in map(key, COLUMNS), ragged=True, every_column=True)
        contents = read_file(path, request)
    if contents.remarks or not contents.tables:
        raise Rejected(" ".join(contents.remarks) or f"It is not a table with the header {','.join(COLUMNS)}.")
    rows = pl.concat(map(_named, contents.tables))
    is_event = (pl.concat_str(COLUMNS) != "") & ~pl.col("vessel_id").str.starts_with("#")
    rows = rows.filter(
        is_event | (pl.col(FLAW) == Problem.OPEN_QUOTE.value), pl.col("event").str.to_lowercase() != "event"
    )
    # The two date columns share one spelling, so either can settle it.
    written, lines = pl.concat([rows["date"], rows["until"]]), pl.concat([rows[LINE], rows[LINE]])
    days = to_utc(written, lines, fleet.settings.events_date_format, "UTC", "events_date_format").dt.date()
    return [
        _event(row, day, until, fleet)
        for row, day, until in zip(rows.iter_rows(named=True), days[: rows.height], days[rows.height :], strict=True)
    ]


def _named(table: Table) -> pl.DataFrame:
    """The rows under the names of `COLUMNS`. A column that would be passed over is a mistake."""
    keys, usual = [key(name) for name in table.names], [key(name) for name in COLUMNS]
    header = f"The header is {','.join(COLUMNS)}, of which all but the first three may be left out."
    for name in REQUIRED:
        if key(name) not in keys:
            raise Rejected(f"It has no column '{name}'.{did_you_mean(name, table.names)} {header}")
    for index, name in enumerate(table.names):
        if name and keys.count(key(name)) > 1:
            raise Rejected(f"The header has more than one column '{name}'.")
        if name and key(name) not in usual:
            raise Rejected(f"'{name}' is not one of its columns.{did_you_mean(name, COLUMNS)} {header}")
        if not name and table.rows[str(index)].cast(pl.String).str.contains(r"[^\d\s]").any():
            raise Rejected(f"Column {index + 1} has no name. {header}")
    cells = {name: pl.col(str(keys.index(key(name)))) if key(name) in keys else pl.lit(None) for name in COLUMNS}
    texts = {name: each.cast(pl.String).str.strip_chars().fill_null("") for name, each in cells.items()}
    return table.rows.with_columns(**texts).select(LINE, FLAW, *COLUMNS)


def _event(row: Mapping[str, str], day: date | None, until: date | None, fleet: Fleet) -> Event:
    line = int(row[LINE])
    if row[FLAW] in _FLAWS:
        raise Rejected(_FLAWS[Problem(row[FLAW])], line)
    if day is None or (row["until"] and until is None):
        raise Rejected(f"'{row['until' if day else 'date']}' is not a date. Write it as YYYY-MM-DD.", line)
    if until and until < day:
        raise Rejected(f"until, {until}, is before the date, {day}.", line)
    vessel_id = _vessel_id(row["vessel_id"], fleet, line)
    kind = _one_of(row["event"], get_args(EventKind), "an event", line)
    if kind == "defer" and until is None:
        raise Rejected("defer needs `until`, the day on which the alert returns.", line)
    note, author = from_cell(row["note"]), from_cell(row["by"]) or None
    if vessel_id in fleet.settings.retired:  # its engines are no longer known
        component = _component(row["component"], [*COMPONENTS, *STANDARD_CHANNELS], vessel_id, line)
        return Event(vessel_id, day, kind, component, note, until, row["engine"] or None, author, row["fault"] or None)
    vessel = fleet.vessels[fleet.current_ids[vessel_id]]
    engine_id = _engine_id(row["engine"], vessel, line)
    engines = [each for each in vessel.engines.values() if engine_id in (None, each.id)]
    parts = [name for each in engines for name in each.engine.components]
    parts += [name for each in engines for name in (*each.engine.catalogued, *each.engine.channels)]
    component = _component(row["component"], parts, vessel.id, line)
    if engine_id is None and len(vessel.engines) > 1 and component != "engine":
        choices = ", ".join(vessel.engines)
        raise Rejected(f"Whose {component} is it? In the column `engine`, write one of {choices}.", line)
    faults = list(dict.fromkeys(cause.fault for each in engines for cause in each.causes))
    fault = _one_of(row["fault"], faults, "a fault", line) if row["fault"] else None
    return Event(vessel.id, day, kind, component, note, until, engine_id, author, fault)


def _vessel_id(text: str, fleet: Fleet, line: int) -> str:
    """A ship's name serves too, unless that is another's id."""
    ids, named = [*fleet.current_ids, *fleet.settings.retired], fleet.named(text)
    if named and key(text) not in map(key, ids):
        if named[1:]:
            raise Rejected(f"'{text}' is the name of {some(named)}. Write the id.", line)
        return named[0]
    return _one_of(text, ids, "a vessel in fleet.toml", line)


def _engine_id(text: str, vessel: Vessel, line: int) -> str | None:
    ids = {name: each.id for each in vessel.engines.values() for name in (each.id, *each.formerly)}
    return ids[_one_of(text, list(ids), f"an engine of {vessel.id}", line)] if text else None


def _component(text: str, parts: Collection[str], vessel_id: str, line: int) -> str:
    names = {name: name for name in parts} | {numbered: name for numbered, name in SYNONYMS.items() if name in parts}
    typed = re.sub(r"(?i)^cyl(?:inder)?[ _.]*0?(?=\d)", "cylinder_", text) or "engine"
    return names[_one_of(typed, list(names), f"a component of {vessel_id}", line)]


def _one_of[Word: str](text: str, choices: Sequence[Word], what: str, line: int) -> Word:
    matches = [each for each in choices if each == text] or [each for each in choices if key(each) == key(text)]
    if not matches:
        listed = f" Choose from {some(choices, MOST_CHOICES)}." if choices else ""
        hint = did_you_mean(text, choices) or listed
        raise Rejected(f"'{text}' is not {what}.{hint}", line)
    return matches[0]
