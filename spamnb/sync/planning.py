"""Adding the accounts and folders that a user names to the plan, and dropping them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from spamnb.errors import InputError
from spamnb.mail.sources import check_one_host, check_source, is_imap
from spamnb.mail.sources.folders import is_maildir, mail_files
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.mail.sources.messages import name_in_errors
from spamnb.sync.folders.mailboxes import Mailboxes, full_name
from spamnb.sync.folders.purposes import Purpose
from spamnb.sync.state.plan import (
    BY_USER,
    FollowedFolder,
    Role,
    SyncPlan,
    is_within,
    looks_like_inbox,
)

ROLES: dict[Purpose, Role] = {"inbox": "ham", "junk": "spam", "sent": "sent", "own": "ham"}
_REASONS: dict[Purpose, str] = {
    "suspect": "its name suggests spam",
    "trash": "deleted mail is neither ham nor spam",
    "drafts": "it holds mail that was not sent",
    "archive view": "it shows mail that is in other folders",
    "view": "it shows mail that is in other folders",
    "other": "it holds no mail",
}


def follow(
    plan: SyncPlan,
    mailboxes: Mailboxes,
    accounts: Sequence[str],
    named: Mapping[Role, Sequence[str]],
    dropped: Sequence[str],
) -> None:
    """Check and add accounts and folders, and drop others.

    An account that is named as ham is followed as a whole, unless some of its folders are followed
    already. That exception lets an old cron job keep its meaning.
    """
    # Drop followed sources first, as they may conflict with new ones; drop the others once added.
    later = [source for source in dropped if not drop(plan, full_name(source))]
    sources = [*accounts, *(source for each in named.values() for source in each)]
    check_one_host([*plan.accounts, *plan.folders, *sources])
    whole = [_checked_name(mailboxes, source) for source in accounts]
    for source in whole:
        if not is_account(mailboxes, source):
            raise InputError(f"{source} is one folder; name it with --ham, --spam or --sent")
    roles: dict[str, Role] = {}
    for role, sources_in_role in named.items():
        for source in (_checked_name(mailboxes, each) for each in sources_in_role):
            is_new = not any(is_within(folder, source) for folder in plan.folders)
            had_other_role = source in plan.folders and plan.folders[source].role != role
            may_be_whole = not had_other_role and (is_new or source in plan.accounts)
            if role == "ham" and may_be_whole and is_account(mailboxes, source):
                whole.append(source)
                continue
            source = _default_folder(mailboxes, source, role)
            if roles.setdefault(source, role) != role:
                raise InputError(f"{source} is named as both {roles[source]} and {role}")

    for source, role in roles.items():
        plan.left_out.pop(source, None)
        if source not in plan.folders or plan.folders[source].role != role:
            plan.folders[source] = FollowedFolder(role, is_inbox=looks_like_inbox(source))
        plan.folders[source].account, plan.folders[source].is_vetted = "", True
    plan.accounts = [*dict.fromkeys([*plan.accounts, *whole])]
    for account in whole:
        refresh(plan, mailboxes, account)
    _add_junk_and_sent(plan, mailboxes, [source for source in roles if roles[source] == "ham"])
    for source in map(full_name, later):
        if not drop(plan, source):
            raise InputError(f"{source} is not followed; `spamnb sync --list` shows what is")


def refresh(plan: SyncPlan, mailboxes: Mailboxes, account: str) -> list[str]:
    """Follow the folders that an account has gained, and return them. Drop those it has lost."""
    with name_in_errors(account):
        if not (purposes := mailboxes.purposes_in(account)):
            raise InputError("it holds no mail folders")
    for source, folder in list(plan.folders.items()):
        if folder.account == account and source not in purposes:
            del plan.folders[source]
    for source, reason in list(plan.left_out.items()):
        if reason != BY_USER and is_within(source, account) and source not in purposes:
            del plan.left_out[source]
    gained = [source for source in purposes if source not in plan.folders | plan.left_out]
    for source in sorted(gained, key=lambda source: [*ROLES, *_REASONS].index(purposes[source])):
        if (purpose := purposes[source]) in ROLES:
            plan.folders[source] = FollowedFolder(
                ROLES[purpose],
                is_inbox=purpose == "inbox",
                account=account,
                is_vetted=purpose != "own",
            )
        else:
            plan.left_out[source] = _REASONS[purpose]
    return gained


def drop(plan: SyncPlan, source: str) -> bool:
    """Stop following a folder or a whole account, if it is followed. What was learnt stays."""
    is_followed = source in plan.accounts
    is_whole = is_followed or (is_imap(source) and not ImapUrl.parse(source).folder)
    plan.accounts = [account for account in plan.accounts if account != source]
    for folder in [*plan.folders, *plan.left_out]:
        if is_within(folder, source) if is_whole else folder == source:
            is_followed = True
            plan.folders.pop(folder, None)
            plan.left_out.pop(folder, None)
            if any(is_within(folder, account) for account in plan.accounts):
                plan.left_out[folder] = BY_USER
    plan.filing = {each: plan.filing[each] for each in plan.all_accounts() if each in plan.filing}
    plan.sorting = [each for each in plan.all_accounts() if each in plan.sorting]
    return is_followed


def unfollowed(plan: SyncPlan, mailboxes: Mailboxes) -> dict[str, list[str]]:
    """By account: the folders that naming it would add."""
    more = {}
    for source in plan.inboxes():
        if not any(is_within(source, account) for account in plan.accounts):
            account, purposes = mailboxes.purposes_beside(source)
            others = [
                each for each in purposes if purposes[each] in ROLES and each not in plan.folders
            ]
            if others:
                more[account] = others
    return more


def lacking_junk(plan: SyncPlan) -> list[str]:
    """The accounts of which no folder is followed as spam."""
    junk = [source for source, folder in plan.folders.items() if folder.role == "spam"]
    inboxes = [ImapUrl.parse(source).account for source in plan.inboxes() if is_imap(source)]
    accounts = dict.fromkeys([*plan.accounts, *map(str, inboxes)])
    return [each for each in accounts if not any(is_within(source, each) for source in junk)]


def _add_junk_and_sent(plan: SyncPlan, mailboxes: Mailboxes, named: list[str]) -> None:
    """When the first ham folder of an IMAP account is named, follow its Junk and Sent too."""
    for account in {str(ImapUrl.parse(source).account) for source in named if is_imap(source)}:
        present = [each for source, each in plan.folders.items() if is_within(source, account)]
        if account in plan.accounts or any(each.known for each in present):
            continue
        with name_in_errors(account):
            purposes = mailboxes.purposes_in(account)
        missing = {"spam", "sent"} - {each.role for each in present}
        for source, purpose in purposes.items():
            if ROLES.get(purpose) in missing:
                plan.folders.setdefault(source, FollowedFolder(ROLES[purpose]))


def _checked_name(mailboxes: Mailboxes, source: str) -> str:
    """Check that a source can be followed, and return the name under which it is stored."""
    if not is_imap(source):
        check_source(source)
        if source == "-" or not (Path(source).is_dir() or Path(source).is_file()):
            raise InputError(f"{source} cannot be read again later; use `spamnb train` for it")
        return full_name(source)
    url = ImapUrl.parse(source)
    with name_in_errors(source):
        if url.uid:
            raise InputError("it is one message; name its folder")
        if url.folder:
            mailboxes.account(url).open(url)
    return str(url)


def is_account(mailboxes: Mailboxes, source: str) -> bool:
    """Whether it has folders inside it. A directory with .eml files of its own is one folder."""
    if is_imap(source):
        return not ImapUrl.parse(source).folder
    if not Path(source).is_dir():
        return False
    with name_in_errors(source):
        purposes = mailboxes.purposes_in(source)
        has_own_mail = not is_maildir(source) and any(
            path.endswith(".eml") for path in mail_files(source)
        )
    return bool(purposes.keys() - {source}) and not has_own_mail


def _default_folder(mailboxes: Mailboxes, source: str, role: Role) -> str:
    """An IMAP URL with no folder means the account's inbox, Junk or Sent, by the role."""
    if not is_imap(source) or (url := ImapUrl.parse(source)).folder:
        return source
    if role == "ham":
        return str(replace(url, folder="INBOX"))
    name = "Junk" if role == "spam" else "Sent"
    with name_in_errors(source):
        for folder, purpose in mailboxes.purposes_in(source).items():
            if purpose == name.lower():
                return folder
        raise InputError(f"no folder is marked as {name}; name one, like {url}/{name}")
