"""Splitting an mbox into messages, as a stream."""

import re
from collections.abc import Iterable, Iterator

# What follows "From " on an envelope line: a sender, then a date. RFC 4155 has it as asctime
# writes it; some programs leave out the seconds, add a zone, or write it as a Date header does.
_DATED = (
    rb"(?=[^\r\n]{0,350}:\d\d)"  # rules out most lines cheaply
    rb"[^\r\n]{0,320}?(?:[A-Za-z]{3} {1,2}\d\d?|\d\d? [A-Za-z]{3} \d{4}|\d{4}-\d\d-\d\d)"
    rb"[ T]{1,2}\d\d?:\d\d[^\r\n]{0,120}(?:\r\n?|\n)"
)
_ENVELOPE = re.compile(rb"From " + _DATED)
# The empty line is looked for backwards, so that the search runs on the literal "From ".
_BOUNDARY = re.compile(
    rb"From (?:(?<=\n\nFrom )|(?<=\n\r\nFrom )|(?<=\r\rFrom ))%b[!-9;-~]{1,200}[ \t]{0,8}:" % _DATED
)
_QUOTED = re.compile(rb">(?<=[\r\n]>)(?=>*From )")
_WHOLE_LINES = re.compile(rb".{1,1000000}[^\r\n]*", re.DOTALL)
_OVERLAP = 1024  # more than the longest match of _BOUNDARY, with what it looks back at


def is_mbox(start: bytes) -> bool:
    r"""Whether input that starts with these bytes is an mbox.

    >>> is_mbox(b"From a@example.org Mon Jan  5 10:00:00 2026\n"), is_mbox(b"From here on\n")
    (True, False)
    """
    return _ENVELOPE.match(start) is not None


def split(blocks: Iterable[bytes], limit: int) -> Iterator[bytes | None]:
    """Yield each message, with its envelope line, or None for one of over `limit` bytes.

    A message starts at a dated `From ` line between an empty line and a header. Only the
    current message and one block are held in memory, however the blocks are cut.
    """
    held = bytearray()
    oversized = False
    for block in blocks:
        resume = max(1, len(held) - _OVERLAP)
        held += block
        start = 0
        for end in [boundary.start() for boundary in _BOUNDARY.finditer(held, resume)]:
            yield None if oversized or end - start > limit else _unquote(bytes(held[start:end]))
            start, oversized = end, False
        del held[:start]
        if len(held) > limit + 2 * _OVERLAP:
            oversized = True
            del held[: -2 * _OVERLAP]
    if held:
        yield None if oversized or len(held) > limit else _unquote(bytes(held))


def _unquote(message: bytes) -> bytes:
    """Undo mboxrd quoting: a line of `>`s and then `From ` loses one `>`."""
    if b">From " not in message:
        return message
    # A megabyte at a time, since `sub` holds some 100 bytes for each line that it changes.
    return b"".join(_QUOTED.sub(b"", lines[0]) for lines in _WHOLE_LINES.finditer(message))
