"""Which of the air path's tests wander together on one engine, as the barometer or a shaft generator makes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.monitors import Monitor

RECENT_DAYS = 10  # a day is compared with the mean of about this many before it, so that slow drift does not count
MEMORY_DAYS = 150
PRIOR_DAYS = 8  # the weight of the assumption that they are independent
ODD_DAY = 3  # times the noise. A day that is further out counts as if it were only this far.


@dataclass
class Correlation:
    members: NDArray[np.int64]  # among the engine's monitors
    recent: Array
    products: Array
    days: Array  # by member

    @classmethod
    def blank(cls, monitors: Sequence[Monitor]) -> Correlation:
        members = np.flatnonzero([each.in_air_path for each in monitors])
        return cls(members, np.zeros(len(members)), np.zeros((len(members),) * 2), np.zeros(len(members)))

    def add(self, residuals: Array) -> None:
        """One healthy day's mean residual of each monitor, over its noise, or NaN."""
        known = np.isfinite(residuals[self.members])
        if known.any():
            change = np.where(known, residuals[self.members] - self.recent, 0)
            self.recent = self.recent + change / RECENT_DAYS
            change = change / max(np.abs(change).max() / ODD_DAY, 1)
            self.products = self.products * (1 - 1 / MEMORY_DAYS) + np.outer(change, change)
            self.days = self.days * (1 - 1 / MEMORY_DAYS) + known

    def matrix(self) -> Array:
        scale = np.sqrt(self.days / (self.days + PRIOR_DAYS) / (np.diag(self.products) + 1e-12))
        matrix = self.products * np.outer(scale, scale)
        np.fill_diagonal(matrix, 1)
        return np.asarray(matrix)
