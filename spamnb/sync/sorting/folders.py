"""Which folders an inbox's mail may be sorted into, and which hold mail that belongs in none."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from spamnb.errors import InputError
from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.sync.filing import levels_in_common
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.folders.purposes import FolderInfo, purposes_of
from spamnb.sync.view import FolderView

_ARCHIVE_NAMES = frozenset(
    "archive archives archived archiv archivo archivados arquivo arquivados archivio archief arkiv "
    "arkisto archiwum arşiv архив アーカイブ 归档 存档 封存 보관함".split()
)


class SortingFolders(NamedTuple):
    inbox: FolderView
    targets: list[FolderView]
    archives: list[FolderView]  # mail of every kind ends up there once it is dealt with
    junk: list[FolderView]

    @property
    def with_ham(self) -> list[FolderView]:
        return [self.inbox, *self.archives, *self.targets]


def sorting_folders(views: Sequence[FolderView], mailboxes: Mailboxes) -> list[SortingFolders]:
    """For each inbox that has folders to sort into, and whose account can all be read."""
    inboxes, found = [view for view in views if view.is_inbox], []
    for inbox in (inbox for inbox in inboxes if not inbox.failed):
        near = [view for view in views if not view.is_inbox and _belongs_with(view, inbox, inboxes)]
        if any(view.failed for view in near):  # its mail would go to the next best folder
            continue
        with inbox.recording_errors():
            reachable = [view for view in near if inbox.folder.can_move_to(view.folder)]
            own = _own_folders(inbox, reachable, mailboxes)
            archives = _archives(inbox, own, mailboxes)
            if targets := [view for view in own if view not in archives]:
                junk = [view for view in near if view.is_junk]
                found.append(SortingFolders(inbox, targets, archives, junk))
    if not found and not any(view.failed for view in views):
        raise InputError(
            "--sort needs an inbox and folders of your own, in one IMAP account or as Maildirs "
            "on one file system; name the whole account, as in `spamnb sync ACCOUNT --sort`"
        )
    return found


def _belongs_with(view: FolderView, inbox: FolderView, inboxes: Sequence[FolderView]) -> bool:
    """A tree on disk may hold several accounts, whose mail must not mix."""
    if is_imap(view.source) or is_imap(inbox.source):
        both = is_imap(view.source) and is_imap(inbox.source)
        return both and ImapUrl.parse(view.source).account == ImapUrl.parse(inbox.source).account
    levels = levels_in_common(view, inbox)
    is_beside = levels >= inbox.source.count("/") or not view.followed.account
    return is_beside and all(levels > levels_in_common(view, o) for o in inboxes if o is not inbox)


def _own_folders(
    inbox: FolderView, views: Sequence[FolderView], mailboxes: Mailboxes
) -> list[FolderView]:
    """Never Junk, Trash, Sent, Drafts or a view, even if it is followed as ham."""
    by_name = [FolderInfo(view.source, (Path(view.source).name,)) for view in views]
    purposes = purposes_of(by_name) | mailboxes.purposes_beside(inbox.source)[1]
    return [v for v in views if v.followed.role == "ham" and purposes[v.source] == "own"]


def _archives(
    inbox: FolderView, views: Sequence[FolderView], mailboxes: Mailboxes
) -> list[FolderView]:
    """Those with the special-use flag or a usual name, and the folders inside them."""
    if is_imap(inbox.source):
        listed = mailboxes.account(ImapUrl.parse(inbox.source)).folders()
        flagged = [each.path for each in listed if "archive" in each.attributes]
        names = {
            str(each.url): " ".join(each.path)
            + " archive" * any(each.path[: len(path)] == path for path in flagged)
            for each in listed
        }
    else:
        names = {
            view.source: " ".join(view.source.split("/")[levels_in_common(view, inbox) :])
            for view in views
        }
    words = {view: re.findall(r"[^\W\d_]+", names.get(view.source, "").lower()) for view in views}
    return [view for view in views if _ARCHIVE_NAMES.intersection(words[view])]
