"""The data behind each engine's page. `static/vessel.js` draws the charts from it."""

from collections.abc import Iterator
from datetime import date, timedelta
from math import ceil

import polars as pl

from watchkeeper.fleet import EngineKey, Fleet
from watchkeeper.models.detection.monitors import BALANCE, EXHAUST
from watchkeeper.models.diagnosis.causes import Cause
from watchkeeper.report.evidence import LONG_JITTER_DAYS, evidence_of
from watchkeeper.report.overview import Overview
from watchkeeper.report.rows import ASKED_VESSELS, by_vessel
from watchkeeper.report.words import decimals, monitor_label
from watchkeeper.transforms.channels import unit_of
from watchkeeper.warehouse.database import Reader, Row, utc_now

CHART_DAYS = 365
LIKELY = 0.2  # a fault is charted only if it was ever as likely as this
# The charts' points are read for a part of the fleet at a time, to bound the memory. Each pass scans the whole tables.
MOST_PASSES, FEWEST_IN_A_PASS = 8, 25
_WHERE = f"{ASKED_VESSELS} AND day > $2"
_SERIES = {
    "flags": f"""SELECT vessel_id, engine_id, signal, cylinder, day, measured, expected, residual, ewma,
        upper_limit AS "limit" FROM ewma_flags WHERE {_WHERE}""",
    "baseline": f"""SELECT vessel_id, engine_id, signal, cylinder, day, measured, expected, held
        FROM work.learning WHERE {_WHERE} AND measured IS NOT NULL""",
    "jitter": f"""SELECT vessel_id, engine_id, cylinder, day, noise_c / greatest(healthy_noise_c, 0.01) AS ratio
        FROM {LONG_JITTER_DAYS} WHERE day > $2""",
    "faults": f"""SELECT vessel_id, engine_id, fault, component, day, probability
        FROM fault_probabilities WHERE {_WHERE} AND component IS NOT NULL
        QUALIFY max(probability) OVER (PARTITION BY vessel_id, engine_id, fault, component) > {LIKELY}""",
    "fuel": f"""SELECT vessel_id, engine_id, day, corrected_g_kwh AS corrected, reference_g_kwh AS reference
        FROM fuel_performance WHERE {_WHERE} AND hours >= 2""",
    "hours": f"""SELECT vessel_id, engine_id, day, running_hours, steady_hours, mean_load_pct AS load
        FROM vessel_days WHERE {_WHERE}""",
    "problems": f"""SELECT vessel_id, engine_id, problem, day, sum(row_count)::BIGINT AS cells FROM data_quality
        WHERE {_WHERE} AND engine_id IS NOT NULL AND channel NOT IN ('all', 'timestamp') GROUP BY ALL""",
}
MAINTENANCE = f"""
    SELECT m.*, state_now, currency
    FROM maintenance_effects AS m CROSS JOIN work.fuel_price
    JOIN (
        SELECT vessel_id, engine_id, signal, cylinder, arg_max(state, day) AS state_now
        FROM ewma_flags WHERE {ASKED_VESSELS} GROUP BY ALL
    ) AS f ON (f.vessel_id, f.engine_id, f.signal) = (m.vessel_id, m.engine_id, m.signal)
        AND f.cylinder IS NOT DISTINCT FROM m.cylinder
    WHERE day > $2 ORDER BY day DESC, m.signal, m.cylinder
"""
_TABLES = {
    "events": f"FROM events WHERE {_WHERE} ORDER BY day DESC, position DESC",
    "maintenance": MAINTENANCE,
    "fits": f"""FROM model_fits WHERE {_WHERE} QUALIFY day = max(day) OVER (PARTITION BY vessel_id, engine_id)
        ORDER BY cylinder NULLS FIRST, signal""",
    "unassessed": f"""SELECT vessel_id, engine_id, monitor, reason,
            list(cylinder ORDER BY cylinder) FILTER (cylinder > 0) AS cylinders
        FROM not_assessed SEMI JOIN (
            SELECT vessel_id, engine_id, max(day) AS day FROM vessel_days
            WHERE {_WHERE} AND steady_hours > 0 GROUP BY ALL
        ) USING (vessel_id, engine_id, day) GROUP BY ALL ORDER BY reason, monitor""",
}


def sister_verdicts(warehouse: Reader) -> dict[EngineKey, str]:
    if not warehouse.value("SELECT max(sisters) FROM work.sisterhoods"):
        return {}
    rows = warehouse.rows("SELECT vessel_id, engine_id, verdict FROM sister_comparison WHERE score IS NOT NULL")
    return {(vessel_id, engine_id): f"{verdict}, on its recent days at sea" for vessel_id, engine_id, verdict in rows}


def engine_pages(warehouse: Reader, fleet: Fleet, overview: Overview) -> Iterator[Row]:
    """For each engine: its vessel, its tables and its chart data."""
    day, verdicts = overview.day or utc_now().date(), sister_verdicts(warehouse)
    evidence = evidence_of(warehouse, fleet, [*overview.alerts, *overview.set_aside], day)
    since, ids = day - timedelta(CHART_DAYS), [each["vessel_id"] for each in overview.vessels]
    closed = [each for each in overview.closed if each["closed_on"] > since]
    found = {name: warehouse.records(sql, ids, since) for name, sql in _TABLES.items()}
    found |= {"open_alerts": overview.alerts, "set_aside": overview.set_aside, "closed_alerts": closed}
    tables = {name: by_vessel(rows) for name, rows in found.items()}
    for vessel, engine, series in _with_series(warehouse, overview.vessels, since):
        key = engine["vessel_id"], engine["engine_id"]
        own = {name: [row for row in rows[key[0]] if is_about(row, key)] for name, rows in tables.items()}
        causes = fleet.engines[key].causes if key in fleet.engines else []  # fleet.toml may be ahead
        charts = _labelled(series, own, causes, day)
        charts["evidence"] = [evidence[each["alert_id"]] for each in (*own["open_alerts"], *own["set_aside"])]
        yield own | {"vessel": vessel, "engine": engine, "charts": charts, "verdict": verdicts.get(key)}


def _with_series(warehouse: Reader, vessels: list[Row], since: date) -> Iterator[tuple[Row, Row, dict[str, list[Row]]]]:
    """Each vessel and engine, with the lines of its charts."""
    size = max(FEWEST_IN_A_PASS, ceil(len(vessels) / MOST_PASSES))
    for start in range(0, len(vessels), size):
        part = vessels[start : start + size]
        ids = [each["vessel_id"] for each in part]
        series = {name: _series(warehouse.query(sql, ids, since)) for name, sql in _SERIES.items()}
        for vessel, engine in ((each, engine) for each in part for engine in each["engines"]):
            key = engine["vessel_id"], engine["engine_id"]
            yield vessel, engine, {name: each[key].to_dicts() if key in each else [] for name, each in series.items()}


def is_about(row: Row, engine: EngineKey) -> bool:
    return (row["vessel_id"], row["engine_id"] or engine[1]) == engine


def _series(rows: pl.DataFrame) -> dict[tuple[str, ...], pl.DataFrame]:
    """By engine, one row for each line of a chart, with its points as lists."""
    keys = rows.columns[: rows.columns.index("day")]
    lines = (
        rows.sort(*keys, "day")
        .with_columns(pl.col("day").cast(pl.String), pl.col(pl.Float64).round_sig_figs(5))
        .group_by(keys, maintain_order=True)
        .all()
    )
    return lines.partition_by("vessel_id", "engine_id", as_dict=True, include_key=False)


def _labelled(charts: dict[str, list[Row]], tables: dict[str, list[Row]], causes: list[Cause], day: date) -> Row:
    labels = {cause.key: cause.label for cause in causes}
    limits = {cause.signal: cause.limit for cause in causes if cause.air_path and cause.relative}
    for line in (*charts["flags"], *charts["baseline"]):
        signal, unit = line["signal"], unit_of(line["signal"])
        line |= {"label": monitor_label(signal, line["cylinder"]), "unit": unit, "decimals": decimals(unit)}
        line["actAt"] = limits.get(signal)
    faults = [
        line | {"label": labels[key]}
        for line in charts["faults"]
        if (key := (line["fault"], line["component"])) in labels
    ]
    marks: dict[str, list[str]] = {}
    for each in tables["events"]:
        marks.setdefault(str(each["day"]), []).append(f"{each['event']} ({each['component']})".replace("_", " "))
    compared = any(line["signal"] == BALANCE for line in charts["flags"])
    return charts | {
        "faults": faults,
        "events": marks,
        "day": str(day),
        "heatSignal": BALANCE if compared else EXHAUST,
        "first": next(
            ([each["own_signal"], each["cylinder"]] for each in tables["open_alerts"] if each["own_signal"]), None
        ),
    }
