"""Which columns hold the time: those that the source states, those with a usual name, or the only one with dates."""

import re
from collections.abc import Collection
from datetime import timedelta
from itertools import pairwise

import polars as pl

from watchkeeper.errors import did_you_mean
from watchkeeper.inbox.headers import is_number, is_time
from watchkeeper.inbox.limits import Rejected
from watchkeeper.inbox.source import Source
from watchkeeper.inbox.table import LINE, Table
from watchkeeper.inbox.text import key
from watchkeeper.inbox.times import DUMMY_DAY, MIDNIGHT, SERIAL_DAYS
from watchkeeper.inbox.units import is_duration

TIME_NAMES = [
    *[(name,) for name in ("timestamp", "time stamp", "ts", "datetime", "date time", "date/time", "timestamp utc")],
    ("date", "time"),
    *[(name,) for name in ("time utc", "time (utc)", "utc", "time", "epoch", "date")],
]
WATCH_NAMES = ("watch", "period", "hours", "time")  # only under these is `4-8` a span of hours, and not a wind force
SAMPLE_ROWS = 20
_CLOCK = re.compile(rf"\s*({DUMMY_DAY}[ T])?\d\d?:\d\d")
_SPAN_WITHOUT_COLONS = re.compile(r"\s*[\d.]{1,5}\s*[-–—]\s*[\d.]{1,5}\s*$")

Columns = tuple[str, ...]


def _sample(table: Table, column: str) -> list[str]:
    if column not in table.rows.columns:
        return []
    cells = table.rows[column][:SAMPLE_ROWS].to_list()
    texts = ("00:00" if isinstance(cell, timedelta) else str(cell) for cell in cells if cell is not None)
    return [text for text in texts if text.strip()]


def holds_clock(table: Table, column: str) -> bool:
    cells = _sample(table, column)
    is_watch = bool(table.names) and key(table.names[int(column)]) in WATCH_NAMES
    clocks = [cell for cell in cells if _CLOCK.match(cell) or (is_watch and _SPAN_WITHOUT_COLONS.match(cell))]
    return 2 * len(clocks) > len(cells)


def holds_dates(table: Table, column: str) -> bool:
    cells = _sample(table, column)
    return 2 * sum(is_time(cell) and not is_number(cell) and not _CLOCK.match(cell) for cell in cells) > len(cells)


def time_columns(table: Table, source: Source, tags: Collection[str] = ()) -> Columns:
    keys = [key(name) for name in table.names]
    for name in source.timestamp:
        if key(name) not in keys:
            raise Rejected(
                f"The header has no column '{name}'.{did_you_mean(name, table.names)} "
                "The source's `timestamp` in fleet.toml names the time column."
            )
    if source.timestamp:
        return tuple(str(keys.index(key(name))) for name in source.timestamp)

    free = [column for column in table.columns if keys[int(column)] not in tags]
    named = next(
        (tuple(str(keys.index(name)) for name in names) for names in TIME_NAMES if set(names) <= set(keys)), ()
    )
    if len(named) == len(free) == 1:
        return named
    dated = [column for column in free if holds_dates(table, column)]
    if len(named) == 2:
        return named[1:] if named[1] in dated else named
    if named and not holds_clock(table, named[0]):
        return with_clock(table, named[0], free)
    if len(dated) == 1:
        return (dated[0], *named) if named else with_clock(table, dated[0], free)
    if named and not dated:
        return named
    if dated and all(_is_own_time(table, column, tags) for column in dated):
        return (dated[0],)
    raise Rejected(
        f"The header has no column 'timestamp'.{did_you_mean('timestamp', table.names)} "
        "The source's `timestamp` in fleet.toml names the time column."
    )


def with_clock(table: Table, dates: str, free: Collection[str]) -> Columns:
    """A column of bare dates goes with the times of day that stand next to it."""
    for beside in (str(int(dates) + 1), str(int(dates) - 1)):
        if beside in free and holds_clock(table, beside):
            text = table.rows[dates].cast(pl.String).str.strip_chars().str.replace(MIDNIGHT, "")
            is_bare = not text.str.contains(r"\d:\d\d|\d{9}").any()
            return (dates, beside) if is_bare else (dates,)
    return (dates,)


def _is_own_time(table: Table, column: str, tags: Collection[str]) -> bool:
    """Whether it is named as a time, and followed by a tag, as in `RPM Time, RPM, KW Time, KW`."""
    name, *following = (key(each) for each in table.names[int(column) : int(column) + 2])
    return bool(re.search(r"time|date|\bts\b", name)) and bool(following) and following[0] in tags


def timed_parts(table: Table, time: Columns, tags: Collection[str]) -> list[tuple[Columns, range]]:
    """The table's columns, cut up if tags have time columns of their own: each part's time, and its extent."""
    keys, first = [key(name) for name in table.names], min(map(int, time))
    whole = [(time, range(len(keys)))]
    stems = [name.rstrip("0123456789 .()#") for name in keys]  # a spreadsheet numbers repeated names
    starts = [
        index
        for index, name in enumerate(keys)
        if name == keys[first]
        or (stems[index] == stems[first] and (holds_dates(table, str(index)) or holds_clock(table, str(index))))
    ]
    if len(starts) == 1 and len(time) == 1 and _is_own_time(table, time[0], tags):
        mapped = [index for index, name in enumerate(keys) if name in tags]
        if all(str(index - 1) in table.columns and _is_own_time(table, str(index - 1), tags) for index in mapped):
            starts = [index - 1 for index in mapped if holds_dates(table, str(index - 1))]
    if len(starts) < 2:
        return whole
    times = [tuple(str(start + int(column) - first) for column in time) for start in starts]
    if starts[-1] + len(time) == len(keys):  # each time follows its values
        extents = [range(a, b) for a, b in pairwise([0, *(start + len(time) for start in starts)])]
    else:
        extents = [range(a, b) for a, b in pairwise([0, *starts[1:], len(keys)])]
    if any(len(extent) <= len(time) for extent in extents) or not all(set(own) <= set(table.columns) for own in times):
        return whole
    return list(zip(times, extents, strict=True))


def require_calendar_time(table: Table, time: Columns, spelling: str | None) -> None:
    """Seconds since midnight have the size of a spreadsheet's days, so a count of days must show itself to be one."""
    if len(time) > 1 or not table.rows.height:
        return
    if is_time(str(table.rows[time[0]][table.rows.height // 2])):
        return
    counts = table.rows[time[0]].cast(pl.String).str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    at = counts.is_between(*SERIAL_DAYS).arg_true()
    if at.is_empty():
        return
    name = table.names[int(time[0])] if table.names else ""
    units = [table.heading.unit(time[0]) or "", *re.findall(r"(?<=[\[(_ ])\w+(?=[\])]?$)", name.strip())]
    line, cell = table.rows[LINE][at[0]], table.rows[time[0]][at[0]]
    if unit := next(filter(is_duration, units), None):
        raise Rejected(
            f"The time '{cell}' is in '{unit}', and does not say which day it is. Export dates with it.", line
        )
    if table.counts_from_1904:
        raise Rejected(f"The time '{cell}' counts days from 1904. Give the column a date format.", line)
    if spelling != "days" and (counts % 1 == 0).all() and not re.search("date|day", key(name)):
        raise Rejected(
            f"The time '{cell}' could count a spreadsheet's days, or seconds since midnight. "
            'If it counts days, set the source\'s time_format = "days". Otherwise, export dates with it.',
            line,
        )
