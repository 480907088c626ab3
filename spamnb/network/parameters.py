"""Learning the tables of a given graph: by counting, EM, gradient ascent or Gibbs sampling.

`alpha` is a pseudocount added to every cell. At 0 the estimate is maximum likelihood, and
above 0 it is the MAP estimate under a Dirichlet prior of alpha + 1.
"""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from spamnb.bayes.em import EM, Fit
from spamnb.bayes.logspace import softmax
from spamnb.errors import InputError
from spamnb.network import sampling
from spamnb.network.bucket_tree import batches
from spamnb.network.elimination import Elimination
from spamnb.network.graph import MISSING, Array, Cases, Codes, Dag, Net

METHODS = ("em", "gradient", "gibbs", "mle", "map")
ALPHA = 0.5
TOLERANCE = 1e-5  # nats per row
MAX_ITERATIONS = 500
RESTARTS = 5  # only where a variable is hidden
BURN_IN, SWEEPS = 100, 300


def fit(
    dag: Dag, codes: Codes, method: str, alpha: float | None, random: np.random.Generator
) -> tuple[Net, tuple[float, ...]]:
    """The tables that a method learns, and its objective at each iteration, if it iterates."""
    if method not in METHODS:
        raise InputError(f"tables have no method {method!r}: use {', '.join(METHODS)}")
    if alpha is None:
        alpha = 0.0 if method == "mle" else ALPHA
    if not 0 <= alpha < np.inf or (method == "mle" and alpha) or (method == "gibbs" and not alpha):
        raise InputError(
            f"alpha cannot be {alpha}: 'mle' needs 0, 'gibbs' over 0, others 0 or more"
        )
    if (codes == MISSING).all():
        raise InputError("the table holds no values to learn from")
    if (codes != MISSING).all():
        return estimate(dag, count(dag, Cases(codes, np.ones(codes.shape[1]))), alpha), ()
    if method in ("mle", "map"):
        raise InputError(f"values or columns are missing, and {method!r} needs them all: use 'em'")
    if method == "gibbs":
        return by_gibbs(dag, codes, alpha, random), ()
    likelihood = Likelihood(dag, Cases.of(codes), alpha)
    best = likelihood.by_em(random) if method == "em" else likelihood.by_gradient(random)
    return best.parameters, best.trace


def normalise(counts: Array) -> Array:
    """P(child | parents) from counts. A row with no counts is uniform."""
    counts = np.where(counts.any(axis=-1, keepdims=True), counts, 1.0)
    return counts / counts.sum(axis=-1, keepdims=True)


def estimate(dag: Dag, counts: Sequence[Array], alpha: float) -> Net:
    """P(x | u) = (N(x, u) + alpha) / (N(u) + alpha * states)."""
    return Net(dag, [normalise(table + alpha) for table in counts])


def count(dag: Dag, cases: Cases) -> list[Array]:
    """N(x, u) for each family, from the rows that observe the whole of it."""
    return [cases.count(dag.families[child], shape) for child, shape in enumerate(dag.table_shapes)]


def initial_tables(dag: Dag, cases: Cases, random: np.random.Generator) -> Net:
    """Estimates from the observed counts, with random tables for hidden variables' children.

    Uniform tables there would be a fixed point: nothing would tell the hidden states apart.
    """
    counts = count(dag, cases)
    for variable in cases.hidden:
        for child in dag.children[variable]:
            counts[child] = 10 * random.exponential(size=counts[child].shape)
    return estimate(dag, counts, alpha=1.0)


class Likelihood:
    """The log-posterior of a graph's tables given incomplete rows, and two ways to maximise it."""

    def __init__(self, dag: Dag, cases: Cases, alpha: float) -> None:
        self.dag, self.cases, self.alpha = dag, cases, alpha
        self.batches = list(batches(dag, cases.codes))
        self.start = partial(initial_tables, dag, cases)
        self.restarts = RESTARTS if cases.hidden else 1

    def expect(self, net: Net) -> tuple[list[Array], float]:
        """The expected counts, and (log-likelihood + log-prior) / rows."""
        counts = [np.zeros(shape) for shape in self.dag.table_shapes]
        objective = self.alpha * sum(log[..., :-1].sum() for log in net.log_tables)
        for batch in self.batches:
            elimination, weights = Elimination(net, batch), self.cases.weights[batch.rows]
            objective += elimination.log_probability @ weights
            for child in batch.tree.families:
                counts[child] += elimination.expected_counts(child, weights)
        return counts, objective / self.cases.total

    def by_em(self, random: np.random.Generator, tolerance: float = TOLERANCE) -> Fit[Net]:
        def maximise(counts: list[Array]) -> Net:
            return estimate(self.dag, counts, self.alpha)

        em = EM(self.expect, maximise, tolerance, MAX_ITERATIONS)
        return em.best_of(self.restarts, self.start, random)

    def by_gradient(self, random: np.random.Generator) -> Fit[Net]:
        fits = (self._ascend(self.start(random)) for _ in range(self.restarts))
        return max(fits, key=lambda fit: fit.objective)

    def _ascend(self, start: Net) -> Fit[Net]:
        """Maximise with L-BFGS. Each row of a table is softmax(z), so it stays a distribution.

        With N the expected counts plus alpha, the slope along z(x, u) is N(x, u) - P(x | u) N(u).
        """
        from scipy.optimize import minimize  # slow to import, and only this method needs it

        counts, objective = self.expect(start)
        trace = [objective]
        # The curvature along z(x, u) is near N(x, u). In these units rare cells move as fast
        # as common ones.
        units = np.sqrt(self.cases.total / (_flatten(counts) + 1))
        ends = list(accumulate(table.size for table in start.tables))

        def unflatten(point: Array) -> Net:
            parts = zip(np.split(point * units, ends[:-1]), self.dag.table_shapes, strict=True)
            tables = [softmax(z.reshape(-1, shape[-1])).reshape(shape) for z, shape in parts]
            return Net(self.dag, tables)

        def loss(point: Array) -> tuple[float, Array]:
            net = unflatten(point)
            counts, objective = self.expect(net)
            slopes = [
                smoothed - table * smoothed.sum(axis=-1, keepdims=True)
                for smoothed, table in zip(
                    (n + self.alpha for n in counts), net.tables, strict=True
                )
            ]
            return -objective, -_flatten(slopes) * units / self.cases.total

        result = minimize(
            loss,
            np.log(_flatten(start.tables)) / units,
            jac=True,
            method="L-BFGS-B",
            callback=lambda intermediate_result: trace.append(-float(intermediate_result.fun)),
            options={"maxiter": MAX_ITERATIONS, "ftol": TOLERANCE / max(1.0, -objective) / 10},
        )
        return Fit(unflatten(result.x), tuple(trace), bool(result.success))


def _flatten(tables: Sequence[Array]) -> Array:
    return np.concatenate([table.ravel() for table in tables])


def by_gibbs(dag: Dag, evidence: Codes, alpha: float, random: np.random.Generator) -> Net:
    """The posterior mean of the tables under a Dirichlet prior of alpha, by data augmentation.

    In turn, draw the tables given the completed rows, and the missing values given the tables.
    No step needs exact inference, so the graph may be of any density.
    """
    missing, ones = evidence == MISSING, np.ones(evidence.shape[1])
    net = initial_tables(dag, Cases(evidence, ones), random)
    completed = Cases(sampling.forward(net, evidence, random), ones)
    sums = [np.zeros(shape) for shape in dag.table_shapes]
    for sweep in range(BURN_IN + SWEEPS):
        sampling.gibbs_sweep(net, completed.codes, missing, random)
        counts = count(dag, completed)
        net = Net(dag, [normalise(random.gamma(table + alpha)) for table in counts])
        if sweep >= BURN_IN:
            for total, mean in zip(sums, estimate(dag, counts, alpha).tables, strict=True):
                total += mean
    return Net(dag, [total / SWEEPS for total in sums])
