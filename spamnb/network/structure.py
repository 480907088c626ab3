"""Learning the edges: the choice of method, tree-augmented classifiers, and structural EM."""

from collections.abc import Callable, Sequence
from functools import partial
from math import log, prod

import numpy as np

from spamnb.bayes.em import EM
from spamnb.errors import InputError
from spamnb.network import inference, limits, parameters, sampling
from spamnb.network.constraints import Constraints
from spamnb.network.graph import MISSING, Cases, Codes, Dag, Net
from spamnb.network.pc import g_test, pc
from spamnb.network.scores import BIC, BDeu, Score
from spamnb.network.search import OrderSearch

METHODS = ("bdeu", "bic", "pc", "tan")
STARTS = 6  # random orders; 3 left some networks in a local optimum
COMPLETED_ROWS = 10_000  # a small table is completed several times over, to average out the draws
WARM_UP_ROUNDS, ROUNDS = 3, 10
IMPUTATION_ALPHA = 0.1  # 0.5 blurred the draws from near-certain tables, and edges were lost


def learn_dag(
    codes: Codes,
    sizes: tuple[int, ...],
    method: str,
    target: int | None,
    max_parents: int,
    constraints: Constraints,
    random: np.random.Generator,
) -> Dag:
    """The graph that a method finds in rows that may have values missing."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r} for edges: use one of {', '.join(METHODS)}")
    if (method == "tan") != (target is not None):
        raise InputError("the method 'tan' needs a target (the class column); others take none")
    if target is not None and constraints:
        raise InputError(
            "the method 'tan' fixes the graph's shape: for required or forbidden edges, "
            "use 'bdeu', 'bic' or 'pc'"
        )
    kept = constraints.required.parents if target is None else [(target,)] * len(sizes)
    if target is None:
        remedy = "leave some out, or use the method 'tan'"
        limits.check(len(sizes), limits.SEARCHED_VARIABLES, "columns to find edges among", remedy)
    else:
        _check_tree_fits(sizes, target)
    if method == "pc":
        return _pruned_to_limit(pc(Cases.of(codes), sizes, max_parents, constraints), codes, kept)
    found: list[Dag] = []

    def find(cases: Cases) -> Dag:
        if target is not None:
            return _pruned_to_limit(tree_augmented(Score(cases, sizes), target), codes, kept)
        score = (BIC if method == "bic" else BDeu)(cases, sizes)
        search = OrderSearch(score, max_parents, constraints)
        starts = [dag.order for dag in found[-1:]]
        starts += [random.permutation(len(sizes)).tolist() for _ in range(1 if found else STARTS)]
        best = max((search.climb(start, random) for start in starts), key=lambda end: end[0])[1]
        found.append(_pruned_to_limit(best, codes, kept))
        return found[-1]

    if (codes == MISSING).any():
        return structural_em(codes, sizes, find, random)
    return find(Cases.of(codes))


def _pruned_to_limit(dag: Dag, codes: Codes, kept: Sequence[tuple[int, ...]]) -> Dag:
    """While there are too many probabilities, the largest table loses its weakest parent.

    `kept` gives the parents that each variable may not lose.
    """
    parents, cells = list(dag.parents), list(map(prod, dag.table_shapes))
    cases = Cases(codes, np.ones(codes.shape[1]))
    while sum(cells) > limits.PROBABILITIES:
        child = max(
            range(len(dag)), key=lambda one: cells[one] * bool({*parents[one]} - {*kept[one]})
        )
        tests = {parent: g_test(cases, dag.sizes, (parent, child)) for parent in parents[child]}
        weakest = max(
            (parent for parent in tests if parent not in kept[child]), key=tests.__getitem__
        )
        parents[child] = tuple(parent for parent in tests if parent != weakest)
        cells[child] //= dag.sizes[weakest]
    return Dag(dag.sizes, tuple(parents))


def _check_tree_fits(sizes: tuple[int, ...], target: int) -> None:
    """Of all trees, the one with the fewest probabilities hangs every feature on the smallest."""
    features = sorted([*sizes[:target], *sizes[target + 1 :]]) or [0]
    least = sizes[target] * (1 + features[0] * (1 + sum(features[1:])))
    remedy = "leave out some columns, or merge some of their values"
    limits.check(least, limits.PROBABILITIES, "probabilities at the least for 'tan'", remedy)


def tree_augmented(score: Score, target: int) -> Dag:
    """Naive Bayes, plus the tree over the features with the most I(x; y | class), by Prim."""
    parents: list[tuple[int, ...]] = [(target,) for _ in score.sizes]
    parents[target] = ()
    outside = np.arange(len(parents)) != target  # the features not yet in the tree
    strongest = np.full(len(parents), -np.inf)  # each one's best link into it
    while outside.any():
        joined = int(np.flatnonzero(outside)[strongest[outside].argmax()])
        outside[joined] = False
        information = score.gains(joined, frozenset([target]))
        for feature in np.flatnonzero(outside & (information > strongest)).tolist():
            strongest[feature], parents[feature] = information[feature], (target, joined)
    return Dag(score.sizes, tuple(parents))


def structural_em(
    codes: Codes, sizes: tuple[int, ...], find: Callable[[Cases], Dag], random: np.random.Generator
) -> Dag:
    """EM over graphs and their tables together, which maximises the BIC of the observed values.

    The E step completes the rows by exact draws from the present network, which approximate the
    expected counts of every family that the search may score.

    Imputed values follow the current graph, which weakens the evidence for edges that it lacks.
    So the warm-up rounds overweight the rows and admit extra edges; later rounds drop false ones.
    """
    observed, rows = Cases.of(codes), codes.shape[1]
    copies = int(np.clip(COMPLETED_ROWS // rows, 1, 20))
    repeated = np.tile(codes, copies)

    def expect(net: Net, weight: float) -> tuple[Cases, float]:
        completed = sampling.posterior_draws(net, repeated, random)
        fit = observed.weights @ inference.log_probabilities(net, observed.codes)
        bic = fit - net.dag.dimension * log(rows) / 2
        return Cases.of(completed, np.full(rows * copies, weight / copies)), bic / rows

    def fitted(dag: Dag) -> Net:
        likelihood = parameters.Likelihood(dag, observed, IMPUTATION_ALPHA)
        return likelihood.by_em(random, tolerance=1e-2).parameters

    # The share of rows that observe all of a family of three.
    whole = float((codes != MISSING).mean()) ** 3
    boost = min(1 + 2 * (1 - whole) / whole, 8.0)
    net = fitted(Dag(sizes, ((),) * len(sizes)))
    for weight, tolerance, rounds in [(boost, -np.inf, WARM_UP_ROUNDS), (1.0, 1e-3, ROUNDS)]:
        em = EM(
            partial(expect, weight=weight), lambda cases: fitted(find(cases)), tolerance, rounds
        )
        net = em.run(net).parameters
    return net.dag
