"""What a person knows a message by: its sender, subject and Message-ID."""

from typing import NamedTuple, Self

from spamnb.mail.addresses import MAX_FIELD_BYTES, first_address
from spamnb.mail.excerpt import subject_of
from spamnb.mail.mime import parse

MAX_CHARACTERS = 250
_HEADER_BYTES = 100_000


class Heading(NamedTuple):
    """The text is the sender's: escape it wherever it is shown."""

    sender: str  # the From address
    sender_name: str
    subject: str
    message_id: str

    @classmethod
    def of(cls, raw: bytes) -> Self:
        r"""
        >>> tuple(Heading.of(b"From: Ann <ann@example.org>\nSubject: =?utf-8?q?Caf=C3=A9?=\n\nHi"))
        ('ann@example.org', 'Ann', 'Café', '')
        """
        root = parse(header_of(raw)).root
        name, address = first_address(root.named.get(b"from", b"")[:MAX_FIELD_BYTES])
        message_id = root.named.get(b"message-id", b"").decode(errors="replace")
        subject = _line(subject_of(root))
        return cls(_line(address), _line(name), subject, bare_message_id(message_id))


def header_of(raw: bytes) -> bytes:
    """As much of a message as its heading needs."""
    return raw[:_HEADER_BYTES].partition(b"\n\n")[0].partition(b"\n\r\n")[0] + b"\n"


def bare_message_id(value: str) -> str:
    """Without angle brackets, and whatever lies outside them."""
    inside = value.partition("<")[2].partition(">")[0] if "<" in value else value
    return "".join(inside.split())[:MAX_CHARACTERS]


def _line(value: bytes) -> str:
    return " ".join(value[: 8 * MAX_CHARACTERS].decode(errors="replace").split())[:MAX_CHARACTERS]
