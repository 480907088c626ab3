"""Learning: recording labels, and weighing messages until the order they came in does not show."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import weighted
from spamnb.filter.model import Change, Model
from spamnb.filter.reading import Reading, in_slots, split, stack
from spamnb.filter.scoring import ENOUGH
from spamnb.store.ledger import pack
from spamnb.store.roster import ENTRY, Roster

Outcome = Literal["new", "known", "relabelled"]

PROGRAM_WEIGHT = 1 / 16  # the most that a message counts when no person labelled it
SURE_MARGIN = 1.25  # a message with less is disputed
FEWEST_AGAIN = 10  # messages a round; 16 instead of 6 cut the error under wrong labels by an eighth
MOST_AGAIN = 256  # after one message: this bounds the time that a correction takes
LONG_LESSON = 20
MOST_REVIEWED = 10_000  # and this the time for which a long lesson keeps other writers waiting
SETTLED = 0.03  # the mean change of weight at which weighing again stops
SLACK = 0.1  # a weight that would change by less than this share stays, which spares the ledger


class Prepared(NamedTuple):
    """A message that is ready to be learnt. Making one needs no model, so workers do it."""

    identity: int
    packed: bytes
    features: NDArray[Any]


def prepare(reading: Reading) -> list[Prepared]:
    packed = pack(excerpt.to_bytes() for excerpt in reading.excerpts)
    return list(map(Prepared, reading.identities.tolist(), packed, split(reading.features)))


def record(
    model: Model, change: Change, messages: Sequence[Prepared], spam: Sequence[bool], person: bool
) -> list[Outcome]:
    """Enter the labels, with no weight yet. The program's label never replaces a person's."""
    roster = model.state.roster
    places, found = roster.find(np.array([message.identity for message in messages], np.int64))
    known = roster.entries[places[found]][["identity", "spam", "person", "held"]].tolist()
    labels = {identity: (was_spam, by_person) for identity, was_spam, by_person, _ in known}
    held = {identity for identity, _, _, is_held in known if is_held}
    # An evicted message is not learnt again, unless pruning has left too few of its class.
    starved = [count < ENOUGH for count in roster.taught()]

    outcomes: list[Outcome] = []
    changed: dict[int, Prepared] = {}
    for message, is_spam in zip(messages, spam, strict=True):
        was_spam, by_person = labels.get(message.identity, (None, False))
        wanted_back = person and starved[is_spam] and message.identity not in held
        same = (was_spam, by_person) == (is_spam, person) and not wanted_back
        if same or (by_person and not person):
            outcomes.append("known")
            continue
        outcomes.append(
            "new" if was_spam is None else "known" if was_spam == is_spam else "relabelled"
        )
        labels[message.identity] = (is_spam, person)
        changed[message.identity] = message

    arriving = [message for message in changed.values() if message.identity not in held]
    model.ledger.add_excerpts({message.identity: message.packed for message in arriving})
    model.keep_features({message.identity: message.features for message in arriving})
    entries = [(identity, *labels[identity], True, False, 0, (0, 0)) for identity in changed]
    model.apply(np.array(entries, ENTRY))
    change.touched.update(changed)
    change.learnt |= dict.fromkeys(changed, int(time.time()))
    return outcomes


def weigh_new(model: Model, change: Change, identities: NDArray[Any], last: bool) -> None:
    """Weigh these, and then others again, for as long as that still moves their weights.

    Fewer others will do unless these are the `last` of their lesson, which a review follows.
    """
    roster = model.state.roster
    new = roster.find(np.sort(identities))[0]
    if model.state.settings.learner != "weighted":
        _weigh(model, change, new)
        return
    turns = max(FEWEST_AGAIN, len(new) if last else len(new) // 4)
    rounds = _rounds(roster, start=int(identities[-1]), turns=turns)
    for again in islice(rounds, max(MOST_AGAIN // turns, 4)):
        gains = _weigh(model, change, np.concatenate([new, again]))
        if abs(gains[-turns - 1 :]).mean() < SETTLED:
            break
        new = new[:0]


def _rounds(roster: Roster, start: int, turns: int) -> Iterator[NDArray[Any]]:
    """Places of held messages, from the identity `start` onwards. Each class has half the turns."""
    held, spam = roster.entries["held"], roster.entries["spam"]
    classes = [(held & ~spam).nonzero()[0], (held & spam).nonzero()[0]]
    place = roster.identities.searchsorted(start, "right")
    for done in range(0, 2 * len(roster), turns // 2):
        steps = [done + np.arange(min(turns // 2, len(members))) for members in classes]
        chosen = [
            members.take(members.searchsorted(place) + step, mode="wrap")
            for members, step in zip(classes, steps, strict=True)
        ]
        yield np.concatenate(chosen)[np.concatenate(steps).argsort(kind="stable")]


def review(model: Model, change: Change, lesson: int) -> None:
    """After a lesson of many messages, weigh more again: the class taught last has the upper hand.

    Ham and then spam lost twice as much ham without this as a mixed order does.
    """
    if lesson >= LONG_LESSON and model.state.settings.learner == "weighted":
        held = model.state.roster.entries["held"].nonzero()[0]
        elsewhere = np.roll(held, model.state.stamp.position * lesson)
        _weigh(model, change, elsewhere[: min(3 * lesson, MOST_REVIEWED)])


def weigh_all(model: Model, change: Change, passes: int) -> None:
    for _ in range(passes if model.state.settings.learner == "weighted" else 1):
        _weigh(model, change, model.state.roster.entries["held"].nonzero()[0])


def _weigh(model: Model, change: Change, places: NDArray[Any]) -> NDArray[Any]:
    """Give these entries the weight that they now deserve, and return the changes."""
    state = model.state
    table, entries = state.table, state.roster.entries
    moves, start = [np.zeros(0)], 0
    while start < len(places):
        # Messages weighed together all make up for the same error, so a young table takes few.
        block = places[start : start + int(min(1 + table.class_weights.min(), 32))]
        start += len(block)
        block = np.array(list(dict.fromkeys(block.tolist())))
        old = entries[block]
        rows = in_slots(model.features(old["identity"]), table.features)
        if state.settings.learner == "weighted":
            margins = weighted.margins(table, rows, old["spam"], old["weight"])
            weights = weighted.weights(table, rows.sizes, margins)
            disputed = margins < SURE_MARGIN
        else:
            weights, disputed = np.ones(len(block)), old["disputed"]
        weights = np.where(old["person"], weights, np.minimum(weights, PROGRAM_WEIGHT))
        gains = weights - old["weight"]
        gains[abs(gains) <= SLACK * old["weight"] + weighted.STEP] = 0
        columns = split(rows)
        for spam in (False, True):
            if moved := ((gains != 0) & (old["spam"] == spam)).nonzero()[0].tolist():
                moving = stack([columns[index] for index in moved])
                table.add(moving, weighted.by_class(old["spam"][moved], gains[moved]))
        entries["weight"][block] += gains
        entries["disputed"][block] = disputed
        change.touched.update(
            old["identity"][(gains != 0) | (disputed != old["disputed"])].tolist()
        )
        moves.append(gains)
    return np.concatenate(moves)
