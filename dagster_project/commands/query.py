"""Commands that read the published warehouse."""

import csv
import sys
from typing import Annotated

import typer

from watchkeeper.commands.console import FleetDir, say, show_table
from watchkeeper.errors import WatchkeeperError, did_you_mean
from watchkeeper.folder import Folder
from watchkeeper.inbox.text import as_cell
from watchkeeper.sql import scripts
from watchkeeper.warehouse.connection import open_published
from watchkeeper.warehouse.dictionary import data_dictionary

MOST_ROWS = 500  # in a table for reading; CSV has no limit


def sql(
    folder: FleetDir,
    query: Annotated[
        str | None,
        typer.Argument(metavar="QUERY", help="SQL, or an example's name. Without it, the examples are listed."),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")] = False,
    exact: Annotated[
        bool, typer.Option("--exact", help="With --csv: put no apostrophe before text that starts like a formula.")
    ] = False,
) -> None:
    """Query the published warehouse."""
    examples = scripts("examples")
    if query is None:
        show_table(["Example", "Answers"], [(name, each.summary) for name, each in examples.items()])
        return
    if query.isidentifier() and query not in examples:
        raise WatchkeeperError(f"'{query}' is neither SQL nor an example's name.{did_you_mean(query, examples)}")
    if not query.strip(" \n;"):
        raise WatchkeeperError("The query is empty.")
    with open_published(Folder(folder)) as published:
        published.execute(examples[query].text if query in examples else query)
        columns = [column[0] for column in published.description or ()]
        if as_csv:
            writer = csv.writer(sys.stdout, lineterminator="\n")
            rows = [tuple(columns)]
            while rows:
                writer.writerows(rows if exact else ([as_cell(cell) for cell in row] for row in rows))
                rows = published.fetchmany(10_000)
            return
        rows = published.fetchmany(MOST_ROWS + 1)
    show_table(
        columns, ([round(cell, 6) if isinstance(cell, float) else cell for cell in row] for row in rows[:MOST_ROWS])
    )
    if len(rows) > MOST_ROWS:
        say(f"Only the first {MOST_ROWS} rows are shown. --csv prints them all.", "dim")


def dictionary(folder: FleetDir) -> None:
    """Print the data dictionary as Markdown, from the warehouse's own comments."""
    with open_published(Folder(folder)) as published:
        sys.stdout.write(data_dictionary(published))


def catalogue() -> None:
    """Print the channels that can be mapped, what is watched, and the faults that can be named, as Markdown."""
    from watchkeeper.report.catalogue_page import catalogue_page

    sys.stdout.write(catalogue_page())
