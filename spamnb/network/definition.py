"""Validating a user's edges and tables, and turning their names into indices."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from spamnb.errors import InputError
from spamnb.network import limits
from spamnb.network.constraints import Constraints
from spamnb.network.graph import Array, Dag
from spamnb.network.labelled import in_state_order
from spamnb.network.table import Schema

SUM_TOLERANCE = 0.005  # how far from 1 a row may sum: 6 x 0.167 passes, 0.99 does not


def checked_dag(schema: Schema, edges: Iterable[tuple[str, str]]) -> Dag:
    """The graph of some (parent, child) pairs. A child's parents keep the order of its edges."""
    names = schema.variables.names
    parents: list[list[int]] = [[] for _ in names]
    for edge in edges:
        parent, child = _checked_edge(schema, edge)
        if parent in parents[child]:
            raise InputError(f"the edge {names[parent]} -> {names[child]} is listed twice")
        parents[child].append(parent)
        limits.check(len(parents[child]), limits.PARENTS, f"parents of {names[child]}", "drop some")
    dag = Dag(schema.sizes, tuple(map(tuple, parents)))
    cells = sum(map(prod, dag.table_shapes))
    limits.check(cells, limits.PROBABILITIES, "probabilities", "use fewer parents or states")
    try:
        _ = dag.order
    except CycleError as error:
        cycle = " -> ".join(names[variable] for variable in error.args[1])
        raise InputError(f"the edges form a cycle, {cycle}: remove or reverse one") from None
    return dag


def checked_constraints(
    schema: Schema,
    required: Iterable[tuple[str, str]],
    forbidden: Iterable[tuple[str, str]],
    max_parents: int,
) -> Constraints:
    """Required and forbidden edges that some graph can satisfy."""
    if not 0 <= max_parents <= limits.PARENTS:
        raise InputError(f"max_parents must be from 0 to {limits.PARENTS}, not {max_parents}")
    names, dag = schema.variables.names, checked_dag(schema, required)
    barred: list[set[int]] = [set() for _ in names]
    for edge in forbidden:
        parent, child = _checked_edge(schema, edge)
        if parent in dag.parents[child]:
            raise InputError(
                f"the edge {names[parent]} -> {names[child]} is both required and forbidden"
            )
        barred[child].add(parent)
    for name, parents in zip(names, dag.parents, strict=True):
        if len(parents) > max_parents:
            raise InputError(f"{name} has {len(parents)} required parents: raise max_parents")
    return Constraints(dag, list(map(frozenset, barred)))


def _checked_edge(schema: Schema, edge: tuple[str, str]) -> tuple[int, int]:
    if len(edge) != 2:
        raise InputError(f"an edge is a pair (parent, child), not {edge!r:.60}")
    parent, child = map(schema.variables.number, edge)
    return parent, child


def checked_tables(schema: Schema, dag: Dag, tables: Mapping[str, ArrayLike]) -> list[Array]:
    """A table for each variable, with each row scaled to sum to exactly 1."""
    given = {schema.variables.number(name): table for name, table in tables.items()}
    return [_checked_table(schema, dag, child, given.get(child)) for child in range(len(dag))]


def _checked_table(schema: Schema, dag: Dag, child: int, given: ArrayLike | None) -> Array:
    names, shape = schema.variables.names, dag.table_shapes[child]
    try:
        ordered = in_state_order(schema, dag.families[child], given)
    except InputError as error:
        raise InputError(
            f"the table of {names[child]}: {error}; or pass its to_numpy() to go by position"
        ) from None
    try:
        table = np.array(ordered, float)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.shape != shape:
        axes = ", ".join(names[variable] for variable in dag.families[child])
        raise InputError(f"{names[child]} needs a table of numbers of shape {shape}, for ({axes})")

    in_range = (table >= 0) & (table <= 1 + SUM_TOLERANCE)
    sums = np.where(in_range, table, np.nan).sum(axis=-1, keepdims=True)
    if len(bad := np.argwhere(~(np.abs(sums - 1) <= SUM_TOLERANCE))):
        row = tuple(bad[0])
        condition = ", ".join(
            f"{names[parent]}={schema.states[parent].names[state]}"
            for parent, state in zip(dag.parents[child], row, strict=False)
        )
        what = f"the probabilities of {names[child]}" + (f" given {condition}" if condition else "")
        if np.isnan(sums[row]):
            raise InputError(f"{what} must each be from 0 to 1, and sum to 1")
        raise InputError(f"{what} sum to {sums[row]:g}: make them sum to 1")
    # Rows that already sum to 1 are untouched, so a round trip through BIF is exact.
    return table / np.where(np.abs(sums - 1) < 1e-12, 1.0, sums)
