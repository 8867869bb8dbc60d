"""The asset graph. The command line, the schedule and the UI all run these.

Days are the partitions, but the warehouse is the record of what is done. Asked for a new day, an asset brings every
engine up to it from wherever its results stop. Asked for a past day, it recomputes from there.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import dagster as dg

from watchkeeper import checks, journal
from watchkeeper.report.build import build_report
from watchkeeper.report.delivery import deliver_summary
from watchkeeper.report.overview import age_words, read_overview
from watchkeeper.session import Session
from watchkeeper.stages.calendar import reach
from watchkeeper.stages.computing import bring_up_to_date
from watchkeeper.stages.decisions import sync
from watchkeeper.stages.graph import STAGES, recompute_from
from watchkeeper.stages.landing import land
from watchkeeper.stages.publishing import publish
from watchkeeper.stages.stage import Stage
from watchkeeper.warehouse.connection import open_published
from watchkeeper.warehouse.database import Reader

NOTIFY_TAG = "watchkeeper/notify"
CATCH_UP_TAG = "watchkeeper/catch_up"  # a run that only does what is owed, even if its day is done
COMMAND_LINE_TAG = "watchkeeper/command_line"  # likewise, and it sets the horizon itself
READINGS = {
    "readings": "The files' rows, in standard units.",
    "cylinder_readings": "Exhaust temperatures, by cylinder.",
}
log = logging.getLogger(__name__)
Results = Iterator[dg.MaterializeResult[Any] | dg.AssetCheckResult]


@dataclass(frozen=True)
class Names:
    """With a prefix, no key or name here clashes with one in a user's own deployment, or with another fleet's."""

    prefix: tuple[str, ...] = ()

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, asset])

    def of(self, name: str) -> str:
        return "_".join([*self.prefix, name])

    @property
    def session(self) -> str:
        return self.of("session")

    def specs(self, assets: Mapping[str, str], after: Sequence[str], group: str) -> list[dg.AssetSpec]:
        deps = [self.key(name) for name in after]
        return [
            dg.AssetSpec(self.key(name), deps=deps, description=about, group_name=self.of(group), skippable=True)
            for name, about in assets.items()
        ]


def landing_assets(names: Names) -> dg.AssetsDefinition:
    given = {"events": "fleet.toml and events.csv, as last read.", "files": "Each inbox file, landed or rejected."}
    specs = [*names.specs(given, [], "landing"), *names.specs(READINGS, ["files"], "landing")]

    @dg.multi_asset(**_common(names, "landing", specs))
    def landing(context: dg.AssetExecutionContext) -> Results:
        """Follows files, not days, so it has no partitions."""
        session = _session(context, names, "landing")
        landed = land(session) if context.selected_asset_keys - {names.key("events")} else {}
        session.landed += sorted(key.path[-1] for key in context.selected_asset_keys)
        yield from _results(context, session, {f"{name} landed": landed.get(name, 0) for name in ("files", "rows")})

    return landing


def daily_assets(names: Names, days: dg.DailyPartitionsDefinition) -> list[dg.AssetsDefinition]:
    daily: dict[str, Any] = {"partitions_def": days, "backfill_policy": dg.BackfillPolicy.single_run()}
    last = list(STAGES.values())[-1]
    copy = names.specs({"warehouse": "The read-only copy that analysts query."}, list(last.assets), "publication")
    pages = names.specs(
        {"report": "The morning report, and its summary by mail or chat."}, ["warehouse"], "publication"
    )

    @dg.multi_asset(**_common(names, "publication", copy), **daily)
    def publication(context: dg.AssetExecutionContext) -> Results:
        """An engine whose new results are still owed is published with its old ones, marked as stale."""
        session = _session(context, names, "publishing")
        if context.selected_asset_keys:
            publish(session)
        yield from _results(context, session, {"path": dg.MetadataValue.path(session.fleet.folder.published)})

    @dg.multi_asset(**_common(names, "reporting", pages), **daily)
    def reporting(context: dg.AssetExecutionContext) -> Results:
        """The report tells what is published, and nothing else."""
        session = _session(context, names, "report")
        with open_published(session.fleet.folder) as published:
            overview = session.overview = read_overview(Reader(published), session.fleet.folder)
            build_report(Reader(published), session.fleet, overview)
        session.warehouse.note("report_owed", None)
        session.warehouse.note("report_age", age_words(session.warehouse))
        for problem in deliver_summary(overview, session.fleet) if NOTIFY_TAG in context.run.tags else []:
            context.log.warning(problem)
        yield from _results(context, session, {"path": dg.MetadataValue.path(session.fleet.folder.report)})

    return [*(_stage_assets(names, stage, daily) for stage in STAGES.values()), publication, reporting]


def _stage_assets(names: Names, stage: Stage, daily: Mapping[str, Any]) -> dg.AssetsDefinition:
    after = [asset for name in stage.needs for asset in STAGES[name].assets] or list(READINGS)
    if stage.reads_events:
        after.append("events")

    @dg.multi_asset(**_common(names, stage.name, names.specs(stage.assets, after, stage.name)), **daily)
    def assets(context: dg.AssetExecutionContext) -> Results:
        """One pass through the days gives all of a stage's tables, so launching any of them writes them all."""
        session, written = _session(context, names, stage.name), {}
        if context.selected_asset_keys:
            first, last = _days(context)
            if not {CATCH_UP_TAG, COMMAND_LINE_TAG} & context.run.tags.keys():
                recompute_from(session.warehouse, session.fleet.engines, first, stage)
            if COMMAND_LINE_TAG not in context.run.tags:
                reach(session.warehouse, last)
            written = {f"rows in {table}": count for table, count in bring_up_to_date(session, stage).items()}
        yield from _results(context, session, written | stage.scores(session.warehouse, _days(context)[1]))

    return assets


def _common(names: Names, name: str, specs: list[dg.AssetSpec]) -> dict[str, Any]:
    check_specs = [
        dg.AssetCheckSpec(check.name, asset=spec.key, description=check.description)
        for spec in specs
        for check in checks.of_asset(spec.key.path[-1])
    ]
    return {
        "name": names.of(name),
        "specs": specs,
        "check_specs": check_specs,
        "can_subset": True,
        "required_resource_keys": {names.session},
    }


def _session(context: dg.AssetExecutionContext, names: Names, stage: str) -> Session:
    log.info("Stage: %s", stage)
    session: Session = getattr(context.resources, names.session)
    sync(session)  # an asset may be launched alone, after fleet.toml has changed
    return session


def _days(context: dg.AssetExecutionContext) -> tuple[date, date]:
    if not (context.has_partition_key or context.has_partition_key_range):
        return date.min, date.max
    return date.fromisoformat(context.partition_key_range.start), date.fromisoformat(context.partition_key_range.end)


def _results(context: dg.AssetExecutionContext, session: Session, metadata: Mapping[str, Any]) -> Results:
    for spec in context.assets_def.specs:
        if spec.key in context.selected_asset_keys:
            yield dg.MaterializeResult(asset_key=spec.key, metadata=metadata)
    for key in sorted(context.selected_asset_check_keys):
        [check] = [each for each in checks.of_asset(key.asset_key.path[-1]) if each.name == key.name]
        found = check.find(session.warehouse, *_days(context))
        session.checks.append(journal.Checked(asset=check.asset, name=check.name, is_error=check.is_error, found=found))
        yield dg.AssetCheckResult(
            asset_key=key.asset_key,
            check_name=key.name,
            passed=not found,
            severity=dg.AssetCheckSeverity.ERROR if check.is_error else dg.AssetCheckSeverity.WARN,
            metadata={"found": found},
        )
