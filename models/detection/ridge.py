"""Ridge regression that goes on learning how signals answer to load and weather, without learning a fault.

    signal = curve(load, weather) + level(day) + the day's own error + noise

The level is zero in the baseline, and a random walk after it. It takes up whatever changes slowly with time, and is
left out of predictions, so a fault stays in the residual while a new load or season is learnt.

Ridge is the Bayesian fit for a normal prior, so the model knows how unsure it is. Signals are given in units of the
noise of a day's mean, and all priors are in those units.
"""

from collections.abc import Sequence
from copy import copy
from itertools import pairwise, product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgeqrf
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import ridge_regression

from watchkeeper.models.detection.ewma import Array
from watchkeeper.models.detection.features import Features
from watchkeeper.models.detection.scale import median

DAY_ERROR = 0.85  # errors drift together for hours, so most of a day's noise is shared by all its rows
WANDER = 0.4  # the level's step from one day to the next
BASELINE_DOUBT = 0.2  # of the level, on the baseline's last day
SURPRISE = 2.5  # standard deviations, beyond which a day is taken to show a jump in the level
STRAY = 12  # a row that is this far from what was expected of it counts for a quarter
MOST_DISCOUNT = 15  # of a row near a corner
LEVELS = 2  # its height, and its slope with load, since a fault's size varies with load


class DriftingRidge(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """One fit for several signals. `Features` says what X holds, and what `curvature` and `corner` mean.

    `reference` has the coefficients to shrink towards, or else zero.
    """

    coef_: Array  # by feature and signal
    level_: Array
    sigma_: Array  # the covariance of both, which all signals share

    def __init__(
        self,
        degrees: Sequence[int] = (5,),
        alphas: Sequence[float] = (1.0,),
        folds: int = 5,
        curvature: float = 2000.0,
        corner: float = 15.0,
        reference: Array | None = None,
    ) -> None:
        self.degrees, self.alphas, self.folds = degrees, alphas, folds
        self.curvature, self.corner, self.reference = curvature, corner, reference

    def fit(self, X: Array, y: Array, sample_weight: Array, days: NDArray[np.int64]) -> Self:
        """From healthy days, in order. The degree and α are cross-validated over unbroken stretches of them."""
        self.fit_predict(X, y, sample_weight, days)
        return self

    def fit_predict(self, X: Array, y: Array, sample_weight: Array, days: NDArray[np.int64]) -> tuple[Array, Array]:
        """Fit, and give each row's prediction and its standard deviation from a model that did not see its stretch."""
        self._begin(X.shape[1], np.zeros(y.shape[1]), level_doubt=BASELINE_DOUBT)
        features, day = self._features(X), np.unique(days, return_inverse=True)[1]
        fold = day * self.folds // (day.max() + 1)
        table = np.hstack([features, y - features @ self.coef_])
        for settled in (False, True):  # the first round finds the corners, near which rows count for less
            weight = self._weight(X, sample_weight)
            weighted = np.concatenate([_weighted(table[rows], weight[rows]) for rows in _each(day)])
            parts = [_compressed(weighted[rows]) for rows in _each(fold)]
            for _ in range(3):
                self.coef_ = self._solve(np.vstack(parts), self._scales())[0] + self._reference
                self.corners_ = self._features.corners(self.coef_ - self._reference)
                self.support_ = self._features.support(X, sample_weight) * settled
        self.degree_, self.alpha_ = min(product(self.degrees, self.alphas), key=lambda each: self._loss(parts, *each))
        predicted, std = np.empty((2, *y.shape))
        for index, rows in enumerate(_each(fold)):
            self.support_ = self._features.support(np.delete(X, rows, axis=0), np.delete(sample_weight, rows))
            self._refit(self._with_level(parts[:index] + parts[index + 1 :]))
            predicted[rows], std[rows] = self.predict(X[rows], return_std=True)
        self.support_ = self._features.support(X, sample_weight)
        self.rows_ = self._with_level(parts)
        self._refit(self.rows_)
        return predicted, std

    def partial_fit(self, X: Array, y: Array, sample_weight: Array) -> Self:
        """Refit with one more day, healthy or not."""
        size = len(self.coef_)
        terms = np.concatenate([self._features(X), self._features.levels(X)], axis=1)
        weight = self._weight(X, sample_weight)
        error = y - terms @ np.concatenate([self.coef_, self.level_])
        variance = self._variance(terms) + (1 / weight.sum() + DAY_ERROR**2)
        share = weight / variance / (weight / variance).sum()
        surprise = np.abs(share @ error).max()
        step = np.sqrt(WANDER**2 + max(surprise**2 - SURPRISE**2 * (share @ variance), 0))
        # A passing event, or a fault that has just leapt, must not bend the curve.
        strays = np.abs(error - median(error)).max(axis=1) ** 2 / variance + surprise**2
        weight = weight / (1 + strays / STRAY**2) ** 2
        today = _weighted(np.concatenate([terms, y - terms[:, :size] @ self._reference], axis=1), weight)
        # Yesterday's level is tied to today's by the step, and then eliminated, as in a square-root Kalman filter.
        past, level = len(self.rows_), slice(LEVELS + size, 2 * LEVELS + size)
        rows = np.zeros((past + LEVELS + len(today), LEVELS + today.shape[1]), order="F")
        rows[:past, LEVELS:], rows[past + LEVELS :, LEVELS:] = self.rows_, today
        rows[:past, :LEVELS], rows[:past, level] = rows[:past, level].copy(), 0
        tie = rows[past : past + LEVELS]
        tie[:, :LEVELS], tie[:, level] = -np.eye(LEVELS) / step, np.eye(LEVELS) / step
        self.rows_ = _compressed(rows)[LEVELS : level.stop, LEVELS:]
        self._refit(self.rows_)
        self.corners_ = self._features.corners(self.coef_ - self._reference)
        self.support_ = self.support_ + self._features.support(X, sample_weight)
        return self

    def predict(self, X: Array, return_std: bool = False) -> Any:
        """What a healthy engine would show, and how far that may be wrong."""
        features = self._features(X)
        if not return_std:
            return features @ self.coef_
        variance = self._variance(features) + self._features.variance_at_edges(X, self.support_)
        variance = variance[:, None] + self._features.variance_near_corners(X, self.corners_)
        return features @ self.coef_, np.sqrt(variance)

    def looks_switched(self, X: Array, jump: Array) -> NDArray[np.bool_]:
        """The rows whose signals have jumped as they do across a corner nearby. `jump` may have gaps."""
        steps = self._features.across_switches(X, self.coef_, self.support_)
        return np.asarray(np.nansum((jump - steps) ** 2, axis=2).min(axis=0) < np.nansum(jump**2, axis=1) / 3)

    def for_new_mode(self, level: Array) -> DriftingRidge:
        """A model that has seen nothing, with these curves as its reference and its signals at this level."""
        new: DriftingRidge = clone(self).set_params(
            degrees=(self.degree_,), alphas=(self.alpha_,), reference=self.coef_
        )
        new._begin(self.n_features_in_, level, level_doubt=1)
        new._refit(new.rows_)
        return new

    def for_signals(self, kept: NDArray[np.bool_]) -> DriftingRidge:
        """The same fit, of only some of its signals."""
        part = copy(self)
        part.coef_, part.level_, part.corners_ = self.coef_[:, kept], self.level_[:, kept], self.corners_[:, kept]
        part.reference = self._reference[:, kept]
        part.rows_ = self.rows_[:, np.append(np.ones(self.rows_.shape[1] - len(kept), bool), kept)]
        return part

    @property
    def _features(self) -> Features:
        return Features(self.n_features_in_, self.curvature, self.corner)

    @property
    def _reference(self) -> Array:
        return np.zeros(self.coef_.shape) if self.reference is None else self.reference

    def _begin(self, predictors: int, level: Array, level_doubt: float) -> None:
        self.n_features_in_, self.degree_, self.alpha_ = predictors, max(self.degrees), float(np.median(self.alphas))
        self.coef_ = np.zeros((self._features.size, len(level))) if self.reference is None else self.reference
        self.corners_ = self._features.corners(0 * self.coef_)
        self.support_ = self._features.support(np.zeros((0, predictors)), np.zeros(0))
        # All that was ever learnt is kept as a few rows, of features, levels and signals, that give the same fit.
        self.rows_ = np.hstack([np.zeros((LEVELS, len(self.coef_))), np.eye(LEVELS), [level, 0 * level]]) / level_doubt

    def _with_level(self, parts: list[Array]) -> Array:
        rows = np.insert(np.vstack(parts), [len(self.coef_)] * LEVELS, 0, axis=1)
        return _compressed(np.vstack([rows, self.rows_]))

    def _scales(self, degree: int | None = None, alpha: float | None = None) -> Array:
        """Each coefficient's standard deviation before any data."""
        return self._features.scales(degree or self.degree_, alpha or self.alpha_, self.corners_, self.support_)

    def _refit(self, rows: Array) -> None:
        scales = np.append(self._scales(), np.full(LEVELS, 1e4))  # the level is held by its own rows
        solution, scaled = self._solve(rows, scales)
        self.coef_, self.level_ = solution[:-LEVELS] + self._reference, solution[-LEVELS:]
        self.sigma_ = np.linalg.inv(scaled.T @ scaled + np.eye(len(scales))) * np.outer(scales, scales)

    @staticmethod
    def _solve(rows: Array, scales: Array) -> tuple[Array, Array]:
        scaled, targets = rows[:, : len(scales)] * scales, rows[:, len(scales) :]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            solution = ridge_regression(scaled, targets, alpha=1.0, solver="cholesky", check_input=False)
        return solution.reshape(-1, len(scales)).T * scales[:, None], scaled

    def _loss(self, parts: list[Array], degree: int, alpha: float) -> float:
        scales, loss = self._scales(degree, alpha), 0.0
        for index, held_out in enumerate(parts):
            coefficients = self._solve(np.vstack(parts[:index] + parts[index + 1 :]), scales)[0]
            loss += np.sum((held_out[:, : len(scales)] @ coefficients - held_out[:, len(scales) :]) ** 2)
        return loss

    def _weight(self, X: Array, sample_weight: Array) -> Array:
        """Rows near a corner count for less, but still for enough to undo one that was found by mistake."""
        variance = self._features.variance_near_corners(X, self.corners_).mean(axis=1)
        return np.asarray(sample_weight / (1 + np.minimum(variance, MOST_DISCOUNT)))

    def _variance(self, features: Array) -> Array:
        size = features.shape[1]
        return np.asarray(np.vecdot(features @ self.sigma_[:size, :size], features).clip(0.0))


def _each(group: NDArray[np.int64]) -> list[slice]:
    """The groups must be in order."""
    return [slice(*ends) for ends in pairwise([*np.unique(group, return_index=True)[1], len(group)])]


def _weighted(table: Array, weight: Array) -> Array:
    """One day's rows with independent errors: part of their mean is taken out, as for a random effect."""
    total = weight.sum()
    share = 1 - 1 / np.sqrt(1 + DAY_ERROR**2 * total)
    return np.asarray((table - share / total * weight @ table) * np.sqrt(weight)[:, None])


def _compressed(rows: Array) -> Array:
    """The R of their QR decomposition. scipy's `qr` takes longer to check so small a matrix than to decompose it."""
    return np.asarray(np.triu(dgeqrf(rows)[0][: rows.shape[1]]))
