"""Steady readings as arrays, with each monitor's signal worked out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import FEWEST_SIBLINGS, LOAD, MARGIN, POWER_LOAD, UNSEEN_SHARES, Monitor
from watchkeeper.models.detection.scale import median
from watchkeeper.transforms.channels import AIR, MODE, POWER, SPEED, WATER, Engine
from watchkeeper.transforms.history import History

Mask = NDArray[np.bool_]
MIN_UNSTEADY_LOAD_PCT = 30  # under it, an unsteady engine may only just have started
STOPPED_SPEED = 0.05  # of the rated speed
APART = 4  # floors from its siblings, beyond which a member has no part in their first mean


@dataclass(frozen=True)
class Blocks:
    day: NDArray[np.datetime64]
    hours: Array
    steady: Mask
    mode: NDArray[np.str_]
    logged: Array  # by monitor and block, and NaN where it may not be used. Siblings are not compared yet.
    predictable: Mask  # likewise: whether the block has the predictors that the monitor cannot do without
    predictors: dict[str, Array]

    @classmethod
    def of(
        cls, rows: pl.DataFrame, engine: Engine, monitors: Sequence[Monitor], history: History, steady_only: bool = True
    ) -> Blocks:
        """With `steady_only`, `logged` has only what a fitted model may use."""
        power = pl.col(POWER) / engine.mcr_power_kw
        margin = pl.lit(0.0) if engine.constant_speed else pl.col(SPEED) / engine.mcr_speed_rpm - power.cbrt()
        absent = {name: pl.lit(None, pl.Float64) for name in engine.channels if name not in rows.columns}
        rows = rows.with_columns(**absent)
        for event, last in history.exclusions():
            if event.component in engine.channels:
                rows = rows.with_columns(pl.when(~pl.col("day").is_between(event.day, last)).then(event.component))
        rows = rows.with_columns(**{POWER_LOAD: 100 * power, MARGIN: margin})
        signals = (pl.sql_expr(each.formula) if each.formula else pl.col(each.channel) for each in monitors)
        logged = rows.select(each.alias(str(index)) for index, each in enumerate(signals)).to_numpy().T.copy()
        day, steady = rows["day"].to_numpy(), rows["steady"].to_numpy()
        is_starting = ~steady & (rows[LOAD].to_numpy() < MIN_UNSTEADY_LOAD_PCT)
        # A power meter that has frozen shows a load while the shaft stands still.
        logged[:, np.abs(rows[SPEED].to_numpy()) < STOPPED_SPEED * engine.mcr_speed_rpm] = np.nan
        for values, monitor in zip(logged, monitors, strict=True):
            is_modelled = (steady | (monitor.kind == "siblings")) & (monitor.natural_high is None)
            values[np.isinf(values) | (steady_only & ~is_modelled) | (monitor.lags_load & is_starting)] = np.nan
            for event, last in history.exclusions():
                if event.concerns(monitor.component):
                    values[(day >= np.datetime64(event.day)) & (day <= np.datetime64(last))] = np.nan
        names = {LOAD, POWER_LOAD, AIR, WATER, *(name for each in monitors for name in each.predictors)}
        predictors = {name: rows[name].to_numpy() for name in names}
        return cls(
            day=day,
            hours=rows["minutes"].to_numpy() / 60,
            steady=steady,
            mode=rows[MODE].fill_null("").to_numpy().astype(str),
            logged=logged,
            predictable=np.array([_predictable(each, predictors) for each in monitors]),
            predictors=predictors,
        )

    def __getitem__(self, which: Any) -> Blocks:
        by_block = self.day[which], self.hours[which], self.steady[which], self.mode[which]
        predictors = {name: each[which] for name, each in self.predictors.items()}
        return Blocks(*by_block, self.logged[:, which], self.predictable[:, which], predictors)

    @cached_property
    def modes(self) -> list[str]:
        return sorted(set(self.mode.tolist()))

    def find_rows(self, first: date, last: date) -> slice:
        return slice(*np.searchsorted(self.day, [np.datetime64(first), np.datetime64(last + timedelta(1))]))

    def between(self, first: date, last: date) -> Blocks:
        return self[self.find_rows(first, last)]


def _predictable(monitor: Monitor, predictors: dict[str, Array]) -> Mask:
    first = np.fmax.reduce([predictors[name] for name in monitor.first])
    needed = [predictors[name] for name in monitor.predictors[1:] if name not in UNSEEN_SHARES]
    return np.asarray(~np.isnan(np.array([first, *needed])).any(axis=0))


def expand_to_sensors(monitors: Sequence[Monitor], selected: Mask) -> Mask:
    """Add to `selected` the other monitors of the same sensors, such as a cylinder's level beside its balance."""
    if not selected.any():
        return selected
    sensors = [(each.channel, each.component) for each in monitors]
    chosen = {sensors[index] for index in np.flatnonzero(selected).tolist()}
    return np.array([each in chosen for each in sensors])


class Siblings:
    """The groups whose members are compared with each other, such as the cylinders' exhausts."""

    def __init__(self, monitors: Sequence[Monitor]) -> None:
        def having(kind: str, group: str) -> list[int]:
            return [index for index, each in enumerate(monitors) if (each.kind, each.group) == (kind, group)]

        groups = dict.fromkeys(each.group for each in monitors if each.kind != "level")
        self.groups = [(having("siblings", each), having("mean", each), having("level", each)) for each in groups]
        self.floors = np.array([each.floor for each in monitors])

    def compare(self, blocks: Blocks, expected: Array) -> Array:
        """The monitors' signals, with each group's middle and each member's distance from it filled in.

        The middle is taken after the members' expected distances, and without those far from the rest, so that
        neither a hot cylinder nor a dead sensor moves it.
        """
        measured = blocks.logged.copy()
        for members, means, levels in self.groups:
            if members:
                values = blocks.logged[members]
                floor = self.floors[members[0]]
                middle = _middle(values - _offsets(values, expected[members], APART * floor), floor)
                measured[members] = values - middle
            else:
                middle = blocks.logged[levels].mean(axis=0)
            measured[means] = np.where(np.isnan(blocks.logged[levels]).all(axis=0), np.nan, middle)
        return measured


def _offsets(values: Array, expected: Array, apart: float) -> Array:
    """Where a member has no model yet, its median distance from the others serves."""
    unknown = np.asarray(np.isnan(expected).all(axis=1))
    if not unknown.any():
        return expected
    centre = median(values if unknown.all() else values - expected)
    usual = median((values - centre).T)
    if unknown.all() and (near := np.abs(usual) < apart).any():
        usual -= usual[near].mean()
    return np.where(unknown[:, None], usual[:, None], expected)


def _middle(levels: Array, near: float) -> Array:
    centre = median(levels)
    close = np.abs(levels - centre) <= near
    middle = centre + np.where(close, levels - centre, 0).sum(axis=0) / np.maximum(close.sum(axis=0), 1)
    return np.asarray(np.where((~np.isnan(levels)).sum(axis=0) >= FEWEST_SIBLINGS, middle, np.nan))
