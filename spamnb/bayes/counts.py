"""The count table: all that a naive Bayes model of text knows."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.absence import AbsenceSum
from spamnb.bayes.rows import Batch, Rows


class CountTable:
    """How much of each feature each class has seen.

    `counts` is a C-contiguous (features, classes) float array, which is used in place and may be
    a memory map. `totals` is its sum by class: hand it in, and the table is never scanned.
    `class_weights` is the weight of the rows added to each class.

    >>> table = CountTable.zeros(features=3, classes=2)
    >>> table.add(Rows(np.array([0, 3]), np.array([0, 2, 2])), np.array([[0.0, 0.5]]))
    >>> table.counts[:, 1], table.totals, table.class_weights
    (array([0.5, 0. , 1. ]), array([0. , 1.5]), array([0. , 0.5]))
    """

    def __init__(
        self,
        counts: NDArray[Any],
        totals: NDArray[Any] | None = None,
        class_weights: NDArray[Any] | None = None,
    ) -> None:
        self.features: int = counts.shape[0]
        self.classes: int = counts.shape[1]
        if totals is None:
            totals = counts.sum(axis=0, dtype=np.float64)
        if class_weights is None:
            class_weights = np.zeros(self.classes)
        self.totals = np.array(totals, np.float64)  # (classes,)
        self.class_weights = np.array(class_weights, np.float64)  # (classes,)
        self._room = np.asarray(counts)  # the counts, then zeros to grow into
        self._absences: dict[int, AbsenceSum] = {}  # by class, once they have been asked for
        self._terms: dict[object, NDArray[Any]] = {}  # the last terms of the whole table, by key

    @classmethod
    def zeros(cls, features: int, classes: int) -> Self:
        return cls(np.zeros((features, classes)), np.zeros(classes))

    @property
    def counts(self) -> NDArray[Any]:
        return self._room[: self.features]

    def add(self, rows: Batch, weights: NDArray[Any]) -> None:
        """Add each row to each class with `weights` (rows, classes). A negative weight forgets."""
        counts = self.counts
        self._terms.clear()
        self.class_weights += weights.sum(axis=0)
        unsettled = self._release(rows, weights) if self._absences else []
        self.totals += rows.add_to(counts, weights)
        for label in unsettled:
            self._absences[label].settle(counts[:, label], self.class_weights[label])

    def grow(self, features: int) -> None:
        """Append unseen features, up to this many in all. The room doubles, so copies are rare."""
        if features > len(self._room):
            room = np.zeros((max(features, 2 * self.features), self.classes), self._room.dtype)
            room[: self.features] = self.counts
            self._room = room
        self.features = max(features, self.features)
        self._terms.clear()

    def sum_terms(
        self, rows: Batch, formula: Callable[["CountTable", Any, float], Any], alpha: float
    ) -> NDArray[Any]:
        """Each row's sum of `formula(table, counts, alpha)` over its features: (rows, classes).

        A matrix needs the terms of the whole table, so those are kept until the table changes.
        """
        if isinstance(rows, Rows):
            return rows.sum(formula(self, rows.gather(self.counts), alpha))
        if (terms := self._terms.get((formula, alpha))) is None:
            terms = formula(self, self.counts, alpha)
            self._terms = {(formula, alpha): terms}
        return rows.sum(terms)

    def keep(self, features: NDArray[Any]) -> "CountTable":
        """A table of these features alone, in the order given."""
        return CountTable(self.counts[features], class_weights=self.class_weights)

    def with_classes(self, before: NDArray[Any]) -> "CountTable":
        """A table with a new, empty class before each of these places."""
        return CountTable(
            insert_classes(self.counts, before),
            insert_classes(self.totals, before),
            insert_classes(self.class_weights, before),
        )

    def absence_sums(self, alpha: float) -> NDArray[Any]:
        """For each class, the sum over all features of log(1 - count / (class weight + alpha)).

        The first call scans the table. From then on `add` keeps the answer cheap.
        """
        sums = np.empty(self.classes)
        for label, weight in enumerate(self.class_weights):
            counts = self.counts[:, label]
            if label not in self._absences:
                self._absences[label] = AbsenceSum(counts, weight)
            sums[label] = self._absences[label].value(counts, weight, alpha)
        return sums

    def _release(self, rows: Batch, weights: NDArray[Any]) -> list[int]:
        """Ready the absence sums for a change, or drop them. Return the classes to settle."""
        if not isinstance(rows, Rows):
            self._absences.clear()
            return []
        features = np.sort(rows.columns).astype(np.intp)
        features = features[np.diff(features, prepend=-1) > 0]
        released = []
        for label in self._absences.keys() & np.nonzero(weights.any(axis=0))[0].tolist():
            if self._absences[label].holds_at(self.class_weights[label]):
                self._absences[label].release(self.counts[:, label], features)
                released.append(label)
            else:
                del self._absences[label]
        return released


def insert_classes(array: NDArray[Any], before: NDArray[Any]) -> NDArray[Any]:
    """`np.insert` of zeros along the last axis, which leaves the new memory untouched."""
    old = np.arange(array.shape[-1])
    wider = np.zeros((*array.shape[:-1], len(old) + len(before)), array.dtype)
    wider[..., old + before.searchsorted(old, side="right")] = array
    return wider
