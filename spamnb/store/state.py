"""A model in memory: all that scoring needs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.counts import CountTable
from spamnb.bayes.rows import Rows, in_slots
from spamnb.bayes.slots import SlotMap
from spamnb.store.index import MessageIndex, weights_of
from spamnb.store.revisions import Revision
from spamnb.store.settings import Settings
from spamnb.store.tags import TagIndex


class KnownClasses(NamedTuple):
    mask: NDArray[Any]  # (the table's classes,)
    numbers: NDArray[Any]
    labels: tuple[Any, ...]


@dataclass
class State:
    """The counts, the message index and the settings, as of one revision.

    A mail model's table has a row for every hash slot, which is quickest. A text model may have
    thousands of classes, so its table has rows only for the slots in use, and `slots` maps a slot
    to its row.
    """

    revision: Revision
    settings: Settings
    table: CountTable
    slots: SlotMap | None
    index: MessageIndex
    tags: TagIndex
    _known: tuple[NDArray[Any], Settings, KnownClasses] | None = field(default=None, init=False)

    @classmethod
    def empty(cls, settings: Settings) -> "State":
        size = 1 << settings.table_bits
        slots = SlotMap.empty(size) if settings.kind == "text" else None
        counts = np.zeros((1 if slots else size, table_columns(settings)), np.float32)
        table = CountTable(counts, np.zeros(counts.shape[1]))
        return cls(Revision(), settings, table, slots, MessageIndex(), TagIndex())

    def hashed(self, features: Rows) -> Rows:
        """The slots that these features fall in."""
        return in_slots(features, 1 << self.settings.table_bits)

    def locate(self, features: Rows) -> Rows:
        """These features as rows of the table."""
        return self.slots.locate(self.hashed(features)) if self.slots else self.hashed(features)

    def amounts(self, entries: NDArray[Any]) -> NDArray[Any]:
        """(entries, columns): what each of these entries adds to the counts of its features."""
        return self.settings.algorithm.amounts(weights_of(entries), self.table.classes)

    def add(self, features: Rows, amounts: NDArray[Any]) -> None:
        """Move the counts of these messages' features by `amounts`, (messages, columns)."""
        if self.slots:
            self.slots.assign(self.hashed(features), self.table)
        self.table.add(self.locate(features), amounts)

    @property
    def known_classes(self) -> KnownClasses:
        """The classes that have messages in the counts. Only these are predicted, or are rivals."""
        key = self.index.entries, self.settings
        if not self._known or self._known[0] is not key[0] or self._known[1] is not key[1]:
            counted = self.index.entries["has_excerpt"]
            mask = np.array(self.index.count(counted, class_capacity(self.settings))) > 0
            numbers = np.flatnonzero(mask)
            labels = tuple(self.settings.labels[number] for number in numbers.tolist())
            self._known = *key, KnownClasses(mask, numbers, labels)
        return self._known[2]

    def put(self, places: NDArray[Any], entries: NDArray[Any]) -> None:
        """Replace entries of the index, when labels or excerpts change and not only weights."""
        self.index.put(places, entries)
        self._known = None

    def configure(self, settings: Settings) -> None:
        """Take these settings, with room in the table for any new classes."""
        if (more := table_columns(settings) - self.table.classes) > 0:
            self.table = self.table.with_classes(np.full(more, class_capacity(self.settings)))
        self.settings = settings


def class_capacity(settings: Settings) -> int:
    """The number of classes, rounded up by at most a quarter, so that the table seldom widens."""
    classes = max(len(settings.labels), 2)
    step = 1 << max(classes.bit_length() - 3, 0)
    return -(-classes // step) * step


def table_columns(settings: Settings) -> int:
    return settings.algorithm.columns(class_capacity(settings))
