"""The Bernoulli model's sum over the whole vocabulary, updated in time linear in a batch.

In a class of weight N, with n[f] the weight of its rows that hold feature f, the model needs

    sum over all f of log(1 - n[f] / (N + alpha))

Every term changes whenever N does. But nearly all features are rare, and for those the series
log(1 - x) = -(x + x^2/2 + x^3/3 + ...) needs only the sums of n[f]^k, which do not depend on N.
The common features are summed one by one: at most 16 times as many as an average row holds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

RARE = 1 / 16  # a rare feature is in at most this share of the class's rows
ORDERS = np.arange(1.0, 13.0)  # the terms left out are under 2e-13 a feature, even at 2 * RARE


class AbsenceSum:
    """The sum for one class. Each method takes the class's counts (features,) as they are now."""

    def __init__(self, counts: NDArray[Any], weight: float) -> None:
        self._common = (counts != 0).nonzero()[0]  # after `settle`, just those above the limit
        self._limit = 0.0
        self._power_sums = np.zeros(len(ORDERS))  # of all the other features
        self.settle(counts, weight)

    def value(self, counts: NDArray[Any], weight: float, alpha: float) -> float:
        scale = weight + alpha
        absent = np.maximum(weight - counts[self._common].astype(np.float64), 0.0) + alpha
        series = self._power_sums @ (scale**-ORDERS / ORDERS)
        return np.log(absent / scale).sum() - series

    def holds_at(self, weight: float) -> bool:
        """Whether the series is still accurate once the class has shrunk to this weight."""
        return self._limit <= 2 * RARE * weight

    def release(self, counts: NDArray[Any], features: NDArray[Any]) -> None:
        """Take these distinct features out of the series, before their counts change."""
        current = counts[features]
        rare = current <= self._limit
        self._power_sums -= _power_sums(current[rare])
        self._common = np.concatenate([self._common, features[rare]])

    def settle(self, counts: NDArray[Any], weight: float) -> None:
        """Move the features that are rare now into the series."""
        self._limit = max(self._limit, RARE * float(weight))
        current = counts[self._common]
        rare = current <= self._limit
        self._power_sums += _power_sums(current[rare])
        self._common = self._common[~rare]


def _power_sums(counts: NDArray[Any]) -> NDArray[Any]:
    powers = np.empty((len(ORDERS), len(counts)))
    powers[0], known = counts, 1
    while len(higher := powers[known : 2 * known]):
        np.multiply(powers[: len(higher)], powers[known - 1], out=higher)
        known *= 2
    return powers.sum(axis=1)
