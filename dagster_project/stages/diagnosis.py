"""The diagnosis stage: each fault's probability, and each sensor offset's, on each day that could be judged."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from watchkeeper.fleet import VesselEngine
from watchkeeper.fleet_file import FleetFile
from watchkeeper.stages.stage import Outcome, Span, Stage, stored_history
from watchkeeper.warehouse.database import Reader

if TYPE_CHECKING:
    from watchkeeper.models.diagnosis.evidence import Evidence


def read_evidence(warehouse: Reader, span: Span, back: int | None = None) -> Evidence:
    """For the span's days, and `back` days before them, or as many as the diagnosis looks back on."""
    from watchkeeper.models.diagnosis.evidence import CARRIED_DAYS, FLAG_COLUMNS, Evidence, Jitter

    back = CARRIED_DAYS if back is None else back
    flags = span.read(warehouse, "ewma_flags", ", ".join(FLAG_COLUMNS), back)
    jitter = span.read(warehouse, "jitter_evidence", ", ".join(["day", "cylinder", *Jitter.__annotations__]), back)
    resting = span.between(warehouse, "work.resting_readings", "day, channel, reading", date.min, span.last)
    correlations = span.read(warehouse, "work.chart_correlations", "day, signals, correlations")
    history = stored_history(warehouse, span.owner)
    return Evidence(flags, jitter, span.first - timedelta(back), span.last, history, resting, correlations)


def _prepare(warehouse: Reader, settings: FleetFile, span: Span) -> Callable[[], Outcome]:
    from watchkeeper.models.diagnosis.penalties import RECENT_DAYS

    running = span.read(warehouse, "vessel_days", "day, running_hours, mean_load_pct", RECENT_DAYS)
    return partial(_diagnose, read_evidence(warehouse, span), running, span.owner, span.days)


def _diagnose(evidence: Evidence, running: pl.DataFrame, owner: VesselEngine, days: int) -> Outcome:
    evidence.assessed[:-days] = False  # those days are only looked back on
    if not evidence.assessed.any():
        return Outcome({})
    from watchkeeper.models.diagnosis.diagnosis import diagnose
    from watchkeeper.models.diagnosis.penalties import fuel_penalties

    found = diagnose(evidence, owner.fault_map, owner.causes, owner.engine)
    penalties = fuel_penalties(evidence, owner.causes, owner.engine, running)
    return Outcome(dict(zip(DIAGNOSIS.tables, (*found, penalties), strict=True)))


DIAGNOSIS = Stage(
    name="diagnosis",
    title="Diagnosing",
    version=4,
    needs=("detection", "jitter"),
    tables=("fault_probabilities", "sensor_offsets", "fuel_penalties"),
    assets={"fault_probabilities": "The Bayesian network's answer for each fault."},
    settings=lambda fleet, owner: owner.fault_map,
    prepare=_prepare,
)
