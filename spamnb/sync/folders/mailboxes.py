"""Opening folders and listing accounts, on disk or over IMAP."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

from spamnb.errors import InputError
from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap.errors import LoginRefusedError, ThrottledError
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.sync.folders.discovery import folders_under
from spamnb.sync.folders.folder import Folder
from spamnb.sync.folders.local import open_local
from spamnb.sync.folders.purposes import FolderInfo, Purpose, purposes_of

if TYPE_CHECKING:
    from spamnb.mail.sources.imap.account import Account


class Mailboxes:
    """Keeps one connection for each IMAP account, and when to leave an account alone."""

    def __init__(self) -> None:
        self._accounts: dict[ImapUrl, Account] = {}
        self._adopted: dict[ImapUrl, InputError] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for account in self._accounts.values():
            account.close()

    def open(self, source: str) -> Folder:
        if not is_imap(source):
            return open_local(source)
        from spamnb.sync.folders.imap import ImapFolder

        url = ImapUrl.parse(source)
        return ImapFolder(self.account(url), url)

    def account(self, url: ImapUrl) -> "Account":
        from spamnb.mail.sources.imap.account import Account

        return self._accounts.setdefault(url.account, Account(url))

    def purposes_in(self, account: str) -> dict[str, Purpose]:
        """The folders of an IMAP account, a Maildir tree or a profile, and what each is for."""
        if not is_imap(account):
            return purposes_of(folders_under(Path(account)))
        folders = self.account(ImapUrl.parse(account)).folders()
        return purposes_of(
            [FolderInfo(str(each.url), each.path, each.attributes) for each in folders]
        )

    def purposes_beside(self, source: str) -> tuple[str, dict[str, Purpose]]:
        """The account that one folder is in, and its folders. On disk, those are its siblings."""
        if is_imap(source):
            account = str(ImapUrl.parse(source).account)
            return account, self.purposes_in(account)
        path = Path(source)
        if path.is_dir() and len(inside := self.purposes_in(source)) > 1:
            return source, inside
        return str(path.parent), purposes_of(folders_under(path.parent, depth=1))

    def resume(self, paused: dict[str, float]) -> None:
        """Before a run: clear failures, except a refused login and throttling still in force."""
        for account in self._accounts.values():
            if not isinstance(account.failure, LoginRefusedError):
                account.failure = None
        for url, failure in self._adopted.items():
            self.account(url).failure = failure
        self._adopted.clear()
        for name, until in paused.items():
            if (seconds := until - time.time()) > 0:
                self.account(ImapUrl.parse(name)).failure = ThrottledError(
                    f"the server throttled this account; sync resumes in {seconds:.0f} s", seconds
                )

    def adopt_failure(self, other: "Account") -> None:
        """Have the next run respect a refusal or throttling that another connection has met."""
        if isinstance(other.failure, LoginRefusedError | ThrottledError):
            self._adopted[other.url] = other.failure

    def pauses(self, paused: dict[str, float]) -> dict[str, float]:
        """After a run: until when each throttled account is to be left alone."""
        now = time.time()
        pauses = {name: until for name, until in paused.items() if until > now}
        for url, account in self._accounts.items():
            if isinstance(account.failure, ThrottledError) and str(url) not in pauses:
                pauses[str(url)] = now + account.failure.seconds
        return pauses

    def is_refused(self, source: str) -> bool:
        failure = is_imap(source) and self.account(ImapUrl.parse(source)).failure
        return isinstance(failure, LoginRefusedError)


def full_name(source: str) -> str:
    return str(ImapUrl.parse(source) if is_imap(source) else Path(source).resolve())
