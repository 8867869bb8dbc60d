"""Two thermocouples on one cylinder. Each reads the simulator's exhaust temperature, the truth, with an offset."""

import numpy as np
import polars as pl
import pytest

from fleets import assert_same_results, day, fleet_with, query, results
from logs import ENGINE, RATES, changed, cleaned, diagnosed, during
from watchkeeper import job
from watchkeeper.evaluation.simulated_fleet import write_logs
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.ships import Ship

FIRST, SECOND = "exhaust_temp_2_c", "exhaust_temp_2_b_c"
PAIRED_ENGINE = ENGINE.logging({*ENGINE.channels, SECOND})
HALF_OFFSET = 0.025  # of the temperature, so that the two usually read about 18 °C apart
ONSET, LAST_DAY = 36, 59
AFTER_ONSET = during(ONSET, LAST_DAY)
DAYS_SINCE_ONSET = (pl.col("ts") - pl.lit(day(ONSET))).dt.total_minutes() / 1440
each_thermocouple = pytest.mark.parametrize("channel", [FIRST, SECOND])


@pytest.fixture(scope="module")
def truth():
    return simulate(Ship("a", 41, LAST_DAY + 1, step_seconds=300)).readings


@pytest.fixture(scope="module")
def paired(truth):
    noise = np.random.default_rng(0).normal(0, 0.7, (2, truth.height))
    return truth.with_columns(
        (pl.col(FIRST) * (1 + sign * HALF_OFFSET) + pl.Series(errors)).round(1).alias(name)
        for name, sign, errors in zip((FIRST, SECOND), (1, -1), noise, strict=True)
    )


def add_offsets(readings, period, **offsets):
    return changed(readings, period, **{name: pl.col(name) + offset for name, offset in offsets.items()})


def get_daily_errors(result, truth):
    """Return the cylinder's steady temperature minus the truth, for each day from ONSET on."""
    blocks = result.blocks.filter("steady").join(cleaned(truth).blocks, "ts", suffix="_true")
    errors = blocks.filter(AFTER_ONSET).group_by("day").agg(error=(pl.col(FIRST) - pl.col(f"{FIRST}_true")).mean())
    assert errors["error"].count() > 10
    return errors.sort("day")["error"]


def get_disagreeing_channels(result):
    return set(result.problems.filter(pl.col("share") > 0.15, problem="disagrees")["channel"])


def get_alerts(result):
    return [alert[:2] for alert in diagnosed(result, PAIRED_ENGINE, (day(0), day(29))).alerts]


def test_an_agreeing_pair_gives_its_mean(paired):
    result = cleaned(paired, PAIRED_ENGINE)
    steady = result.minutes.filter(regime="steady").drop_nulls(SECOND).join(paired, "ts", suffix="_raw")
    errors = (steady[FIRST] - (steady[f"{FIRST}_raw"] + steady[f"{SECOND}_raw"]) / 2).abs()
    assert errors.quantile(0.99) < 0.01
    assert result.problems.filter(problem="disagrees").is_empty()


@each_thermocouple
@pytest.mark.parametrize(("value", "problem"), [(None, "dead"), (1370.0, "out_of_range"), (350.0, "frozen")])
def test_the_twin_of_an_invalid_thermocouple_serves_without_a_step(paired, truth, channel, value, problem):
    result = cleaned(changed(paired, AFTER_ONSET, **{channel: value}), PAIRED_ENGINE)
    assert get_daily_errors(result, truth).abs().max() < 1
    assert problem in result.problems.filter(channel=channel)["problem"]
    assert all(FIRST in channels for channels in result.days["channels"])


@each_thermocouple
def test_a_thermocouple_that_is_added_later_causes_no_step(paired, truth, channel):
    result = cleaned(changed(paired, ~AFTER_ONSET, **{channel: None}), PAIRED_ENGINE)
    twin = SECOND if channel == FIRST else FIRST
    assert get_daily_errors(result, truth.with_columns(paired[twin].alias(FIRST))).abs().max() < 1


@each_thermocouple
@pytest.mark.parametrize("error_c", [pl.lit(70), pl.lit(-70), 3 * DAYS_SINCE_ONSET], ids=["high", "low", "drift"])
def test_a_thermocouple_that_departs_alone_is_named_and_raises_no_alert(paired, truth, channel, error_c):
    result = cleaned(add_offsets(paired, AFTER_ONSET, **{channel: error_c}), PAIRED_ENGINE)
    assert get_daily_errors(result, truth).abs().max() < 4
    assert get_disagreeing_channels(result) == {channel}
    assert get_alerts(result) == []


@pytest.mark.parametrize("rate", ["four-hourly", "on change"])
def test_a_departing_thermocouple_is_found_in_slow_logs(paired, truth, rate):
    result = cleaned(RATES[rate](add_offsets(paired, AFTER_ONSET, **{FIRST: 70})), PAIRED_ENGINE)
    assert get_disagreeing_channels(result) == {FIRST}
    assert get_daily_errors(result, RATES[rate](truth)).abs().max() < 2


def test_a_thermocouple_that_is_wrong_from_the_start_is_not_learnt(paired, truth):
    result = cleaned(add_offsets(paired, during(0, LAST_DAY), **{FIRST: 120}), PAIRED_ENGINE)
    assert get_daily_errors(result, truth.with_columns(paired[SECOND].alias(FIRST))).abs().max() < 1
    assert get_disagreeing_channels(result) == {FIRST}


@pytest.mark.parametrize(("first_c", "second_c"), [(60, 60), (-60, -60), (80, 40)])
def test_a_fault_in_both_keeps_its_size_and_alerts(paired, truth, first_c, second_c):
    result = cleaned(add_offsets(paired, AFTER_ONSET, **{FIRST: first_c, SECOND: second_c}), PAIRED_ENGINE)
    assert get_daily_errors(result, truth).median() == pytest.approx((first_c + second_c) / 2, abs=1)
    assert get_alerts(result) == [("cylinder_hot" if first_c > 0 else "cylinder_cold", 2)]


@each_thermocouple
def test_a_fault_is_not_hidden_by_a_thermocouple_that_already_reads_low(paired, truth, channel):
    readings = add_offsets(
        add_offsets(paired, during(20, LAST_DAY), **{channel: -60}), AFTER_ONSET, **{FIRST: 60, SECOND: 60}
    )
    result = cleaned(readings, PAIRED_ENGINE)
    assert get_daily_errors(result, truth).median() == pytest.approx(60, abs=2)
    assert get_disagreeing_channels(result) == {channel}
    assert get_alerts(result) == [("cylinder_hot", 2)]


def test_the_job_stores_both_names_the_pair_and_gives_the_same_results_in_steps(paired, tmp_path):
    readings = add_offsets(
        add_offsets(paired, during(12, 19), **{SECOND: -60}), during(16, 19), **{FIRST: 60, SECOND: 60}
    )
    settings = "[vessels.a]\ncylinders = 6\nmcr_power_kw = 9480\nmcr_speed_rpm = 127\n"
    backfill, stepwise = (fleet_with(tmp_path / name, {}, settings) for name in ("backfill", "stepwise"))
    for directory, last_days in ((backfill, [19]), (stepwise, [5, 15, 19])):
        write_logs(directory / "inbox/a", readings.filter(during(0, 19)), "{:%Y}".format)
        for last_day in last_days:
            assert not job.run(directory, day(last_day)).failed
    tables = ["steady_readings", "data_quality", "work.sensor_states"]
    assert_same_results(results(backfill, tables), results(stepwise, tables))
    expected = readings.filter(during(0, 19))
    assert query(backfill, f"SELECT {SECOND} FROM readings ORDER BY ts")[SECOND].to_list() == pytest.approx(
        expected[SECOND].to_list()
    )
    [(channel, problem, detail)] = query(backfill, "SELECT channel, problem, detail FROM sensor_problems").rows()
    assert (channel, problem) == (SECOND, "disagrees") and f"({FIRST} and {SECOND}) disagree by 59 °C" in detail
    assert "two exhaust thermocouples of cylinder 2" in (backfill / "reports/index.html").read_text("utf-8")
