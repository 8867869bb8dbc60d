"""All of one engine's models. Monitors share a fit for as long as they are measured at the same times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.expected import Expectation
from watchkeeper.models.detection.monitors import Monitor
from watchkeeper.models.detection.signals import Blocks, Mask

SAME_TIMES = 0.85  # the share of their blocks that monitors must have in common
MOST_MISSED_DAYS = 2  # a monitor that is silent for longer leaves its shared fit, so that the others can learn


def sharing(due: list[int], monitors: Sequence[Monitor], known: Mask) -> Iterator[list[int]]:
    """The monitors in groups that can share a fit, given the blocks in which each was measured."""

    def form(index: int) -> object:
        return monitors[index].predictors, monitors[index].first, monitors[index].kind == "siblings"

    while due:
        members = due[:1]
        for index in due[1:]:
            together = known[[*members, index]]
            if form(index) == form(due[0]) and together.all(axis=0).sum() >= SAME_TIMES * together.any(axis=0).sum():
                members.append(index)
        yield members
        due = [index for index in due if index not in members]


@dataclass
class Expectations:
    fits: list[Expectation] = field(default_factory=list)

    def forget(self, members: Sequence[int]) -> None:
        kept = ((each, ~np.isin(each.members, members)) for each in self.fits)
        self.fits = [each.of_members(stay) for each, stay in kept if stay.any()]

    def get_modelled(self, monitor_count: int) -> Mask:
        """By monitor, whether it has a model."""
        found = np.zeros(monitor_count, bool)
        for each in self.fits:
            found[each.members] = True
        return found

    def predict(self, blocks: Blocks) -> tuple[Array, Array]:
        """By monitor and block, and NaN where there is no model or it lacks a predictor."""
        expected, doubt = np.full((2, *blocks.logged.shape), np.nan)
        for each in self.fits:
            expected[each.members], doubt[each.members] = each.predict(blocks)
        return expected, doubt

    def switched(self, blocks: Blocks, jump: Array) -> Mask:
        switched = np.zeros(jump.shape, bool)
        for each in self.fits:
            switched[each.members] = each.switched(blocks, jump[each.members])
        return switched

    def learn(self, blocks: Blocks, measured: Array, deviation: Array) -> list[int]:
        """Refit with one more day, with the slow charts at `deviation`. Returns the monitors that learnt from it."""
        fits = []
        for each in self.fits:
            count = (~np.isnan(measured[each.members])).sum(axis=1)
            each.missed_days = (each.missed_days + 1) * (2 * count < count.max())
            leaving = each.missed_days > MOST_MISSED_DAYS
            fits += [each.of_members(~leaving), each.of_members(leaving)] if leaving.any() else [each]
        self.fits = fits
        return [
            index
            for each in fits
            if each.learn(blocks, measured[each.members], deviation[each.members])
            for index in each.members.tolist()
        ]

    def described(self, blocks: Blocks) -> dict[str, NDArray[np.generic]]:
        """By monitor, the models that are about to judge a day. A degree of 0 means none."""
        size = len(blocks.logged)
        degree, alpha, predictors = np.zeros(size, np.int32), np.zeros(size), np.full(size, "", object)
        for each in self.fits:
            ridge = each.ridges[each.latest]
            degree[each.members], alpha[each.members] = ridge.degree_, ridge.alpha_
            predictors[each.members] = ", ".join(each.in_use(blocks))
        return {"degree": degree, "alpha": alpha, "predictors": predictors.astype(str)}
