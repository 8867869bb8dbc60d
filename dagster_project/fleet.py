"""A fleet as fleet.toml gives it: its vessels, and their engines with all that applies to each."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from watchkeeper.errors import WatchkeeperError, did_you_mean
from watchkeeper.fleet_file import EngineEntry, FleetFile, VesselEntry
from watchkeeper.folder import Folder
from watchkeeper.inbox.source import Source
from watchkeeper.inbox.text import key
from watchkeeper.models.detection.settings import DeclaredMonitor
from watchkeeper.models.diagnosis.causes import Cause, causes_for
from watchkeeper.models.diagnosis.fault_map import FaultMap
from watchkeeper.toml_errors import load_settings
from watchkeeper.transforms.channels import MAIN, MODE, POWER, Engine, turbochargers_in

EngineKey = tuple[str, str]  # a vessel's id, and an engine's
_RATING = {"cylinders", "mcr_power_kw", "mcr_speed_rpm", "strokes", "constant_speed", "turbochargers"}
FASTEST_TWO_STROKE_RPM = 300  # the usual line between slow-speed engines and medium-speed ones


@dataclass(frozen=True)
class ShopTest:
    name: str  # as fleet.toml has it
    path: Path
    sources: tuple[Source, ...]  # through which it may be read, in turn


@dataclass(frozen=True)
class VesselEngine:
    """One engine of one vessel: the unit of work, and what a worker is sent."""

    vessel_id: str
    id: str
    name: str | None  # None where it is its vessel's only engine
    type: str | None
    engine: Engine
    baseline: tuple[date, date] | None
    mapped: frozenset[str]  # the channels that its source maps
    monitors: dict[str, DeclaredMonitor]
    fault_map: FaultMap
    causes: list[Cause]
    formerly: tuple[str, ...]
    shop_test: ShopTest | None
    calorific_values: dict[date, float]

    @property
    def key(self) -> EngineKey:
        return self.vessel_id, self.id

    @property
    def full_id(self) -> str:
        return full_id(*self.key)

    def logging(self, sent: Collection[str]) -> Engine:
        """Without those of the catalogue's further channels that it has not mapped, monitored or sent."""
        monitored = {name for signal, each in self.monitors.items() for name in (signal, *each.predictors)}
        return self.engine.logging(self.engine.channels.keys() & {*self.mapped, *monitored, *sent})


def full_id(vessel_id: str, engine_id: str) -> str:
    """As messages and alerts' ids name an engine."""
    return vessel_id if engine_id == MAIN else f"{vessel_id}/{engine_id}"


@dataclass(frozen=True)
class Vessel:
    id: str
    name: str
    source: Source
    engines: dict[str, VesselEngine]
    formerly: tuple[str, ...]
    history: tuple[date, date] | None

    @property
    def ratings(self) -> dict[str, Engine]:
        return {name: each.engine for name, each in self.engines.items()}

    def engine(self, engine_id: str | None = None) -> VesselEngine:
        """The engine that a user named, who need not name a vessel's only one."""
        if engine_id is None and len(self.engines) == 1:
            return next(iter(self.engines.values()))
        for each in self.engines.values():
            if engine_id and each.id.casefold() == engine_id.casefold():
                return each
        problem = f"has no engine '{engine_id}'" if engine_id else "has several engines"
        raise WatchkeeperError(f"{self.name} {problem}. Give --engine one of {', '.join(self.engines)}.")


@dataclass(frozen=True)
class Fleet:
    folder: Folder
    settings: FleetFile

    @classmethod
    def load(cls, path: Path) -> Fleet:
        folder = Folder(path.resolve())
        return cls(folder, load_settings(folder.existing_settings(), FleetFile))

    @cached_property
    def vessels(self) -> dict[str, Vessel]:
        return {vessel_id: self._vessel(vessel_id, entry) for vessel_id, entry in self.settings.vessels.items()}

    @cached_property
    def engines(self) -> dict[EngineKey, VesselEngine]:
        return {each.key: each for vessel in self.vessels.values() for each in vessel.engines.values()}

    @cached_property
    def current_ids(self) -> dict[str, str]:
        """Each vessel's id, by that and by any that it had before."""
        return {name: vessel.id for vessel in self.vessels.values() for name in (*vessel.formerly, vessel.id)}

    def named(self, name: str) -> list[str]:
        """The ids of the vessels that are so called."""
        return [each.id for each in self.vessels.values() if key(each.name) == key(name)]

    def vessel(self, vessel_id: str) -> Vessel:
        """By its id, or else by its name."""
        found = [vessel_id] if vessel_id in self.vessels else self.named(vessel_id)
        if len(found) != 1:
            hint = did_you_mean(vessel_id, found or self.vessels)
            raise WatchkeeperError(f"There is no vessel '{vessel_id}'.{hint}")
        return self.vessels[found[0]]

    def _vessel(self, vessel_id: str, entry: VesselEntry) -> Vessel:
        source = Source() if entry.source is None else self.settings.sources[entry.source]
        engines = {
            engine_id: self._engine((vessel_id, engine_id), entry, engine, source)
            for engine_id, engine in entry.listed_engines().items()
        }
        return Vessel(vessel_id, entry.name or vessel_id, source, engines, entry.formerly, entry.history)

    def _engine(self, ids: EngineKey, vessel: VesselEntry, entry: EngineEntry, source: Source) -> VesselEngine:
        vessel_id, engine_id = ids
        rating: dict[str, Any] = {}
        fault_map = self.settings.diagnosis
        for layer in self.settings.layers(vessel, entry):
            rating |= layer.model_dump(include=_RATING, exclude_unset=True)
            if layer.diagnosis:
                fault_map = fault_map.overlaid(layer.diagnosis)
        mapped = source.channels_of(engine_id)
        # A second turbocharger that is mapped is watched, unless the engine is said to have only one.
        rating.setdefault("turbochargers", turbochargers_in(mapped))
        rating.setdefault("strokes", 2 if rating["mcr_speed_rpm"] <= FASTEST_TWO_STROKE_RPM else 4)
        engine = Engine(**rating, estimated_power=any(tag.estimated for tag in mapped.get(POWER, ())))
        engine = engine.logging(mapped if source.channels else engine.catalogued)
        engine = replace(engine, ranges=source.ranges(engine, engine_id))
        channels = engine.channels.keys()
        monitors = {name: each for name, each in self.settings.monitors.items() if {name, *each.predictors} <= channels}
        return VesselEngine(
            vessel_id=vessel_id,
            id=engine_id,
            name=(entry.name or engine_id) if len(vessel.engines) > 1 else None,
            type=entry.type or vessel.type,
            engine=engine,
            baseline=entry.baseline or vessel.baseline,
            mapped=frozenset(mapped) - {MODE},
            monitors=monitors,
            fault_map=fault_map,
            causes=causes_for(fault_map, engine, monitors),
            formerly=entry.formerly,
            shop_test=self._shop_test(vessel, entry, source),
            calorific_values=entry.calorific_value_mj_kg or vessel.calorific_value_mj_kg,
        )

    def _shop_test(self, vessel: VesselEntry, entry: EngineEntry, own: Source) -> ShopTest | None:
        name, stated = (self.settings.of_engine(vessel, entry, each) for each in ("shop_test", "shop_test_source"))
        sources = (Source(), own) if stated is None else (self.settings.sources[stated],)
        return None if name is None else ShopTest(name, self.folder.root / name, sources)
