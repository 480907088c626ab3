"""What a mail program has noted of a message: in a Maildir name, an mbox header or a keyword."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from spamnb.mail.stamping import header_end

# $Junk and $NotJunk are in RFC 9051. Thunderbird writes Junk and NonJunk, and Apple Mail NotJunk.
JUNK_KEYWORDS = ("$Junk", "Junk")
NOT_JUNK_KEYWORDS = ("$NotJunk", "NotJunk", "NonJunk")

# Where a file's name may hold no colon, mail programs put another sign.
_INFO = re.compile(r"[:;!]2,(?=[A-Za-z]*$)")
_HEADER_BYTES = 1 << 16
_VERDICT = b"\nX-Spamnb-Verdict:"
_MOZILLA_LETTERS = {1: "S", 2: "R", 4: "F", 8: "T"}  # by their bit
_STATUS_LETTERS = {b"A": "R", b"F": "F", b"D": "T", b"T": "D"}  # of X-Status
_APPLE_LETTERS = {1: "S", 2: "T", 4: "R", 16: "F", 64: "D"}  # by their bit
_APPLE_JUNK, _APPLE_NOT_JUNK = 1 << 24, 1 << 25


class Flags(NamedTuple):
    seen: bool | None = None  # None where the mailbox does not say
    answered: bool = False
    flagged: bool = False
    deleted: bool = False
    draft: bool = False
    junk: bool | None = None  # by a keyword, or by Gmail's label Spam
    sent: bool = False  # by Gmail's label


def junk_mark(keywords: Iterable[str]) -> bool | None:
    """Keywords that contradict each other say nothing (RFC 9051, section 2.3.2).

    >>> junk_mark(["$junk"]), junk_mark(["NonJunk", "work"]), junk_mark(["Junk", "$NotJunk"])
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
    """What each small letter in a name stands for, by Dovecot's list for that folder."""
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
    junk = junk_mark(keywords.get(letter, "") for letter in letters) if keywords else None
    return _of_letters(letters, junk)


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
    return _of_letters(_letters(bits, _APPLE_LETTERS), junk or None)


def mbox_flags(raw: bytes) -> Flags:
    r"""Google Takeout's labels, or Thunderbird's flags, or else those of mutt and Dovecot.

    A field that came with the message may be forged. Takeout and Thunderbird write theirs above
    the first Received field, and the others below the verdict that was added on delivery.

    >>> mbox_flags(b"From \r\nX-Mozilla-Status: 0009\r\nX-Status: F\r\n\r\n").deleted
    True
    """
    header = raw[: header_end(raw[:_HEADER_BYTES])]
    top = header.partition(b"\nReceived:")[0]
    if b"\nX-GM-THRID:" in top and (labels := _value(top, b"X-Gmail-Labels")) is not None:
        return _of_gmail_labels(labels)
    if bits := re.match(rb"[\dA-Fa-f]{4}", _value(top, b"X-Mozilla-Status") or b""):
        letters = _letters(int(bits[0], 16), _MOZILLA_LETTERS)
        return _of_letters(letters, _junk_mark_in(top, b"X-Mozilla-Keys"))
    own = header[max(header.rfind(_VERDICT), 0) :]
    status, more = _value(own, b"Status"), _value(own, b"X-Status") or b""
    letters = "".join(each for letter, each in _STATUS_LETTERS.items() if letter in more)
    flags = _of_letters(letters, _junk_mark_in(own, b"X-Keywords"))
    return flags._replace(seen=None if status is None else b"R" in status)


def _of_gmail_labels(field: bytes) -> Flags:
    labels = {label.strip() for label in field.decode(errors="replace").lower().split(",")}
    return Flags(
        seen="unread" not in labels,
        flagged="starred" in labels,
        deleted="trash" in labels,
        draft=bool({"draft", "drafts"} & labels),
        junk="spam" in labels or None,
        sent="sent" in labels,
    )


def _letters(bits: int, by_bit: Mapping[int, str]) -> str:
    return "".join(letter for bit, letter in by_bit.items() if bits & bit)


@lru_cache(maxsize=256)
def _of_letters(letters: str, junk: bool | None) -> Flags:
    """From Maildir's letters."""
    seen, answered, flagged, deleted, draft = (letter in letters for letter in "SRFTD")
    return Flags(seen, answered, flagged, deleted, draft, junk)


def _junk_mark_in(header: bytes, name: bytes) -> bool | None:
    keywords = (_value(header, name) or b"").decode("latin-1")
    return junk_mark(keywords.replace(",", " ").split()) if keywords else None


def _value(header: bytes, name: bytes) -> bytes | None:
    if (start := header.find(b"\n%b:" % name)) < 0:
        return None
    value = re.match(rb".*(?:\n[ \t].*)*", header[start + len(name) + 2 :])
    return b" ".join(value[0].split()) if value else b""


def is_deleted(origin: str, raw: bytes) -> bool:
    """Whether a message only awaits removal, as one that was moved to Junk may for weeks."""
    if maildir_flags(name_and_letters(origin)[1], {}).deleted:
        return True
    return raw.startswith(b"From ") and mbox_flags(raw).deleted
