"""Addresses in header fields (RFC 5322, section 3.4), and the domains that they belong to.

`email.utils` is not used: importing it adds a tenth to the time of one piped message.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from spamnb.mail.decoding import from_encoded_words

MAX_FIELD_BYTES = 4000
NAME_BYTES = 100

# An address in angle brackets, a bare one, a quoted string, a comment, a separator, or a word.
_TOKEN = re.compile(
    rb"""<\s*+((?:"[^"]{0,64}+"(?=@))?+[^<>\s]{1,254}+)\s*+>
       | ((?:"[^"]{0,64}+"|[^<>()",;:@\s]{1,64}+)@[^<>()",;:\s]{1,190}+)
       | "((?:[^"\\]|\\.)*+)" | \(((?:[^()]|\([^()]*+\))*+)\) | ([,;]) | ([^<>()",;\s]++)""",
    re.VERBOSE,
)
_NOT_IN_NAME = bytes.maketrans(b'<>()",;\\', b"        ")
# Under a country's domain these are registries, such as co.uk, and belong to no one sender.
_REGISTRIES = frozenset(
    b"ac biz co com edu go gob gouv gov gv ltd me mil ne net nhs or org plc sch".split()
)


class Address(NamedTuple):
    name: bytes  # the display name, in UTF-8
    address: bytes  # in lower case; empty if the field has none

    @property
    def domain(self) -> bytes:
        """The organisational domain."""
        _, at, host = self.address.rpartition(b"@")
        return organisational_domain(host) if at else b""

    def __bytes__(self) -> bytes:
        """A form that parses to the same address, whatever the name holds."""
        return b"%b <%b>" % self if self.name and self.address else self.name or self.address


def addresses_in(value: bytes) -> list[Address]:
    """The addresses in a field. One inside a display name or a comment does not count.

    >>> [*map(bytes, addresses_in(b'"Help <a@bank.example>" <B@example.org>, c@example.org (C)'))]
    [b'Help a@bank.example <b@example.org>', b'C <c@example.org>']
    >>> [*map(bytes, addresses_in(b'"ann"@example.org, <"a@bank.example b"@example.org>'))]
    [b'ann@example.org', b'a_bank.example_b@example.org']
    """
    found: list[Address] = []
    words: list[bytes] = []
    bracketed = bare = b""
    tokens = _TOKEN.findall(value[:MAX_FIELD_BYTES])
    for in_brackets, alone, quoted, comment, separator, word in tokens:
        if separator and (bracketed or bare):
            found.append(_address(words, bracketed, bare))
            words, bracketed, bare = [], b"", b""
        elif in_brackets:
            bracketed = bracketed or in_brackets
        elif alone and not (bare or bracketed):
            bare = alone
        else:
            words.append(alone or quoted or comment or word)
    return [*found, _address(words, bracketed, bare)] if any([bracketed, bare, *words]) else found


@lru_cache(maxsize=1024)
def first_address(value: bytes) -> Address:
    return next(iter(addresses_in(value)), Address(b"", b""))


@lru_cache(maxsize=4096)
def organisational_domain(host: bytes) -> bytes:
    """The domain that an organisation registers, for a host name in lower case.

    The Public Suffix List would be more exact. But it takes 60 ms to load, and features depend on
    the answer, which therefore must not change when a library is updated.

    >>> [*map(organisational_domain, [b"mail.shop.example", b"a.b.example.co.uk"])]
    [b'shop.example', b'example.co.uk']
    """
    labels = host.strip(b".[]").split(b".")
    under_registry = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _REGISTRIES
    return b".".join(labels[-3 if under_registry else -2 :])


def _address(words: list[bytes], bracketed: bytes, bare: bytes) -> Address:
    name = from_encoded_words(b" ".join([bare, *words] if bracketed else words))
    name = b" ".join(name.translate(_NOT_IN_NAME).split())[:NAME_BYTES].strip()
    address = (bracketed or bare).lower()
    if address.startswith(b'"') and b'"@' in address:  # a quoted local part: "ann"@ is ann@
        local, _, host = address.partition(b'"@')
        address = re.sub(rb'[<>()",;:@\s\\]', b"_", local[1:] or b"_") + b"@" + host
    return Address(name if address else name.replace(b"@", b" "), address)
