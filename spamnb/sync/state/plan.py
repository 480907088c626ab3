"""Which folders sync follows, and a summary of its last run. The field names are stored keys."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.sync.folders.purposes import is_inbox_name

Role = Literal["ham", "spam", "sent"]

DAY = 86_400
BY_USER = "you left it out"
MOSTLY_SPAM = "it mostly reads as spam"


@dataclass
class FollowedFolder:
    role: Role
    token: str | None = None  # its change token at the last run that read it without error
    known: bool = False  # whether its first scan is complete
    copies: int = 0  # how many of the stored rows of copies belong to this folder
    newest: int | None = None  # its greatest key when the user named it, if keys increase
    is_inbox: bool = False  # by its name or its place in an account
    account: str = ""  # the account that it was found in; empty if the user named it
    is_vetted: bool = True  # false until a discovered folder is checked not to hold spam


@dataclass
class SyncPlan:
    folders: dict[str, FollowedFolder] = field(default_factory=dict)  # by source
    accounts: list[str] = field(default_factory=list)  # those whose folders are all followed
    left_out: dict[str, str] = field(default_factory=dict)  # by source: why
    paused: dict[str, float] = field(default_factory=dict)  # until when, by throttled account
    wait: float = 7 * DAY  # --wait, in seconds
    waiting: int = 0  # how many messages have not yet waited for `wait`
    oldest: int = 0  # when the earliest of their waits began
    in_both: int = 0  # messages in both a ham and a spam folder
    filing: dict[str, bool] = field(default_factory=dict)  # by account: whether to file spam
    filed: list[str] = field(default_factory=list)  # the inboxes that the last run filed from
    sorting: list[str] = field(default_factory=list)  # the accounts whose ham every run sorts
    sorted_accounts: list[str] = field(default_factory=list)  # whose new mail sorting has all seen
    last_run: int = 0  # when the last run that had work to do began
    last_correction: int = 0
    is_upgraded: bool = False  # from format 1, and the upgrade notice is yet to be shown

    def inboxes(self) -> list[str]:
        """The folders that new mail arrives in. If none is called so, the first --ham folder."""
        ham = [source for source, each in self.folders.items() if each.role == "ham"]
        named = [source for source in ham if not self.folders[source].account]
        return [source for source in ham if self.folders[source].is_inbox] or named[:1]

    def account_of(self, source: str) -> str:
        """The IMAP account or followed tree that a folder is in, or else the folder itself."""
        if is_imap(source):
            return str(ImapUrl.parse(source).account)
        return next((each for each in self.accounts if is_within(source, each)), source)

    def all_accounts(self) -> list[str]:
        return [*dict.fromkeys([*self.accounts, *map(self.account_of, self.folders)])]


def is_within(folder: str, account: str) -> bool:
    return folder == account or folder.startswith(account.rstrip("/") + "/")


def looks_like_inbox(source: str) -> bool:
    if is_imap(source):
        return ImapUrl.parse(source).folder == "INBOX"
    path = Path(source)
    return is_inbox_name(path.name.removesuffix(".mbox")) or path.name.lower().endswith("maildir")
