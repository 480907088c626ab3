"""The size of a model: growing its table, forgetting messages, and evicting the least weighty."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.filter.model import Change, Model
from spamnb.filter.teaching import weigh_all
from spamnb.store.snapshot import SLOT_BYTES

# 2^19 slots cost the 5,000-message streams 6% more error than 2^22, and 2^21 nothing.
_SLOTS_A_MESSAGE = 256
_FEWEST_BITS, _MOST_BITS = 19, 22
_TABLE_SHARE = 0.45  # of a size limit
_IDENTITY_SHARE = 0.2
_EMPTY_LEDGER_BYTES = 240_000
_ENTRY_BYTES = 110  # in the ledger and the snapshot together
_PACKING = 1.12  # an excerpt's bytes in the ledger, to its own
_AFTER_CAP = 0.75  # a model that reaches its cap prunes itself to this share of it


def keep_in_shape(model: Model, change: Change, held_before: int) -> None:
    """After learning: give the table room for more messages, and keep the model under its cap."""
    state = model.state
    cap, held = state.settings.max_size, sum(state.roster.count("held"))
    bits = _table_bits(held, cap)
    if bits > max(_table_bits(held_before, cap), state.settings.table_bits):
        model.recount(change, table_bits=bits)


def is_over_cap(model: Model) -> bool:
    return model.size() > model.state.settings.max_size


def prune_to_cap(model: Model, change: Change) -> int:
    return prune(model, change, int(_AFTER_CAP * model.state.settings.max_size), None)


def forget(model: Model, change: Change, identities: NDArray[Any]) -> NDArray[Any]:
    """Remove messages altogether. Return which of them were there."""
    places, found = model.state.roster.find(identities)
    _remove(model, change, np.unique(places[found]))
    # Even when nothing is found: an earlier try may have been killed before it had erased.
    change.erases = True
    return found


def prune(model: Model, change: Change, max_size: int | None, max_age: float | None) -> int:
    """Evict messages, but keep their identities and labels. Return how many."""
    state = model.state
    entries = state.roster.entries
    times, sizes = model.ledger.times_and_sizes()
    keep = entries["held"] & (times >= (0 if max_age is None else time.time() - max_age))
    dropped = np.zeros(len(entries), bool)
    bits = state.settings.table_bits
    if max_size is not None and model.size() > max_size:
        bits = min(bits, _table_bits(int(keep.sum()), max_size))
        # A disputed message is a correction, or a rare kind of mail: those go last.
        best_first = np.lexsort((-times, -entries["weight"], ~entries["disputed"], ~keep))
        # Identities are small, but a model that learns for ever has to drop the oldest too.
        dropped[best_first[int(_IDENTITY_SHARE * max_size / _ENTRY_BYTES) :]] = True
        room = max_size - _EMPTY_LEDGER_BYTES - (SLOT_BYTES << bits)
        room -= _ENTRY_BYTES * int((~dropped).sum())
        keep[best_first[(_PACKING * sizes[best_first] + 30).cumsum() > room]] = False
        keep &= ~dropped

    evicted = (entries["held"] & ~keep).nonzero()[0]
    _evict(model, change, evicted)
    _remove(model, change, dropped.nonzero()[0])
    if bits != state.settings.table_bits:
        model.recount(change, table_bits=bits)
    if len(evicted):
        weigh_all(model, change, passes=2)
    change.erases = True
    return len(evicted)


def rebuild(model: Model, change: Change, learner: str) -> None:
    """Count and weigh every held message again, from its excerpt."""
    state = model.state
    state.roster.entries["weight"] = 0
    state.roster.entries["disputed"] = False
    change.touched.update(state.roster.identities.tolist())
    model.recount(change, learner=learner)
    weigh_all(model, change, passes=3)


def _evict(model: Model, change: Change, places: NDArray[Any]) -> None:
    leaving = model.state.roster.entries[places]
    leaving["weight"], leaving["held"], leaving["disputed"] = 0, False, False
    model.apply(leaving)
    model.ledger.delete_excerpts(leaving["identity"].tolist())
    change.touched.update(leaving["identity"].tolist())
    change.ends_history |= bool(len(places))


def _remove(model: Model, change: Change, places: NDArray[Any]) -> None:
    _evict(model, change, places)
    state = model.state
    model.ledger.delete(state.roster.identities[places].tolist())
    state.roster = state.roster.without(places)


def _table_bits(held: int, max_size: int) -> int:
    wanted = min(max((held * _SLOTS_A_MESSAGE).bit_length(), _FEWEST_BITS), _MOST_BITS)
    return min(wanted, int(_TABLE_SHARE * max_size / SLOT_BYTES).bit_length() - 1)
