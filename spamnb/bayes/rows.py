"""Sparse rows in plain numpy: importing scipy.sparse takes longer than classifying a message."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Rows:
    """Compressed sparse rows: row i holds the columns `columns[starts[i]:starts[i + 1]]`.

    With X the rows as a matrix and T a (features, classes) table, `sum(gather(T))` is X T and
    `add_to(T, W)` is T += X' W. Both cost what the rows hold, whatever the size of T.
    """

    starts: NDArray[Any]  # (rows + 1,), from 0
    columns: NDArray[Any]  # (entries,); a column may be repeated within a row
    values: NDArray[Any] | None = None  # (entries,); None when every value is 1

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> NDArray[Any]:
        """The number of entries in each row."""
        return self.starts[1:] - self.starts[:-1]

    def part(self, some: slice) -> "Rows":
        starts = self.starts[some.start : some.stop + 1]
        entries = slice(starts[0], starts[-1])
        values = None if self.values is None else self.values[entries]
        return Rows(starts - starts[0], self.columns[entries], values)

    def gather(self, table: NDArray[Any]) -> NDArray[Any]:
        """The table's row for each entry: (features, ...) to (entries, ...)."""
        return table.take(self.columns, axis=0)

    def sum(self, terms: NDArray[Any]) -> NDArray[Any]:
        """Add up one term an entry, times its value, by row: (entries, ...) to (rows, ...)."""
        if self.values is not None:
            spans = pairwise(self.starts.tolist())
            sums = np.array([self.values[start:end] @ terms[start:end] for start, end in spans])
            return sums.reshape(len(self), *terms.shape[1:])
        sums = np.zeros((len(self), *terms.shape[1:]), terms.dtype)
        filled = self.sizes > 0
        sums[filled] = np.add.reduceat(terms, self.starts[:-1][filled], axis=0)
        return sums

    def add_to(self, table: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """Add each row to each class with `weights` (rows, classes). Return each class's gain."""
        rows, labels = weights.nonzero()  # (pairs,) each
        sizes, starts = self.sizes[rows], self.starts.tolist()
        spans = [slice(0), *(slice(starts[row], starts[row + 1]) for row in rows.tolist())]
        cells = np.concatenate([self.columns[span] for span in spans], dtype=np.intp)
        cells *= table.shape[1]
        cells += labels.repeat(sizes)
        amounts = weights[rows, labels].astype(table.dtype).repeat(sizes)
        totals = self.sizes
        if self.values is not None:
            amounts *= np.concatenate([self.values[span] for span in spans])
            totals = Rows(self.starts, self.columns).sum(self.values)
        np.add.at(table.reshape(-1), cells, amounts)  # it is quick only in one dimension
        return totals.astype(np.float64) @ weights


@dataclass(frozen=True)
class Matrix:
    """The same two products for a dense array or a scipy matrix, left to BLAS or to scipy.

    This is the form for a batch that holds at least as many entries as there are features.
    """

    array: Any  # (rows, features)

    def __len__(self) -> int:
        return self.array.shape[0]

    def sum(self, terms: NDArray[Any]) -> NDArray[Any]:
        """One term a feature, (features, ...), to (rows, ...)."""
        return self.array @ terms

    def add_to(self, table: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        amounts = (weights.T @ self.array).T  # (features, classes)
        table += amounts
        return np.einsum("fc->c", amounts)


Batch = Rows | Matrix


def in_slots(features: Rows, slots: int) -> Rows:
    """The features as rows of a table with this many slots, a power of two."""
    return Rows(features.starts, np.bitwise_and(features.columns, slots - 1, dtype=np.intp))


def split(rows: Rows) -> list[NDArray[Any]]:
    starts = rows.starts.tolist()
    return [rows.columns[start:end] for start, end in pairwise(starts)]


def stack(columns: Sequence[NDArray[Any]]) -> Rows:
    starts = np.array([0, *accumulate(map(len, columns))])
    return Rows(starts, np.concatenate(columns) if columns else np.zeros(0, np.uint32))


def select_entries(rows: Rows, wanted: NDArray[Any]) -> Rows:
    """The same rows with only the entries that a mask, (entries,), selects. Values are dropped."""
    kept = wanted.nonzero()[0]
    return Rows(kept.searchsorted(rows.starts), rows.columns[kept])


def select(rows: Rows, chosen: Sequence[int]) -> Rows:
    """Some of the rows, given in rising order."""
    if len(chosen) == len(rows):
        return rows
    return stack([rows.columns[rows.starts[row] : rows.starts[row + 1]] for row in chosen])
