"""Days until a growing deviation reaches its limit.

The deviation is taken to be zero until some day, and then to grow as a power of the time since. Every
start and power is weighed by how well it fits, so the interval is wide while the shape is still unknown.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from watchkeeper.models.detection.ewma import Array

POWERS = np.array([0.5, 0.75, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.25, 2.5, 3])
POWER_PRIOR = np.array([1, 1, 1.5, 4, 1.5, 2, 2, 2, 2, 1.5, 1, 1])
SIZES = ndtri((np.arange(9) + 0.5) / 9)  # nine equally likely errors of a fitted size
INDEPENDENCE = 0.6  # the share of days that count, since errors carry over from one to the next
TREND_DAYS, TREND_SIGMAS, FEWEST_DAYS = 45, 3, 5
FURTHEST_DAYS = 365
MAX_INTERVAL_DAYS = 3650  # the far end of an interval has no bound where the fitted size may be near zero
BETTER_THAN_A_STEP = 0.75  # growth must leave less than this share of the misfit that a single step does


@dataclass(frozen=True)
class Forecast:
    growing_days: int
    soonest: int  # with `latest`, an 80% interval
    likely: int
    latest: int


def forecast(days: Array, share: Array, hours: Array, opened: int, doubt: float = 0) -> Forecast | None:
    """`share` is each day's deviation over the limit, and `days` counts up to 0, which is today.

    `doubt` is how far a sound engine's share wanders, which no number of days averages away.
    """
    # A short day is noisier, and a fault's size varies a little with load.
    weight = 1 / (1 + 8 / np.maximum(hours, 0.1))
    recent = days > max(opened, -TREND_DAYS)
    if recent.sum() < FEWEST_DAYS or not _rising(days[recent], share[recent], weight[recent]):
        return None
    starts = np.linspace(days[0] - 10, min(opened, days[-FEWEST_DAYS]), 60)[:, None, None]
    shapes = (np.maximum(days - starts, 0) / -starts) ** POWERS[:, None]  # start, power, day; 1 today
    energy, overlap = shapes**2 @ weight, shapes @ (weight * share)
    size = overlap / energy
    misfit = np.maximum(weight @ share**2 - size * overlap, 1e-12)
    since = np.cumsum((weight * share)[::-1]) ** 2 / np.cumsum(weight[::-1])
    if misfit.min() > BETTER_THAN_A_STEP * (weight @ share**2 - since.max()):
        return None
    count = INDEPENDENCE * len(days)
    chance = POWER_PRIOR * (misfit / misfit.min()) ** (-count / 2) / np.sqrt(energy)
    sizes = size[..., None] + np.sqrt(misfit / count / energy + doubt**2)[..., None] * SIZES
    left = -starts * (np.maximum(sizes, 1e-6) ** (-1 / POWERS[:, None]) - 1)
    weights = np.broadcast_to(chance[..., None], left.shape).ravel()
    soonest, likely, latest = np.quantile(left.ravel(), [0.1, 0.5, 0.9], weights=weights, method="inverted_cdf")
    if likely > FURTHEST_DAYS:
        return None
    began = np.average(starts.ravel(), weights=chance.sum(axis=1))
    return Forecast(
        round(-began), *(round(float(np.clip(each, 0, MAX_INTERVAL_DAYS))) for each in (soonest, likely, latest))
    )


def _rising(days: Array, share: Array, weight: Array) -> bool:
    """Whether the slope is clearly above zero, over these days and not clearly stalled in their last third."""

    def slope(part: slice) -> tuple[float, float]:
        centred = days[part] - np.average(days[part], weights=weight[part])
        spread = float(weight[part] @ centred**2)
        return float(weight[part] @ (centred * share[part])) / spread, spread

    whole, spread = slope(slice(None))
    errors = share - np.average(share, weights=weight) - whole * (days - np.average(days, weights=weight))
    late, late_spread = slope(slice(-max(len(days) // 3, FEWEST_DAYS), None))
    noise = np.sqrt(np.mean(np.diff(errors * np.sqrt(weight)) ** 2) / 2)
    stalled = late < whole / 3 and whole - late > TREND_SIGMAS * noise / np.sqrt(late_spread)
    scatter = np.sqrt(weight @ errors**2 / (len(days) - 2))
    return bool(whole > TREND_SIGMAS * scatter / np.sqrt(spread) and not stalled)
