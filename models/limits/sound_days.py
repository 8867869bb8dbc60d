"""An engine's earlier sound days, kept as the mean of each signal in each mode and load bin."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.signals import Mask
from watchkeeper.models.limits.nominal import BIN_LOADS

FULL_WEIGHT = 8  # days, after which a bin no longer changes, so that it cannot follow a slow fault
HALF_WEIGHT_HOURS = 2  # a day with this many hours in a bin counts as half a day
RENEWED_WEIGHT = 0.4  # the most that a bin keeps after a rebaseline
MAX_MODES = 12
MEAN_ALLOWANCE = 0.5  # the error of a mean of one day, as a share of the limit for action
SCATTER_SIGMAS = 3.5
SWITCH_MARGIN = 1.4  # times the step that the engine model gives for a blower or a bypass
NEARBY_BINS, SEEN_WEIGHT = 2, 0.4  # on each side, and the weight that each needs to rule out a switch
SLOPE_PRIOR = 0.005  # the spread of two full bins that lie a tenth of the rated power apart
SLOPE_MARGIN = 1.3
WEIGHT, TOTAL, SQUARES, WEATHER = range(4)


class Allowances(NamedTuple):
    """By monitor, on the scale of its limit: what a sound engine may differ by, besides its own scatter."""

    limit: Array
    sign: Array  # of a deviation towards a fault
    is_relative: Mask
    changes_with_mode: Mask
    per_load: Array  # by direction (lower, higher) and monitor, for a whole rated power of extrapolation
    temperatures: Array  # by monitor and load bin, like the next: the engine model's, or 0 for a relative monitor
    switch: Array
    switch_loads: tuple[float, float]


class Estimate(NamedTuple):
    """By monitor and load bin, from the bin that predicts it best. NaN where a monitor has no sound day."""

    level: Array  # the signal over its nominal value if it is relative, and otherwise their difference
    weather: Array  # the mean weather effect in that bin
    allowance: Array
    is_other_mode: Array  # 1 or 0


@dataclass
class SoundDays:
    day_count: NDArray[np.int64]  # by monitor
    sums: dict[str, Array] = field(default_factory=dict)  # by mode: the four sums, by monitor and load bin

    def add_day(self, mode: str, bins: NDArray[np.int64], hours: Array, level: Array, weather: Array) -> None:
        """`hours`, `level` and `weather` are by monitor and row. `hours` is 0 for a row that is not to be learnt."""
        key = f"in {mode}"
        if not hours.any() or (key not in self.sums and len(self.sums) >= MAX_MODES):
            return
        sums = self.sums.setdefault(key, np.zeros((4, len(hours), len(BIN_LOADS))))
        level = np.where(hours > 0, level, 0)
        today = np.array([hours, hours * level, hours * level**2, hours * weather]) @ np.eye(len(BIN_LOADS))[bins]
        sums += today / (today[WEIGHT] + HALF_WEIGHT_HOURS) * (sums[WEIGHT] < FULL_WEIGHT)

    def has_days(self, index: int) -> bool:
        return any(sums[WEIGHT, index].any() for sums in self.sums.values())

    def reduce_weight(self, indices: Sequence[int], max_weight: float = RENEWED_WEIGHT) -> None:
        """Let the next days replace these monitors' means. With a `max_weight` of 0, nothing is kept."""
        self.day_count[indices] = 0
        for sums in self.sums.values():
            sums[:, indices] *= np.minimum(max_weight / (sums[WEIGHT, indices] + 1e-12), 1)

    def estimate_levels(self, mode: str, bins: NDArray[np.int64], allowances: Allowances) -> Estimate:
        """Return the estimate for each of `bins` in `mode`."""
        size = len(self.day_count)
        if not self.sums:
            return Estimate(*np.full((4, size, len(bins)), np.nan))
        sums = np.stack(list(self.sums.values()), axis=2)  # sum, monitor, mode, bin
        weight = sums[WEIGHT]
        mean, squares, weather = sums[TOTAL:] / np.where(weight > 0, weight, np.nan)
        scale = np.where(allowances.is_relative[:, None, None], np.abs(mean) + 1e-9, 1)
        variance = np.nan_to_num((squares - mean**2).clip(0) / scale**2)
        total_weight = weight.sum(axis=(1, 2), keepdims=True) + 1e-12
        pooled = (variance * weight).sum(axis=(1, 2), keepdims=True) / total_weight
        scatter = SCATTER_SIGMAS**2 * (variance * weight + pooled) / (weight + 1)
        limit = allowances.limit[:, None, None]
        own = scatter + (MEAN_ALLOWANCE * limit) ** 2 / (weight + 1e-12)

        # From here on, the axes are monitor, target bin, source mode and source bin.
        distance = BIN_LOADS[bins, None] - BIN_LOADS
        typical = (np.nan_to_num(scale) * weight).sum(axis=(1, 2), keepdims=True) / total_weight
        per_load = _compute_load_slopes(mean / (typical + 1e-12), weight, allowances)
        # Where the model's temperature falls as the load rises, that of a real engine need not.
        fall = (allowances.temperatures[:, None] - allowances.temperatures[:, bins, None]).clip(0) * (distance > 0)
        extrapolation = (per_load.T[:, (distance > 0).astype(int)] * np.abs(distance) + fall) ** 2
        total = (own[:, None] + extrapolation[:, :, None]) + _compute_switch_variance(
            mean, scale, weight, bins, allowances
        )
        is_other_mode = np.array([key != f"in {mode}" for key in self.sums])[:, None]
        penalty = (limit**2 * allowances.changes_with_mode[:, None, None] * is_other_mode)[:, None]
        best = (total + penalty).reshape(size, len(bins), -1).argmin(axis=2)
        monitors, targets = np.arange(size)[:, None], np.arange(len(bins))
        modes, sources = np.divmod(best, len(BIN_LOADS))
        return Estimate(
            level=mean[monitors, modes, sources],
            weather=weather[monitors, modes, sources],
            allowance=np.sqrt(total[monitors, targets, modes, sources]),
            is_other_mode=1.0 * is_other_mode[modes, 0],
        )


def _compute_switch_variance(
    mean: Array, scale: Array, weight: Array, bins: NDArray[np.int64], allowances: Allowances
) -> Array:
    """The allowance for a switch in or beside the target bin, or between it and the source bin.

    Where the target's neighbours have been seen, their difference from it is the step. Otherwise the model's serves.
    """
    nearby = (bins[:, None] + np.arange(-NEARBY_BINS, NEARBY_BINS + 1)).clip(0, len(BIN_LOADS) - 1)
    is_unseen = (weight[..., nearby].min(axis=-1) < SEEN_WEIGHT).transpose(0, 2, 1)
    steps = np.abs(mean[..., nearby] - mean[..., bins, None]) / scale[..., bins, None]
    seen_step = np.fmax.reduce(steps, axis=-1, initial=0).transpose(0, 2, 1)
    (low, high), targets, switch = allowances.switch_loads, BIN_LOADS[bins, None], allowances.switch
    within = np.maximum(seen_step, switch[:, bins, None] * is_unseen) * (switch[:, bins, None] > 0)
    within *= (targets >= low) & (targets <= high)
    between = np.maximum(switch[:, bins, None], switch[:, None]) * (np.minimum(targets, BIN_LOADS) <= high)
    is_target = (targets == BIN_LOADS)[:, None]
    return np.asarray((SWITCH_MARGIN * np.where(is_target, within[..., None], between[:, :, None])) ** 2)


def _compute_load_slopes(level: Array, weight: Array, allowances: Allowances) -> Array:
    """By direction (lower, higher) and monitor: the allowance for a whole rated power of extrapolation.

    It is the catalogue's until the bins show how the engine's curve leaves the model's. Then half of that remains, and
    the slope that they show is added.
    """
    weight = weight.clip(0, 1)
    offsets = BIN_LOADS - (weight @ BIN_LOADS / (weight.sum(axis=2) + 1e-12))[..., None]
    spread = (weight * offsets**2).sum(axis=(1, 2))
    slope = (weight * offsets * np.nan_to_num(level)).sum(axis=(1, 2)) / (spread + SLOPE_PRIOR)
    unknown = np.sqrt(SLOPE_PRIOR / (spread + SLOPE_PRIOR)).clip(0.5)
    return np.asarray(
        allowances.per_load * unknown + SLOPE_MARGIN * (np.array([[-1], [1]]) * allowances.sign * slope).clip(0)
    )
