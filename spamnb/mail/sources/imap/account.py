"""An IMAP account. Folders are opened with EXAMINE and read with PEEK, so no flag changes."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from imapclient import IMAPClient

from spamnb.batching import batched
from spamnb.errors import InputError
from spamnb.mail.mime import MAX_MESSAGE_BYTES
from spamnb.mail.sources.imap.budget import log_download
from spamnb.mail.sources.imap.folders import ListedFolder, list_folders
from spamnb.mail.sources.imap.session import OpenFolder, RefusedError, Session
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.mail.sources.messages import TOO_LARGE, RawMessage, Unreadable

_Fields = dict[bytes, Any]

_SEARCH_BATCH_SIZE = 50_000  # imaplib refuses a line of over a megabyte
BATCH_SIZE = 500  # their UIDs fit the 8 KB that RFC 7162 allows a command
_BATCH_BYTES = 8 << 20
# Halving a batch finds a damaged message after 10 refusals in a row. Many more than that, with no
# code for a damaged message, are more likely throttling with an unfamiliar wording.
_MAX_REFUSALS = 30
_MESSAGE_FAULT = re.compile(r"\[(CORRUPTION|EXPUNGEISSUED|PARSE|SERVERBUG|UNKNOWN-CTE)\]")
_STATE = (b"UIDVALIDITY", b"UIDNEXT", b"MESSAGES", b"HIGHESTMODSEQ")


@dataclass(frozen=True)
class Fetched:
    uid: int
    mail: RawMessage | Unreadable
    arrived: float  # INTERNALDATE, which a move keeps


class Account(Session):
    def folders(self) -> list[ListedFolder]:
        return self.run(lambda client: list_folders(client, self.url))

    def change_token(self, url: ImapUrl) -> str | None:
        """A value that changes with the folder's messages and flags, if the server has one."""

        def status(client: IMAPClient) -> _Fields:
            # STATUS is not for the selected folder (RFC 9051, 6.3.11), and CLOSE would expunge.
            if self._selected and self._selected[0].url.folder == url.folder:
                self._selected = None
                client.unselect_folder() if client.has_capability("UNSELECT") else client.noop()
            return client.folder_status(url.folder, _STATE)

        if not self.can("CONDSTORE"):
            return None
        try:
            found = self.run(status)
        except RefusedError:  # if the folder is at fault, opening it says so
            return None
        if not found.get(b"HIGHESTMODSEQ"):  # 0 for a folder that keeps none (RFC 7162)
            return None
        return " ".join(str(found.get(item)) for item in _STATE)

    def search(self, folder: OpenFolder, criteria: str) -> list[int]:
        """The UIDs that meet IMAP search criteria, in order."""
        uids: set[int] = set()
        # Last to first, since an expunge meanwhile moves the later messages towards the start.
        for first in reversed(range(1, folder.messages + 1, _SEARCH_BATCH_SIZE)):
            last = first + _SEARCH_BATCH_SIZE - 1
            span = f"{first}:{last if last < folder.messages else '*'}"
            keys = ["ALL" if span == "1:*" else span, *criteria.split()]  # "*" needs a message
            uids.update(self.run_in(folder, IMAPClient.search, keys))
        return sorted(uids)

    def arrivals(self, folder: OpenFolder, uids: Sequence[int]) -> dict[int, float]:
        """When each message arrived. No body is fetched."""
        dates = self._attribute(folder, uids, b"INTERNALDATE")
        return {uid: date.timestamp() for uid, date in dates.items()}

    def sizes(self, folder: OpenFolder, uids: Sequence[int]) -> dict[int, int]:
        return self._attribute(folder, uids, b"RFC822.SIZE")

    def fetch(self, folder: OpenFolder, uids: Sequence[int]) -> Iterator[Fetched]:
        """Yield these messages in this order, except those that have left the folder.

        At the first one that `budget` has no room for, raise `BudgetError`.
        """
        for some in batched(uids, BATCH_SIZE):
            sizes = self.sizes(folder, some)
            batch: dict[int, int] = {}
            total = 0
            for uid in some:
                size = sizes.get(uid, 0)
                too_large = size > MAX_MESSAGE_BYTES
                if too_large or total >= _BATCH_BYTES or not self._fits_budget(total + size):
                    yield from self._bodies(folder, batch)
                    batch, total = {}, 0
                if too_large:
                    yield Fetched(uid, Unreadable(str(replace(folder.url, uid=uid)), TOO_LARGE), 0)
                else:
                    batch[uid] = size
                    total += size
            yield from self._bodies(folder, batch)

    def fetch_logged(self, folder: OpenFolder, uids: Sequence[int]) -> Iterator[Fetched]:
        """`fetch`, that also adds to the shared log of downloads if there is a budget."""
        logged = self.downloaded
        for fetched in self.fetch(folder, uids):
            if self.budget is not None and self.downloaded > logged:
                log_download(self.url, self.downloaded - logged)
                logged = self.downloaded
            yield fetched

    def can_move(self) -> bool:
        return self.can("MOVE") or self.can("UIDPLUS")

    def _attribute(self, folder: OpenFolder, uids: Sequence[int], item: bytes) -> dict[int, Any]:
        return {
            uid: fields[item]
            for some in batched(uids, BATCH_SIZE)
            for uid, fields in self._fetch(
                folder, some, lambda client, part: client.fetch(part, [item])
            ).items()
            if fields.get(item)
        }

    def _bodies(self, folder: OpenFolder, sizes: dict[int, int]) -> Iterator[Fetched]:
        def download(client: IMAPClient, uids: Sequence[int]) -> Any:
            self._check_budget(sum(sizes[uid] for uid in uids))  # for each try
            return client.fetch(uids, ["INTERNALDATE", "BODY.PEEK[]"])

        answer = self._fetch(folder, list(sizes), download) if sizes else {}
        name = str(folder.url)
        for uid in sizes:
            origin, fields = f"{name}/;UID={uid}", answer.get(uid, {})
            raw, date = fields.get(b"BODY[]"), fields.get(b"INTERNALDATE")
            if raw and not raw.isspace():
                yield Fetched(
                    uid, RawMessage(origin, raw), date.timestamp() if date else time.time()
                )
            elif uid in answer and self._is_there(folder, uid):
                reason = "the server would not send it" if raw is None else "it is empty"
                yield Fetched(uid, Unreadable(origin, reason), 0)

    def _fetch(
        self,
        folder: OpenFolder,
        uids: Sequence[int],
        command: Callable[[IMAPClient, Sequence[int]], Any],
    ) -> dict[int, _Fields]:
        """Bisect a refused batch: one damaged or expunged message can fail it (RFC 2180)."""
        answer: dict[int, _Fields] = {}
        pending, refusals = [uids], 0
        while pending:
            some = pending.pop()
            try:
                answer |= self.run_in(folder, command, some)
                refusals = 0
            except RefusedError as error:
                if self._selected is None:  # it is the folder that was refused
                    raise
                refusals += not _MESSAGE_FAULT.match(error.reply)
                if refusals >= _MAX_REFUSALS:
                    raise InputError(
                        f"the server refuses every message ({error.reply}); try again later"
                    ) from error
                if half := len(some) // 2:
                    pending += [some[half:], some[:half]]
                else:
                    answer[some[0]] = {}
        return answer

    def _is_there(self, folder: OpenFolder, uid: int) -> bool:
        self.run_in(folder, IMAPClient.noop)  # at which the server catches up with expunges
        return uid in self.run_in(folder, IMAPClient.search, ["UID", uid])
