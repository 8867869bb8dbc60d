"""Stretches that a logger or historian filled in with a straight line between two readings.

The steps of a straight line are equal, and after rounding they take two values of one sign. So among any three
consecutive steps two are equal, whatever the resolution. A sample that ends three such steps is called collinear.
A noisy sensor seldom gives many in a row, while a quiet or coarse one does, so each run is compared with the share
of collinear samples just before it.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from watchkeeper.transforms.measures.cells import Array, Found, Rows, Sensor, ends_of_runs
from watchkeeper.transforms.rates import MINUTE

SAMPLE_MINUTES = 5  # a faster log is subsampled to about this interval, which leaves a line straight
STEP_COUNT = 3
UNEVEN_RATIO = 1.25  # steps whose durations differ by more are not compared, and neither extend nor end a run
FLOAT32_ERROR = 3e-7  # of the value
HISTORY_LENGTH = 32  # samples at a settled load, from which the probability of a collinear one is estimated
PRIOR_COUNT = 2  # collinear samples that are added to those, so that the estimate errs on the high side
MIN_RUN_LENGTH = 6  # shorter runs are returned only where they open or close a day

# What a day leaves for the next: its last samples, and its last run.
SAMPLE_STATE = ["recent_values", "recent_times", "recent_collinear"]
COUNTS = ["line_samples", "line_changes", "line_time"]
RUN_STATE = ["line_is_open", *COUNTS, "collinear_probability", "interpolated"]

channel, day, line = pl.col("channel"), pl.col("day"), pl.col("line")


class Samples(NamedTuple):
    """The subsample of a sensor's readings on the days to clean."""

    reading_index: Array  # among the sensor's readings
    day_index: Array  # into the sensor's `starts` and `ends`
    values: Array  # preceded by the `STEP_COUNT` samples before them
    times: Array  # likewise


def scan_lines(
    sensor: Sensor, rows: Rows, usual_minutes: Array, start: int, state: dict[str, Any]
) -> tuple[Found, Found]:
    """Return the runs from row `start` on, and each day's `SAMPLE_STATE`. `state` is that before `start`, or empty."""
    samples = _select_samples(sensor, rows, usual_minutes, start, state)
    is_collinear, is_comparable = _test_collinearity(samples)
    row = sensor.row[samples.reading_index]
    in_history = np.flatnonzero(is_comparable & rows["settled"][row])
    # A coarse sensor that flickers at the edge of a step can stand still next, so flicker counts as collinear here.
    # So does an unknown history, so that nothing is concluded from it.
    is_quiet = is_collinear | _test_flicker(samples.values)
    history = np.append(state.get("recent_collinear") or [True] * HISTORY_LENGTH, is_quiet[in_history])

    def get_history_before(sample_index: Array) -> Array:
        recent: Array = history[np.searchsorted(in_history, sample_index)[:, None] + np.arange(HISTORY_LENGTH)]
        return recent

    runs, first_samples = _find_runs(sensor, rows, samples, is_collinear, np.flatnonzero(is_comparable))
    probability = (get_history_before(first_samples).sum(axis=1) + PRIOR_COUNT) / (HISTORY_LENGTH + PRIOR_COUNT)
    day_ends = ends_of_runs(np.diff(samples.day_index) != 0, len(row))[1]
    recent_indices = day_ends[:, None] + 1 + np.arange(STEP_COUNT)
    sample_states = {
        "day": rows["day"][row[day_ends]],
        "recent_values": samples.values[recent_indices],
        "recent_times": samples.times[recent_indices],
        "recent_collinear": get_history_before(day_ends + 1),
    }
    return {**runs, "collinear_probability": probability}, sample_states


def _select_samples(sensor: Sensor, rows: Rows, usual_minutes: Array, start: int, state: dict[str, Any]) -> Samples:
    """Take every n-th reading of each day. Sampling by index keeps the spacing even at any logging rate."""
    strides = (SAMPLE_MINUTES / usual_minutes).round().clip(1).astype(np.int64)
    counts = -((sensor.starts - sensor.ends) // strides) * (sensor.row[sensor.starts] >= start)
    day_index = np.arange(len(counts)).repeat(counts)
    position = np.arange(len(day_index)) - (counts.cumsum() - counts)[day_index]
    reading_index = sensor.starts[day_index] + position * strides[day_index]
    values = np.append(state.get("recent_values") or [0.0] * STEP_COUNT, sensor.value[reading_index])
    times = np.append(state.get("recent_times") or [0] * STEP_COUNT, rows["t"][sensor.row[reading_index]])
    return Samples(reading_index, day_index, values, times)


def _test_collinearity(samples: Samples) -> tuple[Array, Array]:
    """Return whether each sample is collinear, and whether its steps are evenly spaced enough to tell."""
    steps, durations = np.diff(samples.values), np.diff(samples.times)
    first, second, third = steps[:-2], steps[1:-1], steps[2:]
    spans = durations[:-2], durations[1:-1], durations[2:]
    shortest, longest = np.minimum.reduce(spans).clip(1), np.maximum.reduce(spans)
    # The second term allows for timestamps with jitter, where the line is straight in time and not by row.
    tolerance = FLOAT32_ERROR * np.abs(samples.values[STEP_COUNT:]) + np.abs(second) * (longest / shortest - 1)
    closest = np.minimum.reduce([np.abs(first - second), np.abs(second - third), np.abs(first - third)])
    has_one_sign = (first * second >= 0) & (second * third >= 0) & (first * third >= 0)
    return (closest <= tolerance) & has_one_sign, longest <= UNEVEN_RATIO * shortest


def _test_flicker(values: Array) -> Array:
    """Return whether each sample and the `STEP_COUNT` before it take at most two values."""
    window = [values[offset : len(values) - STEP_COUNT + offset] for offset in range(STEP_COUNT + 1)]
    lowest, highest = np.minimum.reduce(window), np.maximum.reduce(window)
    flickers: Array = np.logical_and.reduce([(each == lowest) | (each == highest) for each in window])
    return flickers


def _find_runs(
    sensor: Sensor, rows: Rows, samples: Samples, is_collinear: Array, comparable: Array
) -> tuple[Found, Array]:
    """Return the runs among the `comparable` samples, cut at midnight, and the index of each one's first sample.

    A day's last run is returned even if it is not collinear, since it then ends any run of an earlier day.
    """
    collinear, days = is_collinear[comparable], samples.day_index[comparable]
    is_new_day = days[1:] != days[:-1]
    start, end = ends_of_runs((collinear[1:] != collinear[:-1]) | is_new_day, len(days))
    opens_day, closes_day = np.append(True, is_new_day)[start], np.append(is_new_day, True)[end]
    kept = closes_day | (collinear[start] & (opens_day | (end - start >= MIN_RUN_LENGTH - 1)))
    start, end, opens_day, closes_day = (each[kept] for each in (start, end, opens_day, closes_day))
    first_samples, last_samples = comparable[start], comparable[end]
    is_straight = _test_straightness(samples, first_samples + 1, last_samples - 2)  # its ends may be real readings
    # A stopped engine is constant, so only samples at power are evidence. A run that bends is none.
    is_evidence = collinear & rows["at_power"][sensor.row[samples.reading_index[comparable]]]

    def sum_by_run(by_sample: Array) -> Array:
        totals = np.append(0, (by_sample * is_evidence).cumsum())
        sums: Array = (totals[end + 1] - totals[start]) * is_straight
        return sums

    # The line's two ends are real readings: two samples before the first collinear one, and about the last.
    day_start, day_end = sensor.starts[days[start]], sensor.ends[days[start]] - 1
    first = np.where(
        opens_day, day_start, np.maximum(samples.reading_index[(first_samples - 2).clip(0)] + 1, day_start)
    )
    last = np.where(closes_day, day_end, np.maximum(samples.reading_index[last_samples] - 1, first))
    latest_step = comparable + STEP_COUNT
    runs = {
        "day": rows["day"][sensor.row[first]],
        "first": sensor.row[first],
        "last": sensor.row[last],
        "continues": opens_day & collinear[start],
        "line_is_open": closes_day & collinear[start],
        "line_samples": sum_by_run(np.ones(len(days), np.int64)),
        "line_changes": sum_by_run(samples.values[latest_step] != samples.values[latest_step - 1]),
        "line_time": sum_by_run(samples.times[latest_step] - samples.times[latest_step - 1]),
        "interpolated": np.zeros(len(start), bool),
    }
    return runs, first_samples


def _test_straightness(samples: Samples, first: Array, last: Array) -> Array:
    """Return whether the samples from each `first` to its `last` lie within their smallest step of their chord.

    Rounding moves a line by less than that. A real sensor with a filter can give a long staircase, but it bends.
    """
    is_straight = np.ones(len(first), bool)
    is_long = last - first >= 2
    first, last = first[is_long] + STEP_COUNT, last[is_long] + STEP_COUNT
    values, times, counts = samples.values, samples.times, last - first
    offsets = counts.cumsum() - counts
    origin = first.repeat(counts)
    index = origin + 1 + np.arange(counts.sum()) - offsets.repeat(counts)
    slopes = (values[last] - values[first]) / (times[last] - times[first])
    misfits = np.abs(values[index] - values[origin] - slopes.repeat(counts) * (times[index] - times[origin]))
    steps = np.abs(values[index] - values[index - 1])
    smallest_step = np.minimum.reduceat(np.where(steps > 0, steps, np.inf), offsets)
    is_straight[is_long] = np.maximum.reduceat(misfits, offsets) <= smallest_step
    return is_straight


def join_runs(runs: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
    """Join the runs across midnights. The parts of one line share its number, and their counts accumulate."""
    continues = pl.col("continues") & pl.col("line_is_open").shift() & (channel == channel.shift())
    return (
        pl.concat([before.select("channel", *RUN_STATE).drop_nulls("line_is_open"), runs], how="diagonal")
        .sort("channel", maintain_order=True)
        .with_columns(line=(~continues.fill_null(False)).cum_sum())
        .with_columns(
            pl.col(COUNTS).cum_sum().over(line), pl.col("collinear_probability", "interpolated").first().over(line)
        )
        .drop_nulls("day")
    )


def measure_lines(lines: pl.DataFrame) -> pl.DataFrame:
    """Return each run's surprise: minus the log probability that a sound sensor gives it.

    A slow log has too few samples for that. So the runs that are open at the end of a day are also measured together.
    """
    is_open, surprise = pl.col("line_is_open"), -pl.col("line_samples") * pl.col("collinear_probability").log()
    return (
        lines.with_columns(line_surprise=surprise, line_minutes=pl.col("line_time") / MINUTE)
        .with_columns(
            share_on_lines=pl.when(is_open).then(is_open.sum().over(day) / channel.n_unique().over(day)),
            joint_line_surprise=pl.col("line_surprise").filter(is_open).sum().over(day).round(6),
            joint_collinear_probability=pl.col("collinear_probability").filter(is_open).median().over(day),
            joint_line_changes=pl.col("line_changes").filter(is_open).max().over(day),
        )
        .filter(pl.col("line_samples") > 1)
        .select(
            *("channel", "day", "first", "last", "line_surprise", "line_minutes", "line_changes"),
            *("collinear_probability", "share_on_lines", "joint_line_surprise", "joint_line_changes"),
            "joint_collinear_probability",
        )
    )


def mark_interpolated(lines: pl.DataFrame, failed: pl.DataFrame) -> pl.DataFrame:
    """Set `interpolated` on the runs that `failed` as such, and on the later parts of their lines."""
    found = failed.filter(problem="interpolated").select("channel", "last", found=True).unique()
    return (
        lines.join(found, ["channel", "last"], how="left", maintain_order="left")
        .with_columns(interpolated=(pl.col("found").is_not_null() | pl.col("interpolated")).cum_max().over(line))
        .drop("found")
    )
