"""The one protocol by which a stored model scores and weighs, and the learners that follow it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import likelihoods
from spamnb.bayes.counts import CountTable
from spamnb.bayes.rows import Rows
from spamnb.bayes.weighted import FOR_MAIL, Weights

CLASSIC_ALPHA = 0.02


class Learner(Protocol):
    """A row's scores are its `sums` times the `scale` of its size. See `WeightedLearner`."""

    def columns(self, classes: int) -> int: ...

    def amounts(self, weights: Weights, columns: int) -> NDArray[Any]: ...

    def sums(self, table: CountTable, rows: Rows) -> tuple[NDArray[Any], NDArray[Any]]: ...

    def scale(self, sizes: NDArray[Any]) -> NDArray[Any]: ...

    def weigh(
        self, table: CountTable, rows: Rows, old: Weights, known: NDArray[Any] | None = None
    ) -> tuple[Weights, NDArray[Any]]: ...

    def least_class_weight(self, table: CountTable) -> float: ...


class ClassicLearner(NamedTuple):
    """Every row counts once."""

    likelihood: Callable[[CountTable, Rows, float], NDArray[Any]]
    has_prior: bool = True

    def columns(self, classes: int) -> int:
        return classes

    def amounts(self, weights: Weights, columns: int) -> NDArray[Any]:
        return FOR_MAIL.amounts(weights, columns)

    def sums(self, table: CountTable, rows: Rows) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.likelihood(table, rows, CLASSIC_ALPHA), rows.sizes

    def scale(self, sizes: NDArray[Any]) -> NDArray[Any]:
        return np.ones(len(sizes))

    def weigh(
        self, table: CountTable, rows: Rows, old: Weights, known: NDArray[Any] | None = None
    ) -> tuple[Weights, NDArray[Any]]:
        return old._replace(weights=np.ones(len(rows))), np.full(len(rows), np.inf)

    def least_class_weight(self, table: CountTable) -> float:
        return np.inf


MAIL_LEARNERS: dict[str, Learner] = {
    "weighted": FOR_MAIL,
    "multinomial": ClassicLearner(likelihoods.multinomial),
    "bernoulli": ClassicLearner(likelihoods.bernoulli),
    "complement": ClassicLearner(likelihoods.complement, has_prior=False),
}


def feature_terms(learner: Learner, table: CountTable, row: Rows) -> NDArray[Any]:
    """(entries, classes): what each feature of one row adds to its scores."""
    count = len(row.columns)
    # A row for each feature alone, and last an empty row, which Bernoulli does not score as 0.
    sums, _ = learner.sums(table, Rows(np.append(np.arange(count + 1), count), row.columns))
    return learner.scale(learner.sums(table, row)[1]) * (sums[:-1] - sums[-1])
