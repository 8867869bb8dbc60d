"""Publication: recording what is reported, and putting the copy in place."""

from datetime import date, timedelta

from watchkeeper.digest import digest
from watchkeeper.session import Session
from watchkeeper.sql import scripts
from watchkeeper.stages.diagnosis import DIAGNOSIS
from watchkeeper.warehouse import progress
from watchkeeper.warehouse.database import Warehouse, utc_now


def publish(session: Session) -> None:
    warehouse, fault_map = session.warehouse, session.fleet.settings.diagnosis
    with warehouse.transaction():
        if warehouse.fact("profiles") != (profiled := digest(DIAGNOSIS.version, fault_map)):
            from watchkeeper.models.diagnosis.profiles import fault_profiles

            warehouse.replace("fault_profiles", fault_profiles(fault_map))
            warehouse.note("profiles", profiled)
        if last := progress.horizon(warehouse):
            warehouse.rows(scripts("job")["record_reported"].text, utc_now(), last)
            _record_alerts(warehouse, last)
    warehouse.publish()


def _record_alerts(warehouse: Warehouse, day: date) -> None:
    """The next report tells its changes from these. For a first report, the day before stands for the last one."""
    before = warehouse.value("SELECT max(report_day) FROM work.reported_alerts WHERE report_day < ?", day)
    kept = [before or day - timedelta(1), day]
    warehouse.rows("DELETE FROM work.reported_alerts WHERE NOT list_contains(?, report_day)", kept)
    for each in kept:
        warehouse.rows(scripts("job")["record_reported_alerts"].text, each)
