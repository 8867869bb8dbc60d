"""What detection carries from one day to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from watchkeeper.models.detection import checkpoint
from watchkeeper.models.detection.baselines import Baseline
from watchkeeper.models.detection.chart import ChartState
from watchkeeper.models.detection.correlation import Correlation
from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.expectations import Expectations
from watchkeeper.models.detection.expected import Expectation
from watchkeeper.models.detection.monitors import Monitor
from watchkeeper.models.detection.prior import PriorState
from watchkeeper.models.detection.ridge import DriftingRidge
from watchkeeper.models.detection.set_point import (
    SetPoint,
    SetPointEvidence,
)
from watchkeeper.models.limits.check import LimitState
from watchkeeper.models.limits.sound_days import SoundDays
from watchkeeper.models.limits.standing import StandingLevels
from watchkeeper.transforms.history import History


@dataclass
class State:
    """All that detection remembers of an engine between days."""

    signals: list[str]
    baselines: list[Baseline]
    chart: ChartState
    correlation: Correlation
    expectations: Expectations
    prior: PriorState
    limits: LimitState
    set_point: SetPoint
    scores: Array  # by monitor: the weight, sum, sum of squares and squared error of healthy days, out of sample

    @classmethod
    def blank(cls, monitors: Sequence[Monitor], history: History, set_point: SetPoint) -> State:
        baselines = [Baseline.stated(*history.baseline) if history.baseline else Baseline() for _ in monitors]
        names, size = [each.name for each in monitors], len(monitors)
        parts = ChartState.blank(size), Correlation.blank(monitors), Expectations(), PriorState.blank(size)
        return cls(names, baselines, *parts, LimitState.create_blank(size), set_point, np.zeros((size, 4)))

    @staticmethod
    def from_bytes(stored: bytes) -> State:
        classes = State, Baseline, ChartState, Correlation, Expectations, Expectation, DriftingRidge, PriorState
        state: State = checkpoint.unpack(
            stored, (*classes, LimitState, SoundDays, StandingLevels, SetPoint, SetPointEvidence)
        )
        return state

    def needs_blocks_from(self, day: date) -> date:
        """A baseline that is still being gathered is fitted from its first day."""
        return min([day, *(date.fromordinal(each.since) for each in self.baselines if each.gathering and each.days)])

    def restart_baselines(self, indices: list[int], first: date, last: date | None = None) -> None:
        """Drop these monitors' models, and gather new baselines from `first` on."""
        self.expectations.forget(indices)
        for index in indices:
            self.baselines[index] = Baseline.stated(first, last)
