"""What sync needs of a folder, of whatever kind."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from spamnb.mail.sources.flags import Flags
from spamnb.mail.sources.messages import RawMessage, Unreadable


class FolderEntry(NamedTuple):
    """A message in a folder."""

    key: int
    mail: RawMessage | Unreadable
    arrived: float  # when it was delivered, by the mailbox's clock and not the sender's
    placed: float  # an upper bound on when it was put in this folder


class Folder(Protocol):
    """Its methods are called in this order. A *key* is a message's 64-bit id in the folder."""

    keys_increase: bool  # whether a later arrival always has a greater key

    def change_token(self) -> str | None:
        """A value that is cheap to get and differs after any change. None if there is none."""

    def listing(self) -> dict[int, Flags]:
        """The messages by their keys, oldest first."""

    def read(self, keys: Sequence[int], is_backlog: bool = False) -> Iterator[FolderEntry]:
        """Yield those of these messages that are still there.

        `is_backlog` marks old mail, which may use only part of the day's download budget.
        """

    def moved_in(self, since: float, arrivals: Collection[int]) -> list[int]:
        """Candidates for messages with these arrival times that were moved here after `since`."""

    def can_move_to(self, other: "Folder") -> bool: ...

    def move(self, keys: Sequence[int], other: "Folder") -> None:
        """Move messages. One that is moved back has a new key."""
