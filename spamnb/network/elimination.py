"""Bucket elimination on a batch of rows at once.

Every array has an axis for each variable of its scope, and the rows last.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from math import prod

import numpy as np

from spamnb.network.graph import LOG_ZERO, MISSING, Array, Codes, Net, cell_numbers, finite_log
from spamnb.network.plan import Batch, Scope

WHOLE = slice(None)
TINY = np.finfo(float).tiny


class Products:
    """Arithmetic on probabilities as they are."""

    times: np.ufunc = np.multiply

    def tables(self, net: Net) -> list[Array]:
        return net.padded

    def certainty(self, true: Array) -> Array:
        return true.astype(float)

    def eliminate(self, joint: Array, maximise: bool) -> Array:
        """Take away the first axis. `joint` is left in proportion to the probabilities along it."""
        return (np.maximum if maximise else np.add).reduce(joint)

    def log(self, value: Array) -> Array:
        return finite_log(value)


class Logarithms(Products):
    """The same on their logarithms: three times slower, but no amount of evidence underflows."""

    times = np.add

    def tables(self, net: Net) -> list[Array]:
        return net.log_tables

    def certainty(self, true: Array) -> Array:
        return ~true * LOG_ZERO

    def eliminate(self, joint: Array, maximise: bool) -> Array:
        peak = joint.max(axis=0)
        np.exp(np.subtract(joint, peak, out=joint), out=joint)
        return peak + np.log(super().eliminate(joint, maximise))

    def log(self, value: Array) -> Array:
        return value


class Elimination:
    """The upward pass, and what can be read from it on the way back down.

    A bucket multiplies the factors that mention its variable, sums the variable out (or, with
    `maximise`, takes its best state) and hands the result on. What it keeps is proportional to
    P(its variable | the rest of its scope, the row).
    """

    def __init__(self, net: Net, batch: Batch, maximise: bool = False) -> None:
        self.net, self.plan, self.codes = net, batch.plan, batch.codes
        self.rows = len(batch.rows)
        self._kept: dict[int, Array] = {}
        self._beliefs: dict[int, Array] = {}
        with suppress(FloatingPointError), np.errstate(under="raise"):
            self.log_probability = self._pass_up(Products(), maximise)
            return
        self._kept.clear()
        self.log_probability = self._pass_up(Logarithms(), maximise)

    def _pass_up(self, arithmetic: Products, maximise: bool) -> Array:
        tables, one = arithmetic.tables(self.net), arithmetic.certainty(np.ones(self.rows, bool))
        inbox: dict[Scope, list[tuple[Scope, Array]]] = defaultdict(list)  # by first variable
        for child, scope in self.plan.families.items():
            inbox[scope[:1]].append((scope, self._factor(child, tables[child])))
        for variable in self.plan.partial:
            inbox[variable,].append(((variable,), arithmetic.certainty(self._allowed(variable))))

        def product(scope: Scope) -> Array:
            """Of a bucket's factors, narrowest first so that few products are of full size."""
            total = one
            for own, factor in sorted(inbox.pop(scope[:1], []), key=lambda entry: len(entry[0])):
                if own != scope:
                    factor = factor[*[WHOLE if variable in own else None for variable in scope]]
                total = arithmetic.times(total, factor, order="C")
            return total

        for variable, scope in self.plan.buckets.items():
            joint = self._kept[variable] = product(scope)
            inbox[scope[1:2]].append((scope[1:], arithmetic.eliminate(joint, maximise)))
        return arithmetic.log(product(()))

    def _factor(self, child: int, table: Array) -> Array:
        """A table over the variables that have buckets, with the others looked up row by row."""
        family, scope = self.net.dag.families[child], self.plan.families[child]
        if child in scope:
            table = table[..., :-1]  # it has no use for the spare state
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
        while path[-1] not in self._beliefs and len(scope := self.plan.buckets[path[-1]]) > 1:
            path.append(scope[1])
        for step in reversed(path):
            if step not in self._beliefs:
                kept = self._kept.pop(step)
                total = np.maximum(kept.sum(axis=0), TINY)
                kept *= self.posterior(self.plan.buckets[step][1:]) / total
                self._beliefs[step] = kept
        return self._beliefs[variable]

    def posterior(self, scope: Scope) -> Array:
        """P(scope | row), for variables that all lie in the bucket of the first."""
        if not scope:
            return np.ones(self.rows)
        bucket = self.plan.buckets[scope[0]]
        others = tuple([axis for axis, variable in enumerate(bucket) if variable not in scope])
        return self._belief(scope[0]).sum(axis=others)

    def marginal(self, variable: int) -> Array:
        """(states, rows): P(variable | row), for one of the variables that the plan wanted."""
        if variable in self.plan.buckets:
            return self.posterior((variable,))
        return self._allowed(variable).astype(float)

    def expected_counts(self, child: int, weights: Array) -> Array:
        """The sum over rows of weight * P(family | row), in the shape of the child's table.

        Rows that miss a childless variable say nothing about its table, and are left out.
        """
        dag, scope = self.net.dag, self.plan.families[child]
        known = [variable for variable in dag.families[child] if variable not in scope]
        sizes = [dag.sizes[variable] + (variable == child) for variable in known]
        posterior = self.posterior(scope).reshape(-1, self.rows)  # (cells of the scope, rows)
        if known:
            # MISSING, being -1, lands on the spare state of the cell before: a spare one still.
            columns = cell_numbers(self.codes, known, sizes) % prod(sizes)
            cells = np.arange(len(posterior))[:, None] * prod(sizes) + columns
            shares = (posterior * weights).ravel()
            sums = np.bincount(cells.ravel(), shares, len(posterior) * prod(sizes))
        else:
            sums = posterior @ weights
        counts = sums.reshape(*dag.shape(scope), *sizes)
        axes = map((*scope, *known).index, dag.families[child])
        return counts.transpose(*axes)[..., : dag.sizes[child]]

    def complete(self, choose: Callable[[Array], Array]) -> Codes:
        """Fill in the rows, last bucket first. `choose` picks from weights (states, rows)."""
        codes, rows = self.codes.copy(), np.arange(self.rows)
        for variable, scope in reversed(self.plan.buckets.items()):
            codes[variable] = choose(self._kept[variable][:, *codes[list(scope[1:])], rows])
        return codes
