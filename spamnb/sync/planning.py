"""From the sources that a user names to a plan."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from spamnb.errors import InputError
from spamnb.mail.sources import check_one_host, check_source, is_imap
from spamnb.mail.sources.folders import is_maildir, mail_files
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.mail.sources.messages import naming
from spamnb.sync.mailboxes import Mailboxes, full_name
from spamnb.sync.plan import BY_USER, Followed, Plan, Role, looks_like_inbox
from spamnb.sync.roles import Use

ROLES: dict[Use, Role] = {"inbox": "ham", "junk": "spam", "sent": "sent", "own": "ham"}
_REASONS: dict[Use, str] = {
    "suspect": "its name suggests spam",
    "trash": "deleted mail is neither ham nor spam",
    "drafts": "it holds mail that was not sent",
    "archive view": "it shows mail that is in other folders",
    "view": "it shows mail that is in other folders",
    "other": "it holds no mail",
}


def follow(
    plan: Plan,
    mailboxes: Mailboxes,
    accounts: Sequence[str],
    named: Mapping[Role, Sequence[str]],
    dropped: Sequence[str],
) -> None:
    """Add accounts and folders, each checked first. An account under `ham` is taken whole too.

    But not if some of its folders are followed already: a command in a crontab keeps its meaning.
    """
    # What is followed goes first, since it may be in the way; what is about to be, last.
    later = [source for source in dropped if not drop(plan, full_name(source))]
    sources = [*accounts, *(source for each in named.values() for source in each)]
    check_one_host([*plan.accounts, *plan.folders, *sources])
    whole = [_checked(mailboxes, source) for source in accounts]
    for source in whole:
        if not _is_account(mailboxes, source):
            raise InputError(f"{source} is one folder; name it with --ham, --spam or --sent")
    roles: dict[str, Role] = {}
    for role, sources_in_role in named.items():
        for source in (_checked(mailboxes, each) for each in sources_in_role):
            is_new = not any(_is_within(folder, source) for folder in plan.folders)
            had_other_role = source in plan.folders and plan.folders[source].role != role
            if (
                role == "ham"
                and not had_other_role
                and (is_new or source in plan.accounts)
                and _is_account(mailboxes, source)
            ):
                whole.append(source)
                continue
            source = _usual_folder(mailboxes, source, role)
            if roles.setdefault(source, role) != role:
                raise InputError(f"{source} is named as both {roles[source]} and {role}")

    for source, role in roles.items():
        plan.left_out.pop(source, None)
        if source not in plan.folders or plan.folders[source].role != role:
            plan.folders[source] = Followed(role, is_inbox=looks_like_inbox(source))
        plan.folders[source].account, plan.folders[source].is_vetted = "", True
    plan.accounts = [*dict.fromkeys([*plan.accounts, *whole])]
    for account in whole:
        refresh(plan, mailboxes, account)
    _add_junk_and_sent(plan, mailboxes, [source for source in roles if roles[source] == "ham"])
    for source in map(full_name, later):
        if not drop(plan, source):
            raise InputError(f"{source} is not followed; `spamnb sync --list` shows what is")


def refresh(plan: Plan, mailboxes: Mailboxes, account: str) -> list[str]:
    """Follow the folders that an account has gained, and return them. Drop those it has lost."""
    with naming(account):
        if not (uses := mailboxes.uses_in(account)):
            raise InputError("it holds no mail folders")
    for source, folder in list(plan.folders.items()):
        if folder.account == account and source not in uses:
            del plan.folders[source]
    for source, reason in list(plan.left_out.items()):
        if reason != BY_USER and _is_within(source, account) and source not in uses:
            del plan.left_out[source]
    gained = [source for source in uses if source not in plan.folders | plan.left_out]
    for source in sorted(gained, key=lambda source: [*ROLES, *_REASONS].index(uses[source])):
        if (use := uses[source]) in ROLES:
            plan.folders[source] = Followed(
                ROLES[use], is_inbox=use == "inbox", account=account, is_vetted=use != "own"
            )
        else:
            plan.left_out[source] = _REASONS[use]
    return gained


def drop(plan: Plan, source: str) -> bool:
    """Stop following a folder or a whole account, if it is followed. What was learnt stays."""
    is_followed = source in plan.accounts
    is_whole = is_followed or (is_imap(source) and not ImapUrl.parse(source).folder)
    plan.accounts = [account for account in plan.accounts if account != source]
    for folder in [*plan.folders, *plan.left_out]:
        if _is_within(folder, source) if is_whole else folder == source:
            is_followed = True
            plan.folders.pop(folder, None)
            plan.left_out.pop(folder, None)
            if any(_is_within(folder, account) for account in plan.accounts):
                plan.left_out[folder] = BY_USER
    return is_followed


def unfollowed(plan: Plan, mailboxes: Mailboxes) -> dict[str, list[str]]:
    """By account: the folders that naming it would add."""
    more = {}
    for source in plan.inboxes():
        if not any(_is_within(source, account) for account in plan.accounts):
            account, uses = mailboxes.uses_beside(source)
            others = [each for each in uses if uses[each] in ROLES and each not in plan.folders]
            if others:
                more[account] = others
    return more


def lacking_junk(plan: Plan) -> list[str]:
    """The accounts of which no folder is followed as spam."""
    junk = [source for source, folder in plan.folders.items() if folder.role == "spam"]
    inboxes = [ImapUrl.parse(source).account for source in plan.inboxes() if is_imap(source)]
    accounts = dict.fromkeys([*plan.accounts, *map(str, inboxes)])
    return [each for each in accounts if not any(_is_within(source, each) for source in junk)]


def _add_junk_and_sent(plan: Plan, mailboxes: Mailboxes, named: list[str]) -> None:
    """The first ham folder that is named in an IMAP account brings that account's Junk and Sent."""
    for account in {str(ImapUrl.parse(source).account) for source in named if is_imap(source)}:
        present = {
            source: each for source, each in plan.folders.items() if _is_within(source, account)
        }
        if account in plan.accounts or any(each.known for each in present.values()):
            continue
        with naming(account):
            uses = mailboxes.uses_in(account)
        missing = {"spam", "sent"} - {each.role for each in present.values()}
        for source, use in uses.items():
            if ROLES.get(use) in missing:
                plan.folders.setdefault(source, Followed(ROLES[use]))


def _checked(mailboxes: Mailboxes, source: str) -> str:
    """The name under which a source is remembered."""
    if not is_imap(source):
        check_source(source)
        if source == "-" or not (Path(source).is_dir() or Path(source).is_file()):
            raise InputError(f"{source} cannot be read again later; use `spamnb train` for it")
        return full_name(source)
    url = ImapUrl.parse(source)
    with naming(source):
        if url.uid:
            raise InputError("it is one message; name its folder")
        if url.folder:
            mailboxes.account(url).open(url)
    return str(url)


def _is_account(mailboxes: Mailboxes, source: str) -> bool:
    """Whether it has folders inside it. A plain folder of messages is one folder all the same."""
    if is_imap(source):
        return not ImapUrl.parse(source).folder
    if not Path(source).is_dir():
        return False
    with naming(source):
        uses = mailboxes.uses_in(source)
        has_own_mail = not is_maildir(source) and any(
            path.endswith(".eml") for path in mail_files(source)
        )
    return bool(uses.keys() - {source}) and not has_own_mail


def _usual_folder(mailboxes: Mailboxes, source: str, role: Role) -> str:
    """An IMAP account stands for its inbox, its Junk or its Sent."""
    if not is_imap(source) or (url := ImapUrl.parse(source)).folder:
        return source
    if role == "ham":
        return str(replace(url, folder="INBOX"))
    name = "Junk" if role == "spam" else "Sent"
    with naming(source):
        for folder, use in mailboxes.uses_in(source).items():
            if use == name.lower():
                return folder
        raise InputError(f"no folder is marked as {name}; name one, like {url}/{name}")


def _is_within(folder: str, account: str) -> bool:
    return folder == account or folder.startswith(account.rstrip("/") + "/")
