"""Measuring one engine's log: every doubtful stretch of a channel becomes a row for the expectations."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from watchkeeper.transforms.channels import WHOLE_ROW, Channel, Engine
from watchkeeper.transforms.engine_state import WARM_LOAD, state_of
from watchkeeper.transforms.measures import holds, levels, lines, silences, spans, spikes
from watchkeeper.transforms.measures.cells import Found, Rows, Sensor, limits_of, stacked
from watchkeeper.transforms.measures.habits import daily_habits, over_two_days
from watchkeeper.transforms.rates import MINUTE, channel_rates, log_rates, with_times

# A logger that has frozen is found as one more sensor, which reads the sum of the others.
LOGGER = Channel(WHOLE_ROW, "logger", "operating")

# A stretch runs from its `first` row to its `last`, within one day. Each kind leaves the others' measures null.
MEASURES = [
    "below_span", "span_share", "climb", "share_of_least", "below_mean_exhaust_c",
    "no_load_hours", "no_load_exhaust_c", "no_load_scavenge_bar",
    "unit_misfit", "leap_span_share", "hours_apart", "hours_lasted",
    "held_minutes", "hold_surprise", "liveliness", "usual_minutes", "repeats", "repeats_before",
    "load_moved", "siblings_moved", "left_behind_c", "stale_by", "rows_copied", "channels_copied",
    "line_surprise", "line_minutes", "line_changes", "collinear_probability",
    "share_on_lines", "joint_line_surprise", "joint_line_changes", "joint_collinear_probability", "zero_temperatures",
    "spike_sigmas", "unsettled_sigmas", "excursion_size",
    "silent_hours", "unchanged_hours", "missed_readings", "unheard_load_change",
    "gap_minutes", "missed_rows",
]  # fmt: skip
NO_STRETCHES = pl.DataFrame(
    schema={"channel": pl.String, "day": pl.Date, "detail": pl.String}
    | dict.fromkeys(("first", "last", "row_count", "powered"), pl.Int64)
    | dict.fromkeys(MEASURES, pl.Float64)
)

# What each day leaves for the next to know of a channel. Times and durations are in microseconds.
_STATE_TYPES: dict[str, pl.DataType | type[pl.DataType]] = {
    "day": pl.Date,
    "channel": pl.String,
    "last_row_at": pl.Int64,
    "usual_minutes": pl.Float64,
    "load_when_heard": pl.Float64,
    "silent_for": pl.Int64,
    "value": pl.Float64,
    "readings_held": pl.Int64,
    "time_held": pl.Int64,
    "load_when_read": pl.Float64,
    "repeats_before": pl.Int64,
    "frozen": pl.Boolean,
    "pair_scale": pl.Float64,
    "pair_days": pl.Int64,
    "sibling_offset_c": pl.Float64,
    "pair_error_c": pl.Float64,
    "last_value": pl.Float64,
    "level": pl.Float64,
    "level_at": pl.Int64,
    "origin": pl.Float64,
    "mix_up": pl.String,
    "suspected_mix_up": pl.String,
    "recent_values": pl.List(pl.Float64),
    "recent_times": pl.List(pl.Int64),
    "recent_collinear": pl.List(pl.Boolean),
    "line_is_open": pl.Boolean,
    "line_samples": pl.Int64,
    "line_changes": pl.Int64,
    "line_time": pl.Int64,
    "collinear_probability": pl.Float64,
    "interpolated": pl.Boolean,
}
SENSOR_STATES = pl.Schema(_STATE_TYPES)
NO_STATES = SENSOR_STATES.to_frame()

day = pl.col("day")


class Log(NamedTuple):
    """One engine's readings, sorted by time. Those up to the day of `before` are only looked back on."""

    readings: pl.DataFrame
    engine: Engine
    mapped: Collection[str] = ()  # channels that are missed even if they were never sent
    before: pl.DataFrame = NO_STATES  # one day's sensor states


class Measured(NamedTuple):
    rows: pl.DataFrame  # the readings of the days to clean, with their `engine_state`
    sensors: pl.DataFrame  # one row per day and channel that is expected, with its `readings` and `usual_minutes`
    stretches: pl.DataFrame  # with the MEASURES
    # The rest is what the next day's sensor states are made from.
    holds: pl.DataFrame
    levels: pl.DataFrame
    lines: pl.DataFrame
    line_samples: pl.DataFrame
    silences: pl.DataFrame
    limits: pl.DataFrame  # by channel
    before: pl.DataFrame  # the states that these days began with


def with_all_channels(readings: pl.DataFrame, engine: Engine) -> pl.DataFrame:
    absent = [pl.lit(None, pl.Float64).alias(name) for name in engine.channels if name not in readings.columns]
    return readings.with_columns(absent).select("ts", *engine.channels).rechunk()


def measure(log: Log) -> Measured:
    engine = log.engine
    names = pl.Enum([*engine.channels, WHOLE_ROW, silences.CLOCK])
    before = log.before.filter(pl.col("channel").is_in(names.categories.implode())).cast({"channel": names})
    readings = with_times(with_all_channels(log.readings, engine))
    start = 0 if before.is_empty() else int((readings["day"] <= before["day"][0]).sum())
    is_new = day >= readings["day"][start]
    # The first exhaust is always among them, so that there is something to scan.
    expected = {engine.exhaust_channels[0], *log.mapped, *before["channel"]}
    logged = [each for name, each in engine.channels.items() if name in expected or readings[name].count()]
    rates = channel_rates(readings, [each.name for each in logged]).cast({"channel": names})
    every_row = _rows(readings, engine, rates)
    rows = every_row.slice(start)  # those before are only looked back on
    arrays, limits = Rows(every_row), limits_of([*logged, LOGGER], names)
    sensors = _sensors(rows, rates, log.mapped, before, limits)

    scanned = _scan(arrays, logged, engine, rates, start, before)
    found = {kind: stacked(each, names) for kind, each in scanned.items()}
    habits = over_two_days(found.pop("habits"), engine.exhaust_channels)
    habits = habits.join(rates, ["channel", "day"], "left", maintain_order="left")
    found = {kind: each.filter(is_new) if start else each for kind, each in found.items()}
    all_holds = holds.as_holds(found["repeats"], before)
    all_levels = levels.as_levels(found["spells"], before)
    all_lines = lines.join_runs(found["lines"], before)
    line_samples = found["line_samples"].cast({name: SENSOR_STATES[name] for name in lines.SAMPLE_STATE})
    all_silences = silences.as_silences(found["missing"], before)
    stretches = [
        spans.measure_extremes(found["extremes"], all_levels),
        spans.measure_lows(found["lows"]),
        spans.measure_no_load(arrays, names).filter(is_new),
        levels.measure_leaps(all_levels, logged),
        *holds.measure_holds(all_holds, every_row, habits, limits),
        *holds.measure_against_siblings(all_holds, every_row, habits, engine.exhaust_channels),
        holds.measure_left_behind(all_holds, every_row, engine.exhaust_channels),
        holds.measure_copied_rows(all_holds, every_row, limits),
        lines.measure_lines(all_lines),
        spans.measure_zero_rows(rows, logged, names),
        found["spikes"],
        silences.measure_silences(all_silences, sensors, limits),
        silences.measure_gaps(rows, names, before["last_row_at"][0] if before.height else None),
    ]
    measures = pl.concat([NO_STRETCHES.cast({"channel": names}), *filter(len, stretches)], how="diagonal_relaxed")
    return Measured(
        rows, sensors, measures, all_holds, all_levels, all_lines, line_samples, all_silences, limits, before
    )


def _scan(
    rows: Rows, logged: list[Channel], engine: Engine, rates: pl.DataFrame, start: int, before: pl.DataFrame
) -> dict[str, dict[str, Found]]:
    """Go through the readings a channel at a time. Returns what was found, by kind and channel."""
    day_starts = np.flatnonzero(np.append(True, rows["closes_day"][:-1]))
    load = np.fmax(rows["load"], WARM_LOAD)
    scales = {exponent: load**exponent for exponent in {each.load_exponent or 0 for each in logged}}
    rate = Rows(rates)
    states = before.select("channel", *lines.SAMPLE_STATE).rows_by_key("channel", named=True, unique=True)
    found: defaultdict[str, dict[str, Found]] = defaultdict(dict)
    for channel in (*logged, LOGGER):
        name, values = channel.name, rows.frame[channel.name].to_numpy()
        sensor = Sensor.of(channel, values, day_starts)
        habits = found["habits"][name] = daily_habits(sensor, rows)
        found["repeats"][name] = holds.find_repeats(sensor, rows)
        if channel is LOGGER:
            continue
        own = (rates["channel"] == name).to_numpy()
        usual_minutes = rate["usual_minutes"][own][np.searchsorted(rate["day"][own], habits["day"])]  # by day
        found["spikes"][name] = spikes.find_spikes(sensor, rows, habits, usual_minutes)
        scale, spiking = scales[channel.load_exponent or 0], spikes.get_isolated_rows(found["spikes"][name])
        found["extremes"][name] = spans.find_extremes(channel, values, rows, scale, spiking)
        found["lows"][name] = spans.find_lows(sensor, rows, name in engine.exhaust_channels)
        found["lines"][name], found["line_samples"][name] = lines.scan_lines(
            sensor, rows, usual_minutes, start, states.get(name, {})
        )
        found["missing"][name] = silences.find_missing(values, rows, start)
        if channel.role == "response":
            found["spells"][name] = levels.find_spells(sensor, rows, scale, spiking)
    return found


def _rows(readings: pl.DataFrame, engine: Engine, rates: pl.DataFrame) -> pl.DataFrame:
    state = state_of(readings, engine, log_rates(readings, rates))
    powered = (pl.col("minutes") * MINUTE).round().cast(pl.Int64) * pl.col("at_power")
    channels = pl.col(*engine.channels)
    return (
        readings.hstack(state.drop("ts", "t", "day"))
        .with_columns(
            pl.when(pl.any_horizontal(channels.is_not_null()))
            .then(pl.sum_horizontal(channels).round(6))
            .alias(WHOLE_ROW),
            row=pl.int_range(pl.len()),
            closes_day=day.ne_missing(day.shift(-1)),
            powered=powered,  # the time at power that the row stands for
        )
        .with_columns(powered_until=pl.col("powered").cum_sum())
        .rechunk()
    )


def _sensors(
    rows: pl.DataFrame, rates: pl.DataFrame, mapped: Collection[str], before: pl.DataFrame, limits: pl.DataFrame
) -> pl.DataFrame:
    """A channel is expected from the day that it is first heard, or always if it is mapped."""
    days = rows.filter("closes_day").select("day", last_row_at="t")
    rates = rates.join(rows.select("t", load_when_heard=pl.col("load").fill_null(0)), "t")
    remembered = ["usual_minutes", "load_when_heard"]
    latest = [pl.coalesce(pl.col(name).forward_fill().over("channel"), f"{name}_right") for name in remembered]
    return (
        limits.select("channel")
        .join(days, how="cross", maintain_order="left_right")
        .join(rates, ["channel", "day"], "left", maintain_order="left")
        .join(before.select("channel", *remembered), "channel", "left", maintain_order="left")
        .select("channel", "day", "last_row_at", pl.col("readings").fill_null(0), *latest)
        .filter(pl.col("usual_minutes").is_not_null() | pl.col("channel").cast(pl.String).is_in([*mapped, WHOLE_ROW]))
    )
