"""The detection stage: each day's ridge fits and EWMA flags, going on from the last checkpoint."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from watchkeeper.fleet import VesselEngine
from watchkeeper.fleet_file import FleetFile
from watchkeeper.models.detection.monitors import monitors_for, worth_watching
from watchkeeper.models.diagnosis.causes import concerns_of
from watchkeeper.stages.checkpoints import checkpoint_days, latest_checkpoint
from watchkeeper.stages.shop_tests import load_points_of, shop_test_digest
from watchkeeper.stages.stage import Outcome, Span, Stage, stored_history
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.warehouse.database import Reader

if TYPE_CHECKING:
    from watchkeeper.models.detection.walk import Detector


def _prepare(warehouse: Reader, settings: FleetFile, span: Span) -> Callable[[], Outcome]:
    from watchkeeper.models.detection.state import State  # scikit-learn is slow to import
    from watchkeeper.models.detection.walk import Detector

    owner = span.owner
    channels = "list_distinct(flatten(list(DISTINCT channels)))"
    sent = warehouse.of_engine(owner.key, channels, "vessel_days", "day <= ? GROUP BY ALL", span.last).to_series()
    monitors = worth_watching(monitors_for(owner.engine, owner.monitors), set(sent.explode()))
    first, state = span.origin, None
    if checkpoint := latest_checkpoint(warehouse, "detection", span):
        stored = State.from_bytes(checkpoint[1])
        # With a new monitor, the walk starts from the beginning, so that it knows of any events since.
        if stored.signals == [each.name for each in monitors]:
            first, state = checkpoint[0] + timedelta(1), stored
    history, known = stored_history(warehouse, owner), (concerns_of(owner.causes), load_points_of(owner))
    detector = Detector(owner.engine, monitors, history, settings.detection, state, *known)
    blocks = replace(span, first=detector.state.needs_blocks_from(first)).read(warehouse, "steady_readings", order="ts")
    minutes = replace(span, first=first).read(warehouse, "work.rapid_changes", order="ts")
    return partial(_detect, detector, blocks, minutes, first, span)


def _detect(detector: Detector, blocks: pl.DataFrame, minutes: pl.DataFrame, first: date, span: Span) -> Outcome:
    found = detector.walk(blocks, minutes, first, span.last, checkpoint_days(span))
    return Outcome(dict(zip(DETECTION.tables, found, strict=True)), detector.checkpoints)


def _settings(fleet: FleetFile, owner: VesselEngine) -> object:
    own = owner.baseline, list(owner.monitors.items()), concerns_of(owner.causes), shop_test_digest(owner)
    return *own, fleet.detection, CATALOGUE.monitors


def _scores(warehouse: Reader, day: date) -> dict[str, Any]:
    sql = "SELECT median(r2) FROM model_fits WHERE day = ? AND usable AND signal NOT LIKE '%siblings%'"
    return {"median R²": warehouse.value(sql, day)}


# Today's fit needs yesterday's flags, so one walk through the days gives both.
DETECTION = Stage(
    name="detection",
    title="Fitting and charting",
    version=4,
    needs=("cleaning",),
    tables=(
        "model_fits",
        "ewma_flags",
        "work.unassessed_charts",
        "work.chart_correlations",
        "work.learning",
        "work.standing_levels",
    ),
    assets={
        "model_fits": "Ridge models, refitted each day on all earlier ones.",
        "ewma_flags": "Control charts of their residuals.",
    },
    settings=_settings,
    prepare=_prepare,
    scores=_scores,
    reads_events=True,
    unshared_seconds=(0.01, 0.004),
)
