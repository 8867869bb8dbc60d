"""Telling the days that a ship's clock gave wrongly from those of its real history."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

FAR_DAYS = 120  # a longer silence parts two eras. Few ships lie idle so long, and a mistyped year jumps further.
RESET_DAYS = 3650  # clocks reset to 2000, or by a GPS week rollover of 19.6 years, land further back than this
LIVE_DAYS = 30  # a file that arrives this soon after its last reading vouches for that date
# The days with data that make an era believable. An earlier one would become the baseline, so it must be longer
# than one monthly file with a mistyped year.
FEWEST_LATER_DAYS, FEWEST_EARLIER_DAYS = 7, 40
SILENT_DAYS_PER_FULL_DAY = 7  # after the whole fleet was silent, one full day of rows confirms a jump of this many days
MIN_FULL_DAYS = 0.75  # and any jump needs most of one
PROMPT_DAYS = 2  # a nightly export arrives within this many days of its last reading
RATE_WINDOW_DAYS = 14  # a full day has as many rows as the fullest of a ship's last so many days with data
STARTS_AN_ERA = pl.col("day").diff().dt.total_days() > FAR_DAYS  # among one ship's days, in order


@dataclass(frozen=True)
class Era:
    """A stretch of a ship's days with data, with no silence of `FAR_DAYS` in it."""

    first: date
    last: date
    days: int  # with data
    rows: int
    is_live: bool  # some of it arrived soon after its own date, so its clock agreed with ours


def eras_of(days: pl.DataFrame, live: Collection[date]) -> list[Era]:
    """`days` has one ship's `row_count` by `day`, perhaps in parts. `live` has the days that files vouch for."""
    day = pl.col("day")
    era = STARTS_AN_ERA.fill_null(False).cum_sum().alias("era")
    eras = days.sort("day").group_by(era, maintain_order=True)
    spans = eras.agg(first=day.min(), last=day.max(), days=day.n_unique(), rows=pl.sum("row_count")).drop("era")
    return [
        Era(**span, is_live=any(span["first"] <= each <= span["last"] for each in live))
        for span in spans.rows(named=True)
    ]


def misdated(eras: Sequence[Era], stated: Sequence[tuple[date, date]]) -> list[Era]:
    """Those of one ship's eras that are not to be believed. `stated` has the periods that fleet.toml vouches for."""
    established = [era.last for era in eras if era.is_live or era.days >= FEWEST_LATER_DAYS]
    newest = max(established or [era.last for era in eras])
    possible = [era for era in eras if (newest - era.last).days < RESET_DAYS]
    main = max(possible, key=lambda era: (era.days, era.is_live, era.last))

    def is_believed(era: Era) -> bool:
        if era == main or era.is_live or any(first <= era.last and era.first <= last for first, last in stated):
            return True
        if era.first > main.last:
            return era.days >= FEWEST_LATER_DAYS or era.rows > main.rows
        return era in possible and era.days >= FEWEST_EARLIER_DAYS

    return [era for era in eras if not is_believed(era)]


def find_first_unconfirmed_day(days: pl.DataFrame) -> date | None:
    """Return the first of the fleet's last days with data, if too little confirms that its calendar reached them.

    `days` has a row per `vessel_id` and `day`, with its `row_count`, whether it `is_stated` in fleet.toml, and the
    `delay_days` until a file that ends on it arrived, or null. A day that directly follows a confirmed one is
    confirmed. So is one after a silence that the fleet has kept before, as an engine that seldom runs does. After a
    longer silence, the evidence must grow with the excess: more rows, or an arrival close to their date.
    """
    full_day_rows = pl.col("row_count").rolling_max(RATE_WINDOW_DAYS, min_samples=1).over("vessel_id", order_by="day")
    fleet_days = (
        days.with_columns(full_days=pl.col("row_count") / full_day_rows)
        .group_by("day")
        .agg(pl.sum("full_days"), pl.min("delay_days"), pl.any("is_stated"))
    )
    first_pending, previous_day, silences = None, None, [0, 0]
    confirmed_full_days, pending_full_days, silent_days, usual_silence = 0.0, 0.0, 0, 0
    for day, full_days, delay_days, is_stated in fleet_days.sort("day").iter_rows():
        silence = (day - previous_day).days - 1 if previous_day else 0
        silent_days += max(silence - usual_silence, 0)
        silences = sorted([*silences, silence])[-2:]
        pending_full_days += full_days
        silent_weeks = silent_days / SILENT_DAYS_PER_FULL_DAY
        required_full_days = min(max(silent_weeks, MIN_FULL_DAYS), FEWEST_LATER_DAYS, confirmed_full_days)
        is_prompt = delay_days is not None and delay_days <= min(max(silent_weeks, PROMPT_DAYS), LIVE_DAYS)
        if not silent_days or pending_full_days >= required_full_days or is_prompt or is_stated:
            confirmed_full_days += pending_full_days
            first_pending, pending_full_days, silent_days = None, 0.0, 0
            usual_silence = silences[0]  # the second longest, since one lay-up is no habit
        else:
            first_pending = first_pending or day
        previous_day = day
    return first_pending
