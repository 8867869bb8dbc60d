"""From the expectations that failed to the cells that are set aside, and what tomorrow must know of each sensor."""

from typing import NamedTuple

import polars as pl

from watchkeeper.transforms.channels import WHOLE_ROW, Engine
from watchkeeper.transforms.measures import holds, levels, lines
from watchkeeper.transforms.measures.cells import cells_in
from watchkeeper.transforms.measures.log import SENSOR_STATES, Measured
from watchkeeper.transforms.thermocouple_pairs import PAIR_STATE
from watchkeeper.transforms.wrong_units import suspected_mix_up

# A cell with several problems is counted under the first.
SUSPECT = "suspect"  # either the sensor or the engine can explain the cell, so it is counted and kept
CELL_PROBLEMS = pl.Enum(
    [
        *("zero_filled", "wrong_unit", "out_of_range", "implausible", "frozen", "interpolated"),
        *("stale", "spike", "unsettled", SUSPECT),
    ]
)
A_TRACE = 0.02  # of a day's readings. A day with fewer impossible ones is not searched for a wrong unit.
KEYS = ["channel", "day"]
STRETCH = [*KEYS, "first", "last"]

channel, day, problem, value = pl.col("channel"), pl.col("day"), pl.col("problem"), pl.col("value")


class Checked(NamedTuple):
    rows: pl.DataFrame  # with null for each cell that was set aside
    problems: pl.DataFrame
    states: pl.DataFrame


def apply_verdicts(measured: Measured, failed: pl.DataFrame, engine: Engine) -> Checked:
    """`failed` has the stretches that failed an expectation, each with its `problem`."""
    judged_holds = holds.with_verdicts(measured.holds, failed)
    named = _named_mix_ups(measured, failed, engine)
    judged_levels = _levels_with_verdicts(measured, failed, named)
    judged_lines = lines.mark_interpolated(measured.lines, failed)
    states = _states(measured, judged_holds, judged_levels, judged_lines)

    wrong_units = _days_in_a_wrong_unit(measured.rows, named, judged_levels, states)
    frozen = judged_holds.filter("frozen").select(*STRETCH, problem=pl.lit("frozen"))
    interpolated = judged_lines.filter("interpolated").select(*STRETCH, problem=pl.lit("interpolated"))
    zero_filled = failed.filter(problem="zero_filled").select(*STRETCH, "problem")
    by_channel = _expand_whole_rows(pl.concat([frozen, interpolated, zero_filled]), measured.sensors)
    broken = pl.concat([wrong_units, by_channel], how="diagonal")
    others = failed.filter(problem.is_in(CELL_PROBLEMS.categories.implode()), channel != WHOLE_ROW)
    others = _unless_exhausts_are_broken(others, broken.filter(problem != "zero_filled"), engine)
    spoilt = pl.concat([broken, others, _get_suspect_spells(judged_levels)], how="diagonal_relaxed")
    details = spoilt.drop_nulls("detail").unique([*KEYS, "problem"], keep="first").select(*KEYS, "problem", "detail")
    spoilt = spoilt.select(*STRETCH, problem.cast(CELL_PROBLEMS))
    cells = cells_in(spoilt.sort("problem"), measured.rows).unique(["channel", "row"], keep="first")

    counts = (
        cells.group_by(*KEYS, problem.cast(pl.String))
        .len("row_count")
        .join(measured.sensors, KEYS)
        .join(details, [*KEYS, "problem"], "left")
        .with_columns(share=pl.col("row_count") / pl.col("readings"))
    )
    problems = pl.concat([counts, _missing(failed, measured.rows)], how="diagonal_relaxed")
    rows = _without(measured.rows, cells.filter(problem != SUSPECT))
    return Checked(rows, problems.cast({"channel": pl.String}), states.cast(SENSOR_STATES))


def _days_in_a_wrong_unit(
    rows: pl.DataFrame, named: pl.DataFrame, judged_levels: pl.DataFrame, states: pl.DataFrame
) -> pl.DataFrame:
    """Even the values that happen to be in range are wrong, so each stretch is a whole day."""
    standing = [each.select(*KEYS, detail="mix_up") for each in (judged_levels, states)]
    days = rows.group_by("day").agg(first=pl.first("row"), last=pl.last("row"))
    return (
        pl.concat([named, *standing])
        .drop_nulls()
        .unique(KEYS, keep="first", maintain_order=True)
        .join(days, "day")
        .with_columns(problem=pl.lit("wrong_unit"))
    )


def _get_suspect_spells(judged_levels: pl.DataFrame) -> pl.DataFrame:
    """Return the stretches that follow a leap within the span, which another unit would also explain."""
    return judged_levels.drop_nulls("suspected_mix_up").select(
        *KEYS, first="first_row", last="last_row", detail="suspected_mix_up", problem=pl.lit(SUSPECT)
    )


def _expand_whole_rows(stretches: pl.DataFrame, sensors: pl.DataFrame) -> pl.DataFrame:
    """Replace each stretch of the whole row by one for each channel."""
    expanded = stretches.filter(channel=WHOLE_ROW).drop("channel").join(sensors.select(KEYS), "day")
    return pl.concat([stretches, expanded], how="diagonal").filter(channel != WHOLE_ROW)


def _without(rows: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    first_row = rows["row"][0]
    by_channel = cells.partition_by("channel", as_dict=True)
    return rows.with_columns(
        rows[name].scatter(own["row"].sort() - first_row, None) for (name,), own in by_channel.items()
    )


def _named_mix_ups(measured: Measured, failed: pl.DataFrame, engine: Engine) -> pl.DataFrame:
    """The days on which most of a channel's readings at power failed as impossible, and another unit would fit."""
    rows, channels, found = measured.rows, engine.channels, []
    impossible = failed.filter(problem.is_in(["out_of_range", "implausible"])).unique(["channel", "first"])
    schema = pl.Schema({name: failed.schema[name] for name in (*KEYS, "detail")})
    if impossible.is_empty():
        return schema.to_frame()
    counted = impossible.group_by(KEYS).agg(failed=pl.sum("row_count")).join(measured.sensors, KEYS)
    for (name,), counts in counted.filter(pl.col("failed") > A_TRACE * pl.col("readings")).group_by("channel"):
        typical = (
            rows.select("day", "load", value=name)
            .filter(rows["at_power"], day.is_in(counts["day"].implode()), value.is_not_null())
            .group_by("day")
            .agg(pl.col("value", "load").median(), readings=pl.len(), same=(value == value.median()).sum())
            .join(counts.select("day", "failed"), "day")
            .filter(2 * pl.col("failed") > pl.col("readings"))
            .filter((2 * pl.col("same") <= pl.col("readings")) | (pl.col("readings") == 1))  # or else it is stuck
        )
        for when, median, load in typical.select("day", "value", "load").rows():
            found.append((name, when, suspected_mix_up(channels[name], median, load)))
    return pl.DataFrame(found, schema, orient="row").drop_nulls()


def _levels_with_verdicts(measured: Measured, failed: pl.DataFrame, named: pl.DataFrame) -> pl.DataFrame:
    """A spell is in a wrong unit if it began with such a leap, or lies past the span on a day that was `named`."""
    leaps = failed.filter(problem="wrong_unit").select("channel", "first", "detail")
    beyond = measured.levels.join(named, KEYS).join(measured.limits, "channel")
    beyond = beyond.filter(pl.col("last_value") > pl.col("high")).select("channel", first="first_row", detail="detail")
    judged = levels.with_verdicts(measured.levels, pl.concat([leaps, beyond]), measured.limits, "mix_up")
    suspect_leaps = failed.filter(problem=SUSPECT).drop_nulls("unit_misfit")
    return levels.with_verdicts(judged, suspect_leaps, measured.limits, "suspected_mix_up")


def _unless_exhausts_are_broken(failed: pl.DataFrame, broken: pl.DataFrame, engine: Engine) -> pl.DataFrame:
    """Exhausts that are themselves frozen, interpolated or in a wrong unit do not show that the engine is running."""
    if broken.is_empty():
        return failed
    exhausts = broken.filter(channel.cast(pl.String).is_in(engine.exhaust_channels))
    days = exhausts.group_by("day").agg(channel.n_unique()).filter(2 * channel >= engine.cylinders)["day"]
    return failed.filter(pl.col("no_load_hours").is_null() | ~day.is_in(days.implode()))


def _missing(failed: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Dead channels and gaps. Their counts are of rows that lack a value, or that never came."""
    powered = rows.group_by("day").agg(all_day=pl.sum("powered"))
    return (
        failed.filter(problem.is_in(["dead", "gap"]))
        .unique(["channel", "first", "problem"])
        .group_by(*KEYS, "problem")
        .agg(pl.col("row_count", "powered").sum())
        .join(powered, "day")
        .with_columns(share=pl.when(problem == "dead").then(pl.col("powered") / pl.col("all_day")))
    )


def _states(
    measured: Measured, judged_holds: pl.DataFrame, judged_levels: pl.DataFrame, judged_lines: pl.DataFrame
) -> pl.DataFrame:
    """Each channel's last hold, level, line and silence on each day. A day without one keeps the day before's."""

    def latest(found: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
        known = pl.concat([measured.before.select(*KEYS, *columns), found.select(*KEYS, *columns)])
        known = known.unique(KEYS, keep="last").sort("day")
        return measured.sensors.join_asof(known, on="day", by="channel", check_sortedness=False).select(columns)

    silent = measured.silences.filter("closes_day").select(*KEYS, "silent_for")
    return (
        measured.sensors.join(silent, KEYS, "left", maintain_order="left")
        .hstack(latest(judged_holds, holds.STATE))
        .hstack(latest(judged_levels, levels.STATE))
        .with_columns(pl.lit(None).alias(name) for name in PAIR_STATE)  # which the next step fills
        .hstack(latest(judged_lines, lines.RUN_STATE))
        .hstack(latest(measured.line_samples, lines.SAMPLE_STATE))
        .select(SENSOR_STATES.names())
    )
