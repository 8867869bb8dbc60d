"""All that an alert on one engine can name: each fault and finding, on each part that is monitored for it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from watchkeeper.models.detection.monitors import Concern, Monitor, monitors_for
from watchkeeper.models.detection.settings import DeclaredMonitor
from watchkeeper.models.diagnosis.fault_map import FaultMap
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.channels import Engine, component_name, exhaust_channel, label_of


@dataclass(frozen=True)
class Cause:
    fault: str
    label: str
    component: str
    check: str
    signal: str | None  # the chart that shows it; jitter has none
    sign: int = 1
    limit: float | None = None
    relative: bool = False  # whether the limit is a share of the expected value
    cylinder: int | None = None
    prior: float = 0.001
    air_path: bool = False  # these share their symptoms, so one may turn out to be another
    number: int = 1  # of its cylinder, bearing or turbocharger
    side_effect_of: tuple[str, ...] = ()
    is_optional: bool = False  # as its monitor is
    test: str | None = None  # its monitor's name in the catalogue
    system: str | None = None
    settled_by: str = ""
    absolute_limit: float | None = None
    absolute_is_stated: bool = False
    channel: str | None = None  # the sensor of its signal, if a single one gives that

    @property
    def key(self) -> tuple[str, str]:
        return self.fault, self.component

    @property
    def node(self) -> str:
        return f"{self.fault}_{self.number}" if self.cylinder or self.number > 1 else self.fault

    @property
    def needs_chart(self) -> bool:
        """Whether only its own optional monitor can show it. A fault of a system also shows in the other tests."""
        return self.is_optional and self.system is None

    @property
    def is_sudden(self) -> bool:
        """Whether a brief, gross deviation counts. It cannot where a slower cause might turn out to explain it."""
        return not (self.air_path or self.side_effect_of)

    def yields_to(self, other: Cause) -> bool:
        """Whether this may be only a side effect of the other."""
        return other.fault in self.side_effect_of and self.cylinder in (None, other.cylinder)


def causes_for(fault_map: FaultMap, engine: Engine, declared: Mapping[str, DeclaredMonitor]) -> list[Cause]:
    monitors = monitors_for(engine, declared)
    causes = [each for name in fault_map.entries for each in _instances(name, fault_map, engine, monitors)]
    for signal, monitor in declared.items():
        for word, sign in (("high", 1), ("low", -1)):
            label = f"{label_of(signal).capitalize()} {word}"
            limit = sign * monitor.limit_pct / 100 if monitor.limit_pct else None
            check = f"Verify the {label_of(signal)} sensor, then the system that it measures."
            causes.append(Cause(f"{signal}_{word}", label, "engine", check, signal, sign, limit, True, channel=signal))
    return causes


def concerns_of(causes: Sequence[Cause]) -> list[Concern]:
    """What detection needs to know of them."""
    found = (Concern(c.signal, c.sign, c.limit, c.absolute_limit, c.absolute_is_stated) for c in causes if c.signal)
    return list(dict.fromkeys(found))


def _instances(name: str, fault_map: FaultMap, engine: Engine, monitors: list[Monitor]) -> Iterator[Cause]:
    entry, stated = fault_map.entries[name], fault_map.stated_limit(name)
    about = CATALOGUE.components[entry.component]
    traits = entry.model_dump(include={"prior", "side_effect_of", "system", "settled_by"})
    parts = len(engine.numbers(about.per))
    for monitor in _showing(entry.signal, monitors) if entry.signal else []:
        label = entry.label
        if monitor.cylinder or (parts > 1 and monitor.per):
            label = _numbered(label, about.noun, monitor.number)
        elif parts > 1:  # they share the one test
            label = f"{label} (one or more of {parts})"
        absolute = entry.absolute_limit if stated is None else stated
        yield Cause(
            fault=name,
            label=label,
            component=component_name(entry.component, monitor.number),
            check=entry.check,
            signal=monitor.signal,
            sign=entry.sign if entry.limit is None else 1 if entry.limit > 0 else -1,
            limit=entry.limit,
            test=monitor.entry,
            air_path=monitor.in_air_path,
            relative=monitor.relative,
            cylinder=monitor.cylinder,
            number=monitor.number,
            is_optional=monitor.is_optional,
            absolute_limit=absolute if monitor.entry == entry.signal else None,
            absolute_is_stated=stated is not None,
            channel=monitor.sensor,
            **traits,
        )
    if entry.signal is None:
        for n in engine.numbers(about.per):
            label, component = _numbered(entry.label, about.noun, n), component_name(entry.component, n)
            yield Cause(
                name, label, component, entry.check, None, cylinder=n, number=n, channel=exhaust_channel(n), **traits
            )


def _showing(signal: str, monitors: list[Monitor]) -> list[Monitor]:
    """Where there are too few siblings to compare, each one's own level serves, if that is watched."""
    own = [each for each in monitors if each.entry == signal]
    return own or [each for each in monitors if each.entry and each.entry == CATALOGUE.monitors[signal].channel]


def _numbered(label: str, noun: str, number: int) -> str:
    numbered = re.sub(re.escape(noun), rf"\g<0> {number}", label, count=1, flags=re.IGNORECASE)
    return numbered if numbered != label else f"{label} ({noun} {number})"
