"""What one cause's own signal says on each day: whether it is there, how large, how long is left, and in what words."""

from dataclasses import dataclass

import numpy as np

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.set_point import SET_POINT
from watchkeeper.models.detection.signals import Mask
from watchkeeper.models.diagnosis.causes import Cause
from watchkeeper.models.diagnosis.evidence import Evidence, recent_peak
from watchkeeper.models.diagnosis.forecast import Forecast, forecast
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.channels import exhaust_channel, signal_label, signal_noun, unit_of
from watchkeeper.transforms.status import Basis

HISTORY_DAYS = 240  # the most that a forecast looks back
LEAD_IN_DAYS = 45  # and the most before its alert opened
RECENT_DAYS = 20
WHOLE_DAY_HOURS = 6  # only such a day can reach a limit by itself
NO_EFFECT = 0.7  # work that leaves this share of a deviation has not helped
EXCURSION_HOURS, RECURRENCE_DAYS = 2, 14  # an exceedance this short holds its alert open this long, as it may recur
CROSSED_SHARE = 0.25  # of a sibling's usual distance from the others, by which it must have passed them
COMPARED_DAYS = 3  # at sea, before the work and after it
ORIGINS = {Basis.SHOP_TEST: " from the shop test", Basis.EARLIER_DAYS: " from its earlier days"}


@dataclass(frozen=True)
class Reading:
    measured: float
    expected: float
    unit: str
    words: str
    at_limit: bool = False
    forecast: Forecast | None = None
    has_leapt: bool = False  # by a gross amount, since it was last judged
    signal: str | None = None
    action_limit: float | None = None
    limit_share: float | None = None


class JitterSymptom:
    def __init__(self, cause: Cause, evidence: Evidence) -> None:
        self.cause = cause
        jitter = self.jitter = evidence.jitter(cause.cylinder)
        self.judged = ~np.isnan(jitter.log_odds)
        self.present = jitter.day_log_odds > 0
        self.gone = (jitter.day_log_odds < -2) | (jitter.log_odds < 0)
        self.ratio = np.zeros(evidence.size)  # it has no control limit
        self.past_limit = self.may_recur = self.is_provisionally_sound = np.zeros(evidence.size, bool)

    def reading(self, today: int, opened: int) -> Reading:
        now, usual = self.jitter.noise_c[today], self.jitter.healthy_noise_c[today]
        return Reading(now, usual, "°C", f"exhaust temperature jitters by {now:.2f} °C against {usual:.2f} usually")


class ChartSymptom:
    def __init__(self, cause: Cause, signal: str, evidence: Evidence) -> None:
        self.cause, self.signal, self.evidence = cause, signal, evidence
        chart = self.chart = evidence.chart(signal, cause.cylinder)
        self.ratio = cause.sign * chart.ratio(gross=cause.is_sudden)
        self.judged = ~np.isnan(self.ratio)
        self.brief = cause.is_sudden & (cause.sign * chart.fast_ewma > chart.fast_limit)
        # A chart remembers, so it is the day's own readings that open an alert, or show a repair.
        today, peak = cause.sign * chart.residual, recent_peak(cause.sign * chart.slow_ewma, RECENT_DAYS)
        self.present = (today > 0.4 * np.minimum(cause.sign * chart.slow_ewma, chart.slow_limit)) | self.brief
        self.gone = (today < np.minimum(peak / 4, chart.slow_limit)) & (peak > 1.5 * chart.slow_limit) & ~self.brief
        self.scale = np.abs(chart.expected) if cause.relative else np.ones(evidence.size)
        self.basis = evidence.basis(signal, cause.cylinder)
        self.past_limit = (chart.past_limit > 0) & (today > 0)  # which needs no diagnosis to be an alert
        if (monitor := CATALOGUE.monitors.get(signal)) and monitor.kind == "siblings":
            # One that has only moved towards the others is not at fault.
            self.present &= cause.sign * chart.measured > -CROSSED_SHARE * cause.sign * chart.expected
        self.present |= self.past_limit
        # Without a model, the tests' allowances are not independent, so several near misses do not add up to an alert.
        self.is_provisionally_sound = (self.basis == Basis.EARLIER_DAYS.value) & (self.ratio <= 1)
        # A short exceedance, unless it only continues one of the last day that was judged.
        days, self.is_excursion = np.flatnonzero(self.judged), self.past_limit & (chart.hours < EXCURSION_HOURS)
        self.is_excursion[days[1:]] &= ~self.past_limit[days[:-1]] | (np.diff(days) > RECURRENCE_DAYS)
        self.may_recur = self._find_recurrence_days() & ~self.past_limit

    def _find_recurrence_days(self) -> Mask:
        """The days that closely follow an excursion, with no work on the component since."""
        found = np.zeros(self.evidence.size, bool)
        for day in np.flatnonzero(self.is_excursion & (self.basis == Basis.EARLIER_DAYS.value)).tolist():
            works = self.evidence.works(self.cause.component, self.cause.channel)
            found[day : min([day + RECURRENCE_DAYS, *(each for each in works if each >= day)])] = True
        return found

    def is_past_absolute_limit(self, today: int) -> bool:
        return bool(self.past_limit[today] and self.basis[today] == Basis.LIMIT)

    def _limit(self, today: int) -> tuple[float, float] | tuple[None, None]:
        """The signal's value at which to act, and how much of the way there it has come."""
        cause, chart = self.cause, self.chart
        if self.basis[today] == Basis.LIMIT and cause.absolute_limit is not None:
            gone_past = cause.sign * (chart.measured[today] - cause.absolute_limit)
            # A rule of thumb calls for action only once it is passed by half of the limit for action.
            margin = 0 if cause.absolute_is_stated else abs(cause.limit or 0) * self.scale[today] / 2
            return cause.absolute_limit + cause.sign * margin, 1 + (gone_past - margin) / (
                abs(cause.absolute_limit) or 1
            )
        if not cause.limit:
            return None, None
        whole_day = chart.residual[today] * (chart.hours[today] >= WHOLE_DAY_HOURS)
        sizes = np.array([whole_day, chart.slow_ewma[today], chart.fast_ewma[today] * self.brief[today]])
        deviation = cause.limit * self.scale[today]
        return chart.expected[today] + deviation, float((sizes / deviation).max())

    def reading(self, today: int, opened: int) -> Reading:
        cause, chart, ahead = self.cause, self.chart, None
        works = [day for day in self.evidence.works(cause.component, cause.channel, ["maintenance"]) if day <= today]
        futile = [day for day in works if day >= opened and self._had_no_effect(day, today)]
        limit, share = self._limit(today)
        is_exceeded = cause.is_sudden and self.past_limit[today] and self.basis[today] != Basis.LIMIT
        at_limit = bool(is_exceeded) or (share is not None and share >= 1)
        if cause.limit and not at_limit:
            renewals = set(self.evidence.works(cause.component, cause.channel)) - set(futile)
            since = max(renewals & set(range(today)), default=0)
            ahead = self._forecast(cause.limit * self.scale, today, opened, since)
        words = self._words(today) + (f", growing for {ahead.growing_days} days" if ahead else "")
        if futile and not self.gone[today]:
            done = self.evidence.day(max(futile))
            words += f"; the maintenance of {done.day} {done:%b} had no effect"
        unit = unit_of(self.signal) or ""
        words += self._at_rest(today)
        values = chart.measured[today], chart.expected[today], unit
        return Reading(*values, words, at_limit, ahead, self._leapt(today), self.signal, limit, share)

    def _had_no_effect(self, work: int, today: int) -> bool:
        days, size = np.flatnonzero(self.judged[: today + 1]), self.cause.sign * self.chart.residual / self.scale
        before, after = days[days < work][-COMPARED_DAYS:], days[days > work][:COMPARED_DAYS]
        return bool(len(before) and len(after) and size[after].mean() >= NO_EFFECT * size[before].mean() > 0)

    def _leapt(self, today: int) -> bool:
        chart, earlier = self.chart, np.flatnonzero(self.judged[:today])
        size = self.cause.sign * (chart.fast_ewma if self.cause.is_sudden else chart.residual)
        before = np.fmax(size[earlier[-1]] / self.scale[earlier[-1]], 0) * self.scale[today] if len(earlier) else np.inf
        return bool(size[today] - before > chart.fast_limit[today])

    def _forecast(self, limit: Array, today: int, opened: int, since: int) -> Forecast | None:
        first = max(opened - LEAD_IN_DAYS, today - HISTORY_DAYS, since)
        # An earlier fault is no part of this trend.
        before = np.arange(first, max(opened, first))
        calm = before[self.ratio[before] < 0.5]
        earlier_fault = before[(self.ratio[before] > 1) & (before < calm.max(initial=-1))]
        first = max(first, int(earlier_fault.max(initial=-1)) + 1)
        days = first + np.flatnonzero(self.judged[first : today + 1])
        share, doubt = self.chart.residual[days] / limit[days], self.chart.slow_spread[today] / abs(limit[today])
        return forecast((days - today).astype(np.float64), share, self.chart.hours[days], opened - today, doubt)

    def _at_rest(self, today: int) -> str:
        """A thermocouple that drifts looks like a hot cylinder, except when the engine is cold."""
        cause = self.cause
        if cause.cylinder is None or not self.signal.startswith("exhaust"):
            return ""
        moved = self.evidence.at_rest(exhaust_channel(cause.cylinder), cause.component)[today]
        if not moved * np.sign(deviation := self.chart.slow_ewma[today]) > abs(deviation) / 2 > 0:
            return ""
        return f"; it was {moved:+.0f} °C with the engine stopped too, so suspect the thermocouple"

    def _words(self, today: int) -> str:
        chart, signal = self.chart, self.signal
        measured, expected, residual = chart.measured[today], chart.expected[today], chart.residual[today]
        unit, monitor = unit_of(signal), CATALOGUE.monitors.get(signal)
        has_peak = self.brief[today] and abs(chart.fast_ewma[today]) > 1.5 * abs(residual) and not self.cause.relative
        peak = f", {chart.fast_ewma[today]:+.0f} {unit} at worst" if has_peak else ""
        if monitor and monitor.kind == "siblings":
            shown, change = "+z.0f", ""
            now = f"{monitor.label} {measured:{shown}} {unit} from the other {signal_noun(signal)}s"
        else:
            shown = f",.{0 if abs(expected) >= 50 else 1 if abs(expected) >= 5 else 2}f"
            share = f"{residual / (abs(expected) or 1):+.{0 if abs(residual) > 0.1 * abs(expected) else 1}%}"
            change = f", {share}" if self.cause.relative else f", {residual:+.0f} {unit}"
            now = f"{signal_label(signal)} {measured:{shown}} {unit}"
        if self.basis[today] == Basis.LIMIT and (limit := self.cause.absolute_limit) is not None:
            return f"{now}, {'past' if self.past_limit[today] else 'within'} the limit of {limit:{shown}}"
        if self.evidence.uses(signal, SET_POINT)[today]:
            return f"scavenge air {residual:+.1f} {unit} from its set point"
        duration = f", for {60 * chart.hours[today]:.0f} minutes" if self.is_excursion[today] else ""
        return f"{now} against {expected:{shown}} expected{ORIGINS.get(self.basis[today], '')}{change}{peak}{duration}"


Symptom = ChartSymptom | JitterSymptom


def symptom_of(cause: Cause, evidence: Evidence) -> Symptom:
    return ChartSymptom(cause, cause.signal, evidence) if cause.signal else JitterSymptom(cause, evidence)
