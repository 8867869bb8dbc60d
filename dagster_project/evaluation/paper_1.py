"""The first paper's protocol, with its own method and settings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from pgmpy.inference import BeliefPropagation
from sklearn.metrics import r2_score

from watchkeeper.errors import WatchkeeperError
from watchkeeper.evaluation import paper_1_method as method
from watchkeeper.evaluation.results import Results
from watchkeeper.evaluation.samples import cleaned_sample, own_readings
from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.diagnosis.fault_map import default_map
from watchkeeper.models.diagnosis.nodes import test_node
from watchkeeper.models.diagnosis.paper_network import CHART_STATES, cylinder_node, paper_network
from watchkeeper.models.diagnosis.profiles import fault_profiles
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.ships import Ship, two_stroke
from watchkeeper.transforms import iso
from watchkeeper.transforms.channels import AIR, SCAVENGE, SPEED, WATER
from watchkeeper.transforms.steady import CleaningSettings

CLEANING = CleaningSettings(min_load_pct=0, block_minutes=5)
ALARM_BAR = 3.30
FEWEST_DAYS = 7


@dataclass(frozen=True)
class Cylinder:
    """One cylinder's model, and its chart on sound data and with the paper's artificial fault."""

    scores: tuple[float, float, float, float]  # α, and R² in training, validation and testing
    measured: Array
    expected: Array
    limits: Array
    healthy: Array
    faulty: Array

    @classmethod
    def of(cls, X: Array, ramped: Array, measured: Array, split: int) -> Cylinder:
        model = method.fitted_ridge(X[:split], measured[:split])
        expected = model.predict(X)
        training, testing = (r2_score(measured[rows], expected[rows]) for rows in (slice(split), slice(split, None)))
        return cls(
            (model.best_params_["ridge__alpha"], round(training, 3), round(model.best_score_, 3), round(testing, 3)),
            measured,
            expected,
            method.limits(float((measured - expected)[:split].std()), len(X)),
            method.chart(measured - expected),
            method.chart(measured - model.predict(ramped)),
        )


def evaluate(own: tuple[Path, str] | None, seed: int) -> Results:
    if own:
        (engine, readings), about = own_readings(*own), f"Vessel {own[1]}, averaged to 5 minutes."
    else:
        ship = Ship("paper", seed, 90, two_stroke(5), step_seconds=300)
        engine, readings, about = ship.engine, simulate(ship).readings, f"Simulated: 90 days at 5 minutes, seed {seed}."
    air, water = (pl.col(name).forward_fill().fill_null(iso.REFERENCE_C) for name in (AIR, WATER))
    blocks = (
        cleaned_sample(engine, readings, CLEANING)
        .cleaned.blocks.filter("steady")
        .with_columns(iso.corrected(pl.col(engine.exhaust_channels), air, water, iso.EXHAUST))
        .with_columns(iso.corrected(pl.col(SCAVENGE), air, water, iso.SCAVENGE_PRESSURE))
        .drop_nulls([SPEED, SCAVENGE, *engine.exhaust_channels])
    )
    if blocks["day"].n_unique() < FEWEST_DAYS:
        raise WatchkeeperError("This needs at least seven days of steady running, with every cylinder measured.")
    # The artificial fault: over the last fifth, scavenge pressure alone climbs until it reaches its alarm.
    split, X = blocks.height * 4 // 5, blocks.select(SPEED, SCAVENGE).to_numpy()
    ramp = np.clip((np.arange(len(X)) - split) / (len(X) - 1 - split), 0, 1)
    ramped = np.column_stack([X[:, 0], X[:, 1] + ramp * (ALARM_BAR - X[:, 1])])
    cylinders = [Cylinder.of(X, ramped, blocks[name].to_numpy(), split) for name in engine.exhaust_channels]

    results = Results(about)
    rows = [(str(number), *each.scores) for number, each in enumerate(cylinders, 1)]
    results.tables["Ridge: fifth order, on shaft speed and scavenge pressure"] = pl.DataFrame(
        [*rows, ("the paper", 0.6, 0.92, 0.90, 0.90)],
        ["Cylinder", "α", "R² training", "R² validation", "R² testing"],
        orient="row",
        infer_schema_length=None,
    )
    _charts(results, cylinders, blocks, split)
    _network(results, cylinders)
    return results


def _charts(results: Results, cylinders: list[Cylinder], blocks: pl.DataFrame, began: int) -> None:
    rows, ts = [], blocks["ts"].to_numpy()
    for number, each in enumerate(cylinders, 1):
        outside, faulty = method.states(each.healthy, each.limits) > 0, method.states(each.faulty, each.limits)
        # The fault counts as found once the chart leaves its limits and stays out for an hour.
        held = pl.Series(faulty[began:]).rolling_min(12).shift(-11).gt(0).arg_true()
        rows.append(
            {
                "Cylinder": number,
                "Healthy points outside": f"{outside.mean():.1%}",
                "Healthy days flagged": f"{blocks['day'].filter(outside).n_unique() / blocks['day'].n_unique():.0%}",
                "Hours of ramp until flagged": round(held[0] / 12, 1) if len(held) else None,
                "State at the end": CHART_STATES[faulty[-1]],
            }
        )
    results.tables["EWMA: λ 0.4 and L 3"] = pl.DataFrame(rows)
    first = cylinders[0]
    paths = {"Healthy": first.healthy, f"Scavenge pressure ramped to {ALARM_BAR:.2f} bar": first.faulty}
    for [axes], (title, path) in zip(results.picture("ewma", 2, size=(9, 3)), paths.items(), strict=True):
        axes.plot(ts, path, ".", markersize=1.5)
        for multiple, colour in ((1, "darkorange"), (method.FAILED_AT, "firebrick")):
            axes.plot(ts, multiple * first.limits, "--", ts, -multiple * first.limits, "--", color=colour, linewidth=1)
        axes.set(title=f"{title}, cylinder 1", ylabel="EWMA of measured − expected, °C")
        axes.set_yscale("symlog" if np.abs(path).max() > 10 * first.limits.max() else "linear")
    [[axes]] = results.picture("ridge", size=(9, 3))
    axes.plot(ts, first.measured, ".", ts, first.expected, ".", markersize=1.5)
    axes.set(title="Cylinder 1", ylabel="°C")
    axes.legend(["Measured", "Expected"], markerscale=6)


def _network(results: Results, cylinders: list[Cylinder]) -> None:
    # One point is added to each state, so that evidence of any of them is possible.
    counts = np.array([np.bincount(method.states(each.faulty, each.limits), minlength=3) + 1 for each in cylinders])
    shares = counts / counts.sum(axis=1, keepdims=True)
    results.tables["Cylinders' tables: the shares of their charts' states"] = pl.DataFrame(
        {"Cylinder": range(1, len(shares) + 1), **dict(zip(CHART_STATES, shares.T.round(3), strict=True))}
    )
    fault_map, fouling = default_map(), "air_cooler_air_side_fouling"
    failed = {cylinder_node(n): "failed" for n in range(1, len(shares) + 1)}
    failed[test_node(fault_map.faults[fouling].signal)] = "fail"
    clustering = BeliefPropagation(paper_network(fault_map, shares.tolist()))
    hard = {node: clustering.query([node], failed, show_progress=False).values[1:] for node in (fouling, "air_cooler")}
    profiles = fault_profiles(fault_map)
    pace = profiles.group_by("level", "profile").agg(pl.col("probability").mean()).sort("probability", descending=True)
    modes, faults = (pace.filter(level=level)["profile"].to_list() for level in ("system", "fault"))
    rows = [
        ("Air-side fouling, with all cylinders and its test failed", "100%", f"{hard[fouling][0]:.0%}"),
        ("The air cooler, on the same evidence", "86%", f"{hard['air_cooler'][0]:.0%}"),
        ("The fastest failure mode", "air and gas 4", modes[0]),
        ("The slowest three", "air cooler 1, air cooler 2, air cooler 3", ", ".join(sorted(modes[-3:]))),
        ("The fastest two faults", "turbocharger_corrosion, air_filter_fouling", ", ".join(faults[:2])),
    ]
    results.tables["Network"] = pl.DataFrame(rows, ["Result", "The paper", "Ours"], orient="row")
    shown = profiles.filter((pl.col("progress") * 4) % 1 == 0).with_columns(pl.col("probability").round(3))
    results.tables["Fault profiles: from normal (0) to failed (1)"] = shown.pivot(
        "progress", index="profile", values="probability"
    )
    [panels] = results.picture("fault-profiles", 1, 2, (6, 4.5))
    for axes, level, title in zip(panels, ("system", "fault"), ("Systems, by failure mode", "Faults"), strict=True):
        for (name,), curve in profiles.filter(level=level).group_by("profile", maintain_order=True):
            axes.plot(curve["progress"], curve["probability"], "--" if "cooler" in name else "-", label=name)
        axes.set(title=title, xlabel="Evidence, from normal to failed", ylabel="Probability")
        axes.legend(fontsize=8)
