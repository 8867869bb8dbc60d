"""The minutes around a rapid change, which a block's mean would hide from the limit check."""

import polars as pl

from watchkeeper.transforms.channels import MODE, Engine
from watchkeeper.transforms.steady import STORED_DIGITS, UNDER_WAY, CleaningSettings

RAPID_SPIKES = 1.5  # times a channel's `spike`, between readings that are SPAN_READINGS apart
SPAN_READINGS = 3
KEPT_READINGS = 11  # centred on each such change


def select_rapid_changes(minutes: pl.DataFrame, engine: Engine, settings: CleaningSettings) -> pl.DataFrame:
    """Return those minutes, with the columns of `steady_readings`. A log no faster than its blocks has none."""
    rows = minutes.filter(pl.col("regime").is_in(UNDER_WAY), pl.col("interval") < settings.block_minutes)
    watched = [each for each in engine.channels.values() if each.role == "response" and rows[each.name].count()]
    jumps = (pl.col(each.name).diff(SPAN_READINGS).abs() > RAPID_SPIKES * each.spike for each in watched)
    # A change that comes with a change of load is gradual beside it, and shows in the blocks.
    is_rapid = pl.any_horizontal(False, *jumps) & (pl.col("load").diff(2 * SPAN_READINGS).abs() < 0.1)
    is_near = (
        is_rapid.fill_null(False).cast(pl.UInt8).rolling_max(KEPT_READINGS, min_samples=1, center=True).over("day")
    )
    return rows.filter(is_near > 0).select(
        "ts",
        "day",
        MODE,
        "minutes",
        pl.col(*engine.channels).round(STORED_DIGITS),
        load_pct=(100 * pl.col("load")).round(STORED_DIGITS),
    )
