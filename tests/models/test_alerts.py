import numpy as np
import pytest

from flags import DROP, EXHAUST, FILTER, FUEL, SCAVENGE, SPEED, TEMP, episodes
from fleets import day
from watchkeeper.transforms.history import Event

NOISE = np.random.default_rng(0).normal(0, 0.3, 90)
UNMEASURED = dict.fromkeys((DROP, TEMP, FILTER))


def fouling(days):
    return [{FILTER: max(0, 0.8 * (n - 15)) + NOISE[n]} for n in range(days)]


def test_an_episode_lasts_through_port_and_doubt_then_closes():
    rows = episodes({}, {DROP: 9}, None, None, {DROP: 5}, {DROP: 1}, {DROP: 9}, {DROP: 55}, {}, None, {}, {}, {})
    assert len({row.alert_id for row in rows}) == 1
    assert [row.day for row in rows] == [day(n) for n in range(1, 12)]
    assert [row.severity for row in rows] == ["watch"] * 6 + ["act"] * 5
    assert [row.closed for row in rows] == [False] * 10 + [True]
    assert rows[6].evidence == "air cooler pressure drop 155 mmWC against 100 expected, +55%"


def test_an_alert_closes_when_its_probability_has_gone_though_a_trace_is_left():
    rows = episodes({1: 80}, *[{1: 5}] * 5)
    assert [(row.severity, row.closed) for row in rows] == [("act", False)] * 3 + [("act", True)]


def test_a_new_gross_event_on_an_open_alert_is_news():
    rows = episodes({1: 20}, {1: 22}, {1: 90}, {1: 92}, {}, {1: 90})
    assert [row.worsened for row in rows] == [False, False, True, False, False, True]
    assert len({row.alert_id for row in rows}) == 1


def test_an_episode_changes_its_cause_rather_than_opening_another():
    rows = episodes({EXHAUST: 20}, {EXHAUST: 20, SCAVENGE: -6}, {EXHAUST: 20, SCAVENGE: -6})
    assert [row.fault for row in rows] == ["exhaust_temp_high", "turbocharger_fouling", "turbocharger_fouling"]
    assert len({row.alert_id for row in rows}) == 1


@pytest.mark.parametrize("scavenge", [-3, -2])
def test_an_alert_that_cannot_tell_its_cause_names_the_system_and_what_would_settle_it(scavenge):
    [row] = episodes(UNMEASURED | {SCAVENGE: scavenge, EXHAUST: 16})
    assert row.cause.startswith("Air path: perhaps")
    assert row.probability < 0.7
    assert row.what_to_check.startswith("To settle it, check")
    assert "the air cooler's pressure drop" in row.what_to_check


def test_a_sensors_offset_opens_no_alert_unless_nothing_can_tell_it_from_a_fault():
    assert episodes({SCAVENGE: -3.8, EXHAUST: -5, FUEL: -3.8}) == []
    [row] = episodes(*[UNMEASURED | dict.fromkeys((EXHAUST, SPEED, FUEL)) | {SCAVENGE: -6}] * 7)
    assert "gauge" in row.what_to_check


def test_a_cause_that_is_sure_opens_its_alert_beside_one_that_is_not():
    rows = episodes(*[{FUEL: 17}] * 7, {FUEL: 17, DROP: 20})
    assert [row.component for row in rows if row.day == day(7)] == ["fuel_system", "air_cooler"]


def test_a_new_baseline_closes_its_components_alert():
    rows = episodes({DROP: 20, 1: 30}, {DROP: None, 1: 30}, events=(Event("a", day(1), "rebaseline", "air_cooler"),))
    assert [(row.component, row.closed) for row in rows[2:]] == [("air_cooler", True), ("cylinder_1", False)]


def test_an_excluded_components_alert_is_suspended_and_then_goes_on():
    excluded = (Event("a", day(1), "exclude", "air_cooler", until=day(2)),)
    rows = episodes({DROP: 20}, {DROP: None}, None, {DROP: 20}, events=excluded)
    assert [(row.suspended, row.opened_on) for row in rows] == [(x, day(0)) for x in (False, True, True, False)]


def test_act_means_a_lasting_rise_to_a_limit_within_thirty_days():
    first = next(row for row in episodes(*fouling(60)) if row.severity == "act")
    assert abs((first.day - day(15 + 62 - 30)).days) <= 3
    assert "growing for" in first.evidence


def test_a_step_gets_no_forecast_and_stays_at_watch():
    rows = episodes(*({1: (n >= 20) * (30 + 0.2 * (n - 20)) + 3 * NOISE[n]} for n in range(45)))
    assert {(row.severity, row.days_left) for row in rows} == {("watch", None)}


def test_maintenance_that_had_no_effect_says_so_and_keeps_the_forecast():
    work = (Event("a", day(45), "maintenance", "air_filter"),)
    after, plain = episodes(*fouling(48), events=work)[-1], episodes(*fouling(48))[-1]
    assert after.evidence.endswith("the maintenance of 15 Feb had no effect")
    assert after.days_left == plain.days_left is not None
    assert "no effect" not in episodes(*fouling(45), {}, {}, events=work)[-1].evidence


def test_a_cylinder_that_is_as_far_out_at_rest_points_to_its_thermocouple():
    def evidence(at_rest):
        return episodes({}, {2: 30}, resting=[(0, "exhaust_temp_2_c", 0.0), (1, "exhaust_temp_2_c", at_rest)])[
            0
        ].evidence

    assert "suspect the thermocouple" in evidence(28.0)
    assert "thermocouple" not in evidence(1.0)


def test_one_odd_day_does_not_turn_a_sensors_offset_into_a_fault():
    misread, worn = {SPEED: -4}, {SPEED: -4, SCAVENGE: -3, EXHAUST: 10}
    assert episodes(*[misread] * 8, worn, *[misread] * 3) == []
    assert episodes(*[misread] * 8, *[worn] * 5)[0].fault == "turbocharger_corrosion"
