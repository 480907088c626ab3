"""The few kilobytes of a message that the filter reads, and that the ledger keeps."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from spamnb.mail.decoding import from_encoded_words, from_flowed, to_utf8
from spamnb.mail.fields import without_verdict
from spamnb.mail.header import header_lines
from spamnb.mail.mime import Message, Part, parse
from spamnb.text.folding import undisguise
from spamnb.text.shortening import BLANKS, spread, squeeze

MAX_TEXT_BYTES = 4 << 20  # of all the parts' text and HTML together
MAX_TAGS = 100_000
MAX_FIELDS = 200
MAX_SIGNED = 4  # opaque signatures, of which each may hold a message as large as the limits allow

SUBJECT_BYTES = 300
TEXT_BYTES = 3000  # 2,000 and 6,000 made as many errors, within 3%
FULL_TEXT_BYTES = 1 << 18  # searched for a passage of spam, and not stored
UNSEEN_BYTES = 300
TAG_BYTES = 600
LINKS = 12
PARTS = 12

_CALENDARS = (b"text/calendar", b"application/ics")
_URL = re.compile(rb"://[^\s<>\"']++")
_STARTS_AS_HTML = re.compile(rb"\s*+<(?:html|!doctype html|body|head)\b", re.IGNORECASE)


class Excerpt(NamedTuple):
    """Four pieces of UTF-8. `header` and `structure` are lines of a name, a space and a value."""

    subject: bytes
    text: bytes  # what a reader sees
    header: bytes
    structure: bytes  # parts, attachments, links, HTML tags, and text that a reader does not see
    whole: bool = True  # False if the message went past a limit

    @property
    def unseen(self) -> bytes:
        return (b"\n" + self.structure).partition(b"\nunseen ")[2]

    def to_bytes(self) -> bytes:
        flag = b"" if self.whole else b"cut"
        return b"\0".join([self.subject, self.text, self.header, self.structure, flag])

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Excerpt":
        subject, text, header, structure, flag = packed.split(b"\0")
        return cls(subject, text, header, structure, not flag)


class FullText(NamedTuple):
    """The longer texts that an excerpt was cut from."""

    shown: bytes
    hidden: bytes  # by its HTML, as far as we can tell


def excerpt_of(message: Message) -> Excerpt:
    return excerpt_and_text_of(message)[0]


def excerpt_and_text_of(message: Message) -> tuple[Excerpt, FullText]:
    content = _Content(whole=message.whole and len(message.root.fields) <= MAX_FIELDS)
    content.read(message.root, shown=True)
    for part, shown in content.enclosed:  # this grows as messages inside messages are met
        content.read_now(part, shown)
    text = _legible(b" ".join(content.shown))
    links = dict.fromkeys(link.partition(b"://")[2][:80] for link in content.links)
    lines = [
        *_evenly(content.parts, PARTS),
        *(b"link " + link for link in _evenly([link for link in links if link], LINKS)),
        b"tags " + squeeze(spread(b" ".join(content.tags), TAG_BYTES)),
        b"unseen " + _legible(spread(b" ".join(content.unseen), UNSEEN_BYTES)),
    ]
    excerpt = Excerpt(
        spread(_legible(subject_of(message.root)), SUBJECT_BYTES),
        spread(text, TEXT_BYTES),
        header_lines(message.root.fields),
        b"\n".join(line for line in lines if not line.endswith(b" ")).replace(b"\0", b""),
        content.whole,
    )
    hidden = _legible(b" ".join(content.hidden)) if content.hidden else b""
    return excerpt, FullText(spread(text, FULL_TEXT_BYTES), spread(hidden, FULL_TEXT_BYTES))


def subject_of(part: Part) -> bytes:
    return without_verdict(from_encoded_words(part.named.get(b"subject", b"")))


def _legible(text: bytes) -> bytes:
    """Done before a text is cut, so that what a reader does not notice uses up no room."""
    return squeeze(undisguise(text))


def _evenly(items: list[bytes], count: int) -> list[bytes]:
    if len(items) <= count:
        return items
    return [items[index * (len(items) - 1) // (count - 1)] for index in range(count)]


@dataclass(slots=True)
class _Content:
    """What the parts of one message hold. Its own text comes before any attached text."""

    whole: bool
    shown: list[bytes] = field(default_factory=list)
    unseen: list[bytes] = field(default_factory=list)
    hidden: list[bytes] = field(default_factory=list)  # of the unseen, what HTML hides
    links: list[bytes] = field(default_factory=list)
    tags: list[bytes] = field(default_factory=list)
    parts: list[bytes] = field(default_factory=list)
    enclosed: list[tuple[Part, bool]] = field(default_factory=list)  # and whether each is shown
    bytes_left: int = MAX_TEXT_BYTES
    tags_left: int = MAX_TAGS
    signed_left: int = MAX_SIGNED

    def read(self, part: Part, shown: bool) -> None:
        """Read a part, or put it off if it is a message or an attached text."""
        is_message = part.parts and part.media_type.startswith(b"message/")
        if is_message or (part.media_type.startswith(b"text/") and part.is_attachment):
            self.enclosed.append((part, shown))
        else:
            self.read_now(part, shown)

    def read_now(self, part: Part, shown: bool) -> None:
        texts = self.shown if shown else self.unseen
        texts += part.stray
        if part.media_type == b"multipart/alternative":
            chosen = _alternative_shown(part)
            for child in part.parts:
                self.read(child, shown and child is chosen)
        elif part.parts:
            for child in part.parts:
                texts.append(subject_of(child))
                self.read(child, shown)
        else:
            self._read_leaf(part, shown)

    def _read_leaf(self, part: Part, shown: bool) -> None:
        charset = part.parameter(b"content-type", b"charset")
        name = b""
        if b"content-type" in part.named or part.is_attachment:
            name = part.file_name[-60:].translate(BLANKS)
            kind = b"file" if name else b"part"
            self.parts.append(b" ".join([kind, part.media_type[:80], name]).strip())
        texts, suffix = self.shown if shown else self.unseen, name[-4:].lower()
        if part.media_type in _CALENDARS or suffix == b".ics":
            self._read_calendar(to_utf8(self._content(part), charset))
        elif part.media_type.endswith(b"pkcs7-mime") or suffix == b".p7m":
            self._read_signed(part, shown)
        elif not part.media_type.startswith(b"text/"):
            return
        # An attached log or table is not what the message says, unless it says nothing else.
        elif part.is_attachment and any(text.strip() for text in self.shown):
            self.unseen.append(to_utf8(part.content(4 * UNSEEN_BYTES), charset))
        else:
            text = self._content(part)
            if part.media_type == b"text/html" or (part.start == 0 and _STARTS_AS_HTML.match(text)):
                texts.append(self._read_html(text, charset))
                return
            text = to_utf8(text, charset)
            texts.append(from_flowed(text) if _deletes_spaces(part) else text)
            if shown:
                self.links += _URL.findall(texts[-1])

    def _content(self, part: Part) -> bytes:
        content = part.content(self.bytes_left)
        self.whole &= part.end - part.start <= self.bytes_left
        self.bytes_left = max(self.bytes_left - (part.end - part.start), 0)
        return content

    def _read_calendar(self, calendar: bytes) -> None:
        """A mail reader shows an invitation beside the text, as an alternative or attached."""
        from spamnb.mail.calendars import event_texts

        text = b"\n".join(event_texts(calendar))
        self.links += _URL.findall(text)
        self.shown.append(self._read_html(text, b"utf-8") if b"</" in text else text)

    def _read_signed(self, part: Part, shown: bool) -> None:
        from spamnb.mail.smime import signed_content

        self.signed_left -= 1
        if self.signed_left < 0:
            self.whole = False
        elif content := signed_content(part.content()):
            signed = parse(content)
            self.whole &= signed.whole
            self.read_now(signed.root, shown)

    def _read_html(self, source: bytes, charset: bytes) -> bytes:
        from spamnb.mail.html.page import declared_charset, read_html  # not for plain mail

        source = to_utf8(source, charset or declared_charset(source))
        tags = source.count(b"<")
        if tags > self.tags_left:
            self.whole = False
            source = b"<".join(source.split(b"<", self.tags_left)[:-1])
        self.tags_left = max(self.tags_left - tags, 0)
        page = read_html(source)
        self.whole &= page.whole
        self.unseen.append(page.hidden)
        if page.hidden:
            self.hidden.append(page.hidden)
        self.links += page.links
        self.tags.append(page.tags)
        return page.shown


def _deletes_spaces(part: Part) -> bool:
    if b"delsp" not in part.named.get(b"content-type", b"").lower():
        return False
    found = [part.parameter(b"content-type", name).lower() for name in (b"format", b"delsp")]
    return found == [b"flowed", b"yes"]


def _alternative_shown(alternatives: Part) -> Part:
    """The one that a mail reader displays: the last with HTML, or else the last with text."""
    for media_type in (b"text/html", b"text/plain"):
        for part in reversed(alternatives.parts):
            if any(each.media_type == media_type and not each.is_blank for each in part.walk()):
                return part
    return alternatives.parts[-1]
