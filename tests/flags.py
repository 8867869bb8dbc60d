"""Made-up charts, taken to probabilities and alerts."""

import polars as pl

from fleets import day
from watchkeeper.models.detection.monitors import BALANCE, EXHAUST_MEAN, monitors_for
from watchkeeper.models.diagnosis.alerts import Tracker
from watchkeeper.models.diagnosis.causes import causes_for
from watchkeeper.models.diagnosis.diagnosis import diagnose
from watchkeeper.models.diagnosis.evidence import Evidence
from watchkeeper.models.diagnosis.fault_map import default_map
from watchkeeper.models.diagnosis.settings import AlertSettings
from watchkeeper.transforms.channels import Engine
from watchkeeper.transforms.history import History

MAP, ENGINE = default_map(), Engine(3, 1, 1)
CAUSES = causes_for(MAP, ENGINE, {})
DROP, TEMP, FILTER, SPEED, SCAVENGE = (fault.signal for fault in MAP.faults.values())
EXHAUST, FUEL = EXHAUST_MEAN, "fuel_consumption_g_kwh"
LIMITS = {DROP: 6, TEMP: 8, FILTER: 6, SPEED: 1, SCAVENGE: 1.2, EXHAUST: 4, FUEL: 6}
MONITORS = {each.signal: each for each in monitors_for(ENGINE, {})}
NO_JITTER = pl.DataFrame(schema={"day": pl.Date, "cylinder": pl.Int32})


def evidence_of(*days, events=(), resting=None):
    """Each day gives deviations from an expected 100, by signal or cylinder. None is not measured, or a day in port."""
    rows = []
    for number, deviations in enumerate(days):
        charts = [*((signal, None, limit) for signal, limit in LIMITS.items()), *((BALANCE, n, 8) for n in (1, 2, 3))]
        for signal, n, limit in charts if deviations is not None else ():
            if (x := deviations.get(n or signal, 0)) is not None:
                about = {"day": day(number), "signal": signal, "cylinder": n, "component": MONITORS[signal].component}
                rows.append(
                    about
                    | {"predictors": ", ".join(MONITORS[signal].predictors), "load_pct": 75.0, "hours": 24.0}
                    | {"basis": "baseline", "past_limit": False}
                    | {"measured": 100.0 + x, "expected": 100.0}
                    | dict.fromkeys(("residual", "slow_ewma", "fast_ewma"), 1.0 * x)
                    | {"slow_limit": 1.0 * limit, "slow_spread": limit / 4.2, "fast_limit": 4.0 * limit}
                )
    if resting:
        resting = pl.DataFrame([(day(n), *rest) for n, *rest in resting], ["day", "channel", "reading"], orient="row")
    flags = pl.DataFrame(rows, infer_schema_length=None)
    return Evidence(flags, NO_JITTER, day(0), day(len(days) - 1), History(events=events), resting)


def chances(*days, fault_map=MAP, engine=ENGINE, **more):
    """On the last day, by fault and by sensor's channel."""
    found = diagnose(evidence_of(*days, **more), fault_map, causes_for(fault_map, engine, {}), engine)
    faults = found.faults.drop_nulls("component").sort("day", "probability").select("fault", "probability")
    return dict(faults.rows()) | dict(found.offsets.sort("day").select("channel", "probability").rows())


def episodes(*days, **more):
    evidence = evidence_of(*days, **more)
    found = diagnose(evidence, MAP, CAUSES, ENGINE)
    return Tracker("a", CAUSES, evidence, *found, MAP, AlertSettings()).track(day(0), [])
