"""Running unattended under Dagster: the daily job, its schedule, and the sensors."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import dagster as dg
import duckdb

from watchkeeper.assets import CATCH_UP_TAG, COMMAND_LINE_TAG, NOTIFY_TAG, Names, daily_assets, landing_assets
from watchkeeper.digest import digest
from watchkeeper.errors import WatchkeeperError
from watchkeeper.fleet import Fleet
from watchkeeper.folder import Folder
from watchkeeper.inbox.listing import list_inbox
from watchkeeper.report.delivery import deliver_failure, retry_deliveries
from watchkeeper.run_history import pass_on_runs
from watchkeeper.session import Session, journalled, open_session
from watchkeeper.warehouse.connection import open_published
from watchkeeper.warehouse.database import utc_now

LOCK_WAIT_SECONDS = 6 * 3600  # a run from the UI or the schedule queues behind a backfill
ON = dg.DefaultSensorStatus.RUNNING


def build_definitions(folder: Path | str, prefix: str = "") -> dg.Definitions:
    """With a `prefix`, such as `ships` or `marine/north`, these merge into a deployment that has others."""
    folder, names = Path(folder), Names(tuple(filter(None, prefix.split("/"))))
    if not re.fullmatch(r"[A-Za-z0-9_/]*", prefix):
        raise WatchkeeperError(f"The prefix '{prefix}' may hold only letters, digits, _ and /.")
    fleet = Fleet.load(folder)
    days = dg.DailyPartitionsDefinition(start_date=str(_first_day(fleet)))
    assets = [landing_assets(names), *daily_assets(names, days)]
    keys = {key for each in assets for key in each.keys}
    nightly = dg.define_asset_job(
        names.of("nightly"),
        assets,
        description="Land, clean, judge, publish and report.",
        executor_def=dg.in_process_executor,  # one process holds the lock and imports the libraries once
    )

    @dg.resource
    def session(context: dg.InitResourceContext) -> Iterator[Session]:
        with (
            open_session(Fleet.load(folder), wait_seconds=LOCK_WAIT_SECONDS) as opened,
            journalled(opened, context.run.run_id if context.run else None),
        ):
            yield opened

    at = fleet.settings.run_at

    @dg.schedule(
        name=names.of("every_night"),
        job=nightly,
        cron_schedule=f"{at.minute} {at.hour} * * *",
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def every_night(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        """Runs through yesterday, which also computes any days that were missed."""
        yesterday = context.scheduled_execution_time.date() - timedelta(1)
        return dg.RunRequest(partition_key=str(yesterday), tags={NOTIFY_TAG: "yes", CATCH_UP_TAG: "yes"})

    @dg.sensor(name=names.of("new_files"), job=nightly, minimum_interval_seconds=300, default_status=ON)
    def new_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Starts a run once any one ship's files, events.csv or fleet.toml have changed and then lain still."""
        now = _states(fleet.folder)
        # A cursor that is not JSON is the last release's, which says nothing of single ships.
        seen, handled = json.loads(context.cursor) if context.cursor and context.cursor[0] == "[" else (now, now)
        changed = {name for name in {*now, *handled} if now.get(name) != handled.get(name)}
        due = any(now.get(name) == seen.get(name) for name in changed)
        context.update_cursor(json.dumps([now, now if due else handled]))
        if not due:
            return dg.SkipReason("Waiting for files to finish arriving." if changed else "Nothing new.")
        return dg.RunRequest(partition_key=str(utc_now().date() - timedelta(1)), tags={CATCH_UP_TAG: "yes"})

    @dg.sensor(name=names.of("run_history"), minimum_interval_seconds=30, default_status=ON)
    def run_history(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Enters runs from the command line in Dagster's history, and marks the days that any run caught up."""
        cursor, count = pass_on_runs(context.instance, fleet.folder, names, context.cursor)
        context.update_cursor(cursor)
        return dg.SkipReason(f"Recorded {count} days of assets." if count else "Nothing new.")

    @dg.sensor(name=names.of("undelivered_messages"), minimum_interval_seconds=900, default_status=ON)
    def undelivered_messages() -> dg.SkipReason:
        """Tries again any summary or notice that could not be sent."""
        return dg.SkipReason(" ".join(retry_deliveries(Fleet.load(folder))) or "All delivered.")

    @dg.run_failure_sensor(name=names.of("failed_runs"), default_status=ON)
    def failed_runs(context: dg.RunFailureSensorContext) -> None:
        """Sends a notice when a run of these assets fails. One from the command line has sent its own."""
        run = context.dagster_run
        if COMMAND_LINE_TAG in run.tags or not (run.job_name == nightly.name or keys & set(run.asset_selection or ())):
            return
        errors = [event.step_failure_data.error for event in context.get_step_failure_events()]
        causes = [(error.cause or error).message.strip() for error in errors if error]
        deliver_failure(fleet.folder, next(iter(causes), context.failure_event.message or "The run failed."), fleet)

    return dg.Definitions(
        assets=assets,
        jobs=[nightly],
        schedules=[every_night],
        sensors=[new_files, run_history, undelivered_messages, failed_runs],
        resources={names.session: session},
        executor=None if prefix else dg.in_process_executor,  # a deployment has only one, which is not ours to set
    )


def _states(folder: Folder) -> dict[str, str]:
    """A digest of each ship's files, and of each of the two that people write."""
    files = defaultdict(list)
    for file in list_inbox(folder, {}):
        files[f"inbox/{file.vessel_id}"].append((file.path, file.signature))
    written = {path.name: str(path.stat().st_mtime_ns) for path in (folder.settings, folder.events) if path.exists()}
    return written | {name: digest(each) for name, each in files.items()}


def _first_day(fleet: Fleet) -> date:
    """The partitions begin with the first reading or baseline, and at least a month ago."""
    days = [utc_now().date() - timedelta(31), *(each.baseline[0] for each in fleet.engines.values() if each.baseline)]
    if fleet.folder.published.exists():
        with (
            suppress(WatchkeeperError, duckdb.Error),
            open_published(fleet.folder) as published,
        ):  # a run replaces a damaged one
            days += [day for (day,) in published.execute("SELECT min(day) FROM vessel_days").fetchall() if day]
    return min(days)
