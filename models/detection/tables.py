"""A walk's records of each day, as the rows of the warehouse's tables."""

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from watchkeeper.models.detection.monitors import Monitor
from watchkeeper.models.detection.settings import DetectionSettings

EPOCH = date(1970, 1, 1).toordinal()
KEYS = ["day", "signal", "cylinder"]


class Tables(NamedTuple):
    fits: pl.DataFrame
    flags: pl.DataFrame
    unassessed: pl.DataFrame  # the monitors that could not judge a day on which the engine ran, and why
    correlations: pl.DataFrame
    learning: pl.DataFrame  # the monitors that are gathering their baseline, or would be if they looked sound
    standing_levels: pl.DataFrame


def as_tables(records: list[dict[str, Any]], monitors: Sequence[Monitor], settings: DetectionSettings) -> Tables:
    """Each record has, under each name, one value a monitor."""
    if not records:
        return Tables(*(pl.DataFrame() for _ in Tables._fields))
    correlations = pl.DataFrame(
        {
            "day": np.array([each["day"][0] for each in records]),
            "correlations": [each.pop("correlation").ravel() for each in records],
        }
    ).with_columns(signals=pl.lit([each.signal for each in monitors if each.in_air_path]))
    described = pl.DataFrame(
        [(each.signal, each.cylinder, each.component, each.is_optional) for each in monitors],
        {"signal": pl.String, "cylinder": pl.Int32, "component": pl.String, "optional": pl.Boolean},
        orient="row",
    )
    days = pl.DataFrame({name: np.concatenate([record[name] for record in records]) for name in records[0]})
    days = days.hstack(described.gather(np.tile(np.arange(described.height), len(records))))
    unassessed = days.filter(((pl.col("hours") == 0) & (pl.col("heard") | ~pl.col("optional"))) | pl.col("is_too_wide"))
    return Tables(
        _fits(days.filter(pl.col("degree") > 0)),
        _flags(days.filter(pl.col("hours") > 0), settings),
        unassessed.select(*KEYS, "reason"),
        correlations,
        _learning(days.filter("heard", pl.col("degree") == 0)),
        days.filter(pl.col("level") != 0).select(*KEYS, "level"),
    )


def _learning(days: pl.DataFrame) -> pl.DataFrame:
    count, until = (pl.col("gathered").arr.get(place).cast(pl.Int32) for place in range(2))
    ends_on = pl.when(until > 0).then((until - EPOCH).cast(pl.Date))
    measured, expected = (pl.col(name).fill_nan(None) for name in ("day_mean", "earlier_mean"))
    return days.select(*KEYS, "held", days=count, ends_on=ends_on, measured=measured, expected=expected)


def _fits(days: pl.DataFrame) -> pl.DataFrame:
    weight, total, squares, error = (pl.col("scores").arr.get(place) for place in range(4))
    weight = weight.clip(1e-12)
    first, last, count = (pl.col("trained").arr.get(place).cast(pl.Int32) for place in range(3))
    return days.select(
        *KEYS,
        *("degree", "alpha", "usable"),
        predictors="fit_predictors",
        trained_from=(first - EPOCH).cast(pl.Date),
        trained_through=(last - EPOCH).cast(pl.Date),
        training_days=count,
        r2=1 - error / (squares - total**2 / weight).clip(1e-12),
        rmse=(error / weight).sqrt(),
        baseline_drift=pl.col("drift").cast(pl.Float64).replace(0, None),
    )


def _flags(days: pl.DataFrame, settings: DetectionSettings) -> pl.DataFrame:
    """The fast chart speaks for a day only where it is in a worse state than the slow one."""

    def state(chart: str) -> pl.Expr:
        ratio = pl.col(f"{chart}_ewma").abs() / pl.col(f"{chart}_limit")
        return (ratio > 1).cast(pl.Int32) + (ratio > settings.failed_at)

    by_fast = state("fast") > state("slow")
    limit = pl.when(by_fast).then("fast_limit").otherwise("slow_limit")
    return days.select(
        *KEYS,
        *("component", "hours", "measured", "expected", "predictors", "load_pct", "basis", "past_limit"),
        *("slow_ewma", "slow_limit", "slow_spread", "fast_ewma", "fast_limit"),
        shop_test=pl.col("shop_test").fill_nan(None),
        residual=pl.col("measured") - pl.col("expected"),
        ewma=pl.when(by_fast).then("fast_ewma").otherwise("slow_ewma"),
        lower_limit=-limit,
        upper_limit=limit,
        lower_fail_limit=-limit * settings.failed_at,
        upper_fail_limit=limit * settings.failed_at,
        state=pl.max_horizontal(state("fast"), state("slow")).replace_strict(
            dict(enumerate(["normal", "degraded", "failed"])), return_dtype=pl.String
        ),
        chart=pl.when(by_fast).then(pl.lit("fast")).otherwise(pl.lit("slow")),
    )
