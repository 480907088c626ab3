"""An IMAP folder, as a folder to follow."""

import hashlib
import time
from collections.abc import Collection, Iterator, Sequence

from spamnb.mail.sources.flags import Flags
from spamnb.mail.sources.imap import moving
from spamnb.mail.sources.imap.account import Account
from spamnb.mail.sources.imap.budget import daily_budget, recent_downloads
from spamnb.mail.sources.imap.errors import BudgetError
from spamnb.mail.sources.imap.flags import flags_by_uid, search_flags
from spamnb.mail.sources.imap.session import OpenFolder
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.sync.folders.folder import Folder, FolderEntry

_UID_BITS = 32
_RESERVE = 0.25  # the share of a day's budget that a backlog may not use, kept for new mail
_SEARCH_MARGIN = 100  # n moved messages are sought among the newest n plus this many


class ImapFolder:
    """A key is the folder's UIDVALIDITY and a UID, so all keys are new after a renumbering."""

    keys_increase = True

    def __init__(self, account: Account, url: ImapUrl) -> None:
        self.account, self.url = account, url
        self._opened: OpenFolder | None = None

    def change_token(self) -> str | None:
        if token := self.account.change_token(self.url):
            return token
        opened = self._open()
        flags = search_flags(self.account, opened)
        summary = opened.validity, opened.next_uid, opened.messages, flags
        return hashlib.sha256(str(summary).encode()).hexdigest() if opened.next_uid else None

    def listing(self) -> dict[int, Flags]:
        opened = self._opened = self.account.open(self.url)
        found = flags_by_uid(self.account, opened, self.account.search(opened, "ALL"))
        return {self._key(uid): flags for uid, flags in found.items()}

    def read(self, keys: Sequence[int], is_backlog: bool = False) -> Iterator[FolderEntry]:
        """The newest first, within the account's budget for a day."""
        account, allowed = self.account, daily_budget() * (1 - _RESERVE * is_backlog)
        account.budget = max(int(allowed) - recent_downloads(account.url), 0)
        try:
            for fetched in account.fetch_logged(self._open(), _uids(keys)[::-1]):
                yield FolderEntry(
                    self._key(fetched.uid), fetched.mail, fetched.arrived, time.time()
                )
        except BudgetError:
            account.failure = None  # smaller messages may still fit, and moving downloads nothing
            raise
        finally:
            account.budget = None

    def moved_in(self, since: float, arrivals: Collection[int]) -> list[int]:
        """A moved message gets a new UID, and keeps its time of arrival."""
        newest = self.account.search(self._open(), "UNDELETED")[-len(arrivals) - _SEARCH_MARGIN :]
        times = self.account.arrivals(self._open(), newest)
        return [self._key(uid) for uid, arrived in times.items() if int(arrived) in arrivals]

    def can_move_to(self, other: Folder) -> bool:
        same_account = isinstance(other, ImapFolder) and other.account is self.account
        return same_account and self.account.can_move()

    def move(self, keys: Sequence[int], other: Folder) -> None:
        assert isinstance(other, ImapFolder)
        moving.move(self.account, self._open(), _uids(keys), other.url)

    def _open(self) -> OpenFolder:
        self._opened = self._opened or self.account.open(self.url)
        return self._opened

    def _key(self, uid: int) -> int:
        return self._open().validity << _UID_BITS | uid


def _uids(keys: Sequence[int]) -> list[int]:
    return sorted(key % (1 << _UID_BITS) for key in keys)
