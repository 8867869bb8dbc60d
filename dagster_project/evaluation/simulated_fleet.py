"""Writing simulated ships as an ordinary fleet folder, with a list of the true faults beside it."""

import json
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

import polars as pl
from rich.progress import Progress

from watchkeeper.folder import Folder, write_whole
from watchkeeper.models.simulator.builds import shop_test
from watchkeeper.models.simulator.engine import simulate
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.transforms.channels import MAIN, POWER

TRUE_FAULTS = "true_faults.csv"
FUEL_PRICE = 600
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"
Naming = Callable[[date], str]


def write_fleet(
    root: Path, ships: Sequence[Ship], name: str, bars: Progress | None = None, per_file: Naming = "{:%Y-%m}".format
) -> None:
    """`per_file` names each file from its rows' days, and so sets how much one holds."""
    folder = Folder(root)
    root.mkdir(parents=True, exist_ok=True)
    vessels: dict[str, list[Ship]] = {}
    for ship in ships:
        vessels.setdefault(ship.vessel_id, []).append(ship)
    entries = [f"name = {json.dumps(name)}\nfuel_price_per_t = {FUEL_PRICE}\n"]
    for type_seed, ship in {each.type_seed: each for each in ships if each.type_seed is not None}.items():
        entries.append(f"[engine_types.type_{type_seed}]\n")
        write_whole(root / _shop_test_file(ship), shop_test(ship).write_csv())
    for vessel_id in bars.track(vessels, description="Simulating") if bars else vessels:
        log = _one_log(vessels[vessel_id])
        write_logs(folder.inbox / vessel_id, log, per_file)
        entries.append(_entry(vessels[vessel_id], log.drop("ts").columns))
    folder.settings.write_text("\n".join(entries), "utf-8")
    planted = [(ship, fault) for ship in ships for fault in ship.faults]
    repairs = [
        f"{ship.vessel_id},{fault.repaired},maintenance,{fault.component},Cleaned or repaired,{ship.engine_id}\n"
        for ship, fault in planted
        if fault.repaired and fault.repair_logged and fault.component
    ]
    folder.events.write_text("".join(["vessel_id,date,event,component,note,engine\n", *repairs]))
    rows = [
        (ship.vessel_id, ship.engine_id, f.cause, f.cylinder, f.start, f.growth_days, f.size, f.repaired)
        for ship, f in planted
    ]
    columns = ["vessel_id", "engine_id", "fault", "cylinder", "start", "growth_days", "size", "repaired"]
    pl.DataFrame(rows, columns, orient="row", infer_schema_length=None).write_csv(root / TRUE_FAULTS)


def _shop_test_file(ship: Ship) -> str:
    return f"shop-tests/type_{ship.type_seed}.csv"


def _one_log(engines: Sequence[Ship]) -> pl.DataFrame:
    """A ship's engines share one log, in which each column's name starts with its engine's id."""
    if len(engines) == 1:
        return simulate(engines[0]).readings
    logs = [
        simulate(each).readings.select("ts", pl.exclude("ts").name.prefix(f"{each.engine_id}.")) for each in engines
    ]
    return pl.concat(logs, how="align")


def write_logs(directory: Path, readings: pl.DataFrame, per_file: Naming) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    days = readings["ts"].dt.date()
    names = days.replace_strict({day: per_file(day) for day in days.unique()})
    for (name,), rows in readings.rename({"ts": "timestamp"}).with_columns(file=names).group_by("file"):
        rows.drop("file").write_csv(directory / f"{name}.csv", datetime_format=TIME_FORMAT)


def _entry(engines: Sequence[Ship], columns: Sequence[str]) -> str:
    vessel_id, (first, last) = engines[0].vessel_id, engines[0].baseline
    lines = [
        f"[vessels.{vessel_id}]",
        f'name = "MV {vessel_id.replace("_", " ").title()}"',
        *[f"baseline = [{first}, {last}]"] * (engines[0].baseline_days > 0),
    ]
    estimated = [
        f"{each.engine_id}.{POWER}".removeprefix(f"{MAIN}.") for each in engines if each.engine.estimated_power
    ]
    if estimated:  # which only a map can say
        lines.append(f'source = "{vessel_id}"')
    for ship in engines:
        engine = ship.engine
        if ship.engine_id != MAIN:
            lines.append(f"\n[vessels.{vessel_id}.engines.{ship.engine_id}]")
        lines += [f"{key} = {getattr(engine, key)}" for key in ("cylinders", "mcr_power_kw", "mcr_speed_rpm")]
        if engine.strokes != 2:
            lines.append(f"strokes = {engine.strokes}")
        if engine.constant_speed:
            lines.append("constant_speed = true")
        if ship.type_seed is not None:
            lines.append(f'type = "type_{ship.type_seed}"')
        if ship.has_shop_test:
            lines.append(f'shop_test = "{_shop_test_file(ship)}"')
    if estimated:
        lines.append(f"\n[sources.{vessel_id}.channels]")
        lines += [f'{name} = {{ tag = "{name}", estimated = {json.dumps(name in estimated)} }}' for name in columns]
    return "\n".join(lines) + "\n"
