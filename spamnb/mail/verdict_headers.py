"""Putting a verdict in a message's header, and leaving every other byte as it was."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

FLAG, STATUS, VERDICT = NAMES = ("X-Spam-Flag", "X-Spam-Status", "X-Spamnb-Verdict")
REQUIRED_POINTS = 5.0  # what rules written for SpamAssassin take for spam
_MAX_POINTS = 99.9

# A possessive group is written (?>...)*+, as Python before 3.11.5 loses its place after (?:...)*+.
_CONTINUATION_LINES = rb"(?>[ \t].*+\n)*+"
# What has to stay in front: an mbox's envelope line, a byte order mark, and indented lines, which
# would otherwise read as more of our last field.
_PREAMBLE = re.compile(rb"(?>(?:>?From |\xef\xbb\xbf).*+\n)*+" + _CONTINUATION_LINES)
# Some readers end the header at the first line that is not a field, so ours go before that one.
_WHOLE_FIELDS = re.compile(rb"(?>[!-9;-~]++[ \t]*+:.*+\n" + _CONTINUATION_LINES + rb"(?![ \t]))*+")
_NEXT_FIELD = re.compile(rb"\n[^ \t]")
_VERDICT_FIELD = re.compile(
    rb"^%b: (spam|ham|unsure); probability=(0\.\d{6}|1\.0{6})\r?$" % VERDICT.encode(), re.MULTILINE
)
_PIECE_BYTES = 1 << 20


class Mark(NamedTuple):
    """A verdict as mail software reads it."""

    label: str
    probability: float
    points: float

    @classmethod
    def of(cls, label: str, probability: float, log_odds: float, spam_threshold: float) -> Self:
        """Points are log-odds, moved so that spam, and only spam, has 5.0 or more.

        >>> Mark.of("unsure", 0.5, 0.0, spam_threshold=0.96).points  # 5 - log(0.96 / 0.04)
        1.8
        """
        past_threshold = log_odds - math.log(spam_threshold / (1 - spam_threshold))
        points = math.floor(10 * (REQUIRED_POINTS + past_threshold)) / 10
        if label == "spam":
            return cls(label, probability, min(max(points, REQUIRED_POINTS), _MAX_POINTS))
        return cls(label, probability, min(max(points, -_MAX_POINTS), REQUIRED_POINTS - 0.1))

    @classmethod
    def unscored(cls) -> Self:
        """For a message that is too large to score."""
        return cls("unsure", 0.5, REQUIRED_POINTS / 2)

    @property
    def is_spam(self) -> bool:
        return self.label == "spam"

    @property
    def symbol(self) -> str:
        return f"SPAMNB_{self.label.upper()}"

    def fields(self) -> dict[str, str]:
        answer = "Yes" if self.is_spam else "No"
        scores = f"score={self.points:.1f} required={REQUIRED_POINTS:.1f}"
        return {
            FLAG: answer.upper(),
            STATUS: f"{answer}, {scores} tests={self.symbol}",
            VERDICT: f"{self.label}; probability={self.probability:.6f}",
        }

    def added_to(self, message: bytes, own_header: bool = False, with_flag: bool = True) -> bytes:
        """The marked message. With `own_header`, SpamAssassin's fields are another filter's."""
        names = owned_names(own_header)
        fields = {name: self.fields()[name] for name in names if with_flag or name != FLAG}
        return add_headers(message, fields, names)


def owned_names(own_header: bool) -> tuple[str, ...]:
    """The fields that spamnb writes, and so does not let a sender write."""
    return (VERDICT,) if own_header else NAMES


def add_headers(message: bytes, fields: dict[str, str], replacing: Iterable[str] = NAMES) -> bytes:
    r"""Add fields at the end of the header, and remove the earlier ones of these names.

    >>> add_headers(b"x-spam-flag:\r\n NO\r\nTo: me\r\n\r\nHello", {"X-Spam-Flag": "YES"})
    b'To: me\r\nX-Spam-Flag: YES\r\n\r\nHello'
    """
    if b"\n" not in message and b"\r" in message:  # the line ending of classic Mac OS
        return add_headers(message.replace(b"\r", b"\n"), fields, replacing).replace(b"\n", b"\r")
    end = header_end(message)
    header = _without(_pieces(message, end), replacing)
    start = _end_of(_PREAMBLE, header, 0)
    # Search only the start of a huge header, without the field that is cut off.
    searched = header if len(header) <= _PIECE_BYTES else header[:_PIECE_BYTES].rstrip(b"\n")
    place = max(start, _end_of(_WHOLE_FIELDS, searched, start))
    if header.startswith((b" ", b"\t"), place):
        fields = {}  # every line is indented, so a new field would absorb them
    # A delivery agent adds the envelope line, whose line ending may differ from the message's.
    sample = message[: message.find(b"\n", _end_of(_PREAMBLE, message, 0)) + 1] or header[:start]
    newline = "\r\n" if sample.endswith(b"\r\n") else "\n"
    added = "".join(f"{name}: {value}{newline}" for name, value in fields.items()).encode()
    return b"".join([header[:place], added, memoryview(header)[place:], memoryview(message)[end:]])


def marked_as(message: bytes) -> tuple[str, float] | None:
    r"""The label and probability in the header. Unless a filter ran, the sender wrote them.

    >>> marked_as(b"X-Spamnb-Verdict: unsure; probability=0.500000\n\nHello")
    ('unsure', 0.5)
    """
    found = _VERDICT_FIELD.search(message, 0, header_end(message))
    return (found[1].decode(), float(found[2])) if found else None


def header_end(message: bytes) -> int:
    """Where the empty line after the header starts, or the message's length if it has none."""
    if message.startswith((b"\n", b"\r\n")):
        return 0
    last = message.find(b"\n\n") + 1 or len(message)
    return message.find(b"\n\r\n", 0, last) + 1 or last


def _pieces(message: bytes, end: int) -> Iterator[bytes]:
    """Whole fields, a megabyte at a time: `sub` holds some 100 bytes for each that it removes."""
    start = 0
    while following := _NEXT_FIELD.search(message, start + _PIECE_BYTES, end):
        yield message[start : following.start() + 1]
        start = following.start() + 1
    yield message[start:end]


def _without(pieces: Iterable[bytes], names: Iterable[str]) -> bytes:
    lowered = [name.lower().encode() for name in names]
    field = rb"(?:%b)[ \t]*+:.*+(?>\n[ \t].*+)*+\n?" % b"|".join(map(re.escape, lowered))

    def cleaned(piece: bytes) -> bytes:
        text = piece.lower()
        if not any(name in text for name in lowered):
            return piece
        # Looking for a line feed is several times as fast as looking for the start of a line.
        return re.sub(rb"(?i)\n(?>%b)++" % field, b"\n", b"\n" + piece)[1:]

    return b"".join(map(cleaned, pieces))


def _end_of(pattern: re.Pattern[bytes], text: bytes, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
