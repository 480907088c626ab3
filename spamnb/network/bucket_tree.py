"""Planning exact inference: which variables to eliminate, in what order, for which rows."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from math import inf, prod

import numpy as np

from spamnb.batching import slices
from spamnb.errors import LimitError
from spamnb.network import limits
from spamnb.network.graph import MISSING, Array, Codes, Dag

Scope = tuple[int, ...]

FACTOR_CELLS = 20_000  # in a batch's mean array: hides numpy's overhead, and still fits in cache
BATCH_CELLS = 10_000_000  # in all its arrays
REPLAN_CELLS = 2_000_000  # work that takes ten times as long as building another tree
SMALL_CELLS = 20_000  # work that takes less time than looking for a good order
ORDERING_CELLS = 1_500  # work that takes as long as min-fill does for one variable
MAX_SCOPE = 40  # variables in a bucket; numpy allows 64 axes


@dataclass(frozen=True)
class BucketTree:
    """The buckets of an elimination. Every scope lists its variables in elimination order.

    A variable that has no bucket is looked up, row by row, in the tables that mention it.
    """

    families: dict[int, Scope]  # for each table that matters, its variables that have buckets
    buckets: dict[int, Scope]  # a bucket's own variable is first; its message goes to the second
    partial: frozenset[int]  # the variables with buckets that some of the rows observe
    cells: int  # in all the buckets, for one row


@dataclass(frozen=True)
class RowBatch:
    """Rows that are worked on together."""

    tree: BucketTree
    rows: Array  # their places in the whole table
    codes: Codes


def batches(
    dag: Dag, codes: Codes, wanted: Collection[int] = (), together: bool = False
) -> Iterator[RowBatch]:
    """Group the rows by bucket trees that give P(row) and the posteriors of the wanted variables.

    One tree serves rows with different values missing, but gains nothing from a value that only
    some of them have. So where a tree is costly, the rows are split and each part gets its own.
    With `together`, the wanted variables are eliminated after all others, as a joint answer needs.
    """
    groups = [np.arange(codes.shape[1])] if codes.shape[1] else []
    while groups:
        rows = groups.pop()
        seen = codes.take(rows, axis=1) != MISSING
        tree = build_tree(dag, seen, wanted, together)
        if tree is None and together and build_tree(dag, seen, wanted, together=False):
            raise LimitError(
                f"an exact answer for these variables together would take over "
                f"{limits.EXACT_CELLS:,} numbers: name fewer of them"
            )
        if tree is None:
            groups += _halves(rows, seen)
        elif (pivot := _pivot(dag, tree, len(rows))) is not None:
            groups += [rows[seen[pivot]], rows[~seen[pivot]]]
        else:
            step = _batch_rows(dag, tree) if len(rows) > 1 else 1
            for part in slices(len(rows), step):
                yield RowBatch(tree, rows[part], codes.take(rows[part], axis=1))


def _batch_rows(dag: Dag, tree: BucketTree) -> int:
    cells = 1 + tree.cells + sum(prod(dag.shape(scope)) for scope in tree.families.values())
    return max(1, min(FACTOR_CELLS * max(1, len(tree.families)), BATCH_CELLS) // cells)


def _halves(rows: Array, seen: Array) -> list[Array]:
    """Split rows whose shared tree is too large. The half with more missing is tried first."""
    if (seen == seen[:, :1]).all():
        raise LimitError(
            f"the network is too dense for exact inference, which would take over "
            f"{limits.EXACT_CELLS:,} numbers a row: query it by likelihood weighting "
            f"(samples=100000, or --samples 100000), and fit it by the method 'gibbs'"
        )
    return np.array_split(rows[np.argsort(-seen.sum(axis=0))], 2)


def _pivot(dag: Dag, tree: BucketTree, rows: int) -> int | None:
    """A variable worth splitting the rows on: some observe it, and it is in most of the work."""
    if rows * tree.cells < REPLAN_CELLS or not tree.partial:
        return None
    work: Counter[int] = Counter()
    for scope in tree.buckets.values():
        work.update(dict.fromkeys(tree.partial.intersection(scope), prod(dag.shape(scope))))
    variable, cells = work.most_common(1)[0]
    return variable if 2 * cells > tree.cells else None


def build_tree(dag: Dag, seen: Array, wanted: Collection[int], together: bool) -> BucketTree | None:
    """A tree for rows that observe `seen` (variables, rows). None if it would not fit in memory."""
    sometimes = set(np.nonzero(seen.any(axis=1))[0].tolist())
    always = np.nonzero(seen.all(axis=1))[0].tolist()
    # Variables outside this ancestry are barren: they sum to 1 and can be left out.
    relevant = dag.ancestry(sometimes.union(wanted))
    # A childless variable needs no bucket even where it is missing: see `Net.padded`.
    free = {parent for child in relevant for parent in dag.parents[child]}.union(wanted)
    free.difference_update(always)
    families = {child: free.intersection(dag.families[child]) for child in relevant}
    partial, last = frozenset(free & sometimes), free.intersection(wanted)

    # A small job finishes in a ready order sooner than min-fill can find a better one.
    # The wanted variables go last, where their posteriors need no downward pass.
    order = [*sorted(free - last, key=(dag.ranks or dag.degrees).__getitem__), *last]
    small = min(max(SMALL_CELLS, ORDERING_CELLS * len(free)) // seen.shape[1], limits.EXACT_CELLS)
    if tree := _in_order(dag, families, order, partial, small):
        return tree
    order = _min_fill_order(dag, families.values(), last if together else ())
    return _in_order(dag, families, order, partial, limits.EXACT_CELLS)


def ranked(dag: Dag) -> Dag:
    """The graph with the min-fill order of all its variables, which suits most queries too."""
    order = _min_fill_order(dag, map(set, dag.families))
    return replace(dag, ranks=tuple(np.argsort(order).tolist()))


def whole_tree(dag: Dag, max_cells: int) -> BucketTree | None:
    """For a `ranked` graph, a tree with a bucket for every variable, which suits any evidence."""
    families = dict(enumerate(map(set, dag.families)))
    return _in_order(dag, families, np.argsort(dag.ranks).tolist(), frozenset(), max_cells)


def _in_order(
    dag: Dag,
    families: dict[int, set[int]],
    order: list[int],
    partial: frozenset[int],
    max_cells: int,
) -> BucketTree | None:
    turn = {variable: place for place, variable in enumerate(order)}.__getitem__
    scopes = {child: tuple(sorted(family, key=turn)) for child, family in families.items()}
    cliques: dict[int, set[int]] = {variable: set() for variable in order}
    for scope in filter(None, scopes.values()):
        cliques[scope[0]].update(scope)
    buckets, cells = {}, 0
    for variable, clique in cliques.items():
        scope = buckets[variable] = tuple(sorted(clique, key=turn))
        cells += prod(dag.shape(scope))
        if cells > max_cells or len(scope) > MAX_SCOPE:
            return None
        if len(scope) > 1:
            cliques[scope[1]].update(scope[1:])
    return BucketTree(scopes, buckets, partial, cells)


def _min_fill_order(
    dag: Dag, families: Iterable[set[int]], last: Collection[int] = ()
) -> list[int]:
    """The greedy min-fill elimination order that ends in `last`. Ties go to the smallest bucket."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for family in families:
        for variable in family:
            neighbours[variable] |= family - {variable}

    def cost(variable: int) -> tuple[bool, float, float, int]:
        around = neighbours[variable]
        if len(around) > MAX_SCOPE:
            return variable in last, inf, inf, variable
        fill = sum([len(around - neighbours[other]) - 1 for other in around])
        return variable in last, fill, dag.sizes[variable] * prod(dag.shape(around)), variable

    costs = {variable: cost(variable) for variable in neighbours}
    heap, order = sorted(costs.values()), []
    while costs:
        _, _, size, variable = entry = heapq.heappop(heap)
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
    return order + sorted(costs, key=last.__contains__)
