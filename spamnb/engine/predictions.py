"""What a text model answers: predictions, and their explanations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.learners import feature_terms
from spamnb.bayes.logspace import softmax
from spamnb.bayes.rows import Rows
from spamnb.bayes.weighted import FOR_TEXT
from spamnb.engine.explaining import by_piece, pieces, readable
from spamnb.engine.text_labels import ClassLabel
from spamnb.store.state import State
from spamnb.text.documents import TextExcerpt


@dataclass(frozen=True, eq=False)
class Prediction:
    label: ClassLabel | None  # None if the model abstains or has learnt nothing, or for no text
    probability: float  # of the most probable class
    _labels: tuple[ClassLabel, ...] = field(repr=False)
    _probabilities: NDArray[Any] = field(repr=False)

    @property
    def probabilities(self) -> dict[ClassLabel, float]:
        """Of every class, the most probable first."""
        return dict(self.top(len(self._labels)))

    def top(self, count: int = 3) -> list[tuple[ClassLabel, float]]:
        order = (-self._probabilities).argsort(kind="stable")[: max(count, 0)].tolist()
        return [(self._labels[each], float(self._probabilities[each])) for each in order]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Prediction):
            return NotImplemented
        return (self.label, self.probabilities) == (other.label, other.probabilities)


@dataclass(frozen=True)
class TextExplanation:
    """Why the most probable class beat the runner-up.

    `prior` and the values of `words` and `fields` add up to `log_odds`, which is the logarithm of
    the ratio of the two classes' probabilities. The strongest come first.
    """

    prediction: Prediction
    runner_up: ClassLabel | None  # None for no text, or if the model has fewer than two classes
    log_odds: float
    prior: float  # from how common each of the two classes is
    words: dict[str, float]  # each with the pairs of words that it starts
    fields: dict[str, float]  # by "name: value"


def predictions(
    state: State, excerpts: Sequence[TextExcerpt], scores: NDArray[Any], min_probability: float
) -> list[Prediction]:
    """From the learner's scores, (texts, columns)."""
    numbers, labels = state.known_classes.numbers, state.known_classes.labels
    if not labels:
        return [Prediction(None, 0.0, (), np.zeros(0))] * len(scores)
    scores = scores.take(numbers, axis=1)
    probabilities = softmax(scores * FOR_TEXT.calibration(scores))
    best, highest = probabilities.argmax(axis=1).tolist(), probabilities.max(axis=1).tolist()
    return [
        Prediction(
            None if top < min_probability or text.is_empty else labels[place], top, labels, row
        )
        for text, place, top, row in zip(excerpts, best, highest, probabilities, strict=True)
    ]


def explain(state: State, excerpt: TextExcerpt, features: Rows) -> TextExplanation:
    rows = state.locate(features)
    scores = FOR_TEXT.scores(state.table, rows)
    [prediction] = predictions(state, [excerpt], scores, 0)
    if excerpt.is_empty or len(best := prediction.top(2)) < 2:
        return TextExplanation(prediction, None, 0.0, 0.0, {}, {})
    first, second = (state.settings.class_numbers[label] for label, _ in best)
    terms = feature_terms(FOR_TEXT, state.table, rows).astype(np.float64)  # (features, classes)
    terms = (terms[:, first] - terms[:, second]) * FOR_TEXT.calibration(
        scores[:, [first, second]]
    ).item()
    document = excerpt.document()
    shares = by_piece(document, features, terms).tolist()
    title, body, _ = pieces(document)
    start, end = len(title), len(title) + len(body)

    words: defaultdict[str, float] = defaultdict(float)
    for word, share in zip(readable(body), shares[start:end], strict=True):
        words[word] += share
    fields = dict(zip(excerpt.readable()[1], shares[end:-1], strict=True))
    return TextExplanation(
        prediction, best[1][0], sum(shares), shares[-1], _strongest(words), _strongest(fields)
    )


def _strongest(shares: dict[str, Any]) -> dict[str, float]:
    return dict(sorted((each for each in shares.items() if each[0]), key=lambda x: -abs(x[1])))
