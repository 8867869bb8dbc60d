"""What a healthy engine would show on some monitors that share one fit, in each of its modes."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import LOAD, MARGIN, POWER_LOAD, Monitor
from watchkeeper.models.detection.ridge import DriftingRidge
from watchkeeper.models.detection.scale import (
    certainty_of,
    daily_means,
    off_scale,
    on_scale,
    residual_of,
    robust_spread,
)
from watchkeeper.models.detection.settings import DetectionSettings
from watchkeeper.models.detection.signals import Blocks, Mask
from watchkeeper.models.detection.validation import Change, find_changes
from watchkeeper.transforms import iso
from watchkeeper.transforms.channels import AIR, SCAVENGE, WATER

FULL = {LOAD: 115, POWER_LOAD: 115, SCAVENGE: 4.0}  # the least that a first predictor's range reaches to
LARGE_CHANGE = {AIR: 10, WATER: 10, MARGIN: 0.03}  # of the predictors that may be missing
FEWEST_DAYS, FEWEST_BLOCKS = 5, 24
FEWEST_NOON_REPORTS = 15  # readings a day apart each tell more than blocks of the same day
MOST_MODES = 12
STRAY = 6  # standard deviations, beyond which a block is a passing event that must not bend the curve
SIBLING_CURVATURE = 6  # and they have no corners: whatever steps one cylinder steps the others too


class Expectation:
    """Its arrays are by member. The ridges see signals ISO-corrected, on their scale, and in units of their noise."""

    def __init__(self, members: list[int], monitors: Sequence[Monitor], baseline: Blocks, measured: Array) -> None:
        """Every member must be measured in every block of this baseline."""
        own, monitor = [monitors[index] for index in members], monitors[members[0]]
        self.members, self.are_siblings = np.array(members), monitor.kind == "siblings"
        self.first = list(monitor.first)  # the first predictor, and what takes its place on a day without it
        self.ranges = _ranges(monitor, baseline)
        self.further = [name for name in self.ranges if name not in self.first]
        self.ambient = np.array([each.ambient for each in own])
        self.typical = measured.mean(axis=1)
        self.knee = np.where([each.relative for each in own], np.abs(self.typical) / 3 + 1e-9, 0)
        self.noise = np.array([each.floor / 4 for each in own])  # of a day's mean, and never less than this
        self.missed_days = np.zeros(len(own), np.int64)  # in a row, on which the others were measured and it was not
        self.ridges: dict[str, DriftingRidge] = {}  # by first predictor and mode
        self.latest = ""  # the one that learnt last, from which a new mode starts

    def fit(self, blocks: Blocks, measured: Array, settings: DetectionSettings) -> tuple[Array, Array]:
        """Returns what `predict` gives, but for days held out of the fit. With too few days, it fits no ridge."""
        complete = np.asarray(~np.isnan(measured).any(axis=0))
        # A first fit finds the noise, and what cleaning missed.
        expected, doubt = self._fit(blocks, measured, complete, settings)
        if self.ridges:
            error = residual_of(measured, expected, self.knee)
            certainty = certainty_of(doubt, self.noise)
            surprise = np.abs(error) * np.sqrt(certainty)
            complete &= ~(STRAY * robust_spread(surprise) + self.noise < surprise.T).any(axis=1)
            means = daily_means(error, blocks.hours * complete * certainty, blocks.day)
            self.noise = np.maximum(self.noise, robust_spread(means))
        return self._fit(blocks, measured, complete, settings)

    def _fit(self, blocks: Blocks, measured: Array, usable: Mask, settings: DetectionSettings) -> tuple[Array, Array]:
        target, self.ridges = self._target(blocks, measured), {}
        expected, doubt = np.full((2, *measured.shape), np.nan)
        for key, rows, X in self._inputs(blocks, usable):
            days = blocks.day[rows].astype(np.int64)
            if len(np.unique(days)) >= (FEWEST_DAYS if len(days) >= FEWEST_BLOCKS else FEWEST_NOON_REPORTS):
                ridge = self.ridges[key] = DriftingRidge(settings.degrees, settings.alphas, settings.folds)
                if self.are_siblings:
                    ridge.set_params(curvature=SIBLING_CURVATURE, corner=0)
                values, std = ridge.fit_predict(X, target[:, rows].T, _weights(blocks, rows), days)
                expected[:, rows], doubt[:, rows], self.latest = values.T, std.T, key
        return self._untarget(blocks, expected), doubt * self.noise[:, None]

    def find_changes(self, monitors: Sequence[Monitor], blocks: Blocks, measured: Array) -> list[Change]:
        """By member, over the blocks of the commonest mode. It needs no fit."""
        inputs = self._inputs(blocks, ~np.isnan(measured.sum(axis=0)))
        if (commonest := max(inputs, key=lambda each: each[1].sum(), default=None)) is None:
            return [Change(0, blocks.day[-1])] * len(self.members)
        _, rows, X = commonest
        values = self._target(blocks, measured)[:, rows] * self.noise[:, None]
        return find_changes([monitors[index] for index in self.members.tolist()], blocks[rows], X[:, 1:], values)

    def predict(self, blocks: Blocks) -> tuple[Array, Array]:
        """By member and block: the expected value, and its standard deviation on the member's scale."""
        expected, doubt = np.full((2, len(self.members), len(blocks.day)), np.nan)
        for key, rows, X in self._inputs(blocks, np.ones(len(blocks.day), bool)):
            values, std = self.ridges.get(key, self.ridges[self.latest]).predict(X, return_std=True)
            expected[:, rows], doubt[:, rows] = values.T, std.T if key in self.ridges else np.inf
        return self._untarget(blocks, expected), doubt * self.noise[:, None]

    def switched(self, blocks: Blocks, jump: Array) -> Mask:
        """The blocks in which a blower or a bypass seems to be on where it was learnt off, or the reverse."""
        switched, jump = np.zeros(len(blocks.day), bool), jump.T / self.noise
        if (far := np.asarray((np.abs(jump) > STRAY).any(axis=1))).any():
            for key, rows, X in self._inputs(blocks, far):
                switched[rows] = key in self.ridges and self.ridges[key].looks_switched(X, jump[rows])
        return switched

    def learn(self, blocks: Blocks, measured: Array, deviation: Array) -> bool:
        """Refit with one more day, and say whether there was anything to learn.

        A new mode starts at the slow charts' `deviation`. The last ridge's own level would not serve, as it also takes
        up the days that could not be judged, such as one with a blower on its other side.
        """
        target, learnt = self._target(blocks, measured), False
        # Without a predictor that the model relies on, a block says little of the rest of the curve.
        lacking = np.isnan(sum((blocks.predictors[name] for name in self.further), blocks.hours))
        for key, rows, X in self._inputs(blocks, blocks.steady & ~np.isnan(measured).any(axis=0)):
            if key not in self.ridges and len(self.ridges) < MOST_MODES:
                self.ridges[key] = self.ridges[self.latest].for_new_mode(deviation / self.noise)
            if key in self.ridges:
                weight = _weights(blocks, rows) / np.where(lacking[rows], 10, 1)
                self.ridges[key].partial_fit(X, target[:, rows].T, weight)
                learnt, self.latest = True, key
        return learnt

    def of_members(self, kept: Mask) -> Expectation:
        part = copy(self)
        for name, value in vars(self).items():
            setattr(part, name, value[kept] if isinstance(value, np.ndarray) else value)
        part.ridges = {key: each.for_signals(kept) for key, each in self.ridges.items()}
        return part

    def in_use(self, blocks: Blocks) -> list[str]:
        """The predictors that one day's expected values rest on."""
        first = next((name for name in self.first if not np.isnan(blocks.predictors[name]).all()), self.first[0])
        return [first, *(name for name in self.further if np.isnan(blocks.predictors[name]).mean() < 0.5)]

    def _inputs(self, blocks: Blocks, usable: Mask) -> Iterator[tuple[str, Mask, Array]]:
        """For each first predictor and mode: its key, its blocks, and their predictors as the ridge takes them."""
        further = [self._predictor(blocks, name) for name in self.further]
        for name in self.first:
            load = first = self._predictor(blocks, name)
            if name in FULL:
                load, first = _spread_out(blocks.predictors[LOAD] / FULL[LOAD]), _spread_out(first)
            X = np.array([load, first, *further]).T
            known = usable & ~np.isnan(X.sum(axis=1))
            for mode in blocks.modes:
                if (rows := known & (blocks.mode == mode)).any():
                    yield f"{name} {mode}", rows, X[rows]
            if not (usable := usable & np.isnan(first)).any():
                return
            usable &= ~np.isin(blocks.day, blocks.day[~np.isnan(first)])

    def _predictor(self, blocks: Blocks, name: str) -> Array:
        origin, unit = self.ranges[name]
        values = (
            blocks.predictors[name] if name in self.first or name not in LARGE_CHANGE else self._or_usual(blocks, name)
        )
        return (values - origin) / unit

    def _or_usual(self, blocks: Blocks, name: str) -> Array:
        values = blocks.predictors[name]
        return np.where(np.isnan(values), self.ranges[name][0], values)

    def _weather(self, blocks: Blocks) -> tuple[Array, Array, iso.IsoFactors]:
        """For the ISO correction. A temperature that is missing is taken to be the usual one."""
        air, water = (
            self._or_usual(blocks, name) if name in self.further else np.full(1, iso.REFERENCE_C)
            for name in (AIR, WATER)
        )
        return air, water, iso.IsoFactors(*self.ambient.T[..., None])

    def _target(self, blocks: Blocks, measured: Array) -> Array:
        residual = residual_of(iso.corrected(measured, *self._weather(blocks)), self.typical[:, None], self.knee)
        return np.asarray(residual / self.noise[:, None])

    def _untarget(self, blocks: Blocks, target: Array) -> Array:
        scaled = target * self.noise[:, None] + on_scale(self.typical[:, None], self.knee)
        return iso.uncorrected(off_scale(scaled, self.knee), *self._weather(blocks))


def _spread_out(share: Array) -> Array:
    """Curves bend most at low loads, which the root spreads out. 0 is then at 8% of the full range."""
    return np.asarray(np.sqrt(share.clip(0)) * 1.4 - 0.4)


def _ranges(monitor: Monitor, blocks: Blocks) -> dict[str, list[float]]:
    """Each predictor's origin and unit. One that may be missing, and that the baseline lacked, is left out for good."""
    ranges = {}
    for name in dict.fromkeys((*monitor.first, *monitor.predictors)):
        values = blocks.predictors[name][~np.isnan(blocks.predictors[name])]
        mean, spread = (float(values.mean()), float(values.std()) or 1.0) if len(values) else (0.0, 1.0)
        if name in monitor.first and name in FULL:
            ranges[name] = [0.0, max(FULL[name], 1.25 * float(values.max(initial=0)))]
        elif name in monitor.first:
            ranges[name] = [mean - 5 * spread, 10 * spread]
        elif name not in LARGE_CHANGE:
            ranges[name] = [mean, spread / 3]
        elif 2 * len(values) > len(blocks.day):
            ranges[name] = [mean, LARGE_CHANGE[name]]
    return ranges


def _weights(blocks: Blocks, rows: Mask) -> Array:
    """A whole day is worth about four independent readings, beside its shared error. So is a noon report."""
    hours, day = blocks.hours[rows], (blocks.day[rows] - blocks.day[0]).astype(np.int64)
    return np.asarray(4 * hours / (np.bincount(day, hours)[day] + 2))
