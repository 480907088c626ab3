"""An IMAP folder as a source of `train`, `classify` and the other commands that read it whole."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace

from spamnb.errors import InputError
from spamnb.mail.sources.imap.account import Account
from spamnb.mail.sources.imap.budget import BUDGET_VARIABLE, daily_budget, recent_downloads
from spamnb.mail.sources.imap.errors import BudgetError
from spamnb.mail.sources.imap.flags import flags_by_uid
from spamnb.mail.sources.imap.session import OpenFolder
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.mail.sources.messages import EmptySourceError, RawMessage, Unreadable

_GMAIL = "X-GM-EXT-1"  # the capability that identifies Gmail under any host name


def folder_url(source: str) -> ImapUrl:
    url = ImapUrl.parse(source)
    if not url.folder:
        raise InputError(f"{url} names no folder; write it like {url}/INBOX")
    return url


def check_folder(url: ImapUrl) -> None:
    with Account(url) as account:
        folder = account.open(url)
        if _has_budget(account):
            _check_size(account, folder, _uids(account, folder, url))


def read_folder(url: ImapUrl) -> Iterator[RawMessage | Unreadable]:
    """Yield a folder's messages, except those marked as deleted; or the one that the URL names."""
    with Account(url) as account:
        folder = account.open(url)
        if not (uids := _uids(account, folder, url)):
            raise EmptySourceError(
                "there is no such message" if url.uid else "it holds no messages"
            )
        if _has_budget(account):
            _check_size(account, folder, uids)
        flags = {} if url.uid else flags_by_uid(account, folder, uids)
        for fetched in account.fetch_logged(folder, uids):
            if isinstance(mail := fetched.mail, RawMessage):
                mail = replace(mail, flags=flags.get(fetched.uid))
            yield mail


def _uids(account: Account, folder: OpenFolder, url: ImapUrl) -> list[int]:
    return account.search(folder, f"UID {url.uid}" if url.uid else "UNDELETED")


def _has_budget(account: Account) -> bool:
    return bool(os.environ.get(BUDGET_VARIABLE)) or account.can(_GMAIL)


def _check_size(account: Account, folder: OpenFolder, uids: list[int]) -> None:
    """Set the budget. All must fit, since a second run would only fetch the same part again."""
    budget = daily_budget()
    account.budget = max(budget - recent_downloads(account.url), 0)
    if (size := sum(account.sizes(folder, uids).values())) > account.budget:
        raise BudgetError(
            f"it holds {math.ceil(size / 10**6)} MB, and {account.budget // 10**6} MB are left of "
            f"the day's download budget of {budget // 10**6} MB (Gmail suspends an account at "
            "2,500 MB); use `spamnb sync`, which goes on each day, or an export of the mail, "
            f"or set {BUDGET_VARIABLE}"
        )
