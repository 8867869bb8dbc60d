"""Finding the rows of a file's earlier versions that a new version restates.

Each frame has one engine's rows, with `file_id`, `ts`, a `fingerprint` (the hash of the row's values), the
`value_count` of its cells that are not null, and whether the engine `is_running`.
"""

from datetime import timedelta
from typing import NamedTuple

import polars as pl

MAX_GAP_INTERVALS = 2.5  # a stretch continues across one missing row, but not across two
MAX_INTERVAL = timedelta(days=1)  # that of noon reports, the slowest log that can cover a stretch
MIN_STRETCH_ROWS = 3  # two rows do not show a rate
MIN_RESTATED_SHARE = 0.8  # of the earlier rows in a stretch or a block
CONCLUSIVE_RUN_ROWS = 12  # this many different rows do not recur in the same order by coincidence
MIN_DISTINCTIVE_VALUES = 4  # in a shorter match. Fewer can be equal by coincidence, as in a log written on change
SEGMENT_GAP = timedelta(days=7)  # rows on either side of a longer gap are not one continuous log

_KEYS = ["file_id", "ts"]
_ts, _fingerprint = pl.col("ts"), pl.col("fingerprint")


class Restatement(NamedTuple):
    withdrawn: pl.DataFrame  # `file_id` and `ts` of the earlier rows that are changed, left out or given another time
    resent: pl.DataFrame  # `file_id` and `ts` of those that the new version repeats exactly
    resent_spans: pl.DataFrame  # the same rows as runs of consecutive new rows: `file_id`, `first_ts` and `last_ts`


def find_restated_rows(earlier: pl.DataFrame, new: pl.DataFrame) -> Restatement:
    """Compare the rows that earlier versions of a file still have with all rows of its `new` version."""
    new = new.sort("ts").with_row_index("new_index")
    earlier = earlier.join(new.select("ts", "fingerprint", "new_index"), ["ts", "fingerprint"], "left").sort(_KEYS)
    resent = earlier.drop_nulls("new_index")
    run = (pl.col("new_index").cast(pl.Int64) - pl.int_range(pl.len())).alias("run")
    spans = resent.group_by("file_id", run).agg(first_ts=_ts.min(), last_ts=_ts.max()).drop("run")
    withdrawn = earlier.clear().select(_KEYS)
    if resent.height < earlier.height:
        restated = pl.concat([_find_covered_rows(earlier, new), _find_redated_rows(earlier, new)])
        withdrawn = restated.unique().join(resent, _KEYS, "anti")
    return Restatement(withdrawn, resent.select(_KEYS), spans)


def _find_covered_rows(earlier: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Return the earlier rows at the time of a new row, or inside a stretch that `new` covers at the log's rate."""
    earlier = earlier.filter(_ts.is_between(new["ts"][0], new["ts"][-1])).select(_KEYS).sort("ts")
    if earlier.is_empty():
        return earlier
    medians = [rows.select(_ts.unique(maintain_order=True).diff().median()).item() for rows in (earlier, new)]
    max_gap = MAX_GAP_INTERVALS * min(filter(None, [*medians, MAX_INTERVAL]))
    gaps = new.select(
        gap_start=_ts,
        is_bridged=(_ts.shift(-1) - _ts <= max_gap).fill_null(False),
        stretch=(_ts.diff() > max_gap).fill_null(False).cum_sum(),
    ).with_columns(new_row_count=pl.len().over("stretch"))
    is_same_time = _ts == pl.col("gap_start")
    rows = earlier.join_asof(gaps, left_on="ts", right_on="gap_start").filter(is_same_time | pl.col("is_bridged"))
    is_covered = (
        (pl.col("new_row_count") >= MIN_STRETCH_ROWS)
        & (pl.col("new_row_count") >= MIN_RESTATED_SHARE * pl.len().over("stretch"))
        # A burst of rows within one gap was logged at a higher rate than the stretch has.
        & ((~is_same_time).sum().over("gap_start") < MAX_GAP_INTERVALS)
    )
    return rows.filter(is_same_time | is_covered).select(_KEYS)


def _find_redated_rows(earlier: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Return the earlier rows whose values `new` has under other times.

    Equal values alone prove nothing, since a stopped engine and a frozen logger repeat theirs. The match must be a run
    of `CONCLUSIVE_RUN_ROWS` different rows with one time offset, or nearly a whole block with distinctive values in it.
    A block is one version's consecutive rows, between resent rows or long gaps. Values are distinctive if the engine
    was running, their row occurs only once, and their new time does not simply continue the log.
    """
    is_resent = pl.col("new_index").is_not_null()
    starts_block = is_resent | (pl.col("file_id").diff() != 0) | (_ts.diff() > SEGMENT_GAP)
    missing = earlier.with_columns(block=starts_block.fill_null(True).cum_sum()).filter(~is_resent)
    resent = earlier.filter(is_resent)
    pairs = _pair_equal_rows(*(rows.join(resent, "fingerprint", "anti") for rows in (missing, new)))
    if pairs.is_empty():
        return earlier.clear().select(_KEYS)
    anchors = pairs.select(
        *_KEYS,
        offset=pl.col("new_ts") - _ts,
        is_distinctive=pl.col("is_running") & (pl.col("occurrences") == 1) & ~_continues_log(pairs, earlier, new),
    )
    added = new.join(resent, "ts", "anti")
    rows = _propagate_offsets(missing.join(anchors, _KEYS, "left", maintain_order="left"), added)
    is_matched, run = pl.col("offset").is_not_null(), pl.struct("file_id", "offset").rle_id()
    is_long_run = _fingerprint.n_unique().over("run") >= CONCLUSIVE_RUN_ROWS
    is_distinctive = pl.col("value_count").filter("is_distinctive").sum() >= MIN_DISTINCTIVE_VALUES
    is_whole_block = ((is_matched.mean() >= MIN_RESTATED_SHARE) & is_distinctive).over("block")
    return rows.with_columns(run=run).filter(is_matched & (is_long_run | is_whole_block)).select(_KEYS)


def _pair_equal_rows(earlier: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Add `new_ts` to the earlier rows whose values have as many `occurrences` in `new`, pairing them in order."""
    earlier, new = (
        rows.with_columns(occurrences=pl.len().over(_fingerprint), rank=_ts.rank("ordinal").over(_fingerprint))
        for rows in (earlier.join(new, "fingerprint", "semi"), new.join(earlier, "fingerprint", "semi"))
    )
    keys = ["fingerprint", "occurrences", "rank"]
    return earlier.join(new.select(*keys, new_ts=_ts), keys)


def _continues_log(pairs: pl.DataFrame, earlier: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    """Return whether each pair's `new_ts` just extends the log that its `ts` is in, as every nightly export does."""
    timeline = pl.concat([earlier.select("ts", earlier_ts=_ts), new.select("ts")], how="diagonal").sort("ts")
    segment = (_ts.diff() > SEGMENT_GAP).fill_null(False).cum_sum().alias("segment")
    segments = timeline.group_by(segment).agg(start=_ts.min(), end=_ts.max(), earlier_end=pl.max("earlier_ts"))
    segments = segments.sort("start")
    own = segments[segments["start"].search_sorted(pairs["ts"], "right") - 1]
    return (pairs["new_ts"] > own["earlier_end"]) & (pairs["new_ts"] <= own["end"])


def _propagate_offsets(rows: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """Give a row without an `offset` that of a neighbour in its block, if `added` has the row's values there."""
    targets = added.select(pl.struct("ts", "fingerprint")).to_series().implode()
    candidates = [pl.col("offset").fill_null(strategy=each).over("block") for each in ("forward", "backward")]
    return rows.with_columns(
        offset=pl.coalesce(
            pl.when(pl.struct(_ts + offset, _fingerprint).is_in(targets)).then(offset) for offset in candidates
        )
    )
