"""Validating each baseline once it is complete, and fitting its models."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from watchkeeper.models.detection.chart import Chart
from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.expectations import sharing
from watchkeeper.models.detection.expected import Expectation
from watchkeeper.models.detection.monitors import LOAD, Concern, Monitor
from watchkeeper.models.detection.scale import residual_of, robust_spread
from watchkeeper.models.detection.settings import DetectionSettings
from watchkeeper.models.detection.signals import Blocks, Mask, Siblings, expand_to_sensors
from watchkeeper.models.detection.state import State

AT_POWER_PCT = 25  # R² is scored above this: telling idling from power is easy, and would flatter any model
UNLEARNT_CHANGE = 0.4  # of the limit for action: a change of this size within a baseline ends that baseline
POOR_R2, POOR_ERROR = 0.75, 2  # the second is in floors: at a constant load, even a good model explains little


@dataclass(frozen=True)
class BaselineFitter:
    monitors: Sequence[Monitor]
    concerns: Sequence[Concern]
    settings: DetectionSettings
    state: State
    chart: Chart
    siblings: Siblings

    def fit_due_baselines(self, blocks: Blocks, day: date) -> None:
        state = self.state
        due = [index for index, each in enumerate(state.baselines) if each.is_due(day)]
        for since in sorted({state.baselines[index].since for index in due}):
            period = blocks.between(date.fromordinal(since), day - timedelta(1))
            measured = self.siblings.compare(period, state.expectations.predict(period)[0])
            errors = np.full((len(self.monitors), len(np.unique(period.day))), np.nan)
            together = [index for index in due if state.baselines[index].since == since]
            self._drop_unsound_days(together, period, measured)
            for members in sharing(together, self.monitors, ~np.isnan(measured)):
                self._validate_baselines(members, period, measured[members])
            self._drop_unsound_days(together, period, measured)
            for members in sharing(together, self.monitors, ~np.isnan(measured)):
                errors[members] = self._fit(members, period, measured[members])
            for error in errors.T:
                state.correlation.add(error)

    def _drop_unsound_days(self, indices: list[int], period: Blocks, measured: Array) -> None:
        for index in indices:
            excluded = [date.fromordinal(each) for each in self.state.baselines[index].excluded]
            measured[index, np.isin(period.day, np.array(excluded, period.day.dtype))] = np.nan

    def _validate_baselines(self, members: list[int], period: Blocks, measured: Array) -> None:
        """Record each change towards a fault, and exclude the days from a large one on."""
        complete = np.asarray(~np.isnan(measured).any(axis=0))
        if not complete.any():
            return
        expectation = Expectation(members, self.monitors, period[complete], measured[:, complete])
        changes = expectation.find_changes(self.monitors, period, measured)
        for index, typical, (size, first_day) in zip(members, expectation.typical, changes, strict=True):
            monitor = self.monitors[index]
            concerns = [each for each in self.concerns if each.signal == monitor.signal]
            if not any(each.sign * size > 0 for each in concerns):
                continue
            limit = min(abs(each.deviation or monitor.gross) for each in concerns)
            self.state.baselines[index].drift = float(size * (abs(typical) if monitor.relative else 1))
            if abs(size) >= max(UNLEARNT_CHANGE * limit, monitor.unseen(expectation.in_use(period))):
                days = np.unique(period.day[complete & (period.day >= first_day)]).tolist()
                is_changed = np.arange(len(self.monitors)) == index
                for each in np.flatnonzero(expand_to_sensors(self.monitors, is_changed)).tolist():
                    self.state.baselines[each].exclude_days(days, were_gathered=True)

    def _fit(self, members: list[int], period: Blocks, measured: Array) -> Array | float:
        """Returns each held-out day's mean residual, over the noise."""
        state, complete = self.state, np.asarray(~np.isnan(measured).any(axis=0))
        if complete.any():
            expectation = Expectation(members, self.monitors, period[complete], measured[:, complete])
            expected, doubt = expectation.fit(period, measured, self.settings)
        if not complete.any() or not expectation.ridges:
            for index in members:
                state.baselines[index].go_on()
            return np.nan
        state.expectations.forget(members)
        state.expectations.fits.append(expectation)
        residual = residual_of(measured, expected, expectation.knee)
        means = self.chart.calibrate(expectation.members, expectation.knee, expectation.noise, period, residual, doubt)
        # A load that a stretch's model had not seen must not count against it without bound.
        most = 3 * robust_spread(measured - expected)[:, None]
        state.scores[members] = compute_scores(
            period, measured, np.clip(expected, measured - most, measured + most), complete
        )
        days = np.unique(period.day)[~np.isnan(means[0])].tolist()
        too_wide = self.chart.is_poor()
        for index, typical in zip(members, expectation.typical, strict=True):
            is_poor = too_wide[index] or _explains_little(self.monitors[index], typical, state.scores[index])
            state.baselines[index].fitted(days, bool(is_poor))
        return np.asarray(means / expectation.noise[:, None])


def _explains_little(monitor: Monitor, typical: float, scores: Array) -> bool:
    """Siblings are compared however erratic they are, as nothing better can take their place."""
    weight, total, squares, error = scores
    floor = monitor.floor * (typical if monitor.relative else 1)
    is_rough = monitor.kind != "siblings" and error > (POOR_ERROR * floor) ** 2 * weight
    return bool(is_rough and error > (1 - POOR_R2) * (squares - total**2 / weight))


def compute_scores(blocks: Blocks, measured: Array, expected: Array, judged: Mask) -> Array:
    scored = judged & ~np.isnan(measured - expected) & (blocks.predictors[LOAD] >= AT_POWER_PCT)
    value, error = np.where(scored, measured, 0), np.where(scored, measured - expected, 0)
    return np.column_stack([each @ blocks.hours for each in (scored, value, value**2, error**2)])
