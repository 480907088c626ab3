"""Weighing messages, and weighing them again until the order that they came in does not show."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import weighted
from spamnb.bayes.rows import in_slots, stack
from spamnb.store.index import MessageIndex, Origin
from spamnb.store.replica import Change, Replica

# The most that a message counts, by the origin of its label. The filter's own verdict tells it
# nothing: at a weight of 1/16, learning each one took the spam caught from 76% to 21%.
MAX_WEIGHTS = {Origin.VERDICT: 0, Origin.FOLDER: 0.5, Origin.PERSON: np.inf}
_MAX_WEIGHTS = np.array([MAX_WEIGHTS.get(origin, 1 / 16) for origin in Origin])
SURE_MARGIN = 1.25  # a message with less is disputed
MIN_AGAIN = 10  # messages a round: more cost time, and fewer cost accuracy under wrong labels
MAX_AGAIN = 256  # after one message: this bounds the time that a correction takes
LONG_LESSON = 20
MAX_REVIEWED = 10_000  # and this the time for which a long lesson keeps other writers waiting
LARGE_SHARE = 0.02  # of the messages
RECOVERY_TURNS = 64  # for each message removed: this many of the heaviest, and as many others
SETTLED = 0.03  # the mean change of weight at which weighing again stops
SLACK = 0.1  # a weight that would change by less than this share stays, which spares the ledger
MAX_TOGETHER = 32


def weigh_new(model: Replica, change: Change, identities: NDArray[Any], last: bool) -> None:
    """Weigh these, and then others again, for as long as that still moves their weights.

    Fewer others will do unless these are the `last` of their lesson, which a review follows.
    """
    index = model.state.index
    new = index.find(np.sort(identities))[0]
    if model.state.settings.learner != "weighted":
        _weigh(model, change, new)
        return
    turns = max(MIN_AGAIN, len(new) if last else len(new) // 4)
    rounds = _rounds(index, start=int(identities[-1]), turns=turns)
    for again in islice(rounds, max(MAX_AGAIN // turns, 4)):
        gains = _weigh(model, change, np.concatenate([new, again]))
        if abs(gains[-turns - 1 :]).mean() < SETTLED:
            break
        new = new[:0]


def _rounds(index: MessageIndex, start: int, turns: int) -> Iterator[NDArray[Any]]:
    """Places of held messages, from the identity `start` onwards. Each class has half the turns."""
    held, spam = index.entries["held"], index.entries["spam"]
    classes = [(held & ~spam).nonzero()[0], (held & spam).nonzero()[0]]
    place = index.identities.searchsorted(start, "right")
    for done in range(0, 2 * len(index), turns // 2):
        steps = [done + np.arange(min(turns // 2, len(members))) for members in classes]
        chosen = [
            members.take(members.searchsorted(place) + step, mode="wrap")
            for members, step in zip(classes, steps, strict=True)
        ]
        yield np.concatenate(chosen)[np.concatenate(steps).argsort(kind="stable")]


def review(model: Replica, change: Change, lesson: int) -> None:
    """After a lesson of many messages, weigh more again: the class taught last has the upper hand.

    Ham and then spam lost twice as much ham without this as a mixed order does.
    """
    if lesson >= LONG_LESSON:
        weigh_again(model, change, min(3 * lesson, MAX_REVIEWED))


def recover(model: Replica, change: Change, removed: int) -> None:
    """Weigh others again, after this many messages were removed or relabelled.

    Other weights had grown to offset them, and those that contradicted them were doubted. A large
    mistake can keep itself up that way, so after one all the weights start again from nothing.
    """
    index = model.state.index
    if model.state.settings.learner != "weighted" or not index.held():
        return
    if removed >= max(LONG_LESSON, LARGE_SHARE * index.held()):
        entries = index.entries.copy()
        entries["weight"] = 0
        change.touched.update(entries["identity"][entries["held"]].tolist())
        model.recount(change, entries)
        weigh_all(model, change, passes=3)
    else:
        heaviest = index.entries["weight"].argsort(kind="stable")[-RECOVERY_TURNS * removed :]
        _weigh(model, change, np.sort(heaviest[index.entries["held"][heaviest]]))
        weigh_again(model, change, min(RECOVERY_TURNS * removed, MAX_REVIEWED))


def weigh_again(model: Replica, change: Change, turns: int) -> None:
    """Weigh this many held messages, none more than twice, and others each time."""
    if model.state.settings.learner == "weighted":
        held = model.state.index.entries["held"].nonzero()[0]
        elsewhere = np.roll(held, model.state.revision.position * turns)
        _weigh(model, change, np.tile(elsewhere, 2)[:turns])


def weigh_all(model: Replica, change: Change, passes: int) -> None:
    for _ in range(passes if model.state.settings.learner == "weighted" else 1):
        _weigh(model, change, model.state.index.entries["held"].nonzero()[0])


def _weigh(model: Replica, change: Change, places: NDArray[Any]) -> NDArray[Any]:
    """Give these entries the weight that they now deserve, and return the changes."""
    class_weights = model.state.table.class_weights
    moves, start, calm = [np.zeros(0)], 0, 0.0
    while start < len(places):
        # Messages weighed together all make up for the same error. So a young table takes few,
        # unless many in a row have kept their weights, as when only one class has been taught.
        block = places[start : start + int(min(1 + max(min(class_weights), calm), MAX_TOGETHER))]
        start += len(block)
        gains = _weigh_together(model, change, np.array(list(dict.fromkeys(block.tolist()))))
        calm = calm + len(block) / 16 if abs(gains).sum() < SETTLED else 0
        moves.append(gains)
    return np.concatenate(moves)


def _weigh_together(model: Replica, change: Change, places: NDArray[Any]) -> NDArray[Any]:
    state = model.state
    table, entries = state.table, state.index.take(places)
    spam, old_weights = entries["spam"], entries["weight"]
    features = model.features_of(entries["identity"].tolist())
    if state.settings.learner == "weighted":
        rows = in_slots(stack(features), table.features)
        margins = weighted.margins(table, rows, spam, old_weights)
        weights, disputed = weighted.weights(table, rows.sizes, margins), margins < SURE_MARGIN
    else:
        weights, disputed = np.ones(len(places)), entries["disputed"]
    gains = np.minimum(weights, _MAX_WEIGHTS[entries["origin"]]) - old_weights
    moved = abs(gains) > SLACK * old_weights + weighted.STEP
    gains *= moved
    model.count(features, weighted.by_class(spam, gains))
    change.touched.update(entries["identity"][moved | (disputed != entries["disputed"])].tolist())
    state.index.entries["weight"][places] = old_weights + gains
    state.index.entries["disputed"][places] = disputed
    return gains
