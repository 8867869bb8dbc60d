"""Which of an engine's tests were judged on each day, and whether they are enough to call it Normal."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from watchkeeper.models.detection.monitors import (
    BALANCE,
    EXHAUST,
    FEWEST_SIBLINGS,
    LOAD,
    POWER_LOAD,
    UNSEEN_SHARES,
    Monitor,
)
from watchkeeper.models.diagnosis.causes import Cause
from watchkeeper.models.diagnosis.evidence import Evidence
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.channels import POWER, SPEED, STANDARD_CHANNELS

MISREADS = 0.9  # a test whose own sensor is this likely to read wrong says nothing of the engine

DayMask = NDArray[np.bool_]


class Coverage(NamedTuple):
    """One test's state, by day of the evidence. A test of siblings has one member for each cylinder or bearing."""

    is_possible: DayMask  # any engine should have it, or this one logs it
    is_available: DayMask  # it is possible, and the engine has sent its channels on that day or before
    is_complete: DayMask  # all of its members were judged
    is_mostly_judged: DayMask  # more than half were


class ChannelHistory:
    """The first day on which an engine sent each channel."""

    def __init__(self, days: pl.DataFrame, evidence: Evidence) -> None:
        """`days` has the `day` and `channels` of all its rows of `vessel_days`."""
        first_days = days.select("day", "channels").explode("channels").group_by("channels").agg(pl.min("day"))
        self._first_days: dict[str, date] = dict(first_days.rows())
        self._dates = evidence.dates(np.arange(evidence.size))

    def has_sent(self, name: str) -> DayMask:
        """Return by day whether the channel or predictor `name`, or what it is derived from, has been sent."""
        if name == LOAD:
            return self.has_sent(POWER) | self.has_sent(SPEED)
        first_day = self._first_days.get(POWER if name == POWER_LOAD else name, date.max)
        sent: DayMask = self._dates >= np.datetime64(first_day)
        if name in STANDARD_CHANNELS and (terms := STANDARD_CHANNELS[name].difference_of):
            sent |= np.all([self.has_sent(each) for each in terms], axis=0)
        return sent

    def has_sent_inputs(self, monitor: Monitor) -> DayMask:
        """Return by day whether everything that `monitor` cannot do without has been sent."""
        in_formula = STANDARD_CHANNELS.keys() & re.findall(r"\w+", monitor.formula or "")
        required = {monitor.channel, *in_formula, *monitor.predictors[1:]} - UNSEEN_SHARES.keys()
        has_first_predictor = np.any([self.has_sent(name) for name in monitor.first], axis=0)
        return np.asarray(np.all([has_first_predictor, *map(self.has_sent, required)], axis=0))


def compute_coverage(
    causes: Sequence[Cause],
    monitors: Sequence[Monitor],
    evidence: Evidence,
    days: pl.DataFrame,
    unassessed: pl.DataFrame,
    offsets: pl.DataFrame,
) -> pl.DataFrame:
    """Return one row per day of `evidence`, with the columns that `assess_days` reads.

    A test is a signal that some cause is seen on. `days` has all of the engine's rows of `vessel_days`.
    """
    history = ChannelHistory(days, evidence)
    skipped, misread = defaultdict(list), defaultdict(list)
    for day, signal, cylinder in unassessed.select("day", "signal", "cylinder").rows():
        skipped[signal, cylinder].append((day - evidence.first).days)
    for day, channel in offsets.filter(pl.col("probability") >= MISREADS).select("day", "channel").rows():
        misread[channel].append((day - evidence.first).days)

    def compute_test_coverage(signal: str) -> Coverage:
        members = [each for each in monitors if each.signal == signal]
        is_charted = ~np.isnan(np.stack([evidence.chart(signal, each.cylinder).slow_ewma for each in members]))
        is_skipped = np.zeros(is_charted.shape, bool)
        for row, member in zip(is_skipped, members, strict=True):
            row[skipped[signal, member.cylinder]] = True
        is_trusted = np.ones(evidence.size, bool)
        channel = CATALOGUE.monitors[signal].channel if signal in CATALOGUE.monitors else None
        is_trusted[misread[channel or signal]] = False
        is_possible = np.asarray((is_charted | is_skipped).any(axis=0) | (not members[0].is_optional))
        sent_count = np.sum(is_charted | [history.has_sent_inputs(each) for each in members], axis=0)
        fewest_members = FEWEST_SIBLINGS if members[0].kind == "siblings" else 1
        return Coverage(
            is_possible=is_possible,
            is_available=is_possible & (sent_count >= fewest_members),
            is_complete=is_trusted & is_charted.any(axis=0) & ~is_skipped.any(axis=0),
            is_mostly_judged=is_trusted & (2 * (is_charted & ~is_skipped).sum(axis=0) > sent_count),
        )

    tests = {signal: compute_test_coverage(signal) for signal in {each.signal for each in causes if each.signal}}
    counts = Coverage(*np.sum(list(tests.values()), axis=0, dtype=np.int32))
    cylinders = tests.get(BALANCE) or tests.get(EXHAUST)  # fewer than three are judged by their own levels
    load_models = {each.signal for each in monitors if each.signal != BALANCE and not each.is_optional}
    return pl.DataFrame(
        {
            "day": evidence.dates(np.arange(evidence.size)),
            "tests_judged": counts.is_complete,
            "tests_possible": counts.is_possible,
            "tests_available": counts.is_available,
            "tests_mostly_judged": counts.is_mostly_judged,
            "lacks_cylinders": cylinders.is_available & ~cylinders.is_mostly_judged if cylinders else False,
            "has_load_model": np.any([tests[name].is_mostly_judged for name in load_models & tests.keys()], axis=0),
        }
    )
