"""The asset checks. Each is a query for what is wrong, and none stops a run: one ship's trouble is not the fleet's."""

from dataclasses import dataclass
from datetime import date

from watchkeeper.fleet import full_id
from watchkeeper.stages.graph import STAGES
from watchkeeper.warehouse.database import Reader

MOST_NAMED = 200


@dataclass(frozen=True)
class Check:
    asset: str
    name: str
    description: str
    sql: str  # gives a vessel, an engine or null, and what is wrong. `asked` has the run's first and last day.
    is_error: bool = False  # or else a warning

    def find(self, warehouse: Reader, first: date, last: date) -> dict[str, str]:
        rows = warehouse.rows(
            f"WITH asked AS (SELECT ? AS first, ? AS last) FROM ({self.sql}) ORDER BY ALL LIMIT {MOST_NAMED}",
            first,
            last,
        )
        return {full_id(subject, engine_id) if engine_id else subject: what for subject, engine_id, what in rows}


def _quality(name: str, description: str, *problems: str) -> Check:
    sql = f"""SELECT vessel_id, engine_id, string_agg(DISTINCT channel, ', ' ORDER BY channel)
        FROM work.cleaning_problems, asked
        WHERE problem IN {list(problems)} AND day BETWEEN first AND last GROUP BY ALL"""
    return Check("data_quality", name, description, sql)


def _computed(asset: str, stage: str) -> Check:
    sql = f"""SELECT vessel_id, engine_id, coalesce(s.failure, 'an earlier stage has not reached this day')
        FROM work.progress AS p JOIN work.standing AS s USING (vessel_id, engine_id)
        WHERE stage = '{stage}' AND heard_from IS NOT NULL AND coalesce(done_through < horizon, true)"""
    return Check(asset, "every_engine_computed", "No engine failed, or was left behind.", sql, is_error=True)


CHECKS = [
    Check(
        "files",
        "none_rejected",
        "No file in the inbox is rejected, nor is events.csv.",
        """SELECT path, NULL, message FROM work.files WHERE status = 'rejected' AND in_inbox
        UNION ALL SELECT 'events.csv', NULL, value FROM work.job WHERE key = 'events_problem' AND value IS NOT NULL""",
    ),
    Check(
        "files",
        "read_whole",
        "No file in the inbox lost readings, or disagrees with another.",
        "SELECT path, NULL, message FROM files WHERE needs_attention AND in_inbox",
    ),
    _quality("within_range", "Values are possible ones.", "out_of_range", "wrong_unit"),
    _quality("complete", "No sensor has gone silent.", "dead"),
    _quality("not_frozen", "No sensor is stuck at one value.", "frozen"),
    _quality("not_filled_in", "No gap was filled with a straight line or with zeros.", "interpolated", "zero_filled"),
    _quality("without_gaps", "The log is unbroken.", "gap"),
    _quality("agrees_with_load", "Values are those of a running engine while it runs.", "implausible"),
    Check(
        "vessel_days",
        "ships_heard_from",
        "Every ship sent data for the run's last day.",
        """SELECT vessel_id, NULL, coalesce('last heard on ' || max(day), 'never heard from')
        FROM vessels LEFT JOIN vessel_days USING (vessel_id), asked
        GROUP BY vessel_id, last HAVING max(day) < last OR count(day) = 0""",
    ),
    *(_computed(next(iter(stage.assets)), stage.name) for stage in STAGES.values()),
    Check(
        "warehouse",
        "results_are_sound",
        "No engine's new results were refused by their expectations, or are still owed.",
        _computed("warehouse", list(STAGES)[-1]).sql,
        is_error=True,
    ),
]


def of_asset(asset: str) -> list[Check]:
    return [check for check in CHECKS if check.asset == asset]
