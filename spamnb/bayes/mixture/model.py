"""Mixtures: naive Bayes whose class is hidden, fitted by EM."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import validation
from spamnb.bayes.archive import State, objects
from spamnb.bayes.columns import as_table
from spamnb.bayes.em import EM, Fit
from spamnb.bayes.estimator import Estimator
from spamnb.bayes.logspace import log_sum_exp, softmax
from spamnb.bayes.mixture.families import (
    Bernoulli,
    Binomial,
    Categorical,
    Family,
    Multinomial,
    categories_of,
)
from spamnb.bayes.mixture.steps import Components, MixtureSteps
from spamnb.bayes.vocabulary import check_vocabulary, vocabulary_of
from spamnb.errors import InputError

FAMILIES = ("multinomial", "bernoulli", "binomial", "categorical")


class Mixture(Estimator):
    """Each row comes from an unknown one of `n_components` distributions of a `family`.

    - "multinomial": X holds counts, dense or sparse.
    - "bernoulli": each feature is present (above 0) or absent.
    - "binomial": each feature counts the successes in `trials` tries.
    - "categorical": X is a table of any values. Missing and unseen ones are skipped.

    `alpha` is added to every count. EM runs from `n_init` starts drawn with `random_state`, or
    once from `probabilities_init` (components, features), and stops after `max_iter` steps or at
    a gain of `tol` per row. `weights_init` sets the components' starting weights.

    >>> coins = Mixture(2, family="binomial", trials=10).fit([[1], [2], [3], [9], [9], [9]])
    >>> sorted(coins.probabilities_[:, 0].round(2).tolist())
    [0.2, 0.9]
    """

    weights_: NDArray[Any]  # (components,)
    probabilities_: NDArray[Any]  # (components, features)
    trace_: NDArray[Any]  # log-likelihood plus log-prior per row: at the start, then each step
    converged_: bool
    categories_: dict[Any, list[Any]]  # of a categorical mixture: its features, by column
    n_features_in_: int

    def __init__(
        self,
        n_components: int = 2,
        family: str = "multinomial",
        *,
        trials: int | None = None,
        alpha: float = 0.01,
        tol: float = 1e-6,
        max_iter: int = 500,
        n_init: int = 5,
        random_state: Any = 0,
        weights_init: Any = None,
        probabilities_init: Any = None,
    ):
        self.n_components = n_components
        self.family = family
        self.trials = trials
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state
        self.weights_init = weights_init
        self.probabilities_init = probabilities_init

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, known: Any = None) -> Self:
        """Fit the components. `y` is ignored, as by any clusterer in a pipeline.

        `known` gives each row's component, or -1 where it is hidden. A known row stays in its
        component throughout, and that component starts from its known rows.
        """
        fresh = self._unfitted()
        fresh._names, fresh._vocabulary = validation.column_names(X), vocabulary_of(X)
        X = as_table(X) if self.family == "categorical" else validation.as_numbers(X)
        fresh.n_features_in_ = X.shape[1]
        fresh.categories_ = categories_of(X) if self.family == "categorical" else {}
        weights = validation.as_weights(sample_weight, X.shape[0])
        validation.check_some_weight(weights)
        allowed, alpha = self._allowed(known, X.shape[0]), validation.smoothing(self.alpha)
        fit = self._run_em(MixtureSteps(fresh._family(), fresh._counts(X), weights, allowed, alpha))
        fresh.weights_, fresh.probabilities_ = (
            fit.parameters.weights,
            fit.parameters.probabilities.T,
        )
        fresh.trace_, fresh.converged_ = np.array(fit.trace), fit.converged
        return self._become(fresh)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[Any]:
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest component of each row."""
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """P(component | row), of shape (rows, components)."""
        self._check_fitted()
        return softmax(self._log_joint(self._counts(X)))

    def score_samples(self, X: Any) -> NDArray[Any]:
        """log P(row). For a multinomial row, this is given its total count."""
        self._check_fitted()
        counts = self._counts(X)
        return log_sum_exp(self._log_joint(counts)) + self._family().log_orderings(counts)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())

    @property
    def n_iter_(self) -> int:
        return len(self.trace_) - 1

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, inputs = "density_estimator", tags.input_tags
        inputs.categorical = inputs.allow_nan = self.family == "categorical"
        inputs.sparse = not inputs.categorical
        inputs.positive_only = self.family in ("multinomial", "binomial")
        return tags

    def _family(self) -> Family:
        if self.family not in FAMILIES:
            raise InputError(f"family must be one of {', '.join(FAMILIES)}, not {self.family!r}")
        if self.family == "binomial":
            return Binomial(validation.whole_number(self.trials, "trials"))
        if self.family == "categorical":
            return Categorical(list(self.categories_.values()))
        return Bernoulli() if self.family == "bernoulli" else Multinomial()

    def _counts(self, X: Any) -> Any:
        if self.family == "categorical":
            X = as_table(X).select(list(self.categories_), self)
        else:
            validation.check_names(X, self._names)
            check_vocabulary(X, self._vocabulary)
            X = validation.as_numbers(X).astype(np.float64, copy=False)
        counts = self._family().counts(X)
        validation.check_width(X.shape[1], self.n_features_in_, self)
        return counts

    def _log_joint(self, counts: Any) -> NDArray[Any]:
        return Components(self.weights_, self.probabilities_.T).log_joint(self._family(), counts)

    def _allowed(self, known: Any, rows: int) -> NDArray[Any]:
        components = np.arange(validation.whole_number(self.n_components, "n_components"))
        given = np.full(rows, -1) if known is None else np.asarray(known)
        if given.shape != (rows,) or not np.isin(given, [-1, *components]).all():
            raise InputError(
                f"known must give each of {rows} rows a component from 0 to {components[-1]}, or -1"
            )
        return (given[:, None] == components) | (given[:, None] == -1)

    def _run_em(self, steps: MixtureSteps) -> Fit[Components]:
        def start(random: np.random.Generator) -> Components:
            if self.probabilities_init is None:
                drawn = steps.draw(random)
                weights, probabilities = drawn.weights, drawn.probabilities
            else:
                weights = np.full(self.n_components, 1 / self.n_components)
                probabilities = steps.family.tidy(self._given_start(steps.X.shape[1]).T)
            if self.weights_init is not None:
                weights = validation.as_distribution(
                    self.weights_init, len(weights), "weights_init"
                )
            return Components(np.maximum(weights, 1e-300), probabilities)

        tolerance = validation.non_negative(self.tol, "tol")
        iterations = validation.whole_number(self.max_iter, "max_iter", least=0)
        fixed = self.probabilities_init is not None or steps.known_shares.any(axis=0).all()
        restarts = 1 if fixed else validation.whole_number(self.n_init, "n_init")
        loop = EM(steps.expect, steps.maximise, tolerance, iterations)
        return loop.best_of(restarts, start, self.random_state)

    def _given_start(self, features: int) -> NDArray[Any]:
        given = np.asarray(self.probabilities_init, np.float64)
        given = given[:, None] if given.ndim == 1 else given
        shape = self.n_components, features
        if given.shape != shape or not 0 <= given.min() <= given.max() <= 1:
            raise InputError(f"probabilities_init must hold probabilities, in the shape {shape}")
        return given

    def _learnt(self) -> State:
        return {
            "features": self.n_features_in_,
            "names": self._names,
            "categories": [(name, objects(each)) for name, each in self.categories_.items()],
            "weights": self.weights_,
            "probabilities": self.probabilities_,
            "trace": self.trace_,
            "converged": self.converged_,
        }

    def _restore(self, state: State) -> None:
        self.n_features_in_, self._names = state["features"], state["names"]
        self.categories_ = {name: values.tolist() for name, values in state["categories"]}
        self.weights_, self.probabilities_ = state["weights"], state["probabilities"]
        self.trace_, self.converged_ = state["trace"], state["converged"]
