"""The catalogue's systems, faults, findings and sensors, with a fleet's or an engine type's changes to them."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.settings import Settings

Chance = Annotated[float, Field(gt=0, lt=1)]
Changes = dict[str, float]  # to the `Conditions` of the engine model


class System(Settings):
    """Its two chances are those of the first paper's network, which draws the fault profiles."""

    label: str
    given_rise: Chance  # of being faulty, with a rise in exhaust temperature on all cylinders
    without_rise: Chance


class Explanation(Settings):
    """Anything that can move a chart. The last five matter where it moves the air path's, which are read together."""

    label: str
    prior: Chance = 0.001  # its chance on any day
    full_size: float | None = None  # its own signal's deviation when it is fully developed
    changes: tuple[Changes, ...] = ()  # each form that it takes. An empty one moves only its own signal.
    may_change: Changes = Field(default_factory=dict)  # the most that a real engine may lose beside, at full size
    moves: dict[str, float] = Field(default_factory=dict)  # how far other tests may differ from all that
    settled_by: str = ""  # the reading that tells it from its like


class Finding(Explanation):
    """A fault of the engine."""

    check: str
    component: str
    system: str | None = None
    signal: str | None = None  # its own test. None for jitter, which the CNN hears.
    sign: Literal[-1, 1] = 1  # of its deviation, where it has no limit to show that
    limit: float | None = None  # the deviation at which to act
    absolute_limit: float | None = None  # the signal's own value past which to act, whatever the baseline
    side_effect_of: tuple[str, ...] = ()  # earlier findings that cause it too


class Fault(Finding):
    """One of the first paper's five, with its chances in that paper's network."""

    system: str
    signal: str
    given_system: Chance  # when its system is faulty
    stray: Chance  # when the exhaust has risen but the system as a whole counts as sound


_DEFAULTS = CATALOGUE.model_dump(include={"systems", "faults", "findings", "sensors"})


class FaultMap(Settings):
    """The catalogue's, with whatever is given laid over it."""

    systems: dict[str, System]
    faults: dict[str, Fault]
    findings: dict[str, Finding]
    sensors: dict[str, Explanation]
    _stated: dict[str, Any] = PrivateAttr()

    @model_validator(mode="wrap")
    @classmethod
    def _over_defaults(cls, changes: Any, validate: ModelWrapValidatorHandler[FaultMap]) -> FaultMap:
        if not isinstance(changes, dict):
            return validate(changes)
        for group, known in _DEFAULTS.items():
            given = changes.get(group)
            for name in given.keys() - known.keys() if isinstance(given, dict) else ():
                nearest = get_close_matches(name, known, 1, cutoff=0)[0]
                raise ValueError(f"{group}.{name} is not in the fault map. Did you mean '{nearest}'?")
        fault_map = validate(_merged(_DEFAULTS, changes))
        fault_map._stated = changes
        return fault_map

    @property
    def entries(self) -> dict[str, Finding]:
        return {**self.faults, **self.findings}

    def stated_limit(self, name: str) -> float | None:
        """An absolute limit from the engine's manual. For a distance from siblings, `limit` is one too."""
        stated = self._stated.get("faults" if name in self.faults else "findings", {}).get(name, {})
        entry = self.entries[name]
        is_distance = entry.signal is not None and CATALOGUE.monitors[entry.signal].kind == "siblings"
        if "absolute_limit" in stated:
            return entry.absolute_limit
        return entry.limit if is_distance and "limit" in stated else None

    def overlaid(self, other: FaultMap) -> FaultMap:
        """With what the other states, as an engine type's limits are laid over the fleet's."""
        return FaultMap.model_validate(_merged(self._stated, other._stated))

    @model_validator(mode="after")
    def _same_signs(self) -> FaultMap:
        for group in ("faults", "findings", "sensors"):
            for name, entry in getattr(self, group).items():
                usual = _DEFAULTS[group].get(name, {})
                for key in ("limit", "absolute_limit", "full_size"):
                    if key in usual and not getattr(entry, key) * usual[key] > 0:
                        raise ValueError(f"{group}.{name}.{key} must have the same sign as its default, {usual[key]}")
                unchanged = type(entry).model_validate(usual)
                for key in ("signal", "system", "component", "sign", "changes", "may_change"):
                    if getattr(entry, key, None) != getattr(unchanged, key, None):
                        raise ValueError(f"{group}.{name}.{key} cannot be changed; declare a monitor instead")
        return self


def _merged(defaults: Any, changes: Any) -> Any:
    if not (isinstance(defaults, dict) and isinstance(changes, dict)):
        return changes
    return defaults | {key: _merged(defaults.get(key), value) for key, value in changes.items()}


def default_map() -> FaultMap:
    return FaultMap.model_validate({})
