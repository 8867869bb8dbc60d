"""What keeps Watchkeeper from seeing: problems with data, files, events and settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from watchkeeper.report.words import amount, counted, describe_coverage, monitor_label, sentence, short_day, subject
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.channels import MODE, signal_label, unit_of
from watchkeeper.transforms.history import Decision
from watchkeeper.transforms.status import Assessment
from watchkeeper.warehouse.database import Reader, Row

SILENT_AFTER_DAYS = 1
FEWEST_BASELINE_DAYS = 5  # at sea, under which a stated baseline is not used
_SENSOR_WORDS = {
    "dead": "sends nothing",
    "frozen": "is frozen",
    "interpolated": "is a straight line, filled in between two readings",
    "implausible": "reads too low for a running engine",
    "out_of_range": "reads impossible values",
    "wrong_unit": "seems to be in another unit",
    "spike": "is spiking",
    "suspect": "reads very low for a running engine",
}
# Each engine's latest day with readings on which it was not at rest, with the monitors that were skipped, by reason.
_LATEST_DAYS_UNDER_WAY = """
    WITH latest AS (
        FROM engine_status SEMI JOIN vessel_days USING (vessel_id, engine_id, day)
        WHERE assessment NOT IN ('stopped', 'idling', 'not_computed')
        QUALIFY day = max(day) OVER (PARTITION BY vessel_id, engine_id)
    ),
    by_reason AS (
        SELECT vessel_id, engine_id, reason, list(DISTINCT monitor ORDER BY monitor) AS monitors
        FROM not_assessed SEMI JOIN latest USING (vessel_id, engine_id, day)
        JOIN engines USING (vessel_id, engine_id)
        WHERE monitor <> 'exhaust_temp_c' OR cylinders < 3 GROUP BY ALL
    ),
    by_engine AS (
        SELECT vessel_id, engine_id, list({'reason': reason, 'monitors': monitors} ORDER BY reason) AS skipped
        FROM by_reason GROUP BY ALL
    )
    SELECT latest.*, coalesce(skipped, []) AS skipped FROM latest LEFT JOIN by_engine USING (vessel_id, engine_id)
    ORDER BY tests_judged / tests_possible, vessel_id, engine_id
"""
Found = Iterator[tuple[str, str | None, str, str]]  # a vessel or a file, an engine, the kind of problem, and its words


@dataclass(frozen=True)
class BlindSpot:
    vessel_id: str | None  # None where it is about no vessel of the fleet
    engine_id: str | None  # None where it is about the whole vessel
    name: str
    kind: str
    text: str


def blind_spots(warehouse: Reader, alerts: Sequence[Row]) -> list[BlindSpot]:
    """Those that can hide the most come first."""
    ships = dict(warehouse.rows("SELECT vessel_id, name FROM vessels"))
    engines = {row[:2]: row[2] for row in warehouse.rows("SELECT vessel_id, engine_id, engine FROM engines")}
    found = []
    for about, engine_id, kind, text in _by_importance(warehouse, alerts):
        name = subject(ships.get(about, about), engines.get((about, engine_id)))
        found.append(BlindSpot(about if about in ships else None, engine_id, name, kind, text))
    return found


def _by_importance(warehouse: Reader, alerts: Sequence[Row]) -> Found:
    engine_days = warehouse.records(_LATEST_DAYS_UNDER_WAY)
    yield from _events(warehouse)
    yield from _not_computed(warehouse)
    yield from _silent(warehouse)
    yield from _find_unassessed_engines([each for each in engine_days if each["assessment"] != Assessment.LEARNING])
    yield from _rejected_files(warehouse)
    yield from _unmatched(warehouse)
    yield from _suspended(alerts)
    yield from _sensors(warehouse)
    yield from _dismissed_sensors(alerts)
    yield from _offsets(warehouse)
    yield from _unsound_baselines(warehouse)
    yield from _poor_models(warehouse)
    yield from _baselines(warehouse)
    yield from _doubtful_files(warehouse)
    yield from _find_unassessed_engines([each for each in engine_days if each["assessment"] == Assessment.LEARNING])
    yield from _find_unjudged_tests(engine_days)
    yield from _orphans(warehouse)


def _events(warehouse: Reader) -> Found:
    if problem := warehouse.fact("events_problem"):
        yield "events.csv", None, "File", problem


def _not_computed(warehouse: Reader) -> Found:
    sql = """SELECT vessel_id, engine_id, failure, count(day) > 0
        FROM work.standing LEFT JOIN work.engine_days USING (vessel_id, engine_id)
        WHERE heard_from IS NOT NULL AND current_through < horizon GROUP BY ALL ORDER BY ALL"""
    for vessel_id, engine_id, failure, has_results in warehouse.rows(sql):
        why = f"{failure.rstrip('.')}." if failure else "New results are still to be computed."
        stale = " What is shown is stale: it is from before the latest changes." if has_results else ""
        yield vessel_id, engine_id, "Not computed", why + stale


def _silent(warehouse: Reader) -> Found:
    """An engine is named only if it fell silent before the rest of its ship."""
    sql = """SELECT DISTINCT vessel_id, CASE WHEN heard_through IS DISTINCT FROM ship THEN engine_id END, heard_through,
            horizon - heard_through AS days
        FROM (SELECT *, max(heard_through) OVER (PARTITION BY vessel_id) AS ship FROM work.standing)
        WHERE coalesce(days >= ?, true) ORDER BY days DESC NULLS FIRST, 1, 2"""
    for vessel_id, engine_id, day, days in warehouse.rows(sql, SILENT_AFTER_DAYS):
        text = f"No data since {short_day(day)}, for {counted(days, 'day')}." if day else "No data has arrived yet."
        yield vessel_id, engine_id, "Silent", text


def _sensors(warehouse: Reader) -> Found:
    sql = """SELECT vessel_id, engine_id, channel, problem, last_sound_on, detail FROM sensor_problems
        WHERE problem <> 'offset' ORDER BY ALL"""
    for vessel_id, engine_id, channel, problem, last_sound, detail in warehouse.rows(sql):
        since = f" It was last sound on {short_day(last_sound)}." if last_sound else ""
        text = detail or f"{signal_label(channel).capitalize()} {_SENSOR_WORDS[problem]}.{since}"
        if problem == "suspect":
            text += " An engine fault can give the same readings, so they are still judged."
        yield vessel_id, engine_id, "Sensor", text


def _suspended(alerts: Sequence[Row]) -> Found:
    for alert in (each for each in alerts if each["standing"] == "suspended"):
        state = f"{alert['severity']}, since {short_day(alert['opened_on'])}"
        text = f"{alert['cause']} ({state}) is not followed while an event excludes it."
        yield alert["vessel_id"], alert["engine_id"], "Suspended", text


def _offsets(warehouse: Reader) -> Found:
    sql = """SELECT vessel_id, engine_id, channel, sensor, p.size, p.unit, p.probability
        FROM sensor_problems AS p JOIN sensor_offsets USING (vessel_id, engine_id, channel, day)
        WHERE problem = 'offset' ORDER BY ALL"""
    for vessel_id, engine_id, channel, sensor, size, unit, chance in warehouse.rows(sql):
        offset, check = f"{abs(size):.2g}{'' if unit == '%' else ' '}{unit}", CATALOGUE.sensors[sensor]["settled_by"]
        if channel == MODE:
            text = (
                f"Scavenge pressure is {amount} higher than in the baseline, which no fault explains and which can "
                f"hide one. Check {check}, and map `mode` or give a new baseline."
            )
        else:
            reads = "reads" if chance >= 0.9 else "may read"
            text = (
                f"{signal_label(channel).capitalize()} {reads} {offset} {'high' if size > 0 else 'low'}. Check {check}."
            )
        yield vessel_id, engine_id, "Sensor", text


def _poor_models(warehouse: Reader) -> Found:
    sql = """SELECT vessel_id, engine_id, list(DISTINCT signal ORDER BY signal) FILTER (WHERE NOT usable) AS poor
        FROM (FROM model_fits QUALIFY day = max(day) OVER (PARTITION BY vessel_id, engine_id))
        GROUP BY ALL HAVING poor IS NOT NULL ORDER BY ALL"""
    for vessel_id, engine_id, signals in warehouse.rows(sql):
        text = f"Too erratic to judge: {_labels(signals)}. Check the sensor, or map `mode`. It is tried again later."
        yield vessel_id, engine_id, "Poor model", text


def _unsound_baselines(warehouse: Reader) -> Found:
    sql = "SELECT vessel_id, engine_id, held_signals, drifting_signals, standing_levels FROM baselines ORDER BY ALL"
    for vessel_id, engine_id, held, drifting, standing in warehouse.rows(sql):
        if held:
            text = (
                f"No baseline is learnt for {_labels(held)}, as it is far from the shop test or past a limit. "
                "Small changes there go unseen. If the engine is sound as it is, add a rebaseline event."
            )
            yield vessel_id, engine_id, "Baseline", text
        if drifting:
            text = (
                f"During its baseline, {_labels(drifting)} moved towards a fault, so part of one may count as "
                "healthy. Have it checked, and add a rebaseline event once it is sound."
            )
            yield vessel_id, engine_id, "Baseline", text
        for each in standing or ():
            label, level = (
                monitor_label(each["signal"], each["cylinder"]),
                amount(each["level"], unit_of(each["signal"])),
            )
            text = (
                f"{label} has stood at {level} since the first days, which is unusual, and is learnt as normal. "
                "Have it checked, and add a rebaseline event if the engine is sound as it is."
            )
            yield vessel_id, engine_id, "Baseline", text


def _labels(signals: list[str]) -> str:
    return ", ".join(map(signal_label, signals))


def _baselines(warehouse: Reader) -> Found:
    sql = """SELECT vessel_id, engine_id, baseline_from, baseline_through,
            count(*) FILTER (WHERE day BETWEEN baseline_from AND baseline_through AND steady_hours > 0) AS days
        FROM engines JOIN vessel_days USING (vessel_id, engine_id)
        GROUP BY ALL HAVING days < ? AND max(day) > baseline_through ORDER BY ALL"""
    for vessel_id, engine_id, first, last, days in warehouse.rows(sql, FEWEST_BASELINE_DAYS):
        held = f"only {days} day{'s' if days > 1 else ''} at sea" if days else "no data at sea"
        text = (
            f"Its stated baseline, {short_day(first)} to {short_day(last)}, holds {held}. "
            "Later days at sea are taken as healthy in its place. Check the dates in fleet.toml."
        )
        yield vessel_id, engine_id, "Baseline", text


# One line for each ship, with the file that was read last as its example.
_FILES = """SELECT coalesce(vessel_id, 'Inbox'), count(*),
        arg_max(path, (read_at, path)), arg_max(message, (read_at, path))
    FROM files WHERE in_inbox AND {} GROUP BY ALL ORDER BY ALL"""


def _rejected_files(warehouse: Reader) -> Found:
    for vessel_id, count, path, message in warehouse.rows(_FILES.format("status = 'rejected'")):
        which = f"{count} files were rejected, among them {path}" if count > 1 else f"{path} was rejected"
        yield vessel_id, None, "File", f"{which}: {message}"


def _doubtful_files(warehouse: Reader) -> Found:
    for vessel_id, count, path, message in warehouse.rows(_FILES.format("status <> 'rejected' AND needs_attention")):
        which = f"{count} files did not land whole, among them {path}" if count > 1 else path
        yield vessel_id, None, "File", f"{which}: {message}"
    sql = "SELECT vessel_id, count(*), min(path) FROM files WHERE map_changed GROUP BY ALL ORDER BY ALL"
    for vessel_id, count, path in warehouse.rows(sql):
        which = f"{count} files, among them {path}," if count > 1 else path
        text = f"{which} landed with an earlier map, and cannot be read again unless put back in the inbox."
        yield vessel_id, None, "File", text


def _orphans(warehouse: Reader) -> Found:
    retired = (warehouse.fact("retired") or "").splitlines()
    sql = """SELECT vessel_id, CASE WHEN name IS NOT NULL THEN engine_id END, sum(row_count), max(last_day)
        FROM orphaned_readings LEFT JOIN vessels USING (vessel_id) GROUP BY ALL ORDER BY ALL"""
    for vessel_id, engine_id, rows, last in warehouse.rows(sql):
        readings = f"{rows:,} orphaned readings, up to {short_day(last)}, belong to"
        if engine_id:
            text = (
                f"{readings} an engine '{engine_id}' that is not in fleet.toml. "
                f'If it has a new id, give that formerly = "{engine_id}".'
            )
        else:
            text = (
                f"{readings} a vessel that is not in fleet.toml. If it has a new id, "
                f'give that formerly = "{vessel_id}". If it has left the fleet, list it in `retired`.'
            )
        if vessel_id not in retired:
            yield vessel_id, None, "Orphaned", text


def _unmatched(warehouse: Reader) -> Found:
    sql = """SELECT vessel_id, engine_id, event, day, component FROM events SEMI JOIN vessels USING (vessel_id)
        WHERE event IN $1 AND position NOT IN (SELECT position FROM work.decisions) ORDER BY day DESC, position"""
    for vessel_id, engine_id, event, day, component in warehouse.rows(sql, list(get_args(Decision))):
        text = (
            f"In events.csv, {event} of {day} on {component} matches no alert, and has no effect. "
            "Check its date and component, or take it out."
        )
        yield vessel_id, engine_id, "Event", text


def _dismissed_sensors(alerts: Sequence[Row]) -> Found:
    for alert in (each for each in alerts if (each["standing"], each["outcome"]) == ("dismissed", "sensor_fault")):
        sensor = signal_label(alert["own_channel"] or alert["own_signal"]).capitalize()
        text = f"{sensor} was found to read wrong, and can hide a fault until it is mended."
        yield alert["vessel_id"], alert["engine_id"], "Sensor", text


def _find_unassessed_engines(engine_days: list[Row]) -> Found:
    """Yield the engines that were not assessed when they last ran, or may have run."""
    for each in (row for row in engine_days if row["status"] == "not_assessed"):
        text = f"On {short_day(each['day'])}: {each['reason']}."
        if each["assessment"] == Assessment.NO_DATA:
            text += " Rows arrived, but with only zeros or empty values. Check the logger."
        elif each["assessment"] == Assessment.TOO_FEW_TESTS:
            text += _describe_skipped_monitors(each)
        yield each["vessel_id"], each["engine_id"], "Not assessed", text


def _find_unjudged_tests(engine_days: list[Row]) -> Found:
    """Yield the tests, jitter included, that were not judged when an engine last ran and was assessed."""
    for each in (row for row in engine_days if row["status"] != "not_assessed"):
        coverage = describe_coverage(each)
        if coverage or each["skipped"]:
            text = (f"On {short_day(each['day'])}, {coverage}." if coverage else "") + _describe_skipped_monitors(each)
            yield each["vessel_id"], each["engine_id"], "Not judged", text.strip()


def _describe_skipped_monitors(engine_day: Row) -> str:
    return "".join(f" {sentence(each['reason'])}: {_labels(each['monitors'])}." for each in engine_day["skipped"])
