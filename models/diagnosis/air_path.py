"""The air path's tests on each day, set beside what each cause would do to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.diagnosis.evidence import Evidence
from watchkeeper.models.diagnosis.pattern import Patterns
from watchkeeper.models.diagnosis.signatures import GAUGES, LOADS, TESTS, Form, Signatures
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.channels import AIR, POWER, SCAVENGE, WATER, Engine, channel_name, component_name
from watchkeeper.transforms.status import Basis


@dataclass(frozen=True)
class Tests:
    """By day, and then by each of the TESTS and GAUGES. Deviations are shares where the monitor is relative."""

    deviation: Array  # NaN where it was not judged
    spread: Array
    correlation: Array  # by two tests
    expected: Array
    carried: NDArray[np.int64]  # the sign of a test that was out of limits when it was last judged, or 0
    load: Array  # by day alone, like the next two
    on_scavenge: NDArray[np.bool_]  # whether the tests that are read against scavenge pressure were
    lacking: dict[str, NDArray[np.bool_]]

    def __getitem__(self, days: NDArray[np.int64]) -> Tests:
        arrays = {name: each[days] for name, each in vars(self).items() if name != "lacking"}
        return Tests(**arrays, lacking={name: each[days] for name, each in self.lacking.items()})


def signal_of(test: str, number: int) -> str:
    """A test's signal on one of several turbochargers."""
    return channel_name(test, number) if test in CATALOGUE.channels else test


def _component(test: str, number: int) -> str:
    return component_name(CATALOGUE.monitors[test].component, number)


def read_tests(evidence: Evidence, engine: Engine, number: int) -> Tests:
    charts = [evidence.chart(signal_of(name, number)) for name in TESTS]
    expected = np.column_stack([each.expected for each in charts])
    unit = np.where([CATALOGUE.monitors[name].relative for name in TESTS], np.abs(expected) + 1e-12, 1)
    at_rest = np.column_stack([evidence.at_rest(signal_of(name, number), _component(name, number)) for name in GAUGES])
    rest_spread = np.broadcast_to([CATALOGUE.channels[name].zero_at_rest for name in GAUGES], at_rest.shape)
    unit = np.hstack([unit, np.abs(expected[:, [TESTS.index(name) for name in GAUGES]]) + 1e-12])
    loads = np.array([each.load_pct for each in charts]) / 100
    carried = [evidence.carried_sign(signal_of(name, number)) for name in TESTS]

    def using(predictor: str) -> NDArray[np.bool_]:
        return np.asarray(np.any([evidence.uses(signal_of(name, number), predictor) for name in TESTS], axis=0))

    lacking = {AIR: ~using(AIR), WATER: ~using(WATER), POWER: np.full(evidence.size, engine.estimated_power)}
    lacking[Basis.SHOP_TEST] = evidence.basis(SCAVENGE, None) == Basis.SHOP_TEST.value  # it lacks its own baseline
    return Tests(
        deviation=np.column_stack([*(each.slow_ewma for each in charts), at_rest]) / unit,
        spread=np.column_stack([*(each.slow_spread for each in charts), rest_spread]) / unit,
        correlation=evidence.correlation([*(signal_of(name, number) for name in TESTS), *[""] * len(GAUGES)]),
        expected=expected,
        carried=np.column_stack(carried),
        load=np.nansum(loads, axis=0) / np.maximum((~np.isnan(loads)).sum(axis=0), 1),
        on_scavenge=using(SCAVENGE),
        lacking=lacking,
    )


def worst_of(parts: Sequence[Tests]) -> Tests:
    """Of several turbochargers' tests, the one of each kind that is furthest out, with its own gauge at rest."""
    worst = np.nan_to_num([np.abs(each.deviation / each.spread) for each in parts], nan=-1).argmax(axis=0)
    worst[:, len(TESTS) :] = worst[:, [TESTS.index(name) for name in GAUGES]]

    def chosen(name: str) -> Array:
        values = np.array([getattr(each, name) for each in parts])
        return np.asarray(np.take_along_axis(values, worst[None, :, : values.shape[2]], axis=0)[0])

    carried = np.sign(np.sum([each.carried for each in parts], axis=0))
    deviation, spread, expected = map(chosen, ("deviation", "spread", "expected"))
    return replace(parts[0], deviation=deviation, spread=spread, expected=expected, carried=carried)


def patterns_of(tests: Tests, signatures: Signatures, forms: Sequence[Form]) -> Patterns:
    judged = ~np.isnan(tests.deviation)
    kept = judged.any(axis=0)
    where = tests.on_scavenge.astype(int), np.abs(tests.load[:, None] - LOADS).argmin(axis=1)

    def daily(shapes: Array) -> Array:
        """From shapes by way, abscissa, load and test, to each day's by way and test."""
        return np.asarray((shapes[:, *where].transpose(1, 0, 2) * judged[:, None])[..., kept])

    def covariance(shapes: Array) -> Array:
        return np.asarray(shapes.transpose(0, 2, 1) @ shapes)

    spread = np.where(judged, tests.spread, 0)[:, kept]
    wander = tests.correlation[:, kept][..., kept] * spread[:, None] * spread[..., None]
    unknown: Mapping[str, Array] = signatures.unknown()
    unseen = (
        daily(np.array([unknown[name] for name in tests.lacking])) * np.transpose([*tests.lacking.values()])[..., None]
    )
    causes = np.array([each.node or str(index) for index, each in enumerate(forms)])
    return Patterns(
        deviations=np.nan_to_num(tests.deviation[:, kept]),
        wander=wander + covariance(unseen) + np.eye(kept.sum()) * ~judged[:, None, kept],
        signatures=daily(np.array([each.signature for each in forms])),
        doubts=np.stack([covariance(daily(each.doubts)) for each in forms], axis=1),
        either_sign=np.array([each.either_sign for each in forms]),
        is_small=np.array([each.is_small for each in forms]),
        exclusive=np.equal.outer(causes, causes),
    )
