"""Builds fleet directories from the Marine Engine Fault Dataset (doi 10.5281/zenodo.19857425, CC BY 4.0).

The engine is a three-cylinder four-stroke on a test bench. Each run is one Parquet file, with rows 1 to 2 s apart,
whose time column counts seconds and has no date.
"""

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from pathlib import Path

import polars as pl

from fleets import DATA, START

RUNS = ("reference", "cooler_40", "cooler_75", "filter_40", "filter_85", "back_pressure_60", "nozzle_1", "pump_85")
MCR_POWER_KW, MCR_SPEED_RPM = 257, 420
FAULT_LABEL = "Anomaly State"  # 1 once the fault is present; `reference` has no such column
WARM_JACKET_C = 58  # under this, `reference` is warming up
STRETCHED_STEP = timedelta(minutes=5)
RATING = f"cylinders = 3\nmcr_power_kw = {MCR_POWER_KW}\nmcr_speed_rpm = {MCR_SPEED_RPM}\nstrokes = 4\n"
# Pump pressures are raw volts, and are not mapped.
SOURCE = """
[sources.bench.channels]
shaft_speed_rpm = "Engine Speed"
shaft_power_kw = "Shaft Power"
scav_air_pressure_bar = { tag = "Charge Air Press.", unit = "kgf/cm2" }
air_inlet_temp_c = "Engine room Temp."
cooling_water_inlet_temp_c = "Charge Air IC Cooling Water Temp. In"
scav_air_temp_c = "Charge Air IC Air Temp. Out"
air_filter_pressure_drop_mmwc = { tag = "Compressor Filter Loss", unit = "Pa" }
turbine_back_pressure_mmwc = { tag = "Turbine Back Pressure", unit = "Pa" }
exhaust_temp_1_c = "No.1 Exh.Gas Temp."
exhaust_temp_2_c = "No.2 Exh.Gas Temp."
exhaust_temp_3_c = "No.3 Exh.Gas Temp."
turbine_inlet_temp_c = "Exh.Gas Temp. Turbine In"
turbine_outlet_temp_c = "Exh.Gas Temp. Turbine Out"
fuel_flow_kg_h = "Fuel Flow"
lube_oil_temp_c = "LO Temp. Engine In"
jacket_water_outlet_temp_c = "Cooling Water Temp. Engine Out I"
firing_pressure_1_bar = { tag = "Max. In-Cylinder Press. No.1", unit = "MPa" }
firing_pressure_2_bar = { tag = "Max. In-Cylinder Press. No.2", unit = "MPa" }
firing_pressure_3_bar = { tag = "Max. In-Cylinder Press. No.3", unit = "MPa" }
"""


def read_run(run: str) -> pl.DataFrame:
    """Return the run's rows unchanged, except that its time column is named `seconds`."""
    rows = pl.read_parquet(DATA / "marine-engine" / f"{run}.parquet")
    rows = rows.cast({pl.String: pl.Float32})  # a gauge that is absent from a run has an empty text column
    return rows.rename({"Time": "seconds", "Time_abs": "seconds"}, strict=False)


def apply_true_clock(rows: pl.DataFrame, day: date = START) -> pl.DataFrame:
    """Replace `seconds` by a `timestamp` that many seconds after midnight on `day`."""
    timestamp = pl.lit(datetime.combine(day, time.min)) + pl.duration(seconds="seconds")
    return rows.select(timestamp.alias("timestamp"), pl.exclude("seconds"))


def write_marine_fleet(fleet_directory: Path, logs: Mapping[str, pl.DataFrame], vessel_settings: str = "") -> Path:
    """Write one vessel for each key of `logs`. `vessel_settings` holds extra TOML lines for every vessel."""
    for vessel_id, rows in logs.items():
        (fleet_directory / "inbox" / vessel_id).mkdir(parents=True)
        rows.write_parquet(fleet_directory / "inbox" / vessel_id / "log.parquet")
    vessels = (f'[vessels.{vessel_id}]\n{RATING}source = "bench"\n{vessel_settings}\n' for vessel_id in logs)
    (fleet_directory / "fleet.toml").write_text("".join(vessels) + SOURCE, "utf-8")
    return fleet_directory


def write_true_clock_fleet(fleet_directory: Path, runs: Iterable[str] = RUNS, vessel_settings: str = "") -> Path:
    """Write each run as the first day of a new engine, on a vessel that has the run's name as its id."""
    return write_marine_fleet(fleet_directory, {run: apply_true_clock(read_run(run)) for run in runs}, vessel_settings)


def read_sound_rows(run: str) -> pl.DataFrame:
    """Return the rows before the run's fault, without those in which the engine is warming up."""
    rows = read_run(run)
    if run == "reference":
        return rows.filter(pl.col("Cooling Water Temp. Engine Out I") >= WARM_JACKET_C)
    return rows.filter(pl.col(FAULT_LABEL) == 0)


def build_shop_test() -> pl.DataFrame:
    """Return the reference's medians on the propeller curve, one row for each tenth of the rated power."""
    load, speed = pl.col("Shaft Power") / MCR_POWER_KW, pl.col("Engine Speed") / MCR_SPEED_RPM
    rows = read_sound_rows("reference").drop("seconds").filter((speed - load.cbrt()).abs() < 0.02)
    points = rows.group_by((10 * load).round().alias("band")).agg(pl.all().median(), row_count=pl.len())
    return points.filter(pl.col("row_count") >= 300).sort("band").drop("band", "row_count")


def build_stretched_log(run: str) -> tuple[pl.DataFrame, date, date]:
    """Return the other runs' sound rows and then the run, five minutes apart, its first day and its fault's."""
    before = pl.concat([read_sound_rows(each) for each in RUNS if each != run], how="diagonal_relaxed")
    rows_per_day, own = timedelta(1) // STRETCHED_STEP, read_run(run)
    first_index = -(-before.height // rows_per_day) * rows_per_day
    indices = pl.concat([pl.int_range(before.height, eager=True), first_index + pl.int_range(own.height, eager=True)])
    timestamps = pl.lit(datetime.combine(START, time.min)) + pl.duration(seconds=indices * STRETCHED_STEP.seconds)
    rows = pl.concat([before, own], how="diagonal_relaxed").drop("seconds").with_columns(timestamp=timestamps)
    onset_index = first_index + own[FAULT_LABEL].arg_max()
    return rows, START + timedelta(first_index // rows_per_day), START + timedelta(onset_index // rows_per_day)
