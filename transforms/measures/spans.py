"""Readings near or past the ends of their channel's span, or too low for an engine that is working."""

import numpy as np
import polars as pl

from watchkeeper.transforms.channels import POWER, SPEED, WHOLE_ROW, Channel
from watchkeeper.transforms.engine_state import AT_POWER, NO_LOAD
from watchkeeper.transforms.measures.cells import Array, Found, Rows, Sensor, at_rows, runs_of, stacked, unbroken
from watchkeeper.transforms.measures.levels import with_climb
from watchkeeper.transforms.rates import HOUR

NEAR_THE_TOP = 0.93  # of the span. Lower would take in a rated speed, and so most rows.
NEAR_THE_LEAST = 1.5  # times it
HALF_LOAD = 0.5
STEPS = 20  # cells are measured in runs that lie within one such part of the span, or of the least at power
STEP_C = 10  # and a low exhaust's cells within this much of one distance below the mean
FIRING_C = 120  # a mean exhaust temperature at which every cylinder is warm
NOT_TURNING = 0.1  # of rated speed

share = pl.col("share")


def find_extremes(channel: Channel, values: Array, rows: Rows, scale: Array, spikes: Array) -> Found:
    """The cells below the span or near its top, with their `share` of it, and the `level` of those a fault may give."""
    width = channel.high - channel.low
    top = channel.low + NEAR_THE_TOP * width if width < np.inf else np.inf
    row = np.flatnonzero((values < channel.low) | (values > top))
    may_climb = channel.role == "response" and not channel.span_stated
    level = np.where(may_climb & ~np.isin(row, spikes), values[row] / scale[row], np.nan)
    return at_rows(rows, row, "warm") | {
        "value": values[row],
        "share": (values[row] - channel.low) / width,
        "level": level,
    }


def measure_extremes(cells: pl.DataFrame, levels: pl.DataFrame) -> pl.DataFrame:
    """Where each run stands in the span, from 0 to 1, and how far the engine was seen to climb to it."""
    if cells.is_empty():
        return pl.DataFrame()
    return runs_of(
        with_climb(cells, levels),
        unbroken("row"),
        (share * STEPS).ceil().clip(0, 2 * STEPS),
        pl.col("climb") > 0,
        row_count=pl.len(),
        below_span=pl.when(share.min() < 0).then(-share.min()),
        span_share=pl.when(share.min() >= 0).then(share.max()),
        climb=pl.col("climb").max(),
    )


def find_lows(sensor: Sensor, rows: Rows, is_exhaust: bool) -> Found:
    """Low cells above half load, or among hot exhausts, as a `share` of the least that a working sensor reads."""
    low = sensor.value < NEAR_THE_LEAST * sensor.channel.least_at_power
    row, values = sensor.row[low], sensor.value[low]
    working = (rows["at_power"][row] & (rows["power"][row] > HALF_LOAD)) | (
        is_exhaust & (rows["exhaust"][row] > FIRING_C)
    )
    row, values = row[working], values[working]
    mean_exhaust = rows["exhaust"][row]
    return at_rows(rows, row) | {
        "share": values / sensor.channel.least_at_power,
        "below_mean": np.where(is_exhaust & (mean_exhaust > FIRING_C), mean_exhaust - values, np.nan),
    }


def measure_lows(cells: pl.DataFrame) -> pl.DataFrame:
    """Return runs of low cells. Those of one cylinder among firing ones have their distance below the mean exhaust."""
    below_mean = pl.col("below_mean")
    return runs_of(
        cells,
        unbroken("row"),
        (share * STEPS).floor().clip(STEPS // 4),
        below_mean // STEP_C,
        row_count=pl.len(),
        share_of_least=share.min(),
        below_mean_exhaust_c=below_mean.min(),
    )


def measure_zero_rows(rows: pl.DataFrame, channels: list[Channel], names: pl.Enum) -> pl.DataFrame:
    """Return runs of rows in which every reading is 0, with how many of those are temperatures of the engine."""
    temperatures = [
        each.name for each in channels if each.unit == "°C" and each.role != "ambient" and not each.difference
    ]
    candidates = rows.filter(pl.col(WHOLE_ROW) == 0)
    if candidates.is_empty():
        return pl.DataFrame()
    cells = candidates.filter(pl.all_horizontal(pl.col(each.name).fill_null(0) == 0 for each in channels)).select(
        "day", "row", channel=pl.lit(WHOLE_ROW, names), count=pl.sum_horizontal(pl.col(temperatures).is_not_null())
    )
    return runs_of(cells, unbroken("row"), zero_temperatures=pl.max("count"))


def measure_no_load(rows: Rows, names: pl.Enum) -> pl.DataFrame:
    """Runs in which power or speed says that the engine is stopped, while its exhausts are hot."""
    hot = rows["exhaust"] > AT_POWER["exhaust"]
    stopped = {POWER: rows["power"] < NO_LOAD, SPEED: np.abs(rows["speed"]) < NOT_TURNING}
    found = {
        name: at_rows(rows, np.flatnonzero(each & hot), "t", "exhaust", "scavenge") for name, each in stopped.items()
    }
    return runs_of(
        stacked(found, names).with_columns(since=pl.first("t").over("channel", unbroken("row"))),
        unbroken("row"),
        row_count=pl.len(),
        no_load_hours=(pl.last("t") - pl.first("since")) / HOUR,
        no_load_exhaust_c=pl.col("exhaust").quantile(0.25, "lower"),  # a stopped engine soon cools below its start
        no_load_scavenge_bar=pl.col("scavenge").median(),
    )
