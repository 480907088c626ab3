"""The daily download limit for an account, and a log of downloads that all commands share."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from spamnb.errors import InputError
from spamnb.mail.sources.imap.url import ImapUrl

# Gmail suspends IMAP at 2,500 MB a day, and the user's own mail programs count towards that.
DAILY_BUDGET = 750 * 10**6
BUDGET_VARIABLE = "SPAMNB_IMAP_DAILY_MB"

_DAY = 24 * 60 * 60


def daily_budget() -> int:
    """In bytes: from the environment, or the default."""
    if not (megabytes := os.environ.get(BUDGET_VARIABLE)):
        return DAILY_BUDGET
    if not (megabytes.isdecimal() and len(megabytes) < 16):
        raise InputError(f'{BUDGET_VARIABLE} takes a number such as 2000, not "{megabytes}"')
    return int(megabytes) * 10**6


def recent_downloads(account: ImapUrl) -> int:
    """The bytes that were logged in the last 24 hours. Older entries are removed."""
    total = 0
    for log in _log_folder(account).glob("*"):
        with suppress(OSError, ValueError):
            if time.time() - log.stat().st_mtime > _DAY:
                log.unlink()
            else:
                total += sum(map(int, log.read_text().split()))
    return total


def log_download(account: ImapUrl, size: int) -> None:
    """Append to the hour's file, which several processes can do at once."""
    folder = _log_folder(account)
    with suppress(OSError):  # with nowhere to write, each folder still has to fit the budget
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / time.strftime("%Y%m%d%H", time.gmtime())).open("a") as log:
            log.write(f"{size}\n")


def _log_folder(account: ImapUrl) -> Path:
    name = hashlib.sha256(f"{account.user.lower()}@{account.host}".encode()).hexdigest()[:16]
    return user_state_path("spamnb") / "imap-downloads" / name
