"""Following what people decided: fleet.toml and events.csv. A change takes results back to where it begins."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, fields, replace
from functools import partial
from typing import get_args

import polars as pl

from watchkeeper.digest import digest
from watchkeeper.fleet import Fleet, VesselEngine
from watchkeeper.inbox.events import read_events
from watchkeeper.inbox.limits import Rejected
from watchkeeper.session import Session
from watchkeeper.sql import scripts
from watchkeeper.stages.calendar import review_days
from watchkeeper.stages.graph import STAGES, drop_results, rewind
from watchkeeper.stages.renaming import follow_renames
from watchkeeper.transforms.channels import Engine
from watchkeeper.transforms.history import Event, Work
from watchkeeper.warehouse.database import Warehouse
from watchkeeper.warehouse.progress import BEGINNING

EVENT_COLUMNS = "vessel_id, day, event, component, note, until, engine_id, author, alert_fault"
Changes = Iterator[Callable[[], object]]


def sync(session: Session) -> None:
    """Bring the warehouse's engines, settings and events up to date. It writes nothing if they are."""
    if session.synced:
        return
    session.synced = True
    warehouse, fleet = session.warehouse, session.fleet
    follow_renames(warehouse, fleet)
    changes = [*_setting_changes(warehouse, fleet), *_fleet_changes(warehouse, fleet), *_event_changes(session)]
    if changes:
        with warehouse.transaction():
            for change in changes:
                change()
    review_days(session)


def _setting_changes(warehouse: Warehouse, fleet: Fleet) -> Changes:
    rows = warehouse.rows("SELECT vessel_id, engine_id, stage, settings FROM work.progress")
    stored = {((vessel_id, engine_id), stage): settings for vessel_id, engine_id, stage, settings in rows}
    # An engine that has left keeps its readings, and all is recomputed if it returns.
    for key in {key for key, _ in stored} - fleet.engines.keys():
        yield partial(drop_results, warehouse, key)
        yield partial(warehouse.rows, "DELETE FROM work.progress WHERE vessel_id = ? AND engine_id = ?", *key)
    new = []
    for key, engine in fleet.engines.items():
        for name, stage in STAGES.items():
            settings = digest(stage.version, stage.settings(fleet.settings, engine))
            if (key, name) not in stored:
                new.append((*key, name, None, settings, None))
            elif stored[key, name] != settings:
                yield partial(rewind, warehouse, key, BEGINNING, stage)
                update = "UPDATE work.progress SET settings = ? WHERE vessel_id = ? AND engine_id = ? AND stage = ?"
                yield partial(warehouse.rows, update, settings, *key, name)
    if new:
        yield partial(warehouse.insert, "work.progress", _as_rows_of(warehouse, "work.progress", new))


def _fleet_changes(warehouse: Warehouse, fleet: Fleet) -> Changes:
    vessels = [(each.id, each.name, *_rating(next(iter(each.engines.values())))) for each in fleet.vessels.values()]
    engines = [
        (
            *key,
            e.name,
            e.type,
            *_rating(e),
            *_build(e.engine),
            *(e.baseline or (None, None)),
            e.shop_test and e.shop_test.name,
        )
        for key, e in fleet.engines.items()
    ]
    fuels = [(*key, *each) for key, e in fleet.engines.items() for each in e.calorific_values.items()]
    for table, rows in (("vessels", vessels), ("engines", engines), ("calorific_values", fuels)):
        if set(warehouse.rows(f"FROM {table}")) != set(rows):
            yield partial(warehouse.replace, table, _as_rows_of(warehouse, table, rows))
    settings = fleet.settings
    facts = {"name": settings.name, "retired": "\n".join(settings.retired) or None}
    facts["fuel_price_per_t"] = str(settings.fuel_price_per_t) if settings.fuel_price_per_t else None
    facts["currency"] = settings.currency if settings.fuel_price_per_t else None
    for key, value in facts.items():
        if warehouse.fact(key) != value:
            yield partial(warehouse.note, key, value)


def _rating(owner: VesselEngine) -> tuple[int, float, float]:
    return owner.engine.cylinders, owner.engine.mcr_power_kw, owner.engine.mcr_speed_rpm


def _build(engine: Engine) -> tuple[int, bool, int]:
    return engine.strokes, engine.constant_speed, engine.turbochargers


def _event_changes(session: Session) -> Changes:
    """A file that is missing, or has a mistake, changes nothing: the events last read stay in force."""
    fleet, warehouse, path = session.fleet, session.warehouse, session.fleet.folder.events
    events = stored = [Event(*row) for row in warehouse.rows(f"SELECT {EVENT_COLUMNS} FROM events ORDER BY position")]
    problem = None
    if stored and not (path.exists() and path.stat().st_size):
        problem = (
            "It is missing or empty, so the events last read stay in force. "
            "To withdraw them all, leave only its header."
        )
    else:
        try:
            events = read_events(fleet)
        except Rejected as error:
            problem = session.rejected[path.name] = f"{error} Until that is mended, the events last read stay in force."
    if warehouse.fact("events_problem") != problem:
        yield partial(warehouse.note, "events_problem", problem)
    if events == stored:
        return
    yield partial(_store_events, warehouse, events)
    now, before = (
        {replace(e, note="", author=None) for e in some if e.event in get_args(Work)} for some in (events, stored)
    )
    for event in now ^ before:
        for key in fleet.engines:
            if key == (event.vessel_id, event.engine_id or key[1]):
                yield from (partial(rewind, warehouse, key, event.day, s) for s in STAGES.values() if s.reads_events)


def _store_events(warehouse: Warehouse, events: Sequence[Event]) -> None:
    """A line that was read before keeps what was noted of it then."""
    size, noted = len(fields(Event)), defaultdict(list)
    for row in warehouse.rows("FROM events ORDER BY position"):
        noted[row[:size]].append(row[size + 1 :])
    rows, new, horizon = [], [], warehouse.day("horizon")
    for position, values in enumerate(map(astuple, events), 1):
        if not noted[values]:
            new.append(position)
        rows.append((*values, position, *(noted[values].pop(0) if noted[values] else (horizon, None, None, None))))
    warehouse.replace("events", _as_rows_of(warehouse, "events", rows))
    if new:
        warehouse.rows(scripts("job")["note_what_was_seen"].text, new)


def _as_rows_of(warehouse: Warehouse, table: str, rows: Sequence[tuple[object, ...]]) -> pl.DataFrame:
    return pl.DataFrame(rows, warehouse.connection.table(table).columns, orient="row", infer_schema_length=None)
