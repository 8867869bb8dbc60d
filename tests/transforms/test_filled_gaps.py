"""Gaps that a logger filled with a straight line or with zeros are missing data."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fleets import day
from logs import ENGINE, changed, cleaned, cleaned_together, during, problems
from watchkeeper.expectations.readings import judge
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.transforms.channels import FUEL, POWER, SPEED
from watchkeeper.transforms.cleaning import LOOK_BACK_DAYS, clean_all
from watchkeeper.transforms.measures.log import Log
from watchkeeper.transforms.steady import CleaningSettings

EXHAUST = "exhaust_temp_2_c"
GAP = pl.col("ts").is_between(datetime(2025, 1, 7, 5), datetime(2025, 1, 10, 13))


@pytest.fixture(scope="module")
def sound_readings():
    readings = simulate(Ship("a", 21, 12, dirty=False)).readings
    assert readings.filter(during(1, 10))[POWER].min() > 2000
    return readings


def interpolate_gap(readings, channels, gap=GAP, decimals=12):
    line = {name: pl.when(~gap).then(name).interpolate_by("ts").round(decimals) for name in channels}
    return changed(readings, gap, **line)


@pytest.mark.parametrize("interval_minutes", [1, 7, 60])
def test_a_line_in_one_channel_is_set_aside(sound_readings, interval_minutes):
    readings = sound_readings.gather_every(interval_minutes)
    readings = changed(readings, pl.col("ts") > datetime(2025, 1, 9), **{EXHAUST: pl.col(EXHAUST) + 40})
    with_missing_rows = readings.filter(pl.int_range(pl.len()) % 50 != 0)
    jitter = pl.Series(np.random.default_rng(0).integers(0, 3000, readings.height)).cast(pl.Duration("ms"))
    logs = [
        *(interpolate_gap(readings, [EXHAUST], decimals=decimals) for decimals in (12, 1, 0)),
        interpolate_gap(with_missing_rows, [EXHAUST], decimals=1),
        interpolate_gap(readings.with_columns(pl.col("ts") + jitter), [EXHAUST]),
    ]
    margin = timedelta(minutes=4 * max(interval_minutes, 5))
    for result in cleaned_together(*logs):
        assert {name for name, _ in problems(result)} == {EXHAUST}
        gap = result.minutes.filter(GAP)
        inside = pl.col("ts").is_between(gap["ts"][0] + margin, gap["ts"][-1] - margin)
        assert gap.filter(inside)[EXHAUST].count() == 0
        assert result.minutes.filter(during(2, 5) | during(10, 10))[EXHAUST].is_null().mean() < 0.01


@pytest.mark.parametrize("interval_minutes", [1, 60, 240])
def test_a_line_in_every_channel_leaves_running_hours_unknown(sound_readings, interval_minutes):
    readings = sound_readings.gather_every(interval_minutes)
    result = cleaned(interpolate_gap(readings, readings.columns[1:], decimals=1))
    assert result.blocks.filter(during(7, 8)).is_empty()
    assert result.days.filter(pl.col("running_hours").is_null())["day"].to_list() == [day(7), day(8)]


def test_lines_in_a_noon_log_are_found_and_are_the_same_day_by_day():
    readings = simulate(Ship("a", 21, 70, step_seconds=3600, dirty=False)).readings.gather_every(24, 12)
    at_sea = readings.filter(during(50, 69), pl.col(POWER) > 2000)["ts"]
    gap = pl.col("ts").is_between(at_sea[0], at_sea[-1], "none")
    log = interpolate_gap(readings, readings.columns[1:], gap, decimals=1)
    whole = cleaned(log)
    assert whole.minutes.filter(gap)[EXHAUST][4:].count() == 0
    assert not problems(cleaned(readings))
    numbers = range(48, 70)
    states = [whole.states.filter(day=day(number - LOOK_BACK_DAYS)) for number in numbers]
    logs = [Log(log.filter(during(n - LOOK_BACK_DAYS, n)), ENGINE, (), s) for n, s in zip(numbers, states, strict=True)]
    for number, alone in zip(numbers, clean_all(logs, CleaningSettings(), judge), strict=True):
        for part in ("problems", "states"):
            assert_frame_equal(*(getattr(each, part).filter(day=day(number)) for each in (alone, whole)))


def test_a_fault_that_grows_linearly_is_kept(sound_readings):
    growth = (pl.col("ts") - datetime(2025, 1, 7)).dt.total_minutes().clip(0) / 60
    quiet = sound_readings.with_columns(scav_air_temp_c=(40 + growth / 2).round())
    noisy = sound_readings.with_columns(pl.col(EXHAUST) + growth)
    for result in cleaned_together(quiet, noisy, quiet.gather_every(60), noisy.gather_every(60)):
        assert not problems(result)


def test_a_filled_gap_of_ten_rows_is_kept(sound_readings):
    readings = sound_readings.gather_every(5)
    gap = (pl.int_range(pl.len()) % 100).is_between(50, 59)
    assert "interpolated" not in cleaned(interpolate_gap(readings, readings.columns[1:], gap)).problems["problem"]


@pytest.mark.parametrize("interval_minutes", [1, 240])
def test_rows_of_zeros_are_missing_data(sound_readings, interval_minutes):
    readings = sound_readings.gather_every(interval_minutes)
    result = cleaned(changed(readings, during(7, 8), **dict.fromkeys(readings.columns[1:], 0.0)))
    assert result.days.filter(pl.col("running_hours").is_null())["day"].to_list() == [day(7), day(8)]
    assert result.days.filter(pl.col("channels").is_null())["day"].to_list() == [day(7), day(8)]
    assert set(result.problems.filter(problem="zero_filled")["channel"]) == set(readings.columns[1:])
    assert result.resting.filter(pl.col("day").is_between(day(7), day(8))).is_empty()


def test_an_engine_that_logs_no_temperature_is_stopped_when_all_reads_zero(sound_readings):
    readings = sound_readings.select("ts", SPEED, POWER, FUEL).gather_every(10)
    result = cleaned(changed(readings, during(7, 8), **dict.fromkeys([SPEED, POWER, FUEL], 0.0)))
    assert result.days.filter(day=day(8)).select("running_hours", "load_problem").row(0) == (0, False)


def test_a_sensor_that_turns_quiet_and_follows_a_curve_is_kept(sound_readings):
    wave = 8 * ((pl.col("ts") - datetime(2025, 1, 7)).dt.total_minutes() / 120).sin()
    filtered = changed(sound_readings, GAP, air_inlet_temp_c=(25 + wave).round())
    assert "interpolated" not in cleaned(filtered).problems["problem"]


def test_a_log_in_which_every_sensor_is_coarse_is_kept(sound_readings):
    steps = {name: sound_readings[name].median() / 25 for name in sound_readings.columns[1:]}
    coarse = sound_readings.with_columns((pl.col(name) / step).round() * step for name, step in steps.items())
    for result in cleaned_together(*(coarse.gather_every(minutes) for minutes in (1, 10, 60))):
        assert "interpolated" not in result.problems["problem"]


def test_one_row_of_zeros_does_not_hide_a_dead_power_meter(sound_readings):
    readings = changed(sound_readings.select("ts", POWER, *ENGINE.exhaust_channels), during(7, 7), **{POWER: 0.0})
    log = changed(readings, pl.col("ts") == datetime(2025, 1, 8, 12), **dict.fromkeys(readings.columns[1:], 0.0))
    assert "implausible" in problems(cleaned(log), POWER)
