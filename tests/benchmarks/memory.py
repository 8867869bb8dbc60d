"""Peak memory of landing files at the limits, one for each of four vessels, on four threads.

Usage: python tests/benchmarks/memory.py SCRATCH [FORM ...]. It needs 2 GB of disk. Landing is stopped at the cap.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from watchkeeper.inbox import limits
from watchkeeper.transforms.channels import Engine
from watchkeeper.workers import MOST_THREADS

CAP_BYTES = 4_000_000_000
ENGINE = Engine(6, 9480, 127)
CHANNELS = list(ENGINE.channels)[:16]
ISO = "%Y-%m-%d %H:%M:%S"
SEMICOLONS = {"separator": ";", "decimal_comma": True, "datetime_format": "%d.%m.%Y %H:%M:%S"}
LAND = """
import loky, sys
from pathlib import Path
loky.cpu_count = lambda: 64
from watchkeeper.fleet import Fleet
from watchkeeper.session import open_session
from watchkeeper.stages.landing import land
with open_session(Fleet.load(Path(sys.argv[1]))) as session:
    print(f"{land(session)['rows']:,} rows", *session.warehouse.query("SELECT DISTINCT message FROM files")["message"])
"""


def wide(rows):
    start, rng = datetime(2025, 1, 1), np.random.default_rng(0)
    times = pl.datetime_range(start, start + timedelta(seconds=rows - 1), "1s", eager=True)
    return pl.DataFrame({"timestamp": times, **{name: rng.uniform(100, 999, rows).round(2) for name in CHANNELS}})


def long(lines):
    return wide(lines // len(CHANNELS)).unpivot(index="timestamp", variable_name="tag").sort("timestamp")


def package(path):
    rows = wide(limits.MOST_JSON_BYTES // 190).iter_rows()
    data = [{"TimeStamp": f"{ts.isoformat()}Z", "Value": [str(x) for x in values]} for ts, *values in rows]
    series = [{"TabularData": [{"DataChannelID": CHANNELS, "DataSet": data}]}]
    path.write_text(json.dumps({"Package": {"TimeSeriesData": series}}, separators=(",", ":")))


def irregular(path):
    """With all that keeps a file off the quick paths: another encoding, quotes, units in the cells and a footer."""
    rows = wide(limits.MOST_BYTES // 200).with_columns(pl.col(ENGINE.exhaust_channels).cast(pl.String) + " °C")
    path.write_text(rows.write_csv(datetime_format=ISO, quote_style="non_numeric") + "Total,all\n", "cp1252")


ROWS = limits.MOST_CELLS // (len(CHANNELS) + 1)
WRITERS = {
    "csv": lambda path: wide(ROWS).write_csv(path, datetime_format=ISO),
    "gzip": lambda path: path.write_bytes(gzip.compress(wide(ROWS).write_csv(datetime_format=ISO).encode(), 1)),
    "semicolons": lambda path: wide(ROWS).write_csv(path, **SEMICOLONS),
    "irregular": irregular,
    "footer": lambda path: path.write_text(wide(ROWS - 1).write_csv(**SEMICOLONS) + "Total;all\n"),
    "long": lambda path: long(min(limits.MOST_LINES, limits.MOST_BYTES // 52)).write_csv(path, datetime_format=ISO),
    "parquet": lambda path: wide(ROWS).write_parquet(path),
    "xlsx": lambda path: wide(limits.MOST_BYTES // 800).write_excel(path.with_suffix(".xlsx")),
    "json": package,
}


def measure(folder, form):
    shutil.rmtree(folder, ignore_errors=True)
    ships = [f"ship{number}" for number in range(MOST_THREADS)]
    for ship in ships:
        (folder / "inbox" / ship).mkdir(parents=True)
    rating = "cylinders = 6\nmcr_power_kw = 9480\nmcr_speed_rpm = 127\n"
    (folder / "fleet.toml").write_text("".join(f"[vessels.{ship}]\n{rating}" for ship in ships))
    WRITERS[form](folder / "inbox" / ships[0] / "log")
    [path] = (folder / "inbox" / ships[0]).iterdir()
    for ship in ships[1:]:
        os.link(path, folder / "inbox" / ship / path.name)

    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-c", LAND, folder], stdout=subprocess.PIPE, text=True)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        if peak > CAP_BYTES:
            process.kill()
        time.sleep(0.02)
    outcome = process.stdout.read().strip() or "stopped at the cap"
    spent, size = time.perf_counter() - began, path.stat().st_size
    print(f"{form:<12}{size / 1e6:5.0f} MB {peak / 1e9:5.1f} GB {spent:5.0f} s  {outcome}", flush=True)
    shutil.rmtree(folder)


if __name__ == "__main__":
    for name in sys.argv[2:] or WRITERS:
        measure(Path(sys.argv[1]) / "memory", name)
