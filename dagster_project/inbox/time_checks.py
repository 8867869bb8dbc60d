"""Checks on the sequence of a log's times, for errors that leave every single cell a valid time."""

from datetime import timedelta

import polars as pl

from watchkeeper.inbox.limits import Rejected
from watchkeeper.inbox.results import FILE
from watchkeeper.inbox.table import LINE
from watchkeeper.inbox.times import to_utc

CELL, SERIES = "cell", "series"  # the time as written, and the tag or engine that the line belongs to
HALF_DAY, DAY = timedelta(hours=12), timedelta(days=1)
MIN_CLOCK_WRAP = timedelta(hours=6)  # from 12:00 back to 06:00, in a six-hourly log
MIN_SWAP_JUMP = timedelta(days=25)  # exchanging day and month moves a date by about a month or more
MIN_CLOSED_GAPS = 2
_WRITTEN_HOUR = r"[ T_](\d\d?)[:.]\d\d"
_YEAR_LAST = r"^\s*\d\d?[-/.]\d\d?[-/.]\d"


def validate_time_sequence(times: pl.DataFrame, time_format: str | None, is_workbook: bool) -> None:
    """Raise `Rejected` for a 12-hour clock without AM or PM, or for dates with day and month exchanged.

    `times` has the columns FILE, LINE, CELL, SERIES and `ts`, in file order. It may hold several files.
    """
    ts = pl.col("ts")
    times = times.drop_nulls("ts")
    files = times.group_by(FILE).agg(span=ts.max() - ts.min(), hour_count=ts.dt.hour().n_unique())
    # Twelve hours on the clock fall in 14 in UTC, where the offset changes or is not a whole hour.
    half_day_files = files.filter(pl.col("hour_count") <= 14, pl.col("span") >= MIN_CLOCK_WRAP)
    if half_day_files.height:
        hour = pl.col(CELL).cast(pl.String).str.extract(_WRITTEN_HOUR).cast(pl.Int8)
        candidates = times.join(half_day_files, FILE, "semi", maintain_order="left").with_columns(hour=hour)
        is_twelve_hour = pl.col("hour").is_between(1, 12).all(ignore_nulls=False).over(FILE)
        for file_times in candidates.filter(is_twelve_hour).partition_by(FILE):
            _reject_twelve_hour_clock(file_times)
    for file in files.filter(pl.col("span") >= MIN_SWAP_JUMP)[FILE]:
        file_times = times.filter(pl.col(FILE) == file)
        if file_times.select((ts.diff().abs() >= MIN_SWAP_JUMP).any()).item():
            _reject_swapped_dates(file_times, time_format, is_workbook)


def _reject_twelve_hour_clock(times: pl.DataFrame) -> None:
    """Every hour in `times` is 1 to 12. A log of mornings has that too, but neither wraps nor fills all twelve."""
    if times[CELL].cast(pl.String).str.contains(r"(?i)\d\s?[ap]\.?(m|$)").any():
        return
    steps = times.with_columns(step=pl.col("ts").diff().over(SERIES)).filter(pl.col("step") != timedelta(0))
    is_newest_first = 2 * (steps["step"] < timedelta(0)).sum() > steps.height
    backward_step = pl.col("step") if is_newest_first else -pl.col("step")
    reversals = steps.filter(backward_step > timedelta(0))
    wraps = reversals.filter(backward_step.is_between(MIN_CLOCK_WRAP, HALF_DAY, closed="left"))
    if 2 * wraps.height > reversals.height:
        evidence, line = f"the time jumps by half a day at '{wraps[CELL][0]}'", wraps[LINE][0]
    elif times["hour"].n_unique() == 12 and times.select(pl.col("ts").max() - pl.col("ts").min()).item() > DAY:
        evidence, line = "no day has an hour 0 or an hour after 12", times[LINE][0]
    else:
        return
    raise Rejected(
        f"The times look like a 12-hour clock without AM or PM: {evidence}. Export them on a 24-hour clock, or with "
        "AM and PM. If AM and PM have a column of their own, add it to the source's `timestamp`.",
        line,
    )


def _reject_swapped_dates(times: pl.DataFrame, time_format: str | None, is_workbook: bool) -> None:
    """A spreadsheet set to the other date order converts the dates up to the 12th wrongly, and leaves the rest as text.

    The evidence is either two spellings that fit together better after the exchange, or a log that then runs on
    through midnight where it now jumps by a month.
    """
    local = to_utc(times[CELL], times[LINE], time_format, "UTC", "the source's time_format")
    ts, swapped = pl.col("ts"), pl.col("swapped")
    month, day = (pl.when(ts.dt.day() <= 12).then(part) for part in (ts.dt.day(), ts.dt.month()))
    times = times.with_columns(ts=local).unique("ts", keep="first", maintain_order=True).drop_nulls("ts")
    times = times.with_columns(
        swapped=pl.date(ts.dt.year(), month, day).dt.combine(ts.dt.time()).fill_null(ts),
        is_year_last=pl.col(CELL).cast(pl.String).str.contains(_YEAR_LAST),
    )
    if times["is_year_last"].n_unique() > 1:
        times = times.with_columns(swapped=pl.when("is_year_last").then(ts).otherwise(swapped))
        is_swapped = times.select(swapped.diff().abs().sum() < ts.diff().abs().sum()).item()
    elif times["is_year_last"].all() or (is_workbook and not (time_format or "").startswith("%Y")):
        step, swapped_step = ts.diff().abs(), swapped.diff().abs()
        is_closed = (step >= MIN_SWAP_JUMP) & (swapped_step <= 1.5 * step.median()) & (swapped_step < DAY)
        is_swapped = times.select(is_closed.sum() >= MIN_CLOSED_GAPS).item()
    else:
        is_swapped = False
    if is_swapped:
        first = times.filter(ts != swapped).row(0, named=True)
        raise Rejected(
            f"Day and month look swapped: {first['ts']:%d %B %Y} fits the other rows as {first['swapped']:%d %B %Y}. "
            "A spreadsheet does that when it opens a CSV file with the other date order. Send the original file, or "
            'write every date as YYYY-MM-DD. If a workbook\'s dates are right, set time_format = "%Y-%m-%d %H:%M:%S".',
            first[LINE],
        )
