"""Remembering senders: whom the user wants mail from, and whom they have marked as spam.

A *mark* is a person's spam label on a message. Each learnt message has a tag, which is a digest of
its sender with a `_Fingerprint` in the lowest 12 bits. What is known of a sender follows from the
labels of the messages with that sender's tags, so relabelling and forgetting need no further
bookkeeping.
"""

import hashlib
import zlib
from collections.abc import Container
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.filter.labels import spam_among
from spamnb.filter.profile import Profile
from spamnb.mail.addresses import first_address
from spamnb.mail.authentication import Authenticity
from spamnb.mail.sender import Links, Sender
from spamnb.store.index import Origin
from spamnb.store.state import State
from spamnb.store.tags import pack_tags

MARKS_TO_BLOCK = 2
MAX_MARKS = 20  # the newest, of one sender; this bounds the time of a verdict

_LOW_BITS = (1 << 12) - 1
# Values of the low bits that are not fingerprints: the user wrote to, or from, this address.
_WRITTEN_TO, _OWN_ADDRESS = _LOW_BITS - 1, _LOW_BITS


class Standing(Enum):
    """What the user's labels say of a sender. The value is the reason that `explain` gives."""

    UNKNOWN = ""
    WANTED = "you wrote to this sender, or keep their mail"
    IMPERSONATED = "only forged copies of this sender's mail were marked as spam"
    MARKED = "you marked this sender's mail as spam"
    BLOCKED = "you marked this sender's mail as spam more than once"


class _Fingerprint(NamedTuple):
    """What a forger who has the sender's address is still likely to get wrong."""

    authenticity: Authenticity
    replies_elsewhere: bool
    links: Links
    destination: int  # a 6-bit hash of the main link domain, if no link is to the sender's own

    @classmethod
    def of(cls, sender: Sender, authenticity: Authenticity) -> "_Fingerprint":
        links = sender.links()
        destination = zlib.crc32(sender.link_domains()[0]) % 64 if links == Links.ELSEWHERE else 0
        return cls(authenticity, sender.replies_go_elsewhere(), links, destination)

    @classmethod
    def from_bits(cls, bits: int, trusting: bool) -> "_Fingerprint":
        """Unpack one. Unless some server is trusted, a stored claim to be verified is ignored."""
        authenticity = Authenticity(min(bits >> 9, 2 if trusting else 1))
        return cls(authenticity, bool(bits >> 8 & 1), Links(bits >> 6 & 3), bits & 63)

    def is_more_plausible_than(self, other: "_Fingerprint") -> bool:
        """Whether it lacks a sign of forgery that the other has."""
        if other.replies_elsewhere:
            return not self.replies_elsewhere or self.links == Links.MIXED
        return self.links == Links.MIXED and other.links < Links.MIXED

    def bits(self) -> int:
        authenticity, replies_elsewhere, links, destination = self
        return authenticity << 9 | replies_elsewhere << 8 | links << 6 | destination


class _Mark(NamedTuple):
    fingerprint: _Fingerprint
    low_margin: bool  # its content alone is not clearly spam


class _SenderRecord(NamedTuple):
    is_own: bool = False
    is_wanted: bool = False
    usual: frozenset[_Fingerprint] = frozenset()  # the fingerprints of the wanted messages
    marks: tuple[_Mark, ...] = ()  # the marks since the last wanted message
    is_mixed: bool = False  # it sent spam before its wanted mail too, as a contact form does

    def is_genuine(self, fingerprint: _Fingerprint) -> bool:
        """Whether a message is surely the sender's, or is like the mail that was wanted."""
        authenticity, replies_elsewhere, links, _ = fingerprint
        if authenticity != Authenticity.UNKNOWN:
            return authenticity == Authenticity.VERIFIED
        return fingerprint in self.usual or (links == Links.OWN and not replies_elsewhere)


def tags_of(sender: Sender) -> bytes:
    """The tags of a message that the user received."""
    if not (key := sender.key):
        return b""
    # Which server to trust may not be known yet, so this is what the topmost one claims.
    claimed = sender.authenticity([report.server for report in sender.reports[:1]])
    return pack_tags([_tag(key) + _Fingerprint.of(sender, claimed).bits()])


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
        self._records: dict[int, _SenderRecord] = {}

    def standing(self, sender: Sender) -> Standing:
        record = self._record(sender.key)
        if not (record.is_wanted or record.marks):
            return Standing.UNKNOWN
        this = _Fingerprint.of(sender, sender.authenticity(self._trusted))
        if this.authenticity == Authenticity.FORGED:
            return Standing.UNKNOWN
        # A marked message that may be forged counts only against others that may be forged.
        is_genuine = record.is_genuine(this)
        alike = [
            mark
            for mark in record.marks
            if mark.fingerprint == this
            or (
                record.is_genuine(mark.fingerprint)
                and mark.fingerprint.authenticity >= this.authenticity
            )
        ]
        if alike:
            # Plain spam that carries a friend's address is caught without blocking the friend.
            mostly_low_margin = 2 * sum(mark.low_margin for mark in alike) >= len(alike)
            blocked = len(alike) >= MARKS_TO_BLOCK and mostly_low_margin and not record.is_mixed
            return Standing.BLOCKED if blocked else Standing.MARKED
        doubtful = [
            m.fingerprint for m in record.marks if m.fingerprint.authenticity != Authenticity.FORGED
        ]
        if not is_genuine and not all(map(this.is_more_plausible_than, doubtful)):
            return Standing.UNKNOWN
        return Standing.WANTED if record.is_wanted else Standing.IMPERSONATED

    def is_own(self, sender: Sender) -> bool:
        """Whether the From address is the user's own, which spammers like to forge."""
        address = sender.author.address
        if self._record(address).is_own or self._profile.is_own(address):
            return True
        return not self._profile.addresses and sender.is_self_addressed()

    def _record(self, key: bytes) -> _SenderRecord:
        if not key:
            return _SenderRecord()
        first = _tag(key)
        if first not in self._records:
            tags, identities = self._state.tags.between(first, first + _LOW_BITS)
            if not len(tags):
                return _SenderRecord()
            identities, once = np.unique(identities, return_index=True)
            self._records[first] = self._summarise(tags[once] - first, identities)
        return self._records[first]

    def _summarise(self, kinds: NDArray[Any], identities: NDArray[Any]) -> _SenderRecord:
        index = self._state.index
        entries = index.take(index.places(identities))
        received = kinds < _WRITTEN_TO
        is_users = (entries["origin"] == Origin.KEPT) | (entries["origin"] >= Origin.UNCORRECTED)
        kept = received & ~spam_among(entries) & is_users
        wanted = kept | (kinds == _WRITTEN_TO)
        marked = received & spam_among(entries) & (entries["origin"] == Origin.PERSON)
        as_of = entries["as_of"]
        last_wanted = as_of[wanted].max(initial=-1)
        earlier, tied = marked & (as_of <= last_wanted), marked & (as_of == last_wanted)
        marked &= as_of > last_wanted
        if tied.sum() >= max(wanted.sum() / 5, MARKS_TO_BLOCK):
            marked |= tied  # their order is unknown, but there are too many to ignore

        def fingerprint(bits: int) -> _Fingerprint:
            return _Fingerprint.from_bits(bits, bool(self._trusted))

        marked = marked.nonzero()[0][as_of[marked].argsort()[-MAX_MARKS:]]
        low_margin = entries["low_margin"][marked].tolist()
        record = _SenderRecord(
            is_own=bool((kinds == _OWN_ADDRESS).any()),
            is_wanted=bool(wanted.any()),
            usual=frozenset(map(fingerprint, set(kinds[kept].tolist()))),
            marks=tuple(map(_Mark, map(fingerprint, kinds[marked].tolist()), low_margin)),
        )
        before = map(fingerprint, set(kinds[earlier].tolist()))
        return record._replace(is_mixed=any(map(record.is_genuine, before)))


def _tag(key: bytes) -> int:
    digest = hashlib.sha256(key).digest()
    return int.from_bytes(digest[:8], signed=True) & ~_LOW_BITS
