"""Commands that run the job."""

import logging
import os
import sys
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from watchkeeper.commands.console import (
    PARTLY,
    FleetDir,
    complain,
    parse_day,
    progress_bars,
    say,
    show_table,
    stoppable,
)
from watchkeeper.errors import WatchkeeperError
from watchkeeper.folder import Folder
from watchkeeper.report.words import counted, first_of, learning, short_day, subject
from watchkeeper.warehouse.connection import open_published

if TYPE_CHECKING:
    from watchkeeper.report.overview import Overview

MOST_LINES = 20


def run(
    folder: FleetDir,
    through: Annotated[
        date | None,
        typer.Option(
            parser=parse_day,
            metavar="DATE",
            help="The last day to judge, or 'yesterday'.",
            show_default="the last day with data",
        ),
    ] = None,
    since: Annotated[
        date | None,
        typer.Option("--from", parser=parse_day, metavar="DATE", help="Recompute from this day, changed or not."),
    ] = None,
    vessel: Annotated[str | None, typer.Option(metavar="ID", help="With --from: only this vessel.")] = None,
    notify: Annotated[bool, typer.Option("--notify", help="Send the summary and ships' alerts, or a failure.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, for the per-engine work.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="If another run holds the warehouse, wait for it.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Name each stage, and show tracebacks.")] = False,
) -> None:
    """Land what is new, recompute what changed, publish and report.

    Exits 0 when all went well, 1 when it published but rejected a file or failed on an engine,
    and 2 when it could not run or was stopped.
    """
    from watchkeeper import job
    from watchkeeper.fleet import Fleet
    from watchkeeper.report.delivery import deliver_failure, deliver_summary

    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    logging.getLogger("watchkeeper").setLevel(logging.INFO)
    logging.disable(logging.NOTSET if verbose else logging.ERROR)  # Dask logs tracebacks of what the run says in a line
    place = Folder(folder.resolve())
    fleet = None
    try:
        fleet = Fleet.load(folder)  # only once: fleet.toml may be edited while the job runs
        with progress_bars() as bars:
            options: dict[str, Any] = {
                "since": since,
                "vessel": vessel,
                "scheduler": scheduler,
                "wait_seconds": -1 if wait else 0,
            }
            result = stoppable(partial(job.run, fleet, through, bars=bars, **options), bars)
        overview = result.overview or _overview(place)
        undelivered = deliver_summary(overview, fleet) if notify else []
    except Exception as error:
        for problem in deliver_failure(place, str(error), fleet) if notify else ():
            complain(problem)
        raise
    _tell_findings(overview, place, result.published)
    problems = [f"Rejected {path}: {cause}" for path, cause in result.rejected.items()]
    problems += [f"Not computed, {engine}: {error}" for engine, error in result.failed.items()]
    for problem in first_of(problems, MOST_LINES) + undelivered:
        complain(problem)
    if problems:
        raise typer.Exit(PARTLY)


def _overview(folder: Folder) -> Overview:
    from watchkeeper.report.overview import read_overview
    from watchkeeper.warehouse.database import Reader

    with open_published(folder) as published:
        return read_overview(Reader(published), folder)


def _tell_findings(overview: Overview, folder: Folder, is_new: bool) -> None:
    from watchkeeper.report.summary import alert_words

    if not is_new:
        say("Nothing new.")
    say(f"{overview.name}, {short_day(overview.day) if overview.day else 'no data yet'}: {overview.tally}", "bold")
    if overview.age:
        say(overview.age, "yellow")
    for alert in overview.alerts[:MOST_LINES]:
        state = alert["severity"] if alert["standing"] == "live" else alert["standing"]
        say(f"\n{state.upper():<5} {alert['subject']}: {alert['cause']}", "red" if state == "act" else "yellow")
        for line in alert_words(alert):
            say(f"      {line}")
    if len(overview.alerts) > MOST_LINES:
        say(f"\n... and {len(overview.alerts) - MOST_LINES} more alerts.")
    engines = [(vessel["name"], each) for vessel in overview.vessels for each in vessel["engines"]]
    progress = [f"{subject(name, each['engine'])}: {learning(each)}." for name, each in engines if learning(each)]
    spots = [f"{each.name}: {each.text}" for each in overview.blind_spots]
    for title, lines in (("New engines", progress), ("Blind spots", spots)):
        if lines:
            say(f"\n{title}", "bold")
            say("\n".join(f"      {line}" for line in first_of(lines, MOST_LINES)))
    say(f"\nReport: {folder.report}")


def forget(
    folder: FleetDir,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file that has landed, or a folder of them.")],
    every_version: Annotated[
        bool, typer.Option("--all", help="Also the rows that the file gave before it was last rewritten.")
    ] = False,
) -> None:
    """Take a landed file's rows out again, recompute, and say what changed. The file itself is left alone."""
    from watchkeeper import job

    place = Folder(folder.resolve())
    before = _overview(place)
    with progress_bars() as bars:
        gone, result = stoppable(partial(job.forget, folder, path, every_version, bars), bars)
    files = gone.paths[0] if len(gone.paths) == 1 else f"{len(gone.paths):,} files"
    say(f"Took out {gone.rows:,} rows of {files}, from {gone.first} to {gone.last} UTC.")
    if gone.restored_row_count:
        say(f"Brought back {gone.restored_row_count:,} rows that it had withdrawn or repeated.")
    if gone.rows_left:
        say(f"Its earlier versions still have {gone.rows_left:,} rows. --all takes those out too.")
    after = result.overview or _overview(place)
    was, now = (
        {f"{each['subject']}: {each['cause']} ({each['severity']}, since {each['opened_on']})" for each in one.alerts}
        for one in (before, after)
    )
    changes = [
        *(f"No longer open: {each}" for each in sorted(was - now)),
        *(f"Now open: {each}" for each in sorted(now - was)),
    ]
    for line in changes or ["No open alert changed."]:
        say(line)
    if after.day != before.day:
        say(f"The report's day is now {after.day or 'unknown'}, and was {before.day}.")
    for engine, error in result.failed.items():
        complain(f"Not computed, {engine}: {error}")
    if result.failed:
        raise typer.Exit(PARTLY)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put the fleet.", file_okay=False)] = Path(
        "demo-fleet"
    ),
) -> None:
    """Simulate a small fleet with faults, run the job on it, and print the findings."""
    from watchkeeper.evaluation.demo import demo_ships, planted_against_found
    from watchkeeper.evaluation.simulated_fleet import TRUE_FAULTS, write_fleet
    from watchkeeper.warehouse.database import Reader

    if not (folder / TRUE_FAULTS).exists():
        if folder.exists() and any(folder.iterdir()):
            raise WatchkeeperError(f"{folder} holds other files. Give the demo a new or empty folder.")
        with progress_bars() as bars:
            write_fleet(folder, list(demo_ships()), "Demo fleet (simulated)", bars)
    run(folder)
    with open_published(Folder(folder)) as published:
        rows = planted_against_found(Reader(published), folder / TRUE_FAULTS)
    show_table(["Engine", "Planted fault", "Began", "Alert"], rows, "What the simulator planted, and what was found")


def ui(folder: FleetDir, port: Annotated[int, typer.Option(help="The port on localhost.")] = 3000) -> None:
    """Start Dagster's UI and daemon on localhost, with the daily schedule on."""
    from watchkeeper.fleet import Fleet

    place = Fleet.load(folder).folder
    home = place.private / "dagster"
    home.mkdir(parents=True, exist_ok=True)
    if not (home / "dagster.yaml").exists():
        (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\nnux:\n  enabled: false\n")
    say(f"Dagster is starting at http://127.0.0.1:{port}. Ctrl+C stops it.")
    environment = {"DAGSTER_HOME": str(home), "WATCHKEEPER_DIR": str(place.root), "DAGSTER_DISABLE_TELEMETRY": "1"}
    command = [
        "-Wignore",  # Dagster's notices of its own deprecations are nothing that the user can act on
        "-m",
        "dagster",
        "dev",
        "-m",
        "watchkeeper.definitions",
        "-d",
        str(home),
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
    ]
    os.chdir(home)  # Dagster reads a .env and imports from its working directory
    os.execve(sys.executable, [sys.executable, *command], os.environ | environment)


def train_cnn(
    folder: FleetDir,
    batches: Annotated[int, typer.Option(min=10, help="How long to train.")] = 1500,
    seed: Annotated[int, typer.Option(help="Seeds the windows and the injected jitter.")] = 0,
) -> None:
    """Train the CNN on this fleet's healthy days, and adopt it if it scores better on later ones."""
    from watchkeeper.stages.retraining import retrain

    with progress_bars() as bars:
        result = retrain(folder, batches, seed, bars)
    rows = [(result.previous, f"{result.previous_loss:.4f}"), ("newly trained", f"{result.loss:.4f}")]
    show_table(["Version", "Log loss on later, unseen days"], rows, f"Trained on {counted(result.engines, 'engine')}")
    if result.adopted:
        say(f"\nAdopted as {result.adopted.name}. It scores the days from {result.adopted.scores_from} on.")
    else:
        say(f"\nNot adopted: it is not clearly better, so {result.previous} stays.")
