"""How a response came to stand where it does. A fault climbs there, while a broken or rescaled sensor leaps.

A level is a warm engine's reading, scaled to full load. A spell is a run of levels with no leap, of any length.
"""

from typing import Any

import numpy as np
import polars as pl

from watchkeeper.transforms.channels import Channel
from watchkeeper.transforms.measures.cells import Array, Found, Rows, Sensor, ends_of_runs
from watchkeeper.transforms.rates import HOUR
from watchkeeper.transforms.wrong_units import described, mix_ups_for

LEAP = 1.5  # the ratio of one level to the next. °F is 1.9 times °C, and K 1.7 times.
HIGH = 0.6  # of the top of the span. A leap to less may be a cold cylinder that fires again.
ALIKE = 0.05  # mix-ups whose misfits are this close cannot be told apart, as °F and K near 300 °C

# What a day's last spell leaves for the next day.
STATE = ["last_value", "level", "level_at", "origin", "mix_up", "suspected_mix_up"]

channel, day, value, level, spell = (pl.col(name) for name in ("channel", "day", "value", "level", "spell"))


def find_spells(sensor: Sensor, rows: Rows, scale: Array, spikes: Array) -> Found:
    """The spells, cut at midnight. `scale` turns each row's level into a reading. `spikes` are passed over."""
    read = rows["warm"][sensor.row] & (sensor.value > max(sensor.channel.least_at_power, 0))
    read[np.searchsorted(sensor.row, spikes)] = False
    row, values = sensor.row[read], sensor.value[read]
    levels, days = values / scale[row], rows["day"][row]
    cuts = _leaps(levels[1:] / levels[:-1], values[1:] / values[:-1]) | (days[1:] != days[:-1])
    first, last = ends_of_runs(cuts, len(row))
    return {
        "day": days[first],
        "first_row": row[first],
        "first_t": rows["t"][row[first]],
        "first_value": values[first],
        "first_level": levels[first],
        "last_row": row[last],
        "last_value": values[last],
        "level": levels[last],
        "level_at": rows["t"][row[last]],
        "origin": np.where(values[first] <= sensor.channel.high, levels[first], np.nan),
    }


def as_levels(found: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
    """Join the spells across midnights and stops. `origin` is one's first level, if that lay within the span."""
    return (
        pl.concat([before.select("channel", *STATE).drop_nulls("level"), found], how="diagonal")
        .sort("channel", maintain_order=True)
        .with_columns(
            level_before=level.shift().over(channel),
            rise=pl.col("first_value") / pl.col("last_value").shift().over(channel),
            hours_apart=(pl.col("first_t") - pl.col("level_at").shift().over(channel)) / HOUR,
            next_t=pl.col("first_t").shift(-1).over(channel, day),
        )
        .with_columns(leapt=_leaps(pl.col("first_level") / pl.col("level_before"), pl.col("rise")).fill_null(True))
        .with_columns(spell=pl.col("leapt").cum_sum())
        .with_columns(pl.col("origin", "mix_up", "suspected_mix_up").first().over(spell))
        .drop_nulls("day")
    )


def _leaps(of_levels: Any, of_readings: Any) -> Any:
    """From two ratios, as arrays or expressions. Both must leap, so that no change of load can pass for one."""
    return ((of_levels > LEAP) & (of_readings > LEAP)) | ((of_levels < 1 / LEAP) & (of_readings < 1 / LEAP))


def measure_leaps(levels: pl.DataFrame, channels: list[Channel]) -> pl.DataFrame:
    """For each leap to a high reading, how nearly the likeliest change of unit would undo it."""
    by_name, found = {each.name: each for each in channels}, []
    for leap in levels.filter("leapt", pl.col("first_level") > pl.col("level_before")).iter_rows(named=True):
        sensor, reading = by_name[leap["channel"]], leap["first_value"]
        expected = reading * leap["level_before"] / leap["first_level"]
        misfits = {each.name: abs(each.undone(reading) / expected - 1) for each in mix_ups_for(sensor)}
        if reading <= HIGH * sensor.high or not misfits:
            continue
        least = min(misfits.values())
        suspects = [name for name, misfit in misfits.items() if misfit <= least + ALIKE]
        found.append(
            {
                "channel": leap["channel"],
                "day": leap["day"],
                "first": leap["first_row"],
                "last": leap["last_row"],
                "unit_misfit": least,
                "leap_span_share": (reading - sensor.low) / (sensor.high - sensor.low),
                "hours_apart": leap["hours_apart"],
                "hours_lasted": (leap["next_t"] - leap["first_t"]) / HOUR if leap["next_t"] else float("inf"),
                "climb": leap["level"] / leap["first_level"],
                "detail": described(sensor, reading, " or ".join(suspects)),
            }
        )
    return pl.DataFrame(found).cast({"channel": levels["channel"].dtype}) if found else pl.DataFrame()


def with_climb(cells: pl.DataFrame, levels: pl.DataFrame) -> pl.DataFrame:
    """Add how far each cell's `level` stands above the origin of its spell, or 0 if it leapt from that spell.

    A cell of an engine that is not warm yet goes with the day's first spell, if none came before it.
    """
    start = pl.when(pl.col("first_row") == pl.min("first_row").over(channel, day)).then(0).otherwise("first_row")
    parts = levels.select("channel", "day", "last_value", "origin", start=start)
    cells = cells.join_asof(parts, left_on="row", right_on="start", by=["channel", "day"], check_sortedness=False)
    belongs = pl.col("warm") | (value <= LEAP * pl.col("last_value"))
    return cells.with_columns(climb=pl.when(belongs).then(level / pl.col("origin")).fill_null(0).round(6))


def with_verdicts(levels: pl.DataFrame, mixed_up: pl.DataFrame, limits: pl.DataFrame, column: str) -> pl.DataFrame:
    """Set `column` to the `detail` found for a spell by its `first` row, while the spell goes on and reads high."""
    high = level > HIGH * pl.col("high")
    found = mixed_up.select("channel", "detail", first_row="first").unique(["channel", "first_row"], keep="first")
    carried_over = pl.when(pl.col("lapses") == 0).then(column)
    return (
        levels.join(limits, "channel", maintain_order="left")
        .join(found, ["channel", "first_row"], "left", maintain_order="left")
        .with_columns(lapses=(~high).cum_sum().over(spell))
        .with_columns(pl.coalesce(pl.col("detail").forward_fill().over(spell, "lapses"), carried_over).alias(column))
        .select(levels.columns)
    )
