"""The model of `catalogue.toml`. A name there stands for a kind of thing, of which an engine may have several."""

import tomllib
from importlib.resources import files
from typing import Any, Literal

from pydantic import Field

from watchkeeper.transforms.settings import Settings

Role = Literal["operating", "response", "ambient", "extra"]
# What an engine has one of for each. The first turbocharger's parts go by the name without a number.
Per = Literal["cylinder", "turbocharger", "main_bearing"]


class ComponentEntry(Settings):
    noun: str  # the word that its number follows in a label
    per: Per | None = None
    part_of: str | None = None  # a component whose events concern this one too
    air_path: bool = False  # whether work on it moves the monitors that are symptoms


class ChannelEntry(Settings):
    label: str  # {n} stands for its number
    role: Role = "response"  # operating channels say what the engine is asked for, responses how it answers
    per: Per | None = None
    numbered: str = ""  # its name, with {n}
    core: bool = False  # whether every engine has its column. The others appear once they are mapped or sent.
    difference_of: tuple[str, str] | None = None  # two temperatures, from which it follows where it is not logged
    share_of: Literal["power", "speed"] | None = None  # the rating of which the next four are shares
    low: float  # the plausible span, with the engine stopped or running
    high: float
    spike: float  # a jump smaller than this is never a spike
    least_at_power: float = float("-inf")  # a working sensor reads more than this above half load
    zero_at_rest: float | None = None  # how near to zero a sound gauge stays while the engine is stopped
    load_exponent: float | None = None  # it goes roughly as the load to this power, unless something else sets it


class MonitorEntry(Settings):
    # A level is watched against its own model. Siblings are each watched against the middle of their group, and the
    # mean is that middle.
    kind: Literal["level", "siblings", "mean"] = "level"
    label: str | None = None  # else its channel's
    channel: str | None = None  # else the one of its own name
    formula: str | None = None  # SQL over channels, for a signal that is not logged as it is
    component: str
    # Channels, or load_pct, power_pct and speed_margin. The first gives the curve its shape, and the others shift
    # and tilt it. Ambient temperatures and the speed margin may be missing.
    predictors: tuple[str, ...] = Field(min_length=1)
    fallback: str | None = None  # what takes the first one's place on a day without it
    relative: bool = False  # whether the next five, and its faults' limits, are shares of the expected value
    floor: float  # the least deviation that matters: the floor of the slow chart's limit
    gross: float  # the floor of the fast chart's limit
    routine: float = 0  # how far it may swing in a month with work that nobody logs, which a short baseline can miss
    seasonal: float = 0  # how far the seasons move it, which widens limits when the ambient is unknown
    tolerance: float = 0  # how far a sound engine at sea may lie from a shop test. Without one, none is used.
    least_tolerance: float = 0  # as a share of the value at full load, for gauges' errors where the reading is small
    zero_error: float = 0  # in its unit: how far a reading may move by itself, with the barometer and the gauge's zero
    # How far a sound engine's curve may leave the engine model's, towards a fault, over a whole rated power: when
    # extrapolated to a lower load, and to a higher one. Without it, `tolerance` serves for both.
    per_load: tuple[float, float] | None = None
    natural_high: float | None = None  # the most that weather gives. Such a signal has the limit check and no model.
    optional: bool = False  # whether it is passed over on an engine that never logs it, although its channel is core
    symptom: bool = False  # whether faults in the air path move it, so that it is weighed with the others
    ambient: Literal["exhaust", "scavenge_pressure", "turbocharger_speed"] | None = None  # its ISO correction


class Catalogue(Settings):
    components: dict[str, ComponentEntry]
    channels: dict[str, ChannelEntry]
    monitors: dict[str, MonitorEntry]
    # fleet.toml can change these, so `models/diagnosis/fault_map.py` has their model.
    systems: dict[str, dict[str, Any]]
    faults: dict[str, dict[str, Any]]
    findings: dict[str, dict[str, Any]]
    sensors: dict[str, dict[str, Any]]

    def is_per_turbocharger(self, name: str | None) -> bool:
        return name in self.channels and self.channels[name].per == "turbocharger"


CATALOGUE = Catalogue.model_validate(tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text("utf-8")))
