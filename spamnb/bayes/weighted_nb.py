"""`WeightedNB`: the learner of the spam filter and of `TextClassifier`, as an estimator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import validation
from spamnb.bayes.archive import State
from spamnb.bayes.classifier import NaiveBayes
from spamnb.bayes.counts import CountTable
from spamnb.bayes.rows import Rows, split, stack
from spamnb.bayes.slots import SlotMap
from spamnb.bayes.weighted import FOR_MAIL, FOR_TEXT, WeightedLearner, Weights, weigh_in_blocks
from spamnb.errors import InputError, warn

_PRESETS = {"text": FOR_TEXT, "mail": FOR_MAIL}
_MAX_RELATIVE_WEIGHT = 10  # times the median; at 20, noisy weights cost one more point of accuracy
_MIN_ROWS_TO_WARN = 20


class WeightedNB(NaiveBayes):
    """Naive Bayes in which a row counts only as much as the model was wrong about it.

    It reads which features a row has, and not how often. Each batch is weighed `passes` times, in
    an order that `random_state` seeds. `preset` chooses the constants: "text" for any number of
    classes, or "mail" for the spam filter's, which stand up better to wrong labels.

    >>> WeightedNB().fit([[1, 1, 0], [0, 1, 1]], ["a", "b"]).predict([[1, 0, 0]])
    array(['a'], dtype='<U1')
    """

    _table: CountTable
    _slots: SlotMap  # the table has a row only for the features that were seen

    def __init__(self, *, preset: str = "text", passes: int = 3, random_state: int = 0):
        self.preset = preset
        self.passes = passes
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True  # the checks' rows all have every feature
        return tags

    @property
    def _learner(self) -> WeightedLearner:
        if self.preset not in list(_PRESETS):
            raise InputError(f'preset must be "text" or "mail", not {self.preset!r}')
        return _PRESETS[self.preset]

    def _start(self, X: Any) -> Any:
        validation.whole_number(self.passes, "passes", 1)
        X = validation.as_numbers(X)
        self._table = CountTable(np.zeros((1, self._learner.columns(0)), np.float32))
        self._slots, self.n_features_in_ = SlotMap.empty(X.shape[1]), X.shape[1]
        return X

    def _read(self, X: Any, learning: bool) -> Any:
        from scipy.sparse import csr_matrix

        X = validation.as_numbers(X)
        validation.check_values(X)
        if X.shape[1] > self.n_features_in_ and validation.is_sparse(X):  # the vocabulary has grown
            X = X if learning else X[:, : self.n_features_in_]
        else:
            validation.check_width(X.shape[1], self.n_features_in_, self)
        return csr_matrix(X > 0)

    def _insert_classes(self, before: NDArray[Any]) -> None:
        self._table = self._table.with_classes(before)

    def _learn(self, X: Any, labels: NDArray[Any], weights: NDArray[Any]) -> None:
        learner, table = self._learner, self._table
        self._slots.widen(X.shape[1])
        self.n_features_in_ = X.shape[1]
        self._slots.assign(present := Rows(X.indptr, X.indices), table)
        features, state = split(self._slots.locate(present)), Weights.zeros(labels)
        known = self.class_count_ + np.bincount(labels, weights, len(self.classes_)) > 0
        relative = _relative(weights)
        if known.sum() == 1 and len(labels) >= _MIN_ROWS_TO_WARN:
            warn(
                f"WeightedNB learns nothing from these {len(labels):,} rows, as it knows only one "
                "class; mix the classes in each batch, or use TextClassifier, which takes any order"
            )

        def weigh(block: NDArray[Any]) -> NDArray[Any]:
            rows = stack([features[place] for place in block.tolist()])
            old = Weights(*(field[block] for field in state))
            new = learner.weigh(table, rows, old, known)[0].times(relative[block])
            amounts = [learner.amounts(each, table.classes) for each in (new, old)]
            table.add(rows, amounts[0] - amounts[1])
            state.weights[block], state.rivals[block] = new.weights, new.rivals
            return new.weights - old.weights

        order = np.random.default_rng(self.random_state).permutation(np.flatnonzero(weights))
        for _ in range(self.passes):
            weigh_in_blocks(order, weigh, lambda: learner.least_class_weight(table))

    def _log_likelihood(self, X: Any) -> NDArray[Any]:
        rows = self._slots.locate(Rows(X.indptr, X.indices))
        scores = self._learner.scores(self._table, rows)
        return scores * self._learner.calibration(scores[:, self.class_count_ > 0])

    def _log_prior(self) -> NDArray[Any]:
        """The weights make up for the classes' sizes. A class with no rows is never predicted."""
        return np.where(self.class_count_ > 0, 0.0, -np.inf)

    def _learnt(self) -> State:
        seen = np.flatnonzero(self._slots.rows)
        seen = seen[self._slots.rows[seen].argsort()]
        table = {"counts": self._table.counts, "class_weights": self._table.class_weights}
        return {**super()._learnt(), "seen": seen, **table}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        seen, columns = state["seen"], self._learner.columns(len(self.classes_))
        self._slots = SlotMap.empty(self.n_features_in_)
        self._slots.rows[seen] = np.arange(1, len(seen) + 1)
        counts = state["counts"].reshape(len(seen) + 1, columns)
        self._table = CountTable(counts, class_weights=state["class_weights"])


def _relative(weights: NDArray[Any]) -> NDArray[Any]:
    """Sample weights with a mean of 1. A few heavy rows must not leave the others with nothing."""
    if not (used := weights > 0).any():
        return weights
    capped = np.minimum(weights, _MAX_RELATIVE_WEIGHT * np.median(weights[used]))
    return capped / capped[used].mean()
