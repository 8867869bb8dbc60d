"""Cleaning never hides a fault, and never invents a sensor problem."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from fleets import day
from logs import ENGINE, changed, cleaned, cleaned_together, during, judged, problems
from watchkeeper.expectations.readings import judge
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.loggers import snapshots
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.models.simulator.voyages import lagged
from watchkeeper.transforms.channels import POWER, SCAVENGE, SPEED, WATER, Engine
from watchkeeper.transforms.cleaning import clean_all
from watchkeeper.transforms.measures.log import Log
from watchkeeper.transforms.steady import CleaningSettings

SHIP = Ship("a", 21, 40, step_seconds=300, dirty=False)
BASELINE = day(0), day(19)
FIRST, FILTER, ALL = "exhaust_temp_1_c", "air_filter_pressure_drop_mmwc", ENGINE.exhaust_channels
COOLER_DIFFERENCE, SCAVENGE_TEMP = "air_cooler_temp_difference_c", "scav_air_temp_c"
ONSET = datetime(2025, 1, 23, 6)
LATER, AT_SEA = pl.col("ts") >= ONSET, pl.col(POWER) > 1000


@pytest.fixture(scope="module")
def sound():
    readings = simulate(SHIP).readings
    assert readings.filter(during(22, 22))[POWER].min() > 2000
    assert readings.filter(during(23, 36))[POWER].min() == 0  # a port call follows
    return readings


def climbing(readings, names, by, hours):
    grown = ((pl.col("ts") - ONSET).dt.total_minutes() / 60 / hours).clip(0, 1)
    return readings.with_columns(pl.col(names) + by * grown * AT_SEA)


@pytest.mark.parametrize(
    ("names", "by", "hours", "every", "fault"),
    [
        ([FIRST], 520, 2, None, "cylinder_hot"),
        ([FIRST], 520, 240, 24, "cylinder_hot"),
        (ALL, 520, 5, 1, "exhaust_temp_high"),
        (ALL, 520, 200, None, "exhaust_temp_high"),
        ([FILTER], 900, 100, None, "air_filter_fouling"),
    ],
)
def test_a_reading_that_climbs_past_its_span_is_a_fault(sound, names, by, hours, every, fault):
    readings = climbing(sound, names, by, hours)
    result = judged(snapshots(readings, every) if every else readings, baseline=BASELINE)
    assert (fault, "act") in [(each[0], each[3]) for each in result.alerts]
    assert result.status["alert_severity"][-1] == "act"
    late = result.cleaned.blocks.filter(during(34, 39), "steady")[names[0]]
    assert late.null_count() == 0
    assert late.min() > ENGINE.channels[names[0]].high
    assert result.cleaned.problems.filter(
        pl.col("problem").is_in(["out_of_range", "wrong_unit"]), pl.col("share") > 0.05
    ).is_empty()


def test_a_sensor_that_leaps_past_its_span_is_a_data_problem_until_it_leaps_back(sound):
    sound = sound.with_columns((pl.col(WATER) + pl.col(COOLER_DIFFERENCE)).alias(SCAVENGE_TEMP))
    cases = [
        ({SCAVENGE_TEMP: pl.col(SCAVENGE_TEMP) + 273.15}, "wrong_unit", "K declared as °C"),
        ({name: pl.col(name) * 10 for name in ALL}, "wrong_unit", "tenths"),
        ({POWER: pl.col(POWER) / 100}, "wrong_unit", "a fraction declared as %"),
        ({FIRST: 1370.0}, "out_of_range", None),
        ({FIRST: 2000.0}, "out_of_range", None),
    ]
    logs = [changed(sound, LATER & during(22, 36), **values) for values, _, _ in cases]
    results = cleaned_together(*logs, *(snapshots(each, 1) for each in logs))
    for result, (values, problem, detail) in zip(results, cases * 2, strict=True):
        assert {name for name, _ in problems(result)} == set(values)
        for name in values:
            found = result.problems.filter(channel=name, day=day(22), problem=problem)
            assert found.height == 1
            assert detail in found["detail"][0] if detail else found["detail"][0] is None
            assert result.blocks.filter(during(23, 36), "steady")[name].count() == 0
            assert result.blocks.filter(during(38, 39))[name].null_count() == 0


def test_a_cold_cylinder_that_fires_again_is_no_change_of_unit(sound):
    misfiring = changed(snapshots(sound, 1), during(21, 21), **{FIRST: (pl.col(FIRST) - 32) / 1.8})
    assert not problems(cleaned(misfiring))


def test_a_stated_range_is_not_left_even_by_a_fault(sound):
    result = cleaned(climbing(sound, [FIRST], 300, 96), replace(ENGINE, ranges={FIRST: (0, 500)}))
    assert result.blocks[FIRST].max() <= 500
    assert "out_of_range" in problems(result, FIRST)


def generator(days=6, seed=0):
    """Governed speed and thermostats in whole units, and a load that steps for minutes or hours."""
    rng, size = np.random.default_rng(seed), days * 1440
    load = np.repeat(rng.uniform(0.3, 0.85, 999), rng.choice([1, 2, 5, 90, 300], 999))[:size]
    exhaust = lagged(280 + 150 * load, 1, 4)
    return pl.DataFrame(
        {
            "ts": pl.datetime_range(datetime(2025, 1, 1), datetime(2026, 1, 1), "1m", eager=True)[:size],
            SPEED: (720 + rng.normal(0, np.linspace(1.2, -1.2, size).clip(0))).round(),  # the sea calms
            POWER: (2000 * load + rng.normal(0, 5, size)).round(),
            WATER: np.full(size, 36.0),
            SCAVENGE_TEMP: (45.4 + rng.normal(0, 0.1, size)).round(),
            **{name: (exhaust + rng.normal(0, 0.7, size)).round(1) for name in ALL},
        }
    )


@pytest.mark.parametrize("constant_speed", [True, False])
def test_a_generator_has_no_sensor_problem(constant_speed):
    result = cleaned(generator(), Engine(6, 2000, 720, strokes=4, constant_speed=constant_speed))
    # Unless its speed is known to be constant, a small step that nothing else followed looks like a spike.
    assert problems(result) <= (set() if constant_speed else {(POWER, "spike")})
    assert result.days["running_hours"].to_list() == [24] * 6


def test_a_constant_speed_says_nothing_of_load():
    readings = changed(generator(), during(2, 2), **{POWER: None})
    readings = changed(readings, during(4, 4), **{POWER: 0.0} | {name: 220 + pl.col(name) / 100 for name in ALL})
    result = cleaned(readings, Engine(6, 2000, 720, constant_speed=True))
    assert result.blocks.filter(during(2, 2), pl.col("ts").dt.hour() > 0).is_empty()
    assert result.days["load_problem"].to_list() == [False, False, True, False, False, False]
    assert problems(result, POWER) == {"dead"}  # and idling is no problem


def test_coarse_sensors_are_not_frozen_or_spiking_at_any_rate(sound):
    coarse = sound.with_columns(
        (pl.col(*ALL, FILTER) / 5).round() * 5,
        pl.col(SPEED, WATER, COOLER_DIFFERENCE).round(),
        pl.col(SCAVENGE).round(1),
    )
    for result in cleaned_together(coarse, *(snapshots(coarse, hours) for hours in (1, 4, 24))):
        assert not problems(result)


def test_a_frozen_logger_takes_its_governed_channels_with_it():
    readings, frozen = generator(), during(4, 4) & (pl.col("ts").dt.hour() >= 12) | during(5, 5)
    stuck = {name: pl.col(name).filter(frozen).first() for name in readings.columns[1:]}
    result = cleaned(changed(readings, frozen, **stuck), Engine(6, 2000, 720))
    assert result.problems.filter(channel=SPEED).select("day", "problem", "row_count").rows() == [
        (day(4), "frozen", 720),
        (day(5), "frozen", 1440),
    ]
    assert result.days["load_problem"][-1]


def test_only_a_channel_that_was_mapped_or_sent_is_dead(sound):
    readings = sound.filter(during(20, 22)).select("ts", SPEED, POWER, pl.when(during(20, 20)).then(FILTER))
    unmapped, mapped = clean_all([Log(readings, ENGINE), Log(readings, ENGINE, [SCAVENGE])], CleaningSettings(), judge)
    assert problems(unmapped) == {(FILTER, "dead")}
    assert problems(mapped) == {(FILTER, "dead"), (SCAVENGE, "dead")}


@pytest.mark.parametrize(("zero", "every"), [([POWER], None), ([POWER, SPEED, SCAVENGE], None), ([POWER], 24)])
def test_hot_exhausts_with_no_load_are_a_load_problem(sound, zero, every):
    readings = changed(sound.filter(during(0, 22)), during(21, 22), **dict.fromkeys(zero, 0.0))
    result = judged(snapshots(readings, every) if every else readings, baseline=BASELINE)
    assert "implausible" in problems(result.cleaned, POWER)
    assert result.cleaned.days["running_hours"][-1] == 24
    assert result.status["status"][-1] == "not_assessed"
    assert "running, but its load is missing or wrong" in result.status["reason"][-1]


def test_an_engine_that_cools_slowly_has_stopped(sound):
    slow = sound.with_columns(pl.Series(name, lagged(sound[name].to_numpy(), 5, 90)) for name in ALL)
    result = cleaned(slow.select("ts", POWER, *ALL))
    assert not problems(result, POWER) & {"implausible", "frozen"}
    assert not result.days["load_problem"].any()


def test_the_coolers_difference_follows_from_its_two_temperatures():
    log = simulate(replace(SHIP, faults=(Fault("air_cooler_water_side_fouling", day(25), 10),))).readings
    readings = log.with_columns(scav_air_temp_c=pl.col(WATER) + pl.col(COOLER_DIFFERENCE)).drop(COOLER_DIFFERENCE)
    spoilt = pl.col("ts").is_between(ONSET, ONSET + timedelta(hours=2), "left")
    result = judged(changed(readings, spoilt, scav_air_temp_c=-999.0), baseline=BASELINE)
    assert [each[0] for each in result.alerts] == ["air_cooler_water_side_fouling"]
    assert result.cleaned.blocks.filter(spoilt)[COOLER_DIFFERENCE].count() == 0
    assert problems(result.cleaned) == {(SCAVENGE_TEMP, "out_of_range")}


def test_a_noon_log_that_is_copied_from_day_to_day_is_not_normal(sound):
    noon = snapshots(sound, 24)
    [original] = noon.filter(during(20, 29)).top_k(1, by=POWER).drop("ts").rows(named=True)
    result = judged(changed(noon, during(30, 39), **original), baseline=BASELINE)
    assert {(name, "frozen") for name in (POWER, *ALL)} <= problems(result.cleaned)
    assert set(result.status.filter(pl.col("day") >= day(33))["status"]) == {"not_assessed"}
    assert not problems(cleaned(noon))
