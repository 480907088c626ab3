"""Expectation maximisation: the one loop behind mixtures, unlabelled mail and networks.

A model supplies the E and M steps. Its parameters and statistics may be of any type.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from spamnb.errors import InputError

Parameters = TypeVar("Parameters")
Statistics = TypeVar("Statistics")


@dataclass(frozen=True)
class Fit(Generic[Parameters]):
    """Where a run of EM ended, and how it got there."""

    parameters: Parameters
    trace: tuple[float, ...]  # the objective at the start, then after each M step
    converged: bool  # False when the cap on iterations ended the run

    @property
    def objective(self) -> float:
        """The objective of `parameters`."""
        return self.trace[-1]


@dataclass(frozen=True)
class EM(Generic[Parameters, Statistics]):
    """Alternate two steps until the objective gains no more than `tolerance`.

    `expect` gives the expected sufficient statistics under some parameters, and the objective of
    those parameters. `maximise` gives the best parameters for some statistics. The objective is
    the log-likelihood, plus the log-prior if the M step smooths: only then does it never fall.
    Give it as a mean per row, and the tolerance means the same for any amount of data.

    A coin showed 3 heads and 1 tail, and 4 more tosses went unseen:

    >>> def expect(bias):
    ...     return 3 + 4 * bias, 3 * np.log(bias) + np.log(1 - bias)
    >>> fit = EM(expect, lambda heads: heads / 8, tolerance=1e-12).run(0.1)
    >>> round(fit.parameters, 4), fit.converged
    (0.75, True)
    """

    expect: Callable[[Parameters], tuple[Statistics, float]]
    maximise: Callable[[Statistics], Parameters]
    tolerance: float = 1e-6
    max_iterations: int = 200

    def run(self, start: Parameters) -> Fit[Parameters]:
        """Iterate from the given parameters to a local optimum."""
        parameters = start
        statistics, objective = self.expect(parameters)
        trace = [float(objective)]
        for _ in range(self.max_iterations):
            parameters = self.maximise(statistics)
            statistics, objective = self.expect(parameters)
            trace.append(float(objective))
            if trace[-1] - trace[-2] <= self.tolerance:
                return Fit(parameters, tuple(trace), converged=True)
        return Fit(parameters, tuple(trace), converged=False)

    def best_of(
        self,
        restarts: int,
        draw: Callable[[np.random.Generator], Parameters],
        seed: int | np.random.Generator | None = 0,
    ) -> Fit[Parameters]:
        """Run from each of `restarts` starts that `draw` makes, and keep the best."""
        if restarts < 1:
            raise InputError(f"EM needs at least one start, not {restarts}")
        random = np.random.default_rng(seed)
        fits = (self.run(draw(random)) for _ in range(restarts))
        return max(fits, key=lambda fit: fit.objective)
