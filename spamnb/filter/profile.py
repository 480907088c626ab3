"""The profile: what appears in all of a user's mail, and so is no evidence about a message.

That is their addresses, their servers, and any footer or banner that those servers add. The profile
is worked out from a sample of the learnt mail, and stored with the model's settings.
"""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from spamnb.mail import routing
from spamnb.mail.addresses import organisational_domain
from spamnb.mail.disclaimers import without_disclaimers
from spamnb.mail.excerpt import TEXT_BYTES, Excerpt
from spamnb.mail.sender import Sender
from spamnb.store.settings import Settings

MIN_MESSAGES = 3  # an address or a server must appear in this many to count
MIN_MESSAGES_WITH_FOOTER = 5
MIN_FOOTER_BYTES = 48
MIN_RELAYED_MESSAGES = 20
MAX_ENTRIES = 12  # of each kind, so that the settings stay small

Digest = tuple[int, int]  # a text's length and CRC-32, so that no text is stored


class Boilerplate(NamedTuple):
    """The part of the profile that features depend on."""

    banners: tuple[Digest, ...] = ()
    footers: tuple[Digest, ...] = ()
    relays: tuple[bytes, ...] = ()  # domains that forward the user's mail to their own servers

    def stripped(self, text: bytes) -> bytes:
        start = next((n for n, crc in self.banners if zlib.crc32(text[:n]) == crc), 0)
        end = len(text)
        if self.footers:
            cut = _without_reference(text)
            end = next(
                (len(cut) - n for n, crc in self.footers if zlib.crc32(cut[-n:]) == crc), end
            )
        return without_disclaimers(text[start:end].strip() if start or end < len(text) else text)


NO_BOILERPLATE = Boilerplate()


class Profile(NamedTuple):
    boilerplate: Boilerplate = NO_BOILERPLATE
    servers: tuple[bytes, ...] = ()  # whose Authentication-Results are believed
    addresses: tuple[int, ...] = ()  # checksums of the user's own

    @classmethod
    @lru_cache(maxsize=64)
    def parse(cls, stored: str) -> Self:
        """Raise `ValueError` if it makes no sense."""
        if not stored:
            return cls()
        try:
            banners, footers, relays, servers, addresses = json.loads(stored)
            boilerplate = Boilerplate(_digests(banners), _digests(footers), _names(relays))
            return cls(boilerplate, _names(servers), tuple(map(int, addresses)))
        except (TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise ValueError("not a profile") from error

    def __str__(self) -> str:
        """The stored form."""
        if self == Profile():
            return ""
        return json.dumps(
            [*self.boilerplate, self.servers, self.addresses],
            default=lambda name: name.decode("latin-1"),
        )

    def is_own(self, address: bytes) -> bool:
        return zlib.crc32(address) in self.addresses

    def updated(self, ham: Sequence[Excerpt], spam: Sequence[Excerpt]) -> "Profile":
        """The profile that these samples show."""
        ham_senders, spam_senders = [*map(Sender.of, ham)], [*map(Sender.of, spam)]
        boilerplate = Boilerplate(
            _shared_affix(ham, spam, step=1),
            _shared_affix(ham, spam, step=-1),
            _relays(ham_senders, spam_senders, self.boilerplate.relays),
        )
        servers = _servers(ham_senders, spam_senders)
        return Profile(boilerplate, servers, _own_addresses(ham_senders + spam_senders))


def boilerplate_of(settings: Settings) -> Boilerplate:
    return Profile.parse(settings.profile).boilerplate


def trusted_servers(settings: Settings) -> tuple[bytes, ...]:
    """Whose Authentication-Results count: the servers that were named, or else those found."""
    named = tuple(map(organisational_domain, settings.authserv_ids.lower().encode().split()))
    return named or Profile.parse(settings.profile).servers


def _digests(stored: list[list[int]]) -> tuple[Digest, ...]:
    return tuple((int(length), int(checksum)) for length, checksum in stored)


def _names(stored: list[str]) -> tuple[bytes, ...]:
    return tuple(name.encode("latin-1") for name in stored)


def _shared_affix(ham: Sequence[Excerpt], spam: Sequence[Excerpt], step: int) -> tuple[Digest, ...]:
    """The opening (`step` 1) or the ending (-1) that most mail of each class has, if any."""

    def affix_first(text: bytes) -> bytes:
        return text if step == 1 else _without_reference(text)[::-1]

    classes = [[affix_first(each.text) for each in sample] for sample in (ham, spam) if sample]
    affixes = Counter(text[:MIN_FOOTER_BYTES] for texts in classes for text in texts)
    affix = max(affixes, key=affixes.__getitem__, default=b"")
    sharing = [[text for text in texts if text.startswith(affix)] for texts in classes]
    texts = [text for some in sharing for text in some]
    subjects = {each.subject for each in [*ham, *spam] if affix_first(each.text).startswith(affix)}
    if (
        len(affix) < MIN_FOOTER_BYTES
        or len(subjects) < MIN_MESSAGES_WITH_FOOTER  # or they may be copies of one message
        or any(2 * len(some) < len(whole) for some, whole in zip(sharing, classes, strict=True))
    ):
        return ()
    # The excerpt of a long text has only a part of a long footer, so there may be two forms.
    short = [text for text in texts if len(text) < 0.9 * TEXT_BYTES]
    groups = [short, texts] if len(set(short)) >= MIN_MESSAGES_WITH_FOOTER else [texts]
    shared = dict.fromkeys(_common_prefix(group)[::step] for group in groups)
    return tuple((len(text), zlib.crc32(text)) for text in shared)


def _without_reference(text: bytes) -> bytes:
    """Drop trailing words with digits: a footer may end in a reference number or a time."""
    words = text.rsplit(b" ", 4)
    while len(words) > 1 and re.search(rb"\d", words[-1]):
        words.pop()
    return b" ".join(words)


def _common_prefix(texts: list[bytes]) -> bytes:
    first, last = min(texts), max(texts)
    differing = (at for at, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differing, len(first))]


def _relays(ham: list[Sender], spam: list[Sender], known: tuple[bytes, ...]) -> tuple[bytes, ...]:
    """Domains that most mail of one class has passed through, and little of the other.

    This happens when one account is forwarded to another. The model would then learn the route in
    place of the content.
    """
    if min(len(ham), len(spam)) < MIN_RELAYED_MESSAGES:
        return ()
    shares = [_shares([_hop_domains(sender) for sender in sample]) for sample in (ham, spam)]
    relays = []
    for domain in sorted(shares[0] | shares[1]):
        least, most = sorted(share.get(domain, 0) for share in shares)
        # A change forces a recount of the whole model, so a known relay has a lower threshold.
        if most >= 0.3 if domain in known else most >= 0.6 and least < most / 2:
            relays.append(domain)
    return tuple(relays[:MAX_ENTRIES])


def _hop_domains(sender: Sender) -> set[bytes]:
    hops = map(routing.Hop.parse, routing.senders_hops(sender.fields.get(routing.FIELD, ())))
    return {domain[:100] for hop in hops for domain in (hop.from_domain, hop.by_domain) if domain}


def _servers(ham: list[Sender], spam: list[Sender]) -> tuple[bytes, ...]:
    """The servers whose Authentication-Results is the topmost on most mail of one account.

    Where the user's server writes none, the topmost is a forgery, or a mailing list's. Neither is
    on most of the ham and on most of the spam.
    """
    accounts: dict[bytes, tuple[list[set[bytes]], list[set[bytes]]]] = {}
    for is_spam, sample in enumerate((ham, spam)):
        for sender in sample:
            topmost = {report.server for report in sender.reports[:1]}
            accounts.setdefault(_account(sender), ([], []))[is_spam].append(topmost)
    servers = set()
    for in_ham, in_spam in accounts.values():
        spam_shares = _shares(in_spam)
        for server, share in _shares(in_ham).items():
            in_spam_too = len(in_spam) < MIN_MESSAGES or spam_shares.get(server, 0) >= 0.5
            if share >= 0.5 and round(share * len(in_ham)) >= MIN_MESSAGES and in_spam_too:
                servers.add(server)
    return tuple(sorted(servers)[:MAX_ENTRIES])


def _account(sender: Sender) -> bytes:
    """The domain of the last server that handled a message, which stands for the account."""
    hops = map(routing.Hop.parse, sender.fields.get(routing.FIELD, ()))
    return next((hop.by_domain for hop in hops if b"." in hop.by_domain), b"")


def _own_addresses(senders: list[Sender]) -> tuple[int, ...]:
    """Addresses that get a fair share of the mail, from several people, and more than they send."""
    pairs = {(address, each.author.address) for each in senders for address in each.recipients()}
    writers = Counter(address for address, _ in pairs)
    received = Counter(address for sender in senders for address in sender.recipients())
    sent = Counter(sender.author.address for sender in senders)
    least = max(MIN_MESSAGES, len(senders) / 50)
    own = [
        zlib.crc32(address)
        for address, count in received.most_common(MAX_ENTRIES)
        if count >= least and writers[address] >= MIN_MESSAGES and count > 1.5 * sent[address]
    ]
    return tuple(sorted(own))


def _shares(sets: Iterable[set[bytes]]) -> dict[bytes, float]:
    """For each item, the share of the sets that have it."""
    sets = list(sets)
    counts = Counter(item for each in sets for item in each)
    return {item: count / len(sets) for item, count in counts.items()}
