"""From an engine's evidence to the chance of each fault, and of each sensor's offset, on each day."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.diagnosis.air_path import Tests, read_tests, signal_of, worst_of
from watchkeeper.models.diagnosis.causes import Cause
from watchkeeper.models.diagnosis.evidence import Evidence, Likelihoods, likelihoods
from watchkeeper.models.diagnosis.fault_map import FaultMap
from watchkeeper.models.diagnosis.inference import inference_for
from watchkeeper.models.diagnosis.signatures import GAUGES, TESTS, offset_node, tests_showing
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.channels import AIR, Engine, unit_of


@dataclass(frozen=True)
class Seen:
    """All the evidence of some days, as the network takes it."""

    parts: list[Tests]  # by turbocharger
    charts: Likelihoods

    @classmethod
    def on(cls, days: NDArray[np.int64], evidence: Evidence, engine: Engine, causes: Sequence[Cause]) -> Seen:
        parts = [read_tests(evidence, engine, number)[days] for number in engine.numbers("turbocharger")]
        return cls(parts, {node: each[days] for node, each in likelihoods(evidence, causes).items()})


class Offset(NamedTuple):
    sensor: str  # its kind, in the fault map
    chance: Array
    size: Array  # how much too high it reads. NaN on a day without the test that would show it.
    unit: str


class Diagnosis(NamedTuple):
    chances: dict[str, Array]  # by system, and by each cause's node
    offsets: dict[str, Offset]  # by channel


class Diagnosed(NamedTuple):
    faults: pl.DataFrame  # rows of `fault_probabilities`
    offsets: pl.DataFrame  # and of `sensor_offsets`


def infer(fault_map: FaultMap, causes: Sequence[Cause], engine: Engine, seen: Seen) -> Diagnosis:
    """With several turbochargers, what they share is judged on the worst of each test, and each part on its own."""
    network, worst = inference_for(fault_map, causes, engine), worst_of(seen.parts)
    shared = network.air_path(worst)
    parts = [network.air_path(each) for each in seen.parts] if len(seen.parts) > 1 else [shared]
    chances = {name: shared.chances[name] for name in fault_map.systems} | network.others(seen.charts, len(worst.load))
    for cause in (each for each in causes if each.air_path):
        answers = parts[cause.number - 1] if CATALOGUE.is_per_turbocharger(cause.test) else shared
        chances[cause.node] = answers.chances[cause.fault]
    offsets = {}
    for channel, sensor in fault_map.sensors.items():
        views = zip(parts, seen.parts, strict=True) if CATALOGUE.is_per_turbocharger(channel) else [(shared, worst)]
        for number, (answers, tests) in enumerate(views, 1):
            size, unit = answers.sizes[offset_node(channel)] * (sensor.full_size or 1), unit_of(channel) or ""
            if channel in GAUGES:
                size = size * np.abs(tests.expected[:, TESTS.index(channel)])
            elif channel != AIR:
                size, unit = 100 * size, "%"
            shown_by = [TESTS.index(name) for name in tests_showing(channel)]
            unseen = np.isnan(tests.deviation[:, shown_by]).all(axis=1) | (tests.lacking[AIR] & (channel == AIR))
            chance = answers.chances[offset_node(channel)]
            offsets[signal_of(channel, number)] = Offset(channel, chance, np.where(unseen, np.nan, size), unit)
    return Diagnosis(chances, offsets)


def diagnose(evidence: Evidence, fault_map: FaultMap, causes: list[Cause], engine: Engine) -> Diagnosed:
    """For each day that any monitor could judge."""
    days, causes = np.flatnonzero(evidence.assessed), evidence.watched(causes)
    found = infer(fault_map, causes, engine, Seen.on(days, evidence, engine, causes))
    dates = pl.Series("day", evidence.dates(days))
    names = pl.DataFrame(
        [(name, None, None) for name in fault_map.systems] + [(*cause.key, cause.cylinder) for cause in causes],
        {"fault": pl.String, "component": pl.String, "cylinder": pl.Int32},
        orient="row",
    )
    chances = [found.chances[name] for name in fault_map.systems]
    for cause in causes:  # an optional one needs its own monitor
        unjudged = cause.needs_chart & np.isnan(evidence.chart(cause.signal or "", cause.cylinder).slow_ewma[days])
        chances.append(np.where(unjudged, np.nan, found.chances[cause.node]))
    faults = dates.to_frame().join(names, how="cross", maintain_order="left_right")
    offsets = pl.concat(
        dates.to_frame().with_columns(
            channel=pl.lit(name),
            sensor=pl.lit(each.sensor),
            probability=each.chance,
            size=each.size,
            unit=pl.lit(each.unit),
        )
        for name, each in found.offsets.items()
    )
    faults = faults.with_columns(probability=np.transpose(chances).ravel())
    return Diagnosed(faults.drop_nans("probability"), offsets.drop_nans("size"))
