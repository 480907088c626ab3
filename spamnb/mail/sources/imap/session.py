"""One connection to an IMAP account: reconnecting, and stopping after a refusal or throttling."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self, TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, IMAPClientReadOnlyError

from spamnb.errors import InputError
from spamnb.mail.sources.imap.errors import BudgetError, ThrottledError
from spamnb.mail.sources.imap.login import disconnect, log_in
from spamnb.mail.sources.imap.replies import ReplyMonitor
from spamnb.mail.sources.imap.url import ImapUrl

Result = TypeVar("Result")

_RETRY_DELAYS = (0, 0.2, 2)  # seconds before each try


@dataclass(frozen=True)
class OpenFolder:
    """A folder as it was when it was opened. Its UIDs hold for as long as `validity` does."""

    url: ImapUrl
    validity: int
    next_uid: int
    messages: int


class RefusedError(InputError):
    """The server answered NO or BAD to one command, and others may still work."""

    def __init__(self, message: str, reply: str = "") -> None:
        super().__init__(message)
        self.reply = reply


class Session:
    """The connection is made when it is needed, and again when it has dropped."""

    def __init__(self, url: ImapUrl) -> None:
        self.url = url.account
        # While this is set nothing is sent, since retrying might get the account locked.
        self.failure: InputError | None = None
        self.budget: int | None = None  # bytes of messages that may still be fetched
        self.downloaded = 0
        self.can_delete = False  # in the selected folder
        self._client: IMAPClient | None = None
        self._monitor: ReplyMonitor | None = None
        self._selected: tuple[OpenFolder, bool] | None = None  # and whether for writing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._client:
            disconnect(self._client)
        self._client = self._monitor = self._selected = None

    def can(self, capability: str) -> bool:
        return self.run(lambda client: client.has_capability(capability))

    def open(self, url: ImapUrl) -> OpenFolder:
        return self.run(lambda client: self._select(client, url, writing=False))

    def run(self, command: Callable[[IMAPClient], Result], retry: bool = True) -> Result:
        """Run a command. With `retry`, it is sent again if the connection drops."""
        if self.failure:
            raise self.failure.with_traceback(None)
        for pause in _RETRY_DELAYS if retry else _RETRY_DELAYS[:1]:
            time.sleep(pause)
            try:
                result = command(self._connected())
            except (IMAPClientError, OSError, ThrottledError) as error:
                reason = self._why_dropped(error)
                if isinstance(error, TimeoutError):
                    break
            else:
                self._record_throttling()  # Gmail carries out the command, and adds [THROTTLED]
                return result
        self._fail(
            InputError(f"the connection failed ({reason}); check the host, port and network")
        )

    def run_in(
        self,
        folder: OpenFolder,
        command: Callable[..., Any],
        *arguments: Any,
        writing: bool = False,
        retry: bool = True,
    ) -> Any:
        """Run a command with a folder selected."""

        def selecting(client: IMAPClient) -> Any:
            if self._selected != (folder, writing):
                if self._select(client, folder.url, writing).validity != folder.validity:
                    raise InputError("the server renumbered the folder meanwhile; run this again")
                self._selected = folder, writing
            return command(client, *arguments)

        return self.run(selecting, retry)

    def start_idling(self, url: ImapUrl) -> None:
        self.run_in(self.open(url), IMAPClient.idle)

    def finish_idling(self, seconds: float) -> None:
        """Return once the folder has changed, the time is over, or the connection has dropped."""
        assert self._client
        try:
            self._client.idle_check(seconds)
            self._client.idle_done()
        except (IMAPClientError, OSError, ThrottledError):
            self._record_throttling()
            self.close()
        else:
            self._record_throttling()

    def _connected(self) -> IMAPClient:
        if not self._client:
            try:
                self._client, self._monitor = log_in(self.url, self._count_download)
            except InputError as error:
                self.failure = error
                raise
        return self._client

    def _select(self, client: IMAPClient, url: ImapUrl, writing: bool) -> OpenFolder:
        self._selected = None
        state = client.select_folder(url.folder, readonly=not writing)
        counts = (state.get(name, 0) for name in (b"UIDVALIDITY", b"UIDNEXT", b"EXISTS"))
        opened = OpenFolder(replace(url, uid=None), *counts)
        self._selected = opened, writing
        permanent = state.get(b"PERMANENTFLAGS", [b"\\Deleted"])
        self.can_delete = b"\\deleted" in map(bytes.lower, permanent)
        return opened

    def _why_dropped(self, error: Exception) -> str:
        """Close a connection that has dropped, and say why. Any other error is raised."""
        refusal, bye = (self._monitor.refusal, self._monitor.bye) if self._monitor else ("", "")
        self._record_throttling()
        if self.failure:
            raise self.failure from None
        if isinstance(error, IMAPClientReadOnlyError):
            self.close()  # imaplib would refuse every further command
            raise RefusedError("the folder is read-only") from error
        if not (bye or isinstance(error, IMAPClientAbortError | OSError)):
            raise RefusedError(f"the server answered: {refusal or error}", refusal) from error
        self.close()
        return bye or getattr(error, "strerror", None) or str(error)

    def _record_throttling(self) -> None:
        if self._monitor and self._monitor.throttled:
            self.failure = self._monitor.throttled
            self.close()

    def _count_download(self, size: int) -> None:
        self.downloaded += size
        if self.budget is not None:
            self.budget = max(self.budget - size, 0)

    def _fits_budget(self, size: int) -> bool:
        return self.budget is None or size <= self.budget

    def _check_budget(self, size: int) -> None:
        if not self._fits_budget(size):
            self._fail(
                BudgetError("the day's download budget is spent; the rest can follow tomorrow")
            )

    def _fail(self, error: InputError) -> NoReturn:
        self.failure = error
        raise error
