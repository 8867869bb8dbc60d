"""A real marine engine's logs, on their true clock and on a stretched one, through the whole job."""

from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_series_equal

from fleets import START, cli, needs_data, query
from marine_engine import (
    RUNS,
    apply_true_clock,
    build_shop_test,
    build_stretched_log,
    read_run,
    read_sound_rows,
    write_marine_fleet,
    write_true_clock_fleet,
)
from watchkeeper import job

pytestmark = needs_data
FAULTS = {
    **dict.fromkeys(("cooler_40", "cooler_75"), ("air_cooler_water_side_fouling", "air_cooler")),
    **dict.fromkeys(("filter_40", "filter_85"), ("air_filter_fouling", "air_filter")),
    "nozzle_1": ("cylinder_cold", "cylinder_3"),
}


@pytest.fixture(scope="module")
def fleet_directory(tmp_path_factory):
    directory = write_true_clock_fleet(tmp_path_factory.mktemp("marine-engine"))
    result = cli("run", directory)
    assert result.exit_code == 0, result.output
    return directory


@pytest.mark.parametrize("run", RUNS)
def test_every_row_lands_at_its_time_and_in_standard_units(fleet_directory, run):
    expected = apply_true_clock(read_run(run))
    readings = query(fleet_directory, f"FROM readings WHERE vessel_id = '{run}' ORDER BY ts")
    assert readings["ts"].to_list() == expected["timestamp"].to_list()
    for channel, tag, scale in (
        ("shaft_power_kw", "Shaft Power", 1),
        ("scav_air_pressure_bar", "Charge Air Press.", 0.980665),
        ("air_filter_pressure_drop_mmwc", "Compressor Filter Loss", 1 / 9.80665),
        ("firing_pressure_1_bar", "Max. In-Cylinder Press. No.1", 10),
    ):
        assert_series_equal(readings[channel], expected[tag].cast(float) * scale, check_names=False, abs_tol=1e-6)
    exhaust = query(fleet_directory, f"FROM cylinder_readings WHERE vessel_id = '{run}' AND cylinder = 3 ORDER BY ts")
    assert exhaust["exhaust_temp_c"].to_list() == pytest.approx(expected["No.3 Exh.Gas Temp."].drop_nulls().to_list())


def test_no_file_needs_attention(fleet_directory):
    assert query(fleet_directory, "SELECT needs_attention, message FROM files").rows() == [(False, None)] * len(RUNS)


def test_every_run_has_a_status_and_a_page(fleet_directory):
    statuses = query(fleet_directory, "SELECT vessel_id, day FROM engine_status").rows()
    assert sorted(statuses) == [(run, START) for run in sorted(RUNS)]
    for run in RUNS:
        assert f"vessels/{run}.html" in (fleet_directory / "reports/index.html").read_text("utf-8")
        assert (fleet_directory / f"reports/vessels/{run}.html").exists()


def test_against_the_shop_test_each_fault_is_named_on_its_day_and_no_sound_stretch_alerts(tmp_path):
    logs = {run: read_run(run) for run in FAULTS}
    logs |= {f"sound_{run}": rows for run in RUNS if (rows := read_sound_rows(run)).height}
    write_marine_fleet(tmp_path, {name: apply_true_clock(rows) for name, rows in logs.items()}, 'shop_test = "bed.csv"')
    build_shop_test().write_csv(tmp_path / "bed.csv")
    assert not job.run(tmp_path).failed
    alerts = query(tmp_path, "SELECT vessel_id, fault, component, severity FROM alerts")
    assert set(alerts["vessel_id"]) == FAULTS.keys()
    assert set(alerts.filter(severity="act").drop("severity").rows()) == {(run, *each) for run, each in FAULTS.items()}


def test_on_the_stretched_clock_each_fault_is_named_and_sound_days_are_quiet(tmp_path):
    faults = FAULTS | {"back_pressure_60": ("exhaust_back_pressure_high", "exhaust_duct")}
    logs = {run: build_stretched_log(run) for run in (*faults, "pump_85")}
    settings = write_marine_fleet(tmp_path, {run: rows for run, (rows, _, _) in logs.items()}) / "fleet.toml"
    for run, (_, first_day, _) in logs.items():
        header = f"[vessels.{run}]\n"
        baseline = f"baseline = [{START}, {first_day - timedelta(1)}]\n"
        settings.write_text(settings.read_text().replace(header, header + baseline))
    assert not job.run(tmp_path).failed
    alert_days = query(tmp_path, "FROM alert_days")
    for run, (_, _, onset) in logs.items():
        own = alert_days.filter(vessel_id=run)
        # The filter's pressure drop steps up a little before its label.
        sound = own.filter(pl.col("day") < onset - timedelta(3 * run.startswith("filter")))
        assert "act" not in sound["severity"], run
        # The fuel meter does misread at times in `back_pressure_60`.
        assert sound.filter(pl.col("component") != "fuel_system")["alert_id"].n_unique() <= 1, run
        named = own.filter(pl.col("day") >= onset, pl.col("probability") >= 0.9).select("fault", "component").rows()
        assert run not in faults or faults[run] in named
