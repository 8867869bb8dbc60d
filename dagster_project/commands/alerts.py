"""Commands for working an alert: recording a decision on it, and a sheet to send to the ship."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, get_args

import typer

from watchkeeper.commands.console import FleetDir, parse_day, say
from watchkeeper.errors import WatchkeeperError, did_you_mean
from watchkeeper.folder import write_whole
from watchkeeper.warehouse.connection import open_published


def note(
    folder: FleetDir,
    alert_id: Annotated[str, typer.Argument(metavar="ALERT_ID", help="As the report and the view `alerts` give it.")],
    event: Annotated[
        str, typer.Argument(metavar="EVENT", help="acknowledge, confirmed, false_alarm, sensor_fault or defer.")
    ],
    text: Annotated[str, typer.Argument(metavar="[TEXT]", help="What was found or decided.")] = "",
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who decided it.")] = None,
    until: Annotated[
        date | None, typer.Option(parser=parse_day, metavar="DATE", help="With defer: the day on which it returns.")
    ] = None,
) -> None:
    """Record a decision on an alert, as a new line of events.csv."""
    from dataclasses import replace

    from watchkeeper.fleet import Fleet
    from watchkeeper.inbox.notes import add_event
    from watchkeeper.inbox.text import key
    from watchkeeper.report.decisions import decision_on
    from watchkeeper.report.words import one_line
    from watchkeeper.transforms.history import Decision
    from watchkeeper.warehouse.database import Reader

    fleet, kinds = Fleet.load(folder), get_args(Decision)
    kind = next((each for each in kinds if key(each) == key(event)), None)
    if kind is None:
        raise WatchkeeperError(f"'{event}' is no decision. Choose from {', '.join(kinds)}.")
    if (kind == "defer") != (until is not None):
        raise WatchkeeperError(
            "defer needs --until, the day on which the alert returns, and no other decision takes it."
        )
    with open_published(fleet.folder) as published:
        warehouse = Reader(published)
        ids = [each for (each,) in warehouse.rows("SELECT alert_id FROM alerts")]
        if alert_id not in ids:
            hint = did_you_mean(alert_id, ids) or " The report gives each alert's line."
            raise WatchkeeperError(f"There is no alert '{alert_id}'. Late data can change an id.{hint}")
        decision = decision_on(warehouse, fleet, [alert_id])[alert_id]
    if until and until <= decision.day:
        raise WatchkeeperError(f"--until must be after {decision.day}, the alert's latest day.")
    add_event(fleet, replace(decision, event=kind, note=one_line(text), until=until, author=one_line(by or "") or None))
    say(f"Added {kind} on {alert_id} to {fleet.folder.events}. The next run's report shows it.")


def _parse_month(text: str) -> date:
    try:
        return datetime.strptime(text, "%Y-%m").date()
    except ValueError:
        raise typer.BadParameter(f"'{text}' is not a month. Write YYYY-MM.") from None


def sheet(
    folder: FleetDir,
    vessel: Annotated[str, typer.Argument(metavar="VESSEL", help="The vessel's id or name.")],
    month: Annotated[
        date | None,
        typer.Option(parser=_parse_month, metavar="YYYY-MM", help="The month.", show_default="the last 30 days"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where to write it.", dir_okay=False, show_default="in DIR/reports/sheets"),
    ] = None,
) -> None:
    """Write one self-contained page on a vessel, to send to its chief engineer or to file."""
    from watchkeeper.fleet import Fleet
    from watchkeeper.report.sheet import sheet_of
    from watchkeeper.warehouse.database import Reader

    fleet = Fleet.load(folder)
    with open_published(fleet.folder) as published:
        page = sheet_of(Reader(published), fleet, fleet.vessel(vessel).id, month)
    path = out or fleet.folder.reports / "sheets" / page.name
    write_whole(path, page.html)
    say(f"Sheet: {path}")
