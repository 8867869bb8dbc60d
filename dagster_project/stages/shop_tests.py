"""An engine's shop test: reading it, noticing that it has changed, and drawing one from a healthy sister."""

from hashlib import file_digest

import polars as pl

from watchkeeper.digest import digest
from watchkeeper.errors import WatchkeeperError
from watchkeeper.fleet import VesselEngine
from watchkeeper.inbox.limits import Rejected
from watchkeeper.inbox.shop_test import read_shop_test
from watchkeeper.transforms.load_points import Implausible, load_points
from watchkeeper.warehouse.database import Reader

LEAD_IN_DAYS = 45  # for which a fault may have been growing before its alert opened
_HEALTHY_BLOCKS = f"""
    WITH own AS (FROM steady_readings WHERE vessel_id = $1 AND engine_id = $2 AND steady),
    unsound AS (
        SELECT opened_on - {LEAD_IN_DAYS} AS first, closed_on AS last FROM alerts
        WHERE vessel_id = $1 AND engine_id = $2
        UNION ALL
        SELECT day, coalesce(until, day) FROM events
        WHERE vessel_id = $1 AND coalesce(engine_id = $2, true) AND event = 'exclude'
        UNION ALL
        SELECT coalesce(last_sound_on - {LEAD_IN_DAYS}, DATE '0001-01-01'), NULL FROM sensor_problems
        WHERE vessel_id = $1 AND engine_id = $2 AND problem = 'offset'
    )
    SELECT own.*, calorific_value_mj_kg
    FROM own ASOF LEFT JOIN calorific_values USING (vessel_id, engine_id, day)
    WHERE NOT EXISTS (FROM unsound WHERE own.day BETWEEN first AND coalesce(last, own.day))
"""


def load_points_of(owner: VesselEngine) -> pl.DataFrame | None:
    if owner.shop_test is None:
        return None
    try:
        return read_shop_test(owner.shop_test.path, owner.shop_test.sources, owner.engine, owner.id)
    except (Rejected, Implausible) as error:
        raise WatchkeeperError(f"The shop test {owner.shop_test.name} was rejected: {error}") from None


def shop_test_digest(owner: VesselEngine) -> str | None:
    """A file that cannot be opened has changed too, and reading it will say why."""
    if owner.shop_test is None:
        return None
    try:
        with owner.shop_test.path.open("rb") as file:
            return digest(file_digest(file, "sha256").hexdigest(), owner.shop_test.sources)
    except OSError:
        return "unreadable"


def healthy_load_points(warehouse: Reader, owner: VesselEngine) -> tuple[pl.DataFrame, int]:
    """From the days that no alert, exclusion or sensor's offset touches, and how many those are."""
    blocks = warehouse.query(_HEALTHY_BLOCKS, *owner.key)
    return load_points(blocks, owner.engine), blocks["day"].n_unique()
