"""Logs as real ships keep them, through the whole job."""

from datetime import date

import polars as pl
import pytest

from fleets import DATA, cli, day, fleet_with, needs_data, query
from logs import ENGINE, RATES, changed, during
from watchkeeper import job
from watchkeeper.evaluation.simulated_fleet import write_logs
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.transforms.channels import FUEL, POWER, SPEED

COOLER = "air_cooler_air_side_fouling"
RATING = "cylinders = 6\nmcr_power_kw = 9480\nmcr_speed_rpm = 127\nbaseline = [2025-01-01, 2025-01-30]\n"
HOT = "exhaust_temp_3_c"
SLOW = {"hourly": "hourly", "noon": "noon", "on_change": "on change"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One fouling cooler in three logs, a noon log with a dead sensor, a cylinder that leaps, and two short logs."""
    readings = simulate(Ship("a", 41, 66, step_seconds=300, faults=(Fault(COOLER, day(50), 60),))).readings
    brief = readings.filter(pl.col(POWER) > 4000).slice(100, 36)
    logs = {name: RATES[rate](readings) for name, rate in SLOW.items()} | {
        "dead": changed(RATES["noon"](readings), during(40, 99), exhaust_temp_2_c=None).filter(during(0, 49)),
        "tenths": brief.with_columns(pl.col(ENGINE.exhaust_channels) * 10),
        "leap": changed(RATES["hourly"](readings), during(46, 99), **{HOT: pl.col(HOT) * 1.8 + 32}).filter(
            during(0, 49)
        ),
        "fraction": brief.with_columns(pl.col(POWER) / 100),
    }
    root = fleet_with(tmp_path_factory.mktemp("logs"), {}, "".join(f"[vessels.{name}]\n{RATING}" for name in logs))
    for name, log in logs.items():
        write_logs(root / "inbox" / name, log, "{:%Y}".format)
    assert not job.run(root).failed
    return root


def test_slow_logs_name_the_cooler_and_nothing_else(folder):
    sql = "SELECT vessel_id, fault, may_be_sensor FROM alerts WHERE vessel_id <> 'leap'"
    assert sorted(query(folder, sql).rows()) == [(name, COOLER, False) for name in SLOW]


def test_a_leap_that_another_unit_explains_alerts_and_doubts_the_sensor(folder):
    sql = "SELECT component, severity, may_be_sensor FROM alerts WHERE vessel_id = 'leap'"
    assert query(folder, sql).rows() == [("cylinder_3", "act", True)]
    assert (folder / "reports/index.html").read_text("utf-8").count("It may be the sensor") == 1


def test_sensor_problems_show_in_slow_and_short_logs(folder):
    assert set(query(folder, "SELECT vessel_id, channel, problem FROM sensor_problems").rows()) == {
        ("dead", "exhaust_temp_2_c", "dead"),
        ("leap", HOT, "suspect"),
        ("fraction", POWER, "wrong_unit"),
        *(("tenths", name, "wrong_unit") for name in ENGINE.exhaust_channels),
    }


@pytest.mark.parametrize("mix_up", ["tenths declared as whole units", "a fraction declared as %"])
def test_a_wrong_scale_is_named_in_the_report_and_by_check(folder, mix_up):
    assert any(mix_up in page.read_text("utf-8") for page in (folder / "reports").rglob("index.html"))
    assert mix_up in " ".join(cli("check", folder).output.split())


@needs_data
def test_the_real_ship_lands_whole_and_has_its_two_freezes_found_and_its_governed_speed_kept(tmp_path):
    tags = {SPEED: "Speed 1 (rpm)", POWER: "Power1 (kW)", FUEL: "Consump1 Rate (kg/h)"}
    settings = (
        '[vessels.a]\ncylinders = 6\nmcr_power_kw = 8000\nmcr_speed_rpm = 100\nsource = "s"\n[sources.s.channels]\n'
    )
    settings += "".join(f'{name} = "{tag}"\n' for name, tag in tags.items())
    files = {f"{n}.xlsx": (DATA / f"ship-meters/out_{n}.xlsx").read_bytes() for n in (0, 1, 2, 3, 5, 6)}
    assert cli("run", fleet_with(tmp_path, files, settings)).exit_code == 0
    assert (tmp_path / "reports/vessels/a.html").exists()
    assert query(tmp_path, "SELECT count(*) FROM readings").item() == 71_947
    assert query(tmp_path, "FROM alerts").is_empty()
    found = query(tmp_path, "FROM data_quality")
    freezes = {date(2018, 12, 9): 60, date(2018, 12, 26): 785, date(2018, 12, 27): 1440, date(2018, 12, 28): 1208}
    for name in tags:
        assert dict(found.filter(problem="frozen", channel=name).select("day", "row_count").rows()) == freezes
    assert found.filter(problem="dead").is_empty()
