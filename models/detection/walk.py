"""One engine's days in order: judge each day with yesterday's models, and then learn from it."""

from collections.abc import Container, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from watchkeeper.models.detection import checkpoint
from watchkeeper.models.detection.chart import Chart
from watchkeeper.models.detection.events import apply_events
from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.fitting import BaselineFitter, compute_scores
from watchkeeper.models.detection.monitors import Concern, Monitor
from watchkeeper.models.detection.prior import Prediction, Prior
from watchkeeper.models.detection.reference import Reference
from watchkeeper.models.detection.scale import residual_of
from watchkeeper.models.detection.set_point import (
    DIFFERENCE,
    SET_POINT,
    SetPoint,
    compute_air_temperatures,
)
from watchkeeper.models.detection.settings import DetectionSettings
from watchkeeper.models.detection.signals import Blocks, Mask, Siblings, expand_to_sensors
from watchkeeper.models.detection.state import State
from watchkeeper.models.detection.tables import Tables, as_tables
from watchkeeper.models.limits.check import LimitCheck, ShopTest, Verdict
from watchkeeper.models.limits.comparison import Readings
from watchkeeper.models.limits.flags import merge_verdict
from watchkeeper.transforms.channels import Engine
from watchkeeper.transforms.history import History
from watchkeeper.transforms.status import Basis, Excuse


class ChartedDay(NamedTuple):
    flags: dict[str, Any]  # by monitor, like the last
    measured: Array  # by monitor and block, like the next three. NaN where it is not to be learnt.
    expected: Array
    is_measured: Mask
    is_sure: Mask
    is_unconfirmed: Mask


class Detector:
    def __init__(
        self,
        engine: Engine,
        monitors: Sequence[Monitor],
        history: History,
        settings: DetectionSettings,
        state: State | None = None,
        concerns: Sequence[Concern] = (),
        shop_test: pl.DataFrame | None = None,
    ) -> None:
        self.engine, self.monitors, self.history, self.settings = engine, monitors, history, settings
        self.state = state or State.blank(monitors, history, SetPoint.from_shop_test(shop_test, engine))
        self.chart, self.siblings = Chart(monitors, settings, self.state.chart), Siblings(monitors)
        self.concerns, self.shop_test = concerns, shop_test
        self.fitter = BaselineFitter(monitors, concerns, settings, self.state, self.chart, self.siblings)
        self._build_references()
        if state is None:
            self.chart.assume(self.prior.knee, self.prior.usual_doubt())
        self.checkpoints: dict[date, bytes] = {}

    def walk(
        self, rows: pl.DataFrame, minutes: pl.DataFrame, first: date, last: date, remember: Container[date] = ()
    ) -> Tables:
        """`rows` are steady readings from `state.needs_blocks_from(first)` on, and `minutes` are rapid changes."""
        temperatures, records = compute_air_temperatures(rows, self.engine), []
        blocks, readings = self._build_inputs(rows, minutes, first)
        for day in (first + timedelta(number) for number in range((last - first).days + 1)):
            apply_events(day, self.history, self.monitors, self.state, self.chart)
            if len(blocks.day[today := blocks.find_rows(day, day)]):
                if self._update_set_point(temperatures[today]):
                    blocks, readings = self._build_inputs(rows, minutes, first)
                self.fitter.fit_due_baselines(blocks, day)
                records.append(self._judge_and_learn(blocks[today], readings.select_day(day), day))
            if day in remember:
                self.checkpoints[day] = checkpoint.pack(self.state)
        return as_tables(records, self.monitors, self.settings)

    def _build_references(self) -> None:
        """Build the shop test's curves and the limit check, both of which depend on the charge air's set point."""
        set_point, reference = self.state.set_point, None
        self.adjusted_monitors = monitors = set_point.adjust_monitors(self.monitors)
        if self.shop_test is not None:
            reference = Reference(set_point.adjust_rows(self.shop_test, self.engine), self.engine, monitors)
        self.prior = Prior(monitors, reference, self.concerns, self.state.prior)
        self.limits = LimitCheck(self.engine, monitors, self.concerns, self.state.limits)

    def _build_inputs(self, rows: pl.DataFrame, minutes: pl.DataFrame, first: date) -> tuple[Blocks, Readings]:
        rows, minutes = (self.state.set_point.adjust_rows(each, self.engine) for each in (rows, minutes))
        given = self.engine, self.adjusted_monitors, self.history
        return Blocks.of(rows, *given), Readings.from_frames(rows.filter(pl.col("day") >= first), minutes, *given)

    def _update_set_point(self, temperatures: Array) -> bool:
        """Return whether the set point changed, which it cannot once the air path has a model."""
        state, symptoms = self.state, np.flatnonzero(self.chart.symptom)
        state.set_point.is_final |= bool(state.expectations.get_modelled(len(self.monitors))[symptoms].any())
        if state.set_point.is_final or not state.set_point.update_value(temperatures):
            return False
        # The sound days were kept against the water as it was logged.
        state.limits.sound_days.reduce_weight(symptoms.tolist())
        coolers = [index for index, each in enumerate(self.monitors) if each.entry == DIFFERENCE]
        state.limits.sound_days.reduce_weight(coolers, 0)
        self.chart.restart(self.chart.symptom)
        self._build_references()
        return True

    def _judge_and_learn(self, blocks: Blocks, readings: Readings, day: date) -> dict[str, Any]:
        """Returns the day's record, for `as_tables`."""
        state, shop_test = self.state, self.prior.predict(blocks)
        verdict = self._check_limits(readings, shop_test, day)
        record: dict[str, Any] = state.expectations.described(blocks)
        record |= {name: np.array([getattr(each, name) for each in state.baselines]) for name in ("trained", "drift")}
        record |= {"scores": state.scores.copy(), "fit_predictors": record["predictors"]}
        has_model = record["degree"] > 0
        by_test = self.prior.in_shop_test & ~has_model & ~state.prior.waived
        if by_test.any():
            record["predictors"] = np.where(by_test, self.prior.predictors(blocks), record["predictors"])
        charted = self._advance_charts(blocks, shop_test, by_test, record["predictors"])
        record |= charted.flags
        sigmas, judged = self.settings.sigmas * record["slow_ewma"] / record["slow_limit"], record["hours"] > 0
        flags, is_withheld = merge_verdict(record, verdict, self.monitors, has_model)
        record |= flags

        measured = np.where(is_withheld[:, None], np.nan, charted.measured)
        self.prior.learn(blocks, measured, shop_test.tested, np.where(by_test & judged, sigmas, np.nan))
        healthy = has_model & ~is_withheld & (np.abs(sigmas) <= self.settings.sigmas)
        if (healthy | ~has_model)[state.correlation.members].all():
            state.correlation.add(state.chart.last_day / np.where(healthy & judged, state.chart.model_noise, np.nan))
        state.scores += compute_scores(blocks, measured, charted.expected, charted.is_sure & healthy[:, None])
        usable, held = np.asarray((charted.is_measured & blocks.predictable).any(axis=1)), self.prior.held()
        is_unsound = verdict.is_exceeded | (verdict.is_followed & verdict.is_outside & ~verdict.is_standing_alert)
        is_unsound = expand_to_sensors(self.monitors, is_unsound)
        self._learn(blocks, measured, day, usable, held, is_unsound)
        self.limits.learn_day(readings, verdict, held | (judged & (np.abs(sigmas) > self.settings.sigmas)))

        is_measured, is_held = charted.is_measured.any(axis=1), (held | is_unsound) & ~has_model
        excuses: dict[Excuse, Any] = {
            Excuse.TOO_WIDE: record["is_too_wide"],
            Excuse.EXCLUDED: [self.history.excludes(day, each.component, each.sensor) for each in self.monitors],
            Excuse.HELD: is_held & is_measured & ~by_test,
            Excuse.BEFORE_BASELINE: ~held & ~by_test & [day.toordinal() < each.since for each in state.baselines],
            Excuse.NOT_MEASURED: ~is_measured & blocks.steady.any(),
            Excuse.UNCONFIRMED: charted.is_unconfirmed | verdict.is_pending,
            Excuse.NO_STEADY_RUNNING: ~usable,
            Excuse.LEARNING: ~has_model,
            Excuse.POOR: ~record["usable"],
        }
        suffixes = np.where([each.is_controlled for each in self.adjusted_monitors], f", {SET_POINT}", "")
        return record | {
            "day": np.full(len(usable), np.datetime64(day)),
            "reason": np.select(list(excuses.values()), [each.value for each in excuses], Excuse.OUT_OF_RANGE.value),
            "predictors": np.strings.add(record["predictors"], suffixes),
            "heard": (is_held & is_measured) | held | [each.days > 0 or each.is_poor for each in state.baselines],
            "held": is_held,
            "gathered": np.array([(each.days, each.until) for each in state.baselines]),
            "day_mean": verdict.measured,
            "earlier_mean": verdict.expected,
            "level": state.limits.standing.level.copy(),
            "correlation": state.correlation.matrix(),
        }

    def _check_limits(self, readings: Readings, shop_test: Prediction, day: date) -> Verdict:
        state, has_model = self.state, self.state.expectations.get_modelled(len(self.monitors))
        tested = np.where(state.prior.waived[:, None], np.nan, shop_test.tested)
        given = ShopTest(tested, shop_test.tolerance) if self.prior.reference else None
        is_vouched = self.prior.in_shop_test | (self.history.baseline is not None)
        verdict = self.limits.check_day(readings, given, is_vouched, has_model)
        if verdict.has_recovered.any():
            repaired = expand_to_sensors(self.monitors, verdict.has_recovered)
            state.restart_baselines(np.flatnonzero(repaired).tolist(), day + timedelta(1))
            self.chart.restart(repaired)
        return verdict

    def _advance_charts(
        self, blocks: Blocks, shop_test: Prediction, by_test: Mask, predictors: NDArray[np.str_]
    ) -> ChartedDay:
        """Chart the day against each monitor's own model, or against the shop test where `by_test` is set."""
        state, chart = self.state, self.chart
        expected, doubt = state.expectations.predict(blocks)
        expected[by_test], doubt[by_test] = shop_test.expected[by_test], shop_test.doubt[by_test]
        measured = self.siblings.compare(blocks, expected)
        is_measured = ~np.isnan(measured)
        residual, sure = residual_of(measured, expected, state.chart.knee), chart.can_judge(doubt)
        switched = state.expectations.switched(blocks, np.where(sure, residual - state.chart.slow[:, None], np.nan))
        waiting = chart.unconfirmed(np.where(sure & ~switched, residual, np.nan))
        measured[waiting | switched] = residual[waiting | switched] = np.nan
        is_poor = chart.is_poor() | [each.is_poor for each in state.baselines]
        unseen = np.array([each.unseen(used) for each, used in zip(self.monitors, predictors, strict=True)])
        values = {"measured": measured, "expected": expected, "shop_test": shop_test.tested}
        flags: dict[str, Any] = chart.advance(blocks, residual, doubt, sure, unseen, values)
        flags["shop_test"] = np.where(flags["hours"] > 0, flags["shop_test"], np.nan)
        basis = np.where(by_test, Basis.SHOP_TEST.value, Basis.BASELINE.value)
        flags |= {"hours": flags["hours"] * ~is_poor, "usable": ~is_poor, "basis": basis}
        return ChartedDay(flags, measured, expected, is_measured, sure, np.asarray(waiting.any(axis=1)))

    def _learn(self, blocks: Blocks, measured: Array, day: date, usable: Mask, held: Mask, is_unsound: Mask) -> None:
        baselines = self.state.baselines
        for index in self.state.expectations.learn(blocks, measured, self.state.chart.slow):
            baselines[index].learnt(day)
        for index in np.flatnonzero(held & ~is_unsound).tolist():
            baselines[index].put_off(day)
        for index in np.flatnonzero(is_unsound).tolist():
            baselines[index].exclude_days([day])
        for index in np.flatnonzero(usable & ~is_unsound).tolist():
            baselines[index].gather(day)
