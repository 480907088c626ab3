"""What sync needs of a folder, of whatever kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from spamnb.mail.sources import Found, Unreadable


class Marks(NamedTuple):
    endorsed: bool  # answered or flagged
    unread: bool


@dataclass(frozen=True, slots=True)
class Letter:
    """A message as it lies in a folder."""

    key: int
    mail: Found | Unreadable
    arrived: float  # when it was delivered, by the mailbox's clock and not the sender's
    placed: float  # it was put in this folder no later than this


class Folder(Protocol):
    """Its methods are called in this order. A *key* is 64 bits that name a message in it."""

    def stamp(self) -> str | None:
        """A quick value that differs after any change. None if there is no telling."""

    def listing(self) -> dict[int, Marks]:
        """The messages by their keys, but for those that are marked as deleted."""

    def read(self, keys: Sequence[int]) -> Iterator[Letter]:
        """Yield those of these messages that are still there."""

    def can_move_to(self, other: "Folder") -> bool: ...

    def move(self, keys: Sequence[int], other: "Folder") -> None:
        """Move messages. Should one come back, it has another key."""
