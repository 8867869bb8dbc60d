"""The paper's EWMA (equations 4 to 6), for many charts at once. A missing point leaves a chart as it was."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
MAX_LOG_DECAY = 600  # over the points that are taken at a time, so that the inverse of the decay stays finite


def ewma(residuals: Array, smoothing: Array, start: Array) -> Array:
    """q = λ·r + (1 − λ)·q along each row, with one λ and one starting value a row."""
    paths, log_keep = [], np.log1p(-smoothing)[:, None]
    point_count = max(int(MAX_LOG_DECAY / max(-log_keep.min(), 1)), 1)
    for first in range(0, residuals.shape[1], point_count):
        stretch = residuals[:, first : first + point_count]
        known = ~np.isnan(stretch)
        decay = np.exp(known.cumsum(axis=1) * log_keep)
        added = np.where(known, stretch, 0) * smoothing[:, None] / decay
        paths.append(decay * (start[:, None] + added.cumsum(axis=1)))
        start = paths[-1][:, -1]
    return np.concatenate(paths, axis=1)
