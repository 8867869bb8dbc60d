"""The scale on which a signal is modelled and charted.

Faults and drift change a pressure or a speed by a share of itself, but a sensor's own error does not shrink with the
reading. So such a signal's scale is logarithmic above a `knee`, and linear below it. A knee of 0 means a plain scale.
"""

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array


def on_scale(values: Array, knee: Array) -> Array:
    """Each row of values has its own knee."""
    scaled, bent = values.copy(), knee > 0
    scaled[bent] = np.arcsinh(values[bent] / knee[bent, None])
    return scaled


def residual_of(measured: Array, expected: Array, knee: Array) -> Array:
    """Measured minus expected, on each monitor's scale."""
    return on_scale(measured, knee) - on_scale(expected, knee)


def off_scale(scaled: Array, knee: Array) -> Array:
    values, bent = scaled.copy(), knee > 0
    values[bent] = np.sinh(scaled[bent].clip(-30, 30)) * knee[bent, None]
    return values


def daily_means(values: Array, weight: Array, days: NDArray[np.datetime64]) -> Array:
    """Each row's weighted mean on each day. It is NaN on a day without weight."""
    weight = np.where(np.isnan(values).any(axis=0), 0, np.nan_to_num(weight))
    starts = np.unique(days, return_index=True)[1]  # the days are in order
    totals = np.add.reduceat(weight, starts)
    return np.asarray(
        np.add.reduceat(np.nan_to_num(values) * weight, starts, axis=1) / np.where(totals, totals, np.nan)
    )


def compute_weighted_means(values: Array, weight: Array) -> Array:
    """Each row's mean, and NaN where no known value has any weight."""
    weight = np.where(np.isnan(values), 0, weight)
    total = weight.sum(axis=1)
    return np.asarray((np.nan_to_num(values) * weight).sum(axis=1) / np.where(total > 0, total, np.nan))


def certainty_of(doubt: Array, noise: Array) -> Array:
    """Each block's weight, from 0 to 1, by the largest of some signals' doubts against their noise."""
    return np.asarray(1 / (1 + (doubt / noise[:, None]).max(axis=0) ** 2))


def robust_spread(errors: Array) -> Array:
    """Each row's standard deviation about zero, from the median of its known values."""
    return np.asarray(1.483 * np.nanmedian(np.abs(errors), axis=1))


def median(values: Array) -> Array:
    """Of each column's known values. It is many times quicker than numpy's nanmedian on a day's blocks."""
    if not len(values):
        return np.full(values.shape[1], np.nan)
    ranked, count, column = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0), np.arange(values.shape[1])
    return np.asarray((ranked[(count - 1) // 2, column] + ranked[count // 2, column]) / 2)
