"""What the engine model gives for each reading, which makes readings at other loads and in other weather comparable."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import LOAD, MARGIN, Monitor
from watchkeeper.models.detection.signals import Blocks
from watchkeeper.models.physics.cycle import ISO_C, Conditions, Running, run, sound_engine
from watchkeeper.transforms.channels import AIR, SCAVENGE, WATER, Engine

BIN_WIDTH = 0.025  # of rated power
BIN_LOADS = np.arange(0.1, 1.2, BIN_WIDTH)
MID_LOAD_BIN, FULL_LOAD_BIN = np.searchsorted(BIN_LOADS, [0.45, 0.99])
# Changes to the engine model's conditions that a sound engine may show.
SWITCH = {"assistance": 0.05}  # auxiliary blowers, or a bypass
OTHER_FUEL = {"outlet": 0.08}
WIDER_NOZZLE = {"nozzle": 0.25}  # a turbocharger that is cut in again, or an open waste gate
SWITCH_LOADS = {2: (0.28, 0.42), 4: (0.28, 0.66)}  # by strokes: where such a switch may act


@dataclass(frozen=True)
class Sensitivities:
    """By monitor and load bin. Each is a share of the value for a relative monitor, and in its unit otherwise."""

    value: Array  # in ISO conditions on the propeller curve, in the monitor's unit
    scavenge_exponent: Array  # one column. For a test that is read against scavenge pressure, and otherwise 0.
    switch: Array
    switch_on_load: Array  # the same, with every test read against the load
    other_fuel: Array
    wider_nozzle: Array


def get_bin_indices(blocks: Blocks) -> np.typing.NDArray[np.int64]:
    indices = np.round((blocks.predictors[LOAD] / 100 - BIN_LOADS[0]) / BIN_WIDTH)
    return np.asarray(indices.clip(0, len(BIN_LOADS) - 1), np.int64)


def compute_nominal_values(blocks: Blocks, engine: Engine, monitors: Sequence[Monitor]) -> tuple[Array, Array]:
    """Return the model's value by monitor and row, and the part of it that is due to weather and shaft speed."""
    load = (blocks.predictors[LOAD] / 100).clip(BIN_LOADS[0], BIN_LOADS[-1])
    design, standard = sound_engine(engine.strokes, engine.constant_speed, load)
    air, water = (np.nan_to_num(blocks.predictors[name], nan=ISO_C).clip(-10, 60) for name in (AIR, WATER))
    speed = standard.speed + np.nan_to_num(blocks.predictors.get(MARGIN, 0)).clip(-0.1, 0.1)
    actual = _select_signals(run(design, Conditions(load, speed, air, water)), monitors)
    curves = compute_sensitivities(engine.strokes, engine.constant_speed, tuple(monitors)).value
    return actual, _compute_deviation(actual, np.array([np.interp(load, BIN_LOADS, row) for row in curves]), monitors)


@cache
def compute_sensitivities(strokes: int, constant_speed: bool, monitors: tuple[Monitor, ...]) -> Sensitivities:
    design, conditions = sound_engine(strokes, constant_speed, BIN_LOADS)
    sound = run(design, conditions)
    value, log_scavenge = _select_signals(sound, monitors), np.log(sound.scav_air_pressure_bar)
    on_scavenge = np.array([each.relative and each.predictors[0] == SCAVENGE for each in monitors])[:, None]
    exponent = np.gradient(np.log(np.where(on_scavenge, value, 1)), log_scavenge, axis=1)[:, [MID_LOAD_BIN]]

    def compute_effect(changes: dict[str, float], exponent: Array = exponent) -> Array:
        changed = run(design, conditions.changed(changes))
        expected = value * (changed.scav_air_pressure_bar / sound.scav_air_pressure_bar) ** exponent
        return _compute_deviation(_select_signals(changed, monitors), expected, monitors)

    effects = (compute_effect(SWITCH), compute_effect(SWITCH, 0 * exponent), compute_effect(OTHER_FUEL))
    switch, switch_on_load, other_fuel = map(np.abs, effects)
    return Sensitivities(value, exponent, switch, switch_on_load, other_fuel, compute_effect(WIDER_NOZZLE))


def _select_signals(running: Running, monitors: Sequence[Monitor]) -> Array:
    """A signal that the model does not give is constant: 1 if it is relative, and otherwise 0."""
    values, shape = running._asdict(), np.shape(running.scav_air_pressure_bar)
    return np.array([np.broadcast_to(values.get(each.model_output, float(each.relative)), shape) for each in monitors])


def _compute_deviation(values: Array, expected: Array, monitors: Sequence[Monitor]) -> Array:
    is_relative = np.array([each.relative for each in monitors])[:, None]
    return np.asarray((values - expected) / np.where(is_relative, expected, 1))
