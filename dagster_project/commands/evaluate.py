"""Commands that score the methods."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchkeeper.commands.console import progress_bars, say, show_table
from watchkeeper.errors import WatchkeeperError

if TYPE_CHECKING:
    from watchkeeper.evaluation.results import Results

app = typer.Typer(
    no_args_is_help=True, help="Score the nightly code, on simulated fleets and by the papers' protocols."
)

Out = Annotated[Path, typer.Option(metavar="DIR", help="Where tables and pictures go.")]
Seed = Annotated[int, typer.Option(min=0, help="The first seed of the simulated ships.")]
Fleet = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A fleet folder, to use a vessel of yours in place of simulated ones."),
]
VesselId = Annotated[
    str | None, typer.Option(metavar="ID", help="That vessel. Its baseline, or else all its data, is taken as healthy.")
]
EngineId = Annotated[str | None, typer.Option(metavar="ID", help="Its engine, if it has several.")]
Keep = Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the simulated fleet in this new folder.")]
RESULTS = Path("evaluation-results")


@app.command()
def detection(
    healthy_years: Annotated[int, typer.Option(min=1, help="Healthy ships, each judged for a year.")] = 44,
    repeats: Annotated[int, typer.Option(min=1, help="Ships for each kind of fault.")] = 9,
    fleet: Fleet = None,
    vessel: Annotated[str | None, typer.Option(metavar="ID", help="That vessel, whose load drives some ships.")] = None,
    engine: EngineId = None,
    seed: Seed = 65_000,
    out: Out = RESULTS,
    keep: Keep = None,
) -> None:
    """Run the real job on a simulated fleet, and score it against the faults that were planted."""
    from watchkeeper.evaluation.detection import evaluate

    with progress_bars() as bars:
        results = evaluate(healthy_years, repeats, seed, _own(fleet, vessel, engine), keep, bars)
    _show(results, out / "detection")


@app.command("first-days")
def first_days(
    sound: Annotated[int, typer.Option(min=1, help="Sound engines, each judged for its first 30 days.")] = 100,
    sick: Annotated[int, typer.Option(min=1, help="Engines for each fault that is there from the start.")] = 22,
    fleets: Annotated[int, typer.Option(min=1, help="Fleets of six sisters, of which one is fouled.")] = 50,
    seed: Seed = 85_000,
    out: Out = RESULTS,
    keep: Keep = None,
) -> None:
    """Run the real job on ships with no history, and score it against their shop tests and their sisters."""
    from watchkeeper.evaluation.first_days import evaluate

    with progress_bars() as bars:
        results = evaluate(sound, sick, fleets, seed, keep, bars)
    _show(results, out / "first-days")


@app.command("paper-1")
def paper_1(
    fleet: Fleet = None, vessel: VesselId = None, engine: EngineId = None, seed: Seed = 60_000, out: Out = RESULTS
) -> None:
    """The first paper's protocol: ridge, EWMA, its artificial fault, and its network's results."""
    from watchkeeper.evaluation.paper_1 import evaluate

    _show(evaluate(_own(fleet, vessel, engine), seed), out / "paper-1")


@app.command("paper-2")
def paper_2(
    fleet: Fleet = None,
    vessel: VesselId = None,
    engine: EngineId = None,
    hours: Annotated[list[int], typer.Option(min=1, max=72, help="Window lengths.")] = [8, 24, 72],  # noqa: B006
    jitter: Annotated[list[float], typer.Option(min=0.1, help="Jitter levels, in percent.")] = [1, 2, 5],  # noqa: B006
    trials: Annotated[int, typer.Option(min=1, help="Settings from the paper's Table 3 to try for its plain CNN.")] = 2,
    windows: Annotated[int, typer.Option(min=70, help="Training windows, the same for every model.")] = 420,
    paper_windows: Annotated[
        bool,
        typer.Option(
            "--paper-windows", help="Use the paper's 6,272 to 50,005 instead. At 8 hours, the SVC's kernel takes 10 GB."
        ),
    ] = False,
    trees: Annotated[int, typer.Option(min=1, help="Trees in the random forest.")] = 100,
    batches: Annotated[int, typer.Option(min=10, help="Training batches for our network.")] = 1000,
    seed: Seed = 75_000,
    out: Out = RESULTS,
) -> None:
    """The second paper's protocol, with its plain CNN, a random forest, an SVC and our network, trained and not."""
    from watchkeeper.evaluation.paper_2 import Effort, evaluate

    effort = Effort(trials, None if paper_windows else windows, batches, trees)
    with progress_bars() as bars:
        results = evaluate(_own(fleet, vessel, engine), hours, jitter, effort, seed, bars)
    _show(results, out / "paper-2")


def _own(fleet: Path | None, vessel: str | None, engine: str | None) -> tuple[Path, str] | None:
    """The folder, and the vessel or vessel/engine."""
    if fleet and vessel:
        return fleet, f"{vessel}/{engine}" if engine else vessel
    if fleet or vessel or engine:
        raise WatchkeeperError("--fleet and --vessel go together, and --engine needs them both.")
    return None


def _show(results: Results, out: Path) -> None:
    say(results.about, "bold")
    for title, table in results.tables.items():
        show_table(table.columns, table.rows(), title)
    results.save(out)
    say(f"\nTables and pictures: {out.resolve()}")
