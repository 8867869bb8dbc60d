"""The alerts stage: episodes, and whether each of an engine's days has enough evidence to be Normal."""

from collections.abc import Callable
from dataclasses import fields
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from watchkeeper.fleet_file import FleetFile
from watchkeeper.models.diagnosis.settings import AlertSettings
from watchkeeper.stages.diagnosis import read_evidence
from watchkeeper.stages.stage import Outcome, Span, Stage
from watchkeeper.transforms.status import assess_days
from watchkeeper.warehouse.database import Reader

if TYPE_CHECKING:
    from watchkeeper.models.diagnosis.alerts import AlertDay
    from watchkeeper.models.diagnosis.evidence import Evidence

DAY_COLUMNS = "day, running_hours, steady_hours, load_problem, channels"


def _prepare(warehouse: Reader, settings: FleetFile, span: Span) -> Callable[[], Outcome]:
    from watchkeeper.models.diagnosis.alerts import LOOK_BACK_DAYS, AlertDay
    from watchkeeper.models.diagnosis.symptoms import HISTORY_DAYS, LEAD_IN_DAYS

    columns, eve = ", ".join(each.name for each in fields(AlertDay)), span.first - timedelta(1)
    before = [
        AlertDay(*row) for row in span.between(warehouse, "alert_days", columns, eve, eve).sort("alert_id").rows()
    ]
    oldest = min((alert.opened_on for alert in before), default=span.first)
    return partial(
        _track,
        span,
        read_evidence(warehouse, span, min((span.first - oldest).days + LEAD_IN_DAYS, HISTORY_DAYS) + LEAD_IN_DAYS),
        span.read(warehouse, "fault_probabilities", back=LOOK_BACK_DAYS),
        span.read(warehouse, "sensor_offsets", back=LOOK_BACK_DAYS),
        span.between(warehouse, "vessel_days", DAY_COLUMNS, date.min, span.last),
        span.read(warehouse, "work.unassessed_charts", "day, signal, cylinder, reason"),
        before,
        settings.alerts,
    )


def _track(
    span: Span,
    evidence: Evidence,
    probabilities: pl.DataFrame,
    offsets: pl.DataFrame,
    days: pl.DataFrame,
    unassessed: pl.DataFrame,
    before: list[AlertDay],
    settings: AlertSettings,
) -> Outcome:
    from watchkeeper.models.detection.monitors import monitors_for
    from watchkeeper.models.diagnosis.alerts import Tracker
    from watchkeeper.models.diagnosis.coverage import compute_coverage

    watched, still_open = evidence.watched(span.owner.causes), {(each.fault, each.component) for each in before}
    causes = [each for each in span.owner.causes if each in watched or each.key in still_open]
    tracker = Tracker(span.owner.full_id, causes, evidence, probabilities, offsets, span.owner.fault_map, settings)
    rows = tracker.track(span.first, before)
    alerts = pl.DataFrame([vars(row) for row in rows], infer_schema_length=None)
    monitors = monitors_for(span.owner.engine, span.owner.monitors)
    coverage = compute_coverage(span.owner.causes, monitors, evidence, days, unassessed, offsets)
    engine_days = assess_days(span.first, span.last, days, coverage, unassessed)
    return Outcome({"alert_days": alerts, "work.engine_days": engine_days})


ALERTS = Stage(
    name="alerts",
    title="Tracking alerts",
    version=4,
    needs=("diagnosis",),
    tables=("alert_days", "work.engine_days"),
    assets={
        "alerts": "One episode for each problem.",
        "engine_status": "Each engine's status on each day.",
        "vessel_status": "That of each vessel's worst engine.",
    },
    settings=lambda fleet, owner: fleet.alerts,
    prepare=_prepare,
    replaces_whole=True,
)
