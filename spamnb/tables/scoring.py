"""How well a model predicts rows that it has not learnt."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.errors import InputError
from spamnb.tables.files import Labelled
from spamnb.tables.mixed import MixedNB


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


def cross_validate(model: MixedNB, data: Labelled, folds: int, seed: int = 0) -> NDArray[Any]:
    """Predict each row from the other folds. Each class is shuffled and dealt round the folds."""
    rows = len(data.labels)
    if rows < 2:
        raise InputError("cross-validation needs two labelled rows or more")
    order = np.random.default_rng(seed).permutation(rows)
    order = order[np.argsort(data.labels[order], kind="stable")]
    predicted = np.empty(rows, object)
    for fold in range(min(folds, rows)):
        held_out = order[fold::folds]
        rest = data.take(np.delete(np.arange(rows), held_out))
        model.fit(rest.columns, rest.labels)
        predicted[held_out] = model.predict(data.take(held_out).columns)
    return predicted


def score(labels: NDArray[Any], predicted: NDArray[Any]) -> Scores:
    classes = []
    for label in sorted(set(labels.tolist())):
        actual, named = labels == label, predicted == label
        precision = float(actual[named].mean()) if named.any() else None
        classes.append(ClassScore(label, int(actual.sum()), precision, float(named[actual].mean())))
    accuracy = float((labels == predicted).mean())
    return Scores(len(labels), accuracy, max(each.rows for each in classes) / len(labels), classes)
