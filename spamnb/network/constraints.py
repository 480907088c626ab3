"""Edges that a learnt graph must have, and edges that it may not."""

from collections.abc import Sequence
from dataclasses import dataclass

from spamnb.network.graph import Dag


@dataclass(frozen=True)
class Constraints:
    required: Dag
    forbidden: Sequence[frozenset[int]]  # for each variable, those that may not be its parents

    def __bool__(self) -> bool:
        return any(self.required.parents) or any(self.forbidden)

    def ordered(self, order: Sequence[int]) -> list[int]:
        """The order, with each variable's required ancestors moved in front of it."""
        placed: dict[int, None] = {}
        for variable in order:
            if self.required.parents[variable]:
                ancestry = self.required.ancestry([variable])
                placed |= dict.fromkeys(filter(ancestry.__contains__, self.required.order))
            placed[variable] = None
        return list(placed)
