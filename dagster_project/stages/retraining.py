"""Training a new version of the CNN on the fleet's own healthy days."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import polars as pl
from rich.progress import Progress

from watchkeeper.errors import WatchkeeperError
from watchkeeper.fleet import Fleet, VesselEngine
from watchkeeper.models.jitter.network import JitterNet, default_weights
from watchkeeper.models.jitter.periods import Version
from watchkeeper.models.jitter.signal import Scale, Steps
from watchkeeper.models.jitter.training import Healthy, held_out_loss, train
from watchkeeper.session import open_session
from watchkeeper.stages.jitter import read_exhaust, versions
from watchkeeper.stages.stage import stored_history
from watchkeeper.transforms.channels import cylinder_and_sensor
from watchkeeper.warehouse import progress
from watchkeeper.warehouse.database import Reader

FEWEST_DAYS = 20
MOST_ENGINE_DAYS = 6000  # which bounds the memory, whatever the fleet's size
CLEARLY_BETTER = 0.99  # of the loss so far


@dataclass(frozen=True)
class Retrained:
    engines: int
    previous: str
    previous_loss: float
    loss: float
    adopted: Version | None


def retrain(folder: Path, batches: int, seed: int, bars: Progress) -> Retrained:
    with open_session(Fleet.load(folder)) as session:
        warehouse, engines = session.warehouse, session.fleet.engines.values()
        most = max(MOST_ENGINE_DAYS // max(len(engines), 1), FEWEST_DAYS)
        splits = [split for owner in engines if (split := _earlier_and_later(warehouse, owner, most))]
        horizon = progress.horizon(warehouse)
        if not splits or not horizon:
            raise WatchkeeperError(
                f"No engine has {FEWEST_DAYS} healthy days at sea yet. `watchkeeper run` finds them."
            )
        earlier, later = zip(*splits, strict=True)
        known = versions(warehouse)
        weights = known[-1].weights or default_weights()
        bar = bars.add_task("Training", total=batches)
        network = train(earlier, batches, seed, weights, lambda: bars.advance(bar))
        before, after = (held_out_loss(each, later, seed + 1) for each in (JitterNet.from_bytes(weights), network))
        adopted = None
        if after < CLEARLY_BETTER * before:
            adopted = Version(f"fleet-{len(known):03}", horizon + timedelta(1), network.to_bytes())
            with warehouse.transaction():
                row = adopted.name, adopted.scores_from, after, before, adopted.weights
                warehouse.rows("INSERT INTO cnn_models VALUES (?, ?, ?, ?, ?)", *row)
        return Retrained(len(splits), known[-1].name, before, after, adopted)


def _earlier_and_later(warehouse: Reader, owner: VesselEngine, most: int) -> tuple[Healthy, Healthy] | None:
    """Healthy days are those of the baseline, and those judged normal that were not the week before an alert."""
    history = stored_history(warehouse, owner)
    found = warehouse.rows(
        """SELECT day FROM vessel_days JOIN engine_status AS s USING (vessel_id, engine_id, day)
        WHERE vessel_id = ? AND engine_id = ? AND steady_hours >= 4 AND alert_severity IS NULL
            AND (status = 'normal' OR assessment = 'learning')
            AND NOT EXISTS (
                FROM alerts
                WHERE vessel_id = s.vessel_id AND engine_id = s.engine_id AND opened_on BETWEEN s.day AND s.day + 7
            )
        ORDER BY day""",
        *owner.key,
    )
    cylinders = [cylinder_and_sensor(n) for n in range(1, owner.engine.cylinders + 1)]
    days: list[date] = [day for (day,) in found if not any(history.excludes(day, *each) for each in cylinders)][-most:]
    if len(days) < FEWEST_DAYS:
        return None
    minutes, split = read_exhaust(warehouse, owner, days), len(days) * 3 // 4
    earlier, later = (
        Steps.of(minutes.filter(pl.col("ts").dt.date().is_in(some)), owner.engine.exhaust_channels)
        for some in (days[:split], days[split + 1 :])
    )
    scale = Scale.of(earlier[: len(earlier.ts) // 2])
    return None if scale.step_c.isnan().all() else (Healthy(earlier, scale), Healthy(later, scale))
