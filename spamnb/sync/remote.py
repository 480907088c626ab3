"""An IMAP folder, as a folder to follow."""

import hashlib
import time
from collections.abc import Iterator, Sequence

from spamnb.mail.imap import Account, Opened
from spamnb.mail.imap_url import ImapUrl
from spamnb.sync.folder import Folder, Letter, Marks

_UID_BITS = 32


class ImapFolder:
    """A key is the folder's UIDVALIDITY and a UID, so all keys are new after a renumbering."""

    _opened: Opened

    def __init__(self, account: Account, url: ImapUrl) -> None:
        self.account, self.url = account, url

    def stamp(self) -> str | None:
        opened = self._opened = self.account.open(self.url)
        marked = [
            self.account.search(opened, flags) for flags in ("DELETED", "OR ANSWERED FLAGGED")
        ]
        self._endorsed = set(marked[1])
        state = (opened.validity, opened.next_uid, opened.messages, marked)
        return hashlib.sha256(str(state).encode()).hexdigest() if opened.next_uid else None

    def listing(self) -> dict[int, Marks]:
        unread = set(self.account.search(self._opened, "UNSEEN"))
        return {
            self._key(uid): Marks(uid in self._endorsed, uid in unread)
            for uid in self.account.search(self._opened, "UNDELETED")
        }

    def read(self, keys: Sequence[int]) -> Iterator[Letter]:
        for fetched in self.account.fetch(self._opened, _uids(keys)):
            yield Letter(self._key(fetched.uid), fetched.mail, fetched.arrived, time.time())

    def can_move_to(self, other: Folder) -> bool:
        same_account = isinstance(other, ImapFolder) and other.account is self.account
        return same_account and self.account.can("MOVE")

    def move(self, keys: Sequence[int], other: Folder) -> None:
        assert isinstance(other, ImapFolder)
        self.account.move(self._opened, _uids(keys), other.url)

    def _key(self, uid: int) -> int:
        return self._opened.validity << _UID_BITS | uid


def _uids(keys: Sequence[int]) -> list[int]:
    return sorted(key % (1 << _UID_BITS) for key in keys)
