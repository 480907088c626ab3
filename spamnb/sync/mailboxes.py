"""Opening folders and listing accounts, on disk or over IMAP."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

from spamnb.errors import InputError
from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap.errors import LoginRefusedError, ThrottledError
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.sync.folder import Folder
from spamnb.sync.local import open_local
from spamnb.sync.roles import Listed, Use, uses_of
from spamnb.sync.trees import folders_under

if TYPE_CHECKING:
    from spamnb.mail.sources.imap.account import Account


class Mailboxes:
    """It keeps one connection for each IMAP account."""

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
        from spamnb.sync.remote import ImapFolder

        url = ImapUrl.parse(source)
        return ImapFolder(self.account(url), url)

    def account(self, url: ImapUrl) -> "Account":
        from spamnb.mail.sources.imap.account import Account

        return self._accounts.setdefault(url.account, Account(url))

    def uses_in(self, account: str) -> dict[str, Use]:
        """The folders of an IMAP account, a Maildir tree or a profile, and what each is for."""
        if not is_imap(account):
            return uses_of(folders_under(Path(account)))
        folders = self.account(ImapUrl.parse(account)).folders()
        return uses_of([Listed(str(each.url), each.path, each.attributes) for each in folders])

    def uses_beside(self, source: str) -> tuple[str, dict[str, Use]]:
        """The account that one folder is in, and its folders. On disk, those are its neighbours."""
        if is_imap(source):
            account = str(ImapUrl.parse(source).account)
            return account, self.uses_in(account)
        path = Path(source)
        if path.is_dir() and len(inside := self.uses_in(source)) > 1:
            return source, inside
        return str(path.parent), uses_of(folders_under(path.parent, depth=1))

    def resume(self, paused: dict[str, float]) -> None:
        """Before a run. A refused login is not tried again, nor a throttled account too soon."""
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
        running = {name: until for name, until in paused.items() if until > now}
        for url, account in self._accounts.items():
            if isinstance(account.failure, ThrottledError) and str(url) not in running:
                running[str(url)] = now + account.failure.seconds
        return running

    def is_refused(self, source: str) -> bool:
        return is_imap(source) and isinstance(
            self.account(ImapUrl.parse(source)).failure, LoginRefusedError
        )


def full_name(source: str) -> str:
    return str(ImapUrl.parse(source) if is_imap(source) else Path(source).resolve())
