"""Which days one monitor takes as healthy, and when it has gathered enough of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from watchkeeper.transforms.history import LEARNING_DAYS

RETRY_DAYS = 20  # at sea, on which a poor model is fitted again


@dataclass
class Baseline:
    """Days are ordinals, and 0 means not known."""

    since: int = 0
    until: int = 0  # where the user gave a last day
    days: int = 0  # gathered so far
    gathering: bool = True
    is_poor: bool = False
    drift: float = 0  # towards a fault over its days, in the signal's unit, where that was clear
    excluded: list[int] = field(default_factory=list)  # days since `since` that are not to be learnt
    trained: list[int] = field(default_factory=lambda: [0, 0, 0])  # the model's first day, its last, and how many

    @classmethod
    def stated(cls, first: date, last: date | None) -> Baseline:
        return cls(first.toordinal(), last.toordinal() if last else 0)

    def gather(self, day: date) -> None:
        if self.gathering and day.toordinal() >= self.since:
            self.since = self.since if self.days else day.toordinal()
            self.days += 1

    def exclude_days(self, days: Iterable[date], were_gathered: bool = False) -> None:
        """Keep unsound days out. The days before them still serve."""
        if self.gathering and self.days:
            added = {each.toordinal() for each in days} - set(self.excluded)
            self.excluded, self.days = sorted({*self.excluded, *added}), self.days - len(added) * were_gathered

    def put_off(self, day: date) -> None:
        """An unsound day spoils those before it, so the first weeks at sea after it serve."""
        if self.gathering and day.toordinal() >= self.since:
            self.since, self.until, self.days, self.excluded = day.toordinal() + 1, 0, 0, []

    def is_due(self, day: date) -> bool:
        needed = RETRY_DAYS if self.is_poor else LEARNING_DAYS
        has_ended = day.toordinal() > self.until if self.until >= self.since else self.days >= needed
        return self.gathering and self.days > 0 and (has_ended or self._is_interrupted())

    def go_on(self) -> None:
        """A stated baseline that held too little gives way to the first weeks at sea."""
        self.until = 0
        if self._is_interrupted():
            self.put_off(date.fromordinal(self.excluded[-1]))

    def _is_interrupted(self) -> bool:
        """Whether a fault has lasted so long that the days before it must serve, or else be given up."""
        return len(self.excluded) >= LEARNING_DAYS

    def fitted(self, days: list[date], is_poor: bool) -> None:
        """A poor model judges nothing, and is fitted again on the days that follow."""
        self.trained = [self.since, days[-1].toordinal(), len(days)]
        self.gathering = self.is_poor = is_poor
        self.put_off(days[-1])

    def learnt(self, day: date) -> None:
        self.trained = [self.trained[0], day.toordinal(), self.trained[2] + 1]
