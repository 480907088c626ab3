"""Placing a graph's boxes in layers, parents above children, by Sugiyama's method."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from spamnb.network import limits
from spamnb.network.graph import Dag

COLUMN_GAP, LAYER_GAP, MARGIN = 20, 52, 12
SWEEPS = 4  # down and up again

Point = tuple[float, float]
Size = tuple[float, float]  # width and height


@dataclass(frozen=True)
class Layout:
    size: Size
    corners: list[Point]  # the top left of each box
    routes: list[list[Point]]  # for each edge, where it enters and leaves each layer on its way


def lay_out(dag: Dag, boxes: Sequence[Size]) -> Layout:
    """An edge that spans layers gets a node of no width in each, so that it crosses no box."""
    depths = _depths(dag)
    edges = [(parent, child) for child, own in enumerate(dag.parents) for parent in own]
    nodes = len(dag) + sum(depths[child] - depths[parent] - 1 for parent, child in edges)
    limits.check(nodes, limits.DRAWN, "boxes and bends to draw", "print DOT for Graphviz instead")
    chains = []
    for parent, child in edges:
        between = range(depths[parent] + 1, depths[child])
        chains.append([parent, *range(len(depths), len(depths) + len(between)), child])
        depths += between
    above: list[list[int]] = [[] for _ in depths]
    below: list[list[int]] = [[] for _ in depths]
    for upper, lower in (link for chain in chains for link in pairwise(chain)):
        above[lower].append(upper)
        below[upper].append(lower)
    layers: list[list[int]] = [[] for _ in range(max(depths) + 1)]
    for node, depth in enumerate(depths):
        layers[depth].append(node)

    widths = [width for width, _ in boxes] + [0.0] * (nodes - len(dag))
    centres = _centres(layers, widths, above, below)
    heights = [max(boxes[one][1] for one in layer if one < len(dag)) for layer in layers]
    tops = list(accumulate((height + LAYER_GAP for height in heights), initial=float(MARGIN)))

    def port(node: int, other: int, neighbours: list[int]) -> float:
        """Edges meet a box side by side, in the order of their other ends."""
        rank = sum(centres[one] < centres[other] for one in neighbours)
        return centres[node] + widths[node] * ((rank + 1) / (len(neighbours) + 1) - 0.5)

    routes = []
    for parent, *bends, child in chains:
        x = port(parent, [*bends, child][0], below[parent])
        top = tops[depths[parent]]
        route = [(x, top + boxes[parent][1]), (x, top + heights[depths[parent]])]
        for bend in bends:
            top = tops[depths[bend]]
            route += [(centres[bend], top), (centres[bend], top + heights[depths[bend]])]
        x = port(child, [parent, *bends][-1], above[child])
        routes.append([*route, (x, tops[depths[child]])])
    right = max(centre + width / 2 for centre, width in zip(centres, widths, strict=True))
    corners = [(centres[one] - widths[one] / 2, tops[depths[one]]) for one in range(len(dag))]
    return Layout((right + MARGIN, tops[-1] - LAYER_GAP + MARGIN), corners, routes)


def _depths(dag: Dag) -> list[int]:
    """Each variable's layer: below all its parents, and lower still if that shortens its edges."""
    depths = [0] * len(dag)
    for variable in dag.order:
        depths[variable] = max((depths[one] + 1 for one in dag.parents[variable]), default=0)
    for variable in reversed(dag.order):
        if len(dag.children[variable]) > len(dag.parents[variable]):
            depths[variable] = min(depths[child] for child in dag.children[variable]) - 1
    return depths


def _centres(
    layers: list[list[int]], widths: list[float], above: list[list[int]], below: list[list[int]]
) -> list[float]:
    """Sweep the layers, sorting each by the mean place of its nodes' neighbours."""
    centres = [0.0] * len(widths)
    both = [[*upper, *lower] for upper, lower in zip(above, below, strict=True)]
    down_and_up = [(layers, above), (layers[::-1], below)]
    for sweep, neighbours in [*down_and_up * SWEEPS, (layers, both), (layers[::-1], both)]:
        for layer in sweep:
            wanted = {
                node: sum(centres[one] for one in others) / len(others)
                for node in layer
                for others in [neighbours[node] or [node]]
            }
            layer.sort(key=wanted.__getitem__)
            gaps = ((widths[a] + widths[b]) / 2 + COLUMN_GAP for a, b in pairwise(layer))
            packed = list(accumulate(gaps, initial=0.0))
            shifts = _rising([wanted[node] - x for node, x in zip(layer, packed, strict=True)])
            for node, x, shift in zip(layer, packed, shifts, strict=True):
                centres[node] = x + shift
    left = min(centre - width / 2 for centre, width in zip(centres, widths, strict=True))
    return [centre - left + MARGIN for centre in centres]


def _rising(values: list[float]) -> list[float]:
    """The nearest sequence that never falls, by pooling adjacent violators.

    >>> _rising([1.0, 4.0, 2.0])
    [1.0, 3.0, 3.0]
    """
    pools: list[tuple[float, int]] = []  # a sum and a count
    for total in values:
        count = 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            total, count = total + pools[-1][0], count + pools.pop()[1]
        pools.append((total, count))
    return [total / count for total, count in pools for _ in range(count)]
