"""Running means and variances by class, and the normal densities that they give."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.batching import slices
from spamnb.bayes.archive import State
from spamnb.bayes.counts import insert_classes
from spamnb.errors import InputError

MAX_VALUE = 1e100  # so that sums of squares stay finite
_BATCH_CELLS = 2**15  # so few that they stay in the cache from one class to the next


def as_measurements(X: NDArray[Any]) -> NDArray[Any]:
    """Floats, where NaN is a missing value."""
    X = X.astype(np.float64, copy=False)
    if np.fmax.reduce(X, axis=None) > MAX_VALUE or np.fmin.reduce(X, axis=None) < -MAX_VALUE:
        raise InputError(f"a value is inf or beyond {MAX_VALUE:g}; give NaN for a missing value")
    return X


@dataclass
class Moments:
    """Three (features, classes) arrays, over the values that were not missing."""

    weights: NDArray[Any]
    means: NDArray[Any]
    squares: NDArray[Any]  # the weighted sum of squared distances from the mean

    @classmethod
    def empty(cls, features: int) -> Self:
        return cls(*np.zeros((3, features, 0)))

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(*state["moments"])

    def to_state(self) -> State:
        return {"moments": np.stack([self.weights, self.means, self.squares])}

    def insert_classes(self, before: NDArray[Any]) -> None:
        self.weights, self.means, self.squares = (
            insert_classes(array, before) for array in (self.weights, self.means, self.squares)
        )

    def add(self, X: NDArray[Any], labels: NDArray[Any], weights: NDArray[Any]) -> None:
        """Merge in each class's rows, by the pairwise update of Chan, Golub and LeVeque."""
        for label in np.bincount(labels, weights).nonzero()[0]:
            rows = (labels == label).nonzero()[0]
            weight, mean, squares = _summarise(X.take(rows, axis=0), weights[rows])
            total = self.weights[:, label] + weight
            share, gap = _ratio(weight, total), mean - self.means[:, label]
            self.squares[:, label] += squares + gap**2 * self.weights[:, label] * share
            self.means[:, label] += gap * share
            self.weights[:, label] = total

    def normals(self, smoothing: float) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The means and variances (features, classes), and which features vary at all.

        A class with no value of a feature takes the mean and variance of all classes together.
        `smoothing` times that variance is added to each class's, so that none is 0.
        """
        total = self.weights.sum(axis=1, keepdims=True)
        mean = _ratio((self.weights * self.means).sum(axis=1, keepdims=True), total)
        squares = self.squares + self.weights * (self.means - mean) ** 2
        variance = _ratio(squares.sum(axis=1, keepdims=True), total)
        seen = self.weights > 0
        variances = np.where(seen, _ratio(self.squares, self.weights), variance)
        variances += max(smoothing, 1e-30) * variance
        # Rounding gives a constant feature a spread of a few parts in 1e16 of its value.
        varies = variance > (1e-13 * mean) ** 2 + MAX_VALUE**-1
        return np.where(seen, self.means, mean), variances, varies[:, 0]

    def log_likelihood(self, X: NDArray[Any], smoothing: float) -> NDArray[Any]:
        """The sum over a row's values of -(log(2 pi variance) + (x - mean)^2 / variance) / 2."""
        means, variances, varies = self.normals(smoothing)
        variances[~varies] = 1.0
        log_scales = varies[:, None] * np.log(2 * np.pi * variances)
        precisions = (varies[:, None] / variances).T.copy()  # (classes, features)
        scores = np.empty((len(X), len(precisions)))
        for rows in slices(len(X), max(1, _BATCH_CELLS // X.shape[1])):
            block, out = X[rows], scores[rows]
            missing = np.isnan(block)
            holes = missing.nonzero()
            out[:] = ~missing @ log_scales
            for label, mean in enumerate(means.T):
                gaps = block - mean
                gaps[holes] = 0.0
                out[:, label] += np.square(gaps, out=gaps) @ precisions[label]
        return -0.5 * scores


def _summarise(X: NDArray[Any], weights: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """The weight, mean and squares of each feature. X is used as scratch space."""
    missing = np.isnan(X)
    np.copyto(X, 0.0, where=missing)
    weight = np.einsum("r,rf->f", weights, ~missing)
    mean = _ratio(weights @ X, weight)
    X -= mean
    np.copyto(X, 0.0, where=missing)
    return weight, mean, weights @ np.square(X, out=X)


def _ratio(top: NDArray[Any], bottom: NDArray[Any]) -> NDArray[Any]:
    """top / bottom, where top is 0 wherever bottom is, and that ratio is 0."""
    return top / np.where(bottom > 0, bottom, 1.0)
