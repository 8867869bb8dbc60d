"""The measures of detection and diagnosis. Every rate counts the ships on which nothing was found."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from statistics import median

import numpy as np
import polars as pl

from watchkeeper.evaluation.judged import Judged
from watchkeeper.evaluation.scenarios import PARTS
from watchkeeper.models.diagnosis.fault_map import default_map
from watchkeeper.models.simulator.faults import KINDS
from watchkeeper.transforms.channels import SCAVENGE

FAULT_MAP = default_map()
BINS = [0.1, 0.3, 0.5, 0.7, 0.9]
Score = tuple[str, str]


def all_scores(ships: list[Judged]) -> Iterator[Score]:
    def of(*kinds: str) -> list[Judged]:
        return [ship for ship in ships if ship.kind in kinds]

    yield from _quiet(of("healthy"))
    ramps, steps = of("ramp"), of("step")
    yield "Days to name a fault that grows over 60", spread(_delays(ramps))
    yield "  within 25 days", share([each <= 25 for each in _delays(ramps)])
    for name in dict.fromkeys(each.fault.name for each in ramps):
        yield f"  {name}", spread(_delays([each for each in ramps if each.fault.name == name]))
    yield "Days to name turbine fouling that creeps over 190", spread(_delays(of("creep")))
    yield "Days at sea to name a 30 °C step", spread([sea_days_to_name(each) for each in steps])
    yield "  that became act", share([each.alerts["act_since"].count() > 0 for each in steps])
    for kind in sorted({each.kind for each in ships if "jitter" in each.kind}, reverse=True):
        yield f"Days at sea to name {kind}", spread([sea_days_to_name(each) for each in of(kind)])
    single = of("ramp", "step", "creep", "accelerating")
    yield "Single faults that gave exactly one alert", share([each.alerts.height == 1 for each in single])
    yield "Pairs of faults both named", share([max(map(s.delay, s.ship.faults)) < np.inf for s in of("pair")])
    yield "Days at sea from repair to the last alert closing", spread([_closing(each) for each in ramps + steps])
    yield "Sensor offsets named as that sensor", share([each.fault.cause in each.offsets for each in of("offset")])
    yield "  that raised an engine alert", share([each.alerts.height > 0 for each in of("offset")])
    sure = pl.concat(each.outcomes() for each in ships if each.ship.missing).filter(pl.col("probability") >= 0.9)
    yield "With channels left out, causes given 0.9 that are right", share(sure["truth"].to_list())
    parts = [each for each in ramps if each.fault.name in PARTS]
    yield "Cooler and filter faults left in the residual a month after full size", spread(_retained(parts), "%")
    for own, words in ((parts, "straight"), (of("accelerating"), "accelerating")):
        yield f"Their 80% intervals that hold the true day, {words}", share([x for s in own for x in _covered(s)])


def by_life(ships: list[Judged]) -> pl.DataFrame:
    rows = []
    for life in dict.fromkeys(each.life for each in ships):
        healthy, ramps = ([s for s in ships if (s.life, s.kind) == (life, kind)] for kind in ("healthy", "ramp"))
        rows.append((life, f"{sum(s.alerts.height for s in healthy)} in {len(healthy)}", spread(_delays(ramps))))
    return pl.DataFrame(rows, ["Life", "False alerts in sound years", "Days to name a fault"], orient="row")


def reliability(ships: list[Judged]) -> pl.DataFrame:
    outcomes = pl.concat(each.outcomes() for each in ships if each.ship.missing)
    return (
        outcomes.group_by(bin=pl.Series(np.digitize(outcomes["probability"], BINS)))
        .agg(Stated=pl.mean("probability").round(3), Right=pl.mean("truth").round(3), Days=pl.len())
        .sort("bin")
        .drop("bin")
    )


def _quiet(healthy: list[Judged]) -> Iterator[Score]:
    def days(ships: list[Judged], rows: Callable[[Judged], pl.DataFrame]) -> str:
        return share([day in found for each in ships for found in [set(rows(each)["day"])] for day in each.at_sea])

    alerts, gauged = sum(s.alerts.height for s in healthy), [s for s in healthy if SCAVENGE not in s.ship.missing]
    yield "False alerts per vessel-year", f"{alerts / len(healthy):.2f} ({alerts} in {len(healthy)})"
    yield "Sound ships with a sensor's offset reported at the end", share([bool(each.offsets) for each in healthy])
    yield "Healthy days at sea assessed", days(healthy, lambda each: each.chances)
    yield "  with the scavenge test, where there is a gauge", days(gauged, lambda s: s.flags.filter(signal=SCAVENGE))
    yield "Healthy days with a fault above 0.5", days(healthy, lambda s: s.chances.filter(pl.col("probability") > 0.5))


def _delays(ships: list[Judged]) -> list[float]:
    return [each.delay(each.fault) for each in ships]


def sea_days_to_name(ship: Judged) -> float:
    days = ship.naming(ship.fault)["day"]
    return ship.sea_days(ship.fault.start, days[0] if len(days) else None)


def _closing(ship: Judged) -> float:
    repaired, closed = ship.fault.repaired, ship.alerts["closed_on"]
    return ship.sea_days(repaired, max(closed, default=repaired)) if repaired and not closed.has_nulls() else np.inf


def _planted(ship: Judged) -> float:
    return next(iter(KINDS[ship.fault.name].changes.values()))


def _retained(ships: list[Judged]) -> list[float]:
    shares = []
    for ship in ships:
        late = pl.col("day").is_between(ship.fault.start + timedelta(80), ship.fault.start + timedelta(99))
        flags = ship.flags.filter(late, signal=FAULT_MAP.faults[ship.fault.name].signal)
        left = flags.select(pl.sum("residual") / pl.sum("expected")).item() if flags.height else 0
        shares.append(100 * left / _planted(ship))
    return shares


def _covered(ship: Judged) -> list[bool]:
    """Only the faults of a cooler or a filter have a true day: a turbocharger's effect depends on the load to come."""
    fault = ship.fault
    at_limit = (FAULT_MAP.faults[fault.name].limit or 1) / _planted(ship)
    due = fault.growth_days * at_limit ** (1 / fault.power) - 0.5  # a day's mean stands for its noon
    rows = ship.naming(fault).filter(pl.col("assessed_on") == pl.col("day")).drop_nulls("days_left")
    left = (due - (rows["day"] - fault.start).dt.total_days()).round()
    return list(((rows["days_left_low"] <= left) & (left <= rows["days_left_high"])).filter(left > 0))


def share(outcomes: Sequence[bool]) -> str:
    return f"{np.mean(outcomes):.1%} ({sum(outcomes):,} of {len(outcomes):,})" if outcomes else "none to judge"


def spread(values: list[float], unit: str = "") -> str:
    if not values:
        return "none to judge"
    least, middle, most = (
        "never" if np.isinf(x) else f"{round(x, 1):g}{unit}" for x in (min(values), median(values), max(values))
    )
    missed = f", {count} never" if (count := sum(map(np.isinf, values))) else ""
    return f"median {middle}, from {least} to {most} (n={len(values)}{missed})"
