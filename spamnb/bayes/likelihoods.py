"""The three classic models, as scores of shape (rows, classes) read off a count table.

Each takes logarithms only of the table's rows that the batch touches. Below, n[f, c] is a count,
n[c] its sum over the F features, N[c] the weight of the class's rows, and x a row.

The joint log-likelihood is `log_prior(table.class_weights) + multinomial(table, rows, alpha)`,
and likewise for `bernoulli`. The complement model has no prior.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.counts import CountTable
from spamnb.bayes.logspace import log
from spamnb.bayes.rows import Batch


def log_prior(class_weights: NDArray[Any], alpha: float = 0.0) -> NDArray[Any]:
    """log P(c): -inf for a class not yet seen, and even odds while none has been."""
    weights = np.maximum(class_weights, 0.0) + alpha
    if not weights.any():
        weights = weights + 1.0
    return log(weights / weights.sum())


def multinomial(table: CountTable, rows: Batch, alpha: float) -> NDArray[Any]:
    """log P(x | c) = sum over f of x[f] log((n[f, c] + alpha) / (n[c] + alpha F))."""
    return rows.sum(log_shares(rows.gather(table.counts), table.totals, table.features, alpha))


def complement(table: CountTable, rows: Batch, alpha: float) -> NDArray[Any]:
    """-log P(x | any class but c), by the multinomial model."""
    others = of_other_classes(rows.gather(table.counts))
    return -rows.sum(log_shares(others, of_other_classes(table.totals), table.features, alpha))


def bernoulli(table: CountTable, rows: Batch, alpha: float) -> NDArray[Any]:
    """log P(x | c) for rows of 0 and 1, with p[f, c] = (n[f, c] + alpha) / (N[c] + 2 alpha).

    It is log P(an empty row | c) + sum over the f in x of log(p[f, c] / (1 - p[f, c])).
    """
    present, weights = rows.gather(table.counts), table.class_weights
    odds = (present + alpha) / (np.maximum(weights - present, 0.0) + alpha)
    all_unseen = table.features * np.log1p(-alpha / (weights + 2 * alpha))
    return rows.sum(np.log(odds, out=odds)) + (all_unseen + table.absence_sums(alpha))


def log_shares(
    counts: NDArray[Any], totals: NDArray[Any], features: int, alpha: float
) -> NDArray[Any]:
    """log((counts + alpha) / (totals + alpha features)), in double precision."""
    shares = np.add(counts, alpha, dtype=np.float64)
    shares *= 1 / (totals + alpha * max(features, 1))
    return np.log(shares, out=shares)


def of_other_classes(counts: NDArray[Any]) -> NDArray[Any]:
    """For each class, along the last axis, the sum of all the others."""
    return np.einsum("...c->...", counts)[..., None] - counts
