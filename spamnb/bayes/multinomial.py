"""Multinomial naive Bayes."""

from typing import Any

from numpy.typing import NDArray

from spamnb.bayes import likelihoods
from spamnb.bayes.counting import CountingNB, as_batch
from spamnb.bayes.validation import smoothing


class MultinomialNB(CountingNB):
    """Each class draws a text's words one by one from a distribution of its own.

    `alpha` is added to every count. The prior is `class_prior` if given, else the classes' shares
    of the rows, or even odds with `fit_prior=False`.

    >>> model = MultinomialNB().fit([[3, 0], [1, 2]], ["spam", "ham"])
    >>> model.predict_proba([[1, 0]]).round(3)  # (1 + 1) / 5 against (3 + 1) / 5
    array([[0.333, 0.667]])
    """

    def __init__(self, alpha: float = 1.0, *, fit_prior: bool = True, class_prior: Any = None):
        self.alpha = alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    @property
    def feature_log_prob_(self) -> NDArray[Any]:
        """log P(feature | class), of shape (classes, features)."""
        table = self._table
        return likelihoods.multinomial_terms(table, table.counts, smoothing(self.alpha)).T

    def _log_likelihood(self, X: Any) -> NDArray[Any]:
        return likelihoods.multinomial(self._table, as_batch(X), smoothing(self.alpha))
