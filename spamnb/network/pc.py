"""Structure by tests of independence: the PC algorithm, in its order-independent form."""

from itertools import combinations
from math import comb, prod

import numpy as np
from scipy.special import chdtrc, xlogy

from spamnb.network import limits
from spamnb.network.graph import Cases, Dag
from spamnb.network.search import LARGEST_TABLE

SIGNIFICANCE = 0.01

Separators = dict[frozenset[int], tuple[int, ...]]


def pc(cases: Cases, sizes: tuple[int, ...], max_parents: int) -> Dag:
    """A graph that shows the independences found. Each test uses the rows that are whole for it."""
    neighbours, separators = _skeleton(cases, sizes, max_parents)
    parents = _direct(neighbours, _colliders(neighbours, separators))
    for child, candidates in enumerate(parents):
        candidates.sort(key=lambda parent: g_test(cases, sizes, (parent, child)))
        while len(candidates) > max_parents or (
            sizes[child] * prod(sizes[parent] for parent in candidates) > LARGEST_TABLE
        ):
            candidates.pop()
    return Dag(sizes, tuple(tuple(sorted(kept)) for kept in parents))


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
    cases: Cases, sizes: tuple[int, ...], depth: int
) -> tuple[list[set[int]], Separators]:
    """Start with every edge, and drop those whose ends some set of neighbours separates."""
    neighbours = [set(range(len(sizes))) - {variable} for variable in range(len(sizes))]
    separators: Separators = {}
    tests = 0
    for size in range(depth + 1):
        frozen = [sorted(around) for around in neighbours]
        for x, y in [(x, y) for x, around in enumerate(frozen) for y in around if x < y]:
            ahead = comb(len(frozen[x]) - 1, size) + comb(len(frozen[y]) - 1, size)
            remedy = "allow fewer parents, or use the method 'bdeu'"
            limits.check(tests + ahead, limits.TESTS, "tests of independence", remedy)
            candidates = {
                given
                for near, far in [(x, y), (y, x)]
                for given in combinations([z for z in frozen[near] if z != far], size)
            }
            for given in sorted(candidates):
                tests += 1
                if (
                    prod(sizes[variable] for variable in (*given, x, y)) <= LARGEST_TABLE
                    and g_test(cases, sizes, (*given, x, y))[0] > SIGNIFICANCE
                ):
                    neighbours[x].remove(y)
                    neighbours[y].remove(x)
                    separators[frozenset((x, y))] = given
                    break
    return neighbours, separators


def _colliders(neighbours: list[set[int]], separators: Separators) -> set[tuple[int, int]]:
    """The arrows x -> z <- y, wherever z was not needed to separate its neighbours x and y."""
    return {
        (end, z)
        for z, around in enumerate(neighbours)
        for pair in combinations(around, 2)
        if z not in separators.get(frozenset(pair), (z,))
        for end in pair
    }


def _direct(neighbours: list[set[int]], arrows: set[tuple[int, int]]) -> list[list[int]]:
    """Direct every edge, keeping the arrows and making no new collider (Dor and Tarsi).

    Take away a variable that can come last, again and again. Where tests contradict each other
    none can, and the one that breaks the fewest of their findings goes.
    """
    remaining = {variable: set(around) for variable, around in enumerate(neighbours)}

    def objections(last: int) -> tuple[int, int]:
        around = remaining[last]
        reversed_arrows = sum((last, z) in arrows and (z, last) not in arrows for z in around)
        new_colliders = sum(
            y not in remaining[x] and not {(x, last), (y, last)} <= arrows
            for x, y in combinations(around, 2)
        )
        return reversed_arrows + new_colliders, -last

    parents: list[list[int]] = [[] for _ in neighbours]
    while remaining:
        last = min(remaining, key=objections)
        parents[last] = sorted(remaining.pop(last))
        for parent in parents[last]:
            remaining[parent].remove(last)
    return parents
