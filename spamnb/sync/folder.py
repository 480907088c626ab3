"""What sync needs of a folder, of whatever kind."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from spamnb.mail.sources.flags import Flags
from spamnb.mail.sources.messages import RawMessage, Unreadable


class Entry(NamedTuple):
    """A message as it lies in a folder."""

    key: int
    mail: RawMessage | Unreadable
    arrived: float  # when it was delivered, by the mailbox's clock and not the sender's
    placed: float  # it was put in this folder no later than this


class Folder(Protocol):
    """Its methods are called in this order. A *key* is 64 bits that name a message in it."""

    keys_rise: bool  # whether a later arrival always has a greater key

    def change_token(self) -> str | None:
        """A quick value that differs after any change. None if there is no telling."""

    def listing(self) -> dict[int, Flags]:
        """The messages by their keys, oldest first."""

    def read(self, keys: Sequence[int], is_backlog: bool = False) -> Iterator[Entry]:
        """Yield those of these messages that are still there. A backlog may have to wait."""

    def moved_in(self, since: float, arrivals: Collection[int]) -> list[int]:
        """Keys that may be those of messages with these times of arrival, moved here `since`."""

    def can_move_to(self, other: "Folder") -> bool: ...

    def move(self, keys: Sequence[int], other: "Folder") -> None:
        """Move messages. Should one come back, it has another key."""
