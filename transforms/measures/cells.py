"""Between one channel's readings, which are scanned as arrays, and long frames of the few cells that are doubtful."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from watchkeeper.transforms.channels import Channel

Array = NDArray[Any]
Found = Mapping[str, Array]  # columns of equal length, all about one channel

EXTRA_SPIKE = 0.05  # of the value, for a channel of the user's own, whose scale is unknown


class Rows(dict[str, Array]):
    """A frame's columns as arrays, with NaN for null. Each is converted when it is first asked for."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __missing__(self, name: str) -> Array:
        column = self.frame[name]
        return self.setdefault(name, (column.to_physical() if column.dtype.is_temporal() else column).to_numpy())


class Sensor(NamedTuple):
    """One channel's readings. Values below the span are a logger's codes, and are left out."""

    channel: Channel
    row: Array  # of each reading
    value: Array
    step: Array  # from the reading before; NaN for a day's first
    floor: Array  # the least jump that can be a spike
    starts: Array  # the place of each day's first reading
    ends: Array  # and the place after its last

    @classmethod
    def of(cls, channel: Channel, values: Array, day_starts: Array) -> Sensor:
        row = np.flatnonzero(values >= channel.low)
        value = values[row]
        edges = np.unique(np.append(np.searchsorted(row, day_starts), len(row)))
        step = np.abs(np.diff(value, prepend=np.nan))
        step[edges[:-1]] = np.nan
        floor = EXTRA_SPIKE * np.abs(value) if channel.role == "extra" else np.broadcast_to(channel.spike, len(row))
        return cls(channel, row, value, step, floor, edges[:-1], edges[1:])

    def day_of(self, places: Array) -> Array:
        """For each place among the readings, its day's index in `starts` and `ends`."""
        return np.searchsorted(self.starts, places, "right") - 1


def stacked(found: Mapping[str, Found], names: pl.Enum) -> pl.DataFrame:
    """One long frame of what was found in each channel. `day` is a count of days."""
    parts = list(found.values())
    columns = {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
    owner = np.arange(len(parts), dtype=np.uint32).repeat([len(each["day"]) for each in parts])
    return pl.DataFrame(
        {
            **columns,
            "channel": pl.Series(list(found), dtype=names).gather(owner),
            "day": columns["day"].astype("datetime64[D]"),
        },
        nan_to_null=True,
    )


def ends_of_runs(cuts: Array, count: int) -> tuple[Array, Array]:
    """The first and last place of each run among `count` items. `cuts` says whether each differs from the next."""
    opens, closes = np.append(True, cuts)[:count], np.append(cuts, True)[:count]
    return np.flatnonzero(opens), np.flatnonzero(closes)


def next_of(flags: Array) -> Array:
    """For each place, the flag of the one after it."""
    return np.append(flags, False)[1:]


def at_rows(rows: Rows, row: Array, *columns: str) -> dict[str, Array]:
    return {"row": row, **{name: rows[name][row] for name in ("day", *columns)}}


def cells_in(stretches: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each reading in each stretch, by channel and then in the stretches' order. `rows` may start late."""
    cells = stretches.with_columns(row=pl.int_ranges("first", pl.col("last") + 1)).explode("row", empty_as_null=False)
    cells = cells.sort("channel", maintain_order=True)
    channel, place = cells["channel"].to_physical().to_numpy(), cells["row"].to_numpy() - rows["row"][0]
    read = np.zeros(cells.height, bool)
    for number, first in zip(*np.unique(channel, return_index=True), strict=True):
        own = channel == number
        read[own] = rows[cells["channel"][int(first)]].is_not_null().to_numpy()[place[own]]
    return cells.filter(read)


def limits_of(channels: Sequence[Channel], names: pl.Enum) -> pl.DataFrame:
    """What the measures need of the channel list, as a frame."""
    return pl.DataFrame(
        [(each.name, each.high, each.load_exponent is not None) for each in channels],
        {"channel": names, "high": pl.Float64, "follows_load": pl.Boolean},
        orient="row",
    )


def runs_of(cells: pl.DataFrame, *keys: str | pl.Expr, **measures: pl.Expr) -> pl.DataFrame:
    """One row for each run of cells with the same channel, day and keys, from its `first` row to its `last`."""
    return (
        cells.group_by(run=pl.struct("channel", "day", *keys).rle_id(), maintain_order=True)
        .agg(pl.col("channel", "day").first(), first=pl.first("row"), last=pl.last("row"), **measures)
        .drop("run")
    )


def unbroken(place: str) -> pl.Expr:
    """A key for `runs_of` that changes wherever a cell was left out, given the cells' places before filtering."""
    return (pl.col(place).cast(pl.Int64) - pl.int_range(pl.len())).alias("unbroken")
