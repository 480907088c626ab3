"""Naive Bayes on a table: a small model for each column, and their log-likelihoods added up."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.archive import State
from spamnb.bayes.classifier import NaiveBayes
from spamnb.bayes.columns import as_table
from spamnb.bayes.validation import smoothing
from spamnb.errors import InputError


class ColumnModel(Protocol):
    """The model of one column. It skips missing values, in learning and in prediction."""

    @property
    def kind(self) -> str: ...

    def read(self, values: NDArray[Any], learning: bool) -> Any:
        """Check the values and convert them to the `cells` below. Change nothing."""

    def insert_classes(self, before: NDArray[Any]) -> None: ...

    def learn(self, cells: Any, labels: NDArray[Any], weights: NDArray[Any]) -> None: ...

    def log_likelihood(self, cells: Any, alpha: float) -> NDArray[Any] | float:
        """log P(cell | class), of shape (rows, classes), or 0 if the column says nothing."""

    def conditionals(self, alpha: float) -> dict[Any, NDArray[Any]]:
        """The column's table: each entry has a number for each class."""

    def to_state(self) -> State: ...

    def restore(self, state: State) -> Self: ...


@dataclass(frozen=True)
class Cells:
    """A batch, as each column's model read it."""

    columns: dict[Any, tuple[ColumnModel, Any]]
    shape: tuple[int, int]


class TabularNB(NaiveBayes):
    """Columns are matched by name if X has names, and else by place.

    A table to predict from may leave out columns, which are then missing, or have extra ones.
    A batch of dictionaries to learn may leave out columns too, and may bring new ones.
    """

    alpha: float
    _columns: dict[Any, ColumnModel]

    def conditionals(self, column: Any) -> dict[Any, dict[Any, float]]:
        """The column's table, as {class: {value: P(value | class)}}.

        A Gaussian column has the entries "mean" and "variance" instead.
        """
        self._check_fitted()
        if column not in self._columns:
            raise InputError(f"there is no column {column!r}; there are {list(self._columns)}")
        table = self._columns[column].conditionals(smoothing(self.alpha))
        return self._by_label(
            {value: float(by_class[label]) for value, by_class in table.items()}
            for label in range(len(self.classes_))
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _new_column(self, name: Any) -> ColumnModel: ...

    @abstractmethod
    def _restore_column(self, state: State) -> ColumnModel: ...

    def _start(self, X: Any) -> Any:
        smoothing(self.alpha)
        table = as_table(X)
        self._columns = {name: self._new_column(name) for name in table.columns}
        self._names = list(table.columns) if table.named else None
        self.n_features_in_ = table.shape[1]
        return table

    def _check_names(self, X: Any) -> None:
        """Named columns may come in any order."""

    def _read(self, X: Any, learning: bool) -> Cells:
        table = as_table(X).select(list(self._columns), self, learning)
        columns = {}
        for name, values in table.columns.items():
            try:
                column = self._columns.get(name) or self._new_column(name)
                columns[name] = column, column.read(values, learning)
            except InputError as error:
                raise type(error)(f"column {name!r}: {error}") from error
        return Cells(columns, table.shape)

    def _insert_classes(self, before: NDArray[Any]) -> None:
        for column in self._columns.values():
            column.insert_classes(before)

    def _learn(self, X: Cells, labels: NDArray[Any], weights: NDArray[Any]) -> None:
        for name, (column, cells) in X.columns.items():
            if name not in self._columns:
                column.insert_classes(np.zeros(len(self.classes_), np.intp))
                self._columns[name] = column
            column.learn(cells, labels, weights)
        self.n_features_in_ = len(self._columns)
        self._names = self._names and list(self._columns)

    def _log_likelihood(self, X: Cells) -> NDArray[Any]:
        scores, alpha = np.zeros((X.shape[0], len(self.classes_))), smoothing(self.alpha)
        for column, cells in X.columns.values():
            scores += column.log_likelihood(cells, alpha)
        return scores

    def _learnt(self) -> State:
        columns = [
            {"name": name, "kind": column.kind, **column.to_state()}
            for name, column in self._columns.items()
        ]
        return {**super()._learnt(), "columns": columns}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._columns = {part["name"]: self._restore_column(part) for part in state["columns"]}
