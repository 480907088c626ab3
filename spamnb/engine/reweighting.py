"""Choosing which stored messages to replay, that is, to weigh again.

A weight depends on the counts at the time when it was computed. Replaying keeps the result from
depending on the order of training, or on labels that have since been corrected.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.weighted import FOR_MAIL, FOR_TEXT, STABLE
from spamnb.engine.training import Trainer
from spamnb.store.index import MessageIndex

# The fewest messages in one round of replay. More cost time, and fewer cost accuracy when some
# labels are wrong.
MIN_REPLAYS = 10
MAX_REPLAYS = 256  # in all, after one new message: this bounds the time that a correction takes
LONG_BATCH = 20  # a training batch of this many messages is followed by extra replays
# Removing this share of the messages, and a long batch at least, resets all weights.
LARGE_SHARE = 0.02
RECOVERY_REPLAYS = 64  # for each message removed: this many of the heaviest, and as many others
# `recover_quickly` resets the weights of a model with more messages than this only if this share of
# them changed. Otherwise it replays as if at most `MAX_QUICK_REMOVED` had changed.
MAX_QUICK_RESET, QUICK_RESET_SHARE = 10_000, 0.1
MAX_QUICK_REMOVED = 100


class Schedule(NamedTuple):
    """How much replaying a learner needs."""

    min_rounds: int  # the rounds that `weigh_new` may use, however large the batch
    replay_factor: int  # after a long batch, this many times its size are replayed
    max_replayed: int  # in one call of `replay`; this bounds the time that other writers wait


# The classic learners have no schedule: they give every message the same weight.
_SCHEDULES: dict[object, Schedule] = {
    FOR_MAIL: Schedule(min_rounds=4, replay_factor=3, max_replayed=10_000),
    FOR_TEXT: Schedule(min_rounds=0, replay_factor=2, max_replayed=200_000),
}


def weigh_new(trainer: Trainer, identities: list[int], is_last: bool) -> None:
    """Weigh new messages, and then replay others in rounds until the weights are stable.

    `is_last` says that this transaction ends its training batch. Earlier ones use smaller rounds.
    """
    index = trainer.state.index
    new = index.places(np.sort(identities))
    size = max(MIN_REPLAYS, len(new) if is_last else len(new) // 4)
    schedule = _schedule(trainer)
    rounds = max(MAX_REPLAYS // size, schedule.min_rounds) if schedule else 0
    for replayed in islice(_rounds(index, identities[-1], size), rounds):
        changes = trainer.weigh(np.concatenate([new, replayed]))
        new = new[:0]
        if abs(changes[-size - 1 :]).mean() < STABLE:
            break
    if len(new):
        trainer.weigh(new)


def replay_after_batch(trainer: Trainer, batch_size: int) -> None:
    """Replay more after a long training batch, which biases the model to the class that came last.

    Without this, training on all the ham and then all the spam lost twice as much ham as training
    in a mixed order.
    """
    if batch_size >= LONG_BATCH and (schedule := _schedule(trainer)):
        replay(trainer, schedule.replay_factor * batch_size)


def recover(trainer: Trainer, removed: int) -> None:
    """Replay other messages after this many were removed or relabelled.

    The other weights had grown to offset the wrong labels, and labels that contradicted those were
    taken for mistakes and given little weight. Many wrong labels can sustain themselves in this
    way, so after a large change all the weights are reset to 0 and computed again.
    """
    entries, count = trainer.state.index.entries, trainer.state.index.count_excerpts()
    if not (count and _schedule(trainer)):
        return
    if removed >= max(LONG_BATCH, LARGE_SHARE * count):
        trainer.reset_weights(entries)
        weigh_all(trainer, passes=3)
    else:
        heaviest = entries["weight"].argsort(kind="stable")[-RECOVERY_REPLAYS * removed :]
        trainer.weigh(np.sort(heaviest[entries["has_excerpt"][heaviest]]))
        replay(trainer, RECOVERY_REPLAYS * removed)


def recover_quickly(trainer: Trainer, relabelled: list[int], changed: int) -> None:
    """Weigh the `relabelled`, and then `recover` with a bound on the time for a large model."""
    index = trainer.state.index
    places = index.places(np.array(relabelled, np.int64))
    trainer.weigh(places[index.entries["has_excerpt"][places]])
    is_small = index.count_excerpts() <= MAX_QUICK_RESET
    is_large_share = changed >= QUICK_RESET_SHARE * index.count_excerpts()
    recover(trainer, changed if is_small or is_large_share else min(changed, MAX_QUICK_REMOVED))


def replay(trainer: Trainer, count: int) -> None:
    """Replay up to `count` messages, each at most twice. The starting point varies by revision."""
    if schedule := _schedule(trainer):
        count = min(count, schedule.max_replayed)
        places = trainer.state.index.entries["has_excerpt"].nonzero()[0]
        places = np.roll(places, trainer.state.revision.position * count)
        trainer.weigh(np.tile(places, 2)[:count])


def weigh_all(trainer: Trainer, passes: int) -> None:
    for _ in range(passes if _schedule(trainer) else 1):
        trainer.weigh(trainer.state.index.entries["has_excerpt"].nonzero()[0])


def _schedule(trainer: Trainer) -> Schedule | None:
    return _SCHEDULES.get(trainer.state.settings.algorithm)


def _rounds(index: MessageIndex, after: int, size: int) -> Iterator[NDArray[Any]]:
    """Yield rounds of about `size` places in the index, drawn evenly from all the classes.

    Within a class, messages come in the order of the index, which is random, starting after the
    identity `after`.
    """
    places = np.roll(np.arange(len(index)), -index.identities.searchsorted(after, "right"))
    places = places[index.entries["has_excerpt"][places]]
    labels = index.entries["label"][places]
    places = places[labels.argsort(kind="stable")]  # by class
    counts = np.bincount(labels)
    counts = counts[counts > 0]  # (classes,)
    starts, depth = counts.cumsum() - counts, max(size // len(counts), 1)
    for done in range(0, 2 * len(places), depth):
        # If there are more classes than a round has room for, each round takes different ones.
        chosen = (after + done * size + np.arange(min(size, len(counts)))) % len(counts)
        chosen.sort()
        ranks = np.arange(depth)[:, None]  # a small class gives each message once a round
        turns = starts[chosen] + (done + ranks) % counts[chosen]  # (depth, chosen)
        yield places[turns[ranks < counts[chosen]]]
