"""Normal needs evidence, and everything that was not judged reaches the morning page."""

import re

import polars as pl
import pytest

from fleets import add_events, cli, day, fleet_with, inputs_of, query
from logs import ENGINE, changed, during
from watchkeeper import job
from watchkeeper.evaluation.simulated_fleet import write_logs
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.transforms.channels import FUEL, POWER, SPEED

RATING = "cylinders = 6\nmcr_power_kw = 9480\nmcr_speed_rpm = 127\nbaseline = [2025-01-01, 2025-01-20]\n"
EXHAUSTS = ENGINE.exhaust_channels
FIRST_BAD_DAY, LAST_DAY = 24, 28
OUTAGE = during(FIRST_BAD_DAY, LAST_DAY + 1)


@pytest.fixture(scope="module")
def fleet_directory(tmp_path_factory):
    readings = simulate(Ship("a", 21, LAST_DAY + 3, step_seconds=3600, dirty=False)).readings
    assert readings.filter(during(FIRST_BAD_DAY - 1, LAST_DAY))[POWER].min() > 2000
    channels = readings.columns[1:]
    air_path = [name for name in channels if name not in (SPEED, POWER, *EXHAUSTS)]
    lines = {name: pl.when(~OUTAGE).then(name).interpolate().round(3) for name in channels}
    hot_cylinder = {EXHAUSTS[0]: pl.col(EXHAUSTS[0]) + 120}
    changes = {
        "all_dead": dict.fromkeys(set(channels) - {SPEED, POWER, FUEL}),
        "exhausts_dead": dict.fromkeys(EXHAUSTS),
        "one_dead": {EXHAUSTS[1]: None},
        "air_path_dead": dict.fromkeys(air_path),
        "hot_with_few_tests": dict.fromkeys(air_path) | hot_cylinder,
        "zeros": dict.fromkeys(channels, 0.0),
        "all_lines": lines,
        "one_line": {EXHAUSTS[1]: lines[EXHAUSTS[1]]},
    }
    logs = {name: changed(readings, OUTAGE, **values) for name, values in changes.items()}
    logs["few_channels"] = readings.drop(air_path)
    settings = "".join(f"[vessels.{name}]\n{RATING}" for name in logs)
    engines = {"port": changed(readings, OUTAGE, **hot_cylinder), "starboard": logs["all_dead"]}
    settings += '[vessels.twin]\nsource = "s"\n'
    settings += "".join(f"[vessels.twin.engines.{name}]\n{RATING}" for name in engines)
    settings += "[sources.s.channels]\n" + "".join(f'{name} = "{{engine}} {name}"\n' for name in channels)
    logs["twin"] = readings.select(
        "ts", *(log[channel].alias(f"{name} {channel}") for name, log in engines.items() for channel in channels)
    )
    root = fleet_with(tmp_path_factory.mktemp("status"), {}, settings)
    for name, log in logs.items():
        write_logs(root / "inbox" / name, log.filter(during(0, LAST_DAY)), "{:%Y}".format)
    assert not job.run(root).failed
    return root


def get_last_status(fleet_directory, vessel_id):
    sql = f"SELECT status, assessment FROM engine_status WHERE vessel_id = '{vessel_id}' AND day = '{day(LAST_DAY)}'"
    return query(fleet_directory, sql).row(0)


def get_page_text(fleet_directory, vessel_id):
    """Return the text of the morning page's list items about one vessel."""
    page = (fleet_directory / "reports/index.html").read_text("utf-8")
    items = re.findall(rf'<li[^>]* data-ship="{vessel_id}".*?</li>', page, re.DOTALL)
    return " ".join(re.sub(r"<[^>]+>", " ", " ".join(items)).split())


@pytest.mark.parametrize(
    ("vessel_id", "expected"),
    [
        ("few_channels", ("normal", "sufficient")),
        ("one_dead", ("normal", "sufficient")),
        ("one_line", ("normal", "sufficient")),
        ("all_dead", ("not_assessed", "too_few_tests")),
        ("exhausts_dead", ("not_assessed", "too_few_tests")),
        ("air_path_dead", ("not_assessed", "too_few_tests")),
        ("hot_with_few_tests", ("act", "too_few_tests")),
        ("zeros", ("not_assessed", "no_data")),
        ("all_lines", ("not_assessed", "running_unknown")),
    ],
)
def test_normal_needs_half_of_the_tests_and_the_cylinders(fleet_directory, vessel_id, expected):
    assert get_last_status(fleet_directory, vessel_id) == expected


def test_a_line_in_one_channel_is_a_sensor_problem_and_no_alert(fleet_directory):
    found = query(fleet_directory, "SELECT channel, problem FROM sensor_problems WHERE vessel_id = 'one_line'")
    assert found.rows() == [(EXHAUSTS[1], "interpolated")]
    assert set(query(fleet_directory, "FROM alerts")["vessel_id"]) == {"hot_with_few_tests", "twin"}


@pytest.mark.parametrize(
    ("vessel_id", "expected_text"),
    [
        ("few_channels", "No open alert; judged 2 of 7 tests"),
        ("few_channels", "logging rate: cylinder jitter"),
        ("one_dead", "judged 7 of 8 tests. Not measured: "),
        ("hot_with_few_tests", "Cylinder 1 running hot; judged 2 of "),
        ("zeros", "Not assessed On 29 Jan 2025: no data. Rows arrived"),
        ("twin", "starboard Not assessed On 29 Jan 2025: too few of its tests could be judged. Not measured: "),
        ("twin", "starboard: too few of its tests could be judged"),
    ],
)
def test_what_was_not_judged_reaches_the_morning_page(fleet_directory, vessel_id, expected_text):
    assert expected_text in get_page_text(fleet_directory, vessel_id)


def test_unknown_running_hours_are_null_and_are_named_on_the_sheet(fleet_directory, tmp_path):
    days = query(fleet_directory, "FROM vessel_days WHERE vessel_id = 'zeros' AND running_hours IS NULL ORDER BY day")
    assert days["day"].to_list() == [day(number) for number in range(FIRST_BAD_DAY, LAST_DAY + 1)]
    assert cli("sheet", fleet_directory, "zeros", "--out", tmp_path / "sheet.html").exit_code == 0
    assert "Running hours are unknown on 5 days." in (tmp_path / "sheet.html").read_text("utf-8")


def test_dismissing_an_alert_does_not_make_a_day_of_few_tests_normal(fleet_directory, tmp_path):
    root = inputs_of(fleet_directory, tmp_path / "fleet")
    (root / "fleet.toml").write_text(f"[vessels.hot_with_few_tests]\n{RATING}", "utf-8")
    add_events(root, "vessel_id,date,event,component", f"hot_with_few_tests,{day(LAST_DAY)},false_alarm,cylinder_1")
    assert not job.run(root).failed
    assert get_last_status(root, "hot_with_few_tests") == ("not_assessed", "too_few_tests")
