"""Learning the edges: the choice of method, tree-augmented classifiers, and structural EM."""

from collections.abc import Callable
from functools import partial
from math import log

import numpy as np

from spamnb.bayes.em import EM
from spamnb.errors import InputError
from spamnb.network import inference, limits, parameters, sampling
from spamnb.network.graph import MISSING, Cases, Codes, Dag, Net
from spamnb.network.pc import pc
from spamnb.network.scores import BIC, BDeu, Score
from spamnb.network.search import OrderSearch

METHODS = ("bdeu", "bic", "pc", "tan")
STARTS = 6  # random orders; 3 left some networks in a local optimum
COMPLETED_ROWS = 10_000  # a small table is completed several times over, to average out the draws
BOLD_ROUNDS, ROUNDS = 3, 10
DRAWING_ALPHA = 0.1  # 0.5 blurred the draws from near-certain tables, and edges were lost


def learn_dag(
    codes: Codes,
    sizes: tuple[int, ...],
    method: str,
    target: int | None,
    max_parents: int,
    random: np.random.Generator,
) -> Dag:
    """The graph that a method finds in rows that may have values missing."""
    if method not in METHODS:
        raise InputError(f"no method of learning edges is called {method!r}: use one of {METHODS}")
    if (method == "tan") != (target is not None):
        raise InputError("the method 'tan' needs a target, the class, and no other takes one")
    if not 0 <= max_parents <= limits.PARENTS:
        raise InputError(f"the most parents must be from 0 to {limits.PARENTS}, not {max_parents}")
    if target is None:
        remedy = "leave some out, or use the method 'tan'"
        limits.check(len(sizes), limits.SEARCHED_VARIABLES, "columns to find edges among", remedy)
    if method == "pc":
        return pc(Cases.of(codes), sizes, max_parents)
    found: list[Dag] = []

    def find(cases: Cases) -> Dag:
        if target is not None:
            return tree_augmented(Score(cases, sizes), target)
        search = OrderSearch((BIC if method == "bic" else BDeu)(cases, sizes), max_parents)
        starts = [dag.order for dag in found[-1:]]
        starts += [random.permutation(len(sizes)).tolist() for _ in range(1 if found else STARTS)]
        found.append(max((search.climb(s, random) for s in starts), key=lambda end: end[0])[1])
        return found[-1]

    if (codes == MISSING).any():
        return structural_em(codes, sizes, find, random)
    return find(Cases.of(codes))


def tree_augmented(score: Score, target: int) -> Dag:
    """Naive Bayes, plus the tree over the features with the most I(x; y | class), by Prim."""
    features = [variable for variable in range(len(score.sizes)) if variable != target]
    parents: list[tuple[int, ...]] = [() for _ in score.sizes]
    # Each feature outside the tree, with the strength of its best link and its parents by it.
    best: dict[int, tuple[float, tuple[int, ...]]] = dict.fromkeys(features, (-np.inf, (target,)))
    while best:
        joined = max(best, key=lambda feature: best[feature][0])
        parents[joined] = best.pop(joined)[1]
        information = score.gains(joined, frozenset([target])).tolist()
        for feature, (strongest, _) in best.items():
            if information[feature] > strongest:
                best[feature] = information[feature], (target, joined)
    return Dag(score.sizes, tuple(parents))


def structural_em(
    codes: Codes, sizes: tuple[int, ...], find: Callable[[Cases], Dag], random: np.random.Generator
) -> Dag:
    """EM over graphs and their tables together, which climbs the BIC of the observed values.

    The E step completes the rows by exact draws from the present network, which stand in for the
    expected counts of every family that the search may ask about.

    Drawn values know nothing of the edges not yet found, and so hide them. In the first rounds the
    rows therefore count extra, which lets too many edges in. The later rounds drop the false ones.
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
        likelihood = parameters.Likelihood(dag, observed, DRAWING_ALPHA)
        return likelihood.by_em(random, tolerance=1e-2).parameters

    # A family of three is whole in this share of the rows.
    whole = float((codes != MISSING).mean()) ** 3
    bold = min(1 + 2 * (1 - whole) / whole, 8.0)
    net = fitted(Dag(sizes, ((),) * len(sizes)))
    for weight, tolerance, rounds in [(bold, -np.inf, BOLD_ROUNDS), (1.0, 1e-3, ROUNDS)]:
        em = EM(
            partial(expect, weight=weight), lambda cases: fitted(find(cases)), tolerance, rounds
        )
        net = em.run(net).parameters
    return net.dag
