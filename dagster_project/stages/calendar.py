"""Which days count: those that wrong clocks gave are set aside, and results reach the horizon."""

from datetime import date, timedelta

import polars as pl

from watchkeeper.fleet import Vessel
from watchkeeper.session import Session
from watchkeeper.stages.graph import drop_results, rewind
from watchkeeper.transforms.clocks import LIVE_DAYS, STARTS_AN_ERA, Era, eras_of, find_first_unconfirmed_day, misdated
from watchkeeper.warehouse import progress
from watchkeeper.warehouse.database import Reader, Warehouse, utc_now


def review_days(session: Session) -> None:
    """Follow a change in the readings or in fleet.toml. It writes nothing if there was none."""
    _review_clocks(session)
    _review_last_days(session)
    _drop_unfounded_results(session)


def reach(warehouse: Warehouse, asked: date | None) -> None:
    """Take the horizon to a day that was asked for, or else to the last confirmed day with data."""
    day = asked or _last_day_with_data(warehouse)
    if asked and asked > (warehouse.day("asked_through") or date.min):
        warehouse.note("asked_through", asked.isoformat())
    if day and day > (progress.horizon(warehouse) or date.min):
        with warehouse.transaction():
            warehouse.note("horizon", day.isoformat())


def _last_day_with_data(warehouse: Reader) -> date | None:
    limit = warehouse.day("first_unconfirmed_day") or date.max
    day = warehouse.value("SELECT max(day) FROM work.dated_days WHERE day < ?", limit)
    return min(day, utc_now().date()) if day else None


def landed_days(warehouse: Reader) -> tuple[pl.DataFrame, pl.DataFrame]:
    """By vessel, the `row_count` of each `day`, and each `day` that a file vouches for."""
    days = warehouse.query(
        "SELECT vessel_id, day, sum(row_count)::BIGINT AS row_count FROM work.reading_days GROUP BY ALL"
    )
    live = "SELECT vessel_id, last_reading::DATE AS day FROM work.files WHERE arrived_at < last_reading + to_days(?)"
    return days, warehouse.query(live, LIVE_DAYS)


def wrong_eras(vessel: Vessel, days: pl.DataFrame, live: pl.DataFrame) -> list[Era]:
    """From frames like those of `landed_days`."""
    eras = eras_of(days.filter(vessel_id=vessel.id), set(live.filter(vessel_id=vessel.id)["day"]))
    stated = [vessel.history, *(each.baseline for each in vessel.engines.values())]
    return misdated(eras, [each for each in stated if each]) if eras else []


def _review_clocks(session: Session) -> None:
    warehouse = session.warehouse
    days, live = landed_days(warehouse)
    starts = days.filter(STARTS_AN_ERA.over("vessel_id", order_by="day"))
    with_eras = set(starts["vessel_id"])  # one era alone is never wrong
    vessels = [each for each in session.fleet.vessels.values() if each.id in with_eras]
    wrong = {(vessel.id, era.first, era.last) for vessel in vessels for era in wrong_eras(vessel, days, live)}
    if changed := wrong.symmetric_difference(warehouse.rows("FROM work.wrong_clocks")):
        with warehouse.transaction():
            rows = pl.DataFrame(sorted(wrong), ["vessel_id", "first_day", "last_day"], orient="row")
            warehouse.replace("work.wrong_clocks", rows)
            for vessel_id, first, _ in changed:
                for key in session.fleet.engines:
                    if key[0] == vessel_id:
                        rewind(warehouse, key, first)


def _review_last_days(session: Session) -> None:
    """Record the day from which the fleet's last rows may be misdated, so that the horizon stops before it."""
    warehouse = session.warehouse
    days = warehouse.query(
        """FROM (SELECT vessel_id, day, sum(row_count)::BIGINT AS row_count FROM work.dated_days GROUP BY ALL)
        LEFT JOIN (
            SELECT vessel_id, last_reading::DATE AS day, min(arrived_at::DATE - last_reading::DATE) AS delay_days
            FROM work.files GROUP BY ALL
        ) USING (vessel_id, day)"""
    )
    is_stated = [
        (pl.col("vessel_id") == vessel.id) & pl.col("day").is_between(*vessel.history)
        for vessel in session.fleet.vessels.values()
        if vessel.history
    ]
    day = find_first_unconfirmed_day(days.with_columns(is_stated=pl.any_horizontal(False, *is_stated)))
    if day != warehouse.day("first_unconfirmed_day"):
        with warehouse.transaction():
            warehouse.note("first_unconfirmed_day", day.isoformat() if day else None)


def _drop_unfounded_results(session: Session) -> None:
    """When readings are taken out, the horizon that only they held up comes back, and their results go."""
    warehouse = session.warehouse
    horizon = progress.horizon(warehouse)
    if horizon is None:
        return
    founded = max(filter(None, [warehouse.day("asked_through"), _last_day_with_data(warehouse)]), default=None)
    if founded is None or founded < horizon:
        with warehouse.transaction():
            for key in session.fleet.engines:
                drop_results(warehouse, key, founded + timedelta(1) if founded else progress.BEGINNING)
            warehouse.note("horizon", founded.isoformat() if founded else None)
    sql = """SELECT DISTINCT vessel_id, engine_id FROM vessel_days
        ANTI JOIN (FROM work.dated_days WHERE day <= ?) USING (vessel_id, engine_id)"""
    for key in warehouse.rows(sql, progress.horizon(warehouse)):
        with warehouse.transaction():
            drop_results(warehouse, key)
