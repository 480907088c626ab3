"""What the classifiers share: labels, priors, and turning log-likelihoods into predictions."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import validation
from spamnb.bayes.archive import State
from spamnb.bayes.estimator import Estimator
from spamnb.bayes.likelihoods import log_prior
from spamnb.bayes.logspace import log, log_sum_exp, softmax
from spamnb.bayes.vocabulary import check_vocabulary, vocabulary_of
from spamnb.errors import InputError


class Classifier(Estimator):
    """Bayes' rule, on the joint log-likelihood that a subclass gives."""

    classes_: NDArray[Any]  # (classes,), sorted
    class_count_: NDArray[Any]  # (classes,): the weight of each class's rows
    n_features_in_: int

    @abstractmethod
    def predict_joint_log_proba(self, X: Any) -> NDArray[Any]:
        """log P(row, class), of shape (rows, classes)."""

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest = self.predict_joint_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """P(class | row), of shape (rows, classes), in the order of `classes_`."""
        return softmax(self.predict_joint_log_proba(X))

    def predict_log_proba(self, X: Any) -> NDArray[Any]:
        joint = self.predict_joint_log_proba(X)
        return joint - log_sum_exp(joint)[:, None]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that are predicted right."""
        predicted = self.predict(X)
        weights = validation.as_weights(sample_weight, len(predicted))
        validation.check_some_weight(weights)
        right = predicted == validation.as_labels(y, len(predicted))
        return float(np.average(right, weights=weights))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        return self._request("score", sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags

    def _learnt(self) -> State:
        return {
            "classes": self.classes_,
            "class_count": self.class_count_,
            "features": self.n_features_in_,
            "names": self._names,
        }

    def _restore(self, state: State) -> None:
        self.classes_, self.class_count_ = state["classes"], state["class_count"]
        self.n_features_in_, self._names = state["features"], state["names"]


class NaiveBayes(Classifier):
    """A classifier that learns batch by batch. A variant fills in the five abstract hooks."""

    fit_prior: bool = True
    class_prior: Any = None
    prior_alpha: float = 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows, and forget all others."""
        fresh = self._unfitted().partial_fit(X, y, sample_weight=sample_weight)
        validation.check_some_weight(fresh.class_count_)
        return self._become(fresh)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn these rows too. A batch that is refused changes nothing.

        A new label adds a class, in any batch. `classes` may name classes ahead of their rows.
        """
        if not self.__sklearn_is_fitted__():
            fresh = self._unfitted()
            fresh._names = validation.column_names(X)
            fresh.classes_, fresh.class_count_ = np.zeros(0), np.zeros(0)
            return self._become(fresh.partial_fit(fresh._start(X), y, classes, sample_weight))
        self._check_names(X)
        vocabulary, X = vocabulary_of(X), self._read(X, learning=True)
        labels = validation.as_labels(y, X.shape[0])
        weights = validation.as_weights(sample_weight, X.shape[0])
        places = self._places(labels, classes)
        self._learn(X, places, weights)
        self.class_count_ = self.class_count_ + np.bincount(places, weights, len(self.classes_))
        self._vocabulary = vocabulary or self._vocabulary
        return self

    def set_partial_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        return self._request("partial_fit", sample_weight)

    def predict_joint_log_proba(self, X: Any) -> NDArray[Any]:
        self._check_fitted()
        self._check_names(X)
        scores = self._log_likelihood(self._read(X, learning=False))
        scores += self._log_prior()
        return scores

    @property
    def class_log_prior_(self) -> NDArray[Any]:
        self._check_fitted()
        if self.class_prior is not None:
            return log(self._given_prior(len(self.classes_)))
        weights = self.class_count_ if self.fit_prior else np.ones(len(self.classes_))
        return log_prior(weights, validation.non_negative(self.prior_alpha, "prior_alpha"))

    @property
    def priors_(self) -> dict[Any, float]:
        """P(class), by label."""
        return self._by_label(np.exp(self.class_log_prior_).tolist())

    @abstractmethod
    def _start(self, X: Any) -> Any:
        """Set up a model of no classes for the columns of X. Return X, converted or not."""

    @abstractmethod
    def _read(self, X: Any, learning: bool) -> Any:
        """Check X and convert it, to anything with a `shape`. Change nothing."""

    @abstractmethod
    def _insert_classes(self, before: NDArray[Any]) -> None:
        """Make room for new classes. `before` is as for `np.insert`."""

    @abstractmethod
    def _learn(self, X: Any, labels: NDArray[Any], weights: NDArray[Any]) -> None:
        """Count the rows. `labels` are places in `classes_`."""

    @abstractmethod
    def _log_likelihood(self, X: Any) -> NDArray[Any]:
        """log P(row | class), as a new (rows, classes) array."""

    def _log_prior(self) -> NDArray[Any] | float:
        return self.class_log_prior_

    def _given_prior(self, classes: int) -> NDArray[Any]:
        return validation.as_distribution(self.class_prior, classes, "the prior of the classes")

    def _by_label(self, values: Any) -> dict[Any, Any]:
        return dict(zip(self.classes_.tolist(), values, strict=True))

    def _check_names(self, X: Any) -> None:
        validation.check_names(X, self._names)
        check_vocabulary(X, self._vocabulary)

    def _places(self, labels: NDArray[Any], declared: Any) -> NDArray[Any]:
        """Each label's place in `classes_`, after adding the classes that are new."""
        values = labels.tolist()
        wanted = set(values)
        if declared is not None:
            labels = np.asarray(declared)
            if unknown := wanted.difference(labels.tolist()):
                raise InputError(f"y holds the label {unknown.pop()!r}, which is not in `classes`")
            wanted = set(labels.tolist())
        if new := wanted.difference(self.classes_.tolist()):
            self._add_classes(new, labels.dtype)
        place = self._by_label(range(len(self.classes_)))
        return np.fromiter(map(place.__getitem__, values), np.intp, len(values))

    def _add_classes(self, new: set[Any], dtype: np.dtype[Any]) -> None:
        try:
            merged = sorted([*self.classes_.tolist(), *new])
        except TypeError as error:
            raise InputError(validation.MIXED_LABELS) from error
        if any(label is None or label != label for label in new):
            raise InputError("y has a missing label; leave out the rows that have none")
        if self.class_prior is not None:
            self._given_prior(len(merged))
        places = np.flatnonzero([label in new for label in merged])
        before = places - np.arange(len(new))
        self._insert_classes(before)
        self.class_count_ = np.insert(self.class_count_, before, 0.0)
        if len(self.classes_):
            dtype = np.result_type(dtype, self.classes_)
        self.classes_ = np.array(merged, dtype)
