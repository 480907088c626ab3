"""Figures for a classifier of any number of classes, gathered one prediction at a time."""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from spamnb.engine.predictions import Prediction

_CALIBRATION_BINS = 15
_MIN_PROBABILITY = 1e-15  # or one sure mistake would make the log loss infinite


class ClassScore(NamedTuple):
    label: str
    texts: int
    precision: float | None  # None if it was never predicted
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    texts: int
    accuracy: float  # a text without an answer counts as a mistake
    baseline: float  # the accuracy of always naming the commonest class
    macro_f1: float
    log_loss: float | None  # over the texts whose class had been learnt
    calibration_error: float
    answered: float  # the share of texts that were given a class
    accuracy_when_answered: float | None
    classes: list[ClassScore]
    confusion: Counter[tuple[str, str | None]]  # by the true label and the predicted


class Tally:
    """Its memory grows with the pairs of classes that are confused, and not with the texts."""

    def __init__(self) -> None:
        self.confusion: Counter[tuple[str, str | None]] = Counter()
        self._loss, self._with_loss = 0.0, 0
        self._overconfidence = [0.0] * _CALIBRATION_BINS  # by the top probability

    def add(self, label: str | int, prediction: Prediction) -> None:
        predicted = None if prediction.label is None else str(prediction.label)
        self.confusion[str(label), predicted] += 1
        probabilities = prediction.probabilities
        if label in probabilities:
            self._loss -= math.log(max(probabilities[label], _MIN_PROBABILITY))
            self._with_loss += 1
        top, is_right = prediction.probability, next(iter(probabilities), None) == label
        place = min(int(top * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)
        self._overconfidence[place] += top - is_right

    def scores(self) -> Scores:
        actual: Counter[str] = Counter()
        named: Counter[str | None] = Counter()
        for (label, predicted), count in self.confusion.items():
            actual[label] += count
            named[predicted] += count
        right = {label: self.confusion[label, label] for label in actual}
        classes = [
            ClassScore(
                label,
                texts,
                right[label] / named[label] if named[label] else None,
                right[label] / texts,
                2 * right[label] / (texts + named[label]),
            )
            for label, texts in sorted(actual.items())
        ]
        total, correct = actual.total(), sum(right.values())
        answered = total - named[None]
        return Scores(
            texts=total,
            accuracy=correct / total,
            baseline=max(actual.values()) / total,
            macro_f1=fmean(each.f1 for each in classes),
            log_loss=self._loss / self._with_loss if self._with_loss else None,
            calibration_error=sum(map(abs, self._overconfidence)) / total,
            answered=answered / total,
            accuracy_when_answered=correct / answered if answered else None,
            classes=classes,
            confusion=self.confusion,
        )
