"""Which folders sync follows, and as what."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.sync.roles import is_inbox_name

Role = Literal["ham", "spam", "sent"]

DAY = 86_400
BY_USER = "you left it out"
MOSTLY_SPAM = "it mostly reads as spam"


@dataclass
class Followed:
    role: Role
    token: str | None = None  # the folder's, when it was last gone through without a hitch
    known: bool = False  # whether it has been gone through at all
    copies: int = 0  # its rows in the progress
    newest: int | None = None  # its greatest key when it was named, where keys rise
    is_inbox: bool = False  # by its name or its place in an account
    account: str = ""  # in which it was found, unless the user named the folder itself
    is_vetted: bool = True  # false until a folder that was found is seen not to hold spam


@dataclass
class Plan:
    folders: dict[str, Followed] = field(default_factory=dict)  # by source
    accounts: list[str] = field(default_factory=list)  # of which all folders are followed
    left_out: dict[str, str] = field(default_factory=dict)  # by source: why
    paused: dict[str, float] = field(default_factory=dict)  # until when, by throttled account
    wait: float = 7 * DAY
    waiting: int = 0  # messages
    oldest: int = 0  # since when the first of them waits
    in_both: int = 0
    filed: bool = False  # whether --move has seen all that waits
    last_run: int = 0  # the start of the last run that went through the folders
    last_correction: int = 0
    is_upgraded: bool = False  # it is from format 1, and the user has not been told what is new

    def inboxes(self) -> list[str]:
        """The folders that new mail arrives in. Failing a name that says so, the first ham one."""
        ham = [source for source, each in self.folders.items() if each.role == "ham"]
        named = [source for source in ham if not self.folders[source].account]
        return [source for source in ham if self.folders[source].is_inbox] or named[:1]


def looks_like_inbox(source: str) -> bool:
    if is_imap(source):
        return ImapUrl.parse(source).folder == "INBOX"
    path = Path(source)
    return is_inbox_name(path.name.removesuffix(".mbox")) or path.name.lower().endswith("maildir")
