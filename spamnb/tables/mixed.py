"""Naive Bayes on categorical, continuous and text columns together."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.archive import State
from spamnb.bayes.categorical import CategoricalColumn
from spamnb.bayes.columns import Table, as_table
from spamnb.bayes.tabular import Cells, ColumnModel, TabularNB
from spamnb.bayes.validation import non_negative
from spamnb.errors import InputError
from spamnb.tables.column_models import ColumnOptions
from spamnb.tables.kinds import KINDS, MIN_ROWS, Summary
from spamnb.tables.provisional import ProvisionalColumn

DEFAULT_BINS = 5


class _WholeTable(Table):
    """All the rows that `fit` learns, as against one batch of many."""


class MixedNB(TabularNB):
    """Each column has a model of its own kind. Missing values and unseen ones are skipped.

    `kinds` maps columns to "categorical", "gaussian", "binned", "text" or "ignore". The kind of
    any other column is inferred: see `kinds_`. `partial_fit` revises it as more values come.
    `bins` maps columns to the edges to cut them at, or to a number of quantile bins. The other
    arguments are as in `CategoricalNB` and `GaussianNB`.

    >>> table = {"age": [4, 9, 35, 60], "note": ["so very small", None, "far too tall", None]}
    >>> model = MixedNB(bins={"age": [12]}).fit(table, ["child", "child", "adult", "adult"])
    >>> model.kinds_, model.conditionals("age")["child"]
    ({'age': 'binned', 'note': 'text'}, {'<= 12': 0.75, '> 12': 0.25})
    """

    def __init__(
        self,
        kinds: Mapping[Any, str] | None = None,
        *,
        bins: Mapping[Any, Any] | None = None,
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        prior_alpha: float = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ):
        self.kinds = kinds
        self.bins = bins
        self.alpha = alpha
        self.var_smoothing = var_smoothing
        self.prior_alpha = prior_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows, and forget all others. A column with enough values keeps its kind."""
        return super().fit(_WholeTable(**vars(as_table(X))), y, sample_weight)

    @property
    def kinds_(self) -> dict[Any, str]:
        """Each column's kind. An "identifier" is left out, and so is one still "empty"."""
        return {name: column.kind for name, column in self._columns.items()}

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        """The values seen in each categorical column."""
        models = {name: getattr(one, "model", one) for name, one in self._columns.items()}
        return {
            name: list(model.categories)
            for name, model in models.items()
            if type(model) is CategoricalColumn
        }

    def _start(self, X: Any) -> Any:
        if not all(isinstance(each, Mapping | None) for each in (self.kinds, self.bins)):
            raise InputError("kinds and bins must be dicts, by the name or number of the column")
        table = super()._start(X)
        for name in {**(self.kinds or {}), **(self.bins or {})}:
            if name not in table.columns:
                raise InputError(f"there is no column {name!r}; there are {list(table.columns)}")
        if isinstance(X, _WholeTable):
            self._columns = {name: self._settled(name, X.columns[name]) for name in self._columns}
        return table

    def _new_column(self, name: Any) -> ColumnModel:
        is_cut = name in (self.bins or {})
        kind = (self.kinds or {}).get(name, "binned" if is_cut else None)
        if kind not in (None, *KINDS):
            raise InputError(f"column {name!r}: the kinds are {', '.join(KINDS)}, not {kind!r}")
        if is_cut and kind != "binned":
            raise InputError(f"column {name!r} is given bins, so it cannot be {kind}")
        options = self._options(name)
        if kind is None or (kind == "binned" and isinstance(options.bins, Integral)):
            return ProvisionalColumn(name, options, is_binned=kind == "binned")
        return options.model(kind)

    def _settled(self, name: Any, values: NDArray[Any]) -> ColumnModel:
        """A column without the tally that would let its kind change, unless it has few values."""
        column = self._columns[name]
        if isinstance(column, ProvisionalColumn):
            summary = Summary.of(values)
            if summary.filled >= MIN_ROWS:
                return column.options.model("binned" if column.is_binned else summary.kind(name))
        return column

    def _learn(self, X: Cells, labels: NDArray[Any], weights: NDArray[Any]) -> None:
        super()._learn(X, labels, weights)
        for name, column in self._columns.items():
            if isinstance(column, ProvisionalColumn) and column.is_final:
                self._columns[name] = column.model

    def _restore_column(self, state: State) -> ColumnModel:
        name, kind = state["name"], state["kind"]
        if "tally" in state:
            return ProvisionalColumn(name, self._options(name), kind == "binned").restore(state)
        return self._options(name).model(kind).restore(state)

    def _restore(self, state: State) -> None:
        super()._restore(state)
        for name, column in self._columns.items():
            if column.kind == "empty":  # format 1 has no tally for it
                self._columns[name] = self._new_column(name)
                self._columns[name].insert_classes(np.zeros(len(self.classes_), np.intp))

    def _options(self, name: Any) -> ColumnOptions:
        smoothing = non_negative(self.var_smoothing, "var_smoothing")
        return ColumnOptions((self.bins or {}).get(name, DEFAULT_BINS), smoothing)
