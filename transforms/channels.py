"""An engine's channels and components, as the catalogue gives them for its rating."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from watchkeeper.transforms.catalogue import CATALOGUE, Per, Role

MAX_CYLINDERS, MAX_TURBOCHARGERS = 20, 4
SPEED, POWER, SCAVENGE = "shaft_speed_rpm", "shaft_power_kw", "scav_air_pressure_bar"
AIR, WATER = "air_inlet_temp_c", "cooling_water_inlet_temp_c"
FUEL = "fuel_flow_kg_h"
MODE = "mode"  # any word or number for a state that changes how a sound engine behaves. It is kept as text.
WHOLE_ROW = "all"  # the channel of a problem that costs the whole row
MAIN = "main"  # the id of a vessel's engine, where fleet.toml lists none

# A channel's name ends in its standard unit. Longer endings come first.
UNIT_BY_ENDING = {
    "_g_kwh": "g/kWh",
    "_mj_kg": "MJ/kg",
    "_kg_h": "kg/h",
    "_mmwc": "mmWC",
    "_mm_s": "mm/s",
    "_bar": "bar",
    "_rpm": "rpm",
    "_pct": "%",
    "_kw": "kW",
    "_c": "°C",
}


@dataclass(frozen=True)
class Channel:
    """One measured quantity, with limits in its standard unit. `ChannelEntry` says what each means."""

    name: str
    label: str
    role: Role
    low: float = float("-inf")
    high: float = float("inf")
    spike: float = 0.0
    least_at_power: float = float("-inf")
    difference_of: tuple[str, ...] = ()
    load_exponent: float | None = None
    zero_at_rest: float | None = None
    span_stated: bool = False  # by the user, so that not even a fault may leave it

    @property
    def unit(self) -> str:
        return unit_of(self.name) or ""

    @property
    def difference(self) -> bool:
        """Whether it is one of two temperatures, so that 10 K is 10 °C."""
        return bool(self.difference_of)

    def within(self, span: tuple[float, float] | None) -> Channel:
        """A range from the user replaces all that is assumed about plausible values."""
        if span is None:
            return self
        return replace(self, low=span[0], high=span[1], least_at_power=float("-inf"), span_stated=True)


@dataclass(frozen=True)
class Component:
    name: str
    noun: str
    part_of: str | None
    air_path: bool


@dataclass(frozen=True)
class Engine:
    """An engine's rating, and what its source's map adds to the channel list."""

    cylinders: int
    mcr_power_kw: float
    mcr_speed_rpm: float
    extra_channels: tuple[str, ...] = ()  # beyond the core ones: the catalogue's, or the user's own
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # in standard units
    strokes: int = 2
    constant_speed: bool = False  # as a generator, so that speed says nothing of load
    turbochargers: int = 1
    estimated_power: bool = False  # worked out from other readings, and not measured

    @property
    def exhaust_channels(self) -> list[str]:
        return [exhaust_channel(cylinder) for cylinder in range(1, self.cylinders + 1)]

    @property
    def required_channels(self) -> list[str]:
        return [SPEED, POWER, SCAVENGE, *self.exhaust_channels]

    def numbers(self, per: Per | None) -> range:
        # A crankshaft has a bearing beside each crank, and may have two more at its ends.
        counts = {"cylinder": self.cylinders, "turbocharger": self.turbochargers, "main_bearing": self.cylinders + 2}
        return range(1, (counts[per] if per else 1) + 1)

    @cached_property
    def catalogued(self) -> dict[str, Channel]:
        """Every channel in the catalogue that this engine could log, with limits scaled to its rating."""
        entries, rating = CATALOGUE.channels.items(), (self.mcr_power_kw, self.mcr_speed_rpm)
        listed = (_channel(kind, n, *rating) for kind, entry in entries for n in self.numbers(entry.per))
        return {each.name: each for each in listed}

    @cached_property
    def channels(self) -> dict[str, Channel]:
        """The core channels, and its extra ones."""
        entries = CATALOGUE.channels.items()
        core = [channel_name(kind, n) for kind, entry in entries if entry.core for n in self.numbers(entry.per)]
        known = {name: self.catalogued.get(name) for name in (*core, *self.extra_channels)}
        return {
            name: (each or Channel(name, label_of(name), "extra")).within(self.ranges.get(name))
            for name, each in known.items()
        }

    @cached_property
    def components(self) -> dict[str, Component]:
        found = {}
        for kind, entry in CATALOGUE.components.items():
            for n in self.numbers(entry.per):
                name, whole = component_name(kind, n), entry.part_of and component_name(entry.part_of, n)
                found[name] = Component(name, entry.noun, whole, entry.air_path)
        return found

    def logging(self, names: Collection[str]) -> Engine:
        """With these channels. Those of a cylinder or turbocharger that it does not have are left out."""
        core = replace(self, extra_channels=()).channels
        extra = [name for name in self.catalogued if name in names and name not in core]
        return replace(self, extra_channels=(*extra, *sorted(set(names) - STANDARD_CHANNELS.keys() - {MODE})))


@lru_cache(maxsize=100_000)
def _channel(kind: str, number: int, mcr_power_kw: float, mcr_speed_rpm: float) -> Channel:
    entry = CATALOGUE.channels[kind]
    rating = {"power": mcr_power_kw, "speed": mcr_speed_rpm, None: 1}[entry.share_of]
    limits = {key: rating * getattr(entry, key) for key in ("low", "high", "spike", "least_at_power")}
    name = channel_name(kind, number)
    label = entry.label.replace(" {n}", "") if name == kind else entry.label.format(n=number)
    terms = tuple(channel_name(each, number) for each in entry.difference_of or ())
    habits = entry.model_dump(include={"load_exponent", "zero_at_rest"})
    return Channel(name, label, entry.role, **limits, difference_of=terms, **habits)


def _goes_by_number(per: Per | None, number: int) -> bool:
    return per is not None and (per, number) != ("turbocharger", 1)


def channel_name(kind: str, number: int) -> str:
    entry = CATALOGUE.channels[kind]
    return entry.numbered.format(n=number) if _goes_by_number(entry.per, number) else kind


def component_name(kind: str, number: int) -> str:
    return f"{kind}_{number}" if _goes_by_number(CATALOGUE.components[kind].per, number) else kind


def exhaust_channel(cylinder: int) -> str:
    return channel_name("exhaust_temp_c", cylinder)


def cylinder_and_sensor(cylinder: int) -> tuple[str, str]:
    return component_name("cylinder", cylinder), exhaust_channel(cylinder)


def unit_of(name: str) -> str | None:
    """The standard unit that a channel's or signal's name ends in."""
    return next((unit for ending, unit in UNIT_BY_ENDING.items() if name.endswith(ending)), None)


def label_of(name: str) -> str:
    """A name in plain words, without its unit."""
    ending = next((ending for ending in UNIT_BY_ENDING if name.endswith(ending)), "")
    return name.removesuffix(ending).replace("_", " ")


# All built-in channels and components. Limits that scale with the rating mean nothing here.
LARGEST = Engine(MAX_CYLINDERS, 1, 1, turbochargers=MAX_TURBOCHARGERS)
STANDARD_CHANNELS, COMPONENTS = LARGEST.catalogued, LARGEST.components
# The first turbocharger's parts may be written with their number too.
SYNONYMS = {
    **{entry.numbered.format(n=1): kind for kind, entry in CATALOGUE.channels.items() if entry.per == "turbocharger"},
    **{f"{kind}_1": kind for kind, entry in CATALOGUE.components.items() if entry.per == "turbocharger"},
}


def turbochargers_in(names: Collection[str]) -> int:
    """The highest number among the turbochargers' channels."""
    kinds = [kind for kind, entry in CATALOGUE.channels.items() if entry.per == "turbocharger"]
    return max(
        (n for n in LARGEST.numbers("turbocharger") for kind in kinds if channel_name(kind, n) in names), default=1
    )


def signal_label(name: str) -> str:
    """Any channel or monitored signal, in plain words."""
    monitor = CATALOGUE.monitors.get(name)
    if monitor and monitor.label:
        return f"{monitor.label} against the others" if monitor.kind == "siblings" else monitor.label
    return STANDARD_CHANNELS[name].label if name in STANDARD_CHANNELS else label_of(name)


def signal_noun(name: str) -> str:
    """What the numbers of a numbered signal count."""
    return CATALOGUE.components[CATALOGUE.monitors[name].component].noun if name in CATALOGUE.monitors else "cylinder"
