"""Bucket elimination on a batch of rows at once.

Every array has an axis for each variable of its scope, and the rows last.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from math import prod

import numpy as np

from spamnb.network.bucket_tree import RowBatch, Scope
from spamnb.network.graph import LOG_ZERO, MISSING, Array, Codes, Net, cell_numbers, finite_log

ALL = slice(None)
TINY = np.finfo(float).tiny


class Products:
    """Arithmetic on plain probabilities."""

    times: np.ufunc = np.multiply

    def tables(self, net: Net) -> list[Array]:
        return net.padded

    def indicator(self, true: Array) -> Array:
        return true.astype(float)

    def eliminate(self, joint: Array, maximise: bool) -> Array:
        """Sum or maximise out axis 0, leaving `joint` proportional to probabilities along it."""
        return (np.maximum if maximise else np.add).reduce(joint)

    def log(self, value: Array) -> Array:
        return finite_log(value)


class Logarithms(Products):
    """The same on their logarithms: three times slower, but no amount of evidence underflows."""

    times = np.add

    def tables(self, net: Net) -> list[Array]:
        return net.log_tables

    def indicator(self, true: Array) -> Array:
        return ~true * LOG_ZERO

    def eliminate(self, joint: Array, maximise: bool) -> Array:
        peak = joint.max(axis=0)
        np.exp(np.subtract(joint, peak, out=joint), out=joint)
        return peak + np.log(super().eliminate(joint, maximise))

    def log(self, value: Array) -> Array:
        return value


class Elimination:
    """The upward pass over a bucket tree, and the results of the downward pass.

    A bucket multiplies the factors that mention its variable, sums the variable out (or, if it is
    in `maximise`, takes its best state) and sends the result on. Its potential is proportional to
    P(its variable | the rest of its scope, the row).
    """

    def __init__(self, net: Net, batch: RowBatch, maximise: Collection[int] = ()) -> None:
        self.net, self.tree, self.codes = net, batch.tree, batch.codes
        self.rows = len(batch.rows)
        self._potentials: dict[int, Array] = {}
        self._beliefs: dict[int, Array] = {}
        with suppress(FloatingPointError), np.errstate(under="raise"):
            self.log_probability = self._pass_up(Products(), maximise)
            return
        self._potentials.clear()
        self.log_probability = self._pass_up(Logarithms(), maximise)

    def _pass_up(self, arithmetic: Products, maximise: Collection[int]) -> Array:
        tables, one = arithmetic.tables(self.net), arithmetic.indicator(np.ones(self.rows, bool))
        pending: dict[Scope, list[tuple[Scope, Array]]] = defaultdict(list)  # by first variable
        for child, scope in self.tree.families.items():
            pending[scope[:1]].append((scope, self._factor(child, tables[child])))
        for variable in self.tree.partial:
            pending[variable,].append(((variable,), arithmetic.indicator(self._allowed(variable))))

        def product(scope: Scope) -> Array:
            """Multiply a bucket's factors, narrowest first so that few products are full size."""
            total = one
            for own, factor in sorted(pending.pop(scope[:1], []), key=lambda entry: len(entry[0])):
                if own != scope:
                    factor = factor[*[ALL if variable in own else None for variable in scope]]
                total = arithmetic.times(total, factor, order="C")
            return total

        for variable, scope in self.tree.buckets.items():
            joint = self._potentials[variable] = product(scope)
            message = arithmetic.eliminate(joint, variable in maximise)
            pending[scope[1:2]].append((scope[1:], message))
        return arithmetic.log(product(()))

    def _factor(self, child: int, table: Array) -> Array:
        """A table over the variables that have buckets, with the others looked up row by row."""
        family, scope = self.net.dag.families[child], self.tree.families[child]
        if child in scope:
            table = table[..., :-1]  # drop the padding state: see `Net.padded`
        known = [variable for variable in family if variable not in scope]
        table = table.transpose(*map(family.index, (*scope, *known)))
        return table[..., *map(self.codes.__getitem__, known)] if known else table[..., None]

    def _allowed(self, variable: int) -> Array:
        """(states, rows): False for the states that a row rules out."""
        codes = self.codes[variable]
        states = np.arange(self.net.dag.sizes[variable], dtype=codes.dtype)[:, None]
        return (codes == states) | (codes == MISSING)

    def _belief(self, variable: int) -> Array:
        """P(a bucket's scope | row) = P(its variable | the rest, row) P(the rest | row)."""
        path = [variable]
        while path[-1] not in self._beliefs and len(scope := self.tree.buckets[path[-1]]) > 1:
            path.append(scope[1])
        for step in reversed(path):
            if step not in self._beliefs:
                potential = self._potentials.pop(step)
                total = np.maximum(potential.sum(axis=0), TINY)
                potential *= self.posterior(self.tree.buckets[step][1:]) / total
                self._beliefs[step] = potential
        return self._beliefs[variable]

    def posterior(self, scope: Scope) -> Array:
        """P(scope | row), for variables that all lie in the bucket of the first."""
        if not scope:
            return np.ones(self.rows)
        bucket = self.tree.buckets[scope[0]]
        others = tuple([axis for axis, variable in enumerate(bucket) if variable not in scope])
        return self._belief(scope[0]).sum(axis=others)

    def marginal(self, variable: int) -> Array:
        """(states, rows): P(variable | row), for a variable that the tree was built for."""
        if variable in self.tree.buckets:
            return self.posterior((variable,))
        return self._allowed(variable).astype(float)

    def joint(self, variables: Scope) -> Array:
        """P(variables | row), by the chain rule, for the variables that were eliminated last."""
        axes, total = {one: axis for axis, one in enumerate(variables)}, np.ones(self.rows)
        for variable in variables:
            if variable in self.tree.buckets:
                scope, potential = self.tree.buckets[variable], self._potentials[variable]
                factor = potential / np.maximum(potential.sum(axis=0), TINY)
            else:
                scope, factor = (variable,), self._allowed(variable)
            factor = factor.transpose(*np.argsort([axes[one] for one in scope]), len(scope))
            total = total * factor[*[ALL if one in scope else None for one in variables]]
        return total

    def expected_counts(self, child: int, weights: Array) -> Array:
        """The sum over rows of weight * P(family | row), in the shape of the child's table.

        Rows that miss a childless variable say nothing about its table, and are left out.
        """
        dag, scope = self.net.dag, self.tree.families[child]
        known = [variable for variable in dag.families[child] if variable not in scope]
        sizes = [dag.sizes[variable] + (variable == child) for variable in known]
        posterior = self.posterior(scope).reshape(-1, self.rows)  # (cells of the scope, rows)
        if known:
            # MISSING is -1: it indexes the previous cell's padding state, also dropped below.
            columns = cell_numbers(self.codes, known, sizes) % prod(sizes)
            cells = np.arange(len(posterior))[:, None] * prod(sizes) + columns
            shares = (posterior * weights).ravel()
            sums = np.bincount(cells.ravel(), shares, len(posterior) * prod(sizes))
        else:
            sums = posterior @ weights
        counts = sums.reshape(*dag.shape(scope), *sizes)
        axes = map((*scope, *known).index, dag.families[child])
        return counts.transpose(*axes)[..., : dag.sizes[child]]

    def complete(self, choose: Callable[[Array], Array], last: Collection[int]) -> Codes:
        """Fill in the variables eliminated last. `choose` picks from weights (states, rows)."""
        codes, rows = self.codes.copy(), np.arange(self.rows)
        for variable, scope in reversed(self.tree.buckets.items()):
            if variable in last:
                given = codes[list(scope[1:])]
                codes[variable] = choose(self._potentials[variable][:, *given, rows])
        return codes
