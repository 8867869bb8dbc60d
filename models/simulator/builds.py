"""How simulated engines differ: one design from another, and sisters from each other and from their shop test."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from watchkeeper.models.physics.cycle import Design, run, sound_engine
from watchkeeper.models.simulator.ships import Ship

# How far an engine may differ from the usual one of its kind, either way.
DESIGN_SPREADS = {
    "scavenge_bar": 0.15,
    "air_kg_kwh": 0.06,
    "fuel_g_kwh": 0.04,
    "exhaust_kj_kwh": 0.06,
    "outlet_share": 0.06,
    "compressor_efficiency": 0.03,
    "part_load_gain": 0.6,
    "turbocharger_rpm": 0.2,
    "filter_mmwc": 0.3,
    "cooler_mmwc": 0.25,
    "cooler_difference_c": 0.2,
    "back_pressure_mmwc": 0.2,
}
# The standard deviations between sound sisters, from the tolerances of their parts and the places of their gauges.
SISTER_SPREADS = {
    "turbine": 0.01,
    "compressor": 0.01,
    "nozzle": 0.015,
    "rotor": 0.007,
    "filter": 0.08,
    "cooler_air_side": 0.06,
    "cooler_water_side": 0.1,
    "back_pressure": 0.2,
    "fuel": 0.01,
    "outlet": 0.02,
}
POWER_METER_SPREAD = 0.015
TEST_LOADS = np.array([0.25, 0.5, 0.75, 0.9, 1, 1.1])
TEST_BED = {"back_pressure": -0.3, "outlet": -0.03, "fuel": -0.02}  # a short funnel, and distillate fuel


class Individual(NamedTuple):
    changes: dict[str, float]
    power_gain: float


def draw_design(rng: np.random.Generator, strokes: int) -> Design:
    usual = sound_engine(strokes, False, 1)[0]
    own = {name: getattr(usual, name) * (1 + rng.uniform(-by, by)) for name, by in DESIGN_SPREADS.items()}
    return replace(usual, **own)


def type_design(ship: Ship) -> Design:
    return draw_design(np.random.default_rng([ship.type_seed or 0, 1]), ship.engine.strokes)


def individual(seed: int, is_sister: bool) -> Individual:
    """An engine that is no sister is its own design exactly."""
    rng = np.random.default_rng([seed, 2])
    changes = {name: is_sister * rng.normal(0, spread) for name, spread in SISTER_SPREADS.items()}
    return Individual(changes, 1 + is_sister * rng.normal(0, POWER_METER_SPREAD))


def shop_test(ship: Ship) -> pl.DataFrame:
    """That of another engine of the ship's type, read once at each load, on a test bed with its own weather."""
    engine, rng = ship.engine, np.random.default_rng([ship.type_seed or 0, 3])
    air, water = rng.uniform(12, 30) + 6 * TEST_LOADS, np.full(len(TEST_LOADS), rng.uniform(20, 36))
    assisted = (0.25 if engine.strokes == 2 else 0.5) == TEST_LOADS  # by the blowers, or an open bypass
    bed = replace(
        sound_engine(engine.strokes, engine.constant_speed, TEST_LOADS)[1],
        air_c=air,
        water_c=water,
        barometer_bar=rng.normal(1.013, 0.008),
        assistance=0.04 * assisted * (not engine.constant_speed),
        nozzle=1 + 0.6 * np.maximum(TEST_LOADS - 0.85, 0) * (engine.strokes == 4),
    )
    true = run(type_design(ship), bed.changed(TEST_BED).changed(individual(int(rng.integers(2**32)), True).changes))
    power, unread = TEST_LOADS * engine.mcr_power_kw, "turbine_back_pressure_mmwc"  # of the test bed's own duct
    names = [name for name in true._fields if name in engine.catalogued and name != unread]
    values = {
        "shaft_power_kw": power,
        "air_inlet_temp_c": air,
        "cooling_water_inlet_temp_c": water,
        **{name: getattr(true, name) * rng.normal(1, 0.005, len(power)) for name in names},
        **{
            name: true.exhaust_temp_mean_c + rng.normal(rng.normal(0, 9), 3, len(power))
            for name in engine.exhaust_channels
        },
        "fuel_flow_kg_h": power * true.fuel_consumption_g_kwh / 1000,
    }
    return pl.DataFrame(values).select(pl.all().round_sig_figs(4))
