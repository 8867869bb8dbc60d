"""Simulated ships, beside what the job made of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from rich.progress import Progress

from watchkeeper import job
from watchkeeper.errors import WatchkeeperError
from watchkeeper.evaluation.scenarios import Scenario
from watchkeeper.evaluation.simulated_fleet import write_fleet
from watchkeeper.folder import Folder
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.warehouse.connection import open_published
from watchkeeper.warehouse.database import Reader

AT_SEA_HOURS = 2  # of steady running, for a day to count as one at sea


@contextmanager
def job_on(planned: Sequence[Scenario], keep: Path | None, bars: Progress) -> Iterator[Reader]:
    """Write the ships as a fleet, run the job on it, and open its warehouse."""
    if keep and keep.exists() and any(keep.iterdir()):
        raise WatchkeeperError(f"{keep} holds other files. --keep takes a new or empty folder.")
    with TemporaryDirectory() as scratch:
        folder = Folder(keep or Path(scratch))
        write_fleet(folder.root, [each.ship for each in planned], "Evaluation (simulated)", bars, "{:%Y}".format)
        if failed := job.run(folder.root, bars=bars).failed:
            raise WatchkeeperError(f"The job failed on {failed}")
        with open_published(folder) as published:
            yield Reader(published)


@dataclass(frozen=True)
class Judged:
    kind: str
    life: str
    ship: Ship
    at_sea: list[date]  # after the baseline
    alerts: pl.DataFrame
    alert_days: pl.DataFrame
    flags: pl.DataFrame
    chances: pl.DataFrame
    offsets: list[str]  # the channels that `sensor_problems` says read wrong at the end

    @classmethod
    def read(cls, warehouse: Reader, scenario: Scenario) -> Judged:
        ship = scenario.ship
        tables = ("vessel_days", "alerts", "alert_days", "ewma_flags", "fault_probabilities", "sensor_problems")
        days, alerts, alert_days, flags, chances, problems = (
            warehouse.query(f"FROM {table} WHERE vessel_id = ?", ship.vessel_id) for table in tables
        )
        at_sea = days.filter(pl.col("steady_hours") >= AT_SEA_HOURS, pl.col("day") > ship.baseline[1])["day"].sort()
        offsets = problems.filter(problem="offset")["channel"].to_list()
        faults = chances.drop_nulls("component")
        return cls(scenario.kind, scenario.life, ship, at_sea.to_list(), alerts, alert_days, flags, faults, offsets)

    @property
    def fault(self) -> Fault:
        return self.ship.faults[0]

    def naming(self, fault: Fault) -> pl.DataFrame:
        """The days of an open alert that has it as its likeliest cause."""
        return self.alert_days.filter(_is(fault), pl.col("day") >= fault.start, ~pl.col("closed")).sort("day")

    def delay(self, fault: Fault) -> float:
        days = self.naming(fault)["day"]
        return (days[0] - fault.start).days if len(days) else np.inf

    def sea_days(self, first: date, last: date | None) -> float:
        return sum(first <= day <= last for day in self.at_sea) if last else np.inf

    def outcomes(self) -> pl.DataFrame:
        """Every probability, and whether that fault was present, however slightly."""
        present = (
            _is(each) & pl.col("day").is_between(each.start, each.repaired or date.max, closed="left")
            for each in self.ship.faults
        )
        return self.chances.select("probability", truth=pl.any_horizontal(False, *present))


def _is(fault: Fault) -> pl.Expr:
    return (pl.col("fault") == fault.cause) & pl.col("cylinder").eq_missing(fault.cylinder)
