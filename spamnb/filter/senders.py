"""Remembering senders: whom the user wants mail from, and whom they have marked as spam.

Each learnt message has a tag, which is a digest of its sender with a small number in the lowest
bits. What is known of a sender follows from the labels of the messages with their tags, so
relabelling and forgetting need no further bookkeeping.
"""

import hashlib
from collections.abc import Container
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.filter.profile import Profile
from spamnb.mail.addresses import first_address
from spamnb.mail.authentication import Authenticity
from spamnb.mail.sender import OwnLinks, Sender
from spamnb.store.roster import Origin
from spamnb.store.snapshot import State
from spamnb.store.tags import pack_tags

MARKS_TO_BLOCK = 2

# The lowest bits of a tag: how credible the message is (0 to 8), or else one of these.
_WRITTEN_TO, _OWN_ADDRESS = 14, 15
_LOW_BITS = 15
_VERIFIED = Authenticity.VERIFIED * len(OwnLinks)
_NOT_FORGED = Authenticity.UNKNOWN * len(OwnLinks)


class Standing(Enum):
    """What the user's labels say of a sender. The value is the reason that `explain` gives."""

    UNKNOWN = ""
    WANTED = "you wrote to this sender, or keep their mail"
    IMPERSONATED = "only forged copies of this sender's mail were marked as spam"
    MARKED = "you marked this sender's mail as spam"
    BLOCKED = "you marked this sender's mail as spam more than once"


class _Mark(NamedTuple):
    credibility: int
    disputed: bool  # its content alone is not clearly spam


class _History(NamedTuple):
    is_own: bool = False
    is_wanted: bool = False
    least_credibility: int = _VERIFIED  # of the wanted messages
    marks: tuple[_Mark, ...] = ()  # since the last of those
    is_mixed: bool = False  # it had sent spam before that too, as a contact form does


def tags_of(sender: Sender) -> bytes:
    """The tags of a message that the user received."""
    if not (key := sender.key):
        return b""
    # Which server to trust may not be known yet, so this is what the topmost one claims.
    claimed = sender.authenticity([report.server for report in sender.reports[:1]])
    return pack_tags([_tag(key) + _credibility(claimed, sender)])


def tags_of_reply(sender: Sender) -> bytes:
    """The tags of the synthetic reply to a sent message: To is the user, and Bcc the recipients."""
    named = sender.fields.get(b"from", []) + sender.fields.get(b"bcc", [])
    addresses = [first_address(value).address for value in named]
    written_to = [_tag(address) + _WRITTEN_TO for address in addresses if b"@" in address]
    return pack_tags(written_to + [_tag(own) + _OWN_ADDRESS for own in sender.recipients()])


class SenderMemory:
    """What one state of a model knows of senders."""

    def __init__(self, state: State, trusted: Container[bytes]) -> None:
        self._state, self._trusted = state, trusted
        self._profile = Profile.parse(state.settings.profile)
        self._histories: dict[int, _History] = {}

    def standing(self, sender: Sender) -> Standing:
        history = self._history(sender.key)
        if not (history.is_wanted or history.marks):
            return Standing.UNKNOWN
        authenticity = sender.authenticity(self._trusted)
        if marks := _genuine_marks(history, authenticity, sender):
            # Plain spam that carries a friend's address is caught without blocking the friend.
            mostly_disputed = 2 * sum(mark.disputed for mark in marks) >= len(marks)
            blocked = len(marks) >= MARKS_TO_BLOCK and mostly_disputed and not history.is_mixed
            return Standing.BLOCKED if blocked else Standing.MARKED
        if authenticity == Authenticity.FORGED:
            return Standing.UNKNOWN
        if history.is_wanted:
            return Standing.WANTED
        links_only_home = sender.links_agree() and sender.own_links() == OwnLinks.ALL
        is_real = authenticity == Authenticity.VERIFIED or links_only_home
        all_forged = all(mark.credibility < _NOT_FORGED for mark in history.marks)
        return Standing.IMPERSONATED if is_real or all_forged else Standing.UNKNOWN

    def is_own(self, sender: Sender) -> bool:
        """Whether the From address is the user's own, which spammers like to forge."""
        address = sender.author.address
        return (
            self._history(address).is_own
            or self._profile.is_own(address)
            or sender.is_self_addressed()
        )

    def _history(self, key: bytes) -> _History:
        if not key:
            return _History()
        first = _tag(key)
        if first not in self._histories:
            tags, identities = self._state.tags.between(first, first + _LOW_BITS)
            if not len(tags):
                return _History()
            identities, once = np.unique(identities, return_index=True)
            self._histories[first] = self._summarise(tags[once] - first, identities)
        return self._histories[first]

    def _summarise(self, kinds: NDArray[Any], identities: NDArray[Any]) -> _History:
        roster = self._state.roster
        entries = roster.take(roster.places(identities))
        received = kinds < _WRITTEN_TO
        if not self._trusted:  # a claim to be verified is then worth nothing
            kinds = np.where(received & (kinds >= _VERIFIED), kinds - len(OwnLinks), kinds)
        kept = received & ~entries["spam"] & (entries["origin"] >= Origin.FOLDER)
        wanted = kept | (kinds == _WRITTEN_TO)
        marked = received & entries["spam"] & (entries["origin"] == Origin.PERSON)
        as_of = entries["as_of"]
        last_wanted = as_of[wanted].max(initial=-1)
        earlier, tied = marked & (as_of <= last_wanted), marked & (as_of == last_wanted)
        marked &= as_of > last_wanted
        if tied.sum() >= max(wanted.sum() / 5, MARKS_TO_BLOCK):
            marked |= tied  # which came first is not known, and they are too many to pass over
        return _History(
            is_own=bool((kinds == _OWN_ADDRESS).any()),
            is_wanted=bool(wanted.any()),
            least_credibility=int(kinds[kept].min(initial=_VERIFIED)),
            marks=tuple(map(_Mark, kinds[marked].tolist(), entries["disputed"][marked].tolist())),
            is_mixed=bool((kinds[earlier] >= _NOT_FORGED).any()),
        )


def _genuine_marks(history: _History, authenticity: Authenticity, sender: Sender) -> list[_Mark]:
    """The marks, but for those on copies that are less credible than the sender's real mail."""
    if not history.marks:
        return []
    least = _VERIFIED
    if authenticity != Authenticity.VERIFIED:
        least = min(history.least_credibility, _credibility(authenticity, sender))
    return [mark for mark in history.marks if mark.credibility >= max(least, _NOT_FORGED)]


def _credibility(authenticity: Authenticity, sender: Sender) -> int:
    return authenticity * len(OwnLinks) + sender.own_links()


def _tag(key: bytes) -> int:
    digest = hashlib.sha256(key).digest()
    return int.from_bytes(digest[:8], signed=True) & ~_LOW_BITS
