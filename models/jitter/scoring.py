"""The nightly scorer: a probability for each window, and each day's evidence for the diagnosis."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import groupby, pairwise

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from safetensors.torch import load, save
from torch import Tensor

from watchkeeper.models.jitter.network import FILTERS, JitterNet, default_weights
from watchkeeper.models.jitter.periods import LOOK_BACK_DAYS, Baselines, Footing, Version
from watchkeeper.models.jitter.signal import TAPS, Scale, Steps
from watchkeeper.transforms.channels import cylinder_and_sensor
from watchkeeper.transforms.history import History

WINDOW_HOURS, FEWEST_STEPS = 8, 24  # a window ends every hour
POOLED_DAYS = (1, 2, 3, 4, 6, 8)
WINDOW_PRIOR = 0.01  # the chance of jitter in a window before it is seen
CHANCE_ALLOWANCE = 2.5  # times the variance of white noise, which siblings and short filters add to
UNREST_MARGIN = 2  # real sensors have long tails
MUCH_FASTER = 2  # times the baseline's rate
STRETCH = 16_384  # readings convolved at a time, so that the work stays in the processor's cache


@dataclass(frozen=True)
class Scored:
    windows: pl.DataFrame
    days: pl.DataFrame
    calibrations: Mapping[date, bytes] = field(default_factory=dict)  # those that are new, by their first day


@dataclass(frozen=True)
class Calibration:
    """What the healthy days showed."""

    scale: Scale
    unrest: Tensor
    wait_seconds: Tensor  # between their readings

    def to_bytes(self) -> bytes:
        tensors = {**vars(self.scale), "unrest": self.unrest, "wait_seconds": self.wait_seconds}
        return zlib.compress(save(tensors), 1)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Calibration:
        tensors = load(zlib.decompress(stored))
        unrest, wait_seconds = tensors.pop("unrest"), tensors.pop("wait_seconds")
        return cls(Scale(**tensors), unrest, wait_seconds)


def score_days(
    steps: Steps,
    baselines: Mapping[date, Baselines],
    versions: Sequence[Version],
    history: History,
    stored: bytes = b"",
) -> Scored:
    """Score the days that are keys of `baselines`.

    `steps` holds them, the days before, and any healthy days but those of the `stored` calibration.
    """
    days = steps.ts.astype("datetime64[D]")
    for event, last in history.exclusions():
        during = (days >= np.datetime64(event.day)) & (days <= np.datetime64(last))
        for index in range(len(steps.steps)):
            if event.concerns(*cylinder_and_sensor(index + 1)):
                steps.steps[index, torch.from_numpy(during)] = torch.nan

    windows, evidence, calibrations = [], [], {}
    for footing, group in groupby(sorted(baselines), lambda day: Footing.on(day, baselines, versions)):
        first, *rest = group
        reach = np.array([first - timedelta(LOOK_BACK_DAYS), max([first, *rest]) + timedelta(1)], "datetime64[D]")
        start, end = np.searchsorted(days, reach)
        if any(footing.healthy) and end > start:
            network, name = JitterNet.from_bytes(footing.version.weights or default_weights()), footing.version.name
            if stored.startswith(key := footing.key()):
                calibration = Calibration.from_bytes(stored.removeprefix(key))
            else:
                calibration = _calibration(steps, footing.healthy, network)
                calibrations[first] = key + calibration.to_bytes()
            comparable = _at_rate(steps[start:end], float(calibration.wait_seconds))
            scored = score(comparable, calibration.scale, calibration.unrest, network, history)
            windows.append(scored.windows.filter(pl.col("day") >= first).with_columns(model=pl.lit(name)))
            evidence.append(scored.days.filter(pl.col("day") >= first).with_columns(model=pl.lit(name)))
    if not windows:
        return Scored(pl.DataFrame(), pl.DataFrame())
    return Scored(pl.concat(windows), pl.concat(evidence), calibrations)


def _waits(steps: Steps) -> pl.Series:
    """For each reading, the seconds that are usual between two on its day."""
    ts = pl.col("ts")
    return pl.DataFrame({"ts": steps.ts}).select(ts.diff().dt.total_seconds().median().over(ts.dt.date())).to_series()


def _at_rate(steps: Steps, wait_seconds: float) -> Steps:
    """Without the steps of days logged much faster than the baseline, which may have held averages."""
    faster = torch.from_numpy(_waits(steps).to_numpy() * MUCH_FASTER < wait_seconds)
    return replace(steps, steps=steps.steps.masked_fill(faster, torch.nan))


def _calibration(steps: Steps, healthy: Baselines, network: JitterNet) -> Calibration:
    """Each cylinder's scale and unrest, from its own healthy days."""
    days = steps.ts.astype("datetime64[D]")

    def measured(period: tuple[date, ...]) -> list[Tensor]:
        rows = steps[np.isin(days, np.array(period, "datetime64[D]"))]
        starts = np.unique(rows.ts.astype("datetime64[D]"), return_index=True)[1]
        # A step across midnight would depend on whether the day before was read too.
        rows.steps[:, torch.from_numpy(starts)], rows.after_gap[starts] = torch.nan, True
        scale = Scale.of(rows)
        unrest = _unrest(_sums(rows, scale, network, starts), scale, network) if period else scale.step_c.double()
        return [*vars(scale).values(), unrest]

    by_period = {period: measured(period) for period in set(healthy)}
    *scale, unrest = map(
        torch.stack, zip(*([each[n] for each in by_period[period]] for n, period in enumerate(healthy)), strict=True)
    )
    any_healthy = np.isin(days, np.array([day for period in by_period for day in period], "datetime64[D]"))
    wait = _waits(steps[any_healthy]).median()
    return Calibration(Scale(*scale), unrest.nan_to_num(), torch.tensor(wait or 0.0, dtype=torch.float64))


@torch.no_grad()
def _unrest(daily: Tensor, scale: Scale, network: JitterNet) -> Tensor:
    """How much more a cylinder's energy varied between healthy days than white noise would make it."""
    count = daily[..., FILTERS]
    own, siblings = network.excess(daily[..., :FILTERS], count, scale)
    beyond_chance = ((own - siblings) ** 2).mean(-1) - CHANCE_ALLOWANCE * 2 / count.clamp(min=1)
    return UNREST_MARGIN * ((beyond_chance * count).sum(0) / count.sum(0)).clamp(min=0)


@torch.no_grad()
def score(steps: Steps, scale: Scale, unrest: Tensor, network: JitterNet, history: History) -> Scored:
    hour = steps.ts.astype("datetime64[h]")
    starts = np.flatnonzero(np.r_[True, (np.diff(hour).astype(int) > 0) | (np.diff(steps.passage) > 0)])
    sums = _sums(steps, scale, network, starts)
    network.double()

    def judge(total: Tensor) -> Tensor:
        count = total[..., FILTERS]
        return network.log_odds(total[..., :FILTERS], count * (count >= FEWEST_STEPS), scale, unrest)

    ends = np.r_[starts[1:], len(hour)] - 1
    hour, passage = hour[starts], steps.passage[starts]

    total, first = torch.zeros_like(sums), np.arange(len(starts))
    for back in range(WINDOW_HOURS):
        other = np.maximum(np.arange(len(starts)) - back, 0)
        inside = (np.arange(len(starts)) >= back) & (passage[other] == passage)
        inside &= (hour - hour[other]).astype(int) < WINDOW_HOURS
        total += sums[torch.from_numpy(other)] * torch.from_numpy(inside)[:, None, None]
        first = np.where(inside, other, first)
    odds = judge(total) + np.log(WINDOW_PRIOR / (1 - WINDOW_PRIOR))
    day = hour.astype("datetime64[D]")
    windows = _long(
        {"day": day, "window_start": steps.ts[starts[first]], "window_end": steps.ts[ends]}, probability=odds.sigmoid()
    )
    return Scored(windows, _daily_evidence(sums, day, scale, judge, history))


@torch.no_grad()
def _sums(steps: Steps, scale: Scale, network: JitterNet, starts: NDArray[np.int64]) -> Tensor:
    """From each start to the next, by cylinder: each filter's energy, the count of steps, and their squares."""
    # Blanks after each gap keep a filter from reaching across it.
    place = np.arange(len(steps.ts)) + (TAPS - 1) * (1 + steps.after_gap.cumsum())
    spaced = torch.full((len(steps.steps), int(place[-1]) + 1), torch.nan)
    spaced[:, torch.from_numpy(place)] = steps.steps
    edges = np.r_[place[starts], place[-1] + 1]
    cuts = [*np.unique(np.searchsorted(edges[:-1], np.arange(0, edges[-2] + 1, STRETCH))), len(starts)]
    sums = []
    for first, last in pairwise(cuts):
        stretch = spaced[:, edges[first] - TAPS + 1 : edges[last]]
        own = stretch[:, None, TAPS - 1 :]
        present = ~own.isnan()
        parts = torch.cat([network.energy(stretch, scale) * present, present, own.nan_to_num() ** 2], dim=1)
        sums.append(np.add.reduceat(parts.numpy(), edges[first:last] - edges[first], axis=-1, dtype=np.float64))
    return torch.from_numpy(np.concatenate(sums, axis=-1)).permute(2, 0, 1).contiguous()


def _daily_evidence(
    hourly: Tensor, day: NDArray[np.datetime64], scale: Scale, judge: Callable[[Tensor], Tensor], history: History
) -> pl.DataFrame:
    """Jitter may have begun on any of the last few days at sea. Each reading is pooled once for each such start."""
    days, starts = np.unique(day, return_index=True)
    sums = torch.from_numpy(np.add.reduceat(hourly.numpy(), starts))
    reach = np.tile((days - np.timedelta64(LOOK_BACK_DAYS - 1, "D"))[:, None], (1, sums.shape[1]))
    for event in history.events:
        if event.event == "maintenance":
            after = days >= np.datetime64(event.day)
            done = np.minimum(days[after], np.datetime64(event.day + timedelta(1)))[:, None]
            cells = np.ix_(after, np.array([event.concerns(*cylinder_and_sensor(n + 1)) for n in range(sums.shape[1])]))
            reach[cells] = np.maximum(reach[cells], done)
    total, pooled = torch.zeros_like(sums), []
    for back in range(POOLED_DAYS[-1]):
        other = np.arange(len(days)) - back
        inside = (other >= 0)[:, None] & (days[other.clip(0), None] >= reach)
        total = total + sums[torch.from_numpy(other.clip(0))] * torch.from_numpy(inside)[..., None]
        if back + 1 in POOLED_DAYS:
            pooled.append(total)
    odds = judge(torch.cat(pooled)).unflatten(0, (len(pooled), -1))
    return _long(
        {"day": days},
        log_odds=odds.logsumexp(0) - np.log(len(POOLED_DAYS)),
        day_log_odds=odds[0],
        readings=sums[..., FILTERS],
        noise_c=(sums[..., FILTERS + 1] / sums[..., FILTERS] / 2).sqrt(),
        healthy_noise_c=scale.noise_c.double().expand_as(odds[0]),
    )


def _long(keys: dict[str, NDArray[np.datetime64]], **values: Tensor) -> pl.DataFrame:
    """One row for each key and cylinder that could be judged."""
    rows, cylinders = next(iter(values.values())).shape
    columns = {name: each.repeat(cylinders) for name, each in keys.items()} | {
        "cylinder": np.tile(np.arange(1, cylinders + 1, dtype=np.int32), rows),
        **{name: each.numpy().ravel().round(6) for name, each in values.items()},
    }
    return pl.DataFrame(columns).drop_nans()
