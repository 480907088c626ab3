"""A column whose kind or quantiles are inferred, while its rows come batch by batch."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.archive import State, objects
from spamnb.bayes.categorical import CategoricalColumn
from spamnb.bayes.columns import Distinct, distinct
from spamnb.bayes.tabular import ColumnModel
from spamnb.tables.column_models import ColumnOptions
from spamnb.tables.kinds import Summary

# With more distinct values than this, the kind is final and the tally is dropped. A categorical
# model is as large as its tally, so it never needs to be final.
MAX_TALLIED = {"text": 1_000, "gaussian": 10_000, "binned": 10_000, "identifier": 100_000}


@dataclass(frozen=True)
class _Batch:
    """What a batch would change."""

    values: Distinct
    new: list[Any]  # those not yet tallied
    summary: Summary
    model: ColumnModel  # a new one if the kind or the quantiles change
    cells: Any  # as that model read them


class ProvisionalColumn:
    """It tallies each value by class, and so can learn them all again as another kind.

    So the model is always the one that a single `fit` of the rows so far would give.
    """

    def __init__(self, name: Any, options: ColumnOptions, is_binned: bool) -> None:
        self.name, self.options, self.is_binned = name, options, is_binned
        self.summary = Summary()
        self.model = options.model("binned" if is_binned else "empty")
        self.tally = CategoricalColumn()

    @property
    def kind(self) -> str:
        return self.model.kind

    @property
    def is_final(self) -> bool:
        return self.summary.distinct > MAX_TALLIED.get(self.kind, np.inf)

    def read(self, values: NDArray[Any], learning: bool) -> Any:
        if not learning:
            return self.model.read(values, learning)
        cells = distinct(values)
        present = np.array([value is not None for value in cells.values])
        tallied = self.tally.categories
        new = [one for one in cells.values if one is not None and one not in tallied]
        summary = self.summary.plus(objects(new), int(present[cells.places].sum()))
        kind, model = "binned" if self.is_binned else summary.kind(self.name), self.model
        if kind != model.kind or self.is_binned:
            model = self.options.model(kind)
            if self.tally.categories:
                model.read(objects(self.tally.categories), learning)  # it may refuse one
        return _Batch(cells, new, summary, model, model.read(values, learning))

    def insert_classes(self, before: NDArray[Any]) -> None:
        self.model.insert_classes(before)
        self.tally.insert_classes(before)

    def learn(self, cells: _Batch, labels: NDArray[Any], weights: NDArray[Any]) -> None:
        for value in cells.new:  # even if its rows have no weight, as it is in the summary
            self.tally.categories[value] = len(self.tally.categories)
        self.tally.learn(cells.values, labels, weights)
        self.summary = cells.summary
        if cells.model is self.model:
            self.model.learn(cells.cells, labels, weights)
            return
        self.model, counts = cells.model, self.tally.table.counts
        self.model.insert_classes(np.zeros(counts.shape[1], np.intp))
        rows, classes = counts.nonzero()
        if len(rows):
            tallied = self.model.read(objects(self.tally.categories)[rows], learning=True)
            self.model.learn(tallied, classes, counts[rows, classes])

    def log_likelihood(self, cells: Any, alpha: float) -> NDArray[Any] | float:
        return self.model.log_likelihood(cells, alpha)

    def conditionals(self, alpha: float) -> dict[Any, NDArray[Any]]:
        return self.model.conditionals(alpha)

    def to_state(self) -> State:
        tally = {"summary": asdict(self.summary), **self.tally.to_state()}
        return {**self.model.to_state(), "tally": tally}

    def restore(self, state: State) -> Self:
        self.model = self.options.model(state["kind"]).restore(state)
        self.summary = Summary(**state["tally"]["summary"])
        self.tally.restore(state["tally"])
        return self
