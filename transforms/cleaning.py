"""Engines' readings, from landed to steady, with a reason for all that is set aside.

Each log is measured, one call to the judge rules on them all, and its verdicts are applied to each.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from watchkeeper.transforms import steady
from watchkeeper.transforms.channels import POWER, WHOLE_ROW, Engine
from watchkeeper.transforms.measures.log import MEASURES, Log, Measured, measure
from watchkeeper.transforms.rapid_changes import select_rapid_changes
from watchkeeper.transforms.resting import resting_readings
from watchkeeper.transforms.steady import CleaningSettings
from watchkeeper.transforms.thermocouple_pairs import combine_thermocouple_pairs
from watchkeeper.transforms.verdicts import apply_verdicts

# A day's first minutes need the day before, cleaned, and cleaning a day needs the readings of the day before that.
# So a run reads this many earlier days, and takes the sensor states of the first of them.
LOOK_BACK_DAYS = 2
MIN_KNOWN_HOURS = 1  # of running. With fewer, a day on which the engine's state is mostly unknown has null hours.
PROBLEMS = pl.Schema(
    {
        "day": pl.Date,
        "channel": pl.String,
        "problem": pl.String,
        "row_count": pl.Int64,
        "share": pl.Float64,
        "detail": pl.String,
    }
)

# Takes one row per stretch, with the MEASURES, and returns each row that fails an expectation, with its `problem`.
Judge = Callable[[pl.DataFrame], pl.DataFrame]


@dataclass(frozen=True)
class Cleaned:
    minutes: pl.DataFrame  # every minute, with its regime; cells that were set aside are null
    blocks: pl.DataFrame
    problems: pl.DataFrame
    days: pl.DataFrame
    states: pl.DataFrame
    resting: pl.DataFrame
    rapid_changes: pl.DataFrame


def clean_all(logs: Sequence[Log], settings: CleaningSettings, judge: Judge) -> list[Cleaned]:
    """Each log must have a reading after the day of its states."""
    measured = [measure(log) for log in logs]
    stretches = [
        each.stretches.select(MEASURES).with_row_index("stretch").with_columns(log=number)
        for number, each in enumerate(measured)
    ]
    verdicts = judge(pl.concat(stretches))
    cleaned = []
    for number, (log, each) in enumerate(zip(logs, measured, strict=True)):
        own = verdicts.filter(log=number)
        failed = each.stretches.gather(own["stretch"]).with_columns(own["problem"])
        cleaned.append(_cleaned(each, failed, log, settings))
    return cleaned


def clean(readings: pl.DataFrame, engine: Engine, settings: CleaningSettings, judge: Judge) -> Cleaned:
    """Clean one engine's whole history, sorted by time."""
    return clean_all([Log(readings, engine)], settings, judge)[0]


def _cleaned(measured: Measured, failed: pl.DataFrame, log: Log, settings: CleaningSettings) -> Cleaned:
    engine = log.engine
    checked = apply_verdicts(measured, failed, engine)
    minutes = steady.by_minute(checked.rows, measured.sensors, engine)
    minutes, sensors, disagreements, states = combine_thermocouple_pairs(
        minutes, measured.sensors, checked.states, log.before, engine
    )
    minutes = steady.with_regime(steady.with_modes(minutes, log.readings), engine, settings)
    unsteady = (
        minutes.filter(pl.col("regime") != "steady")
        .group_by("day", problem=pl.col("regime").cast(pl.String))
        .agg(pl.col("row_count").sum(), channel=pl.lit(WHOLE_ROW))
    )
    problems = pl.concat(
        each.match_to_schema(PROBLEMS, missing_columns="insert", extra_columns="ignore", integer_cast="upcast")
        for each in (checked.problems, disagreements, unsteady)
    ).sort("day", "channel", "problem")
    blocks = steady.blocks(minutes, sensors, engine, settings)
    days = _days(minutes, sensors, problems)
    rapid_changes = select_rapid_changes(minutes, engine, settings)
    return Cleaned(minutes, blocks, problems, days, states, resting_readings(minutes, engine), rapid_changes)


def _days(minutes: pl.DataFrame, sensors: pl.DataFrame, problems: pl.DataFrame) -> pl.DataFrame:
    regime, running = pl.col("regime"), pl.col("running")

    def hours(during: pl.Expr) -> pl.Expr:
        return (pl.col("minutes").filter(during).sum() / 60).round(6)

    zero_filled = problems.filter(problem="zero_filled", share=1)
    heard = (
        sensors.filter(pl.col("readings") > 0)
        .cast({"channel": pl.String})
        .join(zero_filled, ["day", "channel"], "anti")
        .group_by("day")
        .agg(channels=pl.col("channel").sort())
    )
    is_mostly_unknown = hours(running.is_null()) > hours(running.is_not_null())
    wrong_power = problems.filter(
        pl.col("problem").is_in(["implausible", "wrong_unit"]), pl.col("share") > 0.5, channel=POWER
    )
    return (
        minutes.group_by("day", maintain_order=True)
        .agg(
            row_count=pl.col("row_count").sum(),
            steady_row_count=pl.col("row_count").filter(regime == "steady").sum(),
            last_reading=pl.col("ts").max(),
            running_hours=pl.when(~is_mostly_unknown | (hours(running) >= MIN_KNOWN_HOURS)).then(hours(running)),
            steady_hours=hours(regime == "steady"),
            mean_load_pct=(pl.col("load").filter(running).mean() * 100).round(6),
            load_problem=(2 * hours(running & (regime == "load_unknown")) > hours(running)) | is_mostly_unknown,
        )
        .with_columns(pl.col("load_problem") | pl.col("day").is_in(wrong_power["day"].implode()))
        .join(heard, "day", how="left", maintain_order="left")
    )
