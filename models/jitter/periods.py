"""Which days give a cylinder its healthy scale, and which network scores a day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from hashlib import sha256
from typing import NamedTuple

from watchkeeper.transforms.channels import cylinder_and_sensor
from watchkeeper.transforms.history import LEARNING_DAYS, History

FEWEST_DAYS, MOST_DAYS = 5, 30
LOOK_BACK_DAYS = 14  # evidence comes from the last few days at sea within this many
DEFAULT_MODEL = "default-2"

Baselines = tuple[tuple[date, ...], ...]  # each cylinder's healthy days


@dataclass(frozen=True)
class Version:
    name: str
    scores_from: date
    weights: bytes | None = None  # None for those in the package


class Footing(NamedTuple):
    """All that a day's calibration depends on, beside the readings of the healthy days."""

    healthy: Baselines
    version: Version

    @classmethod
    def on(cls, day: date, baselines: Mapping[date, Baselines], versions: Sequence[Version]) -> Footing:
        return cls(baselines[day], [each for each in versions if each.scores_from <= day][-1])

    def key(self) -> bytes:
        """What a stored calibration starts with."""
        return sha256(repr((self.healthy, self.version.name)).encode()).digest()


def healthy_days(history: History, cylinder: int, at_sea: Sequence[date], day: date) -> tuple[date, ...]:
    """The cylinder's baseline as it stands on `day`, or nothing while that is still being gathered."""
    parts = cylinder_and_sensor(cylinder)
    since, until = history.baseline or (date.min, None)
    for event in sorted(history.events, key=lambda each: each.day):
        if event.event == "rebaseline" and event.day <= day and event.concerns(*parts):
            since, until = event.day, event.until
    if until and day <= until:
        return ()
    usable = (each for each in at_sea if since <= each < day and not history.excludes(each, *parts))
    stated: list[date] = []
    first: list[date] = []
    for each in usable:
        if until and each <= until:
            stated.append(each)
        elif len(stated) >= FEWEST_DAYS or len(first) >= LEARNING_DAYS:
            break
        first.append(each)
    if len(stated) >= FEWEST_DAYS:
        return tuple(stated[-MOST_DAYS:])
    return tuple(first[:LEARNING_DAYS]) if len(first) >= LEARNING_DAYS else ()
