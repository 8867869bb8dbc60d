"""Readings that are far from their neighbours, and whether each belongs to an excursion of several readings."""

import numpy as np

from watchkeeper.transforms.measures.cells import Array, Found, Rows, Sensor, next_of
from watchkeeper.transforms.rates import SLOW_MINUTES

QUIETEST, NOISIEST = 1 / 7, 5 / 7  # a sensor's noise is taken to lie between these shares of its channel's `spike`
WORTH_MEASURING = 5  # times the noise
NEIGHBOURS = np.arange(-2, 3)
EXCURSION_READINGS = 3  # the shortest run of readings that is attributed to the engine
BACKGROUND_READINGS = 5  # on each side of such a run


def find_spikes(sensor: Sensor, rows: Rows, habits: Found, usual_minutes: Array) -> Found:
    """Each jumping reading's distance from the median of its neighbours, which follows steps and ramps.

    `excursion_size` is the height of the run of readings around it, in multiples of the channel's `spike`.
    """
    jumps = sensor.step > WORTH_MEASURING * QUIETEST * sensor.floor
    place = np.flatnonzero(jumps | next_of(jumps))  # the readings on both sides of each jump
    day = sensor.day_of(place)
    slow = (usual_minutes[day] > SLOW_MINUTES) | (sensor.ends[day] - sensor.starts[day] < len(NEIGHBOURS))
    # A reading is compared with those of its own day and the day before, so the result is causal.
    follows_previous_day = np.diff(habits["day"], prepend=habits["day"][:1]) == 1
    earliest = sensor.starts[day - follows_previous_day[day]]
    median = _median_of_neighbours(sensor, place, earliest, slow)
    floor = sensor.floor[place]
    noise = np.maximum(habits["noise"], habits["rounding"])[day].clip(QUIETEST * floor, NOISIEST * floor).clip(1e-12)
    sigmas = np.abs(sensor.value[place] - median) / noise
    # In a manoeuvre, an operating channel's jump is the engine's, and so is that of a slow log's row.
    explained = rows["jolt"][sensor.row[place]] & (slow | (sensor.channel.role == "operating"))
    far = (sigmas > WORTH_MEASURING) & ~explained
    row, sigmas = sensor.row[place[far]], sigmas[far]
    heights = [_compute_excursion_height(sensor, place[far], earliest[far], direction) for direction in (1, -1)]
    return {
        "day": rows["day"][row],
        "first": row,
        "last": row,
        "spike_sigmas": np.where(rows["jolt"][row], np.nan, sigmas),
        "unsettled_sigmas": np.where(rows["jolt"][row], sigmas, np.nan),
        "excursion_size": np.maximum(*heights) / floor[far].clip(1e-12),
    }


def get_isolated_rows(spikes: Found) -> Array:
    """Return the rows of the `find_spikes` results that belong to no excursion."""
    rows: Array = spikes["first"][spikes["excursion_size"] < 1]
    return rows


def _median_of_neighbours(sensor: Sensor, place: Array, earliest: Array, slow: Array) -> Array:
    """Of five readings from index `earliest` on. In a slow log they are three of one day, as two make a level."""
    day = sensor.day_of(place)
    first, last = sensor.starts[day, None], sensor.ends[day, None] - 1
    five = place[:, None].clip(earliest[:, None] + 2, last - 2) + NEIGHBOURS
    three = (place[:, None] + NEIGHBOURS.clip(-1, 1)).clip(first, last)  # the outer two twice, which keeps the median
    return np.sort(sensor.value[np.where(slow[:, None], three, five)])[:, 2]


def _compute_excursion_height(sensor: Sensor, index: Array, earliest: Array, direction: int) -> Array:
    """Return how far `EXCURSION_READINGS` consecutive readings, one of them at `index`, all exceed their background.

    `direction` is 1 for a rise and -1 for a fall. The background is the higher of the minima before and after the run,
    so a monotonic change of load has no height, and a rise that ends in a stop has. Later days are unknown, so a run
    that reaches the end of its day needs only two readings, and only the background before it.
    """
    last = sensor.ends[sensor.day_of(index), None] - 1

    def get_minimum(start: Array, count: int) -> Array:
        indices = (start[:, None] + np.arange(count)).clip(earliest[:, None], last)
        minimum: Array = (direction * sensor.value[indices]).min(axis=1)
        return minimum

    height = np.zeros(len(index))
    for offset in range(EXCURSION_READINGS):
        start, end = index - offset, index - offset + EXCURSION_READINGS
        before = get_minimum(start - BACKGROUND_READINGS, BACKGROUND_READINGS)
        after = np.where(end > last[:, 0], -np.inf, get_minimum(end, BACKGROUND_READINGS))
        run_height = get_minimum(start, EXCURSION_READINGS) - np.maximum(before, after)
        height = np.where(start < last[:, 0], np.maximum(height, run_height), height)
    return height
