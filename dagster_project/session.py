"""What every asset is given: the fleet, its warehouse under the lock, and somewhere to run the work."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

import duckdb
from rich.progress import Progress

from watchkeeper import journal
from watchkeeper.fleet import Fleet
from watchkeeper.garbage import collecting_seldom
from watchkeeper.warehouse.database import Warehouse, open_warehouse
from watchkeeper.workers import Workers, computing_threads, dask_workers

if TYPE_CHECKING:
    from watchkeeper.report.overview import Overview
    from watchkeeper.stages.arrivals import Survey


@dataclass
class Session:
    fleet: Fleet
    warehouse: Warehouse
    scheduler: str | None
    progress: Progress
    cleanup: ExitStack
    synced: bool = False  # whether the warehouse has followed fleet.toml and events.csv
    overview: Overview | None = None  # of the report, once it has been written
    survey: Survey | None = None  # of the inbox, once it has been scanned
    rejected: dict[str, str] = field(default_factory=dict)  # this run's causes, by path
    failed: dict[str, str] = field(default_factory=dict)  # this run's errors, by engine
    landed: list[str] = field(default_factory=list)  # for the journal, as is the next
    checks: list[journal.Checked] = field(default_factory=list)

    @cached_property
    def workers(self) -> Workers:
        return self.cleanup.enter_context(dask_workers(self.scheduler) if self.scheduler else computing_threads())


@contextmanager
def open_session(
    fleet: Fleet, scheduler: str | None = None, wait_seconds: float = 0, progress: Progress | None = None
) -> Iterator[Session]:
    with collecting_seldom(), open_warehouse(fleet.folder, wait_seconds) as warehouse, ExitStack() as cleanup:
        warehouse.prepare_for({name for each in fleet.engines.values() for name in each.logging(()).channels})
        yield Session(
            fleet, warehouse, scheduler or fleet.settings.scheduler, progress or Progress(disable=True), cleanup
        )


@contextmanager
def journalled(session: Session, run_id: str | None = None) -> Iterator[None]:
    """Record a run, however it ends."""
    started, error = datetime.now(UTC), None
    try:
        yield
    except BaseException as stopped:
        error = str(stopped) or type(stopped).__name__
        raise
    finally:
        with suppress(duckdb.Error, OSError):  # on a full disk, the days stay owed
            entry = journal.Entry(
                started=started,
                ended=datetime.now(UTC),
                run_id=run_id,
                error=error,
                failed=session.failed,
                days=journal.days_owed(session.warehouse),
                landed=session.landed,
                checks=session.checks,
            )
            journal.append(session.warehouse, entry)
