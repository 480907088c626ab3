"""A network and its data in numbers: the graph, its tables, and rows of states."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.logspace import log

Array: TypeAlias = NDArray[Any]
Codes: TypeAlias = NDArray[np.int16]  # (variables, rows): the number of a state, or MISSING

MISSING = -1
# Stands for log 0. It is finite so that differences of logarithms are never NaN.
LOG_ZERO = -1e30


@dataclass(frozen=True)
class Dag:
    """A directed acyclic graph of discrete variables."""

    sizes: tuple[int, ...]  # each variable's number of states
    parents: tuple[tuple[int, ...], ...]
    ranks: tuple[int, ...] = field(default=(), compare=False)  # in a good order of elimination

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def families(self) -> list[tuple[int, ...]]:
        """The axes of each variable's table: its parents, then itself."""
        return [(*parents, child) for child, parents in enumerate(self.parents)]

    def shape(self, variables: Iterable[int]) -> tuple[int, ...]:
        return tuple([self.sizes[variable] for variable in variables])

    @cached_property
    def table_shapes(self) -> list[tuple[int, ...]]:
        return [self.shape(family) for family in self.families]

    @property
    def dimension(self) -> int:
        """The number of free parameters."""
        return sum(prod(shape[:-1]) * (shape[-1] - 1) for shape in self.table_shapes)

    @cached_property
    def order(self) -> tuple[int, ...]:
        """The variables, parents first. Raises `graphlib.CycleError` if there is no such order."""
        return tuple(TopologicalSorter(dict(enumerate(self.parents))).static_order())

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.sizes]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                children[parent].append(child)
        return children

    @cached_property
    def degrees(self) -> list[int]:
        """For each variable, the number of others that share a table with it."""
        blankets: list[set[int]] = [set() for _ in self.sizes]
        for family in self.families:
            for variable in family:
                blankets[variable].update(family)
        return [len(blanket) - 1 for blanket in blankets]

    def ancestry(self, variables: Iterable[int]) -> set[int]:
        """Some variables and all their ancestors."""
        found = set(variables)
        for variable in reversed(self.order):
            if variable in found:
                found.update(self.parents[variable])
        return found


@dataclass(frozen=True)
class Net:
    """P(x) = product over v of tables[v][x of v's parents, x of v]."""

    dag: Dag
    tables: Sequence[Array]

    @cached_property
    def padded(self) -> list[Array]:
        """The tables with a last, padding state for MISSING to index. It holds P(any state) = 1."""
        return [np.concatenate([table, np.ones_like(table[..., :1])], -1) for table in self.tables]

    @cached_property
    def log_tables(self) -> list[Array]:
        """The logarithms of `padded`."""
        return [finite_log(table) for table in self.padded]

    def with_leaves(self, tables: Mapping[int, Array]) -> "Net":
        """The network and, numbered after its variables, a child of each of these with this table.

        What is cached is extended, since working it out again would take longer than a query.
        """
        old, leaves = self.dag, Net(self.dag, list(tables.values()))
        sizes = tuple(table.shape[-1] for table in leaves.tables)
        parents = tuple((parent,) for parent in tables)
        dag = Dag(
            old.sizes + sizes, old.parents + parents, old.ranks and old.ranks + (-1,) * len(sizes)
        )
        numbers = range(len(old), len(dag))
        vars(dag).update(
            order=(*old.order, *numbers),
            families=[*old.families, *zip(tables, numbers, strict=True)],
            degrees=[*old.degrees, *[1] * len(tables)],
        )
        net = Net(dag, [*self.tables, *leaves.tables])
        vars(net).update(padded=[*self.padded, *leaves.padded])
        return net


def finite_log(probabilities: Array) -> Array:
    return np.maximum(log(probabilities), LOG_ZERO)


def is_impossible(log_probability: Array) -> Array:
    return log_probability < LOG_ZERO / 2


def cell_numbers(codes: Codes, variables: Sequence[int], shape: Sequence[int]) -> Array:
    """Where each row falls in a flattened table over some variables."""
    cells = np.zeros(codes.shape[1], np.intp)
    for variable, size in zip(variables, shape, strict=True):
        cells *= size
        cells += codes[variable]
    return cells


@dataclass(frozen=True)
class Cases:
    """Distinct rows, each with the number of times that it counts."""

    codes: Codes
    weights: Array  # (rows,)

    @classmethod
    def of(cls, codes: Codes, weights: Array | None = None) -> "Cases":
        """Merge equal rows."""
        rows = np.ascontiguousarray(codes.T).view(f"V{codes.itemsize * len(codes)}").ravel()
        _, first, group = np.unique(rows, return_index=True, return_inverse=True)
        return cls(codes.take(first, axis=1), np.bincount(group, weights).astype(float))

    @property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def has_missing(self) -> bool:
        return bool((self.codes == MISSING).any())

    @property
    def hidden(self) -> list[int]:
        """The variables that no row observes."""
        return np.flatnonzero((self.codes == MISSING).all(axis=1)).tolist()

    def count(self, variables: Sequence[int], shape: Sequence[int]) -> Array:
        """The contingency table of some variables, from the rows that observe them all."""
        cells, weights = cell_numbers(self.codes, variables, shape), self.weights
        if self.has_missing:
            whole = (self.codes[list(variables)] != MISSING).all(axis=0)
            cells, weights = cells[whole], weights[whole]
        return np.bincount(cells, weights, prod(shape)).astype(float).reshape(shape)
