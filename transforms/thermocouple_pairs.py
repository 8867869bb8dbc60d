"""Combines a cylinder's two exhaust thermocouples into one temperature, and finds the one that has failed.

Each thermocouple has a `scale`: its usual reading divided by the cylinder's temperature. Dividing by it gives two
estimates of that temperature, whose difference is the pair's `disagreement`. A small one is noise. With a large one,
the other cylinders tell which estimate to believe.
"""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from watchkeeper.transforms.channels import Engine, channel_name, exhaust_channel
from watchkeeper.transforms.rates import held, valid_minutes
from watchkeeper.transforms.steady import DIGITS, FIRING_C

AGREEMENT_C = 8  # half of this reaches the mean, which is under the exhaust monitors' floors
FAILURE_C = 15  # a disagreement that is reported, and that can mark a thermocouple as failed
MAX_USUAL_OFFSET_C = 40  # a pair that starts further apart is not learnt as sound
LEARNING_DAYS = 10  # after which the scales are fixed, so that a slow drift is not learnt
MIN_SHARED_RATIO = 1 / 3  # of the larger departure from the other cylinders, for a change to show in both
PAIR_STATE = ["pair_scale", "pair_days", "sibling_offset_c", "pair_error_c"]  # columns of the sensor states

type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class PairState:
    """What one day passes on to the next. Index 0 is the first thermocouple, and 1 the second."""

    scales: tuple[float, float] = (1, 1)
    learnt_days: int = 0
    sibling_offset_c: float = 0  # the cylinder minus the others' median, on the last day of agreement
    failed_index: int | None = None
    failure_c: float = 0  # the disagreement when `failed_index` was decided


class Combined(NamedTuple):
    minutes: pl.DataFrame  # with the cylinder's temperature in its first thermocouple's column
    sensors: pl.DataFrame  # in which a cylinder has readings if either thermocouple has
    problems: pl.DataFrame
    states: pl.DataFrame


def get_second_exhaust_channel(cylinder: int) -> str:
    return channel_name("exhaust_temp_b_c", cylinder)


def combine_thermocouple_pairs(
    minutes: pl.DataFrame, sensors: pl.DataFrame, states: pl.DataFrame, initial_states: pl.DataFrame, engine: Engine
) -> Combined:
    """Combine each pair in `minutes`, whose invalid cells are null, and fill the PAIR_STATE columns of `states`.

    `initial_states` are the sensor states of the last day before `minutes`.
    """
    cylinders = [n for n in engine.numbers("cylinder") if get_second_exhaust_channel(n) in engine.channels]
    if not cylinders:
        return Combined(minutes, sensors, pl.DataFrame(), states)
    readings = _hold_exhausts(minutes, engine)
    columns = [pl.col("day"), pl.col("channel").cast(pl.String), pl.col("level")]
    first_warm_days = pl.concat(each.select(columns) for each in (initial_states, states)).drop_nulls("level")
    first_warm_day = dict(first_warm_days.group_by("channel").agg(pl.col("day").min()).rows())
    problem_rows, state_rows = [], []
    for cylinder in cylinders:
        names = exhaust_channel(cylinder), get_second_exhaust_channel(cylinder)
        state, temperatures = _load_state(initial_states, names), []
        pair = readings.select("day", *names, siblings=_get_sibling_median(readings, engine, cylinder))
        for (day,), rows in pair.group_by("day", maintain_order=True):
            values, siblings = rows.select(names).to_numpy().T, rows["siblings"].to_numpy()
            has_history = [first_warm_day.get(name, date.max) < day for name in names]
            state = _update_state(state, values, siblings, has_history)
            temperature, rejected_index = _estimate_temperature(state, values, siblings)
            temperatures.append(temperature)
            problem_rows += _describe_disagreement(state, values, rejected_index, day, cylinder)
            state_rows += _dump_state(state, day, names)
        combined = pl.Series(np.concatenate(temperatures)).fill_nan(None).round(DIGITS)
        is_read = pl.any_horizontal(pl.col(names).is_not_null())
        minutes = minutes.with_columns(pl.when(is_read).then(combined).alias(names[0]))
    pair_states = pl.DataFrame(state_rows, states.select("day", "channel", *PAIR_STATE).schema, orient="row")
    return Combined(
        minutes,
        _merge_sensors(sensors, cylinders),
        pl.DataFrame(problem_rows),
        states.update(pair_states, on=["day", "channel"], include_nulls=True),
    )


def _hold_exhausts(minutes: pl.DataFrame, engine: Engine) -> pl.DataFrame:
    """In a log written on change, thermocouples are read at different times. No value is held past midnight."""
    names = [*engine.exhaust_channels, *map(get_second_exhaust_channel, engine.numbers("cylinder"))]
    duration = valid_minutes("response", pl.col("interval"))
    return minutes.select("day", *(held(pl.col(n), duration).over("day").alias(n) for n in names if n in minutes))


def _get_sibling_median(readings: pl.DataFrame, engine: Engine, cylinder: int) -> pl.Expr:
    """A single cylinder has no siblings, and is compared with its own last temperature."""
    pairs = ((exhaust_channel(n), get_second_exhaust_channel(n)) for n in engine.numbers("cylinder") if n != cylinder)
    siblings = [name for pair in pairs for name in pair if name in readings]
    return pl.concat_list(siblings).list.median() if siblings else pl.lit(0.0)


def _update_state(state: PairState, values: Floats, siblings: Floats, has_history: list[bool]) -> PairState:
    """Return the state after one day. `values` has a row for each thermocouple, with NaN where it has no reading."""
    is_compared = _is_compared(values)
    if not is_compared.any():
        return state
    values, siblings = values[:, is_compared], siblings[is_compared]
    if not state.learnt_days and abs(np.median(values[0] - values[1])) <= MAX_USUAL_OFFSET_C:
        # A thermocouple that has served alone keeps its scale of 1, so that the cylinder's temperature does not step.
        served = [index for index in (0, 1) if has_history[index] and index != state.failed_index] or [0, 1]
        state = replace(state, scales=_get_scales(values, values[served].mean(axis=0)))
    estimates = values / np.array(state.scales)[:, None]
    disagreement = float(np.median(estimates[0] - estimates[1]))
    has_siblings = ~np.isnan(siblings)
    if abs(disagreement) <= AGREEMENT_C:
        mean = values.sum(axis=0) / sum(state.scales)
        offset = float(np.median((mean - siblings)[has_siblings])) if has_siblings.any() else state.sibling_offset_c
        if state.learnt_days >= LEARNING_DAYS:
            return PairState(state.scales, state.learnt_days, offset)
        first, second = np.average([state.scales, _get_scales(values, mean)], 0, [state.learnt_days, 1]).tolist()
        return PairState((first, second), state.learnt_days + 1, offset)
    # An engine fault moves both thermocouples and leaves their disagreement as it was, so it cannot change the verdict.
    if abs(disagreement - state.failure_c) < FAILURE_C or not has_siblings.any():
        return state
    departures = np.abs(np.median((estimates - siblings)[:, has_siblings], axis=1) - state.sibling_offset_c)
    if departures.min() < MIN_SHARED_RATIO * departures.max():
        return replace(state, failed_index=int(departures.argmax()), failure_c=disagreement)
    return state if state.failed_index is None else replace(state, failure_c=disagreement)


def _is_compared(values: Floats) -> NDArray[np.bool_]:
    """Both thermocouples have a reading, and at least one shows a firing cylinder."""
    return np.asarray((values.max(axis=0) > FIRING_C) & (values.min(axis=0) > 0))


def _get_scales(values: Floats, temperature: Floats) -> tuple[float, float]:
    first, second = (np.median(values[0] / temperature), np.median(values[1] / temperature))
    return float(first), float(second)


def _estimate_temperature(state: PairState, values: Floats, siblings: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Return the cylinder's temperature, and the index of the thermocouple that is not believed where they disagree."""
    estimates, mean = values / np.array(state.scales)[:, None], values.sum(axis=0) / sum(state.scales)
    expected = siblings + state.sibling_offset_c
    departures = estimates - expected
    if state.failed_index is None:
        rejected_index = np.where(np.isnan(estimates), np.inf, np.abs(departures)).argmax(axis=0)
        is_undecidable = np.isnan(expected) & ~np.isnan(mean)
    else:
        rejected_index, is_undecidable = np.full(len(mean), state.failed_index), np.zeros(len(mean), bool)
    believed = np.choose(1 - rejected_index, estimates)
    # A fault that moves both, but unequally, counts for at least their mean.
    smaller, larger = np.sort(np.abs(departures), axis=0)
    is_shared = (departures.prod(axis=0) > 0) & (smaller >= np.maximum(FAILURE_C, MIN_SHARED_RATIO * larger))
    is_understated = is_shared & (np.abs(believed - expected) < np.abs(mean - expected))
    agrees = np.abs(estimates[0] - estimates[1]) <= AGREEMENT_C
    return np.where(agrees | is_understated | is_undecidable, mean, believed), rejected_index


def _describe_disagreement(
    state: PairState, values: Floats, rejected_index: NDArray[np.intp], day: date, cylinder: int
) -> list[dict[str, object]]:
    """Return the day's problem, if any. Readings that are alike, as after a renewal, are none whatever was usual."""
    is_compared = _is_compared(values)
    disagreement = values[0] / state.scales[0] - values[1] / state.scales[1]
    disagrees = is_compared & (np.abs(disagreement) > FAILURE_C) & (np.abs(values[0] - values[1]) > AGREEMENT_C)
    if not disagrees.any():
        return []
    index = int(np.bincount(rejected_index[disagrees]).argmax())
    names = exhaust_channel(cylinder), get_second_exhaust_channel(cylinder)
    detail = (
        f"The two exhaust thermocouples of cylinder {cylinder} ({names[0]} and {names[1]}) disagree by "
        f"{np.median(np.abs(disagreement[disagrees])):.0f} °C beyond their usual offset. "
        f"Check the {('first', 'second')[index]} one, and that cylinder's exhaust valves."
    )
    count, share = int(disagrees.sum()), float(disagrees.sum() / is_compared.sum())
    return [
        {"day": day, "channel": names[index], "problem": "disagrees", "row_count": count, "share": share}
        | {"detail": detail}
    ]


def _load_state(states: pl.DataFrame, names: tuple[str, str]) -> PairState:
    """The inverse of `_dump_state`. A thermocouple that was never expected has no row."""
    stored = {row["channel"]: row for row in states.drop_nulls("pair_days").iter_rows(named=True)}
    if not stored.keys() >= set(names):
        return PairState()
    first, second = stored[names[0]], stored[names[1]]
    state = PairState((first["pair_scale"], second["pair_scale"]), first["pair_days"], first["sibling_offset_c"])
    for index, row in enumerate((first, second)):
        if row["pair_error_c"] is not None:
            return replace(state, failed_index=index, failure_c=row["pair_error_c"])
    return state


def _dump_state(state: PairState, day: date, names: tuple[str, str]) -> list[tuple[object, ...]]:
    """Return a row for each thermocouple, or none while nothing is known of the pair."""
    if state == PairState():
        return []
    errors = [state.failure_c if index == state.failed_index else None for index in (0, 1)]
    return [
        (day, name, scale, state.learnt_days, state.sibling_offset_c, error)
        for name, scale, error in zip(names, state.scales, errors, strict=True)
    ]


def _merge_sensors(sensors: pl.DataFrame, cylinders: list[int]) -> pl.DataFrame:
    """Give each cylinder's first channel the second one's row, on days when only the second has readings."""
    first_names = {get_second_exhaust_channel(cylinder): exhaust_channel(cylinder) for cylinder in cylinders}
    name = pl.col("channel").cast(pl.String)
    substitutes = (
        sensors.filter(name.is_in(list(first_names)), pl.col("readings") > 0)
        .with_columns(name.replace(first_names).cast(sensors["channel"].dtype))
        .join(sensors.filter(pl.col("readings") > 0), ["channel", "day"], "anti")
    )
    return pl.concat([sensors.join(substitutes, ["channel", "day"], "anti"), substitutes]).sort("channel", "day")
