"""A log taken from cleaning to alerts by plain calls, without a warehouse or the CNN."""

from datetime import timedelta
from typing import NamedTuple

import polars as pl
from statuses import query_engine_status

from fleets import day
from watchkeeper.expectations.readings import judge
from watchkeeper.models.detection.monitors import monitors_for
from watchkeeper.models.detection.settings import DetectionSettings
from watchkeeper.models.detection.walk import Detector
from watchkeeper.models.diagnosis.alerts import Tracker
from watchkeeper.models.diagnosis.causes import causes_for, concerns_of
from watchkeeper.models.diagnosis.coverage import compute_coverage
from watchkeeper.models.diagnosis.diagnosis import diagnose
from watchkeeper.models.diagnosis.evidence import Chart, Evidence
from watchkeeper.models.diagnosis.fault_map import default_map
from watchkeeper.models.diagnosis.settings import AlertSettings
from watchkeeper.models.simulator.loggers import averages, on_change, snapshots
from watchkeeper.models.simulator.ships import two_stroke
from watchkeeper.transforms.cleaning import Cleaned, clean, clean_all
from watchkeeper.transforms.history import History
from watchkeeper.transforms.measures.log import Log
from watchkeeper.transforms.status import assess_days
from watchkeeper.transforms.steady import CleaningSettings

ENGINE = two_stroke(6)
DEADBANDS = {
    "shaft_speed_rpm": 1,
    "turbocharger_speed_rpm": 100,
    "_kw": 150,
    "_bar": 0.04,
    "_mmwc": 3,
    "_kg_h": 30,
    "_c": 2,
}  # by how a name ends
RATES = {
    "5 minutes": lambda readings: readings,
    "15-minute averages": lambda readings: averages(readings, 15),
    "hourly": lambda readings: snapshots(readings, 1),
    "four-hourly": lambda readings: snapshots(readings, 4),
    "noon": lambda readings: snapshots(readings, 24),
    "on change": lambda readings: on_change(
        readings,
        {name: band for name in readings.columns for unit, band in DEADBANDS.items() if name.endswith(unit)},
        timedelta(hours=1),
    ),
}
SENSOR_PROBLEMS = ["dead", "frozen", "interpolated", "implausible", "out_of_range", "wrong_unit"]
NO_FLAGS = pl.DataFrame(
    schema={"day": pl.Date, "signal": pl.String, "state": pl.String, "cylinder": pl.Int32}
    | dict.fromkeys(Chart.__annotations__, float)
)
NO_EXCUSES = NO_FLAGS.select("day", "signal", "cylinder", reason=pl.col("signal"))
NO_OFFSETS = pl.DataFrame(schema={"day": pl.Date, "channel": pl.String, "probability": pl.Float64})


class Judged(NamedTuple):
    cleaned: Cleaned
    flags: pl.DataFrame
    alerts: list  # the fault, cylinder, opening day and last severity of each
    status: pl.DataFrame
    alert_days: list
    chances: pl.DataFrame
    offsets: pl.DataFrame
    excuses: pl.DataFrame
    fits: pl.DataFrame


def cleaned(readings, engine=ENGINE):
    return clean(readings, engine, CleaningSettings(), judge)


def cleaned_together(*logs, engine=ENGINE):
    return clean_all([Log(each, engine) for each in logs], CleaningSettings(), judge)


def problems(result, channel=None):
    """The kinds of problem of one channel, or the sensor problems of all."""
    if channel:
        return set(result.problems.filter(channel=channel)["problem"])
    spiking = (pl.col("problem") == "spike") & (pl.col("row_count") >= 3)  # as in the view sensor_problems
    found = result.problems.filter(pl.col("problem").is_in(SENSOR_PROBLEMS) | spiking)
    return set(found.select("channel", "problem").rows())


def during(first, last):
    return pl.col("ts").dt.date().is_between(day(first), day(last))


def changed(readings, when, **values):
    return readings.with_columns(
        pl.when(when).then(value).otherwise(name).alias(name) for name, value in values.items()
    )


def judged(readings, engine=ENGINE, baseline=None):
    return diagnosed(cleaned(readings, engine), engine, baseline)


def walked(blocks, engine, history, first, last, declared=None, shop_test=None, fault_map=None, minutes=None):
    concerns = concerns_of(causes_for(fault_map or default_map(), engine, declared or {}))
    monitors = monitors_for(engine, declared or {})
    detector = Detector(engine, monitors, history, DetectionSettings(), None, concerns, shop_test)
    return detector.walk(blocks, blocks.clear() if minutes is None else minutes, first, last)


def diagnosed(result, engine=ENGINE, baseline=None, events=(), shop_test=None, fault_map=None):
    history, fault_map = History(baseline, events), fault_map or default_map()
    first, last = result.days["day"].min(), result.days["day"].max()
    found = walked(result.blocks, engine, history, first, last, None, shop_test, fault_map, result.rapid_changes)
    flags = found.flags if found.flags.width else NO_FLAGS
    excuses = found.unassessed if found.unassessed.width else NO_EXCUSES
    evidence = Evidence(flags, NO_FLAGS, first, last, history, result.resting, found.correlations)
    causes = causes_for(fault_map, engine, {})
    rows, chances, offsets = [], None, NO_OFFSETS
    if flags.height:
        chances, offsets = diagnose(evidence, fault_map, causes, engine)
        rows = Tracker("a", causes, evidence, chances, offsets, fault_map, AlertSettings()).track(first, [])
    coverage = compute_coverage(causes, monitors_for(engine, {}), evidence, result.days, excuses, offsets)
    status = query_engine_status(assess_days(first, last, result.days, coverage, excuses), rows)
    latest = {row.alert_id: (row.fault, row.cylinder, row.opened_on, row.severity) for row in rows}
    return Judged(result, flags, list(latest.values()), status, rows, chances, offsets, excuses, found.fits)
