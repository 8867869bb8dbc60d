"""What people did and decided about one vessel: its baseline and its events."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from watchkeeper.transforms.channels import COMPONENTS

Work = Literal["maintenance", "rebaseline", "exclude"]  # these change what is computed
Decision = Literal["acknowledge", "confirmed", "false_alarm", "sensor_fault", "defer"]  # and these are about an alert
EventKind = Literal[Work, Decision, "opportunity"]

# Without a stated baseline, and after a rebaseline with no end, a monitor learns from this many days at sea.
LEARNING_DAYS = 30


@dataclass(frozen=True)
class Event:
    """One line of events.csv."""

    vessel_id: str
    day: date
    event: EventKind
    component: str = "engine"  # or any other of its engine's, or a channel
    note: str = ""
    until: date | None = (
        None  # the last day of an exclusion, a new baseline or an opportunity, or the end of a deferral
    )
    engine_id: str | None = None  # None for all of the vessel's engines
    author: str | None = None
    fault: str | None = None  # which of a component's alerts a decision is on

    def concerns(self, component: str, *channels: str | None) -> bool:
        """Whether it is about a component, or one of the sensors by which that is watched."""
        return self.component in ("engine", component, COMPONENTS[component].part_of, *channels)


@dataclass(frozen=True)
class History:
    baseline: tuple[date, date] | None = None  # days known healthy, both included
    events: tuple[Event, ...] = ()

    def on(self, day: date, kind: EventKind) -> list[Event]:
        return [event for event in self.events if event.event == kind and event.day == day]

    def exclusions(self) -> list[tuple[Event, date]]:
        """Each time that something is kept out of both learning and judging, with its last day."""
        return [(each, each.until or each.day) for each in self.events if each.event == "exclude"]

    def excludes(self, day: date, component: str, *channels: str | None) -> bool:
        return any(each.day <= day <= last and each.concerns(component, *channels) for each, last in self.exclusions())
