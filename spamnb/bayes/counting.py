"""What the multinomial, Bernoulli and complement estimators share: one count table."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import validation
from spamnb.bayes.archive import State
from spamnb.bayes.classifier import NaiveBayes
from spamnb.bayes.counts import CountTable
from spamnb.bayes.rows import Batch, Matrix, Rows
from spamnb.bayes.vocabulary import Vocabulary
from spamnb.errors import InputError


def as_batch(X: Any) -> Batch:
    """A CSR or CSC matrix or a dense array, in the form that reads less of a count table."""
    if validation.is_sparse(X) and (entries := X.indptr[-1]) < X.shape[1]:
        X = X.tocsr()
        return Rows(X.indptr, X.indices[:entries], X.data[:entries])
    return Matrix(X)


def one_hot(labels: NDArray[Any], weights: NDArray[Any], classes: int) -> NDArray[Any]:
    """Each row's weight in the column of its class: (rows, classes)."""
    by_class = np.zeros((len(labels), classes))
    by_class[np.arange(len(labels)), labels] = weights
    return by_class


class CountingNB(NaiveBayes):
    """Naive Bayes on a matrix of counts, dense or sparse, whose vocabulary may grow.

    `partial_fit` takes a matrix that is wider than the last, and the new columns become features.
    In prediction, the extra columns of a sparse matrix are words not yet learnt, and are skipped.
    The matrix of another `Vectorizer` than the one that was learnt from is refused.
    """

    alpha: float
    _table: CountTable

    @property
    def feature_count_(self) -> NDArray[Any]:
        """The counts, of shape (classes, features)."""
        return self._table.counts.T

    def keep_features(self, features: Any, vocabulary: Vocabulary | None = None) -> Self:
        """Shrink the model to these columns, as if it had never seen the others.

        A column past the last that was learnt has no counts. `Vectorizer.prune` calls this,
        and gives the vocabulary that is left.
        """
        self._check_fitted()
        kept = np.asarray(features)
        if kept.ndim != 1 or not len(kept) or kept.dtype.kind not in "iu" or kept.min() < 0:
            raise InputError("the features to keep must be a list of column numbers, from 0")
        self._table.grow(int(kept.max()) + 1)
        self._table, self.n_features_in_ = self._table.keep(kept), len(kept)
        self._names = self._names and [self._names[column] for column in kept]
        self._vocabulary = vocabulary
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True  # on the Gaussian blobs that the checks use
        return tags

    def _start(self, X: Any) -> Any:
        validation.smoothing(self.alpha)
        X = validation.as_numbers(X)
        self._table, self.n_features_in_ = CountTable.zeros(X.shape[1], 0), X.shape[1]
        return X

    def _read(self, X: Any, learning: bool) -> Any:
        X = self._as_counts(validation.as_numbers(X))
        if X.shape[1] > self.n_features_in_:
            if learning:
                return X
            if validation.is_sparse(X):
                X = X[:, : self.n_features_in_]
        validation.check_width(X.shape[1], self.n_features_in_, self)
        return X

    def _as_counts(self, X: Any) -> Any:
        validation.check_values(X)
        return X

    def _insert_classes(self, before: NDArray[Any]) -> None:
        self._table = self._table.with_classes(before)

    def _learn(self, X: Any, labels: NDArray[Any], weights: NDArray[Any]) -> None:
        self._table.grow(X.shape[1])
        self._table.add(as_batch(X), one_hot(labels, weights, len(self.classes_)))
        self.n_features_in_ = X.shape[1]

    def _learnt(self) -> State:
        return {**super()._learnt(), "counts": self._table.counts}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        counts = state["counts"].reshape(self.n_features_in_, len(self.classes_))
        self._table = CountTable(counts, class_weights=self.class_count_)
