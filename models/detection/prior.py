"""What is known of a sound engine before its own baseline: its type's shop test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from watchkeeper.models.detection.chart import DOUBT_LEFT, HALF_DAY_HOURS
from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import Concern, Monitor
from watchkeeper.models.detection.reference import Reference
from watchkeeper.models.detection.scale import off_scale, on_scale, residual_of
from watchkeeper.models.detection.signals import Blocks, Mask, expand_to_sensors

TOLERANCE_SIGMAS = 4.2  # a tolerance is the chart's limit at its default width
NEVER_LEARNT = 0.5  # the share of a tolerance that is left, for the curve's shape, once its height is known
SICK, SOUND, TAKES_PART = 3.5, 2.5, 2  # standard deviations towards a fault


@dataclass
class PriorState:
    """By monitor."""

    waived: Mask  # someone has declared the engine's state the new normal
    sick: Mask  # too far from the shop test to be learnt from
    offsets: dict[str, Array] = field(default_factory=dict)  # by mode: days seen, and the sum of their deviations

    @classmethod
    def blank(cls, monitors: int) -> PriorState:
        return cls(np.zeros(monitors, bool), np.zeros(monitors, bool))

    def waive(self, indices: list[int]) -> None:
        self.waived[indices], self.sick[indices] = True, False


class Prediction(NamedTuple):
    """By monitor and block."""

    tested: Array  # the shop test's value
    tolerance: Array  # how far any sound engine of the type may lie from that, in the signal's unit
    expected: Array  # this engine's value, as far as it is known
    doubt: Array


class Prior:
    """This engine's distance from the shop test starts as unknown, and each healthy day narrows it."""

    def __init__(
        self, monitors: Sequence[Monitor], reference: Reference | None, concerns: Sequence[Concern], state: PriorState
    ) -> None:
        self.monitors, self.reference, self.state = monitors, reference, state
        self.concerns = [(index, c) for index, each in enumerate(monitors) for c in concerns if c.signal == each.signal]
        nothing = np.full(len(monitors), np.nan)
        self.typical: Array = reference.typical if reference else nothing
        self.at_full_load: Array = reference.at_full_load if reference else nothing
        self.in_shop_test = ~np.isnan(self.typical)
        self.knee = np.where([each.relative for each in monitors], np.abs(np.nan_to_num(self.typical)) / 3 + 1e-9, 0)

    def usual_doubt(self) -> Array:
        tolerances = [
            each.compute_tolerance(self.typical[[index]], self.at_full_load[index])
            for index, each in enumerate(self.monitors)
        ]
        return np.nan_to_num(self._as_doubt(self.typical[:, None], np.array(tolerances))[:, 0])

    def predict(self, blocks: Blocks) -> Prediction:
        if self.reference is None:
            nothing = np.full(blocks.logged.shape, np.nan)
            return Prediction(nothing, nothing, nothing, nothing)
        tested, tolerance, shape = self.reference.predict(blocks)
        days, total = np.zeros((2, *tested.shape))
        for mode in blocks.modes:
            if (seen := self.state.offsets.get(f"in {mode}")) is not None:
                days[:, blocks.mode == mode], total[:, blocks.mode == mode] = seen[..., None]
        expected = off_scale(on_scale(tested, self.knee) + total / (1 + days), self.knee)
        narrowing = np.sqrt(NEVER_LEARNT**2 + (1 - NEVER_LEARNT**2) / (1 + days))
        doubt = self._as_doubt(tested, np.hypot(tolerance * narrowing, shape))
        return Prediction(tested, np.hypot(tolerance, shape), expected, doubt)

    def predictors(self, blocks: Blocks) -> list[str]:
        return [", ".join(self.reference.in_use(each, blocks)) if self.reference else "" for each in self.monitors]

    def learn(self, blocks: Blocks, measured: Array, tested: Array, sigmas: Array) -> None:
        """`sigmas` is where each slow chart stands, and NaN for a monitor that the shop test did not judge today."""
        state, towards, judged = self.state, np.zeros(len(sigmas)), ~np.isnan(sigmas)
        if not judged.any():
            return
        for index, concern in self.concerns:
            towards[index] = np.fmax(towards[index], concern.sign * sigmas[index])
        # A fault in the air path may show in several tests together, and in none alone.
        together = np.array([each.in_air_path for each in self.monitors]) & (towards > TAKES_PART)
        towards[together] = np.linalg.norm(towards[together])
        state.sick = np.where(judged, towards > np.where(state.sick, SOUND, SICK), state.sick)
        residual = residual_of(measured, tested, self.knee)
        for mode in blocks.modes:
            hours = blocks.hours * (blocks.mode == mode) * ~np.isnan(residual) * (judged & ~self.held())[:, None]
            sums = np.array([hours.sum(axis=1), (hours * np.nan_to_num(residual)).sum(axis=1)])
            today = sums / (sums[0] + HALF_DAY_HOURS)
            state.offsets[f"in {mode}"] = state.offsets.get(f"in {mode}", 0) + today

    def held(self) -> Mask:
        """The monitors whose days are no baseline, as their sensor is too far from the shop test."""
        return expand_to_sensors(self.monitors, self.state.sick)

    def _as_doubt(self, values: Array, tolerance: Array) -> Array:
        """Such that the chart's limit is the tolerance."""
        slope = np.where(self.knee[:, None] > 0, np.hypot(values, self.knee[:, None]), 1)
        return np.asarray(tolerance / slope / TOLERANCE_SIGMAS / DOUBT_LEFT)
