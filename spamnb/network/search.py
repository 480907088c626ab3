"""Structure by score and search, over orders of the variables.

An order stands for the graph in which each variable has the best parents among those before it.
Moving one variable can reverse many edges at once, so the search passes the local optima
that stop edge-by-edge hill climbing. The method is best order score search (Andrews and others,
NeurIPS 2023).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spamnb.network.constraints import Constraints
from spamnb.network.graph import Dag
from spamnb.network.scores import Score, Variables

MAX_TABLE = 20_000  # cells
MIN_GAIN = 1e-3  # a gain below this is rounding


@dataclass
class Branch:
    """A set of parents, and the additions that would raise its score, best first."""

    parents: Variables
    additions: list[int]
    grown: dict[int, "Branch"] = field(default_factory=dict)
    shrunk: tuple[float, Variables] | None = None


class ParentFinder:
    """One variable's best parents among any candidates: grown greedily, then shrunk.

    Its required parents are always among them.
    """

    def __init__(
        self, score: Score, child: int, max_parents: int, constraints: Constraints
    ) -> None:
        self.score, self.child, self.max_parents = score, child, max_parents
        self.sizes = np.array(score.sizes)
        self.required = frozenset(constraints.required.parents[child])
        self.forbidden = list(constraints.forbidden[child])
        self.root = self._branch(self.required)

    def best(self, candidates: set[int]) -> tuple[float, Variables]:
        """The family's score, and the parents."""
        return self.shrunk(self.grow(candidates))

    def grow(self, candidates: set[int]) -> Branch:
        branch = self.root
        while (new := next(filter(candidates.__contains__, branch.additions), None)) is not None:
            if new not in branch.grown:
                branch.grown[new] = self._branch(branch.parents | {new})
            branch = branch.grown[new]
        return branch

    def shrunk(self, branch: Branch) -> tuple[float, Variables]:
        if branch.shrunk is None:
            branch.shrunk = self._shrink(branch.parents)
        return branch.shrunk

    def _branch(self, parents: Variables) -> Branch:
        room = MAX_TABLE // self.score.cells(parents | {self.child})
        fits = self.sizes <= room
        fits[self.forbidden] = False
        if len(parents) >= self.max_parents or not fits.any():
            return Branch(parents, [])
        gains = self.score.gains(self.child, parents)
        useful = np.flatnonzero((gains > MIN_GAIN) & fits)
        return Branch(parents, useful[np.argsort(-gains[useful], kind="stable")].tolist())

    def _shrink(self, parents: Variables) -> tuple[float, Variables]:
        while True:
            options = [parents, *(parents - {parent} for parent in parents - self.required)]
            best = max(options, key=lambda option: self.score.family(self.child, option))
            if best == parents:
                return self.score.family(self.child, parents), parents
            parents = best


class OrderSearch:
    """Move one variable at a time to its best place in the order, until none gains by moving."""

    def __init__(self, score: Score, max_parents: int, constraints: Constraints) -> None:
        self.sizes, self.constraints = score.sizes, constraints
        self.finders = [
            ParentFinder(score, child, max_parents, constraints) for child in range(len(self.sizes))
        ]

    def climb(self, start: Sequence[int], random: np.random.Generator) -> tuple[float, Dag]:
        """The score and graph of the local optimum that is reached from an order."""
        order = self.constraints.ordered(start)
        while sum(self._move(order, one) for one in random.permutation(order).tolist()):
            pass
        families = [
            finder.best(set(order[: order.index(child)]))
            for child, finder in enumerate(self.finders)
        ]
        parents = tuple(tuple(sorted(parents)) for _, parents in families)
        return sum(score for score, _ in families), Dag(self.sizes, parents)

    def _move(self, order: list[int], variable: int) -> bool:
        """Put a variable in its best place. True if that is a new one."""
        old = order.index(variable)
        del order[old]
        before, with_it = set[int](), {variable}
        passed = 0.0  # what the variables before it lose by not having it as a candidate
        scores = [self.finders[variable].best(before)[0]]
        for other in order:
            finder = self.finders[other]
            if variable in (branch := finder.grow(with_it)).parents:
                passed += finder.best(before)[0] - finder.shrunk(branch)[0]
            before.add(other)
            with_it.add(other)
            scores.append(passed + self.finders[variable].best(before)[0])
        # It must stay after its required parents, and before its required children.
        required = self.constraints.required
        first = max((order.index(one) + 1 for one in required.parents[variable]), default=0)
        last = min(map(order.index, required.children[variable]), default=len(order))
        best = max(range(first, last + 1), key=scores.__getitem__)
        new = best if scores[best] > scores[old] + MIN_GAIN else old
        order.insert(new, variable)
        return new != old
