"""The distributions that a mixture's components can have.

Each turns X into a matrix of counts, on which its log-density is linear. Its parameters are one
(features, components) array of probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from spamnb.bayes import validation
from spamnb.bayes.bernoulli import presence
from spamnb.bayes.columns import Table, distinct
from spamnb.errors import InputError


@dataclass(frozen=True)
class Binomial:
    """Each feature counts the successes in the same number of trials."""

    trials: int

    def counts(self, X: Any) -> Any:
        validation.check_values(X, most=self.trials)
        return X

    def estimate(self, counts: NDArray[Any], weights: NDArray[Any], alpha: float) -> NDArray[Any]:
        """The probabilities, from each component's counts and the weight of its rows."""
        return self.tidy((counts + alpha) / (self.trials * weights + 2 * alpha))

    def tidy(self, probabilities: NDArray[Any]) -> NDArray[Any]:
        """Clip the probabilities away from 0 and 1."""
        return probabilities.clip(1e-300, 1 - 1e-15)

    def log_density(self, X: Any, p: NDArray[Any]) -> NDArray[Any]:
        """The sum over features of x log p + (trials - x) log(1 - p): (rows, components)."""
        failure = np.log1p(-p)
        return X @ (np.log(p) - failure) + self.trials * failure.sum(axis=0)

    def log_orderings(self, X: Any) -> NDArray[Any]:
        """Each row's log binomial coefficients, which are the same for every component."""
        n = self.trials
        return _row_sums(X, lambda x: _log_factorial(n) - _log_factorial(x) - _log_factorial(n - x))

    def log_prior(self, p: NDArray[Any], alpha: float) -> float:
        return alpha * np.log(p * (1 - p)).sum()


@dataclass(frozen=True)
class Bernoulli(Binomial):
    """Each feature is present, which is any value above 0, or absent."""

    trials: int = 1

    def counts(self, X: Any) -> Any:
        return presence(X, 0.0).astype(np.float64, copy=False)

    def log_orderings(self, X: Any) -> NDArray[Any]:
        return np.zeros(X.shape[0])


@dataclass(frozen=True)
class Multinomial:
    """A row counts draws from one distribution over the features."""

    def counts(self, X: Any) -> Any:
        validation.check_values(X)
        return X

    def estimate(self, counts: NDArray[Any], weights: NDArray[Any], alpha: float) -> NDArray[Any]:
        return self.tidy(counts + alpha)

    def tidy(self, probabilities: NDArray[Any]) -> NDArray[Any]:
        positive = np.maximum(probabilities, 1e-300)
        return positive / self._totals(positive)

    def log_density(self, X: Any, p: NDArray[Any]) -> NDArray[Any]:
        """The sum over features of x log p: (rows, components)."""
        return X @ np.log(p)

    def log_orderings(self, X: Any) -> NDArray[Any]:
        return _log_factorial(X @ np.ones(X.shape[1])) - _row_sums(X, _log_factorial)

    def log_prior(self, p: NDArray[Any], alpha: float) -> float:
        return alpha * np.log(p).sum()

    def _totals(self, counts: NDArray[Any]) -> NDArray[Any]:
        return np.einsum("fc->c", counts)


@dataclass(frozen=True)
class Categorical(Multinomial):
    """Each column of a table is one draw from a distribution of its own.

    The features are the values of the first column, then those of the second, and so on.
    """

    categories: Sequence[Sequence[Any]]  # by column

    def counts(self, X: Table) -> Any:
        features, first = [], 0
        for values, column in zip(self.categories, X.columns.values(), strict=True):
            place, cells = {value: first + i for i, value in enumerate(values)}, distinct(column)
            features.append(np.array([place.get(v, -1) for v in cells.values])[cells.places])
            first += len(values)
        by_row = np.column_stack(features)  # -1 where the value is missing or unknown
        known = by_row >= 0
        starts = np.append(0, known.sum(axis=1).cumsum())
        return csr_matrix((np.ones(starts[-1]), by_row[known], starts), (X.shape[0], first))

    def log_orderings(self, X: Any) -> NDArray[Any]:
        return np.zeros(X.shape[0])

    def _totals(self, counts: NDArray[Any]) -> NDArray[Any]:
        sizes = np.array([len(values) for values in self.categories if len(values)])
        return np.add.reduceat(counts, sizes.cumsum() - sizes).repeat(sizes, axis=0)


Family = Binomial | Multinomial


def categories_of(table: Table) -> dict[Any, list[Any]]:
    """Each column's values, sorted, with numbers ahead of strings."""
    categories = {
        name: sorted(set(distinct(column).values) - {None}, key=lambda v: (isinstance(v, str), v))
        for name, column in table.columns.items()
    }
    if not any(categories.values()):
        raise InputError("every value of X is missing")
    return categories


def _log_factorial(n: Any) -> NDArray[Any]:
    from scipy.special import gammaln  # 100 ms to import, and only two families need it

    return gammaln(n + 1.0)


def _row_sums(X: Any, function: Any) -> NDArray[Any]:
    """The sum over each row of a function that is 0 at 0."""
    if validation.is_sparse(X):
        return csr_matrix((function(X.data), X.indices, X.indptr), X.shape) @ np.ones(X.shape[1])
    return function(X).sum(axis=1)
