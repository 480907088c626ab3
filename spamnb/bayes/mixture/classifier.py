"""A classifier with a mixture for each class: naive Bayes with one more, hidden, variable."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import validation
from spamnb.bayes.archive import State
from spamnb.bayes.classifier import Classifier
from spamnb.bayes.likelihoods import log_prior
from spamnb.bayes.mixture.model import Mixture
from spamnb.errors import InputError


class MixtureNB(Classifier):
    """Each class is a `Mixture` of `n_components`, so its features can be correlated.

    The family is "bernoulli", "multinomial" or "binomial"; the other arguments are `Mixture`'s.
    Naive Bayes cannot learn an exclusive or, and this can:

    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]] * 10, ["same", "same", "other", "other"] * 10
    >>> MixtureNB(2).fit(X, y).score(X, y)
    1.0
    """

    mixtures_: list[Mixture]  # in the order of `classes_`

    def __init__(
        self,
        n_components: int = 10,
        family: str = "bernoulli",
        *,
        trials: int | None = None,
        alpha: float = 0.1,
        tol: float = 1e-3,
        max_iter: int = 100,
        n_init: int = 3,
        random_state: Any = 0,
    ):
        self.n_components = n_components
        self.family = family
        self.trials = trials
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if self.family == "categorical":
            raise InputError("MixtureNB takes counts; one-hot encode the categories first")
        names, X = validation.column_names(X), validation.as_numbers(X)
        labels = validation.as_labels(y, X.shape[0])
        try:
            classes, places, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        except TypeError as error:
            raise InputError(validation.MIXED_LABELS) from error
        self.mixtures_ = [
            Mixture(**self.get_params()).fit(X[places == label]) for label in range(len(classes))
        ]
        self.classes_, self.class_count_, self.n_features_in_ = classes, sizes, X.shape[1]
        self._names = names
        return self

    def predict_joint_log_proba(self, X: Any) -> NDArray[Any]:
        self._check_fitted()
        validation.check_names(X, self._names)
        X = validation.as_numbers(X)
        validation.check_width(X.shape[1], self.n_features_in_, self)
        scores = np.column_stack([mixture.score_samples(X) for mixture in self.mixtures_])
        return scores + log_prior(self.class_count_)

    @property
    def n_iter_(self) -> int:
        return max(mixture.n_iter_ for mixture in self.mixtures_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = Mixture(family=self.family).__sklearn_tags__().input_tags
        tags.classifier_tags.poor_score = True  # on the Gaussian blobs that the checks use
        return tags

    def _learnt(self) -> State:
        return {**super()._learnt(), "mixtures": [each.to_state() for each in self.mixtures_]}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.mixtures_ = [Mixture.from_state(each) for each in state["mixtures"]]
