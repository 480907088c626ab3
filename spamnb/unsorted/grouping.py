"""Finding tight groups among vectors, however many there are, and leaving the rest alone.

This is hard EM for a mixture of directions (von Mises-Fisher, of one spread) with a background
component, which takes whatever is near no centre. One greedy pass proposes the centres.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from spamnb.bayes.em import EM

LEFTOVER = -1
SMALLEST = 3  # members of a group

# Cosines. Members that meet at c lie at about the square root of c from their centre.
ALIKE = 0.45  # two vectors
BELONGS = 0.56  # a vector and its centre
SAME = 0.6  # two centres

_BATCH_SIZE = 512
_MAX_LONERS = 10_000  # leaders that wait for a follower: more would make the pass quadratic


@dataclass(frozen=True)
class Groups:
    labels: NDArray[Any]  # (vectors,) each one's group, or LEFTOVER
    closeness: NDArray[Any]  # (vectors,) its product with the nearest centre


def find_groups(vectors: NDArray[Any]) -> Groups:
    """Group rows of about length 1. A shorter row is less like any other."""

    def expect(centres: NDArray[Any]) -> tuple[Groups, float]:
        nearest, closeness = _nearest(vectors, centres)
        groups = Groups(np.where(closeness >= BELONGS, nearest, LEFTOVER), closeness)
        return groups, float(np.maximum(closeness, BELONGS).mean())

    def maximise(groups: Groups) -> NDArray[Any]:
        return _centres(vectors, groups.labels)

    # A leader from the edge of its group leaves room for a second one, so near centres merge.
    centres = _centres(vectors, _follow_leaders(vectors, ALIKE))
    centres = _centres(centres, _follow_leaders(centres, SAME), smallest=1)
    fit = EM(expect, maximise, tolerance=1e-4, max_iterations=8).run(centres)
    return expect(fit.parameters)[0]


def _follow_leaders(vectors: NDArray[Any], alike: float) -> NDArray[Any]:
    """Each vector's leader: the nearest earlier leader if that is alike, and otherwise itself."""
    leader_of, leaders = np.arange(len(vectors)), np.zeros(0, np.intp)
    for start in range(0, len(vectors), _BATCH_SIZE):
        block = np.arange(start, min(start + _BATCH_SIZE, len(vectors)))
        nearest, closeness = _nearest(vectors[block], vectors[leaders])
        follows = closeness >= alike
        leader_of[block[follows]] = leaders[nearest[follows]]
        rest = block[~follows]
        for index, near in zip(rest, vectors[rest] @ vectors[rest].T >= alike, strict=True):
            if leader_of[index] == index:
                leader_of[rest[near & (rest > index)]] = index
        leaders = np.append(leaders, rest[leader_of[rest] == rest])
        loners = np.flatnonzero(np.bincount(leader_of)[leaders] == 1)
        leaders = np.delete(leaders, loners[:-_MAX_LONERS])
    return leader_of


def _nearest(vectors: NDArray[Any], centres: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each vector, the centre with which it has the largest product, and that product."""
    nearest, closeness = np.zeros(len(vectors), np.intp), np.zeros(len(vectors))
    for start in range(0, len(vectors) if len(centres) else 0, _BATCH_SIZE):
        some = slice(start, start + _BATCH_SIZE)
        products = vectors[some] @ centres.T
        nearest[some], closeness[some] = products.argmax(axis=1), products.max(axis=1)
    return nearest, closeness


def _centres(vectors: NDArray[Any], labels: NDArray[Any], smallest: int = SMALLEST) -> NDArray[Any]:
    """The mean direction of each group that is large enough, the largest first."""
    members = np.flatnonzero(labels != LEFTOVER)
    ones = np.ones(len(members), vectors.dtype)
    membership = csr_matrix((ones, (labels[members], members)), (len(vectors), len(vectors)))
    sizes = np.diff(membership.indptr)
    kept = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= smallest)]
    sums = membership[kept] @ vectors
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)
