"""Scores of graphs on complete data.

BIC and BDeu both add up over families, and both give a family the score

    score(v | parents) = f(parents + v) - f(parents)

for a function f of one contingency table. So a set of variables is counted once, whichever of
them is the child.
"""

from math import log, prod

import numpy as np
from scipy.sparse import csc_array
from scipy.special import gammaln

from spamnb.network import limits
from spamnb.network.graph import Array, Cases, cell_numbers

Variables = frozenset[int]


class Score:
    """A cached f(set of variables). This base class is the log-likelihood: the sum of n log n."""

    def __init__(self, cases: Cases, sizes: tuple[int, ...]) -> None:
        rows = len(cases.weights)
        limits.check(
            rows * sum(sizes),
            limits.INDICATORS,
            "distinct rows times states",
            "learn the edges from a sample of the rows, then fit the tables on them all",
        )
        self.cases, self.sizes, self.total = cases, sizes, cases.total
        self._owner = np.repeat(np.arange(len(sizes)), sizes)  # (states,): each one's variable
        self._indicators = np.zeros((rows, sum(sizes)), np.float32)
        for codes, first in zip(cases.codes, np.cumsum(sizes) - sizes, strict=True):
            self._indicators[np.arange(rows), first + codes] = cases.weights
        self._values: dict[Variables, float] = {}
        self._extensions: dict[Variables, Array] = {}

    def terms(self, counts: Array, cells: Array) -> Array:
        """What each filled cell adds to f, given the number of cells in its table."""
        return counts * np.log(counts)

    def penalty(self, cells: Array) -> Array:
        """What a table's size takes from f."""
        return np.zeros_like(cells)

    @property
    def edge_cost(self) -> float:
        """Minus the log of an edge's prior odds."""
        return 0.0

    def cells(self, variables: Variables) -> int:
        return prod([self.sizes[variable] for variable in variables])

    def of(self, variables: Variables) -> float:
        """f(variables)."""
        if variables not in self._values:
            counts = self.cases.count(list(variables), [self.sizes[one] for one in variables])
            cells = np.array(float(counts.size))
            value = self.terms(counts[counts > 0], cells).sum() - self.penalty(cells)
            self._values[variables] = float(value)
        return self._values[variables]

    def extended(self, variables: Variables) -> Array:
        """f(variables + x) for every other variable x, from one product of matrices."""
        if variables not in self._extensions:
            shape = [self.sizes[variable] for variable in variables]
            cell = cell_numbers(self.cases.codes, list(variables), shape)
            filled = np.cumsum(np.bincount(cell) > 0)
            members = csc_array(  # (filled cells, rows)
                (np.ones(len(cell), np.float32), filled[cell] - 1, np.arange(len(cell) + 1)),
                shape=(filled[-1], len(cell)),
            )
            counts = (members @ self._indicators).ravel()  # (filled cells * states,)
            places = np.flatnonzero(counts)
            owner = self._owner[places % len(self._owner)]
            cells = np.multiply(self.sizes, float(prod(shape)))
            terms = self.terms(counts[places].astype(float), cells[owner])
            self._extensions[variables] = np.bincount(owner, terms) - self.penalty(cells)
        return self._extensions[variables]

    def family(self, child: int, parents: Variables) -> float:
        return self.of(parents | {child}) - self.of(parents) - self.edge_cost * len(parents)

    def gains(self, child: int, parents: Variables) -> Array:
        """What each variable would add to a family's score as one more parent."""
        gains = self.extended(parents | {child}) - self.extended(parents)
        gains -= self.of(parents | {child}) - self.of(parents) + self.edge_cost
        gains[[child, *parents]] = -np.inf
        return gains


class BIC(Score):
    """The log-likelihood, less (log N) / 2 for each free parameter."""

    def penalty(self, cells: Array) -> Array:
        return cells * log(self.total) / 2


class BDeu(Score):
    """The marginal likelihood, under a Dirichlet prior that is uniform over each table."""

    PRIOR_ROWS = 1.0  # 4 and 10 added false edges, on benchmark and on random networks alike

    @property
    def edge_cost(self) -> float:
        # Odds of 1 to sqrt(variables): over half of the false edges go, and few of the true ones.
        return log(len(self.sizes)) / 2

    def terms(self, counts: Array, cells: Array) -> Array:
        prior = self.PRIOR_ROWS / cells
        return gammaln(counts + prior) - gammaln(prior)
