"""Two EWMA charts a monitor: a slow one of days, for developing faults, and a fast one of blocks, for gross ones.

The slow chart is a weighted mean whose weights fade, so a short or doubtful day moves it little, and after a restart
it shows the full deviation at once, within wider limits. Its variance is that of a sound engine's own wander, plus
the model's doubt, which no averaging removes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array, ewma
from watchkeeper.models.detection.monitors import LOAD, Monitor
from watchkeeper.models.detection.scale import certainty_of, daily_means, off_scale, on_scale, robust_spread
from watchkeeper.models.detection.settings import DetectionSettings
from watchkeeper.models.detection.signals import Blocks, Mask

SHORTEST_DAY_HOURS = 12  # errors pass with the clock, so the chart forgets this much even on a ferry's day
HALF_DAY_HOURS = 4  # a day of this length tells half as much as an endless one
NOISE_DAYS = 25  # over which the noise is followed
LEAST_WANDER = 0.6  # of the slow chart, over a day's noise. Independent days would give 0.5.
MOST_DOUBT = 3  # times a day's noise, beyond which a block is outside what the model has learnt
DOUBT_LEFT = 0.6  # the chart averages over loads, and the baseline's wander holds some of the model's error already
UNSETTLED = 3  # how much wider the fast floor is while cylinders warm and cool at their own pace
POOR = 1.5  # times the gross deviation: a chart with limits wider than this can judge nothing
ROUTINE_DAYS = (40, 65)  # a baseline of the first length may miss the crew's routine, and one of the second cannot
PEAK_KEPT = 0.9  # from one day at sea to the next
JUMP = 4  # standard deviations


@dataclass
class ChartState:
    """By monitor, and on its scale."""

    knee: Array
    model_noise: Array  # of a day's mean, as the model's doubt counts it
    noise: Array  # of a day's mean, from one day to the next
    wander: Array  # of the slow chart in the baseline, over that noise
    scatter: Array  # of a block
    last_day: Array  # its mean residual
    last_block: Array
    weight: Array  # of all that the slow chart remembers
    unevenness: Array  # the variance of its weighted mean, if days were independent and of variance 1 / weight
    slow: Array
    doubt: Array  # the next two are smoothed like it
    load: Array
    fast: Array
    peak: Array  # the slow chart's largest size lately

    @classmethod
    def blank(cls, monitors: int) -> ChartState:
        return cls(*(np.zeros(monitors) for _ in fields(cls)))


class Chart:
    def __init__(self, monitors: Sequence[Monitor], settings: DetectionSettings, state: ChartState) -> None:
        self.settings, self.state = settings, state
        self.floor, self.gross = settings.floor_scale * np.array([(each.floor, each.gross) for each in monitors]).T
        self.useless = np.array([np.inf if each.kind == "siblings" else POOR * each.gross for each in monitors])
        self.routine = np.array([each.routine for each in monitors]) / settings.sigmas
        self.symptom = np.array([each.symptom for each in monitors])

    def is_poor(self) -> Mask:
        """Whether its limits are too wide to be of use. The model's doubt does not count, as learning removes it."""
        return np.asarray(self.settings.sigmas * self.state.noise * self.state.wander > self.useless)

    def assume(self, knee: Array, doubt: Array) -> None:
        """Until it is measured, an engine is taken to be as noisy as the floors allow."""
        state = self.state
        state.knee, state.noise, state.scatter = knee.copy(), self.floor / 4 + 1e-12, self.gross / 8 + 1e-12
        state.model_noise, state.wander = np.maximum(doubt, state.noise), np.ones(len(knee))

    def calibrate(
        self, which: NDArray[np.int64], knee: Array, noise: Array, blocks: Blocks, residual: Array, doubt: Array
    ) -> Array:
        """Measure how a sound engine wanders, on baseline days that the model did not see. Returns their means."""
        state, certainty = self.state, certainty_of(doubt, noise)
        known = certainty >= min(1 / (1 + MOST_DOUBT**2), np.nanmedian(certainty))
        means = daily_means(residual, blocks.hours * certainty * known, blocks.day)
        days = means[:, ~np.isnan(means[0])]
        smoothing = np.full(len(which), 1 - np.exp(-24 / self.settings.memory_hours))
        path = ewma(days, smoothing, np.zeros(len(which)))
        changes = np.abs(np.diff(days, prepend=0))
        changes = np.minimum(changes, JUMP * robust_spread(changes)[:, None])
        state.knee[which], state.model_noise[which] = knee, noise
        state.noise[which] = np.sqrt(np.mean(changes**2, axis=1) / 2) + 1e-12
        wander = np.sqrt(np.mean(path**2, axis=1)) / state.noise[which]
        wander = np.maximum(wander, LEAST_WANDER) * np.sqrt(1 + 6 / days.shape[1])
        missed = self.routine[which] * np.interp(np.ptp(blocks.day).astype(int), ROUTINE_DAYS, (1, 0))
        state.wander[which] = np.maximum(wander, missed / state.noise[which])
        state.scatter[which] = robust_spread(residual[:, known])
        state.doubt[which], state.last_day[which], state.last_block[which] = np.nanmedian(doubt, axis=1), 0, 0
        state.peak[which] = 0
        self.restart(np.isin(np.arange(len(state.slow)), which))
        return means

    def restart(self, which: Mask) -> None:
        state = self.state
        state.weight[which] = state.unevenness[which] = state.slow[which] = state.fast[which] = 0

    def unconfirmed(self, residual: Array) -> Mask:
        """The blocks that jump from their chart, unless the block before had gone half as far.

        Cleaning misses a few spikes, and in a slow log, what tells a spike from a step may only come tomorrow.
        """
        state = self.state
        series = np.column_stack([state.last_block, residual])
        latest = np.maximum.accumulate(np.where(np.isnan(series), 0, np.arange(series.shape[1])), axis=1)
        series = np.take_along_axis(series, latest, axis=1)
        state.last_block = series[:, -1].copy()
        jump, before = residual - state.slow[:, None], series[:, :-1] - state.slow[:, None]
        far = np.abs(jump) > np.maximum(JUMP * state.scatter, self.floor)[:, None]
        return np.asarray(far & (before * np.sign(jump) < np.abs(jump) / 2))

    def can_judge(self, doubt: Array) -> Mask:
        """A large deviation can be followed even where the model is unsure, and so can its repair."""
        return doubt <= np.maximum(MOST_DOUBT * self.state.model_noise, self.state.peak / 5)[:, None]

    def advance(
        self, blocks: Blocks, residual: Array, doubt: Array, sure: Mask, unseen: Array, values: Mapping[str, Array]
    ) -> dict[str, Array]:
        """Chart the blocks of one day of which the model is `sure`. Returns its flags, in their own units.

        `unseen` is how far the weather may have moved each signal unseen. The flags also have the day's mean of each
        of the `values`, of which one is `expected`. A flag means nothing where `hours` is 0.
        """
        state, settings = self.state, self.settings
        known = ~np.isnan(residual)
        judged, residual = known & sure, np.where(sure, residual, np.nan)
        hours, doubt = (blocks.hours * judged).sum(axis=1), np.where(judged, doubt, 0)
        shares = blocks.hours * judged / (1 + (doubt / np.maximum(state.model_noise, 1e-12)[:, None]) ** 2)

        def mean(values: Array) -> Array:
            return np.asarray((np.where(judged, values, 0) * shares).sum(axis=1) / (shares.sum(axis=1) + 1e-300))

        today, day = mean(residual), {name: mean(each) for name, each in values.items()}
        # A gauge that is read once a watch gives as good a day as its noise, which is measured on such days, allows.
        length = blocks.hours.sum() * hours / np.maximum(known @ blocks.hours, 1e-12)
        weight = length / (length + HALF_DAY_HOURS) * shares.sum(axis=1) / np.maximum(hours, 1e-12)
        self._notice_repairs(today, mean(doubt), weight > 0)
        kept = np.where(weight > 0, np.exp(-np.maximum(length, SHORTEST_DAY_HOURS) / settings.memory_hours), 1)
        state.weight, state.unevenness = kept * state.weight + weight, kept**2 * state.unevenness + weight
        pace = weight / np.maximum(state.weight, 1e-300)
        for smoothed, value in (
            (state.slow, today),
            (state.doubt, mean(doubt)),
            (state.load, mean(blocks.predictors[LOAD])),
        ):
            smoothed += pace * (value - smoothed)
        state.peak = np.maximum(np.abs(state.slow), state.peak * PEAK_KEPT**weight)
        spread = self._spread()
        slow_limit = np.hypot(settings.sigmas * spread, unseen) + 1e-12

        path = ewma(residual, np.full(len(hours), settings.fast_smoothing), state.fast)
        limits = settings.fast_sigmas * np.hypot(state.scatter[:, None], doubt)
        limits = np.maximum(limits, self.gross[:, None] * np.where(blocks.steady, 1, UNSETTLED))
        limits = np.hypot(limits, unseen[:, None]) + 1e-12
        worst = np.arange(len(hours)), np.argmax(np.abs(path) / limits * judged, axis=1)
        # What was gross at midnight and is gone by the next reading does not flag a second day.
        state.fast = path[:, -1].clip(-self.gross, self.gross)
        self._follow_noise(today, mean(np.abs(residual - today[:, None])), weight)

        sizes = np.column_stack([state.slow, slow_limit, spread, path[worst], limits[worst]])
        usual = day["expected"][:, None]
        sizes = off_scale(on_scale(usual, state.knee) + sizes, state.knee) - usual
        names = "slow_ewma", "slow_limit", "slow_spread", "fast_ewma", "fast_limit"
        return day | {"hours": hours, "load_pct": state.load.copy()} | dict(zip(names, sizes.T, strict=True))

    def _spread(self) -> Array:
        """The slow chart's standard deviation on a sound engine."""
        state, settings = self.state, self.settings
        by_noise = state.noise * np.sqrt(state.unevenness) / np.maximum(state.weight, 1e-12)
        own = np.maximum(np.maximum(state.noise * state.wander, by_noise), self.floor / settings.sigmas)
        return np.asarray(np.hypot(own, DOUBT_LEFT * state.doubt))

    def _notice_repairs(self, today: Array, doubt: Array, judged: Mask) -> None:
        """A day that is back to normal ends a large deviation at once, and its side effects with it."""
        slow, limit = np.abs(self.state.slow), self.settings.sigmas * np.hypot(self._spread(), doubt)
        repaired = judged & (np.abs(today) < slow / 3) & (slow > np.abs(today) + 1.5 * limit)
        self.restart(repaired | (self.symptom & (repaired & self.symptom).any()))

    def _follow_noise(self, today: Array, within: Array, weight: Array) -> None:
        """Changes from one day to the next show the noise, and hardly show a fault."""
        state, pace = self.state, weight / NOISE_DAYS
        change = np.minimum(np.abs(today - state.last_day), JUMP * state.noise)
        state.noise = np.sqrt(state.noise**2 + pace * (change**2 / 2 - state.noise**2))
        scatter = np.minimum(np.hypot(1.25 * within, state.noise), 2 * state.scatter + 1e-9)
        state.scatter = state.scatter + pace * (scatter - state.scatter)
        state.last_day = np.where(weight > 0, today, state.last_day)
