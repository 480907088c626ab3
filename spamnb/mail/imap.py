"""Reading IMAP folders. They are opened with EXAMINE and read with PEEK, so no flag changes."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamnb.errors import InputError
from spamnb.mail.imap_errors import BudgetError
from spamnb.mail.imap_folders import ListedFolder, list_folders
from spamnb.mail.imap_login import hang_up, log_in
from spamnb.mail.imap_url import ImapUrl
from spamnb.mail.mime import MAX_MESSAGE_BYTES
from spamnb.mail.sources import TOO_LARGE, EmptySourceError, Found, Unreadable

Result = TypeVar("Result")
_Fields = dict[bytes, Any]

_PAUSES = (0, 0.2, 2)  # seconds before each try
_SEARCHED_AT_ONCE = 50_000  # imaplib refuses a line of over a megabyte
_MESSAGES_AT_ONCE = 500  # their UIDs fit the 8 KB that RFC 7162 allows a command
_BYTES_AT_ONCE = 8 << 20
_STATE = (b"UIDVALIDITY", b"UIDNEXT", b"MESSAGES", b"HIGHESTMODSEQ")


@dataclass(frozen=True)
class Opened:
    """A folder as it was when it was opened. Its UIDs hold for as long as `validity` does."""

    url: ImapUrl
    validity: int
    next_uid: int
    messages: int


@dataclass(frozen=True)
class Fetched:
    uid: int
    mail: Found | Unreadable
    arrived: float  # INTERNALDATE, which a move keeps


class _RefusedError(InputError):
    """The server answered NO or BAD, and the connection is still good."""


class Account:
    """One connection. It is made when it is needed, and again when it has dropped."""

    def __init__(self, url: ImapUrl) -> None:
        self.url = url.account
        # Until it is cleared nothing is sent, since that might get the account locked.
        self.failure: InputError | Literal[""] | None = None
        self.budget: int | None = None  # bytes of messages that may still be fetched
        self.downloaded = 0
        self._client: IMAPClient | None = None
        self._selected: tuple[Opened, bool] | None = None  # and whether for writing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._client:
            hang_up(self._client)
        self._client = self._selected = None

    def special_folder(self, use: str) -> ImapUrl | None:
        """The folder with a special use (RFC 6154), such as "Junk", or else with its usual name."""
        name = self._trying(lambda client: client.find_special_folder(b"\\" + use.encode()))
        return replace(self.url, folder=name) if name else None

    def folders(self) -> list[ListedFolder]:
        return self._trying(lambda client: list_folders(client, self.url))

    def state(self, url: ImapUrl) -> str | None:
        """A value that changes with the folder's messages and flags, if the server has one."""

        def status(client: IMAPClient) -> _Fields:
            # On the selected folder, STATUS may be stale. CLOSE would expunge.
            if self._selected and self._selected[0].url.folder == url.folder:
                self._selected = None
                client.unselect_folder() if client.has_capability("UNSELECT") else client.noop()
            return client.folder_status(url.folder, _STATE)

        if not self.can("CONDSTORE"):
            return None
        found = self._trying(status)
        if not found.get(b"HIGHESTMODSEQ"):  # 0 for a folder that keeps none (RFC 7162)
            return None
        return " ".join(str(found.get(item)) for item in _STATE)

    def open(self, url: ImapUrl) -> Opened:
        return self._trying(lambda client: self._select(client, url, writing=False))

    def search(self, folder: Opened, criteria: str) -> list[int]:
        """The UIDs that meet IMAP search criteria, in order."""
        uids: set[int] = set()
        # Last to first, since an expunge meanwhile moves the later messages towards the start.
        for first in reversed(range(1, folder.messages + 1, _SEARCHED_AT_ONCE)):
            last = first + _SEARCHED_AT_ONCE - 1
            span = f"{first}:{last if last < folder.messages else '*'}"
            keys = ["ALL" if span == "1:*" else span, *criteria.split()]  # "*" needs a message
            uids.update(self._in(folder, IMAPClient.search, keys))
        return sorted(uids)

    def fetch(self, folder: Opened, uids: Sequence[int]) -> Iterator[Fetched]:
        """Yield these messages in this order, but for those that have left the folder."""
        for start in range(0, len(uids), _MESSAGES_AT_ONCE):
            some = uids[start : start + _MESSAGES_AT_ONCE]
            sizes = self._fetch(folder, some, "RFC822.SIZE")
            batch: list[int] = []
            room = _BYTES_AT_ONCE
            for uid in some:
                size = sizes.get(uid, {}).get(b"RFC822.SIZE") or 0
                over_budget = self.budget is not None and _BYTES_AT_ONCE - room + size > self.budget
                if size > MAX_MESSAGE_BYTES or over_budget:
                    yield from self._bodies(folder, batch)
                    batch, room = [], _BYTES_AT_ONCE
                if size > MAX_MESSAGE_BYTES:
                    yield Fetched(uid, Unreadable(str(replace(folder.url, uid=uid)), TOO_LARGE), 0)
                    continue
                if self.budget is not None and size > self.budget:
                    self.failure = BudgetError(
                        "the day's download budget is spent; the rest can follow tomorrow"
                    )
                    raise self.failure
                batch.append(uid)
                if (room := room - size) <= 0:
                    yield from self._bodies(folder, batch)
                    batch, room = [], _BYTES_AT_ONCE
            yield from self._bodies(folder, batch)

    def arrivals(self, folder: Opened, uids: Sequence[int]) -> dict[int, float]:
        """When each message arrived (INTERNALDATE). No body is fetched."""
        return {
            uid: date.timestamp()
            for start in range(0, len(uids), _MESSAGES_AT_ONCE)
            for uid, fields in self._fetch(
                folder, uids[start : start + _MESSAGES_AT_ONCE], "INTERNALDATE"
            ).items()
            if (date := fields.get(b"INTERNALDATE"))
        }

    def can_move(self) -> bool:
        return self.can("MOVE") or self.can("UIDPLUS")

    def can(self, capability: str) -> bool:
        return self._trying(lambda client: client.has_capability(capability))

    def move(self, folder: Opened, uids: Sequence[int], destination: ImapUrl) -> None:
        """MOVE (RFC 6851): the server never leaves a message in neither folder."""
        for start in range(0, len(uids), _MESSAGES_AT_ONCE):
            some = uids[start : start + _MESSAGES_AT_ONCE]
            self._in(folder, IMAPClient.move, some, destination.folder, writing=True)

    def start_idling(self, url: ImapUrl) -> None:
        self._in(self.open(url), IMAPClient.idle)

    def finish_idling(self, seconds: float) -> None:
        """Return once the folder has changed, the time is over, or the connection has dropped."""
        assert self._client
        try:
            self._client.idle_check(seconds)
            self._client.idle_done()
        except (IMAPClientError, OSError):
            self.close()

    def _bodies(self, folder: Opened, uids: list[int]) -> Iterator[Fetched]:
        answer = self._fetch(folder, uids, "INTERNALDATE", "BODY.PEEK[]")
        size = sum(len(fields.get(b"BODY[]") or b"") for fields in answer.values())
        self.downloaded += size
        if self.budget is not None:
            self.budget = max(self.budget - size, 0)
        name = str(folder.url)
        for uid in uids:
            origin, fields = f"{name}/;UID={uid}", answer.get(uid, {})
            raw, date = fields.get(b"BODY[]"), fields.get(b"INTERNALDATE")
            if raw and not raw.isspace():
                yield Fetched(uid, Found(origin, raw), date.timestamp() if date else time.time())
            elif uid in answer and self._is_there(folder, uid):
                reason = "the server would not send it" if raw is None else "it is empty"
                yield Fetched(uid, Unreadable(origin, reason), 0)

    def _fetch(self, folder: Opened, uids: Sequence[int], *items: str) -> dict[int, _Fields]:
        """A server may refuse them all for one that is damaged or has just gone (RFC 2180)."""
        try:
            return dict(self._in(folder, IMAPClient.fetch, uids, items))
        except _RefusedError:
            if len(uids) == 1:
                return {uids[0]: {}}
        half = len(uids) // 2
        return self._fetch(folder, uids[:half], *items) | self._fetch(folder, uids[half:], *items)

    def _is_there(self, folder: Opened, uid: int) -> bool:
        self._in(folder, IMAPClient.noop)  # at which the server catches up with expunges
        return uid in self._in(folder, IMAPClient.search, ["UID", uid])

    def _select(self, client: IMAPClient, url: ImapUrl, writing: bool) -> Opened:
        self._selected = None
        state = client.select_folder(url.folder, readonly=not writing)
        counts = (state.get(name, 0) for name in (b"UIDVALIDITY", b"UIDNEXT", b"EXISTS"))
        opened = Opened(replace(url, uid=None), *counts)
        self._selected = opened, writing
        return opened

    def _in(
        self, folder: Opened, command: Callable[..., Any], *arguments: Any, writing: bool = False
    ) -> Any:
        def run(client: IMAPClient) -> Any:
            if self._selected != (folder, writing):
                if self._select(client, folder.url, writing).validity != folder.validity:
                    raise InputError("the server renumbered the folder meanwhile; run this again")
                self._selected = folder, writing
            return command(client, *arguments)

        return self._trying(run)

    def _trying(self, work: Callable[[IMAPClient], Result]) -> Result:
        if self.failure:
            raise self.failure.with_traceback(None)
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                return work(self._connected())
            except (IMAPClientAbortError, OSError) as error:
                self.close()
                reason = getattr(error, "strerror", None) or error
                if isinstance(error, TimeoutError):
                    break
            except IMAPClientError as error:
                raise _RefusedError(f"the server answered: {error}") from error
        self.failure = InputError(
            f"the connection failed ({reason}); check the host, port and network"
        )
        raise self.failure

    def _connected(self) -> IMAPClient:
        try:
            self._client = self._client or log_in(self.url)
        except InputError as error:
            self.failure = error
            raise
        return self._client


def folder_url(source: str) -> ImapUrl:
    url = ImapUrl.parse(source)
    if not url.folder:
        raise InputError(f"{url} names no folder; write it like {url}/INBOX")
    return url


def check_folder(url: ImapUrl) -> None:
    with Account(url) as account:
        account.open(url)


def read_folder(url: ImapUrl) -> Iterator[Found | Unreadable]:
    """Yield a folder's messages, but for those marked as deleted; or the one that the URL names."""
    with Account(url) as account:
        folder = account.open(url)
        uids = account.search(folder, f"UID {url.uid}" if url.uid else "UNDELETED")
        if not uids:
            raise EmptySourceError(
                "there is no such message" if url.uid else "it holds no messages"
            )
        for fetched in account.fetch(folder, uids):
            yield fetched.mail
