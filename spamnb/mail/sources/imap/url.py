"""`imaps://USER@HOST[:PORT]/FOLDER`, perhaps with `/;UID=7` for one message (RFC 5092).

`imap://` is the same for a server that starts in the clear and is upgraded with STARTTLS.
"""

import re
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

from spamnb.errors import InputError

PORT, STARTTLS_PORT = 993, 143
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # and bytes that were not UTF-8
_URL = re.compile(
    r"imaps?://(?!.*;(?:auth|uidvalidity|section|partial)=)"  # the rest of RFC 5092
    r"(?P<user>[^/]+)@(?P<host>(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\da-f:.]+\])"
    r"(?::(?P<port>\d{1,5}))?"
    r"(?:/(?P<folder>.*?)(?:/;uid=(?P<uid>[1-9]\d{0,9}))?/?)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ImapUrl:
    user: str
    host: str
    port: int = PORT
    folder: str = ""
    uid: int | None = None
    starttls: bool = False

    @classmethod
    def parse(cls, url: str) -> "ImapUrl":
        """No error repeats the URL, since a faulty one may hold a password.

        >>> url = ImapUrl.parse("imaps://ann@example.org@Mail.Example.org/Junk%20E-mail")
        >>> url.user, url.host, url.port, url.folder
        ('ann@example.org', 'mail.example.org', 993, 'Junk E-mail')
        """
        starttls = url.lower().startswith("imap://")
        found = _URL.fullmatch(url)
        if not (found and is_valid_name(unquote(url)) and 0 < int(found["port"] or PORT) < 1 << 16):
            raise InputError("an IMAP folder is written imaps://USER@HOST[:PORT]/FOLDER")
        if ":" in found["user"]:
            raise InputError(
                "a password in a URL is visible to other users; take it out, and set "
                "SPAMNB_IMAP_PASSWORD or SPAMNB_IMAP_PASSWORD_COMMAND"
            )
        folder = unquote(found["folder"] or "")
        return cls(
            unquote(found["user"]),
            found["host"].lower().strip("[]"),
            int(found["port"] or _usual_port(starttls)),
            "INBOX" if folder.upper() == "INBOX" else folder,
            int(found["uid"]) if found["uid"] else None,
            starttls,
        )

    @property
    def account(self) -> "ImapUrl":
        return replace(self, folder="", uid=None)

    @property
    def server(self) -> tuple[str, int]:
        """A host's two usual ports are one server. Another port may be a bridge or a tunnel."""
        return self.host.rstrip("."), PORT if self.port == STARTTLS_PORT else self.port

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _usual_port(self.starttls) else f":{self.port}"
        folder = f"/{quote(self.folder, safe='/[]')}" if self.folder else ""
        folder = re.sub("/$", "%2F", folder)  # a bare one is not read as part of the name
        uid = f"/;UID={self.uid}" if self.uid else ""
        scheme = "imap" if self.starttls else "imaps"
        return f"{scheme}://{quote(self.user, safe='@+')}@{host}{port}{folder}{uid}"


def is_valid_name(text: str) -> bool:
    """Whether a URL may hold this text."""
    return not _CONTROL.search(text)


def _usual_port(starttls: bool) -> int:
    return STARTTLS_PORT if starttls else PORT
