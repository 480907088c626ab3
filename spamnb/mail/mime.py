"""Splitting a message into header fields and parts (RFC 5322, RFC 2045 and RFC 2046).

The standard library's parser walks every line of every attachment, recurses without a bound, and
finds no text behind a wrong boundary. This one jumps from boundary to boundary, and never fails.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from spamnb.mail.decoding import from_encoded_words, from_transfer_encoding, to_utf8
from spamnb.mail.verdict_headers import add_headers

MAX_MESSAGE_BYTES = 150_000_000
MAX_HEADER_BYTES = 1 << 20  # of all the parts' headers together
MAX_DEPTH = 30
MAX_PARTS = 2000
MAX_SEARCHED_BYTES = 1 << 29  # a part is searched once for each multipart around it
_OPENING_BYTES = 8000
_LINE_COST = 10_000  # charged to that limit for each line that starts like a delimiter

Field = tuple[bytes, bytes]  # a name as it was written, and its unfolded value

_FOLD = re.compile(rb"\n[ \t]++")
_FIELD = re.compile(rb"\n([!-9;-~]++)[ \t]*+:[ \t]*+(.*+)")
_NO_FIELD = re.compile(rb"\n(?![!-9;-~]++[ \t]*+:)(.++)")
_FIRST_FIELD = re.compile(rb"[!-9;-~]{1,200}[ \t]{0,20}:")
_NO_HEADER = re.compile(rb"\r?\n")
_EMPTY_LINE = re.compile(rb"\n\r?\n")
_ENVELOPE = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s{0,99}>?From (?!:)[^\n]{0,1000}\n(?=>?From |[!-9;-~]{1,200}:)){0,9}"
)
_PARAMETER = re.compile(
    rb'[;\s]([\w-]++)(\*[\d*]*+)?\s*+=\s*+(?:"([^"\\]*+(?:\\.[^"\\]*+){0,99})"?|([^;\s]*+))'
)
_FIRST_WORD = re.compile(rb'[\s"]*+(?:\([^)]*+\)\s*+){0,9}([\w./+-]*+)')
_MAIL_FIELDS = frozenset(
    b"from to cc subject date received return-path message-id mime-version content-type "
    b"content-transfer-encoding delivered-to reply-to sender".split()
)


@dataclass(slots=True)
class Part:
    """A message or one of its parts. The body is a span of `source`, so that none is copied."""

    fields: list[Field]
    named: dict[bytes, bytes]  # the first value of each field, by its name in lower case
    stray: list[bytes]  # lines among the fields that are no field
    source: bytes
    start: int
    end: int
    media_type: bytes
    parts: list["Part"]
    _decoded: tuple[int, bytes] | None = None  # the content that was asked for last, and its end

    def parameter(self, field: bytes, name: bytes) -> bytes:
        """A parameter's value, put together and decoded as RFC 2231 and RFC 2047 say."""
        value = charset = b""
        found = _PARAMETER.findall(self.named.get(field, b""))
        found.sort(key=lambda each: each[1].strip(b"*").zfill(9))
        for key, section, quoted, bare in found:
            if key.lower() != name or (value and not section):
                continue
            piece = quoted or bare
            if section.endswith(b"*"):
                if section in (b"*", b"*0*") and piece.count(b"'") >= 2:
                    value, (charset, _, piece) = b"", piece.split(b"'", 2)
                piece = from_transfer_encoding(piece.replace(b"%", b"="), b"quoted-printable")
            value += piece
        return to_utf8(value, charset) if charset else value

    @property
    def file_name(self) -> bytes:
        name = self.parameter(b"content-disposition", b"filename")
        return from_encoded_words(name or self.parameter(b"content-type", b"name"))

    @property
    def is_attachment(self) -> bool:
        return self.named.get(b"content-disposition", b"")[:10].lower() == b"attachment"

    @property
    def is_blank(self) -> bool:
        return self.end - self.start < 100 and not self.source[self.start : self.end].strip()

    @property
    def transfer_encoding(self) -> bytes:
        return _first_word(self.named.get(b"content-transfer-encoding", b""))

    def content(self, limit: int | None = None) -> bytes:
        """The body, or its first `limit` bytes, with the transfer encoding undone."""
        end = self.end if limit is None else min(self.end, self.start + limit)
        if not self._decoded or self._decoded[0] != end:
            body = self.source[self.start : end]
            self._decoded = end, from_transfer_encoding(body, self.transfer_encoding)
        return self._decoded[1]

    def walk(self) -> Iterator["Part"]:
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(slots=True)
class Message:
    """A parsed message. It is `whole` unless it went past a limit, and was read only in part."""

    root: Part
    whole: bool


def parse(raw: bytes) -> Message:
    """Parse any bytes. Text that starts with no header of mail's own is all body."""
    if raw.find(b"\n", 0, len(raw) - 1) < 0:
        raw = raw.replace(b"\r", b"\n")
    splitter = _Splitter()
    root = splitter.read(raw, 0, len(raw), 0)
    names = _MAIL_FIELDS.intersection(root.named)
    # One field with nothing after it is a text such as "To: all our winners".
    is_mail = len(names) > 1 or b"subject" in names or (names and root.start < len(raw))
    if is_mail or not (splitter.whole or root.stray):
        return Message(root, splitter.whole)
    if b"x-spam" in raw[:_OPENING_BYTES].lower():
        raw = add_headers(raw, {})
    return Message(Part([], {}, [], raw, 0, len(raw), b"text/plain", []), whole=True)


class _Splitter:
    """Reads the parts of one message, and keeps count of the limits."""

    def __init__(self) -> None:
        self.header_bytes = self.parts = self.searched = 0
        self.whole = True

    def read(
        self, source: bytes, start: int, end: int, depth: int, default: bytes = b"text/plain"
    ) -> Part:
        self.parts += 1
        start = envelope.end() if (envelope := _ENVELOPE.match(source, start, end)) else start
        fields, stray, start = self._header(source, start, end, lenient=depth == 0)
        named = {name.lower(): value for name, value in reversed(fields)}
        declared = _first_word(named.get(b"content-type", b""))
        media_type = declared if b"/" in declared else default
        part = Part(fields, named, stray, source, start, end, media_type, [])
        is_multipart = media_type.startswith(b"multipart/")
        if is_multipart or media_type in (b"message/rfc822", b"message/global"):
            # Decoding a message costs about as much as ten searches of it.
            encoded = part.transfer_encoding in (b"base64", b"quoted-printable")
            self.searched += (end - start) * (10 if encoded and not is_multipart else 1)
            if depth >= MAX_DEPTH or self.searched > MAX_SEARCHED_BYTES:
                self.whole = False
            elif is_multipart:
                self._split(part, depth + 1)
            else:
                inner = part.content() if encoded else source
                span = (0, len(inner)) if encoded else (start, end)
                part.parts.append(self.read(inner, *span, depth + 1))
            if not part.parts:
                part.media_type = b"text/plain"
        return part

    def _header(
        self, source: bytes, start: int, end: int, lenient: bool
    ) -> tuple[list[Field], list[bytes], int]:
        """The fields, the stray lines among them, and where the body starts."""
        if empty := _NO_HEADER.match(source, start, end):
            return [], [], empty.end()
        if not (lenient or _FIRST_FIELD.match(source, start, end)):
            return [], [], start
        gap = _EMPTY_LINE.search(source, start, end)
        stop, body = gap.span() if gap else (end, end)
        room = max(MAX_HEADER_BYTES - self.header_bytes, 1000)
        if stop - start > room:
            cut = start + room  # or at the end of its line, so that half a name is not stray text
            self.whole, stop = False, max(cut, source.find(b"\n", cut, min(cut + 200, stop)))
        self.header_bytes += stop - start
        lines = b"\n" + _FOLD.sub(b" ", source[start:stop].replace(b"\r", b""))
        fields = _FIELD.findall(lines)
        return fields, _NO_FIELD.findall(lines) if len(fields) < lines.count(b"\n") else [], body

    def _split(self, whole: Part, depth: int) -> None:
        default = b"message/rfc822" if whole.media_type == b"multipart/digest" else b"text/plain"
        spans = self._spans(whole, whole.parameter(b"content-type", b"boundary").rstrip())
        if not spans and (seen := _first_delimiter(whole)):
            spans = self._spans(whole, seen)
        for start, end in spans:
            if self.parts >= MAX_PARTS:
                self.whole = False
                break
            whole.parts.append(self.read(whole.source, start, end, depth, default))

    def _spans(self, whole: Part, boundary: bytes) -> list[tuple[int, int]]:
        """Where the parts lie between delimiter lines. The closing one may be missing."""
        source, end, delimiter = whole.source, whole.end, b"\n--" + boundary
        spans: list[tuple[int, int]] = []
        opened, position = None, max(whole.start - 1, 0)
        while self.searched <= MAX_SEARCHED_BYTES:
            self.searched += _LINE_COST
            if not boundary or (found := source.find(delimiter, position, end)) < 0:
                break
            position = found + len(delimiter)
            line_end = end if (at := source.find(b"\n", position, end)) < 0 else at
            rest = source[position:line_end].strip()
            if rest in (b"", b"--"):
                if opened is not None:
                    spans.append((opened, max(opened, found)))
                if rest:
                    return spans
                opened = min(line_end + 1, end)
        else:
            self.whole = False
        return spans if opened is None else [*spans, (opened, end)]


def _first_word(value: bytes) -> bytes:
    """The token that a field starts with, past any comments."""
    return found[1].lower() if value and (found := _FIRST_WORD.match(value)) else b""


def _first_delimiter(whole: Part) -> bytes:
    """The boundary that a multipart really uses, for when it declares another."""
    opening = whole.source[whole.start : min(whole.end, whole.start + 4096)]
    found = re.search(rb"(?im)^--(\S[^\r\n]*+)\r?\ncontent-", opening)
    return found[1].rstrip() if found else b""
