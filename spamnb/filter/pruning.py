"""The size of a model: growing its table, forgetting messages, and evicting the least weighty."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.errors import InputError, ModelError
from spamnb.filter import profiling
from spamnb.filter.weighing import MAX_REVIEWED, recover, weigh_again, weigh_all
from spamnb.store.poller import warn
from spamnb.store.replica import Change, Replica
from spamnb.store.settings import MIN_SIZE
from spamnb.store.snapshot import SLOT_BYTES, State, table_bytes

# 2^19 slots cost the 5,000-message streams 6% more error than 2^22, and 2^21 nothing.
_SLOTS_A_MESSAGE = 256
_MIN_BITS, _MAX_BITS = 19, 22
_SPARSE_BITS = 3  # a table that is stored without its zeros has eight times the slots
_NOVELTY = 0.7  # distinct features grow as this power of the text (Heaps' law)
_TABLE_SHARE = 0.45  # of a size limit
_IDENTITY_SHARE = 0.25
_EMPTY_LEDGER_BYTES = 190_000
_ENTRY_BYTES = 150  # in the ledger and the snapshot together
_PACKING = 1.12  # an excerpt's bytes in the ledger, to its own
_AFTER_CAP = 0.75  # a model that reaches its cap prunes itself to this share of it
_HARMLESS_LOSS = 0.05  # of the weight. After losing a fifth, not weighing again tripled the error
_MAX_ROUNDS, _FAR_OFF = 8, 1.6


def keep_in_shape(model: Replica, change: Change, held_before: int) -> None:
    """After learning: give the table room for more messages."""
    state = model.state
    cap, now = state.settings.max_size, state.settings.table_bits
    held = state.index.held()
    bits = _table_bits(held, cap)
    if now < bits <= _table_bits(held_before, cap):
        bits = min(bits, _table_bits(held, model.size()))  # a pruned table grows with the ledger
    if bits > now:
        sparse = state.settings.sparse and bits <= _MIN_BITS
        model.recount(change, state.index.entries, table_bits=bits, sparse=sparse)


def is_over_cap(model: Replica) -> bool:
    size = model.size()
    return size > model.state.settings.max_size and size > MIN_SIZE + _note_bytes(model)


def prune_to_cap(model: Replica) -> None:
    """Follows learning that is stored already, so a failure is a warning and not an error."""
    try:
        with model.reading() as state:
            if not is_over_cap(model):  # another writer has just seen to it, or it was close
                return
            notes = _note_bytes(model)
            cap = max(state.settings.max_size, MIN_SIZE + notes)
        _shrink(model, cap, int(_AFTER_CAP * (cap - notes)) + notes, None)
    except ModelError as error:
        warn(f"the mail was learnt, but the model could not prune itself: {error}")


def forget(model: Replica, identities: NDArray[Any]) -> NDArray[Any]:
    """Remove messages altogether. Return which of them were there."""
    with model.reading():
        if not model.ledger.database.exists():
            return np.zeros(len(identities), bool)
    with model.changing() as change:
        places, found = model.state.index.find(identities)
        places = np.unique(places[found])
        remove(model, change, places)
        if found.any():
            recover(model, change, len(places))
            profiling.update(model, change)
        # Even when nothing is found: an earlier try may have been killed before it had erased.
        change.erases = True
    return found


def prune(model: Replica, max_size: int | None, max_age: float | None) -> int:
    """Evict messages, but keep their identities and labels. Return how many."""
    with model.reading():
        model.ledger.must_exist()
        if max_size is not None and model.size() > max_size:
            least = int(_AFTER_CAP * MIN_SIZE) + _note_bytes(model)
            if max_size < least:
                raise InputError(f"with its notes on mailboxes, this model needs {least} bytes")
    return _shrink(model, max_size, max_size, max_age)


def rebuild(model: Replica, learner: str | None) -> None:
    """Count and weigh every held message again, trusting nothing but the ledger."""
    with model.reading():
        model.ledger.must_exist()
    with model.changing() as change:
        entries = model.ledger.entries()
        entries["weight"], entries["disputed"] = 0, False
        change.touched.update(entries["identity"][entries["held"]].tolist())
        model.recount(change, entries, learner=learner or model.state.settings.learner)
        profiling.update(model, change)
        weigh_all(model, change, passes=3)


def _shrink(model: Replica, max_size: int | None, aim: int | None, max_age: float | None) -> int:
    """Evict down to what should take `aim` bytes, and then on until `max_size` is truly met."""
    evicted = 0
    for _ in range(_MAX_ROUNDS):
        with model.changing() as change:
            evicted += _prune(model, change, aim, max_age)
        with model.reading():
            size = model.size()
        if max_size is None or aim is None or size <= max_size:
            return evicted
        # What a database makes of its rows shows only afterwards. Far off, evicting is no cure.
        if size > _FAR_OFF * max_size:
            break
        aim = int(aim * max_size / size * 0.98)
    raise ModelError(
        f"the model in {model.ledger.database.name} still takes {size} bytes, after evicting "
        f"{evicted} messages; run this again when no other program is using its database"
    )


def _prune(model: Replica, change: Change, max_size: int | None, max_age: float | None) -> int:
    times, sizes = model.ledger.times_and_sizes()
    held = model.state.index.entries["held"].copy()
    keep = held & (times >= (0 if max_age is None else time.time() - max_age))
    dropped = np.zeros(len(keep), bool)
    if max_size is not None and model.size() > max_size:
        room = max_size - _note_bytes(model)
        _shrink_table(model, change, int(keep.sum()), room)
        entries = model.state.index.entries
        # A disputed message is a correction, or a rare kind of mail: those go last.
        best_first = np.lexsort((-times, -entries["weight"], ~entries["disputed"], ~keep))
        # Identities are small, but a model that learns for ever has to drop the oldest too.
        dropped[best_first[int(_IDENTITY_SHARE * room / _ENTRY_BYTES) :]] = True
        room -= _EMPTY_LEDGER_BYTES + _ENTRY_BYTES * int((~dropped).sum())
        keep[best_first[_bytes_needed(model.state, sizes, best_first) > room]] = False
        keep &= ~dropped

    evicted = (held & ~keep).nonzero()[0]
    weight = model.state.table.class_weights.sum()
    _evict(model, change, evicted)
    remove(model, change, dropped.nonzero()[0])
    if model.state.table.class_weights.sum() < (1 - _HARMLESS_LOSS) * weight:
        weigh_again(model, change, MAX_REVIEWED)
    change.erases = True
    return len(evicted)


def _shrink_table(model: Replica, change: Change, held: int, room: int) -> None:
    state = model.state
    bits = min(state.settings.table_bits, _table_bits(held, room))
    sparse = bits > _dense_bits(room)
    if (bits, sparse) != (state.settings.table_bits, state.settings.sparse):
        model.recount(change, state.index.entries, table_bits=bits, sparse=sparse)


def _bytes_needed(state: State, sizes: NDArray[Any], order: NDArray[Any]) -> NDArray[Any]:
    """About what the table and the excerpts take, with each further message in this order."""
    counted = (sizes * (state.index.entries["weight"] > 0))[order].cumsum()
    share = counted / counted.max(initial=1) if state.settings.sparse else 1
    return (_PACKING * sizes[order] + 30).cumsum() + table_bytes(state) * share**_NOVELTY


def _note_bytes(model: Replica) -> int:
    return sum(model.ledger.metadata_sizes().values())


def _evict(model: Replica, change: Change, places: NDArray[Any]) -> None:
    leaving = model.state.index.entries[places]
    leaving["weight"], leaving["held"], leaving["disputed"] = 0, False, False
    model.apply(leaving)
    model.ledger.delete_excerpts(leaving["identity"].tolist())
    change.touched.update(leaving["identity"].tolist())
    change.ends_history |= bool(len(places))


def remove(model: Replica, change: Change, places: NDArray[Any]) -> None:
    _evict(model, change, places)
    state = model.state
    model.ledger.delete(state.index.identities[places].tolist())
    state.tags = state.tags.without(state.index.identities[places])
    state.index = state.index.without(places)


def _table_bits(held: int, max_size: int) -> int:
    wanted = min(max((held * _SLOTS_A_MESSAGE).bit_length(), _MIN_BITS), _MAX_BITS)
    dense = _dense_bits(max_size)
    return min(wanted, max(dense, min(dense + _SPARSE_BITS, _MIN_BITS)))


def _dense_bits(max_size: int) -> int:
    """Those of the largest table that has room with all its zeros."""
    room = _TABLE_SHARE * max(max_size - _EMPTY_LEDGER_BYTES, _EMPTY_LEDGER_BYTES)
    return int(room / SLOT_BYTES).bit_length() - 1
