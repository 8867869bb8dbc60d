"""The simulated fleet on which detection and diagnosis are scored. Every ship has dirty data and 60 baseline days."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import combinations, count

import numpy as np

from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship, four_stroke, two_stroke
from watchkeeper.models.simulator.voyages import Life

START = date(2024, 1, 1)
PARTS = ["air_cooler_air_side_fouling", "air_cooler_water_side_fouling", "air_filter_fouling"]
RAMPS = [*PARTS, "turbine_fouling", "compressor_fouling", "turbocharger_corrosion"]
PAIRS = [pair for pair in combinations(RAMPS[:5], 2) if pair[0] in PARTS]
OFFSETS = ["power_meter_offset", "scavenge_gauge_offset", "turbocharger_pick_up_offset"]
MAY_BE_MISSING = [
    *("air_cooler_pressure_drop_mmwc", "air_cooler_temp_difference_c", "air_filter_pressure_drop_mmwc"),
    *("turbocharger_speed_rpm", "scav_air_pressure_bar", "fuel_flow_kg_h"),
    *("air_inlet_temp_c", "cooling_water_inlet_temp_c"),
]
LIVES = (
    *("plain", "slow steaming", "four-stroke", "dual fuel", "shaft generator", "recorded load"),
    *("cut out", "ferry", "generator", "estimated power", "plain"),
)


@dataclass(frozen=True)
class Scenario:
    kind: str
    life: str
    ship: Ship


def scenarios(healthy_years: int, repeats: int, seed: int, recorded: tuple[float, ...] = ()) -> Iterator[Scenario]:
    """The ships take the lives in turn. Without a real ship's `recorded` loads, that life is a plain one."""
    seeds = count(seed)

    def scenario(kind: str, days: int, *faults: Fault, step_seconds: int = 300, gaps: bool = False) -> Scenario:
        """The faults are given as if they began on day 0, and are moved to a day after the baseline."""
        number = next(seeds)
        rng, life = np.random.default_rng(number), LIVES[(number - seed) % len(LIVES)]
        onset = timedelta(int(rng.integers(65, 110)) if faults else 60)
        moved = tuple(replace(f, start=f.start + onset, repaired=f.repaired and f.repaired + onset) for f in faults)
        ship = living(life, Ship(f"ship_{number}", number, onset.days + days, start=START), rng, recorded)
        missing = tuple(name for name in MAY_BE_MISSING if gaps and rng.random() < 0.35)
        resolution = float(rng.choice([0.1, 0.1, 0.5, 1]))
        ship = replace(ship, step_seconds=step_seconds, faults=moved, exhaust_step_c=resolution, missing=missing)
        return Scenario(kind, life, ship)

    for year in range(healthy_years):
        yield scenario("healthy", 365, gaps=year % 4 == 3)
    for repeat in range(repeats):
        cylinder, repair, logged = repeat % 5 + 1, START + timedelta(100), repeat % 2 == 0
        # Each fault is about as common here as its prior has it, since that is what a probability is scored against.
        singles = [*RAMPS, *["exhaust_back_pressure_high"] * (repeat % 3 == 0)]
        for name in singles:
            yield scenario("ramp", 120, Fault(name, START, 60, repaired=repair, repair_logged=logged))
        for name in (*singles, *OFFSETS[:2]):
            yield scenario("channels missing", 75, Fault(name, START, 60), gaps=True)
        for name in OFFSETS:
            yield scenario("offset", 90, Fault(name, START, (60, 30, 0)[repeat % 3], 1 if repeat % 4 < 3 else -1))
        for turn, lag in enumerate((0, 70, 0)):
            first, second = PAIRS[(3 * repeat + turn) % len(PAIRS)]
            yield scenario("pair", 90 + lag, Fault(first, START, 60), Fault(second, START + timedelta(lag), 60))
        yield scenario("accelerating", 90, Fault(PARTS[repeat % 3], START, 90, power=2))
        yield scenario("creep", 190, Fault("turbine_fouling", START, 190))
        for name in ("cylinder_hot", "cylinder_cold"):
            yield scenario("step", 50, Fault(name, START, cylinder=cylinder, repaired=START + timedelta(35)))
        for level, step in ((5, (60, 300)[repeat % 2]), (2, 60)):
            jitter = Fault("cylinder_jitter", START, size=level / 5, cylinder=cylinder)
            yield scenario(f"{level}% jitter", 25, jitter, step_seconds=step)


def living(
    life: str, ship: Ship, rng: np.random.Generator, recorded: tuple[float, ...], turn: int | None = None
) -> Ship:
    """`turn` is the day from which it slow-steams, if its life has that."""
    cylinders, later = int(rng.integers(5, 9)), int(rng.integers(70, 150))
    turn = later if turn is None else turn
    slow, medium = two_stroke(cylinders), four_stroke(cylinders)
    engine, lived = {
        "plain": (slow, Life()),
        "slow steaming": (slow, Life(slow_steaming_from=turn)),
        "cut out": (slow, Life(slow_steaming_from=turn, cut_out_from=turn + int(rng.integers(15, 40)))),
        "dual fuel": (slow, Life(dual_fuel=True)),
        "shaft generator": (slow, Life(shaft_generator=True)),
        "recorded load": (slow, Life(recorded_loads=recorded)),
        "four-stroke": (medium, Life(central_cooling=True)),
        "ferry": (medium, Life("ferry")),
        "generator": (four_stroke(cylinders, constant_speed=True), Life("generator", central_cooling=True)),
        "estimated power": (replace(medium, estimated_power=True), Life()),
    }[life]
    return replace(ship, engine=engine, life=lived, further=engine.strokes == 4)
