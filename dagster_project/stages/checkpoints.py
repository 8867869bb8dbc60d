"""What a stage remembers at the end of some days, so that late data is replayed from the nearest one before it."""

from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl

from watchkeeper.stages.stage import Outcome, Span
from watchkeeper.warehouse.database import Reader, Warehouse

EVERY = 64  # days


def checkpoint_days(span: Span) -> set[date]:
    """Regular ones, and the last two days, since the last is often sent again when it is complete."""
    days = map(date.fromordinal, range(span.first.toordinal(), span.last.toordinal() + 1))
    return {day for day in days if day.toordinal() % EVERY == 0 or (span.last - day).days < 2}


def keep_checkpoints(warehouse: Warehouse, stage: str, computed: Sequence[tuple[Span, Outcome]]) -> None:
    """Store the new ones, and drop those that were kept only for being the last."""
    new = [
        (*span.owner.key, stage, day, state, span.last - timedelta(1))
        for span, outcome in computed
        for day, state in outcome.checkpoints.items()
        if day >= span.first
    ]
    if not new:
        return
    rows = pl.DataFrame(new, ["vessel_id", "engine_id", "stage", "day", "state", "recent"], orient="row")
    with warehouse.given("engines_done", rows.select("vessel_id", "engine_id", "recent").unique()):
        warehouse.rows(
            """DELETE FROM work.checkpoints AS c USING engines_done AS e
            WHERE c.vessel_id = e.vessel_id AND c.engine_id = e.engine_id AND stage = ?
                AND day < recent AND (day - ? + 1) % ? <> 0""",
            *(stage, date.min, EVERY),
        )
    warehouse.insert("work.checkpoints", rows.drop("recent"))


def latest_checkpoint(warehouse: Reader, stage: str, span: Span) -> tuple[date, bytes] | None:
    before = "stage = ? AND day < ? GROUP BY ALL", stage, span.first
    days = warehouse.of_engine(span.owner.key, "max(day)", "work.checkpoints", *before)
    if days.is_empty():
        return None
    on_it = "stage = ? AND day = ?", stage, days.item()
    return days.item(), warehouse.of_engine(span.owner.key, "state", "work.checkpoints", *on_it).item()
