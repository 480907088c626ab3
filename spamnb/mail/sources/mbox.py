"""Splitting an mbox into messages, as a stream."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from spamnb.mail.verdict_headers import header_end

# What follows "From " on an envelope line: a sender, then a date. RFC 4155 has it as asctime
# writes it; some programs leave out the seconds, add a zone, or write it as a Date header does.
# The colon of the time is found first, and the day is looked for backwards from it.
_DAYS = (rb"[a-z]{3} \d", rb"[a-z]{3} [ \d]\d", rb"[a-z]{3} \d{4}", rb"\d \d{4}", rb"\d-\d\d-\d\d")
_AFTER_DAY = b"|".join(
    rb"(?<=%b%b:)" % (day, hour) for hour in (rb"[ T][ \d]\d", rb" \d") for day in _DAYS
)
_DATED = (
    rb"(?=[^\r\n]{11,500}+[\r\n])"  # rules out short and long lines cheaply
    rb"(?:[^\r\n:]*+:){1,12}?(?=\d\d)(?i:%b)[^\r\n]{0,120}+" % _AFTER_DAY
)
_LINE_END = rb"(?:\r\n?+|\n)"
_REST_OF_LINE = rb"(?:%b|)%b" % (_DATED, _LINE_END)  # Thunderbird may write no sender and no date
_FIELD = rb"[!-9;-~]{1,200}+[ \t]{0,8}+:"
# A second, quoted envelope line comes from exporting a message that had kept its own.
_HEADER = rb"(?:>From |%b)" % _FIELD
# With no empty line before it, an envelope line may be quoted in a body. So more must follow than a
# lone field: another line of header, or a body.
_BODY = _LINE_END + rb"(?!From )(?:[^\r\n]{5}|[^\r\n]{1,4}[\r\n])"
_MESSAGE = rb"%b[^\r\n]{0,998}+%b(?:[ \t]|%b|%b)" % (_HEADER, _LINE_END, _FIELD, _BODY)
# These are compiled at first use: that takes a millisecond, which a lone message can save.
_ENVELOPE = rb"From " + _REST_OF_LINE
# What comes before is looked for backwards, so that the search runs on the literal "From ".
_LF_BOUNDARY, _CR_BOUNDARY = (
    rb"From (?<=%bFrom )(?:(?:%b)%b|%b)"
    % (ending, after_empty_line, _REST_OF_LINE + _HEADER, _DATED + _LINE_END + _MESSAGE)
    for ending, after_empty_line in [
        (rb"\n", rb"(?<=\n\nFrom )|(?<=\n\r\nFrom )"),
        (rb"\r", rb"(?<=\r\rFrom )"),
    ]
)
_EMPTY_LINE = re.compile(rb"\n\r?\n|\r\r")
_OVERLAP = 2048  # more than the longest match of a boundary, with what it looks back at
_LENGTH = re.compile(rb"\nContent-Length: *(\d{1,12})\r?\n")
_HEADER_BYTES = 1 << 16
# Spam declares lengths of tens of megabytes, and one that fits by chance would swallow other mail.
_MAX_JOINED = 1 << 20
_LINE_ENDS = re.compile(rb"(?:\r?\n){0,2}")
_MAX_QUOTED = 100_000  # bounds the time; a `>` left over changes no identity


def is_mbox(start: bytes) -> bool:
    r"""Whether input that starts with these bytes is an mbox.

    >>> is_mbox(b"From a@example.org Mon Jan  5 10:00:00 2026\n"), is_mbox(b"From here on\n")
    (True, False)
    """
    return start.startswith(b"From ") and re.match(_ENVELOPE, start) is not None


def split(blocks: Iterable[bytes], limit: int) -> Iterator[bytes | None]:
    """Yield each message, with its envelope line, or None for one of over `limit` bytes.

    A message starts at an envelope line that is followed by a header. No more than `limit` bytes
    and a block are held in memory, however the blocks are cut.
    """
    buffer, blocks = bytearray(), iter(blocks)
    while len(buffer) < _OVERLAP and (first := next(blocks, None)) is not None:
        buffer += first
    # Whoever wrote the file quoted `From ` only after its own line ending, so no other may count.
    ends_in_cr = re.match(rb"[^\r\n]{0,999}\r(?!\r*\n)", buffer[:_OVERLAP])
    pattern = re.compile(_CR_BOUNDARY if ends_in_cr else _LF_BOUNDARY)
    oversized = False
    resume = 1
    for block in chain([b""], blocks, [None]):
        buffer += block or b""
        while boundary := pattern.search(buffer, resume):
            end = resume = boundary.start()
            if not oversized and end < _OVERLAP and not _EMPTY_LINE.search(buffer, 0, end):
                resume += 1  # a second envelope line, left in the header by an earlier delivery
                continue
            max_end = min(end + _MAX_JOINED, limit)
            if not oversized and end < (declared := _declared_end(buffer, end)) <= max_end:
                if block is not None and len(buffer) < declared + _OVERLAP:
                    break
                end = _next_message(buffer, declared, pattern) or end
            yield None if oversized or end > limit else _unquote(bytes(buffer[:end]))
            del buffer[:end]
            resume, oversized = 1, False
        else:
            if len(buffer) > limit + 2 * _OVERLAP:
                oversized = True
                del buffer[: -2 * _OVERLAP]
            resume = max(1, len(buffer) - _OVERLAP)
    if buffer:
        yield None if oversized or len(buffer) > limit else _unquote(bytes(buffer))


def _declared_end(buffer: bytearray, stop: int) -> int:
    """Where Content-Length says that the first message ends, or 0. Its header ends by `stop`.

    mutt and Dovecot write that field, and then leave the body's `From ` lines unquoted.
    """
    stop = min(stop, _HEADER_BYTES)
    if (at := buffer.find(b"\nContent-Length:", 0, stop)) < 0:
        return 0
    end = header_end(bytes(buffer[:stop]))
    if end == stop or not (length := _LENGTH.match(buffer, at, end)):
        return 0
    return buffer.index(b"\n", end) + 1 + int(length[1])


def _next_message(buffer: bytearray, end: int, boundary: re.Pattern[bytes]) -> int:
    """The start of the message after `end`, or 0 if none starts there: lengths are often stale."""
    if end > len(buffer) or not (gap := _LINE_ENDS.match(buffer, end)):
        return 0
    after = gap.end()
    return after if after == len(buffer) or boundary.match(buffer, after) else 0


def _unquote(message: bytes) -> bytes:
    """Undo mboxrd quoting: a line of `>`s and then `From ` loses one `>`."""
    *pieces, rest = message.split(b">From ", _MAX_QUOTED)
    unquoted = [
        piece + (b"From " if piece.rstrip(b">").endswith((b"\n", b"\r")) else b">From ")
        for piece in pieces
    ]
    return b"".join([*unquoted, rest])
