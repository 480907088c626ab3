"""The E step, the M step and the starting points of a mixture, on one set of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.logspace import log, log_sum_exp
from spamnb.bayes.mixture.families import Family, Multinomial
from spamnb.bayes.validation import is_sparse


@dataclass(frozen=True)
class Components:
    weights: NDArray[Any]  # (components,)
    probabilities: NDArray[Any]  # (features, components)

    def log_joint(self, family: Family, X: Any) -> NDArray[Any]:
        """log P(row, component), without the combinatorial term: (rows, components)."""
        return family.log_density(X, self.probabilities) + log(self.weights)


@dataclass(frozen=True)
class MixtureSteps:
    family: Family
    X: Any  # (rows, features) counts, dense or sparse
    weights: NDArray[Any]  # (rows,)
    allowed: NDArray[Any]  # (rows, components): a row of known component allows just that one
    alpha: float

    def expect(self, components: Components) -> tuple[NDArray[Any], float]:
        """Each row's weight, shared out by P(component | row), and the objective per row."""
        joint = np.where(self.allowed, components.log_joint(self.family, self.X), -np.inf)
        evidence = log_sum_exp(joint)
        shares = np.exp(joint - evidence[:, None]) * self.weights[:, None]
        log_prior = self.family.log_prior(components.probabilities, self.alpha)
        objective = self.weights @ evidence + self._log_orderings + log_prior
        return shares, objective / self.weights.sum()

    def maximise(self, shares: NDArray[Any]) -> Components:
        """Naive Bayes training, with each row's class given as shares (rows, components)."""
        sizes = shares.sum(axis=0)
        probabilities = self.family.estimate(self.X.T @ shares, sizes, self.alpha)
        return Components(np.maximum(sizes / sizes.sum(), 1e-300), probabilities)

    @cached_property
    def known_shares(self) -> NDArray[Any]:
        """The shares of the rows whose component is known, and 0 for the others."""
        known = self.allowed.sum(axis=1) == 1
        return self.allowed * (known * self.weights)[:, None]

    def draw(self, random: np.random.Generator) -> Components:
        """Start each component from its known rows, or else from a row far from the other starts.

        This is k-means++ seeding, each seed the best of a few. It finds small groups, which
        random responsibilities would miss.
        """
        shares = self.known_shares.copy()
        unseeded = np.flatnonzero(~shares.any(axis=0))
        gaps = np.full(len(shares), np.inf)  # from each row to the nearest seed
        odds = self.weights
        for component in unseeded:
            trials = random.choice(len(odds), 2 + int(np.log(len(unseeded))), p=odds / odds.sum())
            after = np.minimum(gaps[:, None], self._squared_distances(trials))
            best = (self.weights @ after).argmin()
            gaps = after[:, best]
            odds = self.weights * (gaps + 1e-12)  # there may be more components than distinct rows
            # Add a random blend of all rows, of total weight 1, so that no feature starts at 0.
            blend = self.weights * random.exponential(size=len(shares))
            shares[:, component] = blend / blend.sum()
            shares[trials[best], component] += 1
        return self.maximise(shares)

    def _squared_distances(self, seeds: NDArray[Any]) -> NDArray[Any]:
        """(rows, seeds). Multinomial rows are scaled to length 1: their size says nothing."""
        chosen = self.X[seeds].toarray() if is_sparse(self.X) else self.X[seeds]
        products, squares = self.X @ chosen.T, self._squared_lengths
        if isinstance(self.family, Multinomial):
            lengths = np.sqrt(np.where(squares > 0, squares, 1.0))
            products, squares = products / np.outer(lengths, lengths[seeds]), np.sign(squares)
        return np.maximum(squares[:, None] + squares[seeds] - 2 * products, 0.0)

    @cached_property
    def _squared_lengths(self) -> NDArray[Any]:
        squares = self.X.multiply(self.X) if is_sparse(self.X) else self.X**2
        return squares @ np.ones(self.X.shape[1])

    @cached_property
    def _log_orderings(self) -> float:
        return self.weights @ self.family.log_orderings(self.X)
