"""`Trainer`: the only code that changes a model. It adds, relabels, removes and weighs.

Which messages to weigh is decided in `reweighting`, and which to evict in `capacity`.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows, select, stack
from spamnb.bayes.weighted import FOR_TEXT, STEP, weigh_in_blocks
from spamnb.errors import LimitError
from spamnb.store.index import Origin, entries_of, weights_of
from spamnb.store.replica import Change, Replica
from spamnb.store.rows import Provenance, Record
from spamnb.store.settings import MAX_CLASSES, Settings
from spamnb.store.state import State

Outcome = Literal["new", "known", "relabelled"]

# The cap on a message's weight, by the origin of its label. Origins that are not listed get 1/16.
# The filter's own verdicts get none: at 1/16, learning them all cut the spam caught from 76% to
# 21%. Those of a user who corrects it balance their marks: at 1/16, one who never rescued ham lost
# twice as much of it.
MAX_WEIGHTS = {
    Origin.VERDICT: 0,
    Origin.KEPT: 0,
    Origin.UNCORRECTED: 0.25,
    Origin.FOLDER: 0.5,
    Origin.PERSON: np.inf,
}
_MAX_WEIGHTS = np.array([MAX_WEIGHTS.get(origin, 1 / 16) for origin in Origin])
# A margin is the log-odds of a message's own label, scored without that message's counts.
LOW_MARGIN = 1.25
# A buffered text with a lower weight is not counted until its first replay. That saves time, and
# costs a tenth of a percentage point of accuracy.
MIN_BUFFERED_WEIGHT = 0.15
TOLERANCE = 0.1  # a weight that would change by less than this share is kept, to save writes


class Example(NamedTuple):
    """A message and its label, ready to be stored."""

    identity: int
    label: int  # the number of its class
    origin: Origin
    provenance: Provenance
    packed: bytes  # its excerpt; empty if that is stored already, or was pruned
    features: NDArray[Any] | None = None  # if None, they are computed from the excerpt
    tags: bytes = b""
    as_of: int = 0  # see `store.index.ENTRY`
    weight: float = 0.0  # this and the next two are set only if it has been weighed already
    rivals: bytes = b""
    low_margin: bool = False


class Observer(Protocol):
    """Is told of a model's transactions, so that `undo` can record them."""

    model: Replica

    def on_commit(self, trainer: "Trainer", settings_before: Settings) -> None:
        """Called just before a transaction commits, unless it erases messages."""

    def on_overruling(self, count: int, total: int) -> None:
        """Called before a transaction that replaces `count` of the user's `total` labels."""


OBSERVER: ContextVar[Observer | None] = ContextVar("observer", default=None)


@contextmanager
def training(model: Replica) -> Iterator["Trainer"]:
    """One transaction on the model. It commits when the block ends without an error."""
    with model.changing() as change:
        trainer, settings = Trainer(model, change), model.state.settings
        yield trainer
        if (observer := OBSERVER.get()) and observer.model is model and not change.erases:
            observer.on_commit(trainer, settings)


class Trainer:
    """Changes a model inside one transaction. `places` are positions in the message index."""

    def __init__(self, model: Replica, change: Change) -> None:
        self.model, self._change = model, change
        self.learnt = change.learnt  # by identity, for the labels that this transaction gave
        self.replaced: list[Record] = []  # what `remove_for_replacement` removed, for `undo`

    @property
    def state(self) -> State:
        return self.model.state

    def configure(self, **settings: Any) -> None:
        """Change settings that the counts do not depend on."""
        self.state.configure(replace(self.state.settings, **settings))

    def class_numbers(self, labels: Sequence[str | int]) -> list[int]:
        """The number of each label's class. A new label adds a class."""
        classes = list(self.state.settings.labels)
        numbers = dict(self.state.settings.class_numbers)
        if any(label not in numbers for label in labels):
            labels = _in_one_spelling(labels, numbers)
        if new := [label for label in dict.fromkeys(labels) if label not in numbers]:
            if (count := len(classes) - classes.count(None) + len(new)) > MAX_CLASSES:
                raise LimitError(
                    f"that would make {count:,} classes, and a model can have {MAX_CLASSES:,}; "
                    "check that the labels are not ids or texts"
                )
            free = [number for number, label in enumerate(classes) if label is None]
            for label in new:
                numbers[label] = free.pop() if free else len(classes)
                classes[numbers[label] : numbers[label] + 1] = [label]
            self.configure(classes=json.dumps(classes))
        return [numbers[label] for label in labels]

    def drop_empty_classes(self) -> None:
        """Erase the names of classes that have lost all their messages, and free their numbers."""
        labels, index = self.state.settings.labels, self.state.index
        counts = index.count(classes=len(labels))
        if empty := [n for n, label in enumerate(labels) if label is not None and not counts[n]]:
            pairs = weights_of(index.entries).rival_pairs()
            against = (np.isin(pairs[..., 0], empty) & (pairs[..., 1] > 0)).any(axis=1)
            self.weigh(np.flatnonzero(against))
            kept = [None if number in empty else label for number, label in enumerate(labels)]
            self.configure(classes=json.dumps(kept))

    def add(self, examples: Sequence[Example], is_counted: bool = False) -> None:
        """Add or relabel these examples, whose identities must be distinct.

        They have no weight until `weigh` is called, unless they bring one. A stored excerpt is
        never replaced. `is_counted` says that all are new, and that `count_before_storing` has
        already added them to the counts.
        """
        model, change = self.model, self._change
        known = self.state.index.lookup(each.identity for each in examples)
        stored = {identity for identity, each in known.items() if each.has_excerpt}
        without_excerpt = [each for each in examples if each.identity not in stored]
        model.ledger.add_excerpts(
            {each.identity: each.packed for each in without_excerpt if each.packed}
        )
        self.add_tags({each.identity: each.tags for each in without_excerpt if each.tags})
        features = {
            each.identity: each.features for each in without_excerpt if each.features is not None
        }
        model.features.add_new(features, model.settings)
        entries = entries_of([_entry(each, each.identity in stored) for each in examples])
        if is_counted:
            index = self.state.index = self.state.index.including(entries["identity"])
            self.state.put(index.places(entries["identity"]), entries)
        else:
            model.apply(entries)
        change.learnt |= {each.identity: each.provenance for each in examples}
        change.touched.update(each.identity for each in examples)

    def add_tags(self, tags: Mapping[int, bytes]) -> None:
        self.state.tags = self.state.tags.including(tags)
        self._change.tags |= tags

    def evict(self, places: NDArray[Any]) -> None:
        """Take these out of the counts and delete their excerpts. Their labels stay."""
        leaving = _with_zero_weights(self.state.index.take(places))
        leaving["has_excerpt"] = False
        self.model.apply(leaving)
        self.model.ledger.delete_excerpts(leaving["identity"].tolist())
        self._change.touched.update(leaving["identity"].tolist())
        self._change.drops_old_revisions |= bool(len(places))

    def remove(self, places: NDArray[Any]) -> None:
        """Evict these messages, and delete their identities and labels too."""
        self.evict(places)
        state, identities = self.state, self.state.index.identities[places]
        self.model.ledger.delete(identities.tolist())
        state.tags, state.index = state.tags.without(identities), state.index.without(places)

    def remove_for_replacement(self, identities: list[int]) -> None:
        """Remove these, for other messages that are about to be added under their identities."""
        self.replaced += self.model.ledger.records_of(identities)
        self.remove(self.state.index.places(np.unique(identities)))

    def erase_afterwards(self) -> None:
        """After the commit, wipe what was deleted from the model's files."""
        self._change.erases = True

    def recount(self, entries: NDArray[Any] | None = None, **settings: Any) -> None:
        """Build a new table with these settings, from these entries or else from all."""
        entries = self.state.index.entries if entries is None else entries
        self.model.recount(self._change, entries, **settings)

    def reset_weights(self, entries: NDArray[Any], **settings: Any) -> None:
        """`recount` these entries with every weight set to 0."""
        self._change.touched.update(entries["identity"][entries["has_excerpt"]].tolist())
        self.recount(_with_zero_weights(entries.copy()), **settings)

    def weigh(self, places: NDArray[Any]) -> NDArray[Any]:
        """Compute these messages' weights from the current counts. Return how each changed."""
        learner, table = self.state.settings.algorithm, self.state.table
        return weigh_in_blocks(places, self._weigh_block, lambda: learner.least_class_weight(table))

    def _weigh_block(self, places: NDArray[Any]) -> NDArray[Any]:
        state, old = self.state, self.state.index.take(places)
        features = stack(self.model.stored_features(old["identity"].tolist()))
        known = state.known_classes.mask if state.slots else None
        weighed, margins = state.settings.algorithm.weigh(
            state.table, state.locate(features), weights_of(old), known
        )
        new = old.copy()
        new["weight"] = np.minimum(weighed.weights, _MAX_WEIGHTS[old["origin"]])
        new["rivals"], new["low_margin"] = weighed.rivals, margins < LOW_MARGIN
        differences = state.amounts(new) - state.amounts(old)  # (messages, columns)
        moved = abs(differences).max(axis=1) > TOLERANCE * old["weight"] + STEP
        if some := moved.nonzero()[0].tolist():
            state.add(select(features, some), differences[some])
        for field in ("weight", "rivals"):
            np.copyto(new[field], old[field], where=~moved)
        changed = moved | (new["low_margin"] != old["low_margin"])
        self._change.touched.update(old["identity"][changed].tolist())
        state.index.put(places, new)
        return new["weight"] - old["weight"]


def count_before_storing(
    state: State, example: Example, features: Rows, scores: NDArray[Any]
) -> Example:
    """Weigh a new text by its scores and add it to the counts, for `add(is_counted=True)`."""
    labels, known = np.array([example.label]), state.known_classes.mask
    weighed, margins = FOR_TEXT.weigh_scored(state.table, scores, features.sizes, labels, known)
    example = example._replace(low_margin=margins.item() < LOW_MARGIN)
    if weighed.weights[0] < MIN_BUFFERED_WEIGHT:
        return example
    state.add(features, FOR_TEXT.amounts(weighed, state.table.classes))
    return example._replace(weight=weighed.weights.item(), rivals=weighed.rivals.item())


def _in_one_spelling(labels: Sequence[str | int], known: Collection[str | int]) -> list[str | int]:
    """1 and "1" are one class, as are True and "true": a file has one, and a program the other."""
    first = {_spelling(label): label for label in known}
    return [each if each in known else first.setdefault(_spelling(each), each) for each in labels]


def _spelling(label: str | int) -> str:
    return str(label).lower() if str(label).lower() in ("true", "false") else str(label)


def _entry(example: Example, is_stored: bool) -> tuple[Any, ...]:
    identity, label, origin, _, packed, _, _, as_of, weight, rivals, low_margin = example
    return identity, label, origin, is_stored or bool(packed), low_margin, weight, as_of, rivals


def _with_zero_weights(entries: NDArray[Any]) -> NDArray[Any]:
    entries["weight"], entries["rivals"], entries["low_margin"] = 0, b"", False
    return entries
