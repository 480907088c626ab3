"""Sizing a model's table of counts, and pruning the model to stay under its size cap.

Pruning *evicts* messages: it deletes their excerpts and subtracts them from the counts, but keeps
their identities and labels, so that they are not learnt again.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.engine.reweighting import replay
from spamnb.engine.training import Trainer, training
from spamnb.errors import InputError, ModelError, warn
from spamnb.store.replica import Replica
from spamnb.store.settings import MIN_SIZE
from spamnb.store.snapshot import table_bytes
from spamnb.store.state import State

# On streams of 5,000 messages, 2^19 slots made 6% more errors than 2^22, and 2^21 made no more.
_SLOTS_PER_MESSAGE = 256
_MIN_BITS, _MAX_BITS = 19, 22
_SPARSE_BITS = 3  # a table that is stored without its zeros has eight times the slots
_HEAPS_EXPONENT = 0.7  # distinct features grow as this power of the text (Heaps' law)
_TABLE_SHARE = 0.45  # the share of a size limit that the table may take
_IDENTITY_SHARE = 0.25  # the share that identities and labels may take
_EMPTY_LEDGER_BYTES = 190_000
_ENTRY_BYTES = 165  # of one message without its excerpt, in the ledger and the snapshot together
_LEDGER_OVERHEAD = 1.12  # the bytes that the ledger takes for each byte of a packed excerpt
_SHARE_AFTER_PRUNING = 0.75  # a model that reaches its cap prunes itself to this share of it
# If eviction removes more than this share of the total weight, the remaining messages are
# replayed. After a fifth was removed, not replaying tripled the errors.
_MAX_LOSS_WITHOUT_REPLAY = 0.05
_MAX_ROUNDS = 8  # of evicting and measuring the size again
_MAX_OVERSHOOT = 1.6  # pruning gives up if a round leaves the model at this many times its limit


@contextmanager
def bounded_training(model: Replica) -> Iterator[Trainer]:
    """One transaction. If it takes the model past its size cap, the model is then pruned."""
    with model.lock:
        with training(model) as trainer:
            yield trainer
            is_over = is_over_cap(model)
        if is_over:
            _prune_to_cap(model)


def grow_table(trainer: Trainer, count_before: int) -> None:
    """Give a mail model's table more slots if the number of messages now calls for them.

    `count_before` is the number of excerpts before this transaction.
    """
    state = trainer.state
    cap, now = state.settings.max_size, state.settings.table_bits
    count = state.index.count_excerpts()
    bits = _table_bits(state, count, cap)
    if now < bits <= _table_bits(state, count_before, cap):
        # Pruning has made the table smaller than usual, so grow it only in step with the ledger.
        bits = min(bits, _table_bits(state, count, trainer.model.size()))
    if bits > now and not state.slots:
        trainer.recount(table_bits=bits, sparse=state.settings.sparse and bits <= _MIN_BITS)


def has_room(state: State, features: Rows) -> bool:
    """Whether a text model's table can add rows for these features within its size limit."""
    assert state.slots
    room = _table_room(state.settings.max_size) / _slot_bytes(state)  # in rows
    most = min(state.table.features + len(features.columns), 1 << state.settings.table_bits)
    return (
        most <= room
        or state.table.features + len(state.slots.unseen(state.hashed(features))) <= room
    )


def make_room(trainer: Trainer, features: Rows) -> None:
    """Before these features are counted, hash into fewer slots if their rows would not fit."""
    state = trainer.state
    bits = _dense_bits(state, state.settings.max_size)
    if bits < state.settings.table_bits and not has_room(state, features):
        trainer.recount(table_bits=bits)


def is_over_cap(model: Replica) -> bool:
    size = model.size()
    return size > model.state.settings.max_size and size > MIN_SIZE + _metadata_bytes(model)


def prune(model: Replica, max_size: int | None, max_age: float | None) -> int:
    """Evict messages, but keep their identities and labels. Return how many."""
    with model.reading():
        model.ledger.must_exist()
        if max_size is not None and model.size() > max_size:
            least = int(_SHARE_AFTER_PRUNING * MIN_SIZE) + _metadata_bytes(model)
            if max_size < least:
                raise InputError(f"with its record of mailboxes, this model needs {least} bytes")
    return _shrink(model, max_size, max_size, max_age)


def _prune_to_cap(model: Replica) -> None:
    """Prune after training. The training is committed already, so a failure is only a warning."""
    try:
        with model.reading() as state:
            if not is_over_cap(model):  # another writer pruned it, or the estimate was too high
                return
            metadata = _metadata_bytes(model)
            cap = max(state.settings.max_size, MIN_SIZE + metadata)
        _shrink(model, cap, int(_SHARE_AFTER_PRUNING * (cap - metadata)) + metadata, None)
    except ModelError as error:
        warn(f"all was learnt, but the model could not prune itself: {error}")


def _shrink(model: Replica, max_size: int | None, target: int | None, max_age: float | None) -> int:
    """Evict to an estimated `target` bytes, and repeat until the real size is within `max_size`."""
    evicted = 0
    for _ in range(_MAX_ROUNDS):
        with training(model) as trainer:
            evicted += _evict(trainer, target, max_age)
        with model.reading():
            size = model.size()
        if max_size is None or target is None or size <= max_size:
            return evicted
        # The size on disk is known only after the commit. If it is far too large, the database is
        # keeping deleted rows, and evicting more would not help.
        if size > _MAX_OVERSHOOT * max_size:
            break
        target = int(target * max_size / size * 0.98)
    raise ModelError(
        f"the model in {model.ledger.database.name} still takes {size} bytes, after evicting "
        f"{evicted} messages; run this again when no other program is using its database"
    )


def _evict(trainer: Trainer, max_size: int | None, max_age: float | None) -> int:
    """One round of pruning. Return the number of excerpts that it deleted."""
    model = trainer.model
    identities = trainer.state.index.identities
    times, sizes = model.ledger.label_times(identities), model.ledger.excerpt_sizes(identities)
    has_excerpt = trainer.state.index.entries["has_excerpt"].copy()
    keep = has_excerpt & (times >= (0 if max_age is None else time.time() - max_age))
    dropped = np.zeros(len(keep), bool)
    if max_size is not None and model.size() > max_size:
        room = max_size - _metadata_bytes(model)
        _shrink_table(trainer, int(keep.sum()), room)
        entries = trainer.state.index.entries
        # Evict messages with a low margin last: they are corrections, or mail of a rare kind.
        best_first = np.lexsort((-times, -entries["weight"], ~entries["low_margin"], ~keep))
        # Identities are small, but a model that learns for ever has to drop the oldest too.
        dropped[best_first[int(_IDENTITY_SHARE * room / _ENTRY_BYTES) :]] = True
        room -= _EMPTY_LEDGER_BYTES + _ENTRY_BYTES * int((~dropped).sum())
        keep[best_first[_bytes_needed(trainer.state, sizes, best_first) > room]] = False
        keep &= ~dropped

    evicted = (has_excerpt & ~keep).nonzero()[0]
    weights = trainer.state.index.entries["weight"].copy()
    trainer.evict(evicted)
    trainer.remove(dropped.nonzero()[0])
    if weights[evicted].sum() > _MAX_LOSS_WITHOUT_REPLAY * weights.sum():
        replay(trainer, 2 * len(weights))
    trainer.erase_afterwards()
    return len(evicted)


def _shrink_table(trainer: Trainer, count: int, room: int) -> None:
    state, settings = trainer.state, trainer.state.settings
    if state.slots:
        if table_bytes(state) > _table_room(room):
            trainer.recount(table_bits=min(settings.table_bits, _dense_bits(state, room)))
        return
    bits = min(settings.table_bits, _table_bits(state, count, room))
    sparse = bits > _dense_bits(state, room)
    if (bits, sparse) != (settings.table_bits, settings.sparse):
        trainer.recount(table_bits=bits, sparse=sparse)


def _bytes_needed(state: State, sizes: NDArray[Any], order: NDArray[Any]) -> NDArray[Any]:
    """For each n, the estimated bytes of the table and the first n excerpts in `order`."""
    counted = (sizes * (state.index.entries["weight"] > 0))[order].cumsum()
    share = counted / counted.max(initial=1) if state.settings.sparse else 1
    return (_LEDGER_OVERHEAD * sizes[order] + 30).cumsum() + table_bytes(
        state
    ) * share**_HEAPS_EXPONENT


def _metadata_bytes(model: Replica) -> int:
    return sum(model.ledger.metadata_sizes().values())


def _table_bits(state: State, count: int, max_size: int) -> int:
    """log2 of the slots for a table of `count` messages, within a size limit."""
    wanted = min(max((count * _SLOTS_PER_MESSAGE).bit_length(), _MIN_BITS), _MAX_BITS)
    dense = _dense_bits(state, max_size)
    return min(wanted, max(dense, min(dense + _SPARSE_BITS, _MIN_BITS)))


def _dense_bits(state: State, max_size: int) -> int:
    """log2 of the most slots that fit the size limit when the table is stored with its zeros."""
    return max(int(_table_room(max_size) / _slot_bytes(state)).bit_length() - 1, 10)


def _table_room(max_size: int) -> float:
    return _TABLE_SHARE * max(max_size - _EMPTY_LEDGER_BYTES, _EMPTY_LEDGER_BYTES)


def _slot_bytes(state: State) -> int:
    return 4 * (state.table.classes + bool(state.slots))
