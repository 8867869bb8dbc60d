"""What is watched on one engine: the catalogue's monitors for each of its parts, and the user's own."""

from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.settings import DeclaredMonitor
from watchkeeper.transforms import iso
from watchkeeper.transforms.catalogue import CATALOGUE, MonitorEntry, Per
from watchkeeper.transforms.channels import (
    AIR,
    LARGEST,
    POWER,
    STANDARD_CHANNELS,
    WATER,
    Engine,
    channel_name,
    component_name,
)

EXHAUST, EXHAUST_MEAN, BALANCE = "exhaust_temp_c", "exhaust_temp_mean_c", "exhaust_temp_vs_siblings_c"
LOAD = "load_pct"
POWER_LOAD = "power_pct"  # the load, only where the power meter gave it
MARGIN = "speed_margin"  # speed above the propeller law's: it falls in heavy weather and as the hull fouls
FEWEST_SIBLINGS = 3  # of two that disagree, neither can be blamed
# The predictors that may be missing, each with the share of a signal's seasonal swing that then goes unexplained.
UNSEEN_SHARES = {AIR: 1, WATER: 0.6, MARGIN: 0.15}
_AMBIENT = {
    None: iso.NONE,
    "exhaust": iso.EXHAUST,
    "scavenge_pressure": iso.SCAVENGE_PRESSURE,
    "turbocharger_speed": iso.TURBOCHARGER_SPEED,
}


@dataclass(frozen=True)
class Monitor:
    """`MonitorEntry` says what most of these mean."""

    signal: str
    channel: str
    component: str
    predictors: tuple[str, ...]
    floor: float
    gross: float
    relative: bool
    routine: float = 0
    seasonal: float = 0
    tolerance: float = 0
    least_tolerance: float = 0
    zero_error: float = 0
    per_load: tuple[float, float] | None = None
    natural_high: float | None = None
    symptom: bool = False
    ambient: iso.IsoFactors = iso.NONE
    kind: str = "level"
    formula: str | None = None
    entry: str | None = None  # its key in the catalogue, or None for the user's own
    per: Per | None = None
    number: int = 1  # of its cylinder, bearing or turbocharger
    cylinder: int | None = None  # the same, where it is not part of the signal's name
    fallback: str | None = None
    group: str = ""  # the catalogue's name for its kind of channel
    is_controlled: bool = False  # whether a controller holds it at a set point, so that load does not move it

    @property
    def name(self) -> str:
        return f"{self.signal} {self.number}"

    @property
    def in_air_path(self) -> bool:
        """Whether it is one of the tests that are read together."""
        return self.symptom and self.cylinder is None

    @property
    def lags_load(self) -> bool:
        """Whether it takes minutes to follow a change of load, as the air path and the exhausts do."""
        return self.symptom or self.group == EXHAUST

    @property
    def first(self) -> tuple[str, ...]:
        """The predictor that gives the curve its shape, and any that can take its place."""
        return (self.predictors[0], self.fallback) if self.fallback else self.predictors[:1]

    @property
    def sensor(self) -> str | None:
        """A group's mean has none of its own."""
        return None if self.kind == "mean" else self.channel

    @property
    def own_sensors(self) -> tuple[str | None, ...]:
        """Its own sensor, and for a temperature difference the two thermometers."""
        return self.sensor, *(STANDARD_CHANNELS[self.channel].difference_of if self.entry else ())

    def compute_sensor_effect(self, predictor: str) -> float:
        """The most that a wrong sensor of one of its predictors is taken to move it."""
        return self.seasonal if predictor in UNSEEN_SHARES else max(self.tolerance / 2, self.gross)

    @property
    def sensors(self) -> tuple[str | None, ...]:
        """Its own, and those that it is expected from."""
        return self.sensor, *(POWER if name == POWER_LOAD else name for name in self.predictors)

    @property
    def model_output(self) -> str:
        """The name under which the engine model gives its curve, if that gives it at all."""
        return "" if self.is_controlled else EXHAUST_MEAN if self.entry == EXHAUST else self.entry or ""

    def compute_tolerance(self, value: Array, full_load_value: float) -> Array:
        """How far a sound engine at sea may lie from a shop test's `value`."""
        scale = np.abs(value) if self.relative else np.ones_like(value)
        return np.maximum(self.tolerance * scale, np.fmax(self.least_tolerance * abs(full_load_value), self.zero_error))

    def unseen(self, in_use: Container[str]) -> float:
        """How far the predictors that are not in use may have moved it."""
        return self.seasonal * max(UNSEEN_SHARES.get(name, 0) * (name not in in_use) for name in self.predictors)

    @property
    def declared(self) -> bool:
        return self.entry is None

    @property
    def is_optional(self) -> bool:
        return not self.declared and is_optional(self.signal)


class Concern(NamedTuple):
    """A side on which a signal shows some fault, and the reading past which that is so whatever the baseline."""

    signal: str
    sign: int
    deviation: float | None = None  # the limit for action, from the expected value
    limit: float | None = None
    is_stated: bool = False  # by the user. Otherwise it is a rule of thumb, which gives way to anything better.


def is_optional(signal: str) -> bool:
    """Whether nothing is said of a signal on an engine that has never logged what it needs."""
    return signal in _OPTIONAL


def monitors_for(engine: Engine, declared: Mapping[str, DeclaredMonitor]) -> list[Monitor]:
    """In the catalogue's order, and then the user's own, each of which replaces any other on its channel."""
    listed = [each for name, entry in CATALOGUE.monitors.items() for each in _instances(name, entry, engine)]
    listed = [each for each in listed if each.signal not in declared]
    return [
        *listed,
        *(
            Monitor(name, name, "engine", each.predictors, each.floor or 0.03, 5 * (each.floor or 0.03), not each.floor)
            for name, each in declared.items()
        ),
    ]


def worth_watching(monitors: Sequence[Monitor], sent: Collection[str]) -> list[Monitor]:
    """Without the optional ones for which the engine has never sent anything of their kind."""
    heard = {each.group for each in monitors if each.channel in sent}
    return [each for each in monitors if not each.is_optional or each.group in heard]


def _instances(name: str, entry: MonitorEntry, engine: Engine) -> Iterator[Monitor]:
    kind = entry.channel or name
    about = CATALOGUE.channels[kind]
    numbers = [n for n in engine.numbers(about.per) if channel_name(kind, n) in engine.channels]
    if entry.kind == "siblings" and len(numbers) < FEWEST_SIBLINGS:
        return
    for number in numbers[:1] if entry.kind == "mean" else numbers:
        channel = channel_name(kind, number)
        yield Monitor(
            **entry.model_dump(exclude={"label", "channel", "component", "ambient", "optional"}),
            signal=channel if about.per == "turbocharger" else name,
            channel=channel,
            component=component_name(entry.component, number),
            ambient=_AMBIENT[entry.ambient],
            entry=name,
            per=about.per,
            number=number,
            cylinder=number if about.per not in (None, "turbocharger") and entry.kind != "mean" else None,
            group=kind,
        )


_OPTIONAL = {
    each.signal
    for name, entry in CATALOGUE.monitors.items()
    for each in _instances(name, entry, LARGEST.logging(LARGEST.catalogued))
    if entry.optional or each.formula or not CATALOGUE.channels[entry.channel or name].core
}
