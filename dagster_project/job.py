"""One run of the job from Python: what `watchkeeper run` does."""

import os
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from rich.progress import Progress

from watchkeeper.errors import WatchkeeperError
from watchkeeper.fleet import Fleet
from watchkeeper.report.overview import Overview, age_words
from watchkeeper.session import Session, journalled, open_session
from watchkeeper.stages import forgetting
from watchkeeper.stages.calendar import reach
from watchkeeper.stages.computing import stale_spans
from watchkeeper.stages.decisions import sync
from watchkeeper.stages.graph import STAGES, recompute_from
from watchkeeper.stages.landing import surveyed
from watchkeeper.warehouse import progress
from watchkeeper.warehouse.database import utc_now


@dataclass(frozen=True)
class RunResult:
    through: date | None
    published: bool  # False where there was nothing new
    rejected: dict[str, str]  # causes, by path
    failed: dict[str, str]  # errors, by vessel, or by vessel/engine where it lists its engines
    overview: Overview | None = field(default=None, repr=False, compare=False)  # of the report, if this run wrote one


def run(
    folder: Path | str | Fleet,
    through: date | None = None,
    *,
    since: date | None = None,
    vessel: str | None = None,
    scheduler: str | None = None,
    wait_seconds: float = 0,
    bars: Progress | None = None,
) -> RunResult:
    """Land what is new, recompute what changed, publish and report.

    With `since`, the days from that one on are recomputed even if nothing changed, for one `vessel` or for all.
    `folder` may be a `Fleet` that the caller has already loaded.
    """
    for day in (through, since):
        if day and day > utc_now().date():
            raise WatchkeeperError(f"{day} is in the future. Days are counted in UTC.")
    if vessel and not since:
        raise WatchkeeperError("--vessel says whose days to recompute, so it needs --from.")
    fleet = folder if isinstance(folder, Fleet) else Fleet.load(Path(folder))
    engines = [each.key for each in fleet.vessel(vessel).engines.values()] if vessel else list(fleet.engines)
    with open_session(fleet, scheduler, wait_seconds, bars) as session, journalled(session):
        sync(session)
        if since:
            recompute_from(session.warehouse, engines, since)
        if surveyed(session):
            _materialize(session, None)
        reach(session.warehouse, through)
        return _catch_up(session)


def forget(
    folder: Path | str, path: Path | str, every_version: bool = False, bars: Progress | None = None
) -> tuple[forgetting.Forgotten, RunResult]:
    """Take a landed file's rows out, and publish what follows from that. Nothing new is landed."""
    with open_session(Fleet.load(Path(folder)), progress=bars) as session, journalled(session):
        sync(session)
        return forgetting.forget(session, Path(path), every_version), _catch_up(session)


def _catch_up(session: Session) -> RunResult:
    """Run the daily assets if anything is owed.

    That is settled before Dagster is imported, which would take longer than all the rest of a run with nothing new.
    """
    warehouse = session.warehouse
    has_aged = warehouse.fact("report_age") != age_words(warehouse)
    unreported = has_aged or warehouse.fact("report_owed") or not session.fleet.folder.report.exists()
    owed = bool(unreported or not warehouse.is_published() or any(stale_spans(session, s) for s in STAGES.values()))
    if owed:
        _materialize(session, progress.horizon(warehouse) or utc_now().date())
    return RunResult(progress.horizon(warehouse), owed, session.rejected, session.failed, session.overview)


def _materialize(session: Session, day: date | None) -> None:
    """The landing assets, or the daily ones for `day`. Which day that is may be known only after landing."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    import dagster as dg

    from watchkeeper.assets import COMMAND_LINE_TAG, Names, daily_assets, landing_assets

    names = Names()
    if day:
        assets = daily_assets(names, dg.DailyPartitionsDefinition(start_date=str(day), end_offset=1))
    else:
        assets = [landing_assets(names)]
    try:
        dg.materialize(
            assets,
            resources={names.session: dg.ResourceDefinition.hardcoded_resource(session)},
            partition_key=str(day) if day else None,
            tags={COMMAND_LINE_TAG: "yes"},
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        )
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
