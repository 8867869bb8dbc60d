from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

from fleets import day
from logs import cleaned, during, problems
from watchkeeper.models.simulator import dirt
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.transforms import iso
from watchkeeper.transforms.dbscan import dbscan_noise
from watchkeeper.transforms.steady import moving_average

SHIP = Ship("a", 21, 12, dirty=False)
FIRST = "exhaust_temp_1_c"


@pytest.fixture(scope="module")
def sound():
    return simulate(SHIP).readings


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from([0.1, 0.23, 0.5]), st.integers(1, 15), st.booleans())
def test_dbscan_noise_is_scikit_learns(seed, dimensions, eps, min_points, on_a_grid):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(400, dimensions)) * rng.choice([0.05, 0.4, 2], (400, 1))
    points = np.round(points * 8) / 8 if on_a_grid else points
    plain = DBSCAN(eps=eps, min_samples=min_points).fit(points).labels_ == -1
    assert (dbscan_noise(points, eps, min_points) == plain).all()


def test_iso_correction_gives_the_worked_examples():
    assert iso.corrected(425.0, 42.0, 40.0, iso.EXHAUST) == pytest.approx(389.80, abs=0.01)
    assert iso.corrected(2.0, 42.0, 40.0, iso.SCAVENGE_PRESSURE) == pytest.approx(2.0458, abs=1e-4)


def test_the_moving_average_spans_fifteen_minutes():
    ts = pl.datetime_range(datetime(2025, 1, 1), datetime(2025, 1, 1, 0, 29), "1m", eager=True)
    assert moving_average(pl.DataFrame({"ts": ts, "x": np.arange(30.0)}), ["x"])["x"][-1] == 22


@pytest.mark.parametrize(("step_seconds", "days", "resolution"), [(60, 120, 0.1), (300, 300, 0.1), (60, 120, 1)])
def test_dirt_is_caught_and_good_rows_are_kept(step_seconds, days, resolution):
    ship = Ship("a", 22, days, step_seconds=step_seconds, exhaust_step_c=resolution)
    log = simulate(ship)
    result = cleaned(log.readings, ship.engine)
    names = [name for name in log.readings.columns[1:] if ship.engine.channels[name].role == "response"]
    steady = log.truth["steady"]
    marks, gone = (
        log.truth.filter(steady)[names].to_numpy().copy(),
        np.isnan(result.minutes.filter(steady)[names].to_numpy()),
    )
    sound = log.readings.select("ts").join(simulate(replace(ship, dirty=False)).readings, "ts", maintain_order="left")
    leaps = np.abs((log.readings[names] - sound[names]).filter(steady).to_numpy())
    marks[(marks == dirt.SPIKE) & (leaps < [2 * ship.engine.channels[name].spike for name in names])] = -1  # like noise
    for mark in (dirt.SPIKE, dirt.FROZEN, dirt.SENTINEL):
        assert gone[marks == mark].mean() >= 0.99
    assert gone[marks == 0].mean() < 0.001
    assert (result.minutes.filter(steady)["regime"] != "steady").mean() < 0.01
    set_aside = result.problems.filter(channel="all")["row_count"].sum()
    assert result.days["steady_row_count"].sum() + set_aside == log.readings.height


def test_sustained_faults_and_jitter_come_through():
    faults = (Fault("cylinder_hot", day(2), size=9, cylinder=1), Fault("cylinder_jitter", day(2), size=6, cylinder=2))
    log = simulate(replace(SHIP, faults=faults))
    kept = cleaned(log.readings).minutes.filter(log.truth["steady"], during(2, 11))
    assert kept[FIRST].null_count() / kept.height < 0.001
    assert kept["exhaust_temp_2_c"].null_count() / kept.height < 0.001


def test_two_bad_cells_cost_those_cells_only(sound):
    burst = pl.col("ts").is_between(datetime(2025, 1, 2, 10), datetime(2025, 1, 2, 10, 1))
    kept = cleaned(sound.with_columns(pl.col(FIRST) + 90 * burst)).minutes.filter(burst)
    assert kept[FIRST].null_count() == 2
    assert kept["exhaust_temp_2_c"].null_count() == 0
    assert set(kept["regime"]) == {"steady"}


@pytest.mark.parametrize(("value", "problem"), [(None, "dead"), (311.0, "frozen"), (2000.0, "out_of_range")])
def test_a_broken_sensor_is_named(sound, value, problem):
    result = cleaned(sound.with_columns(pl.when(during(1, 3)).then(value).otherwise(FIRST).alias(FIRST)))
    assert problem in problems(result, FIRST)
    assert result.blocks.filter(during(1, 3))[FIRST].count() == 0


def test_a_frozen_sensor_is_still_frozen_after_an_outage(sound):
    frozen = sound.with_columns(pl.when(during(0, 0)).then(FIRST).otherwise(250.0))
    result = cleaned(frozen.filter(during(0, 1) | (during(4, 4) & (pl.col("ts").dt.hour() >= 21))))
    assert result.minutes.filter(during(4, 4))[FIRST].count() == 0


def test_kpa_declared_as_bar_is_named(sound):
    result = cleaned(sound.with_columns(pl.col("scav_air_pressure_bar") * 100))
    assert "kPa declared as bar" in result.problems.filter(problem="wrong_unit")["detail"][0]
    assert result.blocks["scav_air_pressure_bar"].count() == 0


def test_coarse_and_hand_read_sensors_are_not_frozen(sound):
    drop, watch = "air_cooler_pressure_drop_mmwc", pl.col("ts").dt.truncate("4h") == pl.col("ts")
    result = cleaned(
        sound.with_columns(
            pl.col("air_inlet_temp_c", "air_cooler_temp_difference_c").rolling_mean(60).round(0),
            pl.when(watch).then(drop).forward_fill(),
            pl.when(watch).then("air_filter_pressure_drop_mmwc"),
        )
    )
    for name in ("air_inlet_temp_c", drop, "air_filter_pressure_drop_mmwc"):
        assert not problems(result, name) & {"frozen", "dead"}
    assert "stale" in problems(result, drop)


def test_one_second_logs_are_averaged_and_accounted_for():
    ship = replace(SHIP, days=1, step_seconds=1)
    result = cleaned(simulate(ship).readings)
    assert result.minutes.height == 1440
    assert result.days["row_count"].item() == 86400
    assert result.days["steady_hours"].item() > 18
