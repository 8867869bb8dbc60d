"""An evaluation's tables and pictures."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure


@dataclass
class Results:
    about: str  # what data it ran on
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    pictures: dict[str, Figure] = field(default_factory=dict)

    def picture(self, name: str, rows: int = 1, columns: int = 1, size: tuple[float, float] = (6, 3.6)) -> Any:
        """A new picture's axes, as a grid."""
        self.pictures[name] = figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
        return figure.subplots(rows, columns, squeeze=False)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for title, table in self.tables.items():
            table.write_csv(folder / f"{re.sub(r'[^a-z0-9]+', '-', title.lower().split(':')[0]).strip('-')}.csv")
        for name, figure in self.pictures.items():
            figure.savefig(folder / f"{name}.png", dpi=110)
