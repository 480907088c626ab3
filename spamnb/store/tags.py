"""An index from tags to messages. A tag is a 64-bit digest, such as that of a sender's address.

Tags stay when an excerpt is pruned, and go when the message is forgotten.
"""

from collections.abc import Iterable, Mapping
from struct import pack
from typing import Any

import numpy as np
from numpy.typing import NDArray

TAG_BYTES = 8
MAX_TAGS = 256  # of one message
_NONE = np.zeros(0, "<i8")


def pack_tags(tags: Iterable[int]) -> bytes:
    """One message's tags, as the ledger stores them."""
    ordered = sorted(set(tags))[:MAX_TAGS]
    return pack(f"<{len(ordered)}q", *ordered)


class TagIndex:
    """Pairs of a tag and a message's identity, sorted by tag. A pair may occur twice."""

    def __init__(self, tags: NDArray[Any] = _NONE, identities: NDArray[Any] = _NONE) -> None:
        self.tags, self.identities = tags, identities  # each (pairs,)

    def __len__(self) -> int:
        return len(self.tags)

    def including(self, packed: Mapping[int, bytes]) -> "TagIndex":
        """The index with these messages' tags, which are given by identity."""
        tags = np.frombuffer(b"".join(packed.values()), "<i8")
        if not len(tags):
            return self
        owners = np.repeat([*packed], [len(each) // TAG_BYTES for each in packed.values()])
        order = tags.argsort()
        places = self.tags.searchsorted(tags[order])
        return TagIndex(
            np.insert(self.tags, places, tags[order]),
            np.insert(self.identities, places, owners[order]),
        )

    def without(self, identities: NDArray[Any]) -> "TagIndex":
        kept = ~np.isin(self.identities, identities)
        return TagIndex(self.tags[kept], self.identities[kept])

    def between(self, first: int, last: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The tags in a closed range, and the identity that each belongs to."""
        span = slice(self.tags.searchsorted(first), self.tags.searchsorted(last, "right"))
        return self.tags[span], self.identities[span]

    def by_identity(self) -> dict[int, bytes]:
        found: dict[int, list[int]] = {}
        for tag, identity in zip(self.tags.tolist(), self.identities.tolist(), strict=True):
            found.setdefault(identity, []).append(tag)
        return {identity: pack_tags(tags) for identity, tags in found.items()}
