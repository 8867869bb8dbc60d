"""Logs of any rate, from cleaning to alerts."""

from datetime import datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from fleets import day
from logs import ENGINE, RATES, changed, cleaned, cleaned_together, during, judged, problems
from watchkeeper.expectations.readings import judge
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.loggers import snapshots
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.transforms.channels import POWER, Engine
from watchkeeper.transforms.cleaning import LOOK_BACK_DAYS, clean_all
from watchkeeper.transforms.measures.log import Log
from watchkeeper.transforms.status import Excuse
from watchkeeper.transforms.steady import CleaningSettings

COOLER = "air_cooler_air_side_fouling"
FIRST, SECOND, FILTER = "exhaust_temp_1_c", "exhaust_temp_2_c", "air_filter_pressure_drop_mmwc"
BASELINE = day(0), day(29)


@pytest.fixture(scope="module")
def fouling():
    return simulate(Ship("a", 41, 75, step_seconds=300, faults=(Fault(COOLER, day(50), 60),))).readings


@pytest.fixture(scope="module")
def sound():
    return simulate(Ship("a", 21, 40, step_seconds=300, dirty=False)).readings


@pytest.mark.parametrize(("rate", "baseline"), [*((rate, BASELINE) for rate in RATES), ("noon", None)])
def test_the_same_fouled_cooler_is_named_at_any_rate(fouling, rate, baseline):
    result = judged(RATES[rate](fouling), baseline=baseline)
    [(fault, _, opened_on, _)] = result.alerts
    assert fault == COOLER
    assert day(50) < opened_on <= day(65)
    hours = (fouling[POWER] > 5).sum() / 12
    assert result.cleaned.days["running_hours"].sum() == pytest.approx(hours, rel=0.1)
    assert result.cleaned.days["running_hours"].max() <= 24
    set_aside = result.cleaned.problems.filter(channel="all")["row_count"].sum()
    assert result.cleaned.days["steady_row_count"].sum() + set_aside == RATES[rate](fouling).height


@pytest.mark.parametrize("rates", [("5 minutes", "noon"), ("noon", "5 minutes")])
def test_the_rate_may_change_after_the_baseline(fouling, rates):
    parts = fouling.filter(during(0, 39)), fouling.filter(during(40, 99))
    result = judged(pl.concat(RATES[rate](part) for rate, part in zip(rates, parts, strict=True)), baseline=BASELINE)
    [(fault, _, opened_on, _)] = result.alerts
    assert fault == COOLER
    assert day(50) < opened_on <= day(65)


def test_a_sound_log_has_no_problem_at_any_rate(sound):
    hourly, daily = pl.col("ts").dt.minute() == 0, pl.col("ts").dt.time() == pl.time(8)
    mixed = sound.with_columns(pl.when(hourly).then(pl.col(ENGINE.exhaust_channels)), pl.when(daily).then(FILTER))
    for result in cleaned_together(mixed, *(slower(sound) for slower in RATES.values())):
        assert not problems(result)
        assert not problems(result, "timestamp")
        compared = result.blocks.drop_nulls([FIRST, SECOND, POWER])["day"]
        assert set(compared) >= set(result.days.filter(pl.col("steady_hours") > 2)["day"])


def test_broken_sensors_and_gaps_are_found_at_any_rate(sound):
    broken = changed(sound, during(18, 39), **{FIRST: None, SECOND: 311.0}).filter(~during(3, 7))
    for result in cleaned_together(*(slower(broken) for slower in RATES.values())):
        at_sea = result.days.filter(pl.col("running_hours") > 20)["day"].max()
        assert result.problems.filter(pl.col("share") > 0.9, day=at_sea).select("channel", "problem").rows() == [
            (FIRST, "dead"),
            (SECOND, "frozen"),
        ]
        assert result.problems.filter(problem="gap")["day"].to_list() == [day(8)]
        assert result.days.filter(day=day(8))["running_hours"].item() <= 24


def test_time_between_short_runs_is_not_running_time(sound):
    crossings = sound.filter(during(21, 22), pl.col("ts").dt.minute() < 30, pl.col("ts").dt.hour() % 2 == 0)
    assert cleaned(crossings).days["running_hours"].to_list() == [6, 6]


def test_one_odd_noon_reading_waits_for_the_next(sound):
    noon = snapshots(sound, 24).filter(during(0, 36))
    first, second = cleaned(noon).blocks["day"][-4:-2]
    hot = {FIRST: pl.col(FIRST) + 100}
    slip = judged(changed(noon, pl.col("ts").dt.date() == first, **hot), baseline=(day(0), day(24)))
    assert slip.alerts == []
    assert slip.status.filter(day=first).select("status", "reason").row(0) == ("not_assessed", Excuse.UNCONFIRMED)
    step = judged(changed(noon, pl.col("ts").dt.date() >= first, **hot), baseline=(day(0), day(24)))
    assert step.alerts == [("cylinder_hot", 1, second, "act")]


def test_a_day_on_which_only_cylinders_were_compared_is_not_normal(sound):
    shifting_berth = sound.filter(pl.col("ts") < datetime(2025, 1, 24, 0, 30))
    status = judged(shifting_berth, baseline=(day(0), day(19))).status
    assert status.filter(day=day(22))["status"].item() == "normal"
    assert status.filter(day=day(23))["status"].item() == "not_assessed"


@pytest.mark.parametrize("rate", ["5 minutes", "noon", "on change"])
def test_a_day_is_cleaned_alike_alone_and_in_a_batch(rate):
    readings = simulate(Ship("a", 23, 36, step_seconds=300)).readings.filter(~during(20, 22))
    climb = (pl.col("ts") - datetime(2025, 1, 5)).dt.total_hours().clip(0, 300) * 1.7 * (pl.col(POWER) > 1000)
    faults = {
        FIRST: pl.col(FIRST) * 1.8 + 32,
        SECOND: 311.0,
        FILTER: None,
        "exhaust_temp_3_c": pl.col("exhaust_temp_3_c") + climb,
    }
    readings = RATES[rate](changed(readings, during(4, 30), **faults))
    whole = cleaned(readings)
    numbers = [(each - day(0)).days for each in whole.days["day"].gather_every(2)]
    logs = []
    for number in numbers:
        earlier = whole.states.filter(pl.col("day") <= day(number - LOOK_BACK_DAYS))
        states = earlier.filter(pl.col("day") == pl.col("day").max())
        logs.append(Log(readings.filter(during(number - LOOK_BACK_DAYS, number)), ENGINE, (), states))
    for number, alone in zip(numbers, clean_all(logs, CleaningSettings(), judge), strict=True):
        for part in ("blocks", "problems", "days", "states"):
            assert_frame_equal(
                *(getattr(one, part).filter(day=day(number)) for one in (alone, whole)), check_exact=True
            )


@settings(max_examples=15)
@given(st.data(), st.sampled_from(list(RATES)), st.sampled_from([1, 2, 6]), st.booleans(), st.sampled_from([0, 1, 700]))
def test_any_channels_at_any_rate_are_judged_without_an_error(sound, data, rate, cylinders, constant_speed, hours):
    engine = Engine(cylinders, ENGINE.mcr_power_kw, ENGINE.mcr_speed_rpm, constant_speed=constant_speed)
    names = data.draw(
        st.lists(st.sampled_from([n for n in sound.columns if n in engine.channels]), min_size=1, unique=True)
    )
    start = datetime(2025, 1, 1, 12)
    readings = RATES[rate](
        sound.filter(pl.col("ts").is_between(start, start + timedelta(hours=hours))).select("ts", *names)
    )
    result = judged(readings, engine, (day(0), day(21)))
    assert result.cleaned.days["row_count"].sum() == readings.height
    assert result.alerts == []
    assert set(result.status.filter(status="normal")["day"]) <= set(result.flags["day"])


def test_a_thermocouple_that_freezes_on_leaving_port_is_frozen_and_no_cold_cylinder():
    readings = simulate(Ship("a", 1, 42, step_seconds=900, dirty=False)).readings
    leaving = readings.filter(during(37, 37), pl.col(POWER) > 3000)["ts"][0]
    since = pl.col("ts").is_between(leaving, leaving + timedelta(hours=28))
    result = judged(changed(readings, since, **{FIRST: 265.1}), baseline=BASELINE)
    assert "frozen" in problems(result.cleaned, FIRST)
    assert result.alerts == []
