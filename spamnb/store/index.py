"""The message index: the ledger's messages without their text, in one array."""

from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.weighted import RIVALS, Weights


class Origin(IntEnum):
    """Where a label came from, from the least to the most trusted. See `Label.replaces`."""

    VERDICT = 0  # the filter's own verdict, for a user who is not known to correct it
    KEPT = 1  # the same, on ham that the user has read and left in the inbox
    INFERRED = 2  # a guess: by EM, or by another program
    SENT = 3  # the synthetic reply to a sent message
    UNCORRECTED = 4  # the filter's own verdict, left standing by a user who does correct it
    FOLDER = 5  # the folder that the message lies in
    PERSON = 6  # a person trained, moved, marked or answered it


ENTRY = np.dtype(
    [
        ("identity", "<i8"),
        ("label", "<u2"),
        ("origin", "u1"),
        ("has_excerpt", "?"),  # pruning leaves only the identity and label
        ("low_margin", "?"),  # the other messages alone would not predict its label surely
        ("weight", "<f4"),
        # When the label took effect, in Unix microseconds. It orders a sender's ham and spam. It is
        # the time of a person's action, or the message's Date if a whole folder was learnt.
        ("as_of", "<i8"),
        ("rivals", RIVALS),  # in a text model: the classes whose counts it is subtracted from
        # The rest is derived from the excerpt, so the ledger has none of it.
        ("sketch", "<u8", (2,)),  # a similarity hash, for finding near copies
        ("topic", "<u8", (2,)),  # for spam only: a similarity hash of its topic
        ("everyday", "?"),  # for spam only: the starter takes it for ordinary, wanted mail
    ]
)
_OPAQUE = np.dtype((np.void, ENTRY.itemsize))  # numpy copies these far faster than records


STORED = ["identity", "label", "origin", "has_excerpt", "low_margin", "weight", "as_of", "rivals"]


def entries_of(rows: Collection[tuple[Any, ...]]) -> NDArray[Any]:
    """Entries from rows of the `STORED` fields."""
    return np.fromiter(((*row, 0, 0, False) for row in rows), ENTRY, len(rows))


def weights_of(entries: NDArray[Any]) -> Weights:
    return Weights(entries["label"], entries["weight"], entries["rivals"])


class Known(NamedTuple):
    label: int  # the number of its class
    origin: Origin
    has_excerpt: bool


class MessageIndex:
    """An array of `ENTRY`, sorted by identity. A *place* is a position in that array.

    An identity is a 64-bit digest of a message, so this is also a random order.
    """

    def __init__(self, entries: NDArray[Any] | None = None) -> None:
        self.entries = np.zeros(0, ENTRY) if entries is None else entries

    def __len__(self) -> int:
        return len(self.entries)

    def __contains__(self, identity: int) -> bool:
        place = self.identities.searchsorted(identity)
        return bool(place < len(self) and self.identities[place] == identity)

    @cached_property
    def identities(self) -> NDArray[Any]:
        return self.entries["identity"].copy()

    def find(self, identities: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Where each identity is or would go, and whether it is there."""
        places = self.places(identities)
        return places, self.identities.searchsorted(identities, "right") > places

    def places(self, identities: NDArray[Any]) -> NDArray[Any]:
        return self.identities.searchsorted(identities)

    def take(self, places: NDArray[Any]) -> NDArray[Any]:
        """A copy of the entries at these places."""
        return self.entries.take(places)

    def put(self, places: NDArray[Any], entries: NDArray[Any]) -> None:
        self.entries.put(places, entries)

    def lookup(self, identities: Iterable[int]) -> dict[int, Known]:
        """The label, origin and `has_excerpt` of each of these messages that is in the index."""
        places, found = self.find(np.fromiter(identities, np.int64))
        rows = self.take(places[found])[["identity", *Known._fields]].tolist()
        return {key: Known(label, Origin(origin), kept) for key, label, origin, kept in rows}

    def including(self, identities: NDArray[Any]) -> "MessageIndex":
        """The index with a blank entry for each of these that it lacks."""
        missing = np.array(sorted(set(identities[~self.find(identities)[1]].tolist())), np.int64)
        if not len(missing):
            return self
        blanks = np.zeros(len(missing), ENTRY)
        blanks["identity"] = missing
        joined = np.insert(self.entries.view(_OPAQUE), self.find(missing)[0], blanks.view(_OPAQUE))
        return MessageIndex(joined.view(ENTRY))

    def without(self, places: NDArray[Any]) -> "MessageIndex":
        return MessageIndex(np.delete(self.entries, places))

    def count_excerpts(self) -> int:
        return int(np.count_nonzero(self.entries["has_excerpt"]))

    def by_user(self) -> NDArray[Any]:
        """A mask of the entries that the user labelled, directly or by their folder."""
        return self.entries["origin"] >= Origin.FOLDER

    def trained(self) -> list[int]:
        """The number of messages in each class that the user labelled and that have an excerpt."""
        return self.count(self.by_user() & self.entries["has_excerpt"])

    def count(self, among: NDArray[Any] | None = None, classes: int = 2) -> list[int]:
        """The messages of each class: all, or those that a mask selects."""
        labels = self.entries["label"]
        return np.bincount(labels if among is None else labels[among], minlength=classes).tolist()
