"""Gaussian naive Bayes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import validation
from spamnb.bayes.archive import State
from spamnb.bayes.classifier import NaiveBayes
from spamnb.bayes.moments import Moments, as_measurements
from spamnb.errors import InputError


def _as_floats(X: Any) -> NDArray[Any]:
    array = validation.as_array(X)
    if array.dtype.kind == "O":
        missing = np.fromiter(map(validation.is_missing, array.flat), bool, array.size)
        array = np.where(missing.reshape(array.shape), np.nan, array)
    return validation.as_numbers(array)


class GaussianNB(NaiveBayes):
    """Each feature has a normal distribution in each class. NaN and None are skipped.

    `var_smoothing` times a feature's variance over all classes is added to its variance in each,
    so its unit does not matter. The prior is `priors` if given, else the classes' shares.

    >>> model = GaussianNB().fit([[1], [3], [None], [7], [9]], ["a", "a", "a", "b", "b"])
    >>> model.theta_.tolist(), model.predict_proba([[5]]).round(3).tolist()
    ([[2.0], [8.0]], [[0.6, 0.4]])
    """

    _moments: Moments

    def __init__(self, *, priors: Any = None, var_smoothing: float = 1e-9):
        self.priors = priors
        self.var_smoothing = var_smoothing

    @property
    def class_prior(self) -> Any:
        """The other estimators' name for `priors`."""
        return self.priors

    @property
    def class_prior_(self) -> NDArray[Any]:
        """P(class), of shape (classes,)."""
        return np.exp(self.class_log_prior_)

    @property
    def theta_(self) -> NDArray[Any]:
        """The means, of shape (classes, features)."""
        return self._moments.normals(self.var_smoothing)[0].T

    @property
    def var_(self) -> NDArray[Any]:
        """The variances, of shape (classes, features)."""
        return self._moments.normals(self.var_smoothing)[1].T

    def conditionals(self, column: Any) -> dict[Any, dict[str, float]]:
        """{class: {"mean": ..., "variance": ...}} of a column, by its name or else its number."""
        self._check_fitted()
        names = self._names or list(range(self.n_features_in_))
        if column not in names:
            raise InputError(f"there is no column {column!r}; there are {names}")
        feature = names.index(column)
        pairs = zip(self.theta_[:, feature].tolist(), self.var_[:, feature].tolist(), strict=True)
        return self._by_label({"mean": mean, "variance": variance} for mean, variance in pairs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _start(self, X: Any) -> Any:
        validation.non_negative(self.var_smoothing, "var_smoothing")
        X = _as_floats(X)
        self._moments, self.n_features_in_ = Moments.empty(X.shape[1]), X.shape[1]
        return X

    def _read(self, X: Any, learning: bool) -> NDArray[Any]:
        X = _as_floats(X)
        validation.check_width(X.shape[1], self.n_features_in_, self)
        return as_measurements(X)

    def _insert_classes(self, before: NDArray[Any]) -> None:
        self._moments.insert_classes(before)

    def _learn(self, X: NDArray[Any], labels: NDArray[Any], weights: NDArray[Any]) -> None:
        self._moments.add(X, labels, weights)

    def _log_likelihood(self, X: NDArray[Any]) -> NDArray[Any]:
        return self._moments.log_likelihood(X, self.var_smoothing)

    def _learnt(self) -> State:
        return {**super()._learnt(), **self._moments.to_state()}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._moments = Moments.from_state(state)
