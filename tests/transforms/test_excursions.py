"""Cleaning sets aside only what the engine cannot have done."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from fleets import day
from logs import ENGINE, changed, cleaned, cleaned_together, during, problems
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.transforms.channels import POWER, SCAVENGE, SPEED

EXHAUST, JACKET, OIL = "exhaust_temp_1_c", "jacket_water_outlet_temp_c", "lube_oil_pressure_bar"
COOLER, FILTER = "air_cooler_pressure_drop_mmwc", "air_filter_pressure_drop_mmwc"
OWN_ENGINE = ENGINE.logging([JACKET, OIL])
INTERVALS_MINUTES = [1, 10, 30, 240]
MORNING, MIDNIGHT = datetime(2025, 1, 3, 8), datetime(2025, 1, 4)


@pytest.fixture(scope="module")
def sound_readings():
    """One-minute readings at a constant load. They are not rounded, so none repeats and passes for a copy."""
    typical = simulate(Ship("a", 21, 3, dirty=False)).readings.filter(during(2, 2)).drop("ts").median()
    means = typical.row(0, named=True) | {JACKET: 80, OIL: 4}
    times = pl.datetime_range(datetime(2025, 1, 1), datetime(2025, 1, 7), "1m", closed="left", eager=True)
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {"ts": times} | {name: rng.normal(mean, mean / 400, len(times)) for name, mean in means.items()}
    )


def add_offsets(readings, channel, start, offsets):
    """Add `offsets` to consecutive readings of `channel` from `start`. Return the log and the changed rows."""
    indices = readings["ts"].search_sorted(start) + np.arange(len(offsets))
    result = readings.with_columns(
        readings[channel].scatter(indices, readings[channel].gather(indices) + np.array(offsets))
    )
    return result, result[indices].select("ts", channel)


def assert_kept(result, expected):
    assert result.minutes.join(expected, "ts", "semi").select(expected.columns).rows() == expected.rows()


@pytest.mark.parametrize("interval_minutes", INTERVALS_MINUTES)
def test_an_excursion_of_three_readings_or_more_is_kept(sound_readings, interval_minutes):
    readings = sound_readings.gather_every(interval_minutes)
    shapes = [
        (EXHAUST, [-200, -200, -200]),
        (EXHAUST, [100, 300, 150]),
        (EXHAUST, [-200, -200, -200, 0, 0, 0] * 3),
        (JACKET, [10, 25, 40]),
        (JACKET, [5, 10, 15, 20, 25, 30, 35]),
        (OIL, [-1, -2.4, -1.5, -3]),
    ]
    starts = MORNING, MIDNIGHT - timedelta(minutes=2 * interval_minutes)
    logs, expected = zip(*(add_offsets(readings, name, t, each) for name, each in shapes for t in starts), strict=True)
    for result, rows in zip(cleaned_together(*logs, engine=OWN_ENGINE), expected, strict=True):
        assert_kept(result, rows)


@pytest.mark.parametrize("interval_minutes", INTERVALS_MINUTES)
@pytest.mark.parametrize("readings_after_midnight", [1, 2, 4])
def test_an_overheat_that_ends_in_a_stop_is_kept(sound_readings, interval_minutes, readings_after_midnight):
    stop = MIDNIGHT + timedelta(minutes=readings_after_midnight * interval_minutes)
    stopped = dict.fromkeys([SPEED, POWER, SCAVENGE], 0.0) | dict.fromkeys([*ENGINE.exhaust_channels, JACKET], 60.0)
    readings = changed(sound_readings.gather_every(interval_minutes), pl.col("ts") >= stop, **stopped)
    log, expected = add_offsets(readings, JACKET, stop - timedelta(minutes=4 * interval_minutes), [5, 10, 15, 20])
    assert_kept(cleaned(log, OWN_ENGINE), expected)


@pytest.mark.parametrize("interval_minutes", INTERVALS_MINUTES)
def test_a_step_within_the_span_is_kept(sound_readings, interval_minutes):
    steps = [
        {OIL: pl.col(OIL) * 0.4},
        {COOLER: pl.col(COOLER) * 2},
        {FILTER: pl.col(FILTER) * 3},
        {EXHAUST: pl.col(EXHAUST) - 200},
        {EXHAUST: pl.col(EXHAUST) + 300},
        {name: pl.col(name) + 300 for name in ENGINE.exhaust_channels},
    ]
    faulty = pl.col("ts") >= MORNING
    logs = [changed(sound_readings.gather_every(interval_minutes), faulty, **step) for step in steps]
    for result, log, step in zip(cleaned_together(*logs, engine=OWN_ENGINE), logs, steps, strict=True):
        assert_kept(result, log.filter(faulty).select("ts", *step))


@pytest.mark.parametrize("interval_minutes", INTERVALS_MINUTES)
def test_isolated_spikes_and_sentinels_are_set_aside(sound_readings, interval_minutes):
    readings = sound_readings.gather_every(interval_minutes)
    shapes = [[40], [-40], [9999], [-9999] * 5, [9999] * 5] + [[40, 40]] * (interval_minutes <= 10)
    logs, spikes = zip(*(add_offsets(readings, JACKET, MORNING, each) for each in shapes), strict=True)
    for result, rows in zip(cleaned_together(*logs, engine=OWN_ENGINE), spikes, strict=True):
        assert result.minutes.filter(pl.col(JACKET).is_null())["ts"].to_list() == rows["ts"].to_list()


@pytest.mark.parametrize(("scale", "offset", "mix_up"), [(1.8, 32, "°F declared"), (1, 273.15, "K declared")])
def test_a_leap_that_another_unit_explains_is_kept_as_suspect(sound_readings, scale, offset, mix_up):
    faulty = pl.col("ts").is_between(MORNING, datetime(2025, 1, 5), "left")
    log = changed(sound_readings.gather_every(10), faulty, **{EXHAUST: pl.col(EXHAUST) * scale + offset})
    result = cleaned(log, OWN_ENGINE)
    assert_kept(result, log.filter(faulty).select("ts", EXHAUST))
    found = result.problems.filter(channel=EXHAUST, problem="suspect")
    assert found.select("day", "row_count").rows() == [(day(2), 96), (day(3), 144)]
    assert found["detail"].str.contains(mix_up).all()


@pytest.mark.parametrize(
    ("others_c", "own_c", "expected_problem"), [(240, 40, "suspect"), (240, 5, "implausible"), (340, 40, "implausible")]
)
def test_a_very_cold_cylinder_is_kept_only_at_light_load(sound_readings, others_c, own_c, expected_problem):
    levels = dict.fromkeys(ENGINE.exhaust_channels, others_c) | {EXHAUST: own_c}
    readings = sound_readings.filter(during(2, 2)).gather_every(10)
    result = cleaned(
        readings.with_columns((pl.col(name) - pl.mean(name)) / 4 + level for name, level in levels.items()), OWN_ENGINE
    )
    assert problems(result, EXHAUST) == {expected_problem}
    assert result.minutes[EXHAUST].count() == (144 if expected_problem == "suspect" else 0)
