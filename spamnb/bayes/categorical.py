"""Categorical naive Bayes."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.archive import State, objects
from spamnb.bayes.columns import Distinct, distinct
from spamnb.bayes.counts import CountTable
from spamnb.bayes.likelihoods import multinomial_terms
from spamnb.bayes.rows import Rows
from spamnb.bayes.tabular import ColumnModel, TabularNB


class CategoricalColumn:
    """P(value | c) = (n[value, c] + alpha) / (n[c] + alpha S), over the S values seen so far."""

    kind = "categorical"

    def __init__(self) -> None:
        self.categories: dict[Any, int] = {}  # each value's row in the table
        self.table = CountTable.zeros(0, 0)

    def read(self, values: NDArray[Any], learning: bool) -> Any:
        return distinct(values)

    def insert_classes(self, before: NDArray[Any]) -> None:
        self.table = self.table.with_classes(before)

    def learn(self, cells: Distinct, labels: NDArray[Any], weights: NDArray[Any]) -> None:
        shape = len(cells.values), self.table.classes
        counts = np.bincount(cells.places * shape[1] + labels, weights, shape[0] * shape[1])
        counts = counts.reshape(shape)
        for value, weight in zip(cells.values, counts.sum(axis=1).tolist(), strict=True):
            if weight and value is not None:
                self.categories.setdefault(value, len(self.categories))
        rows, known = self._rows(cells)
        self.table.grow(len(self.categories))
        self.table.add(Rows(np.arange(len(rows) + 1), rows), counts[known])

    def log_likelihood(self, cells: Distinct, alpha: float) -> NDArray[Any]:
        rows, known = self._rows(cells)
        terms = np.zeros((len(cells.values), self.table.classes))
        terms[known] = multinomial_terms(self.table, self.table.counts[rows], alpha)
        return terms.take(cells.places, axis=0)

    def conditionals(self, alpha: float) -> dict[Any, NDArray[Any]]:
        shares = np.exp(multinomial_terms(self.table, self.table.counts, alpha))
        return dict(zip(self.categories, shares, strict=True))

    def to_state(self) -> State:
        return {"categories": objects(self.categories), "counts": self.table.counts}

    def restore(self, state: State) -> Self:
        self.categories = {value: row for row, value in enumerate(state["categories"])}
        self.table = CountTable(state["counts"])
        return self

    def _rows(self, cells: Distinct) -> tuple[NDArray[Any], NDArray[Any]]:
        """The table's rows for the distinct values that it knows, and which those values are."""
        rows = np.array([self.categories.get(value, -1) for value in cells.values])
        known = rows >= 0
        return rows[known], known


class CategoricalNB(TabularNB):
    """Each column holds one of a few values: strings or numbers, with no encoding needed.

    Missing values and values never seen are skipped. `alpha` is added to every count. The prior
    is `class_prior` if given; else the classes' shares of the rows, with `prior_alpha` added to
    each class's count; or even odds with `fit_prior=False`.

    >>> model = CategoricalNB().fit({"sky": ["sun", "sun", "rain"]}, ["dry", "dry", "wet"])
    >>> model.conditionals("sky")["dry"]
    {'sun': 0.75, 'rain': 0.25}
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        prior_alpha: float = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ):
        self.alpha = alpha
        self.prior_alpha = prior_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def _new_column(self, name: Any) -> ColumnModel:
        return CategoricalColumn()

    def _restore_column(self, state: State) -> ColumnModel:
        return CategoricalColumn().restore(state)
