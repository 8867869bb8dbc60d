"""Putting a batch's results in place of the stale ones, in one transaction, if they meet their expectations."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from watchkeeper import journal
from watchkeeper.stages.checkpoints import keep_checkpoints
from watchkeeper.stages.stage import Outcome, Span, Stage
from watchkeeper.warehouse.database import Warehouse

_SAME_ENGINE = "t.vessel_id = spans.vessel_id AND t.engine_id = spans.engine_id"


class UnsoundResults(Exception):
    """They are not stored, so the results before them stand."""


def store(warehouse: Warehouse, stage: Stage, computed: Sequence[tuple[Span, Outcome]]) -> Counter[str]:
    """Returns the rows written to each table."""
    from watchkeeper.expectations.outputs import faults_in_tables

    tables = {table: _new_rows(computed, table) for table in stage.tables}
    if faults := faults_in_tables(tables):
        raise UnsoundResults(" ".join(faults))
    # A span that starts at its engine's first day also replaces any results from before that day.
    spans = pl.DataFrame(
        [(*span.owner.key, span.first if span.first > span.origin else None, span.last) for span, _ in computed],
        {"vessel_id": pl.String, "engine_id": pl.String, "first": pl.Date, "last": pl.Date},
        orient="row",
    )
    earliest = None if spans["first"].has_nulls() else min(span.first for span, _ in computed)
    with warehouse.transaction(), warehouse.given("spans", spans):
        for table, rows in tables.items():
            warehouse.rows(
                f"DELETE FROM {table} AS t USING spans WHERE {_SAME_ENGINE} AND day > coalesce(?, DATE '0001-01-01') "
                "AND day BETWEEN coalesce(first, day) AND last",
                earliest and earliest - timedelta(1),
            )
            warehouse.insert(table, rows)
        keep_checkpoints(warehouse, stage.name, computed)
        warehouse.rows(
            f"UPDATE work.progress AS t SET done_through = last, failure = NULL FROM spans "
            f"WHERE {_SAME_ENGINE} AND stage = ?",
            stage.name,
        )
        journal.note_computed(warehouse, stage.name, min(span.first for span, _ in computed))
    return Counter({table: rows.height for table, rows in tables.items()})


def _new_rows(computed: Sequence[tuple[Span, Outcome]], table: str) -> pl.DataFrame:
    """Each with its engine's ids, and without any from before its span."""
    parts = [(span, rows) for span, each in computed if (rows := each.tables.get(table)) is not None and rows.height]
    if not parts:
        return pl.DataFrame()
    owners = pl.DataFrame(
        [(*span.owner.key, span.first) for span, _ in parts], ["vessel_id", "engine_id", "_first"], orient="row"
    )
    owners = owners.gather(np.repeat(np.arange(len(parts)), [rows.height for _, rows in parts]))
    rows = pl.concat((rows for _, rows in parts), how="diagonal_relaxed").hstack(owners)
    return rows.filter(pl.col("day") >= pl.col("_first")).drop("_first")
