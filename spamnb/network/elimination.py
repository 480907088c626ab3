"""Bucket elimination on a batch of rows at once.

Every array has an axis for each variable of its scope, and the rows last. Messages are logarithms,
so no amount of evidence underflows.
"""

from collections import defaultdict
from collections.abc import Callable
from math import prod

import numpy as np

from spamnb.network.graph import LOG_ZERO, MISSING, Array, Codes, Net, cell_numbers
from spamnb.network.plan import Batch, Scope


class Elimination:
    """The upward pass, and what can be read from it on the way back down.

    A bucket adds up the log-factors that mention its variable, sums the variable out (or, with
    `maximise`, takes its best state) and hands the result on. What it keeps is proportional to
    P(its variable | the rest of its scope, the row).
    """

    def __init__(self, net: Net, batch: Batch, maximise: bool = False) -> None:
        self.net, self.plan, self.codes = net, batch.plan, batch.codes
        self.rows = len(batch.rows)
        self._kept: dict[int, Array] = {}
        self._beliefs: dict[int, Array] = {}

        inbox: dict[Scope, list[tuple[Scope, Array]]] = defaultdict(list)  # by first variable
        for child, scope in self.plan.families.items():
            inbox[scope[:1]].append((scope, self._log_factor(child)))
        for variable in self.plan.partial:
            inbox[variable,].append(((variable,), self._log_evidence(variable)))
        for variable, scope in self.plan.buckets.items():
            joint = self._add(inbox.pop((variable,)), scope)
            message = joint.max(axis=0)
            joint -= message
            self._kept[variable] = np.exp(joint, out=joint)
            if not maximise:
                message += np.log(joint.sum(axis=0))
            inbox[scope[1:2]].append((scope[1:], message))
        self.log_probability: Array = sum((term for _, term in inbox[()]), np.zeros(self.rows))

    def _axes(self, child: int) -> tuple[list[int], list[int]]:
        """The axes of a table whose variables have buckets, and those that are looked up."""
        family, scope = self.net.dag.family(child), self.plan.families[child]
        looked_up = [axis for axis, variable in enumerate(family) if variable not in scope]
        return [family.index(variable) for variable in scope], looked_up

    def _log_factor(self, child: int) -> Array:
        free, looked_up = self._axes(child)
        table = self.net.log_tables[child].transpose(free + looked_up)
        family = self.net.dag.family(child)
        states = [self.codes[family[axis]] for axis in looked_up] or [None]
        return table[*map(slice, self.net.dag.shape(self.plan.families[child])), *states]

    def _log_evidence(self, variable: int) -> Array:
        """(states, rows): log 0 for the states that a row rules out."""
        codes = self.codes[variable]
        states = np.arange(self.net.dag.sizes[variable], dtype=codes.dtype)[:, None]
        return ((codes != states) & (codes != MISSING)) * LOG_ZERO

    def _spread(self, array: Array, scope: Scope, over: Scope) -> Array:
        """Give an array an axis of length 1 for each variable of `over` that it lacks."""
        return array[tuple([slice(None) if variable in scope else None for variable in over])]

    def _add(self, terms: list[tuple[Scope, Array]], scope: Scope) -> Array:
        """Sum the terms into a new array, smallest first so that few sums are of full size."""
        total = np.zeros(self.rows)
        for own, term in sorted(terms, key=lambda term: len(term[0])):
            total = np.add(total, self._spread(term, own, scope), order="C")
        return total

    def _belief(self, variable: int) -> Array:
        """P(a bucket's scope | row) = P(its variable | the rest, row) P(the rest | row)."""
        path = [variable]
        while path[-1] not in self._beliefs and len(scope := self.plan.buckets[path[-1]]) > 1:
            path.append(scope[1])
        for step in reversed(path):
            if step not in self._beliefs:
                kept = self._kept.pop(step)
                kept *= self.posterior(self.plan.buckets[step][1:]) / kept.sum(axis=0)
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
        return np.exp(self._log_evidence(variable))

    def expected_counts(self, child: int, weights: Array) -> Array:
        """The sum over rows of weight * P(family | row), in the shape of the child's table.

        Rows that miss a childless variable say nothing about its table, and are left out.
        """
        free, looked_up = self._axes(child)
        family, shape = self.net.dag.family(child), self.net.log_tables[child].shape
        posterior = self.posterior(self.plan.families[child]).reshape(-1, self.rows)
        if looked_up:
            sizes = [shape[axis] for axis in looked_up]
            variables = [family[axis] for axis in looked_up]
            # MISSING, being -1, lands on the spare state of the cell before: a spare one still.
            columns = cell_numbers(self.codes, variables, sizes) % prod(sizes)
            cells = np.arange(len(posterior))[:, None] * prod(sizes) + columns
            sums = np.bincount(
                cells.ravel(), (posterior * weights).ravel(), len(posterior) * prod(sizes)
            )
        else:
            sizes, sums = [], posterior @ weights
        counts = sums.reshape(*self.net.dag.shape(self.plan.families[child]), *sizes)
        return counts.transpose(np.argsort(free + looked_up))[..., : self.net.dag.sizes[child]]

    def complete(self, choose: Callable[[Array], Array]) -> Codes:
        """Fill in the rows, last bucket first. `choose` picks from weights (states, rows)."""
        codes, rows = self.codes.copy(), np.arange(self.rows)
        for variable, scope in reversed(self.plan.buckets.items()):
            codes[variable] = choose(self._kept[variable][:, *codes[list(scope[1:])], rows])
        return codes
