"""Bringing one stage up to date: the writer reads a batch, a worker computes it, and the writer stores it."""

import logging
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from typing import Any

import duckdb

from watchkeeper.errors import WatchkeeperError
from watchkeeper.fleet import EngineKey
from watchkeeper.session import Session
from watchkeeper.stages.batch_reader import BatchReader
from watchkeeper.stages.stage import Outcome, Span, Stage
from watchkeeper.stages.storing import store
from watchkeeper.warehouse import progress
from watchkeeper.workers import MOST_PROCESSES, MOST_THREADS, Task, process_workers

DAYS_AT_A_TIME = 400  # of one engine
ENGINES_IN_A_BATCH = 100
FEWEST_DAYS, MOST_DAYS = 100, 1000  # engine-days in a batch
BATCHES_A_WORKER = 3  # so that all finish at about the same time
WORTH_PROCESSES, SENDING_A_ROW = 4, 1e-6  # seconds: to start them, and to pass a row of readings to one
# These are the fault of the disk or of the user, and never of an engine.
_FATAL = (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException, duckdb.InterruptException)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Piece:
    span: Span
    rows: int  # of readings, where the stage counts them


@dataclass(frozen=True)
class Failure:
    summary: str
    details: str

    @classmethod
    def of(cls, error: Exception) -> Failure:
        summary = str(error) if isinstance(error, WatchkeeperError) else f"{type(error).__name__}: {error}"
        return cls(summary.splitlines()[0], "".join(traceback.format_exception(error)))


def stale_spans(session: Session, stage: Stage) -> list[Span]:
    """For each engine, the days that the stages before have done and this one has not."""
    warehouse, spans = session.warehouse, []
    done, horizon = progress.done_through(warehouse), progress.horizon(warehouse) or date.min
    for key, origin in sorted(progress.first_days(warehouse).items()):
        first = max(origin, done[key, stage.name] + timedelta(1))
        last = min([horizon, *(done[key, name] for name in stage.needs)])
        if first <= last and (last == horizon or not stage.replaces_whole):
            spans.append(Span(session.fleet.engines[key], first, last, origin))
    return spans


def bring_up_to_date(session: Session, stage: Stage) -> Counter[str]:
    """Returns the rows written to each table. An engine that fails keeps what it had, and the others go on."""
    spans, written = stale_spans(session, stage), Counter(dict.fromkeys(stage.tables, 0))
    if not spans:
        return written
    days = sum(span.days for span in spans)
    bar = session.progress.add_task(stage.title, total=days)
    pieces = list(_pieces(session, stage, spans))
    apart = not session.scheduler and _repays_processes(stage, pieces)
    most = MOST_THREADS if stage.most_rows else MOST_PROCESSES
    with process_workers(most) if apart else nullcontext(session.workers) as workers:
        share = min(max(days / workers.slots / BATCHES_A_WORKER, FEWEST_DAYS), MOST_DAYS)
        lanes = _lanes(pieces, stage, share)
        for batch, outcomes in workers.run(_tasks(session, stage, lane) for lane in lanes):
            written.update(_store(session, stage, batch, outcomes))
            session.progress.advance(bar, sum(span.days for span in batch))
    return written


def _repays_processes(stage: Stage, by_engine: Sequence[list[Piece]]) -> bool:
    an_engine, a_day = stage.unshared_seconds
    pieces = (piece for each in by_engine for piece in each)
    saved = sum(an_engine + a_day * each.span.days - SENDING_A_ROW * each.rows for each in pieces)
    return len(by_engine) > 1 and saved >= WORTH_PROCESSES


def _pieces(session: Session, stage: Stage, spans: Sequence[Span]) -> Iterator[list[Piece]]:
    """Each span, cut into pieces that fit in memory."""
    sql = "SELECT vessel_id, engine_id, day, row_count FROM work.dated_days WHERE day >= ?"
    counts: dict[EngineKey, dict[date, int]] = {span.owner.key: {} for span in spans}
    if stage.most_rows:
        for vessel_id, engine_id, day, count in session.warehouse.rows(sql, min(span.first for span in spans)):
            counts.get((vessel_id, engine_id), {})[day] = count
    for span in spans:
        pieces, first, rows = [], span.first, 0
        for day in (span.first + timedelta(number) for number in range(span.days)):
            count = counts[span.owner.key].get(day, 0)
            too_long = (day - first).days == DAYS_AT_A_TIME and not stage.replaces_whole
            if too_long or (rows and stage.most_rows and rows + count > stage.most_rows):
                pieces.append(Piece(replace(span, first=first, last=day - timedelta(1)), rows))
                first, rows = day, 0
            rows += count
        yield [*pieces, Piece(replace(span, first=first), rows)]


def _lanes(by_engine: Sequence[list[Piece]], stage: Stage, most_days: float) -> Iterator[list[list[Span]]]:
    """A lane is batches that must run in order. Engines with only one piece share a batch, and its fixed cost."""
    batch: list[Span] = []
    days = rows = 0
    for pieces in by_engine:
        if len(pieces) > 1:
            yield [[piece.span] for piece in pieces]
            continue
        [piece] = pieces
        too_many_rows = stage.most_rows and rows + piece.rows > stage.most_rows
        if batch and (too_many_rows or days >= most_days or len(batch) == ENGINES_IN_A_BATCH):
            yield [batch]
            batch, days, rows = [], 0, 0
        batch.append(piece.span)
        days, rows = days + piece.span.days, rows + piece.rows
    if batch:
        yield [batch]


def _tasks(
    session: Session, stage: Stage, lane: list[list[Span]]
) -> Iterator[Task[list[Span], list[Outcome | Failure]]]:
    for batch in lane:
        spans, inputs, reader = [], [], BatchReader(session.warehouse, batch)
        for span in batch:
            if span.owner.full_id in session.failed:
                continue
            try:
                inputs.append(stage.prepare(reader, session.fleet.settings, span))
                spans.append(span)
            except _FATAL:
                raise
            except Exception as error:
                _fail(session, stage, span, Failure.of(error))
        del reader
        if spans:
            yield spans, partial(_compute, stage.compute, inputs)


def _compute(compute: Callable[[list[Any]], list[Outcome]], inputs: list[Any]) -> list[Outcome | Failure]:
    """A batch that fails is tried an engine at a time, so that only those at fault fail."""
    try:
        return list(compute(inputs))
    except Exception as error:
        if len(inputs) == 1:
            return [Failure.of(error)]
    return [outcome for each in inputs for outcome in _compute(compute, [each])]


def _store(
    session: Session, stage: Stage, spans: Sequence[Span], outcomes: Sequence[Outcome | Failure]
) -> Counter[str]:
    computed = []
    for span, outcome in zip(spans, outcomes, strict=True):
        if isinstance(outcome, Failure):
            _fail(session, stage, span, outcome)
        else:
            computed.append((span, outcome))
    try:
        return store(session.warehouse, stage, computed) if computed else Counter()
    except _FATAL:
        raise
    except Exception as error:
        if len(computed) == 1:
            _fail(session, stage, computed[0][0], Failure.of(error))
            return Counter()
    return sum((_store(session, stage, [span], [outcome]) for span, outcome in computed), Counter())


def _fail(session: Session, stage: Stage, span: Span, failure: Failure) -> None:
    log.warning(
        "%s failed for %s, %s to %s\n%s", stage.name, span.owner.full_id, span.first, span.last, failure.details
    )
    session.failed[span.owner.full_id] = message = f"{stage.name} failed: {failure.summary}"
    with session.warehouse.transaction():
        sql = "UPDATE work.progress SET failure = ? WHERE vessel_id = ? AND engine_id = ? AND stage = ?"
        session.warehouse.rows(sql, message, *span.owner.key, stage.name)
