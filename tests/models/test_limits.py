"""The limit check and baseline validation, by plain calls. `test_gross_faults.py` tries every fault through the job."""

from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import logs
from fleets import day
from watchkeeper.models.detection.ewma import ewma
from watchkeeper.models.detection.monitors import BALANCE
from watchkeeper.models.detection.scale import median
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship, two_stroke
from watchkeeper.transforms.channels import AIR, WATER
from watchkeeper.transforms.history import Event
from watchkeeper.transforms.status import Excuse

SHIP = Ship("a", 31, 62, two_stroke(4), step_seconds=600, dirty=False, further=True)
ENGINE = SHIP.engine.logging(simulate(replace(SHIP, days=2)).readings.columns[1:])
BASELINE = day(0), day(39)
COOLER, DROP, DIFFERENCE = (
    "air_cooler_air_side_fouling",
    "air_cooler_pressure_drop_mmwc",
    "air_cooler_temp_difference_c",
)
JACKET = "jacket_water_outlet_temp_c"


@cache
def simulate_log(*faults, **changes):
    return simulate(replace(SHIP, faults=faults, **changes))


def assess_readings(readings, **options):
    return logs.diagnosed(logs.cleaned(readings, ENGINE), ENGINE, **options)


def list_steady_noons(log, first_day):
    """Return the noons from `first_day` on that lie in several hours of steady running."""
    rows = log.truth.filter(pl.col("ts").dt.hour().is_between(10, 14), pl.col("ts").dt.date() >= day(first_day))
    days = rows.group_by(pl.col("ts").dt.truncate("1d"), maintain_order=True).agg(pl.col("steady").all())
    return [each + timedelta(hours=12) for each in days.filter("steady")["ts"]]


def add_excursions(readings, channel, size, starts, minutes):
    during = (pl.col("ts").is_between(each, each + timedelta(minutes=minutes), "left") for each in starts)
    return readings.with_columns(pl.col(channel) + size * pl.any_horizontal(during))


def list_alerts(result):
    return [(fault, cylinder, severity) for fault, cylinder, _, severity in result.alerts]


@pytest.mark.parametrize(
    ("channel", "size", "expected"),
    [("exhaust_temp_2_c", 100, ("cylinder_hot", 2)), (JACKET, 16, ("jacket_water_hot", None))],
)
def test_four_minutes_past_the_limit_open_an_alert_although_their_block_is_within_it(channel, size, expected):
    log = simulate_log(days=8, step_seconds=60)
    start = list_steady_noons(log, 4)[0] + timedelta(minutes=8)
    result = assess_readings(add_excursions(log.readings, channel, size, [start], 4))
    assert result.alerts == [(*expected, start.date(), "act")]
    assert "for 4 minutes" in result.alert_days[0].evidence
    assert assess_readings(add_excursions(log.readings, channel, size, [start], 1)).alerts == []


def test_excursions_of_two_readings_count_once_they_recur_and_are_one_alert():
    log = simulate_log(step_seconds=1800)
    starts = list_steady_noons(log, 6)[:20]
    once, often = (
        add_excursions(log.readings, JACKET, 16, each, 60) for each in (starts[:1], starts[:4] + starts[9:20:5])
    )
    assert assess_readings(once).alerts == []
    assert list_alerts(assess_readings(often)) == [("jacket_water_hot", None, "act")]


@pytest.mark.parametrize("growth_days", [0, 25])
def test_after_a_change_within_the_baseline_only_the_days_before_serve_and_it_alerts(growth_days):
    """Half of the limit for action is too little for the limit check."""
    fault = Fault(COOLER, day(15), growth_days, size=0.27 / 0.7)
    result = assess_readings(simulate_log(fault).readings, baseline=BASELINE)
    flags = result.flags.filter(pl.col("day") > day(50), signal=DROP)
    assert [each[0] for each in result.alerts] == [COOLER]
    assert flags["residual"].sum() / flags["expected"].sum() > 2 / 3 * 0.27
    assert result.fits.filter(signal=DROP)["trained_through"][0] <= day(22)


def test_one_reading_past_a_rule_of_thumb_is_no_standing_level():
    blocks = logs.cleaned(logs.RATES["hourly"](simulate_log(days=8).readings), ENGINE)
    is_one_row = pl.int_range(pl.len()) == blocks.blocks.height // 2
    cold = replace(blocks, blocks=blocks.blocks.with_columns(pl.col("exhaust_temp_1_c") - 140 * is_one_row))
    assert logs.diagnosed(cold, ENGINE).alerts == []


def test_one_excursion_costs_the_baseline_only_its_own_day():
    log = simulate_log()
    readings = add_excursions(log.readings, JACKET, 16, list_steady_noons(log, 12)[:1], 90)
    sound, disturbed = (
        assess_readings(each, baseline=BASELINE).fits.filter(signal=JACKET) for each in (log.readings, readings)
    )
    assert disturbed["training_days"][0] == sound["training_days"][0] - 1


def test_a_day_is_normal_from_the_eleventh_running_day_and_not_before():
    result = assess_readings(simulate_log().readings, baseline=BASELINE)
    running = result.cleaned.blocks["day"].unique().sort()
    assert result.status.filter(status="normal")["day"].min() == running[10]
    assert result.alerts == []


def test_a_control_limit_wider_than_the_limit_for_action_has_not_judged():
    """Without the air's temperature, the seasons may move scavenge pressure by more than its limit."""
    result = assess_readings(simulate_log(missing=(AIR,)).readings, baseline=BASELINE)
    too_wide = result.excuses.filter(pl.col("day") > day(45), reason=Excuse.TOO_WIDE.value)
    assert set(too_wide["signal"]) == {"scav_air_pressure_bar"}


@pytest.mark.parametrize("size", [0.3 / 0.7, 1 / 0.7])
def test_a_new_thermometer_does_not_close_or_excuse_the_coolers_alert(size):
    readings = simulate_log(Fault(COOLER, day(44), size=size)).readings
    result = assess_readings(readings, baseline=BASELINE, events=(Event("a", day(52), "rebaseline", AIR),))
    assert [each[0] for each in result.alerts] == [COOLER]
    assert (result.alert_days[-1].day, result.alert_days[-1].closed) == (day(61), False)


def test_a_gross_change_on_the_day_of_a_rebaseline_alerts_unless_that_sensor_was_replaced():
    readings = simulate_log(Fault("cylinder_hot", day(45), size=100 / 30, cylinder=2)).readings
    docking, new_sensor = (Event("a", day(45), "rebaseline", each) for each in ("engine", "exhaust_temp_2_c"))
    assert list_alerts(assess_readings(readings, baseline=BASELINE, events=(docking,))) == [("cylinder_hot", 2, "act")]
    assert assess_readings(readings, baseline=BASELINE, events=(new_sensor,)).alerts == []


def test_a_fault_that_came_with_a_new_mode_closes_after_its_repair_and_the_mode_is_then_learnt():
    readings = simulate_log(Fault("cylinder_hot", day(44), size=100 / 30, cylinder=2, repaired=day(50))).readings
    mode = pl.when(logs.during(44, 99)).then(pl.lit("gas")).otherwise(pl.lit("diesel"))
    result = assess_readings(readings.with_columns(mode=mode), baseline=BASELINE)
    assert list_alerts(result) == [("cylinder_hot", 2, "act")]
    assert result.alert_days[-1].closed
    last = result.flags.filter(signal=BALANCE, cylinder=2).row(-1, named=True)
    assert (last["basis"], last["state"]) == ("baseline", "normal")


def test_controlled_charge_air_is_judged_by_its_rise_above_the_set_point_whatever_the_water_does():
    rows = simulate_log().readings
    water = 24 - 18 * (pl.col("ts") - pl.col("ts").min()).dt.total_hours() / (24 * SHIP.days)
    noise = pl.Series(np.random.default_rng(0).normal(0, 0.3, (2, rows.height)).T.tolist())
    air = 40 + noise.list.get(0)
    rows = rows.drop(DIFFERENCE).with_columns((water + noise.list.get(1)).round(1).alias(WATER), scav_air_temp_c=air)
    assert assess_readings(rows, baseline=BASELINE).alerts == []
    result = assess_readings(rows.with_columns(pl.col("scav_air_temp_c") + 9 * logs.during(50, 99)), baseline=BASELINE)
    assert list_alerts(result) == [("air_cooler_water_side_fouling", None, "act")]
    assert "from its set point" in result.alert_days[-1].evidence
    assert result.alert_days[-1].measured - result.alert_days[-1].expected == pytest.approx(9, abs=0.5)


def test_cooling_water_up_to_36_degrees_is_weather_and_beyond_42_a_fault():
    rows = simulate_log().readings
    for highest, expected in ((36, []), (48, ["cooling_water_hot"])):
        later = pl.col(WATER).filter(logs.during(50, 99))
        warmer = rows.with_columns(pl.col(WATER) + (highest - later.max()) * logs.during(50, 99))
        assert [
            each[0] for each in assess_readings(warmer, baseline=BASELINE).alerts if "cooling_water" in each[0]
        ] == expected


def test_a_memory_of_one_hour_and_an_empty_period_give_finite_results():
    residuals = np.random.default_rng(0).normal(size=(1, 400))
    assert ewma(residuals, np.array([1 - np.exp(-24)]), np.zeros(1)) == pytest.approx(residuals, abs=1e-8)
    assert np.isnan(median(np.zeros((0, 3)))).all()
