"""Structure by tests of independence: the PC algorithm, in its order-independent form."""

from collections.abc import Collection, Sequence
from itertools import chain, combinations, islice
from math import prod

import numpy as np
from scipy.special import chdtrc, xlogy

from spamnb.network.constraints import Constraints
from spamnb.network.graph import Array, Cases, Dag
from spamnb.network.search import MAX_TABLE

SIGNIFICANCE = 0.01
# There are exponentially many conditioning sets, so only the likeliest are tested.
MAX_TESTS_PER_ENDPOINT = 500  # of an edge, in one round
MAX_TESTS_PER_ROUND = 250_000

Separators = dict[tuple[int, int], tuple[int, ...]]


def pc(cases: Cases, sizes: tuple[int, ...], max_parents: int, constraints: Constraints) -> Dag:
    """A graph of the independences found. Each test uses the rows that have its variables."""
    required, forbidden = _matrix(constraints.required.parents), _matrix(constraints.forbidden)
    joined, separators = _skeleton(cases, sizes, max_parents, required | required.T)
    joined &= ~(forbidden & forbidden.T)
    known = joined & (required | forbidden.T)  # the edges whose direction is not the data's to say
    parents = _direct(joined, _colliders(joined, separators) & ~known.T | known, required, known)
    for child, candidates in enumerate(parents):
        candidates[:] = [parent for parent in candidates if not forbidden[parent, child]]
        candidates.sort(
            key=lambda one: (not required[one, child], g_test(cases, sizes, (one, child)))
        )
        while len(candidates) > required[:, child].sum() and (
            len(candidates) > max_parents
            or sizes[child] * prod(sizes[parent] for parent in candidates) > MAX_TABLE
        ):
            candidates.pop()
    return Dag(sizes, tuple(tuple(sorted(kept)) for kept in parents))


def _matrix(parents: Sequence[Collection[int]]) -> Array:
    """Edges as `matrix[parent, child]`."""
    matrix = np.zeros((len(parents), len(parents)), bool)
    for child, own in enumerate(parents):
        matrix[list(own), child] = True
    return matrix


def g_test(cases: Cases, sizes: tuple[int, ...], variables: tuple[int, ...]) -> tuple[float, float]:
    """Are the last two variables independent given the others? The p-value, then -G.

    G = 2 * sum of N(z, x, y) log(N(z, x, y) N(z) / (N(z, x) N(z, y))). States that never occur
    in a stratum z add no degrees of freedom.
    """
    shape = [sizes[variable] for variable in variables]
    zxy = cases.count(variables, shape).reshape(-1, *shape[-2:])
    zx, zy, z = zxy.sum(axis=2), zxy.sum(axis=1), zxy.sum(axis=(1, 2))
    g = 2 * sum(sign * xlogy(n, n).sum() for sign, n in [(1, zxy), (1, z), (-1, zx), (-1, zy)])
    freedom = (((zx > 0).sum(axis=1) - 1) * ((zy > 0).sum(axis=1) - 1))[z > 0].sum()
    return float(chdtrc(freedom, np.maximum(g, 0))) if freedom else 1.0, -g


def _skeleton(
    cases: Cases, sizes: tuple[int, ...], depth: int, fixed: Array
) -> tuple[Array, Separators]:
    """Start with every edge, and drop those whose ends some set of neighbours separates.

    The `fixed` edges stay.
    """
    joined = np.zeros((len(sizes), len(sizes)), bool)
    strength = np.zeros(joined.shape)  # G, with nothing given
    separators: Separators = {}
    for x, y in combinations(range(len(sizes)), 2):
        chance, minus_g = g_test(cases, sizes, (x, y))
        strength[x, y] = strength[y, x] = -minus_g
        joined[x, y] = joined[y, x] = chance <= SIGNIFICANCE or fixed[x, y]
        if not joined[x, y]:
            separators[x, y] = ()
    for size in range(1, depth + 1):
        frozen = joined.copy()
        most = int(np.clip(MAX_TESTS_PER_ROUND // max(1, frozen.sum()), 2, MAX_TESTS_PER_ENDPOINT))
        for x, y in np.argwhere(np.triu(frozen & ~fixed)).tolist():
            # A variable that separates x and y is likely to depend strongly on both.
            likely = np.argsort(-np.minimum(strength[x], strength[y]), kind="stable")
            likely = likely[(likely != x) & (likely != y)]
            ends = (combinations(likely[frozen[end, likely]].tolist(), size) for end in (x, y))
            for given in dict.fromkeys(chain(*(islice(sets, most) for sets in ends))):
                if (
                    prod(sizes[variable] for variable in (*given, x, y)) <= MAX_TABLE
                    and g_test(cases, sizes, (*given, x, y))[0] > SIGNIFICANCE
                ):
                    joined[x, y] = joined[y, x] = False
                    separators[x, y] = given
                    break
    return joined, separators


def _colliders(joined: Array, separators: Separators) -> Array:
    """`arrows[x, z]` for x -> z <- y, wherever z was not needed to separate its neighbours x, y."""
    arrows = np.zeros_like(joined)
    for (x, y), given in separators.items():
        between = joined[x] & joined[y]
        between[list(given)] = False
        arrows[x] |= between
        arrows[y] |= between
    return arrows


def _direct(joined: Array, arrows: Array, required: Array, known: Array) -> list[list[int]]:
    """Direct every edge, keeping the arrows and making no new collider (Dor and Tarsi).

    Repeatedly remove a variable that can be a sink. If contradictory tests leave none, remove the
    one that violates the fewest arrows and makes the fewest new colliders. It may turn a `known`
    edge round only if every other would, and a `required` one never.
    """
    apart = ~joined & ~np.eye(len(joined), dtype=bool)
    joined, into, one_way = joined.copy(), arrows.T.copy(), arrows & ~arrows.T

    def colliders(heads: Array) -> Array:
        """For each row of parents, the pairs of them that no edge joins."""
        return (heads.astype(float) @ apart * heads).sum(axis=1) / 2

    violations = one_way.sum(axis=1) + colliders(joined) - colliders(into)
    parents: list[list[int]] = [[] for _ in joined]
    left = np.ones(len(joined), bool)
    for _ in parents:
        ranks = -np.arange(len(left)), violations, known @ left, required @ left, ~left
        last = int(np.lexsort(ranks)[0])  # the last rank counts most
        parents[last] = np.flatnonzero(joined[last]).tolist()
        # Violations that involved the removed variable no longer count.
        violations -= one_way[:, last] + joined[:, last] * (joined & apart[last]).sum(axis=1)
        violations += into[:, last] * (into & apart[last]).sum(axis=1)
        left[last] = False
        joined[:, last] = into[:, last] = False
    return parents
