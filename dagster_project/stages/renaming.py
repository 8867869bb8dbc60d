"""A vessel or engine that fleet.toml gives a new id takes its history with it."""

from watchkeeper.fleet import EngineKey, Fleet
from watchkeeper.stages.graph import RESULT_TABLES, rewind
from watchkeeper.warehouse.database import Warehouse
from watchkeeper.warehouse.merging import move_rows
from watchkeeper.warehouse.versions import UNDO_TABLES


def follow_renames(warehouse: Warehouse, fleet: Fleet) -> None:
    """It writes nothing once the old ids are gone."""
    engines = warehouse.rows(
        "SELECT vessel_id, engine_id FROM work.reading_days UNION SELECT vessel_id, engine_id FROM engines"
    )
    moves = {old: new for old in sorted(engines) if (new := _current(fleet, old)) != old}
    if not moves:
        return
    with warehouse.transaction():
        for old, new in moves.items():
            _move(warehouse, old, new)
        for old_id, new_id in {(old[0], new[0]) for old, new in moves.items() if old[0] != new[0]}:
            for table in ("work.files", "events", "reported"):
                warehouse.rows(f"UPDATE {table} SET vessel_id = ? WHERE vessel_id = ?", new_id, old_id)


def _current(fleet: Fleet, old: EngineKey) -> EngineKey:
    if old[0] not in fleet.current_ids:
        return old
    vessel = fleet.vessels[fleet.current_ids[old[0]]]
    return vessel.id, next((each.id for each in vessel.engines.values() if old[1] in each.formerly), old[1])


def _move(warehouse: Warehouse, old: EngineKey, new: EngineKey) -> None:
    # Results under the old id stand until the new ones replace them, unless the new id has some of its own.
    tables = list(UNDO_TABLES)
    if not warehouse.value("SELECT count(*) FROM work.progress WHERE vessel_id = ? AND engine_id = ?", *new):
        tables += [*RESULT_TABLES, "work.progress", "work.checkpoints", "work.reported_alerts"]
    for table in tables:
        sql = f"UPDATE {table} SET vessel_id = ?, engine_id = ? WHERE vessel_id = ? AND engine_id = ?"
        warehouse.rows(sql, *new, *old)
    warehouse.rows("UPDATE events SET engine_id = ? WHERE vessel_id = ? AND engine_id = ?", new[1], *old)
    warehouse.rows(
        """UPDATE work.file_problems SET engine_id = ?
        WHERE file_id IN (SELECT file_id FROM work.files WHERE vessel_id = ?) AND engine_id = ?""",
        *(new[1], *old),
    )
    if changed := move_rows(warehouse, old, new):
        rewind(warehouse, new, changed)
