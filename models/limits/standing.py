"""Levels that have been past a rule of thumb since an engine's first days."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.scale import compute_weighted_means
from watchkeeper.models.detection.signals import Mask

RELEASE_SHARE = 0.7  # of a rule: a standing level must fall under this before it counts as absent
SIGNS = np.array([1, -1])[:, None, None]  # by direction, for arrays by direction, monitor and row


class StandingDay(NamedTuple):
    alert_rows: Mask  # by monitor and row: the readings of a standing level that may still hold an alert open
    has_recovered: Mask  # by monitor: the level has gone after a repair, so the days before are no baseline


@dataclass
class StandingLevels:
    """By monitor."""

    level: Array  # on the latest day that showed it, or 0 where there is none
    is_tracked: Mask  # False after a rebaseline or a repair, and once the monitor has a model and no such level
    may_alert: Mask  # False once the level has been absent, as at another load, so that it alerts only once

    @classmethod
    def create_blank(cls, size: int) -> StandingLevels:
        return cls(np.zeros(size), np.ones(size, bool), np.ones(size, bool))

    def accept_levels(self, indices: list[int]) -> None:
        self.level[indices], self.is_tracked[indices] = 0, False

    def track_day(self, rules: Array, measured: Array, hours: Array, has_changed: Mask, has_model: Mask) -> StandingDay:
        """`hours` is each row's steady running, and `has_changed` marks a signal that is far from its earlier days."""
        had_level, hours = self.level != 0, hours * ~np.isnan(measured)
        self.is_tracked &= had_level | ~has_model
        bounds = rules * np.where(had_level, RELEASE_SHARE, 1)[:, None]
        is_past = (SIGNS * (measured - bounds) > 0).any(axis=0) & (hours > 0) & self.is_tracked[:, None]
        past_hours, total_hours = (hours * is_past).sum(axis=1), hours.sum(axis=1)
        is_present = (past_hours > 0) & (2 * past_hours >= total_hours)
        is_absent = had_level & (total_hours > 0) & ~is_present
        # A level that the earlier days did not have is a change, which the charts and the limit for action judge.
        is_present &= had_level | ~has_changed
        self.level = np.where(is_present, compute_weighted_means(measured, hours * is_past), self.level)
        self.may_alert &= ~is_absent
        has_recovered = is_absent & has_changed
        self.accept_levels(np.flatnonzero(has_recovered).tolist())
        return StandingDay(is_past & (is_present & self.may_alert)[:, None], has_recovered)
