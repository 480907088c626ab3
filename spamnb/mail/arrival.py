"""When messages arrived, for putting several mailboxes into one order."""

import re
import time
from collections.abc import Sequence
from email.utils import mktime_tz, parsedate_tz

_EARLIEST = 315_532_800  # 1980: an unset clock says 1970
_DAY = 86_400
_HEADER_BYTES = 1 << 17
_FIELD = re.compile(r"^(received|date):(.*(?:\n[ \t].*)*)", re.IGNORECASE | re.MULTILINE)


def arrival_time(raw: bytes) -> float | None:
    r"""Seconds since 1970 by the newest Received field, else by Date; None if neither is credible.

    The newest is the topmost, which the user's own server wrote. The sender wrote the others.

    >>> arrival_time(b"Date: Sun, 9 Sep 2001 01:46:40 +0000\n\n")
    1000000000
    """
    start = raw[:_HEADER_BYTES].decode("latin-1").replace("\r\n", "\n").replace("\r", "\n")
    fields = _FIELD.findall(("\n" + start).partition("\n\n")[0])
    for _, value in sorted(fields, key=lambda field: field[0].lower() == "date"):
        if seconds := parse_date(value.rpartition(";")[2]):
            return seconds
    return None


def parse_date(date: str) -> int | None:
    """Seconds since 1970, or None if the date is not credible."""
    try:
        seconds = mktime_tz(parts) if (parts := parsedate_tz(date)) else 0
    except (ValueError, OverflowError, IndexError):
        return None
    return seconds if _EARLIEST <= seconds <= time.time() + _DAY else None


def arrival_order(mailboxes: Sequence[Sequence[float | None]]) -> list[int]:
    """Sort messages by each mailbox's times. Return indices into the concatenated mailboxes.

    A message without a time follows the one before it. A mailbox without any is spread evenly
    among the rest, and equal times are interleaved, so that no mailbox comes as one lump.

    >>> arrival_order([[10, None, 30], [20]])
    [0, 1, 3, 2]
    """
    known = sorted(when for times in mailboxes for when in times if when is not None) or [0]
    keys = []
    for times in mailboxes:
        latest = None
        for position, when in enumerate(times):
            share = (position + 0.5) / len(times)
            latest = latest if when is None else when
            keys.append((known[int(share * len(known))] if latest is None else latest, share))
    return sorted(range(len(keys)), key=keys.__getitem__)
