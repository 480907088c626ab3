"""The steps of `spamnb setup`, in order. Each can be stopped, and done again."""

import re
import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.setup import background
from spamnb.cli.setup.choosing import choose_account
from spamnb.cli.setup.dialogue import Dialogue, say
from spamnb.cli.setup.logging_in import save_login, working_login
from spamnb.cli.terminal import progress, warn, working
from spamnb.errors import InputError, SpamnbError
from spamnb.filter import SpamFilter
from spamnb.mail.heading import Heading
from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap import logins
from spamnb.mail.sources.imap.logins import Login
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.setup.service import service_for
from spamnb.sync import planning
from spamnb.sync.folders.discovery import folders_under
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.folders.purposes import FolderInfo, purposes_of
from spamnb.sync.health import health
from spamnb.sync.holdout import Holdout
from spamnb.sync.report import SyncErrors
from spamnb.sync.state.plan import MOSTLY_SPAM, SyncPlan
from spamnb.sync.syncer import PlanChanges, Syncer

MIN_TESTED_HAM = 10  # with less, or if any was lost, the default is not to file
MAX_LISTED = 50

_NO_FOLDERS = {"y", "yes", "n", "no", "none"}
_ROLES = {"ham": "good mail", "spam": "spam", "sent": "whom you write to"}


def set_up(
    spam_filter: SpamFilter,
    dialogue: Dialogue,
    source: str | None,
    login: Login | None,
    move: bool | None,
    sort: bool | None,
) -> int:
    account = choose_account(dialogue, health(spam_filter.storage), source)
    with ExitStack() as stack:
        sync = Syncer(spam_filter, stack.enter_context(Mailboxes()), progress)
        if is_imap(account):
            url = ImapUrl.parse(account)
            login = working_login(dialogue, url, login, sync.plan().all_accounts())
            stack.enter_context(logins.using(url, login))
        elif login:
            raise InputError(f"{account} is on disk, and needs no password")
        changes = _choose_folders(sync, dialogue, account)
        if move is False:
            changes = replace(changes, filing={account: False})
        if sort is False:
            changes = replace(changes, sorting={account: False})
        if login:
            save_login(url, login)
        # Restart the service last, even after Ctrl-C, so that it does not compete with this run.
        service = service_for(spam_filter.storage.location)
        if was_installed := service.path.exists():
            stack.callback(background.restart, service)

        with spam_filter.undo.recording("setup"):
            sync.update_plan(changes)
            if not _learn(sync, account):
                return ERROR
        holdout = _test(sync, account)
        status = _offer_filing(sync, dialogue, account, holdout, move)
        status = _set_sorting(sync, account, sort) or status
        if not was_installed:
            background.offer_service(spam_filter.storage, dialogue, sync.plan().all_accounts())
    say("", "To correct the filter, move mail into or out of Junk. `spamnb status` checks on it.")
    return status


def _choose_folders(sync: Syncer, dialogue: Dialogue, account: str) -> PlanChanges:
    is_new = account not in sync.plan().all_accounts()
    changes = PlanChanges()
    if planning.is_account(sync.mailboxes, account):
        changes = PlanChanges(accounts=[account])
    elif is_new:
        _check_is_ham_folder(account)
        changes = PlanChanges({"ham": [account]})
    plan = sync.planned(changes)
    folders = [each for each in plan.folders if plan.account_of(each) == account]
    if not folders:
        raise InputError(
            f"{account} has no folder to learn from; name one with `spamnb sync --ham`"
        )
    _show_folders(plan, account, folders)
    numbered = {str(number): folder for number, folder in enumerate(folders, 1)}
    numbered = {number: each for number, each in numbered.items() if each not in plan.inboxes()}
    while is_new and numbered:
        answer = dialogue.ask("Numbers of folders to leave out (Enter for none)")
        chosen = set(re.findall(r"[^\s,]+", answer.lower())) - _NO_FOLDERS
        if chosen <= numbered.keys():
            return replace(changes, drop=[numbered[number] for number in chosen])
        warn(f"give numbers up to {len(folders)}, other than the inbox's")
    return changes


def _check_is_ham_folder(source: str) -> None:
    """A lone folder is taken for the inbox, so refuse Junk, or a folder that holds no mail."""
    path = Path(source)
    if purposes_of([FolderInfo(source, (path.name,))])[source] not in ("inbox", "own"):
        raise InputError(f"{source} is no inbox; name the folder that holds all your mail folders")
    if path.is_dir() and not (folders_under(path, depth=0) or any(path.glob("*.eml"))):
        raise InputError(f"found no mail folders in {source}; check the path")


def _show_folders(plan: SyncPlan, account: str, folders: Sequence[str]) -> None:
    say("", f"The folders of {account}:")
    for number, source in enumerate(folders, 1):
        say(f"{number:>4}  {_name(source, account):24} {_ROLES[plan.folders[source].role]}")
    for source, reason in plan.left_out.items():
        if plan.account_of(source) == account:
            say(f"      {_name(source, account):24} left out: {reason}")


def _name(folder: str, account: str) -> str:
    if is_imap(folder):
        return ImapUrl.parse(folder).folder
    return folder.removeprefix(account).lstrip("/") or "Inbox"


def _learn(sync: Syncer, account: str) -> bool:
    """Return whether any of the account could be read."""
    report = sync.run(PlanChanges(), move=False, sort=False)
    plan, status = sync.plan(), sync.filter.status()
    for source in report.new_folders:
        if plan.left_out.get(source) == MOSTLY_SPAM:
            say(f"Left out {_name(source, account)}: {MOSTLY_SPAM}.")
    _warn_of(report.errors)
    say("", f"The filter has learnt {status.ham} good messages and {status.spam} spam.")
    if status.starter:
        say("Until it has 40 of each, the bundled starter model gives most of each verdict.")
    if any(plan.account_of(source) == account for source in report.errors.by_source):
        warn(f"put that right, and run again: spamnb setup {shlex.quote(account)}")
        return False
    return True


def _warn_of(errors: SyncErrors) -> None:
    for problem in dict.fromkeys([*errors.messages[:MAX_LISTED], *errors.folders]):
        warn(problem)
    if errors.budgets:
        warn(f"{errors.budgets[0]}; later runs will read the rest")


def _test(sync: Syncer, account: str) -> Holdout:
    try:
        with working("Testing"):
            holdout = sync.hold_out(account)
    except (SpamnbError, OSError) as error:  # such as no room for the copy of a large model
        warn(f"could not test the filter: {error}")
        return Holdout([], [])
    _show_holdout(holdout)
    return holdout


def _show_holdout(holdout: Holdout) -> None:
    if not (holdout.ham or holdout.spam):
        say("There is too little mail to test it on.")
        return
    say("On your newest mail, which was held out for this test, it would have")
    caught = f"caught {len(holdout.caught)} of {len(holdout.spam)} spam"
    say(f"  {caught if holdout.spam else 'had no spam to catch: Junk holds too little'}")
    lost = f"lost {len(holdout.lost)} of {len(holdout.ham)} good messages"
    say(f"  {lost if holdout.ham else 'had no good mail to lose: too little is read'}")
    _list(holdout.lost)


def _list(messages: Sequence[bytes]) -> None:
    for heading in map(Heading.of, messages[:MAX_LISTED]):
        say(f"    {heading.sender[:32]:32}  {heading.subject[:60]}")
    if len(messages) > MAX_LISTED:
        say(f"    and {len(messages) - MAX_LISTED} more")


def _offer_filing(
    sync: Syncer, dialogue: Dialogue, account: str, holdout: Holdout, move: bool | None
) -> int:
    plan = sync.plan()
    if move is False:
        say("", "Spam stays where it is.")
        return 0
    if (spam := sync.would_file(account)) is None:
        say("", f"Spam cannot be filed: {_why_no_filing(plan, account)}.")
        return ERROR if move or plan.filing.get(account) else 0
    if spam:
        say("", f"It would now move {len(spam)} from the inbox to Junk:")
        _list(spam)
    else:
        say("", "The inbox has no new, unread spam to move now.")
    is_proven = len(holdout.ham) >= MIN_TESTED_HAM and not holdout.lost
    default = plan.filing.get(account, is_proven)
    if not (move or is_proven or account in plan.filing):
        why = "lost good mail" if holdout.lost else "had too little good mail"
        say(f"The default is no, since the test {why}.")
    question = f"File {'these, and new spam from now on,' if spam else 'new spam'} in Junk?"
    if not (move or dialogue.confirm(question, default)):
        if not dialogue.takes_defaults:
            sync.update_plan(PlanChanges(filing={account: False}))
        say(f"Nothing is moved. To change that: spamnb setup --move {shlex.quote(account)}")
        return 0
    sync.update_plan(PlanChanges(filing={account: True}))
    report = sync.run(PlanChanges(), sort=False)
    failures = [
        e for source, e in report.errors.by_source.items() if plan.account_of(source) == account
    ]
    for error in failures:
        warn(str(error))
    if report.filed:
        say(f"Moved {report.filed} to Junk. `spamnb undo` would move them back.")
    say("Each sync now files new spam, and `spamnb history` shows what it filed.")
    return ERROR if failures else 0


def _set_sorting(sync: Syncer, account: str, sort: bool | None) -> int:
    if sort:
        try:
            sync.check_sortable(account)
        except InputError as error:
            warn(str(error))
            return ERROR
        sync.update_plan(PlanChanges(sorting={account: True}))
    if account in sync.plan().sorting:
        say("", "Each sync sorts new, unread mail into your folders. `--no-sort` stops that.")
    elif sort is False:
        say("", "Good mail stays in the inbox.")
    return 0


def _why_no_filing(plan: SyncPlan, account: str) -> str:
    roles = {each.role for name, each in plan.folders.items() if plan.account_of(name) == account}
    if "spam" not in roles:
        return "no Junk folder is followed; make one called Junk, and run setup again"
    if is_imap(account):
        return "that needs the inbox, and a server with MOVE or UIDPLUS"
    return "on disk, that needs the inbox and Junk to be Maildirs on one file system"
