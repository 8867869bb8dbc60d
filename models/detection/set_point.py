"""Charge air that a controller holds at a set point, recognised from the readings.

On such an engine, air minus water follows the water and says nothing of the cooler. So the water is counted as no
colder than CLEAN_DIFFERENCE_C under the set point. The cooler's test is then that difference plus the air's rise above
its set point, and the other tests no longer expect an effect from water that the engine does not feel.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import Monitor
from watchkeeper.models.physics.cycle import run, sound_engine
from watchkeeper.transforms.channels import POWER, WATER, Engine, channel_name

DIFFERENCE = "air_cooler_temp_difference_c"
SET_POINT = "set point"  # among the predictors of a test that is read against one
CLEAN_DIFFERENCE_C = 12  # of a usual cooler at full load
SET_POINT_TOLERANCE = 0.25  # of that difference: how far a sound controller may lie from the shop test's set point
MIN_RANGE_C = 2.5  # by which uncontrolled air would have varied, before the readings can tell
MAX_SLOPE, MAX_STD_C = 0.35, 1.0  # of controlled air: against uncontrolled air, and by itself
UNCONTROLLED_SLOPES = (0.6, 1.6)
MIN_DAYS = 3
_LOADS = np.linspace(0.1, 1.2, 12)


@dataclass
class SetPointEvidence:
    """Sums of the air's daily temperature, and of what it would have been without control."""

    day_count: int = 0
    products: Array = field(default_factory=lambda: np.zeros((3, 3)))  # of 1, uncontrolled and actual
    lowest: float = 1e9  # of the uncontrolled temperature
    highest: float = -1e9

    def add_day(self, temperatures: Array) -> None:
        """`temperatures` has the rows that `compute_air_temperatures` gives, for one day."""
        if len(known := temperatures[~np.isnan(temperatures).any(axis=1)]):
            uncontrolled, actual = np.median(known, axis=0).tolist()  # a controller cycles within the day
            terms = np.array([1, uncontrolled, actual])
            self.day_count, self.products = self.day_count + 1, self.products + np.outer(terms, terms)
            self.lowest, self.highest = min(self.lowest, uncontrolled), max(self.highest, uncontrolled)

    def find_set_point(self) -> float | None:
        slope, mean, std = self._compute_statistics()
        return mean if abs(slope) < MAX_SLOPE and std < MAX_STD_C else None

    def is_uncontrolled(self) -> bool:
        return UNCONTROLLED_SLOPES[0] < self._compute_statistics()[0] < UNCONTROLLED_SLOPES[1]

    def _compute_statistics(self) -> tuple[float, float, float]:
        """The air's slope against uncontrolled air, its mean and its standard deviation. NaN where they cannot tell."""
        if self.highest - self.lowest < MIN_RANGE_C:
            return np.nan, np.nan, np.nan
        moments = self.products / self.products[0, 0]
        covariance = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
        return covariance[0, 1] / covariance[0, 0], float(moments[0, 2]), np.sqrt(max(covariance[1, 1], 0))


@dataclass
class SetPoint:
    value: float | None = None  # in °C, and None for air that is not known to be controlled
    is_final: bool = False
    evidence: SetPointEvidence = field(default_factory=SetPointEvidence)

    @classmethod
    def from_shop_test(cls, points: pl.DataFrame | None, engine: Engine) -> SetPoint:
        """A shop test's set point serves until the engine's own readings can tell."""
        evidence = SetPointEvidence()
        if points is not None and DIFFERENCE in points:
            for point in compute_air_temperatures(points, engine):
                evidence.add_day(point[None])
        return cls(evidence.find_set_point())

    def update_value(self, temperatures: Array) -> bool:
        """Add one day's `temperatures`, and return whether `value` changed."""
        self.evidence.add_day(temperatures)
        if self.evidence.day_count < MIN_DAYS:
            return False
        before, found = self.value, self.evidence.find_set_point()
        if found is not None:
            is_confirmed = before is not None and abs(found - before) < SET_POINT_TOLERANCE * CLEAN_DIFFERENCE_C
            self.value, self.is_final = before if is_confirmed else found, True
        elif self.evidence.is_uncontrolled():
            self.value = None
        return self.value != before

    def adjust_rows(self, rows: pl.DataFrame, engine: Engine) -> pl.DataFrame:
        if self.value is None or WATER not in rows:
            return rows
        rise = (self.value - CLEAN_DIFFERENCE_C - pl.col(WATER)).clip(0)
        names = [name for n in engine.numbers("turbocharger") if (name := channel_name(DIFFERENCE, n)) in rows]
        return rows.with_columns(pl.col(WATER) + rise, pl.col(names) - rise)

    def adjust_monitors(self, monitors: Sequence[Monitor]) -> list[Monitor]:
        def adjust_monitor(monitor: Monitor) -> Monitor:
            if self.value is None or monitor.entry != DIFFERENCE:
                return monitor
            return replace(monitor, is_controlled=True, tolerance=SET_POINT_TOLERANCE, least_tolerance=0, per_load=None)

        return [adjust_monitor(each) for each in monitors]


def compute_air_temperatures(rows: pl.DataFrame, engine: Engine) -> Array:
    """By row: the temperature after a usual cooler without control, and the actual one. NaN in unsteady running."""
    water, difference, power = (rows[name].cast(pl.Float64).to_numpy() for name in (WATER, DIFFERENCE, POWER))
    usual = run(*sound_engine(engine.strokes, engine.constant_speed, _LOADS)).air_cooler_temp_difference_c
    temperatures = np.column_stack([water + np.interp(power / engine.mcr_power_kw, _LOADS, usual), water + difference])
    return np.where(rows["steady"].to_numpy()[:, None], temperatures, np.nan) if "steady" in rows else temperatures
