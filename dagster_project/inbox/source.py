"""A source: how one vendor's files name, time and measure the channels."""

import re
from datetime import date
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field, field_validator, model_validator

from watchkeeper.errors import did_you_mean
from watchkeeper.inbox.formulas import parse_formula
from watchkeeper.inbox.text import key
from watchkeeper.inbox.units import ATMOSPHERE_BAR, conversion, is_percent, split_reference
from watchkeeper.transforms.channels import MAIN, MODE, POWER, SPEED, STANDARD_CHANNELS, SYNONYMS, Engine, unit_of
from watchkeeper.transforms.settings import Settings

OFFSET = re.compile(r"(?:UTC)?([+-])(\d\d?):?(\d\d)?")
ANY_ENGINE = "{engine}"  # in a tag or a formula, it stands for each engine's id


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


class Tag(Settings):
    """One entry of the map: where a channel's values come from, and how they are measured."""

    tag: str = ""
    formula: str = ""
    unit: str | None = None  # else the one that the file gives, or else the channel's standard unit
    absolute: bool = False
    difference: bool = False  # of two temperatures, for a channel of the user's own
    estimated: bool = False  # worked out from other readings, and not measured
    range: tuple[float, float] | None = None
    since: date | None = Field(None, alias="from")

    @model_validator(mode="before")
    @classmethod
    def _bare_tag(cls, value: Any) -> Any:
        return {"tag": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_origin(self) -> Tag:
        if bool(self.tag.strip()) == bool(self.formula):
            raise ValueError("an entry has either a tag or a formula")
        return self

    @field_validator("formula")
    @classmethod
    def _computable(cls, formula: str) -> str:
        parse_formula(formula.replace(ANY_ENGINE, "engine"))
        return formula

    @field_validator("range")
    @classmethod
    def _in_order(cls, span: tuple[float, float] | None) -> tuple[float, float] | None:
        if span and span[0] >= span[1]:
            raise ValueError("a range is [lowest, highest]")
        return span

    def for_engine(self, engine_id: str) -> Tag:
        return self.model_copy(
            update={
                "tag": self.tag.replace(ANY_ENGINE, engine_id),
                "formula": self.formula.replace(ANY_ENGINE, engine_id),
            }
        )

    def conversion(self, channel: str, engine: Engine, file_unit: str | None = None) -> tuple[float, float]:
        """The scale and offset from the file's values to the channel's standard unit."""
        if channel == MODE:
            return 1.0, 0.0
        standard = unit_of(channel) or ""
        unit, absolute = split_reference(self.unit or file_unit or standard)
        rated = {POWER: engine.mcr_power_kw, SPEED: engine.mcr_speed_rpm}
        if channel in rated and is_percent(unit):
            return rated[channel] / 100, 0.0
        difference = STANDARD_CHANNELS[channel].difference if channel in STANDARD_CHANNELS else self.difference
        if self.difference and not difference:
            raise ValueError("this channel is not a difference")
        scale, offset = conversion(unit, standard, difference)
        if absolute or self.absolute:
            if standard != "bar":
                raise ValueError("only a pressure in a channel ending in _bar can be absolute")
            offset -= ATMOSPHERE_BAR
        return scale, offset


class Source(Settings):
    timestamp: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    time_format: str | None = None
    timezone: str = "UTC"
    decimal: Literal[".", ","] | None = None
    missing: tuple[float | str, ...] = ()  # beside the usual NA and -9999
    ragged: bool = False  # lines may leave out their last, empty fields
    tag_column: str | None = None
    value_column: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()  # the first that has a value
    engine_column: str | None = None
    quality_column: str | None = None
    good_quality: Annotated[tuple[str | int, ...], BeforeValidator(_listed)] = ()  # else the usual codes
    channels: dict[str, Annotated[tuple[Tag, ...], BeforeValidator(_listed)]] = Field(default_factory=dict)

    @field_validator("channels", mode="before")
    @classmethod
    def _flattened(cls, channels: Any) -> Any:
        """TOML reads the unquoted key `me1.shaft_speed_rpm` as a table `me1` that holds a channel."""
        if not isinstance(channels, dict):
            return channels
        flat: dict[str, Any] = {}
        for name, entry in channels.items():
            if isinstance(entry, dict) and not unit_of(name) and not entry.keys() & Tag.model_fields.keys():
                flat |= {f"{name}.{channel}": each for channel, each in entry.items()}
            else:
                flat[name] = entry
        return flat

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        if zone != "UTC" and not OFFSET.fullmatch(zone) and zone not in (zones := available_timezones()):
            raise ValueError(f"'{zone}' is not a time zone such as Europe/Oslo or +08:00.{did_you_mean(zone, zones)}")
        return zone

    def entries(self) -> list[tuple[str, str, tuple[Tag, ...]]]:
        """The map as it is written: each key's engines (such as `me1`, `me*`, or empty for all), channel and tags."""
        parts = {name: name.rpartition(".") for name in self.channels}
        return [
            (engines, SYNONYMS.get(channel, channel), self.channels[name])
            for name, (engines, _, channel) in parts.items()
        ]

    def channels_of(self, engine_id: str) -> dict[str, tuple[Tag, ...]]:
        """One engine's map. A key with its id wins over one with a pattern, and that over a bare channel name."""
        own = [entry for entry in self.entries() if serves(entry[0], engine_id)]
        own.sort(key=lambda entry: (key(entry[0]) == key(engine_id), len(entry[0])))
        return {channel: tuple(tag.for_engine(engine_id) for tag in tags) for _, channel, tags in own}

    def ranges(self, engine: Engine, engine_id: str = MAIN) -> dict[str, tuple[float, float]]:
        """Each stated range, in standard units. Over a change of tag, the widest holds."""
        spans: dict[str, list[float]] = {}
        for channel, tags in self.channels_of(engine_id).items():
            for tag in tags:
                if tag.range:
                    scale, offset = tag.conversion(channel, engine)
                    spans.setdefault(channel, []).extend(round(end * scale + offset, 9) for end in tag.range)
        return {channel: (min(ends), max(ends)) for channel, ends in spans.items()}


def serves(engines: str, engine_id: str) -> bool:
    """Whether the part of a map's key before its channel takes in this engine."""
    return not engines or fnmatchcase(engine_id.casefold(), engines.casefold())
