"""The model of fleet.toml, and the mistakes that it can hold."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from datetime import date, time
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from watchkeeper.errors import did_you_mean
from watchkeeper.inbox.source import Source, serves
from watchkeeper.models.detection.settings import DeclaredMonitor, DetectionSettings
from watchkeeper.models.diagnosis.fault_map import FaultMap, default_map
from watchkeeper.models.diagnosis.settings import AlertSettings
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.channels import (
    MAIN,
    MAX_CYLINDERS,
    MAX_TURBOCHARGERS,
    MODE,
    STANDARD_CHANNELS,
    UNIT_BY_ENDING,
    Engine,
    unit_of,
)
from watchkeeper.transforms.load_points import CALORIFIC_VALUE, FIGURES
from watchkeeper.transforms.settings import Settings
from watchkeeper.transforms.steady import CleaningSettings

ID = re.compile(r"\w[\w.\- ]{0,63}(?<![. ])")  # it names a folder and a page
_RESERVED = {"load_pct", "power_pct", "iso_exhaust_temp_c", "iso_scav_air_pressure_bar", *CATALOGUE.monitors}


def _in_order(days: tuple[date, date]) -> tuple[date, date]:
    if days[0] > days[1]:
        raise ValueError("a baseline is [first day, last day], and so is a history")
    return days


Days = Annotated[tuple[date, date], AfterValidator(_in_order)]
Ids = Annotated[tuple[str, ...], BeforeValidator(lambda ids: [ids] if isinstance(ids, str) else ids)]
# By the day from which each fuel is burnt. A bare number holds for all time.
CalorificValues = Annotated[
    dict[date, Annotated[float, Field(ge=FIGURES[CALORIFIC_VALUE][0], le=FIGURES[CALORIFIC_VALUE][1])]],
    BeforeValidator(lambda given: given if isinstance(given, dict) else {date.min: given}),
]


class Recipients(Settings):
    to: Ids = ()  # Apprise addresses, in which ${NAME} is read from the environment


class Delivery(Recipients):
    report_url: str | None = None


class EngineType(Settings):
    """What sisters share. Each key may also stand on an engine, or on a vessel that has only one."""

    cylinders: int | None = Field(None, ge=1, le=MAX_CYLINDERS)
    mcr_power_kw: PositiveFloat | None = None
    mcr_speed_rpm: PositiveFloat | None = None
    strokes: Literal[2, 4] | None = None  # else it follows from the rated speed
    constant_speed: bool = False
    turbochargers: int = Field(1, ge=1, le=MAX_TURBOCHARGERS)
    diagnosis: FaultMap | None = None  # what it states is laid over the fleet's
    shop_test: str | None = None  # a file, from the fleet folder
    shop_test_source: str | None = None


class EngineEntry(EngineType):
    name: str | None = None
    type: str | None = None
    baseline: Days | None = None
    formerly: Ids = ()  # earlier ids, whose history is this one's
    calorific_value_mj_kg: CalorificValues = Field(default_factory=dict)


class VesselEntry(EngineEntry):
    source: str | None = None
    delivery: Recipients = Recipients()  # who gets its new alerts, with its sheet
    history: Days | None = None  # days whose rows are rightly dated, however far from the rest
    engines: dict[str, EngineEntry] = Field(default_factory=dict)

    def listed_engines(self) -> dict[str, EngineEntry]:
        return self.engines or {MAIN: EngineEntry()}


class FleetFile(Settings):
    name: str = "Fleet"
    run_at: time = time(2)  # UTC
    scheduler: str | None = None  # a Dask scheduler's address
    events_date_format: str | None = None
    fuel_price_per_t: PositiveFloat | None = None
    currency: str = Field("USD", min_length=1, max_length=12)
    retired: Ids = ()  # vessels that have left the fleet, whose readings are kept without remark
    engine_types: dict[str, EngineType] = Field(default_factory=dict)
    vessels: dict[str, VesselEntry] = Field(default_factory=dict)
    sources: dict[str, Source] = Field(default_factory=dict)
    monitors: dict[str, DeclaredMonitor] = Field(default_factory=dict)
    cleaning: CleaningSettings = CleaningSettings()
    detection: DetectionSettings = DetectionSettings()
    diagnosis: FaultMap = Field(default_factory=default_map)
    alerts: AlertSettings = AlertSettings()
    delivery: Delivery = Delivery()

    @model_validator(mode="after")
    def _consistent(self) -> FleetFile:
        problems = [*self._vessel_problems(), *self._channel_problems(), *self._monitor_problems()]
        if problems:
            raise ValueError("\n".join(problems))
        return self

    def layers(self, vessel: VesselEntry, engine: EngineEntry) -> list[EngineType]:
        """Where an engine's keys may stand. Each overrides those before it."""
        return [self.engine_types.get(engine.type or vessel.type or "", EngineType()), vessel, engine]

    def of_engine(self, vessel: VesselEntry, engine: EngineEntry, key: str) -> Any:
        given = (getattr(layer, key) for layer in reversed(self.layers(vessel, engine)))
        return next((each for each in given if each is not None), None)

    def _vessel_problems(self) -> Iterator[str]:
        yield from _id_problems("vessels", self.vessels, self.retired)
        for vessel_id, vessel in self.vessels.items():
            where = f"vessels.{vessel_id}"
            if vessel.source is not None and vessel.source not in self.sources:
                hint = did_you_mean(vessel.source, self.sources)
                yield f"{where}.source: there is no source '{vessel.source}'.{hint}"
            if len(vessel.engines) > 1:
                for key in sorted(vessel.model_fields_set & {"type", *EngineType.model_fields}):
                    yield f"{where}.{key}: on a vessel with several engines, this belongs to an engine or its type."
            yield from _id_problems(f"{where}.engines", vessel.engines)
            for engine_id, engine in vessel.listed_engines().items():
                place = f"{where}.engines.{engine_id}" if vessel.engines else where
                yield from self._engine_problems(place, vessel, engine)

    def _engine_problems(self, where: str, vessel: VesselEntry, engine: EngineEntry) -> Iterator[str]:
        kind = engine.type or vessel.type
        if kind is not None and kind not in self.engine_types:
            yield f"{where}.type: there is no engine type '{kind}'.{did_you_mean(kind, self.engine_types)}"
            return
        for key in ("cylinders", "mcr_power_kw", "mcr_speed_rpm"):
            if self.of_engine(vessel, engine, key) is None:
                yield f"{where}.{key}: this is required, here or in an engine type."
        source = self.of_engine(vessel, engine, "shop_test_source")
        if source is not None and source not in self.sources:
            yield f"{where}.shop_test_source: there is no source '{source}'.{did_you_mean(source, self.sources)}"
        elif source is not None and self.of_engine(vessel, engine, "shop_test") is None:
            yield f"{where}.shop_test_source: there is no shop_test to read with it."

    def _channel_problems(self) -> Iterator[str]:
        monitored = {name for signal, each in self.monitors.items() for name in (signal, *each.predictors)}
        for name, source in self.sources.items():
            served = [
                each for vessel in self.vessels.values() if vessel.source == name for each in vessel.listed_engines()
            ]
            figures = () if served else FIGURES  # only a shop test gives these
            for engines, channel, tags in source.entries():
                where = ".".join(filter(None, ["sources", name, "channels", engines, channel]))
                if served and not any(serves(engines, each) for each in served):
                    yield f"{where}: no vessel with this source has such an engine.{did_you_mean(engines, served)}"
                if channel not in (*STANDARD_CHANNELS, MODE, *figures) and not _is_extra(channel, channel in monitored):
                    yield (
                        f"{where}: this is not a channel.{did_you_mean(channel, STANDARD_CHANNELS)} A channel of "
                        f"your own is in lower case, ends in one of {', '.join(UNIT_BY_ENDING)} and, if it "
                        "resembles a standard one, is used in a monitor."
                    )
                    continue
                for tag in tags:
                    try:
                        tag.conversion(channel, Engine(1, 1, 1))
                    except ValueError as error:
                        yield f"{where}.unit: {error}"

    def _monitor_problems(self) -> Iterator[str]:
        mapped = {name for source in self.sources.values() for _, name, _ in source.entries()}
        channels = {*STANDARD_CHANNELS, *mapped} - {MODE}
        for signal, monitor in self.monitors.items():
            for name in {signal, *monitor.predictors} - channels:
                yield f"monitors.{signal}: no source maps a channel '{name}'.{did_you_mean(name, channels)}"
            if signal in monitor.predictors:
                yield f"monitors.{signal}.predictors: a channel cannot be expected from itself."
            if signal in (fault.signal for fault in self.diagnosis.faults.values()):
                yield f"monitors.{signal}: this channel has a built-in test already."


def _is_extra(channel: str, monitored: bool) -> bool:
    """A name very like a core one is taken for a slip, unless a monitor uses it too."""
    slip = get_close_matches(channel, Engine(MAX_CYLINDERS, 1, 1).channels, cutoff=0.8) and not monitored
    return bool(
        re.fullmatch(r"[a-z][a-z0-9_]{1,62}", channel) and unit_of(channel) and channel not in _RESERVED and not slip
    )


def _id_problems(where: str, entries: Mapping[str, EngineEntry], retired: Collection[str] = ()) -> Iterator[str]:
    earlier = [old for entry in entries.values() for old in entry.formerly]
    uses = Counter(each.casefold() for each in (*entries, *retired))
    for name, entry in entries.items():
        if not ID.fullmatch(name):
            yield f"{where}.{name}: an id names a folder or a page, so use letters, digits, _ and -."
        if uses[name.casefold()] > 1:
            yield f"{where}.{name}: another id is the same, or differs from it only in letter case."
        for old in entry.formerly:
            if old in entries or old in retired or earlier.count(old) > 1:
                yield f"{where}.{name}.formerly: '{old}' is in use elsewhere in this file."
