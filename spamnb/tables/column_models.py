"""The models of the columns that are not categorical. Each is a `bayes.tabular.ColumnModel`."""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.archive import State
from spamnb.bayes.categorical import CategoricalColumn
from spamnb.bayes.columns import Distinct, distinct
from spamnb.bayes.counting import as_batch, one_hot
from spamnb.bayes.counts import CountTable
from spamnb.bayes.likelihoods import multinomial, multinomial_terms
from spamnb.bayes.moments import Moments, as_measurements
from spamnb.bayes.tabular import ColumnModel
from spamnb.bayes.validation import is_missing
from spamnb.errors import InputError
from spamnb.tables.kinds import as_number

MAX_BINS = 1000
TEXT_PER_BATCH = 4_000_000  # characters: tokenizing takes over ten times their size in memory
ROWS_PER_BATCH = 10_000  # each takes a number for every class


def read_numbers(values: NDArray[Any]) -> NDArray[Any]:
    """Floats, with NaN where a value is missing."""
    if values.dtype.kind not in "biuf":
        cells = distinct(values)
        numbers = [np.nan if value is None else as_number(value) for value in cells.values]
        if None in numbers:
            raise InputError(
                f"{cells.values[numbers.index(None)]!r:.60} is not a number; "
                "correct it, leave the cell empty, or give the column another kind"
            )
        values = np.array(numbers)[cells.places]
    return as_measurements(values)


class GaussianColumn:
    """A normal distribution for each class."""

    kind = "gaussian"

    def __init__(self, smoothing: float) -> None:
        self.smoothing = smoothing
        self.moments = Moments.empty(1)

    def read(self, values: NDArray[Any], learning: bool) -> NDArray[Any]:
        return read_numbers(values)[:, None]

    def insert_classes(self, before: NDArray[Any]) -> None:
        self.moments.insert_classes(before)

    def learn(self, cells: NDArray[Any], labels: NDArray[Any], weights: NDArray[Any]) -> None:
        self.moments.add(cells, labels, weights)

    def log_likelihood(self, cells: NDArray[Any], alpha: float) -> NDArray[Any]:
        return self.moments.log_likelihood(cells, self.smoothing)

    def conditionals(self, alpha: float) -> dict[Any, NDArray[Any]]:
        means, variances, _ = self.moments.normals(self.smoothing)
        return {"mean": means[0], "variance": variances[0]}

    def to_state(self) -> State:
        return self.moments.to_state()

    def restore(self, state: State) -> Self:
        self.moments = Moments.from_state(state)
        return self


class BinnedColumn(CategoricalColumn):
    """Numbers cut into bins, each of which holds its upper edge.

    `bins` is the inner edges, or a number of bins: the quantiles of the first values learnt.
    """

    kind = "binned"

    def __init__(self, bins: Any) -> None:
        super().__init__()
        self.bins = bins
        self.edges = np.zeros(0)
        if isinstance(bins, Integral):
            if not 2 <= int(bins) <= MAX_BINS:
                raise InputError(f"the number of bins must be from 2 to {MAX_BINS}, not {bins}")
            return
        edges = np.asarray(bins, np.float64)
        if edges.ndim != 1 or not 0 < len(edges) < MAX_BINS or not _rising(edges):
            raise InputError(f"bin edges must be a list of rising numbers, not {bins!r:.60}")
        self._cut_at(edges)

    def read(self, values: NDArray[Any], learning: bool) -> NDArray[Any]:
        return read_numbers(values)

    def learn(self, cells: Any, labels: NDArray[Any], weights: NDArray[Any]) -> None:
        if not self.categories and (counted := ~np.isnan(cells) & (weights > 0)).any():
            shares = np.arange(1, self.bins) / self.bins
            edges = np.quantile(
                cells[counted], shares, weights=weights[counted], method="inverted_cdf"
            )
            self._cut_at(np.unique(edges))
        super().learn(self._binned(cells), labels, weights)

    def log_likelihood(self, cells: Any, alpha: float) -> NDArray[Any]:
        return super().log_likelihood(self._binned(cells), alpha)

    def to_state(self) -> State:
        return {**super().to_state(), "edges": self.edges}

    def restore(self, state: State) -> Self:
        self.edges = state["edges"]
        return super().restore(state)

    def _cut_at(self, edges: NDArray[Any]) -> None:
        ends = [repr(edge).removesuffix(".0") for edge in edges.tolist()]
        between = [f"({low}, {high}]" for low, high in pairwise(ends)]
        names = [f"<= {ends[0]}", *between, f"> {ends[-1]}"]
        self.edges, self.categories = edges, {name: row for row, name in enumerate(names)}

    def _binned(self, numbers: NDArray[Any]) -> Distinct:
        places = np.where(np.isnan(numbers), len(self.categories), self.edges.searchsorted(numbers))
        return Distinct([*self.categories, None], places)


def _rising(edges: NDArray[Any]) -> bool:
    return bool(np.isfinite(edges).all() and (np.diff(edges) > 0).all())


def text_batches(texts: list[str]) -> list[slice]:
    """Slices of rows that are small enough to tokenize at once."""
    sizes = np.fromiter(map(len, texts), np.intp, len(texts))
    runs = (sizes / TEXT_PER_BATCH).clip(min=1 / ROWS_PER_BATCH).cumsum().astype(int)
    starts = np.flatnonzero(np.diff(runs, prepend=-1)).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(texts)])]


class TextColumn:
    """Multinomial naive Bayes on the words of each cell."""

    kind = "text"

    def __init__(self) -> None:
        # Imported here, so that a table without text does not wait for scipy.
        from spamnb.text.vectorizer import Vectorizer

        self.vectorizer = Vectorizer().fit([])
        self.table = CountTable.zeros(0, 0)

    def read(self, values: NDArray[Any], learning: bool) -> list[str]:
        return ["" if is_missing(value) else str(value) for value in values.tolist()]

    def insert_classes(self, before: NDArray[Any]) -> None:
        self.table = self.table.with_classes(before)

    def learn(self, cells: list[str], labels: NDArray[Any], weights: NDArray[Any]) -> None:
        texts = [text if weight else "" for text, weight in zip(cells, weights, strict=True)]
        for rows in text_batches(texts):
            vectors = self.vectorizer.partial_fit_transform(texts[rows])
            by_class = one_hot(labels[rows], weights[rows], self.table.classes)
            self.table.grow(vectors.shape[1])
            self.table.add(as_batch(vectors), by_class)

    def log_likelihood(self, cells: list[str], alpha: float) -> NDArray[Any]:
        batches = (as_batch(self.vectorizer.transform(cells[rows])) for rows in text_batches(cells))
        return np.concatenate([multinomial(self.table, batch, alpha) for batch in batches])

    def conditionals(self, alpha: float) -> dict[Any, NDArray[Any]]:
        shares = np.exp(multinomial_terms(self.table, self.table.counts, alpha))
        return dict(zip(self.vectorizer.vocabulary_, shares, strict=True))

    def to_state(self) -> State:
        return {"vectorizer": self.vectorizer.to_state(), "counts": self.table.counts}

    def restore(self, state: State) -> Self:
        self.vectorizer = self.vectorizer.from_state(state["vectorizer"])
        self.table = CountTable(state["counts"])
        return self


class UnusedColumn:
    """A column that is left out. Its kind says why."""

    KINDS = ("ignore", "identifier", "empty")

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def read(self, values: NDArray[Any], learning: bool) -> None:
        pass

    def insert_classes(self, before: NDArray[Any]) -> None:
        pass

    def learn(self, cells: None, labels: NDArray[Any], weights: NDArray[Any]) -> None:
        pass

    def log_likelihood(self, cells: None, alpha: float) -> float:
        return 0.0

    def conditionals(self, alpha: float) -> dict[Any, NDArray[Any]]:
        return {}

    def to_state(self) -> State:
        return {}

    def restore(self, state: State) -> Self:
        return self


@dataclass(frozen=True)
class ColumnOptions:
    """What one column's model is made with, whatever its kind."""

    bins: Any
    smoothing: float

    def model(self, kind: str) -> ColumnModel:
        match kind:
            case "categorical":
                return CategoricalColumn()
            case "gaussian":
                return GaussianColumn(self.smoothing)
            case "binned":
                return BinnedColumn(self.bins)
            case "text":
                return TextColumn()
        return UnusedColumn(kind)
