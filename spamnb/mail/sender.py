"""Who a message says that it is from, and whether the rest of the message agrees."""

import re
from collections.abc import Container
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple, Self

from spamnb.mail import authentication
from spamnb.mail.addresses import Address, addresses_in, first_address, organisational_domain
from spamnb.mail.authentication import Authenticity, ResultsField
from spamnb.mail.excerpt import Excerpt
from spamnb.mail.fields import RECIPIENTS
from spamnb.mail.header import values_by_name
from spamnb.text.folding import fold

# Anyone can have an address at these, so a link to one, or its name, says nothing of the sender.
_PUBLIC_PROVIDERS = frozenset(
    b"""126 163 aol bol fastmail free gmail gmx googlemail hotmail icloud libero live mail me msn
    naver orange outlook proton protonmail qq t-online uol web yahoo yandex ymail zoho""".split()
)
_LINK_HOST = re.compile(rb"\nlink (?:[^/@\s]*+@)?+([\w.-]++)")
_NOT_LINKS = frozenset([b"w3.org", b"schema.org", b"googleapis.com", b"gstatic.com"])  # DTDs, fonts
_WORD = re.compile(rb"[a-z\d\x80-\xff]++")
_MIN_NAME_BYTES = 4  # a shorter word lies inside another by chance


class Links(IntEnum):
    """Where a message's links lead."""

    NONE = 0
    ELSEWHERE = 1
    MIXED = 2
    OWN = 3  # all to the From domain


class Sender(NamedTuple):
    author: Address  # the From field
    fields: dict[bytes, list[bytes]]
    structure: bytes

    @classmethod
    def of(cls, excerpt: Excerpt) -> Self:
        fields = values_by_name(excerpt.header)
        return cls(first_address(fields.get(b"from", [b""])[0]), fields, excerpt.structure)

    @property
    def key(self) -> bytes:
        """What identifies this sender. Empty if there is no address.

        A mailing list may put its own address on all its members' posts, so there the name counts.
        """
        name, address = self.author
        if b"@" not in address:
            return b""
        return bytes(self.author) if b"list-post" in self.fields and b" via " in name else address

    @property
    def is_at_public_provider(self) -> bool:
        return self.author.domain.partition(b".")[0] in _PUBLIC_PROVIDERS

    @property
    def date(self) -> bytes:
        return self.fields.get(b"date", [b""])[0]

    @property
    def reports(self) -> list[ResultsField]:
        return [*map(ResultsField.parse, self.fields.get(authentication.FIELD, ()))]

    def authenticity(self, trusted: Container[bytes]) -> Authenticity:
        return authentication.authenticity(self.reports, trusted, self.author.domain)

    def link_domains(self) -> tuple[bytes, ...]:
        """The most frequent first."""
        return _link_domains(self.structure)

    def links(self) -> Links:
        own = [self._is_own(domain) for domain in self.link_domains()]
        if any(own):
            return Links.OWN if all(own) else Links.MIXED
        return Links.ELSEWHERE if own else Links.NONE

    def links_agree(self) -> bool:
        return any(map(self._is_own, self.link_domains()))

    def name_agrees(self) -> bool:
        """Whether the display name and the From domain name the same organisation."""
        brand = _brand(self.author.domain).replace(b"-", b"")
        if not brand or b"@" in self.author.name:
            return False
        words = _WORD.findall(fold(self.author.name))
        return (
            brand in words
            or (len(brand) >= _MIN_NAME_BYTES and brand in b"".join(words))
            or any(len(word) >= _MIN_NAME_BYTES and word in brand for word in words)
        )

    def replies_go_elsewhere(self) -> bool:
        """Whether Reply-To names another organisation, or another mailbox at a public provider."""
        if b"reply-to" not in self.fields or b"list-post" in self.fields:
            return False
        reply_to = first_address(self.fields[b"reply-to"][0])
        is_other = reply_to.address not in (b"", self.author.address)
        return is_other and not self._is_own(reply_to.domain)

    def recipients(self) -> set[bytes]:
        """The user's address, going by the delivery fields, or by a sole recipient."""
        named = self._addresses(b"to") + self._addresses(b"cc")
        is_direct = len(named) == 1 and b"list-post" not in self.fields
        delivered = self._addresses(b"delivered-to") + self._addresses(b"x-original-to")
        return set(delivered + named if is_direct else delivered)

    def is_self_addressed(self) -> bool:
        address = self.author.address
        named = b"".join([self.fields.get(name, [b""])[0] for name in RECIPIENTS])
        return address in named.lower() and self.recipients() == {address}

    def _addresses(self, name: bytes) -> list[bytes]:
        found = addresses_in(self.fields[name][0]) if name in self.fields else []
        return [each.address for each in found if each.address]

    def _is_own(self, domain: bytes) -> bool:
        return domain == self.author.domain and bool(_brand(domain))


@lru_cache(maxsize=1)  # several checks ask about one message in a row
def _link_domains(structure: bytes) -> tuple[bytes, ...]:
    hosts = _LINK_HOST.findall(b"\n" + structure.lower())
    domains = [domain for domain in map(organisational_domain, hosts) if domain not in _NOT_LINKS]
    return tuple(sorted(dict.fromkeys(domains), key=domains.count, reverse=True))


def _brand(domain: bytes) -> bytes:
    """The first label: shop for shop.example. Empty for a public mail provider."""
    label, dot, _ = domain.partition(b".")
    return label if dot and label not in _PUBLIC_PROVIDERS else b""
