"""Arithmetic on probabilities that are kept as logarithms."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def logistic(log_odds: ArrayLike) -> NDArray[Any]:
    """1 / (1 + exp(-log_odds)), without overflow."""
    return np.exp(-np.logaddexp(0.0, np.negative(log_odds)))
