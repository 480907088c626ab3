"""Batched prediction, cross-validation and held-out scores for tables."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.batching import slices
from spamnb.bayes.columns import distinct
from spamnb.errors import InputError
from spamnb.tables.column_models import read_numbers
from spamnb.tables.files import Labelled
from spamnb.tables.mixed import MixedNB

SCORES_PER_BATCH = 1_000_000  # rows times classes
CELLS_PER_BATCH = 10_000_000


@dataclass(frozen=True)
class ClassScore:
    label: str
    rows: int
    precision: float | None  # None if it was never predicted
    recall: float


@dataclass(frozen=True)
class Scores:
    rows: int
    accuracy: float
    baseline: float  # the accuracy of always naming the commonest class
    classes: list[ClassScore]


@dataclass(frozen=True)
class UnseenValues:
    column: str
    count: int
    example: object
    seen: list[object]  # a few known values, which reveal a change of format, as in dates


def probabilities(model: MixedNB, columns: Mapping[str, NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """`predict_proba`, a batch at a time. All rows are validated before the first batch."""
    for name, kind in model.kinds_.items():
        if kind in ("gaussian", "binned"):
            try:
                read_numbers(columns[name])
            except InputError as error:
                raise InputError(f"column {name!r}: {error}") from error
    rows = len(next(iter(columns.values())))
    step = min(SCORES_PER_BATCH // len(model.classes_), CELLS_PER_BATCH // len(columns))
    return (
        model.predict_proba({name: column[part] for name, column in columns.items()})
        for part in slices(rows, step)
    )


def predict(model: MixedNB, columns: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    best = [shares.argmax(axis=1) for shares in probabilities(model, columns)]
    return model.classes_[np.concatenate(best)]


def unseen_values(model: MixedNB, columns: Mapping[str, NDArray[Any]]) -> Iterator[UnseenValues]:
    """The categorical columns that hold values the model never saw."""
    for name, seen in model.categories_.items():
        known = {None, *seen}
        if unseen := [value for value in distinct(columns[name]).values if value not in known]:
            yield UnseenValues(name, len(set(unseen)), unseen[0], seen[:3])


def cross_validate(model: MixedNB, data: Labelled, folds: int, seed: int = 0) -> NDArray[Any]:
    """Predict each row from the other folds. The folds are shuffled and stratified."""
    rows = len(data.labels)
    if rows < 2:
        raise InputError("cross-validation needs two labelled rows or more")
    order = np.random.default_rng(seed).permutation(rows)
    order = order[np.argsort(data.labels[order], kind="stable")]
    predicted = np.empty(rows, object)
    for fold in range(min(folds, rows)):
        held_out, weights = order[fold::folds], np.ones(rows)
        weights[held_out] = 0  # a copy of the other rows would double the memory
        trained = MixedNB(**model.get_params()).fit(data.columns, data.labels, weights)
        predicted[held_out] = predict(trained, {n: c[held_out] for n, c in data.columns.items()})
        del trained  # before the next is built
    return predicted


def score(labels: NDArray[Any], predicted: NDArray[Any]) -> Scores:
    actual, named, right = map(Counter, (labels, predicted, labels[labels == predicted]))
    classes = [
        ClassScore(
            label, rows, right[label] / named[label] if named[label] else None, right[label] / rows
        )
        for label, rows in sorted(actual.items())
    ]
    rows = len(labels)
    return Scores(rows, right.total() / rows, max(actual.values()) / rows, classes)
