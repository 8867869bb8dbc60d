"""Baseline validation: whether a signal stepped or drifted during the days that are about to be learnt as sound."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import Monitor
from watchkeeper.models.detection.signals import Blocks

DEGREE = 4
FLOORS, ROUTINES, SEASONS = 2, 1.3, 0.25  # a change under any of these may be only the crew's doing, or the weather's
SIGMAS = 7  # standard errors of a clear change. Days are not independent, so fewer would not do.
MIN_DAYS_BEFORE = {"step": 5, "drift": 10}  # that are kept, since a model needs some days
MIN_DAYS_AFTER = 3


class Change(NamedTuple):
    size: float  # from the first day to the last, as a share for a relative monitor. 0 where there is no clear change.
    first_day: np.datetime64  # that is not to be learnt


def find_changes(monitors: Sequence[Monitor], blocks: Blocks, predictors: Array, values: Array) -> list[Change]:
    """Return, for each row of `values`, the one step or drift that best explains what load and weather do not.

    `predictors` has the first predictor, from 0 to 1, and then the others. Each candidate is fitted together with them.
    """
    days, starts = np.unique(blocks.day, return_index=True)
    if len(days) < MIN_DAYS_BEFORE["step"] + MIN_DAYS_AFTER:
        return [Change(0, days[-1])] * len(monitors)
    design = np.column_stack([legvander(2 * predictors[:, 0] - 1, DEGREE), predictors[:, 1:]])
    weighted = design * blocks.hours[:, None]
    hours, day_sums = np.add.reduceat(blocks.hours, starts), np.add.reduceat(weighted, starts)
    explained = day_sums / hours[:, None] @ np.linalg.pinv(design.T @ weighted, hermitian=True)
    residuals = (
        np.add.reduceat(values * blocks.hours, starts, axis=1).T / hours[:, None] - explained @ (values @ weighted).T
    )
    shapes, first_indices = _build_candidates((days - days[0]).astype(np.float64))
    shapes = shapes - explained @ (day_sums.T @ shapes)
    weight = np.minimum(hours / np.median(hours), 1)
    energy = weight @ shapes**2 + 1e-12
    sizes = (residuals.T * weight) @ shapes / energy
    best = (sizes**2 * energy).argmax(axis=1)
    size = sizes[np.arange(len(best)), best]
    misfit = (weight @ residuals**2 - size**2 * energy[best]).clip(0)
    standard_error = np.sqrt(misfit / (len(days) - 3) / energy[best])
    least = [max(FLOORS * each.floor, ROUTINES * each.routine, SEASONS * each.seasonal) for each in monitors]
    size = np.where(np.abs(size) > np.maximum(least, SIGMAS * standard_error), size, 0)
    return [Change(float(each), days[first_indices[index]]) for each, index in zip(size, best, strict=True)]


def _build_candidates(elapsed: Array) -> tuple[Array, list[int]]:
    """Return each step and drift as a column that rises from 0 to 1, and the index of its first day not to learn."""
    last = len(elapsed) - MIN_DAYS_AFTER
    steps, drifts = range(MIN_DAYS_BEFORE["step"], last + 1), range(last)
    shapes = [1.0 * (elapsed >= elapsed[index]) for index in steps]
    shapes += [(elapsed - elapsed[index]).clip(0) / (elapsed[-1] - elapsed[index]) for index in drifts]
    return np.transpose(shapes), [*steps, *(min(max(index, MIN_DAYS_BEFORE["drift"]), last) for index in drifts)]
