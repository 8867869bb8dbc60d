from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import logs
from fleets import day
from watchkeeper.models.detection.monitors import BALANCE
from watchkeeper.models.diagnosis.fault_map import FaultMap
from watchkeeper.models.physics.cycle import sound_engine
from watchkeeper.models.physics.fuel import extra_fuel
from watchkeeper.models.simulator.builds import shop_test
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.transforms.history import Event, History
from watchkeeper.transforms.load_points import completed

SHIP = Ship("a", 41, 50, step_seconds=600, type_seed=4)
POINTS = completed(shop_test(SHIP), SHIP.engine)
COOLER, DROP = "air_cooler_air_side_fouling", "air_cooler_pressure_drop_mmwc"
DOUBLED, HOT = Fault(COOLER, day(0), size=1 / 0.7), Fault("cylinder_hot", day(0), size=80 / 30, cylinder=3)


@cache
def log_with(*faults, days=SHIP.days):
    return logs.cleaned(simulate(replace(SHIP, faults=faults, days=days)).readings)


def test_a_sound_sister_is_judged_from_its_first_day_within_limits_that_narrow():
    result = logs.diagnosed(log_with(), shop_test=POINTS)
    flags = result.flags.filter(signal=DROP)
    assert result.alerts == []
    # At first, most tests are too wide to fail at their limit for action, so the day is not called Normal.
    assert flags["day"][0] == day(0)
    assert result.status["status"].head(4).to_list() == ["not_assessed"] * 3 + ["normal"]
    assert flags["basis"].unique(maintain_order=True).to_list() == ["shop test", "baseline"]
    first, later, last = (flags["slow_limit"] / flags["expected"])[[0, 20, -1]]
    assert first > 1.5 * later > 2 * last
    assert flags["shop_test"][-1] == pytest.approx(flags["measured"][-1], rel=0.3)


@pytest.mark.parametrize("baseline", [None, (day(0), day(29))])
@pytest.mark.parametrize(("fault", "points"), [(DOUBLED, POINTS), (HOT, POINTS)])
def test_a_sick_baseline_raises_its_alert_and_is_never_learnt(fault, points, baseline):
    result = logs.diagnosed(log_with(fault), shop_test=points, baseline=baseline)
    assert result.alerts == [(fault.cause, fault.cylinder, day(0), "act")]
    last = result.alert_days[-1]
    assert (last.day, last.closed, last.limit_share > 1) == (day(49), False, True)
    assert "expected from the shop test" in last.evidence
    modelled = set(result.fits.select("signal", "cylinder").rows())
    assert ("scav_air_pressure_bar", None) in modelled
    assert not modelled & {(last.own_signal, fault.cylinder), ("exhaust_temp_c", fault.cylinder)}


def test_a_level_past_a_rule_of_thumb_opens_one_alert_and_does_not_stop_learning():
    result = logs.diagnosed(log_with(HOT))
    assert result.alerts == [(HOT.cause, HOT.cylinder, day(0), "act")]
    assert (result.alert_days[-1].day, result.alert_days[-1].closed) == (day(49), False)
    assert "past the limit of +50" in result.alert_days[-1].evidence
    assert result.fits.filter(signal=BALANCE, cylinder=HOT.cylinder)["trained_from"].min() == day(0)


def test_a_level_just_past_a_rule_of_thumb_is_only_watched():
    mild = replace(HOT, size=68 / 30)
    assert logs.diagnosed(log_with(mild)).alerts == [(HOT.cause, HOT.cylinder, day(0), "watch")]


def test_a_stated_baseline_vouches_for_a_standing_level_which_is_then_only_a_finding():
    log, history = log_with(HOT), History((day(0), day(29)))
    assert logs.diagnosed(log, baseline=history.baseline).alerts == []
    levels = logs.walked(log.blocks, SHIP.engine, history, day(0), day(49)).standing_levels
    assert levels.select("signal", "cylinder").unique().rows() == [(BALANCE, HOT.cylinder)]
    assert levels["level"][-1] == pytest.approx(80, abs=15)


def test_a_repair_of_a_level_that_was_learnt_raises_no_opposite_alert():
    result = logs.diagnosed(log_with(replace(HOT, repaired=day(42)), days=60))
    assert [each[0] for each in result.alerts] == [HOT.cause]
    assert result.alert_days[-1].closed


@pytest.mark.parametrize(("fault", "points"), [(DOUBLED, POINTS), (HOT, None)])
def test_after_a_repair_the_alert_closes_and_the_baseline_is_learnt(fault, points):
    result = logs.diagnosed(log_with(replace(fault, repaired=day(8)), days=60), shop_test=points)
    last = result.alert_days[-1]
    assert (len(result.alerts), last.closed) == (1, True)
    assert last.day <= day(16)
    assert result.fits.filter(pl.col("cylinder").eq_missing(fault.cylinder), signal=last.own_signal)["trained_from"][
        0
    ] > day(7)


def test_a_rebaseline_overrules_the_shop_test_and_the_rules_of_thumb_but_not_the_manual():
    declared = (Event("a", day(5), "rebaseline"),)
    result = logs.diagnosed(log_with(DOUBLED, HOT), shop_test=POINTS, events=declared)
    assert len(result.alerts) == 2
    assert max(each.day for each in result.alert_days) == day(5)
    manual = FaultMap.model_validate({"findings": {"cylinder_hot": {"limit": 45}}})
    assert logs.diagnosed(log_with(HOT), events=declared, fault_map=manual).alert_days[-1].day == day(49)


@pytest.mark.parametrize("start", [0, 42])
def test_a_limit_from_the_manual_holds_before_the_baseline_and_after_it(start):
    sound = log_with()
    most = round(1.02 * sound.blocks[DROP].max())
    manual = FaultMap.model_validate({"faults": {COOLER: {"absolute_limit": most}}})
    assert logs.diagnosed(sound, fault_map=manual).alerts == []
    result = logs.diagnosed(log_with(Fault(COOLER, day(start), size=3)), fault_map=manual)
    assert [(fault, severity) for fault, _, _, severity in result.alerts] == [(COOLER, "act")]
    assert result.alert_days[-1].action_limit == most
    assert result.alerts[0][2] <= day(start + 3)


def test_a_coolers_temperature_difference_has_a_limit_without_any_reference():
    result = logs.diagnosed(log_with(Fault("air_cooler_water_side_fouling", day(0), size=3), days=10))
    assert [each[0] for each in result.alerts] == ["air_cooler_water_side_fouling"]
    assert "past the limit of 21" in result.alert_days[-1].evidence


def test_a_baseline_that_drifts_is_reported():
    assert logs.diagnosed(log_with()).fits["baseline_drift"].count() == 0
    fits = logs.diagnosed(log_with(Fault(COOLER, day(0), 60))).fits.drop_nulls("baseline_drift")
    assert set(fits["signal"]) == {DROP}
    assert fits["baseline_drift"].min() > 0


@pytest.mark.parametrize("strokes", [2, 4])
def test_the_price_of_a_change_agrees_with_the_published_factors(strokes):
    engine = sound_engine(strokes, False, np.array([0.75]))
    assert extra_fuel(*engine, {"water_c": 10})[0] == pytest.approx([0.006, 0.0041])
    # The guides' factor for the inlet pressure, 0.02% for 10 mbar, has no part in the fit.
    assert 0.00005 < extra_fuel(*engine, {"filter": 102 / 45})[0, 0] < 0.0006
    assert (extra_fuel(*engine, {"turbine": -0.03}) > 0.001).all()
