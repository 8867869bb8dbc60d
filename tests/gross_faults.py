"""Simulated ships with one catalogue fault at twice its limit for action, begun in each phase of an engine's life."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import product

import numpy as np
import polars as pl
from scipy.optimize import brentq

from fleets import START, day, query
from watchkeeper import job
from watchkeeper.evaluation.simulated_fleet import write_logs
from watchkeeper.models.diagnosis.fault_map import default_map
from watchkeeper.models.diagnosis.signatures import TESTS, USUAL_LOAD, Signatures
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.faults import KINDS, Fault
from watchkeeper.models.simulator.ships import Ship, four_stroke, two_stroke
from watchkeeper.models.simulator.voyages import Life
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.channels import MODE, WATER, channel_name, component_name

FAULTS = {name: entry for name, entry in default_map().entries.items() if entry.limit}
ONSET_DAYS = {
    **{"learning": 12, "stated_baseline": 20, "monitored": 45, "new_mode": 45, "new_load": 45},
    **{"rebaseline": 43, "maintenance": 44, "lay_up": 100},
}
STEP_MINUTES = (1, 30, 240)
DAYS_AFTER_ONSET, FAULTY_NUMBER, CYLINDERS = 14, 2, 4
BACK_PRESSURE = "turbine_back_pressure_mmwc"
# The channels that the simulator lacks: the value at no load, its rise to full load, and the sensor's noise.
ADDED_CHANNELS = {
    "lube_oil_pressure_bar": (2.6, 0.4, 0.02),
    "jacket_water_pressure_bar": (3.2, 0.2, 0.02),
    "liner_temp_c": (110, 60, 0.7),
    "main_bearing_temp_c": (50, 8, 0.2),
    "compression_pressure_bar": (45, 85, 0.6),
    "firing_pressure_bar": (65, 85, 0.8),
}


@dataclass(frozen=True)
class Case:
    fault: str | None  # None for the same ship without a fault
    phase: str
    step_minutes: int
    seed: int

    @property
    def vessel_id(self):
        return f"{self.fault or 'sound'}_{self.phase}_{self.step_minutes}"

    @property
    def onset(self):
        return day(ONSET_DAYS[self.phase])

    @property
    def component(self):
        kind = FAULTS[self.fault].component
        return component_name(kind, 1 if CATALOGUE.components[kind].per == "turbocharger" else FAULTY_NUMBER)

    @property
    def engine(self):
        return four_stroke(CYLINDERS) if self.seed % 3 == 0 else two_stroke(CYLINDERS)

    @property
    def baseline(self):
        return None if self.phase == "learning" else (START, day(35))

    @property
    def event(self):
        return (day(40), self.phase) if self.phase in ("rebaseline", "maintenance") else None


def list_cases(first_seed, step_minutes=STEP_MINUTES):
    """Each phase and logging rate has a ship of its own, which is tried with every fault and with none."""
    ships = enumerate(product(step_minutes, ONSET_DAYS), first_seed)
    return [Case(fault, phase, step, seed) for seed, (step, phase) in ships for fault in (None, *FAULTS)]


def build_log(case):
    onset = ONSET_DAYS[case.phase]
    cuts_out = case.phase == "new_mode" and case.seed % 2 == 0  # the other ships' new mode changes nothing
    life = Life(
        slow_steaming_from=onset if case.phase == "new_load" else None, cut_out_from=onset if cuts_out else None
    )
    faults = (Fault(case.fault, case.onset, size=_solve_size(case)),) if _is_simulated(case) else ()
    step_seconds = 60 * min(case.step_minutes, 30)
    ship = Ship(
        "a", case.seed, onset + DAYS_AFTER_ONSET, case.engine, START, step_seconds, faults, life=life, further=True
    )
    log = simulate(ship)
    rows, is_faulty = _add_channels(log, case), pl.col("ts").dt.date() >= case.onset
    if case.fault and (not faults or FAULTS[case.fault].signal == BACK_PRESSURE):
        rows = rows.with_columns(_compute_faulty_channel(case, is_faulty))
    if case.phase == "new_mode" and not cuts_out:
        rows = rows.with_columns(pl.when(is_faulty).then(pl.lit("gas")).otherwise(pl.lit("diesel")).alias(MODE))
    if case.phase == "lay_up":
        rows = rows.filter(is_faulty | (pl.col("ts").dt.date() < day(40)))
    return rows.filter(pl.col("ts") == pl.col("ts").dt.truncate(timedelta(minutes=case.step_minutes)))


def _is_simulated(case):
    return case.fault in KINDS and FAULTS[case.fault].signal in TESTS


def _solve_size(case):
    """Return the simulator's size at which the fault's own test is at twice its limit, at 75% load."""
    entry, signatures = FAULTS[case.fault], Signatures(case.engine.strokes, False)

    def compute_excess(size):
        changes = {name: size * change for name, change in KINDS[case.fault].changes.items()}
        return signatures.of(changes)[1, USUAL_LOAD, TESTS.index(entry.signal)] - 2 * entry.limit

    return brentq(compute_excess, 0.1, 5)


def _add_channels(log, case):
    rng, load, columns = np.random.default_rng([case.seed, 9]), log.truth["load"].to_numpy(), {}
    for kind, (base, rise, noise) in ADDED_CHANNELS.items():
        for number in case.engine.numbers(CATALOGUE.channels[kind].per):
            values = (base + rise * load) * rng.normal(1, 0.015) + rng.normal(0, noise, len(load))
            columns[channel_name(kind, number)] = values.round(2)
    columns[BACK_PRESSURE] = (280 * load**1.6 * rng.normal(1, 0.03, len(load))).round()
    return log.readings.with_columns(**columns)


def _compute_faulty_channel(case, is_faulty):
    entry = FAULTS[case.fault]
    monitor = CATALOGUE.monitors[entry.signal]
    channel = pl.col(channel_name(monitor.channel or entry.signal, FAULTY_NUMBER if monitor.kind == "siblings" else 1))
    faulty = channel * (1 + 2 * entry.limit) if monitor.relative else channel + 2 * entry.limit
    if entry.signal == WATER:
        faulty = channel + (monitor.natural_high + 2 * entry.limit - channel.filter(is_faulty).quantile(0.05))
    return pl.when(is_faulty).then(faulty).otherwise(channel)


def run_cases(fleet_directory, cases):
    """Run the job with default settings. Return, for each case, what is wrong with its result, or None."""
    settings, events = [], ["vessel_id,date,event\n"]
    for case in cases:
        write_logs(fleet_directory / "inbox" / case.vessel_id, build_log(case), "{:%Y}".format)
        settings.append(f"[vessels.{case.vessel_id}]\n")
        settings += [f"{key} = {getattr(case.engine, key)}\n" for key in ("cylinders", "mcr_power_kw", "mcr_speed_rpm")]
        settings += [f"baseline = [{case.baseline[0]}, {case.baseline[1]}]\n"] if case.baseline else []
        events += [f"{case.vessel_id},{case.event[0]},{case.event[1]}\n"] if case.event else []
    (fleet_directory / "fleet.toml").write_text("".join(settings))
    (fleet_directory / "events.csv").write_text("".join(events))
    assert not job.run(fleet_directory).failed
    alerts, days = query(fleet_directory, "FROM alert_days"), query(fleet_directory, "FROM vessel_days")
    return {
        case: find_error(case, alerts.filter(vessel_id=case.vessel_id), days.filter(vessel_id=case.vessel_id))
        for case in cases
    }


def find_error(case, alert_days, vessel_days):
    """A fault must have an alert on its component by its third running day, which is still open on the last day."""
    names = sorted(set(alert_days["fault"]))
    if case.fault is None:
        return f"false alert: {names}" if names else None
    running = vessel_days.filter(pl.col("day") >= case.onset, pl.col("steady_hours") > 0)["day"].sort()
    own = alert_days.filter(pl.col("day") >= case.onset, component=case.component)
    if own.filter(pl.col("day") <= running[:3].max()).is_empty():
        return "no alert" if not names else f"{'late' if own.height else 'other component'}: {names}"
    return "closed" if own["closed"].any() or own["day"].max() < running.max() else None
