"""Telling the sender's hops from the user's own in the Received fields (RFC 5321, section 4.4)."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

from spamnb.mail.addresses import organisational_domain

FIELD = b"received"

_FROM = re.compile(rb"from ([^\s()]++)(?:(?! by | for |;).)*+")
# A name or an address. The rest of a from-clause is in the receiving server's own words.
_HOST = re.compile(rb"\b(?!tlsv?\d)[\w-]++(?:\.[\w-]++)++")
_BY = re.compile(rb"\bby ([^\s();]++)")
_RECIPIENT = re.compile(rb" for \S++")
_PRIVATE = re.compile(
    rb"[\[( :](?:127|10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d++\.\d|[\[(:]::1\b| localhost"
)
_AFTER_ARRIVAL = re.compile(rb" with (?:pop3|imap|lmtp)")  # the mail is fetched or delivered


class Hop(NamedTuple):
    text: bytes
    from_clause: bytes
    from_domain: bytes
    by_domain: bytes

    @classmethod
    def parse(cls, value: bytes) -> Self:
        text = value.lower()
        source, receiver = _FROM.match(text), _BY.search(text)
        return cls(
            text,
            source[0] if source else b"",
            organisational_domain(source[1]) if source else b"",
            organisational_domain(receiver[1]) if receiver else b"",
        )


def senders_hops(received: Iterable[bytes], relays: Collection[bytes] = ()) -> list[bytes]:
    """The hops before the user's own servers, from the Received fields, newest first.

    Those are the servers at the top, which pass the message among themselves, and any in the
    domains of `relays`, which forward it to them.

    >>> senders_hops([b"from mx.home.example by imap.home.example",
    ...               b"from out.shop.example (192.0.2.1) by mx.home.example for <me@home.example>",
    ...               b"from web1 by out.shop.example for <me@home.example>"])
    [b'from out.shop.example 192.0.2.1', b'from web1 by out.shop.example']
    """
    own, outside = {*relays}, False
    kept = []
    for hop in map(Hop.parse, received):
        if outside and hop.by_domain not in own:
            kept.append(_RECIPIENT.sub(b"", hop.text))
            continue
        if hop.by_domain:
            own.add(hop.by_domain)
        is_foreign = hop.from_clause and hop.from_domain not in own
        if is_foreign and not (_PRIVATE.search(hop.from_clause) or _AFTER_ARRIVAL.search(hop.text)):
            kept.append(b" ".join([b"from", *dict.fromkeys(_HOST.findall(hop.from_clause))]))
            outside = True
    return kept
