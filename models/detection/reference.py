"""What a sound engine of one type shows at any load, from the few load points of a shop test.

The thermodynamic model gives each curve its shape, and the points pin it down. What the model does not explain between
two points, such as a blower or a bypass that switches, may happen anywhere between them, and counts as doubt.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import LOAD, POWER_LOAD, Monitor
from watchkeeper.models.detection.signals import Blocks
from watchkeeper.models.physics.cycle import run, sound_engine
from watchkeeper.transforms import iso
from watchkeeper.transforms.channels import AIR, MODE, POWER, SCAVENGE, WATER, Engine

LOADS = np.linspace(5, 125, 121)  # percent
REACH = 20  # percent of load past the last point, at which the doubt has grown by a whole tolerance
SHARED = 0.5  # of a part's distance from its siblings on the test bed. The rest was that one engine's own.
OTHER_MODE = 1.5  # times the tolerance, in a mode that the test does not name


class Curve(NamedTuple):
    """One signal at each of the LOADS."""

    value: Array  # in ISO conditions
    between: Array  # how far it may lie from that, between two points
    beyond: Array  # how far the load is past the last point, over REACH


class Reference:
    """`points` has a row for each load point, in order, and channels in their standard units."""

    def __init__(self, points: pl.DataFrame, engine: Engine, monitors: Sequence[Monitor]) -> None:
        self.monitors, self.modes = monitors, set(points[MODE].drop_nulls())
        self._points = points.with_columns((100 * pl.col(POWER) / engine.mcr_power_kw).alias(LOAD))
        self._model = run(*sound_engine(engine.strokes, engine.constant_speed, LOADS / 100))._asdict()
        self._bed = {name: float(points[name].to_numpy().mean()) for name in (AIR, WATER)}
        self._by_mode: dict[str | None, tuple[list[Curve | None], Curve | None]] = {}
        # By monitor, at the usual load and at full load. NaN where the test lacks it.
        values = [np.interp([65, 100], LOADS, each.value) if each else np.full(2, np.nan) for each in self._in(None)[0]]
        self.typical, self.at_full_load = np.transpose(values)

    def predict(self, blocks: Blocks) -> Array:
        """In each block's own weather: the value, how far a sound engine may lie from it, and how far the curve may.

        Each of the three is by monitor and block.
        """
        found = np.full((3, *blocks.logged.shape), np.nan)
        air, water = (np.nan_to_num(blocks.predictors[name], nan=self._bed[name]) for name in (AIR, WATER))
        for mode in blocks.modes:
            rows, (curves, scavenge) = blocks.mode == mode, self._in(mode if mode in self.modes else None)
            for index, (monitor, curve) in enumerate(zip(self.monitors, curves, strict=True)):
                if curve:
                    load = self._load(monitor, blocks, scavenge)[rows]
                    value, between, beyond = (np.interp(load, LOADS, each) for each in curve)
                    value = iso.uncorrected(value, air[rows], water[rows], monitor.ambient)
                    is_other = mode and mode not in self.modes and monitor.kind != "siblings"
                    tolerance = monitor.compute_tolerance(value, self.at_full_load[index]) * (
                        OTHER_MODE if is_other else 1
                    )
                    value[beyond > 1] = np.nan
                    found[:, index, rows] = value, tolerance, np.hypot(between, beyond * tolerance)
        return found

    def in_use(self, monitor: Monitor, blocks: Blocks) -> list[str]:
        """The predictors that one day's expected values rest on."""
        weather = (name for name in (AIR, WATER) if np.isnan(blocks.predictors[name]).mean() < 0.5)
        return [self._abscissa(monitor, blocks), *(name for name in weather if name in monitor.predictors)]

    def _abscissa(self, monitor: Monitor, blocks: Blocks) -> str:
        if (
            monitor.first[0] == SCAVENGE
            and SCAVENGE in self._points
            and not np.isnan(blocks.predictors[SCAVENGE]).all()
        ):
            return SCAVENGE
        return LOAD if monitor.first[0] == LOAD else POWER_LOAD

    def _load(self, monitor: Monitor, blocks: Blocks, scavenge: Curve | None) -> Array:
        """A test that is read against scavenge pressure is taken at the load which gave that pressure."""
        name = self._abscissa(monitor, blocks)
        if name != SCAVENGE:
            return blocks.predictors[name]
        pressures = np.maximum.accumulate(scavenge.value) if scavenge else np.full(len(LOADS), np.nan)
        return np.asarray(np.interp(blocks.predictors[name], pressures, LOADS))

    def _in(self, mode: str | None) -> tuple[list[Curve | None], Curve | None]:
        """Each monitor's curve, and that of the scavenge pressure as it was read. All points serve for no mode."""
        if mode not in self._by_mode:
            points = self._points.filter(pl.col(MODE) == mode) if mode else self._points
            air, water = pl.col(AIR), pl.col(WATER)
            curves = [
                self._curve(points, iso.corrected(signal, air, water, each.ambient), each)
                if (signal := self._signal(each)) is not None
                else None
                for each in self.monitors
            ]
            gauge = next((each for each in self.monitors if each.signal == SCAVENGE and SCAVENGE in points), None)
            self._by_mode[mode] = curves, self._curve(points, pl.col(SCAVENGE), gauge) if gauge else None
        return self._by_mode[mode]

    def _signal(self, monitor: Monitor) -> pl.Expr | None:
        if not monitor.tolerance:
            return None
        if monitor.kind == "level" and monitor.cylinder is None:
            return pl.col(monitor.signal) if monitor.signal in self._points else None
        group = {each.channel for each in self.monitors if each.group == monitor.group} & set(self._points.columns)
        if not group:
            return None
        mean = pl.mean_horizontal(sorted(group))
        own = SHARED * (pl.col(monitor.channel) - mean).fill_null(0) if monitor.channel in group else 0 * mean
        return {"mean": mean, "siblings": own, "level": mean + own}[monitor.kind]

    def _curve(self, points: pl.DataFrame, signal: pl.Expr, monitor: Monitor) -> Curve | None:
        known = points.select(pl.col(LOAD).round(), value=signal).drop_nulls().group_by(LOAD).mean().sort(LOAD)
        if known.is_empty():
            return None
        loads, values = known[LOAD].to_numpy(), known["value"].to_numpy()
        shape = self._model.get(monitor.model_output, np.ones(len(LOADS)))
        unit = shape if monitor.relative else np.ones(len(LOADS))
        unexplained = (values - np.interp(loads, LOADS, shape)) / np.interp(loads, LOADS, unit)
        steps = np.abs(np.diff(unexplained, prepend=unexplained[0], append=unexplained[-1]))
        return Curve(
            value=shape + unit * np.interp(LOADS, loads, unexplained),
            between=unit * steps[np.searchsorted(loads, LOADS)],
            beyond=np.abs(LOADS - LOADS.clip(loads[0], loads[-1])) / REACH,
        )
