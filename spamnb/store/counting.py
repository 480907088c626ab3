"""Updating the counts when entries of the message index change."""

from collections.abc import Callable
from itertools import compress
from typing import Any

from numpy.typing import NDArray

from spamnb.batching import slices
from spamnb.bayes.rows import stack
from spamnb.store.content import Content
from spamnb.store.state import State

_BATCH_SIZE = 256


def apply_entries(
    state: State,
    entries: NDArray[Any],
    content: Content,
    stored_features: Callable[[list[int]], list[NDArray[Any]]],
) -> None:
    """Put entries in the index, and add the difference from the old ones to the counts.

    Sketches are carried over from the old entries, or computed for a new or relabelled message.
    """
    index = state.index = state.index.including(entries["identity"])
    for batch in slices(len(entries), _BATCH_SIZE):
        new = entries[batch].copy()
        places = index.places(new["identity"])
        old = index.take(places)
        differences = state.amounts(new) - state.amounts(old)  # (entries, columns)
        keeps_excerpt = new["has_excerpt"] & old["has_excerpt"]
        for derived in ("sketch", "topic", "everyday"):
            new[derived][keeps_excerpt] = old[derived][keeps_excerpt]
            new[derived][~new["has_excerpt"]] = 0
        # A recount passes entries that have their sketches already.
        lacks_sketch = new["has_excerpt"] & ~(old["has_excerpt"] | new["sketch"].any(axis=1))
        to_sketch = lacks_sketch | (keeps_excerpt & (new["label"] != old["label"]))
        to_sketch &= content.has_sketches
        needs_features = to_sketch | differences.any(axis=1)
        features = stored_features(new["identity"][needs_features].tolist())
        state.add(stack(features), differences[needs_features])
        if some := list(compress(features, to_sketch[needs_features].tolist())):
            new[to_sketch] = content.add_sketches(new[to_sketch], stack(some))
        state.put(places, new)
