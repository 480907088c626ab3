"""Reading a server's status replies, and telling those that mean "not now" from other refusals."""

import math
import re
from collections.abc import Callable

from imapclient import IMAPClient

from spamnb.mail.sources.imap.errors import BACKOFF_SECONDS, ThrottledError

MAX_BACKOFF_SECONDS = 24 * 60 * 60

# An untagged NO is only a warning (RFC 9051, 7.1.2).
_STATUS = re.compile(rb"(?:\w+ (?P<tagged>OK|NO|BAD)|\* BYE)\b ?(?P<text>.*)", re.IGNORECASE)
_THROTTLING = re.compile(
    r"^\[(UNAVAILABLE|LIMIT|INUSE)\]"  # RFC 9051, 7.1
    r"|request is throttled|^server unavailable"  # Microsoft 365 and Exchange
    r"|\[THROTTLED\]|exceeded .*bandwidth limit|too many simultaneous connections",  # Gmail
    re.IGNORECASE,
)
_TEMPORARY_AT_LOGIN = re.compile(
    r"^(?!\[AUTHENTICATIONFAILED\]).*(\[SERVERBUG\]|temporar|try again later)", re.IGNORECASE
)
_SUGGESTED_BACKOFF = re.compile(r"backoff time: *(\d{1,12}) *milliseconds", re.IGNORECASE)
_COPYING = re.compile(rb"\w+ UID (COPY|MOVE) ")


def is_throttling(reply: str) -> bool:
    return bool(_THROTTLING.search(reply))


def throttled(reply: str) -> ThrottledError:
    suggested = _SUGGESTED_BACKOFF.search(reply)
    seconds = min(int(suggested[1]) / 1000, MAX_BACKOFF_SECONDS) if suggested else BACKOFF_SECONDS
    return ThrottledError(
        f"the server is busy or is limiting this account ({reply}); "
        f"try again in {math.ceil(seconds / 60)} min",
        seconds,
    )


class ReplyMonitor:
    """Watches one connection, and lets nothing more be sent once the server is throttling it.

    imaplib drops the text of an OK, where Gmail puts [THROTTLED], and that of some BYEs.
    """

    def __init__(self, client: IMAPClient, secret: str, on_download: Callable[[int], None]) -> None:
        self.refusal = ""  # the text of the last command's NO or BAD
        self.bye = ""
        self.throttled: ThrottledError | None = None
        self._secret, self._on_download, self._copying = secret, on_download, False
        imap = self._imap = client._imap
        self._send, self._read, self._readline = imap.send, imap.read, imap.readline
        imap.send, imap.read, imap.readline = self.send, self.read, self.readline

    def send(self, data: bytes) -> None:
        if self.throttled:
            raise self.throttled
        if data.strip():  # a command's line end may be sent on its own
            self.refusal, self._copying = "", bool(_COPYING.match(data))
        self._send(data)

    def read(self, size: int) -> bytes:
        """imaplib reads only literals this way, which is how messages are sent."""
        self._on_download(size)
        return self._read(size)

    def readline(self) -> bytes:
        line = self._readline()
        if status := _STATUS.match(line):
            text = status["text"].decode(errors="replace").strip()
            self._record((status["tagged"] or b"BYE").upper(), text)
        return line

    def _record(self, status: bytes, text: str) -> None:
        logging_in = self._imap.state == "NONAUTH"
        shown = text.replace(self._secret, "...") if logging_in else text
        if status == b"OK":
            must_wait = "[THROTTLED]" in text
        else:
            must_wait = (
                is_throttling(text)
                # For a copy, it means that the mailbox is full. Otherwise it is Gmail's bandwidth.
                or (text.upper().startswith("[OVERQUOTA]") and not self._copying)
                or (logging_in and bool(_TEMPORARY_AT_LOGIN.search(text)))
            )
        if must_wait:
            self.throttled = throttled(shown)
        elif status == b"BYE":
            self.bye = shown
        elif status != b"OK":
            self.refusal = shown or status.decode()
