"""A file that gives one time different values: a correction, or rows that something else tells apart."""

from collections.abc import Sequence

import polars as pl

from watchkeeper.inbox.layout import Layout
from watchkeeper.inbox.limits import Rejected
from watchkeeper.inbox.results import FILE, Findings
from watchkeeper.inbox.table import LINE, Table
from watchkeeper.inbox.text import some
from watchkeeper.inbox.time_columns import holds_clock, holds_dates

WIDESPREAD = 0.2  # of a table's lines. Corrections are fewer.
MOST_ENGINES = 20


def remark_on(clashes: Sequence[pl.DataFrame], findings: Findings) -> None:
    counts = (
        pl.concat(clashes).group_by(FILE).agg(pl.col("ts").n_unique(), pl.col(LINE).min(), first=pl.col("ts").min())
    )
    for file, count, line, first in counts.rows():
        times = "one time" if count == 1 else f"{count:,} times"
        findings.remark(
            f"It gives {times} different values, from {first} on line {line}. The last of each landed.", file
        )


def reject_if_told_apart(table: Table, layout: Layout, clashes: pl.DataFrame) -> None:
    """`table` has all its columns, and `clashes` the lines and times concerned."""
    rows = table.rows.join(clashes.select(LINE, "ts").unique(), LINE, maintain_order="left")
    same = ["ts", *(name for name in (layout.tag, layout.engine) if name)]
    most_alike = rows.group_by(same).len()["len"].max()
    for column in table.columns:
        if column in layout.columns or rows.select(*same, column).n_unique() < rows.height:
            continue
        name = f"'{table.names[int(column)]}'" if table.names else str(int(column) + 1)
        found = (
            f"The time {rows['ts'][0]} has different values, as have many others, and column {name} tells them apart."
        )
        if holds_clock(table, column) or holds_dates(table, column):
            raise Rejected(
                f"{found} Name the date's and the time's columns in the source's `timestamp`.", rows[LINE][0]
            )
        labels = rows[column].drop_nulls().unique().cast(pl.String).sort()
        # A whole number of three to five digits is likely a measurement, and a longer one an IMO or MMSI number.
        is_measured = labels.str.contains(r"^[-+\s]*(\d*[.,]\d*[1-9]|\d{3,5}\b)").any()
        if len(labels) == most_alike and len(labels) <= MOST_ENGINES and not is_measured:
            advice = (
                f"If it names engines ({some(labels.to_list())}), list them under the vessel, "
                "and set the source's `engine_column`. If it names ships, export one file for each ship. "
                "If it is part of the time, add it to `timestamp`."
            )
            raise Rejected(f"{found} {advice}", rows[LINE][0])
