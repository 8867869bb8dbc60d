"""The limit check. No baseline, mode or event switches it off.

A reading is past its limit where it differs from a reference, towards a fault, by more than

    threshold = √(limit for action² + allowance²)

The references are the engine's earlier sound days and its shop test, and the allowance is how far a sound engine may
lie from each. A stated limit has no allowance. A few readings in a row past a limit are an exceedance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import LOAD, Concern, Monitor
from watchkeeper.models.detection.scale import compute_weighted_means
from watchkeeper.models.detection.signals import Mask
from watchkeeper.models.limits.comparison import Comparator, Comparison, Readings
from watchkeeper.models.limits.sound_days import SoundDays
from watchkeeper.models.limits.standing import SIGNS, StandingLevels
from watchkeeper.transforms.channels import POWER, SCAVENGE, SPEED, Engine
from watchkeeper.transforms.status import Basis

RUN_LENGTH = 3  # readings in a row past a limit. Two steady blocks of a fast log are enough.
RECURRENCE_COUNT, RECURRENCE_DECAY = 2.2, 0.85  # of shorter runs of two readings, which fade by this each running day
CONTROL_SHARE = 0.6  # of the limit for action: the narrowest control limit of a day that is judged without a model
ALARM_RATIO = 1.5  # the least by which an alarm lies outside the control limit that is published for it
PROVISIONAL_DAYS = 10  # sound running days, after which a monitor without a model is judged provisionally
FOLLOW_UP_DAYS = 20  # running days after the last sign of an exceedance, so that its alert can close
LOAD_CHANNELS = {SPEED, POWER, SCAVENGE}


@dataclass
class LimitState:
    """By monitor."""

    sound_days: SoundDays
    standing: StandingLevels
    run_length: NDArray[np.int64]  # of the readings past a limit at the end of the last day
    recent_runs: Array
    follow_up_days: NDArray[np.int64]
    was_outside: Mask  # its control limit, on its last day

    @classmethod
    def create_blank(cls, size: int) -> LimitState:
        day_count, run_length, follow_up_days = np.zeros((3, size), np.int64)
        references = SoundDays(day_count), StandingLevels.create_blank(size)
        return cls(*references, run_length, np.zeros(size), follow_up_days, np.zeros(size, bool))

    def accept_levels(self, indices: list[int], is_new_sensor: Mask) -> None:
        """Apply a rebaseline. The old days still bound a gross change, unless the signal had already left them."""
        self.sound_days.reduce_weight([each for each in indices if is_new_sensor[each] or self.was_outside[each]], 0)
        self.sound_days.reduce_weight(indices)
        self.standing.accept_levels(indices)
        self.was_outside[indices] = False


class ShopTest(NamedTuple):
    """By monitor and block of one day, in the signal's unit."""

    value: Array
    tolerance: Array


class Alarms(NamedTuple):
    """By monitor and row, except for the last."""

    rows: Mask  # of an exceedance, or of a standing level that alerts
    expected: Array
    basis: NDArray[np.str_]
    is_sound: Mask  # within the limit from the earlier days
    is_exceeded: Mask


class DayMeans(NamedTuple):
    measured: Array
    expected: Array
    control_limit: Array
    hours: Array
    load_pct: Array


@dataclass(frozen=True)
class Verdict:
    """By monitor. The values are means over the readings past a limit, or over the day where there are none."""

    measured: Array
    expected: Array
    control_limit: Array  # in the signal's unit
    hours: Array
    load_pct: Array
    action_limit: Array  # on the monitor's scale, and infinite where it has none
    basis: NDArray[np.str_]
    predictors: NDArray[np.str_]
    is_exceeded: Mask
    is_pending: Mask  # the day ended on a run of readings past a limit that is still too short
    is_outside: Mask  # towards a fault, and beyond the control limit
    is_followed: Mask  # it had an alarm lately
    is_provisional: Mask  # it has enough sound days to be judged without a model
    is_standing_alert: Mask  # past a rule of thumb, with nothing to vouch for that level
    has_recovered: Mask  # a standing level has gone today, so the days before are no baseline
    sound_readings: Array  # by monitor and row, and NaN where past the limit


class LimitCheck:
    def __init__(
        self, engine: Engine, monitors: Sequence[Monitor], concerns: Sequence[Concern], state: LimitState
    ) -> None:
        self.state, size = state, len(monitors)
        # By direction (high, low) and monitor, with a last axis for the rows. NaN where there is none.
        self.limit, self.stated, self.rule = np.full((3, 2, size, 1), np.nan)
        for index, monitor in enumerate(monitors):
            # The engine model has no weather effect for a user's own monitor that depends on more than the load.
            is_comparable = not monitor.declared or LOAD_CHANNELS.issuperset(monitor.predictors)
            for concern in (each for each in concerns if each.signal == monitor.signal):
                side = int(concern.sign < 0), index
                self.limit[side] = abs(concern.deviation) if concern.deviation and is_comparable else np.nan
                (self.stated if concern.is_stated else self.rule)[side] = concern.limit
        self.size = np.nan_to_num(np.fmin(*self.limit))  # by monitor, and 0 where it has no limit
        sign = np.where(np.isnan(self.limit[0, :, 0]), -1, 1)
        self.comparator = Comparator(engine, monitors, self.size[:, 0], sign, state.sound_days)
        self.is_relative, self.is_symptom = self.comparator.is_relative, self.comparator.is_symptom
        self.is_sibling = np.array([each.kind == "siblings" for each in monitors])
        self.in_air_path = np.array([each.in_air_path for each in monitors])
        self.is_watched = ~np.isnan(self.limit[..., 0])
        self.can_be_provisional = self.is_watched.any(axis=0) & [each.natural_high is None for each in monitors]
        self.gross = np.array([each.gross for each in monitors])

    def check_day(self, readings: Readings, shop_test: ShopTest | None, is_vouched: Mask, has_model: Mask) -> Verdict:
        """`is_vouched` marks the monitors whose first level a stated baseline or a shop test vouches for."""
        state, own = self.state, self.comparator.compare_readings(readings)
        steady_hours = readings.rows.hours * readings.rows.steady
        change = compute_weighted_means(
            np.abs(own.measured - own.expected) / self._get_scale(own.expected), steady_hours
        )
        has_changed = change > CONTROL_SHARE * self.size[:, 0]
        standing = state.standing.track_day(self.rule, own.measured, steady_hours, has_changed, has_model)
        own.expected[standing.has_recovered] = np.nan
        found = self._find_alarms(readings, own, shop_test, standing.alert_rows & ~is_vouched[:, None])
        is_alarm, values = (
            np.asarray(found.rows.any(axis=1)),
            self._fill_unknown_values(own._replace(expected=found.expected)),
        )
        is_pending = (state.run_length > 0) & ~is_alarm

        selected = self._select_rows(readings, found) & ~np.isnan(values.measured - values.expected)
        selected &= found.is_sound | (is_alarm | state.was_outside)[:, None]  # a lone reading may be a spike
        day = self._summarize_day(readings, selected, values, is_alarm)
        residual = day.measured - day.expected
        is_outside = is_alarm | (self._compute_excess(residual) > day.control_limit)
        # In a slow log, a day of one or two readings waits for the next day to confirm that it is outside.
        is_confirmed = (np.abs(residual) <= day.control_limit) | (selected.sum(axis=1) >= RUN_LENGTH)
        is_confirmed = is_alarm | state.was_outside | (is_confirmed & ~is_pending)
        return Verdict(
            *day._replace(hours=day.hours * is_confirmed),
            action_limit=np.where(self.size > 0, self.size, np.inf)[:, 0],
            basis=found.basis[np.arange(len(is_alarm)), selected.argmax(axis=1)],
            predictors=self.comparator.describe_predictors(readings),
            is_exceeded=found.is_exceeded,
            is_pending=is_pending,
            is_outside=is_outside,
            is_followed=self._advance_follow_up(is_alarm, is_outside, np.asarray(selected.any(axis=1))),
            is_provisional=(state.sound_days.day_count >= PROVISIONAL_DAYS) & self.can_be_provisional,
            is_standing_alert=is_alarm & ~found.is_exceeded,
            has_recovered=standing.has_recovered,
            sound_readings=np.where(found.is_sound, own.measured, np.nan),
        )

    def learn_day(self, readings: Readings, verdict: Verdict, is_suspect: Mask) -> None:
        """Add the day to the sound days, except for the monitors that `verdict` or `is_suspect` puts in doubt."""
        self.state.sound_days.reduce_weight(np.flatnonzero(verdict.has_recovered).tolist(), 0)
        is_unsound = (verdict.is_outside & ~verdict.is_standing_alert) | is_suspect
        is_unsound |= self.is_symptom & (verdict.is_exceeded & self.in_air_path).any()
        self.comparator.learn_readings(readings, np.where(is_unsound[:, None], np.nan, verdict.sound_readings))

    def _find_alarms(self, readings: Readings, own: Comparison, shop_test: ShopTest | None, past_rule: Mask) -> Alarms:
        """Compare with each reference in turn. The order of precedence is: absolute limit, earlier days, shop test."""
        measured, expected = own.measured, own.expected.copy()
        basis = np.full(measured.shape, Basis.EARLIER_DAYS.value)
        is_past = past_own = self._find_past_limit(measured, expected, own.allowance)
        if shop_test is not None:
            tested, allowance = self._align_shop_test(readings, shop_test)
            past_test = self._find_past_limit(measured, tested, allowance) & ~past_own
            expected[past_test], basis[past_test], is_past = tested[past_test], Basis.SHOP_TEST, past_own | past_test
        past_stated = (SIGNS * (measured - self.stated) > 0).any(axis=0)
        is_exceeded, in_run = self._count_runs(is_past | past_stated, ~np.isnan(measured), readings.is_dense)
        past_stated, past_rule = past_stated & is_exceeded[:, None], past_rule & ~is_exceeded[:, None]
        for past, bounds in ((past_stated, self.stated), (past_rule, self.rule)):
            if past.any():
                expected[past], basis[past] = self._compute_sound_values(measured, bounds)[past], Basis.LIMIT
        return Alarms((in_run & is_exceeded[:, None]) | past_rule, expected, basis, ~past_own, is_exceeded)

    def _fill_unknown_values(self, values: Comparison) -> Comparison:
        """An alert that has no reference is followed on the readings as they are, so that it can close."""
        is_unknown = np.isnan(values.expected) & (self.state.follow_up_days > 0)[:, None]
        expected = np.where(is_unknown, values.measured, values.expected)
        return Comparison(values.measured, expected, np.where(is_unknown, self.size, values.allowance))

    def _advance_follow_up(self, is_alarm: Mask, is_outside: Mask, is_judged: Mask) -> Mask:
        """Return the monitors that are followed. An alert in the air path may rest on any test, so all of those are."""
        state, was_followed = self.state, self.state.follow_up_days > 0
        is_renewed = is_alarm | (is_outside & was_followed)
        is_renewed |= self.in_air_path & (is_renewed & self.in_air_path).any()
        state.was_outside = np.where(is_judged, is_outside, state.was_outside)
        state.follow_up_days = np.where(is_renewed, FOLLOW_UP_DAYS, (state.follow_up_days - is_judged).clip(0))
        return is_renewed | was_followed

    def _align_shop_test(self, readings: Readings, shop_test: ShopTest) -> tuple[Array, Array]:
        tested, tolerance = np.full((2, *readings.nominal.shape), np.nan)
        tested[:, readings.is_block], tolerance[:, readings.is_block] = shop_test
        return tested, np.hypot(tolerance / self._get_scale(tested), self.comparator.unsteady * ~readings.rows.steady)

    def _select_rows(self, readings: Readings, found: Alarms) -> Mask:
        """Return the rows that speak for each monitor's day: those of its alarm, or else all blocks.

        The air path's tests are read together, so all of them report on the rows in which any was past its limit.
        """
        in_fault = found.rows[found.is_exceeded & self.in_air_path].any(axis=0)
        others = np.where(self.is_symptom[:, None] & in_fault.any(), in_fault, readings.is_block)
        return np.where(found.rows.any(axis=1, keepdims=True), found.rows, others)

    def _compute_excess(self, residual: Array) -> Array:
        """By monitor: the part of `residual` that lies towards a fault."""
        return np.asarray((SIGNS[..., 0] * residual * self.is_watched).max(axis=0))

    def _get_scale(self, expected: Array) -> Array:
        return np.where(self.is_relative[:, None], np.abs(expected) + 1e-12, 1)

    def _find_past_limit(self, measured: Array, expected: Array, allowance: Array) -> Mask:
        """A sibling that moves towards the others is recovering, however far it moves."""
        is_past = SIGNS * (measured - expected) / self._get_scale(expected) > np.hypot(self.limit, allowance)
        return np.asarray(is_past.any(axis=0) & ~(self.is_sibling[:, None] & (np.abs(measured) < np.abs(expected))))

    def _compute_sound_values(self, measured: Array, bounds: Array) -> Array:
        """The value that is a gross deviation short of the absolute limit which `measured` is nearest to."""
        gross = SIGNS * self.gross[:, None]
        values = np.where(self.is_relative[:, None], bounds / (1 + gross), bounds - gross)
        high, low = np.nan_to_num(SIGNS * (measured - bounds), nan=-np.inf)
        return np.asarray(np.where(high > low, values[0], values[1]))

    def _count_runs(self, is_past: Mask, is_known: Mask, is_dense: Mask) -> tuple[Mask, Mask]:
        """Return the monitors with an exceedance, and `is_past` without its lone readings."""
        state, count = self.state, is_past.cumsum(axis=1) + self.state.run_length[:, None]
        length = count - np.maximum.accumulate(count * (is_known & ~is_past), axis=1)
        new_runs = (is_past & (length == 2)).sum(axis=1)
        state.run_length = length[:, -1].copy()
        state.recent_runs = state.recent_runs * RECURRENCE_DECAY ** is_known.any(axis=1) + new_runs
        is_long = (is_past & (length >= RUN_LENGTH - is_dense)).any(axis=1)
        is_recurring = (new_runs > 0) & (state.recent_runs >= RECURRENCE_COUNT)
        return is_long | is_recurring, is_past & ((length > 1) | np.roll(length == 2, -1, axis=1))

    def _summarize_day(self, readings: Readings, selected: Mask, values: Comparison, is_alarm: Mask) -> DayMeans:
        """Rows with a narrow control limit count for more. An alarm is outside its control limit while it lasts."""
        hours = readings.rows.hours * selected
        narrowest = np.where(self.size > 0, CONTROL_SHARE * self.size, self.gross[:, None] / 2)
        control = np.hypot(narrowest, np.nan_to_num(values.allowance))
        weight = hours / np.where(is_alarm[:, None], 1, control**2)
        measured, expected = (
            compute_weighted_means(values.measured, weight),
            compute_weighted_means(values.expected, weight),
        )
        scale, residual = self._get_scale(expected[:, None])[:, 0], measured - expected
        # A wider allowance, as at another load, is no sign that a fault has gone.
        persists = self.state.was_outside & (self.state.follow_up_days > 0)
        persists &= self._compute_excess(residual) > narrowest[:, 0] * scale
        control_limit = compute_weighted_means(control, weight) * scale
        control_limit = np.fmin(control_limit, np.where(is_alarm | persists, np.abs(residual) / ALARM_RATIO, np.inf))
        load_pct = compute_weighted_means(readings.rows.predictors[LOAD], weight)
        return DayMeans(measured, expected, control_limit + 1e-12, hours.sum(axis=1), load_pct)
