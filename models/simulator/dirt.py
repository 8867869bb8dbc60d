"""What loggers do to good readings: spikes, sentinels, frozen values, holes and outages."""

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.simulator.voyages import Series

SPIKE, SENTINEL, FROZEN, HOLE = 1, 2, 3, 4
SENTINEL_VALUE = -9999.0


def soil(rng: np.random.Generator, values: Series, step_minutes: float) -> NDArray[np.int8]:
    """Spoil one channel in place, and return what was done to each cell."""
    size = len(values)
    marks = np.zeros(size, np.int8)
    typical = np.percentile(np.abs(values), 75)
    for mark, share in ((SPIKE, 4e-4), (SENTINEL, 1e-4), (HOLE, 3e-4)):
        marks[rng.integers(0, size, rng.poisson(share * size))] = mark
    held = [(rows, values[rows.start]) for rows in stretches(rng, size, step_minutes, 90, (1, 30))]
    spikes = marks == SPIKE
    values[spikes] += typical * rng.uniform(0.25, 0.9, spikes.sum()) * rng.choice([-1, 1], spikes.sum())
    values[marks == SENTINEL] = SENTINEL_VALUE
    values[marks == HOLE] = np.nan
    for rows, value in held:
        values[rows], marks[rows] = value, FROZEN
    return marks


def stretches(
    rng: np.random.Generator, size: int, step_minutes: float, every_days: float, hours: tuple[float, float]
) -> list[slice]:
    """Random runs of rows, about one in `every_days`, with lengths spread evenly on a log scale."""
    count = rng.poisson(size * step_minutes / 1440 / every_days)
    lengths = np.exp(rng.uniform(np.log(hours[0]), np.log(hours[1]), count)) * 60 / step_minutes
    starts = rng.integers(0, size, count)
    return [slice(start, start + int(length)) for start, length in zip(starts, lengths, strict=True)]
