"""The demo fleet: eight ships up to yesterday, of which one was taken over last week, and seven have a fault."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from watchkeeper.fleet import full_id
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship, two_stroke
from watchkeeper.transforms.channels import MAIN, Engine
from watchkeeper.warehouse.database import Reader, utc_now

DAYS, BASELINE_DAYS, NEW_DAYS = 122, 45, 6
GENERATOR = Engine(6, 1200, 900, strokes=4, constant_speed=True)


def demo_ships() -> Iterator[Ship]:
    start = utc_now().date() - timedelta(DAYS)

    def fault(name: str, day: int, growth_days: int = 0, cylinder: int | None = None, repaired: int = 0) -> Fault:
        return Fault(
            name, start + timedelta(day), growth_days, 1, cylinder, start + timedelta(repaired) if repaired else None
        )

    plan = [
        ("aurora", 6, 60, [fault("air_cooler_air_side_fouling", 88, 60)]),
        ("borealis", 7, 60, [fault("turbocharger_fouling", 92, 110)]),
        ("corvus", 5, 300, [fault("cylinder_hot", 108, cylinder=3)]),
        ("delphin", 6, 60, [fault("cylinder_jitter", 112, cylinder=5)]),
        ("electra", 7, 300, [fault("air_filter_fouling", 55, 50, repaired=98)]),
        ("fortuna", 5, 300, []),
    ]
    for seed, (name, cylinders, step_seconds, faults) in enumerate(plan, 1):
        ship = Ship(name, seed, DAYS, two_stroke(cylinders), start, step_seconds, tuple(faults))
        yield replace(ship, baseline_days=BASELINE_DAYS, type_seed=100 + cylinders)  # sisters have as many cylinders
    twin = Ship("gemini", 7, DAYS, two_stroke(5), start, 300, baseline_days=BASELINE_DAYS, voyage_seed=7, type_seed=105)
    yield replace(twin, engine_id="port")
    yield replace(twin, engine_id="starboard", seed=8, faults=(fault("air_cooler_water_side_fouling", 90, 70),))
    yield replace(twin, engine_id="generator", seed=9, engine=GENERATOR, voyage_seed=None, type_seed=None)
    taken_over = Ship("hydra", 10, NEW_DAYS, two_stroke(8), start + timedelta(DAYS - NEW_DAYS), 300, baseline_days=0)
    doubled = Fault("air_cooler_air_side_fouling", taken_over.start, size=1.4)
    yield replace(taken_over, faults=(doubled,), type_seed=1, has_shop_test=True)


def planted_against_found(published: Reader, true_faults: Path) -> list[tuple[str, str, str, str]]:
    alerts = published.rows(
        "SELECT vessel_id, engine_id, fault, cylinder, opened_on, closed_on FROM alerts ORDER BY ALL"
    )
    rows, unmatched = [], [(full_id(vessel_id, engine_id), *rest) for vessel_id, engine_id, *rest in alerts]
    for planted in csv.DictReader(true_faults.read_text().splitlines()):
        engine = full_id(planted["vessel_id"], planted.get("engine_id", MAIN))
        cylinder = int(planted["cylinder"]) if planted["cylinder"] else None
        alert = next((each for each in unmatched if each[:3] == (engine, planted["fault"], cylinder)), None)
        found = "missed"
        if alert:
            unmatched.remove(alert)
            found = f"opened {alert[3]}" + (f", closed {alert[4]}" if alert[4] else "")
        name = planted["fault"] + (f" (cylinder {cylinder})" if cylinder else "")
        rows.append((engine, name, planted["start"], found))
    return rows + [(each[0], "none", "", f"false alert: {each[1]}, opened {each[3]}") for each in unmatched]
