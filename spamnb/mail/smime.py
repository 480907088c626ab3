"""The message inside an opaque S/MIME signature (RFC 5652), which is not checked."""

from collections.abc import Iterator
from itertools import takewhile

MAX_VALUES = 100_000  # signers cut the content into strings of a kilobyte or more

_OCTET_STRING, _OBJECT_IDENTIFIER, _CONSTRUCTED = 0x04, 0x06, 0x20
_DATA = _OBJECT_IDENTIFIER, bytes.fromhex("2a864886f70d010701")
_SIGNED_DATA = _OBJECT_IDENTIFIER, bytes.fromhex("2a864886f70d010702")


def signed_content(encoded: bytes) -> bytes:
    """What a CMS SignedData holds; or nothing, as for one that is encrypted or has no content."""
    values = _primitives(encoded)
    if next(values, None) != _SIGNED_DATA or _DATA not in values:
        return b""
    return b"".join(data for _, data in takewhile(lambda each: each[0] == _OCTET_STRING, values))


def _primitives(encoded: bytes) -> Iterator[tuple[int, bytes]]:
    """The tag and the content of each primitive value of BER, whatever it is nested in."""
    at = 0
    for _ in range(MAX_VALUES):
        if at + 2 > len(encoded):
            return
        tag, length = encoded[at : at + 2]
        at += 2
        if length & 0x80:  # the number of bytes of the length, which is 0 if it is indefinite
            count = length & 0x7F
            length, at = int.from_bytes(encoded[at : at + count]), at + count
        if not tag & _CONSTRUCTED:
            yield tag, encoded[at : at + length]
            at += length
