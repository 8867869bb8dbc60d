"""What the morning report says about the fleet. The page, the mail and the command line all tell from this."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from watchkeeper.folder import Folder
from watchkeeper.report import words
from watchkeeper.report.blind_spots import BlindSpot, blind_spots
from watchkeeper.report.changes import changes_since, last_report_day
from watchkeeper.report.outbox import Outbox
from watchkeeper.transforms.status import Assessment
from watchkeeper.warehouse.database import Reader, Row, utc_now

TREND_DAYS = 30
OLD_DAYS = 3  # a night's report is of yesterday, and is read until the next is out
_VESSELS = """
    SELECT vessel_id, vessels.name, coalesce(attention, 'not_assessed') AS attention, status, stale,
        coalesce(reason, 'no data') AS reason, last_assessed, last_reading, tests_judged, tests_possible
    FROM vessels LEFT JOIN fleet_status USING (vessel_id)
"""
_ENGINES = """
    WITH today AS (FROM engine_status WHERE day = (SELECT max(horizon) FROM work.standing)),
    assessed AS (
        SELECT vessel_id, engine_id, max(day) AS last_assessed
        FROM engine_status WHERE status <> 'not_assessed' GROUP BY ALL
    )
    SELECT engines.*, coalesce(alert_severity, status, 'not_assessed') AS attention, status, stale,
        coalesce(reason, 'no data') AS reason, assessment, last_assessed, tests_judged, tests_possible,
        reference, learnt_from, days_learnt, days_needed, ends_on
    FROM engines JOIN baselines USING (vessel_id, engine_id)
    LEFT JOIN today USING (vessel_id, engine_id) LEFT JOIN assessed USING (vessel_id, engine_id)
    ORDER BY engines.rowid
"""
_ALERTS = """
    SELECT name, engine, alerts.* FROM alerts JOIN vessels USING (vessel_id) JOIN engines USING (vessel_id, engine_id)
    ORDER BY standing, closed_on DESC, deferred_until, name, alert_id
"""
_REVISIONS = """
    SELECT vessel_id, name, min(day) AS first, max(day) AS last, count(*) AS days, was_status, status, reason
    FROM revisions JOIN vessels USING (vessel_id)
    WHERE report_day >= $1 AND reported_at > $2 AND (status <> was_status OR status IN ('watch', 'act'))
        AND reason <> 'its alert was dismissed'
    GROUP BY vessel_id, name, was_status, status, reason ORDER BY name, first
"""


@dataclass(frozen=True)
class Overview:
    name: str
    day: date | None
    data_until: datetime | None
    age: str
    vessels: list[Row]  # of fleet_status, most pressing first, each with its `trend`, `remark` and `engines`
    alerts: list[Row]  # of open_alerts, each with its `subject`
    set_aside: list[Row]  # of alerts that are deferred or dismissed, likewise
    closed: list[Row]  # of alerts, the last to close first
    changes: list[Row]
    is_first: bool  # whether no earlier day has been reported
    revisions: list[Row]
    blind_spots: list[BlindSpot]

    @property
    def counts(self) -> dict[str, int]:
        return {status: sum(each["attention"] == status for each in self.vessels) for status in words.STATUS_WORDS}

    @property
    def tally(self) -> str:
        return ", ".join(f"{count} {words.STATUS_WORDS[status].lower()}" for status, count in self.counts.items())


def age_words(warehouse: Reader) -> str | None:
    """Nothing, unless even the newest data is old."""
    last = warehouse.value("SELECT max(day) FROM vessel_days")
    if last is None or (days := (utc_now().date() - last).days) < OLD_DAYS:
        return None
    return f"The newest data is {days} days old, from {words.short_day(last)}."


def read_overview(warehouse: Reader, folder: Folder) -> Overview:
    day = warehouse.day("horizon")
    alerts = _with_subjects(warehouse, "FROM open_alerts ORDER BY priority")
    all_alerts = _with_subjects(warehouse, _ALERTS)
    set_aside = [each for each in all_alerts if each["standing"] in ("deferred", "dismissed")]
    vessels: dict[str, Row] = {
        each["vessel_id"]: each | {"engines": []} for each in _with_trends(warehouse, "vessel_status", day, _VESSELS)
    }
    open_ones: dict[tuple[str, str | None], list[Row]] = {}
    for alert in (*alerts, *set_aside):
        for engine_id in (None, alert["engine_id"]):
            open_ones.setdefault((alert["vessel_id"], engine_id), []).append(alert)
    for each in _with_trends(warehouse, "engine_status", day, _ENGINES):
        vessels[each["vessel_id"]]["engines"].append(each)
        _sum_up(each, open_ones.get((each["vessel_id"], each["engine_id"]), []), [each])
    for each in vessels.values():
        _sum_up(each, open_ones.get((each["vessel_id"], None), []), each["engines"])
    order = ["act", "watch", "not_assessed", "normal"]
    # A day that was missed still has its changes told, in the next report.
    since = last_report_day(warehouse, day)
    sql = "SELECT min(reported_at) FROM reported WHERE report_day < ? GROUP BY report_day ORDER BY report_day DESC"
    since_at = warehouse.value(sql, day)
    undelivered = [BlindSpot(None, None, "Delivery", "Not sent", each) for each in Outbox(folder).lately_expired()]
    return Overview(
        name=warehouse.fact("name") or "Fleet",
        day=day,
        data_until=max(filter(None, (each["last_reading"] for each in vessels.values())), default=None),
        age=age_words(warehouse) or "",
        vessels=sorted(vessels.values(), key=lambda each: (order.index(each["attention"]), each["name"])),
        alerts=alerts,
        set_aside=set_aside,
        closed=[each for each in all_alerts if each["closed_on"]],
        changes=changes_since(warehouse, all_alerts, since, day),
        is_first=since_at is None,
        revisions=warehouse.records(_REVISIONS, since, since_at or datetime.min),
        blind_spots=undelivered + blind_spots(warehouse, all_alerts),
    )


def _sum_up(row: Row, alerts: list[Row], engines: list[Row]) -> None:
    """Give a ship or an engine its `remark`. `alerts` are those that are open, also if deferred or dismissed."""
    has_several = len(engines) > 1
    causes = [_in_brief(each, names_engine=has_several) for each in alerts if each["standing"] != "dismissed"]
    causes = causes if len(causes) <= 2 else [f"{causes[0]}, and {len(causes) - 1} more"]
    coverage = words.describe_coverage(row)
    if not causes and row["status"] == "normal" and (alerts or coverage):
        causes = ["Its alert was dismissed" if alerts else "No open alert"]
    progress = next(filter(None, map(words.learning, engines)), "")
    reasons = [
        f"{each['engine']}: {each['reason']}" if has_several else words.sentence(each["reason"])
        for each in engines
        if each["status"] in (None, "not_assessed")
        and (has_several or not progress or each["assessment"] != Assessment.LEARNING)
    ]
    findings = "; ".join(filter(None, [*causes, coverage]))
    row["remark"] = ". ".join(filter(None, [findings, "; ".join(reasons), progress]))


def _in_brief(alert: Row, names_engine: bool) -> str:
    cause: str = f"{alert['engine']}: {alert['cause']}" if names_engine else alert["cause"]
    return cause if alert["standing"] == "live" else f"{cause} ({alert['standing']})"


def _with_subjects(warehouse: Reader, sql: str) -> list[Row]:
    rows = warehouse.records(sql)
    return [each | {"subject": words.subject(each["name"], each["engine"])} for each in rows]


def _with_trends(warehouse: Reader, statuses: str, day: date | None, sql: str) -> list[Row]:
    """Vessels or engines, each with its status on each of the last days."""
    days = [day - timedelta(back) for back in reversed(range(TREND_DAYS))] if day else []
    recent = warehouse.records(f"FROM {statuses} WHERE day >= ?", min(days, default=date.max))
    by_day = {
        (row["vessel_id"], row.get("engine_id"), row["day"]): row["alert_severity"] or row["status"] for row in recent
    }
    return [
        row | {"trend": [by_day.get((row["vessel_id"], row.get("engine_id"), each), "not_assessed") for each in days]}
        for row in warehouse.records(sql)
    ]
