"""Complement naive Bayes (Rennie, Shih, Teevan and Karger, ICML 2003)."""

from typing import Any

from numpy.typing import NDArray

from spamnb.bayes.counting import CountingNB, as_batch
from spamnb.bayes.likelihoods import complement, complement_terms
from spamnb.bayes.validation import smoothing


class ComplementNB(CountingNB):
    """A text belongs to the class whose rivals, taken together, explain it worst.

    This suits classes of very different sizes, and takes no prior. `alpha` is added to every
    count. `norm` scales each class's weights to sum to 1, so each prediction reads them all.

    >>> model = ComplementNB().fit([[3, 0], [1, 2]], ["spam", "ham"])
    >>> model.predict_proba([[1, 0]]).round(3)  # 5 / (3 + 1) against 5 / (1 + 1)
    array([[0.333, 0.667]])
    """

    def __init__(self, alpha: float = 1.0, *, norm: bool = False):
        self.alpha = alpha
        self.norm = norm

    @property
    def feature_log_prob_(self) -> NDArray[Any]:
        """The weight of each feature in each class's score, of shape (classes, features)."""
        return (self._weights() / self._scale()).T

    def _weights(self) -> NDArray[Any]:
        return -complement_terms(self._table, self._table.counts, smoothing(self.alpha))

    def _scale(self) -> NDArray[Any] | float:
        # A lone feature has weight 0, which cannot be scaled.
        return self._weights().sum(axis=0) if self.norm and self._table.features > 1 else 1.0

    def _log_likelihood(self, X: Any) -> NDArray[Any]:
        return complement(self._table, as_batch(X), smoothing(self.alpha)) / self._scale()

    def _log_prior(self) -> float:
        return 0.0
