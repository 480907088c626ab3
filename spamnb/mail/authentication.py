"""The SPF, DKIM and DMARC results that a server records in Authentication-Results (RFC 8601).

Anyone can write this field, so it means something only when the user's own server did.
"""

import re
from collections.abc import Container, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import dropwhile, takewhile
from typing import NamedTuple, Self

from spamnb.mail.addresses import MAX_FIELD_BYTES, organisational_domain

FIELD = b"authentication-results"
UNNAMED = b"unnamed"  # stands for the server's name (authserv-id), which Microsoft leaves out
_MAX_RESULTS = 6

_QUOTED_OR_COMMENT = re.compile(rb'"(?:[^"\\]|\\.)*+"|\((?:[^()\\]|\\.|\([^()]*+\))*+\)')
_SERVER = re.compile(rb'\s*+"?([\w.-]{1,100}+)(?!\s*=)')
_RESULT = re.compile(rb";\s*+(spf|dkim|dmarc)(?:/\d++)?\s*+=\s*+([a-z]{1,20})([^;]*+)")
_PROPERTIES = {b"spf": b"smtp.mailfrom", b"dkim": b"header.d", b"dmarc": b"header.from"}
_DOMAIN = re.compile(
    rb"\s(?:smtp\.mailfrom|header\.(?:d|i|from))\s*+=\s*+(?:[^\s@]*+@)?+([\w.-]{1,100})"
)


class Authenticity(IntEnum):
    FORGED = 0
    UNKNOWN = 1
    VERIFIED = 2


class Result(NamedTuple):
    method: bytes  # spf, dkim or dmarc
    outcome: bytes  # such as pass, fail or none
    domain: bytes  # the organisational domain that was checked, if the server says


class ResultsField(NamedTuple):
    """One Authentication-Results field."""

    server: bytes  # the organisational domain of the server that claims to have written it
    results: tuple[Result, ...]

    @classmethod
    @lru_cache(maxsize=1024)
    def parse(cls, value: bytes) -> Self:
        """
        >>> value = b"mx.example.org; dkim=pass (ok; dmarc=pass) header.i=@a.example"
        >>> bytes(ResultsField.parse(value))
        b'example.org; dkim=pass header.d=a.example'
        """
        value = value[:MAX_FIELD_BYTES].lower()
        named = _SERVER.match(value)
        results = []
        for method, outcome, rest in _RESULT.findall(b";" + _QUOTED_OR_COMMENT.sub(b"", value)):
            checked = _DOMAIN.search(rest)
            domain = organisational_domain(checked[1] if checked else b"")
            results.append(Result(method, outcome, domain))
        results.sort(key=lambda result: result.method == b"dkim")  # so only DKIM results are cut
        server = organisational_domain(named[1]) if named else UNNAMED
        return cls(server, tuple(results[:_MAX_RESULTS]))

    def __bytes__(self) -> bytes:
        """A short form of the field, which parses to the same value."""
        results = (
            b"%b=%b %b=%b" % (method, outcome, _PROPERTIES[method], domain)
            for method, outcome, domain in self.results
        )
        return b"; ".join([self.server, *results])


def authenticity(
    fields: Sequence[ResultsField], trusted: Container[bytes], domain: bytes
) -> Authenticity:
    """What the topmost trusted server says of the From domain.

    Some servers write a field for each method. So its next fields count too, but only until one
    decides, and only for methods that it has not reported yet: a forged field lies below.
    Forwarded mail fails SPF and passes DKIM, so a pass below a lone SPF failure leaves it unknown.
    """
    if not fields:
        return Authenticity.UNKNOWN
    fields = list(dropwhile(lambda field: field.server not in trusted, fields))
    reported: set[bytes] = set()
    failed_spf = False
    for field in takewhile(lambda field: field.server == fields[0].server, fields):
        results = [result for result in field.results if result.method not in reported]
        found = _authenticity(results, domain)
        if found == Authenticity.VERIFIED and failed_spf:
            return Authenticity.UNKNOWN
        if found != Authenticity.UNKNOWN:
            return found
        if any(result[:2] == (b"spf", b"fail") for result in results):
            if any(result.method != b"spf" for result in results):
                return Authenticity.FORGED  # this server writes all its results in one field
            failed_spf = True
        reported.update(result.method for result in results)
    return Authenticity.FORGED if failed_spf else Authenticity.UNKNOWN


def _authenticity(results: list[Result], domain: bytes) -> Authenticity:
    """By DMARC, or else by a check that passed."""
    for method, outcome, checked in results:
        if method == b"dmarc" and outcome in (b"pass", b"fail"):
            # A From field with two addresses can have one checked and the other shown.
            passed = outcome == b"pass" and checked in (domain, b"")
            return Authenticity.VERIFIED if passed else Authenticity.FORGED
    if domain and any(result[1:] == (b"pass", domain) for result in results):
        return Authenticity.VERIFIED
    return Authenticity.UNKNOWN
