"""Which messages to weigh again, so that the order of training and past mistakes do not show."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.weighted import FOR_MAIL, FOR_TEXT, STABLE
from spamnb.engine.training import Trainer
from spamnb.store.index import MessageIndex

MIN_REPLAYS = 10  # messages a round: more cost time, and fewer cost accuracy under wrong labels
MAX_REPLAYS = 256  # after one message: this bounds the time that a correction takes
LONG_BATCH = 20  # messages
LARGE_SHARE = 0.02  # of the messages
RECOVERY_REPLAYS = 64  # for each message removed: this many of the heaviest, and as many others
MAX_QUICK_RESET, QUICK_RESET_SHARE = 10_000, 0.1  # a larger model is reset for this share only
MAX_QUICK_REMOVED = 100  # otherwise it recovers as if from this many


class Schedule(NamedTuple):
    min_rounds: int  # of replay, that are allowed after a batch of any size
    replay_factor: int  # after a long batch, this many times its size are weighed again
    max_replayed: int  # which bounds the time for which it keeps other writers waiting


# A learner that is not here gives each message the same weight, whatever the others have.
_SCHEDULES: dict[object, Schedule] = {
    FOR_MAIL: Schedule(min_rounds=4, replay_factor=3, max_replayed=10_000),
    FOR_TEXT: Schedule(min_rounds=0, replay_factor=2, max_replayed=200_000),
}


def weigh_new(trainer: Trainer, identities: list[int], is_last: bool) -> None:
    """Weigh these, and then replay others for as long as that still moves their weights.

    Fewer replays will do until the transaction that `is_last` of its training batch.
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
    """After a long training batch, weigh more again: the class that came last has the upper hand.

    Without this, all the ham and then all the spam lost twice as much ham as a mixed order.
    """
    if batch_size >= LONG_BATCH and (schedule := _schedule(trainer)):
        replay(trainer, schedule.replay_factor * batch_size)


def recover(trainer: Trainer, removed: int) -> None:
    """Weigh others again, after this many messages were removed or relabelled.

    Other weights had grown to offset them, and those that contradicted them were doubted. A large
    mistake can keep itself up that way, so after one all the weights start again from nothing.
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
    """`recover`, in a few seconds whatever the model's size. The `relabelled` are weighed too."""
    index = trainer.state.index
    places = index.places(np.array(relabelled, np.int64))
    trainer.weigh(places[index.entries["has_excerpt"][places]])
    is_small = index.count_excerpts() <= MAX_QUICK_RESET
    is_large_share = changed >= QUICK_RESET_SHARE * index.count_excerpts()
    recover(trainer, changed if is_small or is_large_share else min(changed, MAX_QUICK_REMOVED))


def replay(trainer: Trainer, count: int) -> None:
    """Weigh up to this many messages again, none more than twice, and others each time."""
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
    """Rounds of about `size` places, in which the classes take turns.

    Each class's messages come in the index's order, which is random, from the identity `after`.
    """
    places = np.roll(np.arange(len(index)), -index.identities.searchsorted(after, "right"))
    places = places[index.entries["has_excerpt"][places]]
    labels = index.entries["label"][places]
    places = places[labels.argsort(kind="stable")]  # by class
    counts = np.bincount(labels)
    counts = counts[counts > 0]  # (classes,)
    starts, depth = counts.cumsum() - counts, max(size // len(counts), 1)
    for done in range(0, 2 * len(places), depth):
        # Of more classes than a round has room for, each round takes others.
        chosen = (after + done * size + np.arange(min(size, len(counts)))) % len(counts)
        chosen.sort()
        ranks = np.arange(depth)[:, None]  # a small class gives each message once a round
        turns = starts[chosen] + (done + ranks) % counts[chosen]  # (depth, chosen)
        yield places[turns[ranks < counts[chosen]]]
