"""The cleaning stage: readings to steady readings, with Great Expectations ruling on each doubtful stretch."""

from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

from watchkeeper.fleet import VesselEngine
from watchkeeper.fleet_file import FleetFile
from watchkeeper.stages.stage import Outcome, Span, Stage
from watchkeeper.transforms.channels import MODE, Engine
from watchkeeper.transforms.cleaning import LOOK_BACK_DAYS, Cleaned, clean_all
from watchkeeper.transforms.measures.log import SENSOR_STATES, Log
from watchkeeper.transforms.steady import CleaningSettings, steady_exhaust
from watchkeeper.warehouse.database import Reader


class Given(NamedTuple):
    log: Log
    settings: CleaningSettings


def read_readings(warehouse: Reader, owner: VesselEngine, first: date, last: date) -> pl.DataFrame:
    columns = ", ".join(f'"{name}"' for name in (*owner.logging(warehouse.channels()).channels, MODE))
    during = "ts >= ? AND ts < ?", first, last + timedelta(1)
    readings = warehouse.of_engine(owner.key, f"ts, {columns}", "work.dated_readings", *during)
    return readings if readings["ts"].is_sorted() else readings.sort("ts")


def _prepare(warehouse: Reader, settings: FleetFile, span: Span) -> Given | None:
    """Nothing, if the span has no readings."""
    owner, start = span.owner, span.first - timedelta(LOOK_BACK_DAYS)
    readings = read_readings(warehouse, owner, start, span.last)
    if not (readings["ts"].dt.date() >= span.first).any():
        return None
    heard = warehouse.of_engine(owner.key, "max(day)", "vessel_days", "day <= ? GROUP BY ALL", start)
    latest = heard.item() if heard.height else start
    states = span.between(warehouse, "work.sensor_states", ", ".join(SENSOR_STATES), latest, latest)
    engine = owner.logging({*states["channel"], *(each.name for each in readings if each.count())})
    # A mode holds until another is logged, however long ago that was.
    before = "mode IS NOT NULL AND ts < ? GROUP BY ALL", start
    earlier = warehouse.of_engine(owner.key, "arg_max(mode, ts)", "work.dated_readings", *before).to_series().first()
    readings = readings.with_columns(pl.col(MODE).forward_fill().fill_null(pl.lit(earlier, pl.String)))
    return Given(Log(readings, engine, owner.mapped, states), settings.cleaning)


def _clean(batch: list[Given | None]) -> list[Outcome]:
    from watchkeeper.expectations.readings import judge

    given = [each for each in batch if each]
    cleaned = iter(clean_all([each.log for each in given], given[0].settings, judge) if given else [])
    return [_outcome(next(cleaned), each.log.engine) if each else Outcome({}) for each in batch]


def _outcome(cleaned: Cleaned, engine: Engine) -> Outcome:
    return Outcome(
        {
            "vessel_days": cleaned.days,
            "steady_readings": cleaned.blocks,
            "work.steady_exhaust": steady_exhaust(cleaned.minutes, engine),
            "work.rapid_changes": cleaned.rapid_changes,
            "work.sensor_states": cleaned.states,
            "work.resting_readings": cleaned.resting,
            "work.cleaning_problems": cleaned.problems,
        }
    )


CLEANING = Stage(
    name="cleaning",
    title="Checking and cleaning",
    version=5,
    needs=(),
    tables=(
        *("vessel_days", "steady_readings", "work.steady_exhaust", "work.rapid_changes"),
        *("work.cleaning_problems", "work.sensor_states", "work.resting_readings"),
    ),
    assets={
        "steady_readings": "Means of the cells that passed, in steady running.",
        "data_quality": "What was set aside, and why.",
        "vessel_days": "Hours run, by engine and day.",
    },
    settings=lambda fleet, owner: (owner.engine, owner.engine.channels, sorted(owner.mapped), fleet.cleaning),
    prepare=_prepare,
    compute=_clean,
    most_rows=600_000,
    unshared_seconds=(0.05, 0),
)
