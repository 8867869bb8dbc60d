"""One self-contained page on a vessel over a month, to send to its chief engineer or to file."""

from datetime import date, timedelta
from typing import NamedTuple, get_args

from markupsafe import Markup

from watchkeeper.errors import WatchkeeperError
from watchkeeper.fleet import Fleet
from watchkeeper.report.drawing import as_svg
from watchkeeper.report.engine_page import MAINTENANCE, is_about, sister_verdicts
from watchkeeper.report.evidence import Evidence, evidence_of
from watchkeeper.report.pages import templates
from watchkeeper.report.words import short_day
from watchkeeper.transforms.history import Work
from watchkeeper.warehouse.database import Reader, Row

MOST_BYTES = 480_000  # so that a ship's mail takes it. Past that, the least pressing alerts go without a chart.
DAYS = 30
_WHERE = "vessel_id IN $1 AND day > $2 AND day <= $3"
_TABLES = {
    "hours": f"""
        SELECT vessel_id, engine_id, count(*) FILTER (running_hours > 0) AS days_run,
            count(*) FILTER (running_hours IS NULL) AS days_unknown,
            sum(running_hours) AS running, sum(steady_hours) AS steady,
            weighted_avg(mean_load_pct, running_hours) AS load
        FROM vessel_days WHERE {_WHERE} GROUP BY ALL""",
    "statuses": f"""SELECT vessel_id, engine_id, day, coalesce(alert_severity, status) AS attention, status, reason
        FROM engine_status WHERE {_WHERE} ORDER BY day""",
    # The last week that each was judged, so that a repair or a growing fault is not averaged away.
    "figures": f"""
        SELECT vessel_id, engine_id, signal, cylinder, max(day) AS day, arg_max(state, day) AS state,
            arg_max(coalesce(basis, 'baseline'), day) AS basis, weighted_avg(measured, hours) AS measured,
            weighted_avg(expected, hours) AS expected,
            CASE WHEN count(shop_test) = count(*) THEN weighted_avg(shop_test, hours) END AS shop_test
        FROM (
            FROM ewma_flags WHERE {_WHERE} AND NOT (signal = 'exhaust_temp_c' AND vessel_id || engine_id IN (
                SELECT vessel_id || engine_id FROM engines WHERE cylinders > 2
            ))
            QUALIFY row_number() OVER (PARTITION BY vessel_id, engine_id, signal, cylinder ORDER BY day DESC) <= 7
        )
        GROUP BY ALL ORDER BY signal, cylinder""",
    "fuel": f"""
        SELECT vessel_id, engine_id, weighted_avg(corrected_g_kwh, hours) AS corrected,
            arg_max(reference, day) AS reference,
            weighted_avg(excess_pct, hours) AS excess, count(calorific_value_mj_kg) > 0 AS knows_fuel
        FROM fuel_performance WHERE {_WHERE} GROUP BY ALL""",
    # Each as it stood at the end of the period.
    "alerts": f"""
        SELECT a.*, c.* EXCLUDE (alert_id, day), d.* EXCLUDE (alert_id), limit_on - $3 AS days_to_limit,
            may_be_sensor
        FROM (FROM work.dated_alerts WHERE {_WHERE} QUALIFY day = max(day) OVER (PARTITION BY alert_id)) AS a
        LEFT JOIN work.alert_costs AS c USING (alert_id, day) LEFT JOIN work.decided AS d USING (alert_id)
        LEFT JOIN work.sensor_doubts USING (alert_id, day)
        ORDER BY closed, quiet_days > 0, severity, NOT limit_reached, limit_on NULLS LAST, alert_id""",
    "events": f"FROM events WHERE {_WHERE} AND event IN {get_args(Work)} ORDER BY day, position",
    "maintenance": f"FROM ({MAINTENANCE}) WHERE day <= $3 ORDER BY day, signal, cylinder",
    "unassessed": f"""
        SELECT vessel_id, engine_id, reason, days, list(monitor ORDER BY monitor) AS monitors
        FROM (SELECT vessel_id, engine_id, monitor, reason, count(DISTINCT day) AS days FROM not_assessed
            SEMI JOIN (FROM engine_status WHERE status <> 'not_assessed') USING (vessel_id, engine_id, day)
            WHERE {_WHERE} GROUP BY ALL)
        GROUP BY ALL ORDER BY days DESC, reason""",
    "sensors": f"""
        SELECT vessel_id, engine_id, channel, problem, count(DISTINCT day) AS days FROM work.cleaning_problems
        WHERE {_WHERE} AND share > 0.15
            AND problem IN ('dead', 'frozen', 'interpolated', 'implausible', 'out_of_range', 'wrong_unit')
        GROUP BY ALL
        UNION ALL
        SELECT vessel_id, engine_id, channel, 'offset', count(*) FROM sensor_offsets
        WHERE {_WHERE} AND probability >= 0.5 GROUP BY ALL HAVING count(*) >= 3
        ORDER BY days DESC, channel""",
}


class Sheet(NamedTuple):
    name: str  # for its file
    html: str


def sheet_of(warehouse: Reader, fleet: Fleet, vessel_id: str, month: date | None = None) -> Sheet:
    first, last, is_latest = _period(warehouse, vessel_id, month)
    tables = {name: warehouse.records(sql, [vessel_id], first - timedelta(1), last) for name, sql in _TABLES.items()}
    verdicts = sister_verdicts(warehouse) if is_latest else {}
    engines = []
    for engine in warehouse.records("FROM engines WHERE vessel_id = ? ORDER BY rowid", vessel_id):
        key = vessel_id, engine["engine_id"]
        own = {name: [row for row in rows if is_about(row, key)] for name, rows in tables.items()}
        engines.append(engine | own | {"verdict": verdicts.get(key)})
    name = warehouse.value("SELECT name FROM vessels WHERE vessel_id = ?", vessel_id)
    period = f"{short_day(first)} to {short_day(last)}"

    def render(charts: dict[str, tuple[Evidence, Markup]]) -> str:
        values: Row = {"fleet_name": fleet.settings.name, "name": name, "period": period, "last": last}
        return templates().get_template("sheet.html").render(values, engines=engines, charts=charts)

    charts, room = {}, MOST_BYTES - len(render({}).encode())
    for alert_id, evidence in evidence_of(warehouse, fleet, tables["alerts"], last).items():
        drawn = as_svg(evidence)
        room -= len(drawn.encode()) + 1000
        if room < 0:
            break
        charts[alert_id] = evidence, drawn
    return Sheet(f"{vessel_id}-{f'{month:%Y-%m}' if month else last}.html", render(charts))


def _period(warehouse: Reader, vessel_id: str, month: date | None) -> tuple[date, date, bool]:
    """Its first and last day, and whether it reaches to the report's."""
    began = warehouse.value("SELECT min(day) FROM vessel_days WHERE vessel_id = ?", vessel_id)
    if began is None or (horizon := warehouse.day("horizon")) is None:
        raise WatchkeeperError(f"{vessel_id} has no results yet. Put its logs in the inbox, and run the job.")
    first = month or horizon - timedelta(DAYS - 1)
    last = min((first + timedelta(31)).replace(day=1) - timedelta(1), horizon) if month else horizon
    if first > horizon or last < began:
        raise WatchkeeperError(
            f"{vessel_id} has results from {began:%Y-%m} to {horizon:%Y-%m}, and none for that month."
        )
    return first, last, last == horizon
