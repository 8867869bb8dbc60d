"""Commands that start a fleet folder, check it, and give it a reference."""

import csv
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchkeeper.commands.console import PARTLY, FleetDir, complain, say
from watchkeeper.errors import WatchkeeperError
from watchkeeper.folder import Folder, replacing, write_whole
from watchkeeper.inbox.text import as_cell
from watchkeeper.report.words import counted

if TYPE_CHECKING:
    from watchkeeper.fleet import VesselEngine

STARTER = """\
name = "My fleet"

# One table for each ship. Its logs go in inbox/<its id>/, here inbox/aurora/.
# Without a source, the files' columns have Watchkeeper's own names, such as timestamp and shaft_power_kw.
# For any other file, `watchkeeper init DIR --sample FILE` drafts a source.
#
# [vessels.aurora]
# name = "MV Aurora"
# cylinders = 6
# mcr_power_kw = 9480
# mcr_speed_rpm = 127
# baseline = [2025-01-01, 2025-03-01]  # days known to be healthy; else its first 30 days at sea
"""
VESSEL = """
# A ship that sends such files needs its rating, and a folder inbox/my_ship/:
# [vessels.my_ship]
# cylinders = {cylinders}
# mcr_power_kw = 9480
# mcr_speed_rpm = 127
# source = "{source}"
"""
SEVERAL_ENGINES = """
# A ship that sends such files needs its engines' ratings, and a folder inbox/my_ship/:
# [vessels.my_ship]
# source = "{source}"
"""
ENGINE = """#
# [vessels.my_ship.engines.{engine_id}]
# type = "{kind}"
"""
ENGINE_TYPE = """#
# [engine_types.{kind}]
# cylinders = {cylinders}
# mcr_power_kw = 5000
# mcr_speed_rpm = 500
# constant_speed = false  # true for a generator
"""
USUAL_CYLINDERS = 6  # where the sample shows none


def init(
    folder: FleetDir,
    sample: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", exists=True, help="A log, a folder of logs or a list of tags, to draft a source from."
        ),
    ] = None,
    source: Annotated[str, typer.Option(metavar="NAME", help="The drafted source's name.")] = "vendor",
) -> None:
    """Start a fleet folder. With --sample, also draft a source's map. Nothing that exists is overwritten."""
    place = Folder(folder)
    drafted = _draft(place, sample, source) if sample else ""
    existed = place.settings.exists()
    place.inbox.mkdir(parents=True, exist_ok=True)
    if not place.events.exists():
        place.events.write_text("vessel_id,date,event,component,note,until,engine,by\n")
    if drafted or not existed:
        write_whole(place.settings, (_settings_text(place) if existed else STARTER) + drafted)
    if drafted:
        say(drafted)
        say(f"This was added to {place.settings}. It is a guess: check each tag and unit, and fill in the ship.")
    else:
        say(f"{place.settings} {'was there already' if existed else 'is ready for your ships'}.")
    say(
        f"Put logs in {place.inbox / '<vessel_id>'}, try `watchkeeper check {folder}`, then `watchkeeper run {folder}`."
    )


def _settings_text(place: Folder) -> str:
    from watchkeeper.inbox.text import as_utf8

    return as_utf8(place.settings.read_bytes()).decode().replace("\r\n", "\n")


def _draft(place: Folder, sample: Path, source: str) -> str:
    from watchkeeper.inbox.draft import draft_source
    from watchkeeper.inbox.limits import Rejected

    if not re.fullmatch(r"[A-Za-z0-9_-]+", source):
        raise WatchkeeperError("A source's name takes letters, digits, _ and -.")
    if place.settings.exists() and re.search(rf"(?m)^\s*\[sources\.\"?{source}\"?[.\]]", _settings_text(place)):
        raise WatchkeeperError(f"fleet.toml has a source '{source}' already. Name the new one with --source.")
    try:
        draft = draft_source(sample, source)
    except Rejected as error:
        raise WatchkeeperError(f"{sample}: {error}") from None
    return f"\n{draft.source}{_vessel(source, draft.cylinders)}"


def _vessel(source: str, cylinders: dict[str, int]) -> str:
    """A ship to fill in. Engines whose ids differ only in a number, and that have as many cylinders, share a type."""
    cylinders = {engine_id: count or USUAL_CYLINDERS for engine_id, count in cylinders.items()}
    if "" in cylinders:
        return VESSEL.format(cylinders=cylinders[""], source=source)
    text, kinds = SEVERAL_ENGINES.format(source=source), {}
    for engine_id, count in cylinders.items():
        family = re.fullmatch(r"([a-z][a-z_]*?)_?\d+", engine_id)
        kind = f"{family[1] if family else 'engine'}_{count}cyl"
        kinds[kind] = count
        text += ENGINE.format(engine_id=engine_id, kind=kind)
    return text + "".join(ENGINE_TYPE.format(kind=kind, cylinders=count) for kind, count in kinds.items())


def check(folder: FleetDir) -> None:
    """Say how each inbox file would be read, and which tags are unmapped. Nothing is written."""
    from watchkeeper.fleet import Fleet
    from watchkeeper.inbox.events import read_events
    from watchkeeper.inbox.limits import Rejected
    from watchkeeper.stages.preview import preview

    fleet, files, rejected, doubtful = Fleet.load(folder), 0, 0, 0
    say(f"fleet.toml: {counted(len(fleet.vessels), 'vessel')} and {counted(len(fleet.settings.sources), 'source')}")
    try:
        say(f"events.csv: {counted(len(read_events(fleet)), 'event')}")
    except Rejected as error:
        complain(f"events.csv would be rejected: {error}")
        rejected += 1
    for owner in {(e.shop_test.name, e.type): e for e in fleet.engines.values() if e.shop_test}.values():
        try:
            say(_shop_test_words(owner))
        except WatchkeeperError as error:
            complain(str(error))
            rejected += 1
    for each in preview(fleet):
        say(f"\n{each.path}", "bold red" if each.rejected else "bold")
        for line in each.lines:
            say(f"  {line}")
        for warning in each.warnings:
            say(f"  Needs attention: {warning}", "yellow")
        files += 1
        rejected += each.rejected
        doubtful += bool(each.warnings)
    attention = f" {doubtful} would land, but need attention." if doubtful else ""
    say(f"\n{counted(files, 'file')} in the inbox. {rejected or 'None'} would be rejected.{attention}")
    if rejected:
        raise typer.Exit(PARTLY)


def _shop_test_words(owner: VesselEngine) -> str:
    from watchkeeper.stages.shop_tests import load_points_of
    from watchkeeper.transforms.channels import POWER

    points = load_points_of(owner)
    assert points is not None and owner.shop_test
    loads = ", ".join(f"{power / owner.engine.mcr_power_kw:.0%}" for power in points[POWER])
    return f"{owner.shop_test.name}: loads of {loads}, with {', '.join(each.name for each in points if each.count())}"


def reference(
    folder: FleetDir,
    vessel: Annotated[str, typer.Argument(metavar="VESSEL", help="A healthy vessel's id or name.")],
    engine: Annotated[str | None, typer.Option(metavar="ID", help="Its engine, if it has several.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where to write it.", dir_okay=False, show_default="DIR/shop-tests/VESSEL.csv"
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a healthy engine's curves as a shop-test table, against which its sisters can be judged."""
    from watchkeeper.fleet import Fleet
    from watchkeeper.stages.shop_tests import healthy_load_points
    from watchkeeper.warehouse.connection import open_published
    from watchkeeper.warehouse.database import Reader

    fleet = Fleet.load(folder)
    owner = fleet.vessel(vessel).engine(engine)
    path = out or folder / "shop-tests" / f"{owner.full_id.replace('/', '-')}.csv"
    if path.exists() and not force:
        raise WatchkeeperError(f"{path} exists, and engines may be judged against it. --force replaces it.")
    with open_published(fleet.folder) as published:
        points, days = healthy_load_points(Reader(published), owner)
    if points.is_empty():
        raise WatchkeeperError(
            f"{owner.full_id} has too little steady running with its power logged, on days that no alert touches."
        )
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([points.columns, *(map(as_cell, row) for row in points.rows())])
    place, name = f"[engine_types.{owner.type}]" if owner.type else "each sister", os.path.relpath(path, folder)
    say(f"Wrote {points.height} load points from {days} healthy days to {path}.")
    say(f"To use it, add this to {place} in fleet.toml:\nshop_test = {json.dumps(Path(name).as_posix())}")
