"""The header of an excerpt: a line for each field that the filter reads, in a short form."""

from collections.abc import Collection, Iterable

from spamnb.mail import authentication, routing
from spamnb.mail.addresses import MAX_FIELD_BYTES, first_address
from spamnb.mail.decoding import from_encoded_words
from spamnb.mail.fields import EVIDENCE, RECIPIENTS
from spamnb.mail.mime import Field
from spamnb.text.shortening import BLANKS

FIELD_BYTES = 140
MAX_RECIPIENTS = 100  # of a sent message, each of whom has a Bcc line in its synthetic reply

# How many fields of each name are kept, from the top. This bounds what padding a header can do.
_MAX_COUNTS = dict.fromkeys(EVIDENCE | RECIPIENTS, 1)
_MAX_COUNTS |= {routing.FIELD: 12, authentication.FIELD: 5, b"bcc": MAX_RECIPIENTS}
_REWRITTEN = (b"return-path", b"dkim-signature")  # by a server that forwards mail


def header_lines(fields: Iterable[Field]) -> bytes:
    """Lines of a name, a space and a value."""
    remaining, lines = _MAX_COUNTS.copy(), []
    for name, value in fields:
        if not remaining.get(key := name.lower()):
            continue
        remaining[key] -= 1
        if key in (b"from", b"reply-to"):  # decoding or truncating first could fake an address
            value = bytes(first_address(value[:MAX_FIELD_BYTES]))
        elif key == authentication.FIELD:
            value = bytes(authentication.ResultsField.parse(value))
        else:
            value = from_encoded_words(value)[: FIELD_BYTES - len(name)]
        lines.append((name + b" " + value).translate(BLANKS))
    return b"\n".join(lines)


def values_by_name(header: bytes) -> dict[bytes, list[bytes]]:
    """The values in an excerpt's header, by the field's name in lower case."""
    values: dict[bytes, list[bytes]] = {}
    for line in header.split(b"\n"):
        name, _, value = line.partition(b" ")
        values.setdefault(name.lower(), []).append(value)
    return values


def evidence_lines(header: bytes, relays: Collection[bytes] = ()) -> bytes:
    """The lines that the sender is responsible for: the user's own routing is left out."""
    lines, received = [], []
    for line in header.split(b"\n"):
        name, _, value = line.partition(b" ")
        if (key := name.lower()) in EVIDENCE:
            if not (relays and key in _REWRITTEN and any(each in value for each in relays)):
                lines.append(line)
        elif key == routing.FIELD:
            received.append(value)
    hops = [b"Received " + hop for hop in routing.senders_hops(received, relays)]
    return b"\n".join(hops + lines)
