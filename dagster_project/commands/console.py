"""What the commands share: arguments, printing that leaves users' text as text, and exit codes."""

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import duckdb
import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text
from typer.core import TyperGroup

from watchkeeper.errors import WatchkeeperError

FleetDir = Annotated[Path, typer.Argument(metavar="DIR", help="The fleet folder.", file_okay=False)]
EXPECTED_ERRORS = (WatchkeeperError, duckdb.Error, OSError)
PARTLY, COULD_NOT_RUN = 1, 2
STOPPED = "Stopped. What was last published still stands, and the next run goes on from here."


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError, typer.Exit, typer.Abort, typer.TyperException:
            raise
        except KeyboardInterrupt:
            complain(STOPPED)
        except EXPECTED_ERRORS as error:
            complain(f"Error: {error}")
        except Exception as error:
            is_ctrl_c = str(error) == "Query interrupted"  # DuckDB turns it into a plain RuntimeError
            complain(STOPPED if is_ctrl_c else traceback.format_exc())
        raise typer.Exit(COULD_NOT_RUN)


def stoppable[Result](work: Callable[[], Result], bars: Progress) -> Result:
    """Run the job so that Ctrl-C ends it at once, which is safe at any moment, as a kill is.

    On the main thread, Dagster and DuckDB would each take the signal for themselves, and turn it into their own error.
    """
    # Worker processes leave semaphores to their tracker, which frees them, but would warn of it.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    future = ThreadPoolExecutor(1).submit(work)
    try:
        while not future.done():
            wait([future], 0.1)  # polars has the system resume an untimed wait, so Ctrl-C would go unheard
        return future.result()
    except KeyboardInterrupt:
        bars.stop()
        complain(STOPPED)
        os._exit(COULD_NOT_RUN)


def parse_day(text: str) -> date:
    if text.casefold() == "yesterday":
        return datetime.now(UTC).date() - timedelta(1)
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"'{text}' is not a day. Write YYYY-MM-DD, or yesterday.") from None


def plain(value: object, style: str = "") -> Text:
    """Neither markup nor a terminal's control codes are obeyed."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], str(value)), style)


def say(text: object = "", style: str = "") -> None:
    Console().print(plain(text, style), soft_wrap=True)


def complain(text: str) -> None:
    Console(stderr=True).print(plain(text, "red"), soft_wrap=True)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    if title:
        say(f"\n{title}", "bold")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain("" if cell is None else cell) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def progress_bars() -> Progress:
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty())
