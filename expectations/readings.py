"""What is expected of readings. Every rule by which cleaning sets a cell aside is stated here, and only here.

A row is a stretch of one channel, with the measures of `transforms.measures`. Limits that differ between
channels come from the channel list, so a measure is a share of them.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import polars as pl
from great_expectations.expectations.core import ExpectColumnValuesToBeBetween

from watchkeeper.expectations.validation import failures


class Rule(NamedTuple):
    """An expectation that a measure lies between bounds, in the rows that meet all of `where`."""

    problem: str  # of a stretch that fails it
    measure: str
    least: float = -inf
    most: float = inf
    where: Sequence[pl.Expr] = ()

    def subject(self) -> pl.Expr:
        """The measure, and null where the rule does not apply. The library's own row conditions treble its time."""
        return pl.when(*self.where).then(self.measure) if self.where else pl.col(self.measure)

    def expectation(self, column: str) -> ExpectColumnValuesToBeBetween:
        return ExpectColumnValuesToBeBetween(
            description=self.problem,
            column=column,
            min_value=self.least if self.least > -inf else None,
            max_value=self.most if self.most < inf else None,
        )


_HELD, _LIVELINESS = pl.col("held_minutes"), pl.col("liveliness")
_REPEATED, _FAST = pl.col("repeats") >= 4, pl.col("usual_minutes") <= 10
_LASTING, _OVERDUE = pl.col("hours_lasted") >= 1, pl.col("missed_readings") > 2.5
_LEVEL = pl.col("climb") < 1.15  # it has not climbed since it leapt there
_PAST_SPAN = pl.col("leap_span_share") > 1
_ISOLATED = pl.col("excursion_size") < 1  # three consecutive readings that all stand out are the engine's
_LONG_LINE = pl.col("line_minutes") > 90  # filling a shorter gap changes no daily result
_BELOW_MEAN = pl.col("below_mean_exhaust_c")

SUITE = (
    Rule("out_of_range", "below_span", most=0),
    # A reading that was seen to climb past the span is the engine's.
    Rule("out_of_range", "span_share", most=1, where=[_LEVEL]),
    # A leap that another unit undoes. Across a long wait, load and weather blur the match.
    # Within the span a fault can give the same readings, so they are only suspect, and are kept.
    *(
        Rule(problem, "unit_misfit", least=misfit, where=[_LASTING, _LEVEL, span, pl.col("hours_apart") > hours])
        for problem, span in (("wrong_unit", _PAST_SPAN), ("suspect", ~_PAST_SPAN))
        for misfit, hours in ((0.03, 0), (0.12, 1))
    ),
    # At light load, a cylinder that does not fire can be as cold as its scavenge air, but no colder.
    Rule("implausible", "share_of_least", least=1, where=[_BELOW_MEAN.is_null() | (_BELOW_MEAN >= 200)]),
    Rule("implausible", "share_of_least", least=0.3),
    Rule("suspect", "share_of_least", least=1),
    # With no load, exhausts cool to what an idling engine shows, and the turbocharger gives no pressure.
    Rule("implausible", "no_load_exhaust_c", most=270, where=[pl.col("no_load_hours") >= 1]),
    Rule("implausible", "no_load_scavenge_bar", most=0.3, where=[pl.col("no_load_exhaust_c") > 200]),
    # A noisy sensor repeats itself this often less than once in e^15, or 3 million, readings.
    Rule("frozen", "hold_surprise", most=15, where=[_LIVELINESS >= 0.5, _HELD >= 20, pl.col("repeats_before") <= 8]),
    # The rest of the holds' measures are of channels that follow the load, and so pass governors and thermostats.
    Rule("frozen", "repeats", most=44, where=[_LIVELINESS >= 0.15, _FAST, _HELD > 20]),
    Rule("frozen", "load_moved", most=0.25, where=[_REPEATED, _HELD > 26 * 60]),  # longer than a day's reading is held
    Rule("frozen", "siblings_moved", most=3, where=[_REPEATED, _HELD >= 5 * 60]),  # and than a watch's
    # A slow log has too few readings to show a sensor's noise, but a whole engine does not stand still for days.
    Rule("frozen", "rows_copied", most=2, where=[pl.col("channels_copied") >= 5, _HELD > 26 * 60]),
    # A straight line from a sensor that was noisy until then. Consecutive samples share steps, so the bounds are high.
    Rule(
        "interpolated",
        "line_surprise",
        most=25,
        where=[_LONG_LINE, pl.col("collinear_probability") <= 0.5, pl.col("line_changes") >= 5],
    ),
    Rule(
        "interpolated",
        "joint_line_surprise",
        most=40,
        where=[
            _LONG_LINE,
            pl.col("share_on_lines") >= 0.9,
            pl.col("joint_collinear_probability") <= 0.5,
            pl.col("joint_line_changes") >= 2,
        ],
    ),
    # Speeds, pressures and flows are 0 on a stopped engine, but its temperatures are not.
    Rule("zero_filled", "zero_temperatures", most=0),
    Rule("stale", "stale_by", most=0.08, where=[_HELD > 20]),
    Rule("stale", "left_behind_c", most=12),
    # A watch log's reading, copied from the last watch's. It is too soon to call the sensor frozen.
    Rule("stale", "repeats", most=0, where=[_LIVELINESS >= 0.3, _HELD >= 6 * 60]),
    Rule("spike", "spike_sigmas", most=7, where=[_ISOLATED]),
    Rule("unsettled", "unsettled_sigmas", most=7, where=[_ISOLATED]),
    Rule("dead", "silent_hours", most=6, where=[_OVERDUE]),
    # Logged on change, silence is no news until the value must have moved.
    Rule("dead", "unheard_load_change", most=0.25, where=[_OVERDUE, pl.col("unchanged_hours") >= 12]),
    Rule("dead", "unchanged_hours", most=14 * 24, where=[_OVERDUE]),
    Rule("gap", "gap_minutes", most=30, where=[pl.col("missed_rows") > 1.5]),
)


def judge(stretches: pl.DataFrame, rules: Sequence[Rule] = SUITE) -> pl.DataFrame:
    """The rows that fail each expectation, with its `problem`.

    An expectation takes some 10 ms however few the rows, so it is not run where nothing lies outside its bounds.
    """
    named = {f"{rule.measure}_{number}": rule for number, rule in enumerate(rules)}
    subjects = stretches.fill_nan(None).select(**{name: rule.subject() for name, rule in named.items()})
    suite = [
        rule.expectation(name)
        for name, rule in named.items()
        if not subjects[name].is_between(rule.least, rule.most).all()
    ]
    if not suite:
        return stretches.clear().with_columns(problem=pl.lit(""))
    return failures(stretches, suite, subjects)
