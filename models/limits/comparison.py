"""One day's readings beside the values that this engine's earlier sound days give for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import EXHAUST_MEAN, LOAD, POWER_LOAD, UNSEEN_SHARES, Monitor
from watchkeeper.models.detection.signals import Blocks, Mask, Siblings
from watchkeeper.models.limits.nominal import (
    BIN_LOADS,
    FULL_LOAD_BIN,
    SWITCH_LOADS,
    compute_nominal_values,
    compute_sensitivities,
    get_bin_indices,
)
from watchkeeper.models.limits.sound_days import SWITCH_MARGIN, Allowances, Estimate, SoundDays
from watchkeeper.transforms.channels import SCAVENGE, Engine
from watchkeeper.transforms.history import History

WEATHER_ERROR = 0.7  # the share by which the engine model's weather effect may be wrong for a real engine
UNSTEADY_LIMITS, UNSTEADY_LAGGING_LIMITS = 0.5, 1.5  # times the limit: in general, and for a signal that lags the load
MINUTE_LIMITS = 1.2  # times the limit, for a single minute around a rapid change
UNSTEADY_TOLERANCES = 2  # for a pressure or a speed of the air path, whose mean over several loads is not on its curve
LOW_LOAD_PCT = 18, 25  # cylinders fire unevenly under the second of these loads
LOW_LOAD_LIMITS = 2.5  # times the limit, at the first of them and under it
UNSTEADY_WEIGHT = 0.03  # of an hour of unsteady running in the sound days
ESTIMATED_POWER_ALLOWANCE = 0.25  # times the tolerance. A load from the propeller law takes the whole tolerance.
CONFIRMING_RISE_C = 15  # of the exhaust. A real loss of twice the limit gives 30 °C or more.
GAUGE_ERROR = 1 / 8  # of the least tolerance, which allows for two gauges and a test bed


@dataclass(frozen=True)
class Readings:
    """Each day's rapid changes, minute by minute, and then its blocks."""

    rows: Blocks
    is_block: Mask
    is_dense: Mask  # a steady block that is the mean of a fast log's readings
    bins: NDArray[np.int64]
    nominal: Array
    weather: Array

    @classmethod
    def from_frames(
        cls, blocks: pl.DataFrame, minutes: pl.DataFrame, engine: Engine, monitors: Sequence[Monitor], history: History
    ) -> Readings:
        parts = minutes.with_columns(is_block=False, steady=False), blocks.with_columns(is_block=True)
        frame = pl.concat(parts, how="diagonal_relaxed").sort("day", "is_block", "ts")
        rows, is_block = Blocks.of(frame, engine, monitors, history, steady_only=False), frame["is_block"].to_numpy()
        is_dense = frame.select(pl.col("steady") & ~pl.col("slow")).to_series().to_numpy()
        return cls(rows, is_block, is_dense, get_bin_indices(rows), *compute_nominal_values(rows, engine, monitors))

    def select_day(self, day: date) -> Readings:
        rows = self.rows.find_rows(day, day)
        by_monitor = self.nominal[:, rows], self.weather[:, rows]
        return Readings(self.rows[rows], self.is_block[rows], self.is_dense[rows], self.bins[rows], *by_monitor)


class Comparison(NamedTuple):
    """By monitor and row."""

    measured: Array
    expected: Array
    allowance: Array  # how far a sound engine may be from `expected`, on the scale of the monitor's limit


class Comparator:
    def __init__(self, engine: Engine, monitors: Sequence[Monitor], limit: Array, sign: Array, days: SoundDays) -> None:
        """`limit` is the size of each monitor's limit for action, and `sign` the direction of its first fault."""
        self.monitors, self.sound_days, self.siblings = monitors, days, Siblings(monitors)
        self.sensitivities = compute_sensitivities(engine.strokes, engine.constant_speed, tuple(monitors))
        indices = {each.signal: index for index, each in enumerate(monitors)}
        self.scavenge, self.exhaust = indices.get(SCAVENGE), indices.get(EXHAUST_MEAN)
        self.is_relative, self.is_symptom = np.array([(each.relative, each.symptom) for each in monitors]).T
        self.tolerance, least_tolerance, self.natural_high = np.array(
            [(each.tolerance, each.least_tolerance, each.natural_high or -np.inf) for each in monitors]
        ).T[..., None]
        value = np.where(self.is_relative[:, None], self.sensitivities.value, 1)
        self.gauge_error = GAUGE_ERROR * least_tolerance * value[:, [FULL_LOAD_BIN]] / value
        lagging = np.maximum(
            UNSTEADY_LAGGING_LIMITS * limit, UNSTEADY_TOLERANCES * self.tolerance[:, 0] * self.is_relative
        )
        self.unsteady = np.where(self.is_symptom, lagging, UNSTEADY_LIMITS * limit)[:, None]
        self.lags_load = np.array([each.lags_load for each in monitors])[:, None]
        shares = [[share * (name in each.predictors) for name, share in UNSEEN_SHARES.items()] for each in monitors]
        self.seasonal = np.array([[each.seasonal] for each in monitors]) * shares
        self.power_error = ESTIMATED_POWER_ALLOWANCE * engine.estimated_power
        self._descriptions: dict[frozenset[str], NDArray[np.str_]] = {}
        switch_loads = SWITCH_LOADS[engine.strokes]
        self.switch_on_load = SWITCH_MARGIN * self.sensitivities.switch_on_load * (switch_loads[1] >= BIN_LOADS)
        per_load = np.array([each.per_load or (each.tolerance,) * 2 for each in monitors]).T
        self.allowances = Allowances(
            limit=limit,
            sign=sign,
            is_relative=self.is_relative,
            changes_with_mode=self.is_symptom,
            per_load=per_load,
            temperatures=self.sensitivities.value * ~self.is_relative[:, None],
            switch=self.sensitivities.switch,
            switch_loads=switch_loads,
        )

    def compare_readings(self, readings: Readings) -> Comparison:
        rows, bins, estimate = readings.rows, readings.bins, self._estimate_levels(readings)
        scavenge, usual = self._get_scavenge_levels(readings), np.full(len(bins), np.nan)
        if self.scavenge is not None:
            usual = estimate.level[self.scavenge]
        is_on_load = np.isnan(scavenge + usual)
        nominal = self._shift_to_scavenge(readings.nominal, np.where(is_on_load, usual, scavenge))
        expected = np.where(self.is_relative[:, None], nominal * estimate.level, nominal + estimate.level)
        expected = np.maximum(expected, self.natural_high)
        load = rows.predictors[LOAD]
        is_missing = np.isnan(np.array([rows.predictors.get(name, rows.hours) for name in UNSEEN_SHARES]))
        load_error = np.where(np.isnan(rows.predictors[POWER_LOAD]), 1, self.power_error)
        is_on_scavenge = self.sensitivities.scavenge_exponent != 0
        weather_error = WEATHER_ERROR * np.abs(readings.weather - estimate.weather)
        terms = [  # as docs/limits.md lists them
            estimate.allowance,
            estimate.is_other_mode * self._compute_mode_allowance(bins, np.nan_to_num(scavenge / usual, nan=1)),
            weather_error,
            (self.seasonal[..., None] * is_missing).max(axis=1),
            self.tolerance * self.is_symptom[:, None] * load_error * (is_on_load | ~is_on_scavenge),
            self.switch_on_load[:, bins] * (~rows.steady | (is_on_load & is_on_scavenge)),
            self.gauge_error[:, bins],
            np.where(readings.is_block, self.unsteady * ~rows.steady, MINUTE_LIMITS * self.allowances.limit[:, None]),
            self.lags_load * self.allowances.limit[:, None] * np.interp(load, LOW_LOAD_PCT, (LOW_LOAD_LIMITS, 0)),
        ]
        measured = self.siblings.compare(rows, expected)
        measured[self.is_symptom[:, None] & ~readings.is_block] = np.nan  # single minutes lag behind the load
        terms.append(self._compute_zero_allowance(measured, expected, weather_error))
        return Comparison(measured, expected, np.asarray(np.sqrt(sum(each**2 for each in terms))))

    def learn_readings(self, readings: Readings, measured: Array) -> None:
        """Add the known values of `measured`, by monitor and row, to the sound days."""
        rows, days = readings.rows, self.sound_days
        scavenge = self._get_scavenge_levels(readings)
        is_on_scavenge = self.sensitivities.scavenge_exponent[:, 0] != 0
        nominal = self._shift_to_scavenge(readings.nominal, scavenge)
        if self.scavenge is not None and not np.isnan(scavenge).all() and not days.has_days(self.scavenge):
            days.reduce_weight(np.flatnonzero(is_on_scavenge).tolist(), 0)  # those were read against the load
        level = np.where(self.is_relative[:, None], measured / np.where(nominal, nominal, 1), measured - nominal)
        hours = rows.hours * readings.is_block * np.where(rows.steady, 1, UNSTEADY_WEIGHT) * ~np.isnan(level)
        if self.scavenge is not None and days.has_days(self.scavenge):
            hours[is_on_scavenge] *= ~np.isnan(scavenge)
        for mode in rows.modes:
            days.add_day(mode, readings.bins, hours * (rows.mode == mode), level, readings.weather)
        days.day_count += hours.any(axis=1)

    def _compute_zero_allowance(self, measured: Array, expected: Array, weather_error: Array) -> Array:
        """A loss of scavenge pressure that leaves the exhaust as it was may be only the gauge, up to its zero error."""
        allowance = np.zeros(measured.shape)
        if self.scavenge is not None and self.exhaust is not None:
            index, rise = self.scavenge, (measured - expected - weather_error)[self.exhaust]
            is_unconfirmed = (rise < CONFIRMING_RISE_C) & (
                measured[index] < expected[index] * (1 - self.allowances.limit[index] / 2)
            )
            allowance[index] = is_unconfirmed * self.monitors[index].zero_error / np.abs(expected[index])
        return np.asarray(np.nan_to_num(allowance))

    def _get_scavenge_levels(self, readings: Readings) -> Array:
        """By row: scavenge pressure over its nominal value, or NaN."""
        if self.scavenge is None:
            return np.full(len(readings.bins), np.nan)
        return np.asarray(readings.rows.logged[self.scavenge] / readings.nominal[self.scavenge])

    def _shift_to_scavenge(self, nominal: Array, scavenge_levels: Array) -> Array:
        """Return the nominal values at these scavenge pressures, for the tests that are read against that."""
        return np.asarray(
            nominal * np.nan_to_num(scavenge_levels, nan=1).clip(0.05) ** self.sensitivities.scavenge_exponent
        )

    def describe_predictors(self, readings: Readings) -> NDArray[np.str_]:
        """By monitor: those of its predictors that the day's expected values rest on."""
        known = {name for name, values in readings.rows.predictors.items() if np.isnan(values).mean() < 0.5}
        if (key := frozenset(known)) not in self._descriptions:
            used = ([name for name in each.predictors if name in known] for each in self.monitors)
            self._descriptions[key] = np.array([", ".join(each) or LOAD for each in used])
        return self._descriptions[key]

    def _estimate_levels(self, readings: Readings) -> Estimate:
        found = np.empty((len(Estimate._fields), *readings.nominal.shape))
        for mode in readings.rows.modes:
            in_mode = readings.rows.mode == mode
            bins, inverse = np.unique(readings.bins[in_mode], return_inverse=True)
            found[..., in_mode] = np.array(self.sound_days.estimate_levels(mode, bins, self.allowances))[..., inverse]
        return Estimate(*found)

    def _compute_mode_allowance(self, bins: NDArray[np.int64], scavenge_ratio: Array) -> Array:
        """A new mode may burn another fuel, and may widen the turbine's nozzle by as much as scavenge pressure fell."""
        nozzle = self.sensitivities.wider_nozzle[:, bins]
        share = np.ones(nozzle.shape)
        if self.scavenge is not None:
            share[:] = ((scavenge_ratio - 1) / nozzle[self.scavenge]).clip(0, 1)
            share[self.scavenge] = 1
        return np.asarray(
            self.sensitivities.other_fuel[:, bins] + (self.allowances.sign[:, None] * share * nozzle).clip(0)
        )
