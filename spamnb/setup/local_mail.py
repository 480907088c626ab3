"""Finding the mail in a home directory: Maildirs, and the accounts of Thunderbird's profiles."""

import configparser
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from spamnb.errors import InputError
from spamnb.mail.sources.imap.url import PORT, STARTTLS_PORT, ImapUrl
from spamnb.sync.folders.discovery import folders_under
from spamnb.sync.folders.purposes import purposes_of

_TREES = ("Maildir", ".maildir", "Mail", "mail", ".mail", ".local/share/mail")
_THUNDERBIRD = (
    ".thunderbird",
    "snap/thunderbird/common/.thunderbird",
    ".var/app/org.mozilla.Thunderbird/.thunderbird",
    "Library/Thunderbird",
)
_SERVER_PREF = re.compile(r'^user_pref\("mail\.server\.(\w+)\.(\w+)", (.*)\);$', re.MULTILINE)
_IMPLICIT_TLS = 3  # of socketType


def find_mail(home: Path) -> dict[str, str]:
    """Sources that could be followed, each with a word on where it was found."""
    found = {}
    for tree in (home / name for name in _TREES):
        if _has_inbox(tree):
            found[str(tree.resolve())] = "on disk"
    for profile in _profiles(home):
        # Not its copies of IMAP folders: their flags are out of date, and nothing can be filed.
        found |= dict.fromkeys(_imap_accounts(profile), "in Thunderbird")
        if _has_inbox(profile / "Mail"):
            found[str((profile / "Mail").resolve())] = "Thunderbird's local folders"
    return found


def _has_inbox(tree: Path) -> bool:
    try:
        return "inbox" in purposes_of(folders_under(tree, depth=2)).values()
    except OSError:
        return False


def _profiles(home: Path) -> Iterator[Path]:
    for root in (home / name for name in _THUNDERBIRD):
        index = configparser.ConfigParser(interpolation=None)
        with suppress(configparser.Error, UnicodeError):
            index.read(root / "profiles.ini", encoding="utf-8")
        yield from (root / section["Path"] for section in index.values() if "Path" in section)


def _imap_accounts(profile: Path) -> Iterator[str]:
    servers: dict[str, dict[str, Any]] = defaultdict(dict)
    with suppress(OSError):
        prefs = (profile / "prefs.js").read_text(encoding="utf-8", errors="replace")
        for server, name, value in _SERVER_PREF.findall(prefs):
            with suppress(ValueError):
                servers[server][name] = json.loads(value)
    for server in servers.values():
        # Older versions kept the first names, and put a changed one beside it.
        host = server.get("realhostname") or server.get("hostname")
        user = server.get("realuserName") or server.get("userName")
        if server.get("type") == "imap" and host and user:
            starttls = server.get("socketType") != _IMPLICIT_TLS and server.get("port") != PORT
            port = server.get("port") or (STARTTLS_PORT if starttls else PORT)
            with suppress(InputError):
                yield str(ImapUrl.parse(str(ImapUrl(user, host, port, starttls=starttls))))
