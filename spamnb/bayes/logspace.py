"""Arithmetic on probabilities that are kept as logarithms."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def logistic(log_odds: ArrayLike) -> NDArray[Any]:
    """1 / (1 + exp(-log_odds)), without overflow."""
    return np.exp(-np.logaddexp(0.0, np.negative(log_odds)))


def log(probabilities: ArrayLike) -> NDArray[Any]:
    """The logarithm, where that of 0 is -inf and no cause for a warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def log_sum_exp(logs: NDArray[Any]) -> NDArray[Any]:
    """log(sum(exp(logs))) of each row, without overflow: (rows, classes) to (rows,)."""
    shift = np.nan_to_num(_largest(logs), neginf=0.0)
    return shift + log(np.einsum("rc->r", np.exp(logs - shift[:, None])))


def softmax(logs: NDArray[Any]) -> NDArray[Any]:
    """exp(logs), with each row scaled to sum to 1. A row needs one finite entry."""
    shares = np.exp(logs - _largest(logs)[:, None])
    shares /= np.einsum("rc->r", shares)[:, None]
    return shares


def _largest(logs: NDArray[Any]) -> NDArray[Any]:
    """Each row's maximum. Along short rows, `max` and `sum` are slow: hence this, and einsum."""
    return np.asfortranarray(logs).max(axis=1)
