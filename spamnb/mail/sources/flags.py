"""A message's flags and junk keywords, from a Maildir name, an mbox header or an .emlx file."""

import os
import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from spamnb.mail.sources.folders import is_maildir
from spamnb.mail.verdict_headers import header_end

# $Junk and $NotJunk are in RFC 9051. Thunderbird writes Junk and NonJunk, and Apple Mail NotJunk.
JUNK_KEYWORDS = ("$Junk", "Junk")
NOT_JUNK_KEYWORDS = ("$NotJunk", "NotJunk", "NonJunk")

# Where file names cannot hold a colon, mail programs use another separator.
_INFO = re.compile(r"[:;!]2,(?=[A-Za-z]*$)")
_HEADER_BYTES = 1 << 16
_VERDICT = b"\nX-Spamnb-Verdict:"
_RECEIVED = b"\nReceived:"
# By their bit in X-Mozilla-Status and X-Mozilla-Status2 together.
_MOZILLA_LETTERS = {1: "S", 2: "R", 4: "F", 8: "T", 1 << 21: "T"}
_STATUS_LETTERS = {b"A": "R", b"F": "F", b"D": "T", b"T": "D"}  # of X-Status
_APPLE_LETTERS = {1: "S", 2: "T", 4: "R", 16: "F", 64: "D"}  # by their bit
_APPLE_JUNK, _APPLE_NOT_JUNK = 1 << 24, 1 << 25


class Flags(NamedTuple):
    seen: bool | None = None  # None where the mailbox does not say
    answered: bool = False
    flagged: bool = False
    deleted: bool = False
    draft: bool = False  # or a chat that Gmail kept: neither is mail that was sent or received
    junk: bool | None = None  # by a keyword, or by Gmail's label Spam
    sent: bool = False  # by Gmail's label
    unknown_labels: bool = False  # Gmail's labels are in a language whose word for Spam we lack


class FlagReader:
    """The flags of the messages that `read_source` yields for one source, given in that order."""

    def __init__(self, source: str) -> None:
        self._is_maildir = source != "-" and is_maildir(source)
        self._letters = maildir_keywords(Path(source)) if self._is_maildir else {}
        self._keywords: dict[str, frozenset[str]] = {}  # of the mbox that is being read

    def flags(self, origin: str, raw: bytes) -> Flags:
        if self._is_maildir:
            stored = maildir_flags(name_and_letters(origin)[1], self._letters)
        elif origin.endswith(".emlx"):
            stored = emlx_flags(origin)
        elif raw.startswith(b"From "):
            path, _, number = origin.rpartition(":")
            if number == "1":
                self._keywords = {path: mbox_keywords(raw)}
            return mbox_flags(raw, self._keywords.get(path, ()))
        else:
            stored = Flags()
        return _combined(stored, _flags_above_received(_header(raw)))


def junk_keyword(keywords: Iterable[str]) -> bool | None:
    """Keywords that contradict each other say nothing (RFC 9051, section 2.3.2).

    >>> junk_keyword(["$junk"]), junk_keyword(["NonJunk", "x"]), junk_keyword(["Junk", "$NotJunk"])
    (True, False, None)
    """
    given = {keyword.lower() for keyword in keywords}
    junk, not_junk = (
        any(keyword.lower() in given for keyword in each)
        for each in (JUNK_KEYWORDS, NOT_JUNK_KEYWORDS)
    )
    return junk if junk != not_junk else None


def name_and_letters(path: str) -> tuple[str, str]:
    """The part of a Maildir file's name that never changes, and the flags that follow it.

    >>> name_and_letters("Maildir/cur/1700000000.M1P2.host,S=99:2,RS")
    ('1700000000.M1P2.host,S=99', 'RS')
    """
    name, *letters = _INFO.split(path.rpartition("/")[2])
    return name, "".join(letters)


def maildir_keywords(folder: Path) -> dict[str, str]:
    """The keyword for each lower-case letter in a file name, from the folder's dovecot-keywords."""
    try:
        lines = (folder / "dovecot-keywords").read_text(errors="replace")
    except FileNotFoundError:
        return {}
    found = re.findall(r"(?m)^(\d\d?) (\S+)", lines)
    return {chr(ord("a") + int(number)): keyword for number, keyword in found}


def maildir_flags(letters: str, keywords: Mapping[str, str]) -> Flags:
    """
    >>> maildir_flags("Sb", {"a": "work", "b": "$Junk"}).junk
    True
    """
    junk = junk_keyword(keywords.get(letter, "") for letter in letters) if keywords else None
    return _from_letters(letters, junk)


def eml_flags(path: str) -> Flags:
    """Thunderbird's variant of Maildir keeps flags in the header. An unreadable file has none."""
    try:
        with Path(path).open("rb") as file:
            return _flags_above_received(_header(file.read(_HEADER_BYTES))) or Flags(seen=False)
    except OSError:
        return Flags()


def emlx_flags(path: str) -> Flags:
    """From the property list that follows a message of Apple Mail. An unreadable file has none.

    `junk` is never False, since Apple Mail sets its not-junk bit on ordinary mail, unasked.
    """
    try:
        with Path(path).open("rb") as file:
            file.seek(int(file.readline(20)), os.SEEK_CUR)
            properties = file.read(_HEADER_BYTES)
    except (OSError, ValueError):
        return Flags()
    if not (found := re.search(rb"<key>flags</key>\s*<integer>(-?\d{1,20})<", properties)):
        return Flags()
    bits = int(found[1])
    junk = bits & (_APPLE_JUNK | _APPLE_NOT_JUNK) == _APPLE_JUNK
    return _from_letters(_letters(bits, _APPLE_LETTERS), junk or None)


def mbox_keywords(first: bytes) -> frozenset[str]:
    """The keywords in use, which Dovecot and UW IMAP list in the first message of an mbox."""
    header = _header(first)
    own = header[_below_verdict(header) :]
    return frozenset(_words(_value(own, b"X-IMAPbase") or _value(own, b"X-IMAP"))[2:])


def mbox_flags(raw: bytes, keywords: Container[str] = ()) -> Flags:
    r"""Google Takeout's labels and Thunderbird's flags, or else those of mutt and Dovecot.

    A field that came with the message may be forged. Takeout and Thunderbird write theirs above
    the first Received field, where no sender can. The others write below the verdict that was
    added on delivery, if any was, so there a keyword counts only if it is among `mbox_keywords`.

    >>> mbox_flags(b"From \r\nX-Mozilla-Status: 0009\r\nX-Status: F\r\n\r\n").deleted
    True
    """
    header = _header(raw)
    if flags := _flags_above_received(header):
        return flags
    if is_server_placeholder(raw):
        return Flags(deleted=True)
    start = _below_verdict(header)
    own = header[start:]
    given = _words(_value(header.partition(_RECEIVED)[0][start:], b"X-Keywords")) or [
        keyword for keyword in _words(_value(own, b"X-Keywords")) if keyword in keywords
    ]
    status, more = _value(own, b"Status"), _value(own, b"X-Status") or b""
    letters = "".join(each for letter, each in _STATUS_LETTERS.items() if letter in more)
    flags = _from_letters(letters, junk_keyword(given) if given else None)
    return flags._replace(seen=None if status is None else b"R" in status)


def is_server_placeholder(raw: bytes) -> bool:
    """Whether this is the placeholder in which an IMAP server or Alpine keeps an mbox's state."""
    field = b"\nX-IMAP: "
    return field in raw[:1000] and field in _header(raw).partition(_RECEIVED)[0]


def _header(raw: bytes) -> bytes:
    """The header, with a line feed before every field."""
    start = raw[:_HEADER_BYTES]
    if b"\n" not in start:
        start = start.replace(b"\r", b"\n")
    return b"\n" + start[: header_end(start)]


def _below_verdict(header: bytes) -> int:
    return max(header.rfind(_VERDICT), 0)


def _flags_above_received(header: bytes) -> Flags | None:
    """Thunderbird's flags, Gmail's, or both if an export has been opened in Thunderbird."""
    top = header.partition(_RECEIVED)[0]
    thunderbird, gmail = _thunderbird_flags(top), _gmail_flags(top)
    return _combined(thunderbird, gmail) if thunderbird else gmail


def _thunderbird_flags(top: bytes) -> Flags | None:
    if b"\nX-Mozilla-" not in top:
        return None
    bits = 0
    for name in (b"X-Mozilla-Status", b"X-Mozilla-Status2"):
        if digits := re.match(rb"[\dA-Fa-f]{4,8}", _value(top, name) or b""):
            bits |= int(digits[0], 16)
    junk = junk_keyword(_words(_value(top, b"X-Mozilla-Keys")))
    return _from_letters(_letters(bits, _MOZILLA_LETTERS), junk)


def _gmail_flags(top: bytes) -> Flags | None:
    if (field := _value(top, b"X-Gmail-Labels")) is None and b"\nX-GM-THRID:" not in top:
        return None
    from spamnb.mail.sources.gmail import system_labels

    if (labels := system_labels(field or b"")) is None:
        return Flags(unknown_labels=True)
    return Flags(
        seen="unread" not in labels,
        flagged="starred" in labels,
        deleted="trash" in labels,
        draft=bool({"draft", "chat"} & labels),
        junk="spam" in labels or None,
        sent="sent" in labels,
    )


def _combined(newer: Flags, older: Flags | None) -> Flags:
    """The flags of a message's present store, and those that it was imported with."""
    if older is None:
        return newer
    return Flags(
        seen=older.seen if newer.seen is None else newer.seen,
        answered=newer.answered or older.answered,
        flagged=newer.flagged or older.flagged,
        deleted=newer.deleted or older.deleted,
        draft=newer.draft or older.draft,
        junk=older.junk if newer.junk is None else newer.junk,
        sent=older.sent,
        unknown_labels=older.unknown_labels,
    )


def _letters(bits: int, by_bit: Mapping[int, str]) -> str:
    return "".join(letter for bit, letter in by_bit.items() if bits & bit)


@lru_cache(maxsize=256)
def _from_letters(letters: str, junk: bool | None) -> Flags:
    seen, answered, flagged, deleted, draft = (letter in letters for letter in "SRFTD")
    return Flags(seen, answered, flagged, deleted, draft, junk)


def _words(value: bytes | None) -> list[str]:
    return value.decode("latin-1").replace(",", " ").split() if value else []


def _value(header: bytes, name: bytes) -> bytes | None:
    if (start := header.find(b"\n%b:" % name)) < 0:
        return None
    value = re.match(rb".*(?:\n[ \t].*)*", header[start + len(name) + 2 :])
    return b" ".join(value[0].split()) if value else b""
