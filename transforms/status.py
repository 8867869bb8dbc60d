"""Whether each of an engine's days has enough evidence to be Normal. Unknown is not healthy.

The view `engine_status` derives the status from this, from the alerts, and from the decisions on them.
"""

from datetime import date
from enum import StrEnum

import polars as pl

from watchkeeper.transforms.channels import POWER, SPEED


class Excuse(StrEnum):
    """Why a monitor could not judge a day on which the engine ran."""

    EXCLUDED = "excluded by an event"
    HELD = "not learnt while its component looks unsound"
    BEFORE_BASELINE = "before the baseline"
    NOT_MEASURED = "not measured"
    UNCONFIRMED = "a single reading has jumped, and waits for the next to confirm it"
    NO_STEADY_RUNNING = "no steady running with the channels it needs"
    LEARNING = "still learning its baseline"
    POOR = "the model is poor"
    TOO_WIDE = "its control limit is wider than its limit for action"
    OUT_OF_RANGE = "outside the range that the model has learnt"


class Basis(StrEnum):
    """What a monitor's day was judged against."""

    BASELINE = "baseline"
    SHOP_TEST = "shop test"
    LIMIT = "limit"
    EARLIER_DAYS = "earlier days"


class Assessment(StrEnum):
    """A day's evidence: sufficient, or else the first reason why it is not."""

    NO_DATA = "no_data"
    LOAD_NOT_LOGGED = "load_not_logged"
    RUNNING_UNKNOWN = "running_unknown"
    LOAD_UNKNOWN = "load_unknown"
    UNCONFIRMED = "unconfirmed"
    SUFFICIENT = "sufficient"
    LEARNING = "learning"
    TESTS_SKIPPED = "tests_skipped"
    TOO_FEW_TESTS = "too_few_tests"
    IDLING = "idling"
    STOPPED = "stopped"


# The reason of `TESTS_SKIPPED` is the monitors' own `Excuse`.
REASONS = {
    Assessment.NO_DATA: "no data",
    Assessment.LOAD_NOT_LOGGED: "neither speed nor power was logged",
    Assessment.RUNNING_UNKNOWN: "no sound reading tells whether the engine ran: check the logger and the power signal",
    Assessment.LOAD_UNKNOWN: "the engine is running, but its load is missing or wrong: check the power signal",
    Assessment.UNCONFIRMED: Excuse.UNCONFIRMED.value,
    Assessment.LEARNING: Excuse.LEARNING.value,
    Assessment.TOO_FEW_TESTS: "too few of its tests could be judged",
    Assessment.IDLING: "manoeuvring or idling only",
    Assessment.STOPPED: "engine stopped",
}


def assess_days(
    first: date, last: date, days: pl.DataFrame, coverage: pl.DataFrame, unassessed: pl.DataFrame
) -> pl.DataFrame:
    """Return the rows of `work.engine_days` from `first` to `last`.

    `days` has rows of `vessel_days`, `coverage` is from `compute_coverage`, and `unassessed` has the monitors' excuses.
    """
    reason, excuse, judged = pl.col("reason"), pl.col("excuse"), pl.col("tests_mostly_judged")
    # A missing sensor explains only its own test, so another excuse is preferred.
    telling = reason.filter(reason != Excuse.NOT_MEASURED)
    of_exhausts = reason.filter(pl.col("signal").str.starts_with("exhaust"), reason != Excuse.NOT_MEASURED)
    excuses = unassessed.group_by("day").agg(
        # The exhaust monitors come nearest to judging any day, so their commonest reason speaks for the engine.
        excuse=pl.coalesce(each.mode().sort().last() for each in (of_exhausts, telling)),
        is_unconfirmed=(reason == Excuse.UNCONFIRMED).any(),
        awaits_model=reason.is_in([Excuse.LEARNING, Excuse.OUT_OF_RANGE]).any(),
    )
    has_quorum = (judged > 0) & (2 * judged >= pl.col("tests_available")) & ~pl.col("lacks_cylinders")
    # Cylinders that agree, or sound oil, do not make a day Normal while the air path's tests could have run.
    could_have_load_model = pl.col("awaits_model").fill_null(False) | (pl.col("steady_hours") == 0)
    is_running = pl.col("running_hours") > 0
    conditions = {
        Assessment.NO_DATA: pl.col("channels").is_null(),
        Assessment.LOAD_NOT_LOGGED: ~pl.any_horizontal(pl.col("channels").list.contains(n) for n in (SPEED, POWER)),
        Assessment.RUNNING_UNKNOWN: pl.col("load_problem") & ~is_running.fill_null(False),
        Assessment.LOAD_UNKNOWN: pl.col("load_problem"),
        Assessment.UNCONFIRMED: pl.col("is_unconfirmed"),
        Assessment.SUFFICIENT: has_quorum & (pl.col("has_load_model") | ~could_have_load_model),
        Assessment.LEARNING: excuse == Excuse.LEARNING,
        Assessment.TESTS_SKIPPED: excuse.is_not_null(),
        Assessment.TOO_FEW_TESTS: pl.col("steady_hours") > 0,
        Assessment.IDLING: is_running,
        Assessment.STOPPED: pl.lit(True),
    }
    assessment = pl.coalesce(pl.when(condition).then(pl.lit(name.value)) for name, condition in conditions.items())
    reasons = {name.value: text for name, text in REASONS.items()}
    skip_reason = pl.when(pl.col("assessment") == Assessment.TESTS_SKIPPED).then(excuse)
    return (
        coverage.filter(pl.col("day").is_between(first, last))
        .join(days, "day", how="left", maintain_order="left")
        .join(excuses, "day", how="left", maintain_order="left")
        .with_columns(assessment=assessment)
        .select(
            *("day", "assessment", "tests_judged", "tests_possible"),
            reason=pl.col("assessment").replace_strict(reasons, default=skip_reason),
        )
    )
