"""Running the whole job on a simulated fleet, to score it against the faults that were planted."""

from pathlib import Path

import polars as pl
from rich.progress import Progress

from watchkeeper.errors import WatchkeeperError
from watchkeeper.evaluation.judged import Judged, job_on
from watchkeeper.evaluation.results import Results
from watchkeeper.evaluation.samples import own_readings
from watchkeeper.evaluation.scenarios import scenarios
from watchkeeper.evaluation.scores import all_scores, by_life, reliability
from watchkeeper.transforms.channels import POWER


def evaluate(
    healthy_years: int,
    repeats: int,
    seed: int,
    own: tuple[Path, str] | None,
    keep: Path | None,
    bars: Progress,
) -> Results:
    planned = list(scenarios(healthy_years, repeats, seed, recorded_loads(*own) if own else ()))
    with job_on(planned, keep, bars) as warehouse:
        ships = [Judged.read(warehouse, each) for each in planned]
    results = Results(f"Simulated: {len(planned)} ships, with seeds from {seed}.")
    results.tables["Scores"] = pl.DataFrame(list(all_scores(ships)), ["Measure", "Watchkeeper"], orient="row")
    results.tables["Lives"] = by_life(ships)
    results.tables["Reliability: ships with channels left out"] = bins = reliability(ships)
    [[axes]] = results.picture("reliability", size=(5.5, 4.5))
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(bins["Stated"], bins["Right"], "o-")
    for stated, right, days in bins.select("Stated", "Right", "Days").rows():
        axes.annotate(f"{days:,}", (stated, right), xytext=(4, -12), textcoords="offset points", fontsize=8)
    axes.set(xlabel="Stated probability", ylabel="Share with the fault present")
    axes.set_title("Reliability with channels left out (simulated), with counts", fontsize=10)
    return results


def recorded_loads(folder: Path, full_id: str) -> tuple[float, ...]:
    """An engine's load in each ten minutes that it logged, with the gaps closed up."""
    engine, readings = own_readings(folder, full_id)
    load = (pl.col(POWER).median() / engine.mcr_power_kw).clip(0, 1.05)
    loads = readings.group_by(pl.col("ts").dt.truncate("10m"), maintain_order=True).agg(load)[POWER].drop_nulls()
    if loads.is_empty():
        raise WatchkeeperError("That engine has logged no power.")
    return tuple(loads)
