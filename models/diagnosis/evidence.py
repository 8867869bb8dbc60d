"""Flags, jitter scores and readings at rest as arrays by calendar day, and the likelihoods that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import ndtr

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.diagnosis.causes import Cause
from watchkeeper.models.diagnosis.nodes import chart_node
from watchkeeper.transforms.history import History
from watchkeeper.transforms.resting import RESTING

SIGMAS_AT_LIMIT = 4.5  # a control limit is read as this many standard deviations, floor or not
FAULT_DENSITY = 0.02  # a fault's deviation may be anywhere over some fifty of them
CARRIED_DAYS = 60  # a test out of limits stays so for this long, until it is judged again or its part is overhauled
REST_DAYS = 30  # for which a reading at rest is believed

Likelihoods = dict[str, Array]  # by node: day, state. A row of NaN is no evidence.
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Chart:
    """One signal by calendar day. NaN where it was not judged."""

    measured: Array
    expected: Array
    residual: Array
    hours: Array
    load_pct: Array
    slow_ewma: Array
    slow_limit: Array
    slow_spread: Array
    fast_ewma: Array
    fast_limit: Array
    past_limit: Array  # 1 where the limit check found an exceedance

    def ratio(self, gross: bool = False) -> Array:
        """The deviation over its limit. Brief excursions, as in turbine washing, count only if `gross`."""
        slow, fast = self.slow_ewma / self.slow_limit, self.fast_ewma / self.fast_limit
        return np.where(gross & (np.abs(fast) > np.maximum(np.abs(slow), 1)), fast, slow)


FLAG_COLUMNS = ["day", "signal", "cylinder", "component", "predictors", "basis", *Chart.__annotations__]


@dataclass(frozen=True)
class Jitter:
    log_odds: Array  # as a likelihood ratio, from the last few days at sea together
    day_log_odds: Array
    noise_c: Array
    healthy_noise_c: Array


class Evidence:
    def __init__(
        self,
        flags: pl.DataFrame,
        jitter: pl.DataFrame,
        first: date,
        last: date,
        history: History,
        resting: pl.DataFrame | None = None,
        correlations: pl.DataFrame | None = None,
    ) -> None:
        """`resting` has all readings at rest from the engine's first day."""
        self.first, self.size, self.history = first, (last - first).days + 1, history
        self._flags, by_cylinder = self._grouped(flags, "signal", "cylinder"), self._grouped(jitter, "cylinder")
        self._charts = {key: Chart(*self._by_day(rows, Chart)) for key, rows in self._flags.items()}
        self._jitter = {cylinder: Jitter(*self._by_day(rows, Jitter)) for (cylinder,), rows in by_cylinder.items()}
        self._correlations = correlations
        self._resting = self._grouped((RESTING.to_frame() if resting is None else resting).sort("day"), "channel")
        self.assessed = np.zeros(self.size, bool)
        for rows in (flags, jitter):
            self.assessed[self.index(rows)] = True

    def watched(self, causes: list[Cause]) -> list[Cause]:
        """Those of which there is anything to say. An optional one needs its chart."""
        return [each for each in causes if not each.needs_chart or (each.signal, each.cylinder) in self._charts]

    def index(self, rows: pl.DataFrame) -> NDArray[np.int32]:
        return np.asarray(rows["day"].to_physical().to_numpy() - (self.first - date(1970, 1, 1)).days)

    def _grouped(self, rows: pl.DataFrame, *keys: str) -> dict[tuple[Any, ...], Columns]:
        """As arrays, with each `day` as its index. A frame for each of an engine's charts would cost far more."""
        columns = {name: rows[name].to_numpy() for name in rows.columns if name not in keys} | {"day": self.index(rows)}
        groups = rows.select(keys).with_row_index().group_by(keys, maintain_order=True).agg("index")
        places = {tuple(key): np.array(at) for *key, at in groups.rows()}
        return {key: {name: each[at] for name, each in columns.items()} for key, at in places.items()}

    def _by_day(self, rows: Columns | None, kind: type[Chart] | type[Jitter]) -> Array:
        values = np.full((len(kind.__annotations__), self.size), np.nan)
        if rows is not None:
            values[:, rows["day"]] = [rows[name] for name in kind.__annotations__]
        return values

    def chart(self, signal: str, cylinder: int | None = None) -> Chart:
        return self._charts.get((signal, cylinder)) or Chart(*self._by_day(None, Chart))

    def basis(self, signal: str, cylinder: int | None) -> NDArray[np.object_]:
        """By day, what it was judged against."""
        found = np.full(self.size, None)
        if (rows := self._flags.get((signal, cylinder))) is not None:
            found[rows["day"]] = rows["basis"]
        return found

    def uses(self, signal: str, predictor: str) -> NDArray[np.bool_]:
        used = np.zeros(self.size, bool)
        if (rows := self._flags.get((signal, None))) is not None:
            used[rows["day"]] = [predictor in each for each in rows["predictors"]]
        return used

    def correlation(self, signals: Sequence[str]) -> Array:
        """By day, how some of the air path's tests wander together on this engine."""
        found = np.tile(np.eye(len(signals)), (self.size, 1, 1))
        for (known,), rows in () if self._correlations is None else self._correlations.group_by("signals"):
            ours, theirs = np.nonzero(np.array(signals)[:, None] == known)
            matrices = rows["correlations"].explode().to_numpy().reshape(-1, len(known), len(known))
            found[np.ix_(self.index(rows), ours, ours)] = matrices[:, theirs[:, None], theirs]
        return found

    def carried_sign(self, signal: str) -> NDArray[np.int64]:
        """On the days when a test was not judged, the side on which it was last out of limits, or 0."""
        if (signal, None) not in self._flags:
            return np.zeros(self.size, np.int64)
        ratio, days = np.nan_to_num(self.chart(signal).ratio()), np.arange(self.size)
        last_judged = np.maximum.accumulate(np.where(np.isnan(self.chart(signal).slow_ewma), 0, days))
        held = (np.abs(ratio[last_judged]) > 1) & (days > last_judged) & (days - last_judged <= CARRIED_DAYS)
        for work in self.works(self._flags[signal, None]["component"][0], signal):
            held &= (last_judged >= work) | (days < work)
        return np.asarray(held * np.sign(ratio[last_judged]), np.int64)

    def at_rest(self, channel: str, component: str = "engine") -> Array:
        """How far a channel's latest reading at rest has moved from its first since the baseline began."""
        rows, moved = self._resting.get((channel,)), np.full(self.size, np.nan)
        if rows is None:
            return moved
        began = (self.history.baseline[0] - self.first).days if self.history.baseline else -np.inf
        renewals = [day for day in self.works(component, channel, ("rebaseline",)) if day > began]
        when, readings, days = rows["day"], rows["reading"], np.arange(self.size)
        for start in (began, *sorted(renewals)):
            own, moved[days >= start] = when >= start, np.nan
            if own.any():
                latest = np.searchsorted(when[own], days, "right") - 1
                known = (latest > 0) & (days - when[own][latest] <= REST_DAYS)
                moved[known] = (readings[own][latest] - readings[own][0])[known]
        return moved

    def works(
        self, component: str, channel: str | None, kinds: Sequence[str] = ("maintenance", "rebaseline")
    ) -> list[int]:
        """The days on which the component or its sensor was maintained or given a new baseline."""
        events = (each for each in self.history.events if each.event in kinds and each.concerns(component, channel))
        return [(each.day - self.first).days for each in events]

    def jitter(self, cylinder: int | None) -> Jitter:
        return self._jitter.get(cylinder) or Jitter(*self._by_day(None, Jitter))

    def day(self, index: int) -> date:
        return self.first + timedelta(index)

    def dates(self, indices: NDArray[np.int64]) -> NDArray[np.datetime64]:
        return np.asarray(np.datetime64(self.first) + indices * np.timedelta64(1, "D"))


def recent_peak(values: Array, days: int) -> Array:
    """The largest known value of each day and the `days` before it."""
    windows = sliding_window_view(np.append(np.full(days, np.nan), values), days + 1)
    return np.asarray(np.fmax.reduce(windows, axis=1))


def likelihoods(evidence: Evidence, causes: Sequence[Cause]) -> Likelihoods:
    """Virtual evidence for every node outside the air path that a chart or the CNN speaks to."""
    found = {}
    for cause in (each for each in causes if not each.air_path):
        if cause.signal is None:
            odds = np.exp(np.clip(evidence.jitter(cause.cylinder).log_odds, -30, 30))
            found[cause.node] = np.stack([odds * 0 + 1, odds], axis=1)
        elif chart_node(cause) not in found:  # one that shows both a sudden and a slow cause is read as for the first
            ratio = evidence.chart(cause.signal, cause.cylinder).ratio(gross=cause.is_sudden)
            found[chart_node(cause)] = np.stack([_faulty(-ratio), _healthy(abs(ratio)), _faulty(ratio)], axis=1)
    # No state is ever impossible, so evidence that disagrees with itself still has an answer.
    return {node: np.maximum(each / each.max(axis=1, keepdims=True), 1e-12) for node, each in found.items()}


def _healthy(ratio: Array) -> Array:
    sigmas = np.clip(ratio * SIGMAS_AT_LIMIT, 0, 30)
    return np.asarray(np.exp(-(sigmas**2) / 2) / np.sqrt(2 * np.pi))


def _faulty(ratio: Array) -> Array:
    return np.asarray(FAULT_DENSITY * ndtr(ratio * SIGMAS_AT_LIMIT - 1.5))
