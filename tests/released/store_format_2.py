"""Stores the format 2 fleet that tests migrate. Run it with release 0.2.0:

    python tests/released/store_format_2.py tests/released/format-2.tar.xz

The fleet is simulated. It has a ship with three engines and a shop test, and a ship with one engine. Its five alerts
are acknowledged, deferred, dismissed, confirmed after a repair, and undecided. It also has a file with two versions,
two files that overlap and disagree, and a status that late data revised. Its inbox is emptied.
"""

import shutil
import sys
import tarfile
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import polars as pl
from typer.testing import CliRunner

from watchkeeper import job
from watchkeeper.cli import app
from watchkeeper.evaluation.simulated_fleet import write_fleet
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship, four_stroke, two_stroke

START = date(2025, 1, 1)
ONSET = START + timedelta(32)
DECISIONS = {
    ("me1", "cylinder_2"): ["acknowledge", "Asked the chief to check the injector", "--by", "Duty superintendent"],
    ("me2", "air_filter"): ["defer", "Filter on order", "--until", "2025-03-20"],
    ("ae1", "cylinder_1"): ["sensor_fault", "Loose thermocouple"],
    ("main", "air_cooler"): ["confirmed", "Fins were blocked"],
}


def build_ship(vessel_id, seed, engine, *faults, **options):
    return Ship(vessel_id, seed, 44, engine, START, 600, faults, baseline_days=28, **options)


SHIPS = [
    build_ship(
        "aurora",
        11,
        two_stroke(3),
        Fault("air_cooler_air_side_fouling", ONSET, size=1.5, repaired=ONSET + timedelta(5)),
        Fault("cylinder_hot", ONSET + timedelta(6), size=2, cylinder=3),
    ),
    *(
        build_ship("ferry", seed, four_stroke(4), fault, engine_id=name, voyage_seed=11, type_seed=7, **options)
        for name, seed, fault, options in [
            ("me1", 21, Fault("cylinder_hot", ONSET, size=2, cylinder=2), {"has_shop_test": True}),
            ("me2", 22, Fault("air_filter_fouling", ONSET, size=1.5), {"has_shop_test": True}),
            ("ae1", 23, Fault("cylinder_cold", ONSET, size=2, cylinder=1), {}),
        ]
    ),
]

with TemporaryDirectory() as temporary_directory:
    root = Path(temporary_directory)
    write_fleet(root, SHIPS, "Stored fleet")
    inbox = root / "inbox/aurora"
    january, february = (pl.read_csv(inbox / f"2025-0{month}.csv") for month in (1, 2))
    is_late = pl.col("timestamp").str.starts_with("2025-01-30")
    january.filter(~is_late).write_csv(inbox / "2025-01.csv")
    february.head(500).write_csv(inbox / "2025-02.csv")
    job.run(root)
    february.tail(-400).write_csv(inbox / "2025-02.csv")
    corrected = january.filter(pl.col("timestamp").str.starts_with("2025-01-31")).with_columns(
        pl.col("fuel_flow_kg_h") + 1
    )
    pl.concat([january.filter(is_late), corrected]).write_csv(inbox / "late.csv")
    job.run(root)
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as connection:
        alerts = connection.execute("SELECT engine_id, component, alert_id FROM alerts").fetchall()
    assert len(alerts) == len(DECISIONS) + 1, alerts
    for engine_id, component, alert_id in alerts:
        if arguments := DECISIONS.get((engine_id, component)):
            assert CliRunner().invoke(app, ["note", str(root), alert_id, *arguments]).exit_code == 0
    for vessel_id in ("aurora", "ferry"):
        shutil.rmtree(root / "inbox" / vessel_id)
    job.run(root)
    with tarfile.open(sys.argv[1], "w:xz") as archive:
        for name in ("fleet.toml", "events.csv", "shop-tests", "warehouse.duckdb"):
            archive.add(root / name, name)
