"""Naive Bayes on categorical, continuous and text columns together."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from spamnb.bayes.archive import State
from spamnb.bayes.categorical import CategoricalColumn
from spamnb.bayes.tabular import ColumnModel, TabularNB
from spamnb.bayes.validation import non_negative
from spamnb.errors import InputError
from spamnb.tables.column_models import BinnedColumn, GaussianColumn, TextColumn, UnusedColumn
from spamnb.tables.kinds import KINDS, infer_kind

DEFAULT_BINS = 5


class MixedNB(TabularNB):
    """Each column has a model of its own kind. Missing values and unseen ones are skipped.

    `kinds` maps columns to "categorical", "gaussian", "binned", "text" or "ignore". The kind of
    any other column is inferred from the first batch that has values for it: see `kinds_`.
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

    @property
    def kinds_(self) -> dict[Any, str]:
        """Each column's kind. An "identifier" is left out, and so is one still "empty"."""
        return {name: column.kind for name, column in self._columns.items()}

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        """The values seen in each categorical column."""
        return {
            name: list(column.categories)
            for name, column in self._columns.items()
            if type(column) is CategoricalColumn
        }

    def _start(self, X: Any) -> Any:
        if not all(isinstance(each, Mapping | None) for each in (self.kinds, self.bins)):
            raise InputError("kinds and bins must be dicts, by the name or number of the column")
        table = super()._start(X)
        for name in {**(self.kinds or {}), **(self.bins or {})}:
            if name not in table.columns:
                raise InputError(f"there is no column {name!r}; there are {list(table.columns)}")
        return table

    def _new_column(self, name: Any) -> ColumnModel:
        is_cut = name in (self.bins or {})
        kind = (self.kinds or {}).get(name, "binned" if is_cut else None)
        if kind not in (None, *KINDS):
            raise InputError(f"column {name!r}: the kinds are {', '.join(KINDS)}, not {kind!r}")
        if is_cut and kind != "binned":
            raise InputError(f"column {name!r} is given bins, so it cannot be {kind}")
        return self._column_of_kind(name, kind or "empty")

    def _column_for(self, name: Any, values: NDArray[Any], learning: bool) -> ColumnModel:
        if learning and self._columns[name].kind == "empty":
            return self._column_of_kind(name, infer_kind(name, values))
        return self._columns[name]

    def _restore_column(self, state: State) -> ColumnModel:
        return self._column_of_kind(state["name"], state["kind"]).restore(state)

    def _column_of_kind(self, name: Any, kind: str) -> ColumnModel:
        match kind:
            case "categorical":
                return CategoricalColumn()
            case "gaussian":
                return GaussianColumn(non_negative(self.var_smoothing, "var_smoothing"))
            case "binned":
                return BinnedColumn((self.bins or {}).get(name, DEFAULT_BINS))
            case "text":
                return TextColumn()
        return UnusedColumn(kind)
