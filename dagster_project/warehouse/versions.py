"""Storing what a file's new version took from its earlier ones, so that it can be undone.

A row that was changed or left out is copied to `work.withdrawn_readings`. A row that was repeated exactly passes to
the new version, and `work.resent_spans` records only its time range. A rolling export therefore stores each row once.
"""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from watchkeeper.fleet import EngineKey
from watchkeeper.warehouse.database import Reader, Warehouse
from watchkeeper.warehouse.merging import PARTS

UNDO_TABLES = ("work.withdrawn_readings", "work.resent_spans")
_UNDO_RECORDS = f"({' UNION '.join(f'SELECT file_id, restated_by FROM {table}' for table in UNDO_TABLES)})"
_ENGINE_PARTS = f"(FROM {PARTS} WHERE vessel_id = $1 AND engine_id = $2 AND ts BETWEEN $3 AND $4)"


def compute_fingerprints(
    warehouse: Warehouse, engine: EngineKey, file_ids: Sequence[int], times: Sequence[datetime], new_rows: pl.DataFrame
) -> pl.DataFrame:
    """Hash `new_rows`, and the stored rows of `file_ids`, which lie within the range of `times`."""
    columns = [f'"{name}"' for name in sorted(warehouse.channels())]
    value_count = f"list_sum([{', '.join(f'({column} IS NOT NULL)::UTINYINT' for column in columns)}])::INTEGER"
    sql = f"""SELECT file_id, ts, hash({", ".join(columns)}) AS fingerprint, {value_count} AS value_count,
            coalesce(shaft_speed_rpm, shaft_power_kw, 0) > 0 AS is_running
        FROM (FROM {_ENGINE_PARTS} WHERE file_id IN $5 UNION ALL BY NAME FROM new_rows)"""
    with warehouse.given("new_rows", new_rows):
        return warehouse.query(sql, *engine, min(times), max(times), file_ids)


def record_restatement(warehouse: Warehouse, engine: EngineKey, withdrawn: pl.DataFrame, spans: pl.DataFrame) -> None:
    """Copy the stored rows that `withdrawn` names by `file_id` and `ts`. Both frames have `restated_by`."""
    warehouse.insert("work.resent_spans", spans.with_columns(vessel_id=pl.lit(engine[0]), engine_id=pl.lit(engine[1])))
    if withdrawn.height:
        with warehouse.given("withdrawn", withdrawn):
            warehouse.rows(
                f"INSERT INTO work.withdrawn_readings BY NAME FROM {_ENGINE_PARTS} JOIN withdrawn USING (file_id, ts)",
                *(*engine, withdrawn["ts"].min(), withdrawn["ts"].max()),
            )


def get_restating_versions(warehouse: Reader) -> set[int]:
    """Return the ids of the versions that took rows from an earlier one."""
    return {file_id for (file_id,) in warehouse.rows(f"SELECT restated_by FROM {_UNDO_RECORDS}")}


def copy_resent_rows(warehouse: Warehouse, file_ids: Sequence[int]) -> None:
    """Store the rows that `file_ids` repeated as withdrawn rows of the versions that they came from."""
    warehouse.rows(
        f"""INSERT INTO work.withdrawn_readings BY NAME
        SELECT part.* REPLACE (span.file_id AS file_id), restated_by
        FROM {PARTS} AS part JOIN work.resent_spans AS span USING (vessel_id, engine_id)
        WHERE part.file_id = restated_by AND ts BETWEEN first_ts AND last_ts
            AND restated_by IN $1 AND span.file_id NOT IN $1""",
        file_ids,
    )


def pop_withdrawn_rows(warehouse: Warehouse, file_ids: Sequence[int]) -> pl.DataFrame:
    """Delete and return the rows that `file_ids` withdrew from other versions."""
    sql = "SELECT * EXCLUDE (restated_by) FROM work.withdrawn_readings WHERE restated_by IN $1 AND file_id NOT IN $1"
    rows = warehouse.query(sql, file_ids)
    warehouse.rows("DELETE FROM work.withdrawn_readings WHERE restated_by IN ?", file_ids)
    return rows


def discard_undo_records(warehouse: Warehouse, file_ids: Sequence[int]) -> None:
    """Delete the rows that later versions took from `file_ids`, so that nothing restores them."""
    for table in UNDO_TABLES:
        warehouse.rows(f"DELETE FROM {table} WHERE file_id IN ?", file_ids)


def drop_unused_versions(warehouse: Warehouse) -> None:
    """Delete the records of superseded versions that have no rows, and that no undo record refers to."""
    dropped = warehouse.rows(
        f"""DELETE FROM work.files WHERE NOT is_latest AND row_count = 0
            AND file_id NOT IN (SELECT unnest([file_id, restated_by]) FROM {_UNDO_RECORDS})
        RETURNING file_id"""
    )
    if dropped:
        warehouse.rows("DELETE FROM work.file_problems WHERE file_id IN ?", [file_id for (file_id,) in dropped])


def supersede_problems(warehouse: Warehouse, restated_days: pl.DataFrame) -> None:
    """Stop counting the earlier versions' problems that the new versions count again.

    `restated_days` has `file_id`, `restated_by`, and each `day` on which that version lost rows.
    """
    with warehouse.given("restated_days", restated_days):
        warehouse.rows(
            """UPDATE work.file_problems AS problem SET restated_by = pair.restated_by
            FROM (SELECT file_id, restated_by, list(day) AS days FROM restated_days GROUP BY ALL) AS pair
            WHERE problem.file_id = pair.file_id AND problem.restated_by IS NULL AND (
                day IS NULL OR list_contains(days, day)
                OR day IN (SELECT day FROM work.file_problems WHERE file_id = pair.restated_by)
            )"""
        )


def recount_versions(warehouse: Warehouse, vessel_id: str, file_ids: Sequence[int], since: datetime) -> None:
    """Update the counts and time ranges of `file_ids` from their stored rows, none of which is before `since`."""
    warehouse.rows(
        f"""UPDATE work.files
        SET row_count = coalesce(times, 0), rows_read = coalesce(times, 0) + coalesce(set_aside, 0),
            first_reading = first, last_reading = last, map_changed = map_changed AND times IS NOT NULL
        FROM (
            FROM (SELECT unnest($1) AS file_id)
            LEFT JOIN (
                SELECT file_id, count(DISTINCT ts) AS times, min(ts) AS first, max(ts) AS last
                FROM {PARTS} WHERE vessel_id = $2 AND ts >= $3 AND file_id IN $1 GROUP BY file_id
            ) USING (file_id)
            LEFT JOIN (
                SELECT file_id, sum(row_count) AS set_aside
                FROM work.file_problems WHERE channel = 'all' AND restated_by IS NULL GROUP BY file_id
            ) USING (file_id)
        ) AS remains
        WHERE files.file_id = remains.file_id""",
        *(file_ids, vessel_id, since),
    )
