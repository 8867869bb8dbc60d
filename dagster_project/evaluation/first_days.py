"""Scoring an engine's first days, against its shop test, absolute limits and its sisters, through the real job."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from rich.progress import Progress

from watchkeeper.evaluation.judged import Judged, job_on
from watchkeeper.evaluation.results import Results
from watchkeeper.evaluation.scenarios import LIVES, PARTS, START, Scenario, living
from watchkeeper.evaluation.scores import Score, sea_days_to_name, share, spread
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.warehouse.database import Reader

DAYS, SICK_DAYS, SISTERS, IN_TIME = 30, 12, 6, 3
DOUBLED = Fault("air_cooler_air_side_fouling", START, size=1 / 0.7)
FOULINGS = [*PARTS, "turbocharger_fouling", "turbine_fouling"]  # the last is half as bad as the one before
SICK = {  # what is planted, and whether there is a shop test
    "A doubled pressure drop, with a shop test": (DOUBLED, True),
    "A cylinder 80 °C hot, with a shop test": (Fault("cylinder_hot", START, size=80 / 30, cylinder=2), True),
    "A cylinder 80 °C hot, without one": (Fault("cylinder_hot", START, size=80 / 30, cylinder=2), False),
}


def evaluate(sound: int, sick: int, fleets: int, seed: int, keep: Path | None, bars: Progress) -> Results:
    planned = list(scenarios(sound, sick, fleets, seed))
    with job_on(planned, keep, bars) as warehouse:
        ships = [Judged.read(warehouse, each) for each in planned if each.kind != "sisters"]
        ranks = list(_ranks(warehouse, [each.ship for each in planned if each.kind == "sisters"]))
    results = Results(f"Simulated: {len(planned)} ships with no history, with seeds from {seed}.")
    results.tables["Scores"] = pl.DataFrame([*_scores(ships), *ranks], ["Measure", "Watchkeeper"], orient="row")
    return results


def scenarios(sound: int, sick: int, fleets: int, seed: int) -> Iterator[Scenario]:
    """Each ship but a fleet's sisters is of a type of its own, and all take the lives in turn."""
    seeds = count(seed)

    def scenario(kind: str, days: int, *faults: Fault, tested: bool = True) -> Scenario:
        number = next(seeds)
        life = LIVES[(number - seed) % len(LIVES)]
        ship = Ship(f"ship_{number}", number, days, start=START, step_seconds=300, faults=faults, baseline_days=0)
        ship = living(life, ship, np.random.default_rng(number), (), turn=0)
        return Scenario(kind, life, replace(ship, type_seed=number, has_shop_test=tested))

    yield from (scenario("sound", DAYS) for _ in range(sound))
    for kind, (fault, tested) in SICK.items():
        yield from (scenario(kind, SICK_DAYS, fault, tested=tested) for _ in range(sick))
    for fleet in range(fleets):
        first = scenario("sisters", DAYS, Fault(FOULINGS[fleet % len(FOULINGS)], START), tested=False)
        yield first
        for number in (next(seeds) for _ in range(SISTERS - 1)):
            yield replace(first, ship=replace(first.ship, vessel_id=f"ship_{number}", seed=number, faults=()))


def _scores(ships: list[Judged]) -> Iterator[Score]:
    sound = [each for each in ships if each.kind == "sound"]
    yield "Sound engines that raise an alert in their first 30 days", share([each.alerts.height > 0 for each in sound])
    days = [day in set(each.flags["day"]) for each in sound for day in each.at_sea]
    yield "  their days at sea that are judged", share(days)
    for kind in SICK:
        delays = [sea_days_to_name(each) for each in ships if each.kind == kind]
        yield f"{kind}: days at sea to name it", spread(delays)
        yield f"  within {IN_TIME}", share([each <= IN_TIME for each in delays])
        yield "  with no other alert", share([each.alerts.height <= 1 for each in ships if each.kind == kind])


def _ranks(warehouse: Reader, ships: list[Ship]) -> Iterator[Score]:
    found = {row[0]: row[1:] for row in warehouse.rows("SELECT vessel_id, rank, verdict FROM sister_comparison")}
    fouled = [each for each in ships if each.faults]
    yield "Fleets of six whose fouled sister is ranked worst", share([found[each.vessel_id][0] == 1 for each in fouled])
    for name in FOULINGS:
        yield f"  {name}", share([found[each.vessel_id][0] == 1 for each in fouled if each.faults[0].name == name])
    verdicts = [found[each.vessel_id][1] for each in ships if not each.faults]
    yield "Sound sisters that are called worse", share([each.startswith("Worse") for each in verdicts])
