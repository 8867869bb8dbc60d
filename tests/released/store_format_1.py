"""Stores the format 1 fleet that tests migrate. Run it with release 0.1.0:

    python tests/released/store_format_1.py tests/released/format-1.tar.xz

The fleet is simulated. It has an open alert that is acknowledged, a trained network, two files that overlap, a
channel of its own, a silent ship, and a status that late data revised. Its inbox is emptied.
"""

import shutil
import sys
import tarfile
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from rich.progress import Progress

from watchkeeper import job
from watchkeeper.evaluation.simulated_fleet import write_logs
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship, two_stroke
from watchkeeper.stages import retraining

START = date(2025, 1, 1)
CHANNELS = ["shaft_speed_rpm", "shaft_power_kw", "scav_air_pressure_bar", *two_stroke(3).exhaust_channels]
SETTINGS = """name = "Stored fleet"
[vessels.aurora]
name = "MV Aurora"
cylinders = 3
mcr_power_kw = 4740
mcr_speed_rpm = 127
baseline = [2025-01-01, 2025-01-26]
source = "acme"
[vessels.silent]
cylinders = 6
mcr_power_kw = 9480
mcr_speed_rpm = 127
[sources.acme.channels]
lube_oil_pressure_bar = "LO_P"
""" + "".join(f'{name} = "{name}"\n' for name in CHANNELS)

with TemporaryDirectory() as scratch:
    folder = Path(scratch)
    hot = Fault("cylinder_hot", START + timedelta(33), size=2, cylinder=2)
    readings = simulate(Ship("aurora", 11, 38, two_stroke(3), START, 300, (hot,))).readings
    readings = readings.select("ts", *CHANNELS, LO_P=(pl.col("shaft_speed_rpm") / 40).round(2))
    (folder / "fleet.toml").write_text(SETTINGS)
    (folder / "events.csv").write_text(
        "vessel_id,date,event,component,note\naurora,2025-02-06,acknowledge,cylinder_2,Seen\n"
    )
    late = pl.col("ts").dt.date() == date(2025, 1, 29)
    write_logs(folder / "inbox/aurora", readings.filter(~late), "{:%Y-%m}".format)
    job.run(folder)
    again = pl.col("ts").dt.date() == date(2025, 1, 30)
    write_logs(folder / "inbox/aurora", readings.filter(late | again), "late".format)
    job.run(folder, date(2025, 2, 9))
    retraining.CLEARLY_BETTER = 2
    retraining.retrain(folder, 10, 0, Progress(disable=True))
    shutil.rmtree(folder / "inbox/aurora")
    job.run(folder)
    with tarfile.open(sys.argv[1], "w:xz") as archive:
        for name in ("fleet.toml", "events.csv", "warehouse.duckdb"):
            archive.add(folder / name, name)
