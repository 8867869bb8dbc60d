"""What the CNN sees: the steps between unsmoothed readings, in units of the vessel's own healthy steps."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch import Tensor

TAPS = 32  # the length of a filter, in readings
LONGEST_STEP_MINUTES = 15
CLIP = 4.0  # in healthy steps: a spike that cleaning left counts for no more than this
FEWEST_HEALTHY_STEPS = 1000


@dataclass(frozen=True)
class Steps:
    """A vessel's steady readings, in time order."""

    ts: NDArray[np.datetime64]
    passage: NDArray[np.int64]  # counts up at each stop
    after_gap: NDArray[np.bool_]
    temperatures: Tensor  # cylinder, reading
    steps: Tensor  # likewise; NaN where there is none

    @classmethod
    def of(cls, minutes: pl.DataFrame, channels: list[str]) -> Steps:
        """From rows with `ts`, `resumed` (the engine stopped or the log broke off before it) and the channels."""
        gap = (pl.col("ts").diff() > pl.duration(minutes=LONGEST_STEP_MINUTES)).fill_null(True) | pl.col("resumed")
        minutes = minutes.with_columns(pl.col(channels).cast(pl.Float32), gap=gap)
        # A lone missing cell repeats the one before, so the steps around it still add up.
        filled = (pl.coalesce(name, pl.when(~pl.col("gap")).then(pl.col(name).shift())) for name in channels)
        steps = minutes.select(pl.when(~pl.col("gap")).then(each.diff()) for each in filled)
        return cls(
            minutes["ts"].to_numpy(),
            minutes["resumed"].to_numpy().cumsum(),
            minutes["gap"].to_numpy(),
            torch.from_numpy(minutes.select(channels).to_numpy(writable=True).T),
            torch.from_numpy(steps.to_numpy(writable=True).T),
        )

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Steps:
        return Steps(*(array[..., rows] for array in vars(self).values()))


def against_siblings(steps: Tensor) -> Tensor:
    """From (..., cylinder, step) to (..., cylinder, 2, step): own minus the siblings' mean, and that mean.

    Load and weather move all cylinders alike, so they cancel in the first. The second lets a filter
    take back the siblings' noise, at the frequencies where there is nothing to cancel.
    """
    present = ~steps.isnan()
    own = steps.nan_to_num()
    others = present.sum(-2, keepdim=True, dtype=own.dtype) - present.to(own.dtype)
    siblings = (own.sum(-2, keepdim=True) - own) / others.clamp(min=1)
    return torch.stack([(own - siblings) * present, siblings * present], dim=-2)


@dataclass(frozen=True)
class Scale:
    """A vessel's healthy behaviour, by cylinder. It holds for any network. NaN where it is unknown."""

    step_c: Tensor  # the usual size of a step against the siblings
    noise_c: Tensor  # the sensor's white noise
    spread_c: Tensor  # the temperature's standard deviation
    covariance: Tensor  # of the inputs under one filter, from which any filter's healthy energy follows

    @classmethod
    def of(cls, healthy: Steps) -> Scale:
        pair, count = against_siblings(healthy.steps), (~healthy.steps.isnan()).sum(-1)
        known = torch.where(count >= FEWEST_HEALTHY_STEPS, count, torch.nan)
        squares = pair[:, 0] ** 2
        step = (squares.sum(-1) / known).sqrt()
        for _ in range(2):
            step = (squares.minimum((CLIP * step[:, None]) ** 2).sum(-1) / known).sqrt().clamp(min=0.01)
        inputs = (pair / step[:, None, None]).clamp(-CLIP, CLIP).nan_to_num().double()
        padded, size = torch.nn.functional.pad(inputs, (0, TAPS)), inputs.shape[-1]
        by_lag = torch.stack([inputs @ padded[..., lag : lag + size].mT for lag in range(TAPS)], dim=-1)
        by_lag = torch.cat([by_lag.transpose(1, 2).flip(-1)[..., :-1], by_lag], dim=-1)
        lag = torch.arange(TAPS) - torch.arange(TAPS)[:, None] + TAPS - 1
        covariance = by_lag[..., lag].transpose(2, 3).reshape(-1, 2 * TAPS, 2 * TAPS) / known[:, None, None]
        centred = healthy.temperatures - healthy.temperatures.nanmean(-1, keepdim=True)
        noise = ((healthy.steps**2).nansum(-1) / known / 2).sqrt()
        return cls(step, noise, (centred**2).nanmean(-1).sqrt(), covariance.float())

    def inputs(self, steps: Tensor) -> Tensor:
        return (against_siblings(steps) / self.step_c[..., None, None]).clamp_(-CLIP, CLIP).nan_to_num_()

    def to(self, device: torch.device) -> Scale:
        return Scale(*(each.to(device) for each in vars(self).values()))
