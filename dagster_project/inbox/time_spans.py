"""Time cells that hold a span, such as the watch `16:00-20:00`, which must not be read as a time with a UTC offset."""

import re

import polars as pl

from watchkeeper.inbox.limits import Rejected

MAX_WEST_OFFSET_MINUTES = 12 * 60
WATCH_MINUTES = 4 * 60
SAMPLE_SIZE = 50
# Both ends have the same spelling, which `16:00:00-04:00` and `16:00-0400` do not.
_CLOCK_SPELLINGS = (r"\d\d?[:.]\d\d:\d\d", r"\d\d?[:.]\d\d", r"\d{4}", r"\d\d?")
_ENDS = "|".join(rf"{clock}\s*(?:[-–—]|to)\s*{clock}" for clock in _CLOCK_SPELLINGS)
_SPAN = rf"^\s*(?<date>\w+[-/., ]+\w+[-/., ]+\d+\.?|\d{{8}})[_, ]+(?<ends>{_ENDS})\s*$"
_CLOCK = r"(?<{0}_hour>\d\d?)(?:[:.]?(?<{0}_minute>\d\d))?(?<{0}_second>:\d\d)?"
_OFFSET_SPELLING = r"^\d\d?:\d\d ?-\d\d:\d\d$"


def replace_spans_with_starts(cells: pl.Series, lines: pl.Series, time_format: str | None) -> pl.Series:
    """Return `cells` with each span replaced by its start, or unchanged if they hold times with UTC offsets."""
    if cells.dtype != pl.String or re.search("%[:#]?z", time_format or ""):
        return cells
    # Matching every cell would slow clean files. Another spelling in a few lines shows as another length.
    samples = cells.gather_every(len(cells) // SAMPLE_SIZE + 1), cells.filter(cells.str.len_bytes().is_first_distinct())
    if not pl.concat(samples).str.contains(_SPAN).any():
        return cells
    spans = cells.str.extract_groups(_SPAN).struct.unnest()
    clocks = pl.col("ends").str.extract_groups(rf"^{_CLOCK.format('start')}\D+{_CLOCK.format('end')}$")
    spans = spans.with_columns(clocks.struct.unnest()).with_columns(
        cell=cells, line=lines, start=_get_minutes("start"), end=_get_minutes("end")
    )
    if not _are_spans(spans.drop_nulls("ends").unique("ends", keep="first", maintain_order=True), time_format):
        return cells
    minute, second = pl.col("start_minute").fill_null("00"), pl.col("start_second").fill_null("")
    start = pl.format("{} {}:{}{}", "date", "start_hour", minute, second)
    return spans.select(pl.coalesce(start, "cell")).to_series()


def _get_minutes(prefix: str) -> pl.Expr:
    return pl.col(f"{prefix}_hour").cast(pl.Int32) * 60 + pl.col(f"{prefix}_minute").cast(pl.Int32).fill_null(0)


def _are_spans(spans: pl.DataFrame, time_format: str | None) -> bool:
    """An offset is shared by many times of day, while a span's end moves with its start. `spans` are distinct."""
    if not spans["ends"].str.contains(_OFFSET_SPELLING).all() or (spans["end"] > MAX_WEST_OFFSET_MINUTES).any():
        return True
    durations = (spans["end"] - spans["start"]) % (12 * 60)  # a watch may be written on a 12-hour clock
    if spans.height > 1:
        is_one_to_one = spans["start"].n_unique() == spans["end"].n_unique() == spans.height
        return is_one_to_one and (durations.n_unique() == 1 or (spans["end"] > spans["start"]).all())
    if (spans["end"] - spans["start"]).item() != WATCH_MINUTES:
        return False
    if time_format is None:
        raise Rejected(
            f"'{spans['cell'].item()}' could be a four-hour watch or a time with a UTC offset. Set the source's "
            'time_format, such as "%Y-%m-%d %H:%M" for a watch or "%Y-%m-%d %H:%M%:z" for an offset.',
            spans["line"].item(),
        )
    return True
