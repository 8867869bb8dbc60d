from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import logs
from fleets import day
from watchkeeper.evaluation.samples import cleaned_sample
from watchkeeper.models.detection.ewma import ewma
from watchkeeper.models.detection.monitors import BALANCE, monitors_for
from watchkeeper.models.detection.settings import DeclaredMonitor, DetectionSettings
from watchkeeper.models.detection.state import State
from watchkeeper.models.detection.walk import Detector
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship, two_stroke
from watchkeeper.transforms.history import Event, History

SHIP = Ship("a", 31, 130, two_stroke(5), step_seconds=300)
DROP, ALARMED = "air_cooler_pressure_drop_mmwc", pl.col("state") != "normal"


@cache
def blocks_with(*faults, days=SHIP.days):
    return cleaned_sample(SHIP.engine, simulate(replace(SHIP, faults=faults, days=days)).readings).cleaned.blocks


def walked(blocks, *events, engine=SHIP.engine, baseline=SHIP.baseline, declared=None):
    return logs.walked(blocks, engine, History(baseline, events), day(0), blocks["day"].max(), declared=declared)


def after(number):
    return pl.col("day") >= day(number)


@settings(max_examples=30)
@given(st.integers(0, 999), st.floats(0.003, 0.9), st.integers(1, 700))
def test_ewma_is_the_papers_recursion(seed, smoothing, points):
    rng = np.random.default_rng(seed)
    residuals = np.where(rng.random(points) < 0.2, np.nan, rng.normal(size=points))
    q, plain = 1.5, []
    for r in residuals:
        q = q if np.isnan(r) else smoothing * r + (1 - smoothing) * q
        plain.append(q)
    assert ewma(residuals[None], np.array([smoothing]), np.array([1.5]))[0] == pytest.approx(plain, abs=1e-9)


def test_a_healthy_engine_is_quiet_and_is_refitted_daily():
    ours = walked(blocks_with())
    assert ours.flags.filter(ALARMED).height <= 2
    assert (ours.fits["trained_through"] < ours.fits["day"]).all()
    assert ours.fits["trained_through"].n_unique() > 40
    assert (
        ours.flags.filter(basis="baseline")
        .join(ours.fits, ["day", "signal", "cylinder"], how="anti", nulls_equal=True)
        .is_empty()
    )


@pytest.mark.parametrize("stop", [40, 90])
def test_a_walk_goes_on_from_its_checkpoint_as_if_it_had_never_stopped(stop):
    blocks, monitors = blocks_with(), monitors_for(SHIP.engine, {})
    given = SHIP.engine, monitors, History(SHIP.baseline), DetectionSettings()
    first = Detector(*given)
    whole = first.walk(blocks, blocks.clear(), day(0), day(100), [day(stop)])
    state = State.from_bytes(first.checkpoints[day(stop)])
    needed = blocks.filter(pl.col("day") >= state.needs_blocks_from(day(stop + 1)))
    for rest, expected in zip(
        Detector(*given, state).walk(needed, blocks.clear(), day(stop + 1), day(100)), whole, strict=True
    ):
        assert_frame_equal(rest, expected.filter(after(stop + 1)), rel_tol=1e-9)


def test_slow_drift_stays_in_the_residual():
    flags = walked(blocks_with(Fault("turbocharger_fouling", day(65), 190, 0.5), days=255)).flags
    late = flags.filter(after(240), signal="scav_air_pressure_bar")
    assert late["residual"].sum() / late["expected"].sum() < 0.8 * -0.045 * 183 / 190
    assert set(late["state"]) <= {"degraded", "failed"}


@pytest.mark.parametrize(("name", "size"), [("cylinder_hot", 30), ("cylinder_cold", -30)])
def test_a_step_flags_its_own_cylinder_at_once(name, size):
    flags = walked(blocks_with(Fault(name, day(80), cylinder=4))).flags.filter(after(80))
    assert set(flags.filter(ALARMED)["cylinder"]) == {4}
    assert flags.filter(ALARMED)["day"].min() == flags["day"].min()
    assert flags.filter(signal="exhaust_temp_c", cylinder=4)["residual"].mean() == pytest.approx(
        size * (0.76 + 0.004 * flags["load_pct"].mean()), abs=2
    )


def test_a_gross_deviation_flags_within_two_blocks_and_a_lone_one_does_not():
    blocks = blocks_with()
    chosen = blocks.filter(after(100), "steady")["ts"][20:22]
    for times, found in ((chosen, [(chosen[1].date(), 3)]), (chosen[:1], [])):
        flags = walked(
            blocks.with_columns(pl.col("exhaust_temp_3_c") + 100 * pl.col("ts").is_in(times.implode()))
        ).flags
        assert flags.filter(ALARMED, cylinder=3).select("day", "cylinder").unique().rows() == found
        assert flags.filter("past_limit").select("day", "cylinder").rows() == found


def test_a_new_load_is_not_assessed_until_it_is_learnt():
    blocks = blocks_with()
    usual = blocks.filter(after(0), ~after(60))["load_pct"].median()
    result = walked(blocks.filter(after(60) | ((pl.col("load_pct") - usual).abs() < 3)))
    assert "outside the range that the model has learnt" in result.unassessed["reason"]
    assert result.flags.filter(ALARMED).is_empty()
    assert result.flags.filter(after(100), signal=DROP).height > 0.9 * blocks.filter(after(100))["day"].n_unique()


def test_a_poor_model_judges_nothing_but_siblings_still_do():
    blocks = blocks_with(Fault("cylinder_hot", day(100), cylinder=2))
    mixture = pl.Series(np.random.default_rng(0).normal(0, 40, 200)).gather((blocks["day"] - day(0)).dt.total_days())
    result = walked(blocks.with_columns(pl.col(SHIP.engine.exhaust_channels) + mixture))
    assert set(result.unassessed.filter(after(60), signal="exhaust_temp_c")["reason"]) >= {"the model is poor"}
    assert result.flags.filter(ALARMED, basis="baseline").select("signal", "cylinder").unique().rows() == [(BALANCE, 2)]
    # The limit check is not switched off by a poor model, and allows for the scatter that it has seen.
    assert result.flags.filter("past_limit")["residual"].min() > 80


@pytest.mark.parametrize("since", [0, 70])
@pytest.mark.parametrize(
    "lost", [["air_inlet_temp_c", "cooling_water_inlet_temp_c"], [DROP], ["exhaust_temp_2_c"], ["shaft_speed_rpm"]]
)
def test_a_missing_channel_raises_no_flag_and_the_rest_go_on(lost, since):
    blocks = blocks_with(Fault("air_filter_fouling", day(90), 30))
    flags = walked(blocks.with_columns(pl.when(~after(since)).then(name) for name in lost)).flags
    assert flags.filter(ALARMED, ~after(90)).is_empty()
    assert flags.filter(signal="air_filter_pressure_drop_mmwc")["state"][-1] == "failed"
    assert flags.filter(ALARMED, signal=BALANCE).is_empty()


def test_without_a_scavenge_pressure_sensor_the_other_tests_use_power():
    blocks = blocks_with(Fault("air_filter_fouling", day(90), 30))
    flags = walked(blocks.with_columns(scav_air_pressure_bar=pl.lit(None, pl.Float64))).flags
    assert flags.filter(ALARMED, ~after(90)).is_empty()
    assert flags.filter(signal="air_filter_pressure_drop_mmwc")["state"][-1] == "failed"


def test_maintenance_restarts_the_air_paths_charts_only():
    cooler = Fault("air_cooler_air_side_fouling", day(70), size=0.2, repaired=day(100))
    blocks = blocks_with(cooler, Fault("cylinder_hot", day(70), cylinder=1))
    work = blocks.filter(after(100))["day"].min()
    flags = walked(blocks, Event("a", work, "maintenance", "air_cooler")).flags.filter(day=work)
    assert flags.filter(signal=DROP)["slow_ewma"].item() == pytest.approx(
        flags.filter(signal=DROP)["residual"].item(), abs=0.2
    )
    assert_frame_equal(flags.filter(signal=BALANCE), walked(blocks).flags.filter(day=work, signal=BALANCE))


def test_a_model_that_was_poor_in_the_baseline_is_tried_again():
    name, blocks = "air_filter_pressure_drop_mmwc", blocks_with(Fault("air_filter_fouling", day(115), 10))
    noise = pl.Series(np.random.default_rng(0).normal(0, 0.5, 200)).gather((blocks["day"] - day(0)).dt.total_days())
    result = walked(blocks.with_columns(pl.col(name) * (1 + noise * ~after(60))))
    assert result.unassessed.filter(after(61), signal=name)["reason"][0] == "the model is poor"
    assert result.fits.filter(signal=name)["usable"][[0, -1]].to_list() == [False, True]
    assert result.flags.filter(signal=name)["state"][-1] == "failed"


def test_a_silent_sensor_does_not_keep_the_others_from_learning():
    blocks = blocks_with().with_columns(pl.when(~after(70)).then("exhaust_temp_2_c"))
    fits = walked(blocks).fits.filter(pl.col("day") == pl.max("day"), signal="exhaust_temp_c")
    assert (fits["trained_through"] > day(120)).to_list() == [True, False, True, True, True]


def test_rebaseline_learns_a_new_normal_and_exclude_keeps_a_period_out():
    blocks = blocks_with(Fault("cylinder_hot", day(70), cylinder=1))
    renewed = walked(blocks, Event("a", day(72), "rebaseline", "cylinder_1", until=day(100)))
    assert renewed.flags.filter(ALARMED, after(72)).is_empty()
    assert renewed.fits.filter(after(101), cylinder=1)["trained_from"].min() >= day(72)
    excluded = walked(blocks, Event("a", day(70), "exclude", until=day(200)))
    assert excluded.flags.filter(after(70)).is_empty()
    assert set(excluded.unassessed.filter(after(70))["reason"]) == {"excluded by an event"}


def test_without_a_baseline_the_first_weeks_at_sea_serve():
    blocks = blocks_with()
    first_days = dict(walked(blocks, baseline=None).flags.group_by("basis").agg(pl.min("day")).rows())
    running_days = blocks["day"].unique().sort()
    assert first_days == {"earlier days": running_days[10], "baseline": running_days[30]}


def test_a_declared_monitor_finds_its_fault():
    oil = (
        2.5
        + pl.col("shaft_speed_rpm") / 200
        + pl.Series(np.random.default_rng(0).normal(0, 0.01, blocks_with().height))
    )
    engine = replace(SHIP.engine, extra_channels=("lube_oil_pressure_bar",))
    declared = {"lube_oil_pressure_bar": DeclaredMonitor(predictors=("shaft_speed_rpm", "cooling_water_inlet_temp_c"))}
    flags = walked(
        blocks_with().with_columns(lube_oil_pressure_bar=oil - 0.3 * after(100)), engine=engine, declared=declared
    ).flags
    assert set(flags.filter(ALARMED)["signal"]) == {"lube_oil_pressure_bar"}
    assert day(100) <= flags.filter(ALARMED)["day"].min() <= day(105)


@pytest.mark.parametrize("cylinders", [1, 2, 20])
def test_any_number_of_cylinders(cylinders):
    ship = replace(SHIP, days=50, engine=two_stroke(cylinders), faults=(Fault("cylinder_hot", day(40), cylinder=1),))
    blocks = cleaned_sample(ship.engine, simulate(ship).readings).cleaned.blocks
    flags = walked(blocks, engine=ship.engine, baseline=(day(0), day(29))).flags
    assert set(flags.filter(ALARMED)["cylinder"].drop_nulls()) == {1}
