"""Alerts as episodes. An open alert's row for one day is all that the next day needs to know of it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.diagnosis.causes import Cause
from watchkeeper.models.diagnosis.evidence import Evidence
from watchkeeper.models.diagnosis.fault_map import FaultMap
from watchkeeper.models.diagnosis.rivals import Rival, uncertain_words
from watchkeeper.models.diagnosis.settings import AlertSettings
from watchkeeper.models.diagnosis.symptoms import HISTORY_DAYS, LEAD_IN_DAYS, ChartSymptom, Symptom, symptom_of

GONE = 0.05  # below this probability, a day counts towards closing
LIKELIER_THAN_NOT = 0.5
UNDECIDED_DAYS, LOOK_BACK_DAYS = 7, 30  # days judged, and the calendar days in which they must lie
SENSOR_DAYS, SUDDEN_DOUBT = 4, 1 / 3  # a fall in an offset's chance from its mean over so many judged days
FAILED = 2  # times a chart's limit
MAX_OFFSET_SHARE = 1.5  # of the limit for action: a larger change opens an alert even if a sensor may explain it
LASTING_DAYS = 12  # for which a rise must have gone on, before its forecast can call for action


@dataclass(frozen=True)
class AlertDay:
    """A row of `alert_days`."""

    alert_id: str
    day: date
    opened_on: date
    fault: str
    cylinder: int | None
    component: str
    cause: str = ""
    severity: str = "watch"
    closed: bool = False
    suspended: bool = False
    worsened: bool = False
    quiet_days: int = 0
    assessed_on: date | None = None
    probability: float | None = None
    measured: float | None = None
    expected: float | None = None
    unit: str = ""
    evidence: str = ""
    limit_reached: bool = False
    days_left: int | None = None
    days_left_low: int | None = None
    days_left_high: int | None = None
    runner_up: str | None = None
    runner_up_probability: float | None = None
    what_to_check: str = ""
    own_signal: str | None = None
    own_channel: str | None = None
    action_limit: float | None = None
    limit_share: float | None = None


Held = dict[Cause, AlertDay]


class Tracker:
    """Causes in the air path can be taken for each other, so an alert there rests on their probabilities together."""

    def __init__(
        self,
        vessel_id: str,
        causes: list[Cause],
        evidence: Evidence,
        probabilities: pl.DataFrame,
        offsets: pl.DataFrame,
        fault_map: FaultMap,
        settings: AlertSettings,
    ) -> None:
        self.vessel_id, self.evidence, self.fault_map, self.settings = vessel_id, evidence, fault_map, settings
        self.causes = {cause.key: cause for cause in causes}
        self.symptom = {cause: symptom_of(cause, evidence) for cause in causes}
        faults = self._by_day(probabilities, "fault", "component")
        self.chance = {cause: faults[cause.key] for cause in causes}
        self.system_chance = {name: faults[name, None] for name in fault_map.systems}
        self.offset_chance = {sensor: each for (sensor,), each in self._by_day(offsets, "sensor").items()}

    def _by_day(self, rows: pl.DataFrame, *keys: str) -> defaultdict[tuple[Any, ...], Array]:
        """The highest probability of each day, for each of the keys' values."""
        chances: defaultdict[tuple[Any, ...], Array] = defaultdict(lambda: np.zeros(self.evidence.size))
        days, values = self.evidence.index(rows), rows["probability"].to_numpy()
        for *key, at in rows.with_row_index().group_by(keys, maintain_order=True).agg("index").rows():
            np.maximum.at(chances[tuple(key)], days[at], values[at])
        return chances

    def track(self, first: date, before: list[AlertDay]) -> list[AlertDay]:
        """Carry the alerts of the day before `first` through to the evidence's last day."""
        causes = list(self.chance)
        chances, rows, alerts = np.array(list(self.chance.values())), [], before
        worth_trying = (chances > GONE) | [self.symptom[each].past_limit for each in causes]
        for today in range((first - self.evidence.first).days, self.evidence.size):
            held = {self.causes[each.fault, each.component]: each for each in alerts if not each.closed}
            for index in sorted(np.flatnonzero(worth_trying[:, today]), key=lambda each: -chances[each, today]):
                if causes[index] not in held:
                    self._admit(causes[index], held, today)
            alerts = [self._advance(alert, cause, held, today) for cause, alert in held.items()]
            alerts.sort(key=lambda each: each.alert_id)
            rows += alerts
        return rows

    def _symptom(self, cause: Cause, held: Held, today: int) -> Symptom:
        """A fault in the air path whose own test is not measured is followed on the test that is furthest out."""
        opened = (held[cause].opened_on - self.evidence.first).days if cause in held else today
        own = self.symptom[cause]
        if not cause.air_path or own.judged[max(opened - LEAD_IN_DAYS, today - HISTORY_DAYS, 0) : today + 1].any():
            return own
        others = (each for other, each in self.symptom.items() if other.air_path and each.judged[today])
        return max(others, key=lambda each: each.ratio[today], default=own)

    def _admit(self, cause: Cause, held: Held, today: int) -> None:
        """Open an alert for the cause, or make it the new cause of one whose symptom it explains better."""
        day, symptom, chance = self.evidence.day(today), self._symptom(cause, held, today), self.chance[cause][today]
        is_excluded = self.evidence.history.excludes(day, cause.component, cause.channel)
        if is_excluded or not symptom.present[today] or any(cause.yields_to(other) for other in held):
            return
        alike = [other for other in held if self._may_become(other, cause, held, today)]
        for other in alike:
            if chance > max(3 * self.chance[other][today], LIKELIER_THAN_NOT):
                taken_over = held.pop(other)
                held[cause] = replace(taken_over, fault=cause.fault, cylinder=cause.cylinder, component=cause.component)
                return
        # An open alert that is not sure of its cause already stands for that much of its rivals' probability.
        unclaimed = self._together(cause, held, today) - sum(1 - self.chance[other][today] for other in alike)
        if alike and not (symptom is self.symptom[cause] and symptom.ratio[today] > 1):
            return  # beside another fault, only a test of its own is enough
        lately = np.flatnonzero(symptom.judged[: today + 1])[-UNDECIDED_DAYS:]
        lately = lately[lately > today - LOOK_BACK_DAYS]
        is_forced = self._is_forced(cause, held, today)
        if not is_forced and (symptom.is_provisionally_sound[today] or (cause.air_path and self._was_a_sensor(lately))):
            return
        is_likely = [self._together(cause, held, each) >= LIKELIER_THAN_NOT for each in lately.tolist()]
        # No test may ever clear the sensors, so a chart that has failed is not left waiting for one.
        is_overdue = (
            symptom.ratio[today] > FAILED and sum(is_likely) == UNDECIDED_DAYS and unclaimed >= LIKELIER_THAN_NOT
        )
        if max(chance, unclaimed) >= self.settings.open_at or is_overdue or is_forced:
            alert_id = f"{self.vessel_id}/{day}/{cause.node}"
            held[cause] = AlertDay(alert_id, day, day, cause.fault, cause.cylinder, cause.component)

    def _is_forced(self, cause: Cause, held: Held, today: int) -> bool:
        """Whether the limit check calls for an alert on this cause, whatever its probability.

        One fault may take several of the air path's tests past their limits. The likeliest cause, which is tried first,
        answers for all of them, and a further one needs its own exceedance and to be likelier than not.
        """
        own = self.symptom[cause]
        if not cause.air_path or (isinstance(own, ChartSymptom) and own.is_past_absolute_limit(today)):
            return bool(own.past_limit[today])
        if any(
            other.air_path and other != cause and not self._symptom(other, held, today).gone[today] for other in held
        ):
            return bool(own.past_limit[today] and self.chance[cause][today] > LIKELIER_THAN_NOT)
        if cause.limit is None:
            return False
        return any(
            other.air_path
            and symptom.past_limit[today]
            and not any(other.yields_to(each) for each in held)
            and not self._is_explained_by_sensor(other, today)
            for other, symptom in self.symptom.items()
        )

    def _is_explained_by_sensor(self, cause: Cause, today: int) -> bool:
        """Whether a sensor's offset accounts for an exceedance, which it cannot for one that stays gross."""
        symptom = self.symptom[cause]
        if not cause.air_path or self._together(cause, {}, today) >= LIKELIER_THAN_NOT:
            return False
        days = [
            day for day in np.flatnonzero(symptom.judged[: today + 1])[-2:].tolist() if day > today - LOOK_BACK_DAYS
        ]
        return any(
            any(chance[day] >= self.settings.open_at for chance in self.offset_chance.values())
            and (symptom.reading(day, day).limit_share or 0) < MAX_OFFSET_SHARE
            for day in days
        )

    def _may_become(self, cause: Cause, other: Cause, held: Held, today: int) -> bool:
        """Whether the alert on a cause may really be about the other."""
        symptom = self._symptom(cause, held, today)
        lingers = symptom.judged[today] and not symptom.gone[today]
        return bool(cause.yields_to(other) or (cause.air_path and other.air_path and lingers))

    def _rivals(self, cause: Cause, held: Held) -> list[Cause]:
        return [other for other in self.chance if other != cause and other not in held and _alike(cause, other)]

    def _together(self, cause: Cause, held: Held, today: int) -> float:
        """The chance of this cause, or of another that would look the same."""
        by_system: dict[str | None, float] = defaultdict(float)
        for each in [cause, *(self._rivals(cause, held) if cause.air_path else [])]:
            by_system[each.system] += self.chance[each][today]
        # Two faults may be there at once, so their sum can be more than the chance of either.
        return float(
            sum(min(total, self.system_chance[name][today]) if name else total for name, total in by_system.items())
        )

    def _was_a_sensor(self, lately: NDArray[np.int64]) -> bool:
        """Whether the last of these days is alone in doubting a sensor's offset. One does not mend itself overnight."""
        before = lately[-1 - SENSOR_DAYS : -1]
        chances = self.offset_chance.values()
        return bool(len(before)) and any(each[before].mean() - each[lately[-1]] > SUDDEN_DOUBT for each in chances)

    def _advance(self, alert: AlertDay, cause: Cause, held: Held, today: int) -> AlertDay:
        day, symptom, history = self.evidence.day(today), self._symptom(cause, held, today), self.evidence.history
        alert = replace(alert, day=day, worsened=False, suspended=history.excludes(day, cause.component, cause.channel))
        renewals = history.on(day, "rebaseline") if alert.opened_on < day else []
        if any(event.concerns(cause.component, cause.channel) for event in renewals):
            return replace(alert, closed=True)  # someone has declared this state the new normal
        if not symptom.judged[today] or symptom.may_recur[today]:
            return alert  # in port, silent or between excursions: nothing is known, so nothing changes
        chance, within = float(self.chance[cause][today]), self.settings.act_within_days
        quiet = symptom.gone[today] or self._together(cause, held, today) < GONE or chance < GONE / 10
        is_past_limit = symptom.past_limit[today] and not self._is_explained_by_sensor(symptom.cause, today)
        quiet = quiet and not is_past_limit and not self._is_forced(cause, held, today)
        quiet_days = alert.quiet_days + 1 if quiet else 0
        reading = symptom.reading(today, (alert.opened_on - self.evidence.first).days)
        ahead, was_near = reading.forecast, alert.days_left is not None and alert.days_left <= within
        has_lasted = ahead is not None and ahead.growing_days >= LASTING_DAYS and ahead.likely <= within and was_near
        rivals = self._named_rivals(cause, held, today)
        label, check = cause.label, cause.check
        if cause.air_path and not quiet and chance < self.settings.open_at:
            label, check = uncertain_words(cause, chance, symptom is self.symptom[cause], rivals, self.fault_map)
        return replace(
            alert,
            cause=label,
            severity="act" if (reading.at_limit or has_lasted) and not quiet else alert.severity,  # until it closes
            closed=quiet_days >= self.settings.quiet_days,
            worsened=reading.has_leapt and alert.assessed_on is not None and not quiet,
            quiet_days=quiet_days,
            assessed_on=day,
            probability=chance,
            measured=float(reading.measured),
            expected=float(reading.expected),
            unit=reading.unit,
            evidence=f"easing: {reading.words}" if quiet else reading.words,
            limit_reached=reading.at_limit,
            days_left=ahead.likely if ahead else None,
            days_left_low=ahead.soonest if ahead else None,
            days_left_high=ahead.latest if ahead else None,
            runner_up=rivals[0].label if rivals else None,
            runner_up_probability=rivals[0].chance if rivals else None,
            what_to_check=check,
            own_signal=reading.signal,
            own_channel=symptom.cause.channel,
            action_limit=reading.action_limit,
            limit_share=reading.limit_share,
        )

    def _named_rivals(self, cause: Cause, held: Held, today: int) -> list[Rival]:
        faults = self._rivals(cause, held)
        rivals = [Rival(float(self.chance[each][today]), each.label, each.settled_by, each.system) for each in faults]
        for name, chance in self.offset_chance.items():
            sensor = self.fault_map.sensors[name]
            # One that is certain is there as well, and no alternative.
            if cause.air_path and chance[today] <= 1.1 - self.chance[cause][today]:
                rivals.append(Rival(float(chance[today]), sensor.label, sensor.settled_by, is_sensor=True))
        return sorted(rivals, key=lambda each: -each.chance)


def _alike(cause: Cause, other: Cause) -> bool:
    """Whether the two could be taken for each other."""
    if cause.air_path:
        return other.air_path
    same_cylinder = cause.cylinder is not None and other.component == cause.component
    return cause.yields_to(other) or (same_cylinder and other.sign == cause.sign)
