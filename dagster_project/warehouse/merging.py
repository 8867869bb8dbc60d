"""Replacing files' rows in the readings. Where files overlap, each cell comes from the last name that has it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

import polars as pl

from watchkeeper.fleet import EngineKey
from watchkeeper.transforms.channels import MODE
from watchkeeper.warehouse.database import Warehouse

ROWS_AT_A_TIME = 1_500_000
SAME_WITHIN = 1e-6  # of a value: one export may round it differently from another
_KEYS = ["file_id", "ts"]
_ENGINE = "vessel_id = $1 AND engine_id = $2"
_TIMES = f"{_ENGINE} AND ts >= $3 AND ts < $4 AND ts::DATE IN $5"
_EXTENSION = re.compile(r"\.[a-z]\w*(\.gz)?$", re.IGNORECASE)
# Each file's own rows: those that stand alone in the readings, and those that were merged.
PARTS = "(FROM work.readings WHERE file_id IS NOT NULL UNION ALL BY NAME FROM work.overlaps)"
NO_ROWS = pl.DataFrame(schema={"file_id": pl.Int32, "ts": pl.Datetime("us")})

_day = pl.col("ts").dt.date().alias("day")


@dataclass(frozen=True)
class Removal:
    """Some files' rows between two times, both included."""

    files: Sequence[int]
    first: datetime
    last: datetime


class Replacement(NamedTuple):
    """Some of an engine's rows are taken out, and `rows` are put in."""

    rows: pl.DataFrame
    removals: Sequence[Removal] = ()
    removed_keys: pl.DataFrame = NO_ROWS  # the `file_id` and `ts` of single rows to take out


class _Inserts(defaultdict[str, list[pl.DataFrame]]):
    """By table. All engines' rows go in with one statement, which costs more than a night's rows do."""

    def add(self, table: str, engine: EngineKey, rows: pl.DataFrame) -> None:
        if rows.height:
            self[table].append(rows.with_columns(vessel_id=pl.lit(engine[0]), engine_id=pl.lit(engine[1])))


def replace_rows(warehouse: Warehouse, replacements: Mapping[EngineKey, Replacement]) -> dict[EngineKey, date]:
    """Returns, for each engine whose readings changed, the first day on which they did."""
    if not replacements:
        return {}
    sizes = warehouse.of_engines(list(replacements), "day, row_count + repeats", "work.reading_days", "true")
    inserts, changed = _Inserts(list), {}
    for engine, (rows, removals, removed_keys) in replacements.items():
        new, held = dict(rows.group_by(_day).len().rows()), dict(sizes[engine].rows())
        days, differing = {*new, *_days_of(warehouse, engine, removals), *removed_keys["ts"].dt.date().unique()}, []
        for some in _in_stretches({day: new.get(day, 0) + held.get(day, 0) for day in days}):
            arriving = rows if len(some) == len(days) else rows.filter(_day.is_between(some[0], some[-1]))
            if any(day in held for day in some):
                differing += _merge(warehouse, inserts, engine, some, Replacement(arriving, removals, removed_keys))
            else:
                merged, overlaps = _merged(warehouse, arriving)
                _write(inserts, engine, merged, overlaps)
                inserts.add("work.conflicts", engine, _conflicts(overlaps))
                differing.append(some[0])
            if sum(each.height for frames in inserts.values() for each in frames) > ROWS_AT_A_TIME:
                _flush(warehouse, inserts)
        if differing:
            changed[engine] = min(differing)
    _flush(warehouse, inserts)
    return changed


def move_rows(warehouse: Warehouse, old: EngineKey, new: EngineKey) -> date | None:
    """Give one engine's rows to another. Returns the first day whose readings changed."""
    sizes = dict(warehouse.rows(f"SELECT day, row_count + repeats FROM work.reading_days WHERE {_ENGINE}", *old))
    changed: list[date] = []
    for days in _in_stretches(sizes):
        changed += replace_rows(warehouse, {new: Replacement(_read(warehouse, PARTS, old, days))}).values()
        _delete(warehouse, old, days)
    return min(changed, default=None)


def precedence(path: str) -> tuple[str, str]:
    """Alphabetical order, but without the extension, so that `may (1).csv` and `may-fixed.csv` follow `may.csv`."""
    return _EXTENSION.sub("", path), path


def _days_of(warehouse: Warehouse, engine: EngineKey, removals: Sequence[Removal]) -> list[date]:
    if not removals:
        return []
    first, last = min(each.first for each in removals), max(each.last for each in removals)
    files = [file for each in removals for file in each.files]
    sql = f"SELECT DISTINCT ts::DATE FROM {PARTS} WHERE {_ENGINE} AND ts BETWEEN $3 AND $4 AND file_id IN $5"
    return [day for (day,) in warehouse.rows(sql, *engine, first, last, files)]


def _in_stretches(sizes: dict[date, int]) -> Iterator[list[date]]:
    """The days in order, in runs that fit in memory."""
    days: list[date] = []
    size = 0
    for day in sorted(sizes):
        if size > ROWS_AT_A_TIME:
            yield days
            days, size = [], 0
        days.append(day)
        size += sizes[day]
    if days:
        yield days


def _read(warehouse: Warehouse, table: str, engine: EngineKey, days: list[date]) -> pl.DataFrame:
    sql = f"SELECT * EXCLUDE (vessel_id, engine_id) FROM {table} WHERE {_TIMES}"
    rows = warehouse.query(sql, *engine, days[0], days[-1] + timedelta(1), days)
    # The table has a column for every channel in the fleet, and most engines log few of them.
    return rows.select(each.name for each in rows if each.name in _KEYS or each.count())


def _delete(warehouse: Warehouse, engine: EngineKey, days: list[date]) -> None:
    for table in ("work.readings", "work.overlaps"):
        warehouse.rows(f"DELETE FROM {table} WHERE {_TIMES}", *engine, days[0], days[-1] + timedelta(1), days)
    for table in ("work.reading_days", "work.conflicts"):
        warehouse.rows(f"DELETE FROM {table} WHERE {_ENGINE} AND day IN $3", *engine, days)


def _merge(
    warehouse: Warehouse,
    inserts: _Inserts,
    engine: EngineKey,
    days: list[date],
    replacement: Replacement,
) -> list[date]:
    """Only the days that differ are written, since a database grows with each rewriting."""
    before, overlaps_before = (_read(warehouse, table, engine, days) for table in ("work.readings", "work.overlaps"))
    kept = pl.concat([before.drop_nulls("file_id"), overlaps_before], how="diagonal")
    kept = kept.join(replacement.removed_keys, _KEYS, "anti", maintain_order="left")
    for each in replacement.removals:
        kept = kept.filter(~(pl.col("file_id").is_in(each.files) & pl.col("ts").is_between(each.first, each.last)))
    after, overlaps = _merged(warehouse, pl.concat([kept, replacement.rows], how="diagonal"))
    if rewritten := sorted({*_differing_days(before, after), *_differing_days(overlaps_before, overlaps)}):
        _delete(warehouse, engine, rewritten)
        _write(inserts, engine, after.filter(_day.is_in(rewritten)), overlaps.filter(_day.is_in(rewritten)))
    if overlaps.height:
        warehouse.rows(f"DELETE FROM work.conflicts WHERE {_ENGINE} AND day IN $3", *engine, days)
        inserts.add("work.conflicts", engine, _conflicts(overlaps))
    return _differing_days(before.drop("file_id"), after.drop("file_id"))


def _differing_days(one: pl.DataFrame, other: pl.DataFrame) -> list[date]:
    both = pl.concat([one, other], how="diagonal")
    return both.filter(both.is_unique()).select(_day.unique())["day"].to_list()


def _merged(warehouse: Warehouse, parts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row a time, and the files' own rows for the times that several gave, with the last word last."""
    parts = parts if parts["ts"].is_sorted() else parts.sort("ts")
    same = pl.col("ts") == pl.col("ts").shift()
    shared = parts.select((same | same.shift(-1)).fill_null(False)).to_series()
    if not shared.any():
        return parts, parts.clear()
    overlaps = parts.filter(shared)
    sql = "SELECT file_id, path FROM work.files WHERE file_id IN ?"
    paths = dict(warehouse.rows(sql, overlaps["file_id"].unique().to_list()))
    in_order = sorted(paths, key=lambda file: (precedence(paths[file]), file))
    overlaps = overlaps.sort("ts", pl.col("file_id").replace_strict(in_order, range(len(in_order))))
    latest = overlaps.group_by("ts").agg(pl.exclude(_KEYS).last(ignore_nulls=True))
    return pl.concat([parts.filter(~shared), latest], how="diagonal").sort("ts"), overlaps


def _write(inserts: _Inserts, engine: EngineKey, merged: pl.DataFrame, overlaps: pl.DataFrame) -> None:
    days = merged.group_by(_day).agg(row_count=pl.len(), repeats=pl.lit(0, pl.UInt32))
    if overlaps.height:
        days = days.update(overlaps.group_by(_day).agg(repeats=pl.len() - pl.col("ts").n_unique()), "day")
    for table, rows in (("work.readings", merged), ("work.overlaps", overlaps), ("work.reading_days", days)):
        inserts.add(table, engine, rows)


def _flush(warehouse: Warehouse, inserts: _Inserts) -> None:
    for table, frames in inserts.items():
        warehouse.insert(table, pl.concat(frames, how="diagonal"))
    inserts.clear()


def _conflicts(overlaps: pl.DataFrame) -> pl.DataFrame:
    """By day and pair of files, the times at which one's value gave way to another's."""
    if overlaps.is_empty():
        return pl.DataFrame()
    overruled = []
    for name in overlaps.drop(_KEYS).columns:
        value = pl.col(name)
        cells = overlaps.lazy().select(*_KEYS, name).drop_nulls()
        cells = cells.with_columns(winner_id=pl.col("file_id").last().over("ts"), used=value.last().over("ts"))
        same = value == pl.col("used") if name == MODE else value.is_close(pl.col("used"), rel_tol=SAME_WITHIN)
        overruled.append(cells.filter(~same).drop(name, "used"))
    pairs = pl.concat(overruled).group_by(_day, "file_id", "winner_id")
    return pairs.agg(row_count=pl.col("ts").n_unique()).collect(engine="in-memory")
