"""What must hold in the analysts' tables before they are stored."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl
from great_expectations.expectations.core import ExpectColumnValuesToBeBetween, ExpectColumnValuesToBeInSet

from watchkeeper.expectations.validation import failures
from watchkeeper.transforms.status import Assessment

STATES = [
    *(f"ewma_flags: {state}" for state in ("normal", "degraded", "failed")),
    *(f"work.engine_days: {assessment}" for assessment in Assessment),
    *(f"alert_days: {severity}" for severity in ("watch", "act")),
]


class Shape(NamedTuple):
    keys: list[str]  # that tell an engine's rows apart
    broken: pl.Expr
    state: str | None = None


SHAPES = {
    "model_fits": Shape(["day", "signal", "cylinder"], pl.col("trained_through") >= pl.col("day")),
    "ewma_flags": Shape(
        ["day", "signal", "cylinder"],
        ~(pl.col("residual") + pl.col("ewma") + pl.col("upper_limit")).is_finite(),
        "state",
    ),
    "cnn_scores": Shape(
        ["window_end", "cylinder"], (pl.col("window_start") > pl.col("window_end")) | pl.col("probability").is_nan()
    ),
    "fault_probabilities": Shape(["day", "fault", "component"], pl.col("probability").is_nan()),
    "sensor_offsets": Shape(["day", "channel"], ~(pl.col("probability") + pl.col("size")).is_finite()),
    "alert_days": Shape(
        ["alert_id", "day"], (pl.col("day") < pl.col("opened_on")) | (pl.col("evidence") == ""), "severity"
    ),
    "work.engine_days": Shape(["day"], pl.col("tests_judged") > pl.col("tests_possible"), "assessment"),
}


def faults_in_tables(tables: Mapping[str, pl.DataFrame]) -> list[str]:
    """What is wrong with some engines' new rows, by table."""
    summaries = [_summary(name, rows) for name, rows in tables.items() if name in SHAPES and rows.height]
    return faults_in(pl.concat(summaries)) if summaries else []


def _summary(table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each engine and state."""
    shape, nothing = SHAPES[table], pl.lit(None, pl.String)
    chance = pl.col("probability") if "probability" in rows.columns else pl.lit(None)
    state = pl.lit(f"{table}: ") + pl.col(shape.state) if shape.state else nothing
    return (
        rows.with_columns(table_name=pl.lit(table), state=state, chance=chance.cast(pl.Float64), broken=shape.broken)
        .group_by("table_name", "vessel_id", "engine_id", "state")
        .agg(
            repeated_keys=pl.len() - pl.struct(shape.keys).n_unique(),
            broken_rows=pl.col("broken").sum(),
            extreme_probability=pl.col("chance").max_by((pl.col("chance") - 0.5).abs()),
        )
    )


def faults_in(summary: pl.DataFrame) -> list[str]:
    """One sentence for each expectation that a row of the summary fails."""
    suite = [
        ExpectColumnValuesToBeInSet(column="repeated_keys", value_set=[0], description="rows are repeated"),
        ExpectColumnValuesToBeInSet(column="broken_rows", value_set=[0], description="values are missing or at odds"),
        ExpectColumnValuesToBeInSet(column="state", value_set=STATES, description="a state is unknown"),
        ExpectColumnValuesToBeBetween(
            column="extreme_probability", min_value=0, max_value=1, description="a probability is outside 0 to 1"
        ),
    ]
    suite = [each for each in suite if summary[each.column].count()]  # a stage's tables have states, or probabilities
    failed = failures(summary, suite).select("table_name", "vessel_id", "problem").unique(maintain_order=True)
    return [f"In {table}, for {vessel}, {problem}." for table, vessel, problem in failed.iter_rows()]
