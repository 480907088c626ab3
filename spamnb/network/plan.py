"""Planning exact inference: which variables to eliminate, in what order, for which rows."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from math import inf, prod

import numpy as np

from spamnb.errors import LimitError
from spamnb.network import limits
from spamnb.network.graph import MISSING, Array, Codes, Dag

Scope = tuple[int, ...]

STEP_CELLS = 20_000  # in a batch's mean array: enough to hide numpy's overhead, and still in cache
BATCH_CELLS = 10_000_000  # in all its arrays
REPLAN_CELLS = 2_000_000  # work that takes about ten times as long as making another plan
SMALL_CELLS = 20_000  # work that takes less time than looking for a good order
WIDEST = 40  # variables in a bucket; numpy allows 64 axes


@dataclass(frozen=True)
class Plan:
    """A bucket tree. Every scope lists its variables in the order of their elimination.

    A variable that has no bucket is looked up, row by row, in the tables that mention it.
    """

    families: dict[int, Scope]  # for each table that matters, its variables that have buckets
    buckets: dict[int, Scope]  # a bucket's own variable is first; its message goes to the second
    partial: frozenset[int]  # the variables with buckets that some of the rows observe
    cells: int  # in all the buckets, for one row


@dataclass(frozen=True)
class Batch:
    """Rows that are worked on together."""

    plan: Plan
    rows: Array  # their places in the whole table
    codes: Codes


def batches(dag: Dag, codes: Codes, wanted: Collection[int] = ()) -> Iterator[Batch]:
    """Share the rows among plans that give P(row) and the posteriors of the wanted variables.

    One plan serves rows with different values missing, but gains nothing from a value that only
    some of them have. So where a plan is costly, the rows are parted and planned for again.
    """
    groups = [np.arange(codes.shape[1])] if codes.shape[1] else []
    while groups:
        rows = groups.pop()
        seen = codes.take(rows, axis=1) != MISSING
        plan = make_plan(dag, seen, wanted)
        if plan is None:
            groups += _halves(rows, seen)
        elif (pivot := _pivot(dag, plan, len(rows))) is not None:
            groups += [rows[seen[pivot]], rows[~seen[pivot]]]
        else:
            step = _batch_rows(dag, plan) if len(rows) > 1 else 1
            for piece in (rows[start : start + step] for start in range(0, len(rows), step)):
                yield Batch(plan, piece, codes.take(piece, axis=1))


def _batch_rows(dag: Dag, plan: Plan) -> int:
    cells = 1 + plan.cells + sum(prod(dag.shape(scope)) for scope in plan.families.values())
    return max(1, min(STEP_CELLS * max(1, len(plan.families)), BATCH_CELLS) // cells)


def _halves(rows: Array, seen: Array) -> list[Array]:
    """Part rows that are too dense together. The emptiest come last, and so are tried first."""
    if (seen == seen[:, :1]).all():
        raise LimitError(
            f"the network is too dense for exact inference, which would take over "
            f"{limits.EXACT_CELLS:,} numbers a row: query it by likelihood weighting "
            f"(samples=100000, or --samples 100000), and fit it by the method 'gibbs'"
        )
    return np.array_split(rows[np.argsort(-seen.sum(axis=0))], 2)


def _pivot(dag: Dag, plan: Plan, rows: int) -> int | None:
    """A variable worth parting the rows by: some observe it, and it is in most of the work."""
    if rows * plan.cells < REPLAN_CELLS or not plan.partial:
        return None
    work: Counter[int] = Counter()
    for scope in plan.buckets.values():
        work.update(dict.fromkeys(plan.partial.intersection(scope), prod(dag.shape(scope))))
    variable, cells = work.most_common(1)[0]
    return variable if 2 * cells > plan.cells else None


def make_plan(dag: Dag, seen: Array, wanted: Collection[int]) -> Plan | None:
    """Plan for rows that observe `seen` (variables, rows). None if it would not fit in memory."""
    sometimes = set(np.nonzero(seen.any(axis=1))[0].tolist())
    always = np.nonzero(seen.all(axis=1))[0].tolist()
    # The other variables sum to 1, whatever these are.
    relevant = dag.ancestry(sometimes.union(wanted))
    # A childless variable needs no bucket even where it is missing: see `Net.padded`.
    free = {parent for child in relevant for parent in dag.parents[child]}.union(wanted)
    free.difference_update(always)
    families = {child: free.intersection(dag.families[child]) for child in relevant}

    def plan(order: list[int], most_cells: int) -> Plan | None:
        turn = {variable: place for place, variable in enumerate(order)}.__getitem__
        scopes = {child: tuple(sorted(family, key=turn)) for child, family in families.items()}
        cliques: dict[int, set[int]] = {variable: set() for variable in order}
        for scope in filter(None, scopes.values()):
            cliques[scope[0]].update(scope)
        buckets, cells = {}, 0
        for variable, clique in cliques.items():
            scope = buckets[variable] = tuple(sorted(clique, key=turn))
            cells += prod(dag.shape(scope))
            if cells > most_cells or len(scope) > WIDEST:
                return None
            if len(scope) > 1:
                cliques[scope[1]].update(scope[1:])
        return Plan(scopes, buckets, frozenset(free & sometimes), cells)

    # Looking for a good order takes longer than a small job does in an obvious one.
    # What is wanted goes last, where its answer needs no pass back down.
    obvious = [*sorted(free.difference(wanted), key=dag.degrees.__getitem__), *free & {*wanted}]
    return plan(obvious, min(SMALL_CELLS // seen.shape[1], limits.EXACT_CELLS)) or plan(
        _least_fill(dag, families.values()), limits.EXACT_CELLS
    )


def _least_fill(dag: Dag, families: Iterable[set[int]]) -> list[int]:
    """An order in which each variable joins the fewest of its neighbours, and then is smallest."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for family in families:
        for variable in family:
            neighbours[variable] |= family - {variable}

    def cost(variable: int) -> tuple[float, float, int]:
        around = neighbours[variable]
        if len(around) > WIDEST:
            return inf, inf, variable
        fill = sum([len(around - neighbours[other]) - 1 for other in around])
        return fill, dag.sizes[variable] * prod(dag.shape(around)), variable

    costs = {variable: cost(variable) for variable in neighbours}
    heap, order = sorted(costs.values()), []
    while costs:
        _, size, variable = entry = heapq.heappop(heap)
        if costs.get(variable) != entry:
            continue
        if size > limits.EXACT_CELLS:
            break  # this order will be refused, however it goes on
        order.append(variable)
        del costs[variable]
        around = neighbours.pop(variable)
        for other in around:
            neighbours[other] |= around
            neighbours[other] -= {other, variable}
        for other in around:
            costs[other] = cost(other)
            heapq.heappush(heap, costs[other])
    return order + list(costs)
