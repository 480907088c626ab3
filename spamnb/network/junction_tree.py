"""A small network compiled once, so that a query takes a few operations on flat arrays.

Bucket elimination plans anew for each set of observed variables, which on a small network takes
longer than the arithmetic. Here evidence only weights the cells of cliques that never change.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Self

import numpy as np

from spamnb.network.bucket_tree import BucketTree, Scope, whole_tree
from spamnb.network.elimination import TINY
from spamnb.network.evidence import Findings
from spamnb.network.graph import Array, Dag, Net

MAX_VARIABLES, MAX_STATES = 150, 100
MAX_CELLS = 100_000  # in all the buckets; past this, leaving out barren variables gains more
MERGED_CELLS = 1_000  # a clique this large takes about as long as the calls that handle it


@dataclass
class _Group:
    """Buckets that are merged into one clique."""

    own: list[int]  # the variables that are summed out here
    separator: Scope  # those that its message is over
    tables: list[int] = field(default_factory=list)
    children: list["_Group"] = field(default_factory=list)


@dataclass(frozen=True)
class Clique:
    """Its cells form a matrix: joint states of its own variables by those of its separator."""

    potential: Array  # (1, own, separator): the product of its tables
    states: dict[int, Array]  # for each own variable, (own,): its state in each row
    indicators: dict[int, Array]  # the same as (states, own), of 0 and 1
    children: list[tuple[int, Array]]  # a clique, and (own, separator): its message's cell in each
    ones: Array  # (1, own)


class JunctionTree:
    """Sums in plain probabilities. A caller must distrust a total that is near underflow."""

    def __init__(self, net: Net, tree: BucketTree) -> None:
        self.net = net
        self.cliques: list[Clique] = []  # children before parents
        self._add(_merged(net.dag, tree))
        self.cells = sum(clique.potential.size for clique in self.cliques)

    @classmethod
    def of(cls, net: Net) -> Self | None:
        """The tree of a `ranked` network, if it is small enough to gain by one."""
        is_small = len(net.dag) <= MAX_VARIABLES and max(net.dag.sizes) <= MAX_STATES
        tree = whole_tree(net.dag, MAX_CELLS) if is_small else None
        return None if tree is None else cls(net, tree)

    def joint(self, findings: Findings, targets: Sequence[int]) -> Array:
        """P(targets, evidence), with an axis for each target.

        A message has a row for each joint state of the targets at or below its clique.
        """
        messages: list[Array] = []
        order: list[int] = []
        for clique in self.cliques:
            product, weights = self._product(clique, messages), self._weights(clique, findings)
            for target in targets:
                if target in clique.states:
                    split = weights[:, None] * clique.indicators[target]
                    weights = split.reshape(-1, weights.shape[1])
                    order.append(target)
            messages.append((weights @ product).reshape(-1, product.shape[2]))
        return messages[-1].reshape(self.net.dag.shape(order)).transpose(*map(order.index, targets))

    def marginals(self, findings: Findings, targets: Sequence[int]) -> list[Array]:
        """P(target, evidence) for each target, from a pass up and a pass down."""
        messages: list[Array] = []
        products = []  # each (own, separator)
        for clique in self.cliques:
            product, weights = self._product(clique, messages)[0], self._weights(clique, findings)
            messages.append(weights @ product)
            products.append(product * weights.T)
        found, downward = {}, {len(products) - 1: np.ones(1)}
        for place, clique in reversed(list(enumerate(self.cliques))):
            belief = products[place] * downward[place]
            own = products[place] @ downward[place]
            for target in clique.indicators.keys() & targets:
                found[target] = clique.indicators[target] @ own
            for child, cells in clique.children:
                total = np.bincount(cells.ravel(), belief.ravel())
                downward[child] = total / np.maximum(messages[child][0], TINY)
        return [found[target] for target in targets]

    def _product(self, clique: Clique, messages: list[Array]) -> Array:
        """(states of the targets below, own, separator): the potential times the messages."""
        product = clique.potential
        for child, cells in clique.children:
            message = messages[child].take(cells, axis=1)
            if len(product) > 1 and len(message) > 1:
                product = (product[:, None] * message).reshape(-1, *cells.shape)
            else:
                product = product * message
        return product

    def _weights(self, clique: Clique, findings: Findings) -> Array:
        """(1, own): the likelihood of the evidence on a clique's own variables."""
        weights = clique.ones
        for variable, indicators in clique.indicators.items():
            if variable in findings.states:
                weights = weights * indicators[findings.states[variable]]
            elif variable in findings.likelihoods:
                weights = weights * findings.likelihoods[variable].take(clique.states[variable])
        return weights

    def _add(self, group: _Group) -> int:
        """Compile a group and all below it. Returns its place in `cliques`."""
        dag, scope = self.net.dag, [*group.own, *group.separator]
        shape = prod(dag.shape(group.own)), prod(dag.shape(group.separator))
        states, stride = {}, prod(shape)  # each variable's state in each cell
        for variable in scope:
            stride //= dag.sizes[variable]
            states[variable] = np.arange(prod(shape)).reshape(shape) // stride % dag.sizes[variable]

        def cells(variables: Scope) -> Array:
            numbers = np.zeros(shape, np.intp)
            for variable in variables:
                numbers = numbers * dag.sizes[variable] + states[variable]
            return numbers

        potential = np.ones((1, *shape))
        for child in group.tables:
            potential *= self.net.tables[child].take(cells(dag.families[child]))
        children = [(self._add(child), cells(child.separator)) for child in group.children]
        own = {variable: states[variable][:, 0].copy() for variable in group.own}
        indicators = {one: np.eye(dag.sizes[one]).take(own[one], axis=1) for one in own}
        self.cliques.append(Clique(potential, own, indicators, children, np.ones((1, shape[0]))))
        return len(self.cliques) - 1


def _merged(dag: Dag, tree: BucketTree) -> _Group:
    """The root of the buckets, each merged into its parent if that stays small or saves cells."""
    root = _Group([], ())
    groups = {variable: _Group([variable], scope[1:]) for variable, scope in tree.buckets.items()}
    for child, scope in tree.families.items():
        groups[scope[0]].tables.append(child)

    def cells(group: _Group) -> int:
        return prod(dag.shape([*group.own, *group.separator]))

    for group in groups.values():
        parent = groups[group.separator[0]] if group.separator else root
        merged = cells(parent) * prod(dag.shape(group.own))
        own = dag.shape([*parent.own, *group.own])
        indicators = sum(own) * prod(own)
        if merged <= max(MERGED_CELLS, cells(parent) + cells(group)) and indicators <= MAX_CELLS:
            parent.own += group.own
            parent.tables += group.tables
            parent.children += group.children
        else:
            parent.children.append(group)
    return root
