"""Storing what was read: a file's rows replace those that it restates, and no others.

The same bytes, read again, replace all that they gave before. Other bytes under the same path are a new version,
which takes from the earlier ones only the rows that `transforms.restatement` finds, and can be undone.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple

import polars as pl

from watchkeeper.fleet import EngineKey
from watchkeeper.inbox.results import ENGINE, FILE, Logs
from watchkeeper.inbox.table import LINE
from watchkeeper.session import Session
from watchkeeper.stages.arrivals import READER, Arrival, Version, map_of, stored_versions
from watchkeeper.stages.graph import STAGES, rewind
from watchkeeper.transforms.restatement import find_restated_rows
from watchkeeper.warehouse import progress, versions
from watchkeeper.warehouse.database import Warehouse, utc_now
from watchkeeper.warehouse.merging import NO_ROWS, Removal, Replacement, replace_rows

# Corrected dates are looked for in a month of nightly exports, so that a night's cost does not grow with the history.
RECENT_VERSION_COUNT = 31


class Delivery(NamedTuple):
    """Some of one vessel's files, and what reading them gave."""

    vessel_id: str
    batch: Mapping[int, Arrival]  # by the ids in `logs`
    logs: Logs

    @property
    def landed(self) -> dict[int, Arrival]:
        return {file: each for file, each in self.batch.items() if not self.logs.notes[file].rejection}

    @property
    def again(self) -> list[Version]:
        """What the same bytes gave before."""
        return [each.same for each in self.landed.values() if each.same]


def file_away(session: Session, deliveries: Sequence[Delivery], fresh_ids: Iterator[int]) -> None:
    """Each delivery must be of another vessel."""
    warehouse = session.warehouse
    paths = [each.file.path for one in deliveries for each in one.batch.values()]
    reread = [each for one in deliveries for each in one.again]
    supersedes = bool(reread or _get_versions(warehouse, paths))
    _record(session, deliveries, fresh_ids, supersedes)
    predecessors = _prepare_rewrites(warehouse, paths, reread) if supersedes else {}

    replacements, restated = {}, defaultdict[str, list[pl.DataFrame]](list)
    for delivery in deliveries:
        vessel_id, rows = delivery.vessel_id, delivery.logs.rows
        removals = _whole([each for each in delivery.again if each.vessel_id == vessel_id])
        by_engine = rows.partition_by(ENGINE, as_dict=True, include_key=False)
        engines = {engine_id for (engine_id,) in by_engine} | set(_engines_of(warehouse, vessel_id) if removals else ())
        for engine_id in sorted(engines):
            own = by_engine.get((engine_id,), rows.clear().drop(ENGINE))
            removed_keys = _restate_rows(warehouse, (vessel_id, engine_id), own, predecessors)
            replacements[vessel_id, engine_id] = Replacement(own, removals, removed_keys.select(FILE, "ts"))
            if removed_keys.height:
                restated[vessel_id].append(
                    removed_keys.select(FILE, "restated_by", day=pl.col("ts").dt.date()).unique()
                )
    _replace(warehouse, replacements)
    for vessel_id, frames in restated.items():
        restated_days = pl.concat(frames)
        versions.supersede_problems(warehouse, restated_days)
        file_ids = restated_days[FILE].unique().to_list()
        since = warehouse.value("SELECT min(first_reading) FROM work.files WHERE file_id IN ?", file_ids)
        versions.recount_versions(warehouse, vessel_id, file_ids, since)
    if supersedes:
        versions.drop_unused_versions(warehouse)


def take_out(warehouse: Warehouse, removed: Sequence[Version], restored_rows: pl.DataFrame) -> None:
    """Remove all rows of the `removed` versions, and give `restored_rows` back to the versions that they came from."""
    removed_ids = [each.file_id for each in removed]
    versions.discard_undo_records(warehouse, removed_ids)
    warehouse.rows("DELETE FROM work.resent_spans WHERE restated_by IN ?", removed_ids)
    for vessel_id in sorted({each.vessel_id for each in removed}):
        removals = _whole([each for each in removed if each.vessel_id == vessel_id])
        rows = restored_rows.filter(vessel_id=vessel_id).drop("vessel_id")
        replacements = {
            (vessel_id, engine_id): Replacement(rows.filter(engine_id=engine_id).drop(ENGINE), removals)
            for engine_id in sorted({*_engines_of(warehouse, vessel_id), *rows[ENGINE].unique()})
        }
        _replace(warehouse, replacements)
        if restored_ids := rows[FILE].unique().to_list():
            sql = "UPDATE work.file_problems SET restated_by = NULL WHERE restated_by IN ? AND file_id IN ?"
            warehouse.rows(sql, removed_ids, restored_ids)
            versions.recount_versions(warehouse, vessel_id, restored_ids, datetime.min)


def _get_versions(warehouse: Warehouse, paths: Sequence[str]) -> list[Version]:
    with warehouse.given("arriving", pl.DataFrame({"path": paths})):
        return stored_versions(warehouse, "path IN (FROM arriving)")


def _prepare_rewrites(
    warehouse: Warehouse, paths: Sequence[str], reread: Sequence[Version]
) -> dict[int, list[Version]]:
    """Return, by the id of each version just recorded under `paths`, the earlier versions that it may restate.

    `reread` has the previous records of the files whose bytes were read before.
    """
    latest = {each.file_id: each for each in _get_versions(warehouse, paths) if each.is_latest}
    if reread:
        _undo_displaced_versions(warehouse, [(each, latest[each.file_id]) for each in reread])
    by_path = defaultdict(list)
    for version in sorted(_get_versions(warehouse, paths), key=lambda each: each.recency, reverse=True):
        if version.row_count and not version.is_latest:
            by_path[version.path].append(version)
    for previous in reread:
        current = latest[previous.file_id]
        if (previous.path, previous.extent) == (current.path, current.extent):
            del latest[previous.file_id]  # it was compared with them when it first landed
    return {
        file_id: [
            earlier
            for index, earlier in enumerate(by_path[version.path])
            if index < RECENT_VERSION_COUNT or earlier.overlaps(version)
        ]
        for file_id, version in latest.items()
        if version.path in by_path
    }


def _undo_displaced_versions(warehouse: Warehouse, records: Sequence[tuple[Version, Version]]) -> None:
    """Restore the rows withdrawn by files that now belong to another vessel, or that a new map gives other times.

    `records` has the previous and the current record of each file that was read again.
    """
    versions.discard_undo_records(warehouse, [previous.file_id for previous, _ in records])  # all their rows land again
    restating_ids = versions.get_restating_versions(warehouse)
    moved, retimed = [], []
    for previous, current in records:
        is_remapped = (previous.map, previous.reader) != (current.map, current.reader)
        if previous.vessel_id != current.vessel_id:
            moved.append(previous)
        elif is_remapped and previous.extent != current.extent and previous.file_id in restating_ids:
            retimed.append(previous)
    if displaced := [*moved, *retimed]:
        restored_rows = versions.pop_withdrawn_rows(warehouse, [each.file_id for each in displaced])
        if retimed:  # their resent spans are in the old times
            versions.copy_resent_rows(warehouse, [each.file_id for each in retimed])
        take_out(warehouse, displaced, restored_rows)


def _restate_rows(
    warehouse: Warehouse, engine: EngineKey, rows: pl.DataFrame, predecessors: Mapping[int, Sequence[Version]]
) -> pl.DataFrame:
    """Record which stored rows one engine's new `rows` restate. Return their `file_id`, `ts` and `restated_by`."""
    new_ids = sorted(predecessors.keys() & set(rows[FILE].unique())) if predecessors else []
    if not new_ids:
        return NO_ROWS
    earlier = [each for file_id in new_ids for each in predecessors[file_id]]
    times = [end for each in earlier for end in (each.first_reading, each.last_reading) if end]
    new_rows = rows.filter(pl.col(FILE).is_in(new_ids))
    fingerprints = versions.compute_fingerprints(warehouse, engine, [each.file_id for each in earlier], times, new_rows)
    by_file = fingerprints.partition_by(FILE, as_dict=True)
    withdrawn, resent, resent_spans = list[pl.DataFrame](), list[pl.DataFrame](), list[pl.DataFrame]()
    for file_id in new_ids:
        earlier_rows = pl.concat(by_file.get((each.file_id,), fingerprints.clear()) for each in predecessors[file_id])
        restatement = find_restated_rows(earlier_rows, by_file[file_id,])
        for frames, frame in zip((withdrawn, resent, resent_spans), restatement, strict=True):
            frames.append(frame.with_columns(restated_by=file_id))
    versions.record_restatement(warehouse, engine, pl.concat(withdrawn), pl.concat(resent_spans))
    return pl.concat([*withdrawn, *resent])


def _replace(warehouse: Warehouse, replacements: Mapping[EngineKey, Replacement]) -> None:
    """Results from the first day that changed are then stale. New days, as most nights bring, have none yet."""
    changed = replace_rows(warehouse, replacements)
    done = progress.done_through(warehouse)
    for engine, day in changed.items():
        if any(done.get((engine, stage), date.min) >= day for stage in STAGES):
            rewind(warehouse, engine, day)


def _engines_of(warehouse: Warehouse, vessel_id: str) -> list[str]:
    rows = warehouse.rows("SELECT DISTINCT engine_id FROM work.reading_days WHERE vessel_id = ?", vessel_id)
    return sorted(engine_id for (engine_id,) in rows)


def _whole(removed: Sequence[Version]) -> list[Removal]:
    ends = [end for each in removed for end in (each.first_reading, each.last_reading) if end]
    return [Removal([each.file_id for each in removed], min(ends), max(ends))] if ends else []


def _record(session: Session, deliveries: Sequence[Delivery], fresh_ids: Iterator[int], supersedes: bool) -> None:
    warehouse, now = session.warehouse, utc_now()
    maps = {each.vessel_id: map_of(session.fleet.vessels.get(each.vessel_id)) for each in deliveries}
    batch = {file: arrival for each in deliveries for file, arrival in each.batch.items()}
    logs, records = Logs.together([each.logs for each in deliveries]), []
    for file, summary in logs.summaries().items():
        arrival, notes = batch[file], logs.notes[file]
        if notes.rejection:
            session.rejected[arrival.file.path] = notes.rejection
        records.append(
            summary
            | {
                # What a file gave before it was rejected stays, as an earlier version.
                FILE: next(fresh_ids) if notes.rejection and arrival.same else file,
                "vessel_id": arrival.file.vessel_id,
                "map": maps[arrival.file.vessel_id],
                "reader": READER,
                "path": arrival.file.path,
                "signature": arrival.file.signature,
                "content": arrival.content,
                "status": "rejected" if notes.rejection else "landed",
                "is_channel_list": notes.is_channel_list,
                "arrived_at": arrival.same.arrived_at if arrival.same else now,
                "read_at": now,
                "is_latest": True,
                "in_inbox": True,
                "map_changed": False,
            }
        )
    if supersedes:
        paths, files = ([each[name] for each in records] for name in ("path", FILE))
        warehouse.rows("UPDATE work.files SET is_latest = false, in_inbox = false WHERE path IN ?", paths)
        for table in ("work.files", "work.file_problems"):
            warehouse.rows(f"DELETE FROM {table} WHERE file_id IN ?", files)
    warehouse.insert("work.files", pl.DataFrame(records, infer_schema_length=None))
    warehouse.insert("work.file_problems", logs.problems.drop(LINE))
