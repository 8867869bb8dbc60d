"""The explain command."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchkeeper.commands.console import FleetDir, parse_day, say, show_table
from watchkeeper.errors import WatchkeeperError, did_you_mean
from watchkeeper.warehouse.connection import open_published

if TYPE_CHECKING:
    from watchkeeper.fleet import Fleet, Vessel, VesselEngine
    from watchkeeper.models.diagnosis.causes import Cause
    from watchkeeper.models.diagnosis.evidence import Evidence
    from watchkeeper.models.diagnosis.explanation import Piece

SHOWN = 4  # the likeliest causes
LEFT_OUT = "unknown"


def explain(
    folder: FleetDir,
    vessel_id: Annotated[str, typer.Argument(metavar="VESSEL", help="The vessel's id.")],
    engine: Annotated[str | None, typer.Option(metavar="ID", help="The engine, on a ship with several.")] = None,
    day: Annotated[
        date | None,
        typer.Option(parser=parse_day, metavar="DATE", help="The day.", show_default="the last day assessed"),
    ] = None,
    assume: Annotated[
        list[str] | None,
        typer.Option(metavar="TEST=STATE", help="What if: pass, fail, low, high or unknown. May be repeated."),
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the network to a .bif or .xdsl file instead.")
    ] = None,
) -> None:
    """Show a day's evidence, how much each piece moved the diagnosis, and what other evidence would do."""
    from watchkeeper.fleet import Fleet

    fleet = Fleet.load(folder)
    vessel = fleet.vessel(vessel_id)
    if export:
        _export(vessel.engine(engine), export)
    else:
        owner = vessel.engine(engine or _most_pressing(fleet, vessel))
        _explain(owner, _evidence_on(fleet, owner, day), assume or [])


def _most_pressing(fleet: Fleet, vessel: Vessel) -> str | None:
    """On a ship with several engines, the one with the first open alert is the one that is meant."""
    if len(vessel.engines) == 1:
        return None
    with open_published(fleet.folder) as published:
        sql = "SELECT arg_min(engine_id, priority) FROM open_alerts WHERE vessel_id = ?"
        engine_id: str | None = published.execute(sql, [vessel.id]).fetchall()[0][0]
    return engine_id


def _export(owner: VesselEngine, path: Path) -> None:
    if path.suffix.lower() not in (".bif", ".xdsl"):
        raise WatchkeeperError("--export takes a file that ends in .bif or .xdsl.")
    from pgmpy.readwrite import BIFWriter, XDSLWriter

    from watchkeeper.models.diagnosis.inference import inference_for

    network = inference_for(owner.fault_map, owner.causes, owner.engine).network
    (BIFWriter if path.suffix.lower() == ".bif" else XDSLWriter)(network).write(str(path))
    say(f"Wrote {len(network.nodes)} nodes to {path}.")


def _evidence_on(fleet: Fleet, owner: VesselEngine, day: date | None) -> Evidence:
    from watchkeeper.report.words import subject
    from watchkeeper.stages.diagnosis import read_evidence
    from watchkeeper.stages.stage import Span
    from watchkeeper.warehouse.database import Reader

    name = subject(fleet.vessels[owner.vessel_id].name, owner.name)
    with open_published(fleet.folder) as connection:
        published = Reader(connection)
        where = "FROM engine_status WHERE vessel_id = ? AND engine_id = ?"
        latest = published.value(f"SELECT max(day) {where} AND status <> 'not_assessed'", *owner.key)
        day = day or latest or published.value(f"SELECT max(day) {where}", *owner.key)
        status, reason = next(
            iter(published.rows(f"SELECT status, reason {where} AND day = ?", *owner.key, day)), (None, "no data")
        )
        if day is None or status in (None, "not_assessed"):
            hint = f" Its last assessed day is {latest}." if latest else ""
            raise WatchkeeperError(f"{name} was not assessed on {day or 'any day'}: {reason}.{hint}")
        say(f"{name}, {day}: {status} ({reason})", "bold")
        return read_evidence(published, Span(owner, day, day))


def _explain(owner: VesselEngine, evidence: Evidence, assumptions: list[str]) -> None:
    import numpy as np

    from watchkeeper.models.diagnosis.diagnosis import Seen, infer
    from watchkeeper.models.diagnosis.explanation import assuming, pieces_of

    causes = evidence.watched(owner.causes)
    pieces, seen = pieces_of(causes), Seen.on(np.array([evidence.size - 1]), evidence, owner.engine, causes)

    def chances(assumed: dict[Piece, int | None]) -> dict[tuple[str, str, str], float]:
        """Of faults and of sensors' offsets, each by its label, its name and its node."""
        found = infer(owner.fault_map, causes, owner.engine, assuming(seen, assumed))
        faults = {(each.label, each.fault, each.node): found.chances[each.node][0] for each in causes}
        return faults | {
            (owner.fault_map.sensors[each.sensor].label, f"offset of {channel}", channel): each.chance[0]
            for channel, each in found.offsets.items()
        }

    assumed = dict(_assumption(text, pieces, owner) for text in assumptions)
    now, then = chances({}), chances(assumed)
    ranked = sorted(now, key=lambda cause: -max(now[cause], then[cause]))
    shown = ranked[:SHOWN] + [cause for cause in ranked[SHOWN:] if max(now[cause], then[cause]) > 0.5]
    columns = ["Cause", "Fault", "Probability", *[f"If {', '.join(assumptions)}"] * bool(assumed)]
    rows = [(*cause[:2], f"{now[cause]:.1%}", f"{then[cause]:.1%}") for cause in shown]
    show_table(columns, [row[: len(columns)] for row in rows], "Likeliest causes")

    lines = []
    for name, piece in pieces.items():
        without = chances({piece: None})
        change = {cause: abs(now[cause] - without[cause]) for cause in now}
        moved = [cause for cause in sorted(now, key=lambda each: -change[each])[:2] if change[cause] >= 0.005]
        effects = [f"{cause[0]}: {without[cause]:.0%} without it, {now[cause]:.0%} with it." for cause in moved]
        lines.append((-max(change.values()), name, _reading(evidence, piece.cause), " ".join(effects) or "little"))
    show_table(["Evidence", "Reading", "Effect"], [line[1:] for line in sorted(lines)], "What moved the result")


def _reading(evidence: Evidence, cause: Cause) -> str:
    from math import isnan

    from watchkeeper.transforms.channels import unit_of

    if cause.signal is None:
        jitter = evidence.jitter(cause.cylinder)
        value, text = (
            jitter.noise_c[-1],
            f"scatter {jitter.noise_c[-1]:.2f} °C against {jitter.healthy_noise_c[-1]:.2f} usually",
        )
    else:
        chart = evidence.chart(cause.signal, cause.cylinder)
        value = chart.ratio(gross=bool(cause.cylinder))[-1]
        text = f"{chart.measured[-1]:.5g} {unit_of(cause.signal)} against {chart.expected[-1]:.5g}"
        text += f", {value:+.1f} × its control limit"
    return "not judged on this day" if isnan(value) else text


def _assumption(text: str, pieces: dict[str, Piece], owner: VesselEngine) -> tuple[Piece, int | None]:
    """A test goes by its signal, by the fault that it tests for, or by any start of those that is unique."""
    name, _, state = (part.strip().lower() for part in text.partition("="))
    names = pieces | {
        cause.node: pieces[cause.signal] for cause in owner.causes if cause.signal in pieces and cause.system
    }
    matches = (
        {names[name]} if name in names else {piece for each, piece in names.items() if name and each.startswith(name)}
    )
    if len(matches) != 1:
        raise WatchkeeperError(
            f"'{name}' does not name one test.{did_you_mean(name, names)} Choose from {', '.join(pieces)}."
        )
    [piece] = matches
    state = "fail" if state == "failed" else state
    if state != LEFT_OUT and state not in piece.states:
        raise WatchkeeperError(f"Write {name}=STATE, with one of {', '.join((*piece.states, LEFT_OUT))}.")
    return piece, piece.states.get(state)
