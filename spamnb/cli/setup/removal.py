"""`spamnb setup --remove`"""

from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.setup.choosing import choose_account
from spamnb.cli.setup.dialogue import Dialogue, say
from spamnb.cli.terminal import warn
from spamnb.errors import InputError
from spamnb.filter import SpamFilter
from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap import logins
from spamnb.mail.sources.imap.errors import NoSecretError
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.setup.service import service_for
from spamnb.sync.folders.mailboxes import Mailboxes, full_name
from spamnb.sync.health import health
from spamnb.sync.syncer import PlanChanges, Syncer


def remove(spam_filter: SpamFilter, dialogue: Dialogue, source: str | None) -> int:
    """Stop following accounts and delete their logins. The service goes with the last account."""
    storage, status = spam_filter.storage, 0
    accounts = followed = [each.account for each in health(storage).accounts]
    if source and not is_imap(source) and full_name(source) in followed:  # it may be gone
        accounts = [full_name(source)]
    elif source:
        accounts = [choose_account(dialogue, health(storage), source)]
    elif followed and not dialogue.takes_defaults:
        say(*followed)
        if not dialogue.confirm("Stop following these, and delete their saved logins?", False):
            return 0
    service = service_for(storage.location)
    removes_service = service.path.exists() and set(followed) <= set(accounts)
    if removes_service:
        service.remove()
        say(f"Stopped and removed {service.path}")
    for account in accounts:
        if account in followed:
            with Mailboxes() as mailboxes:
                Syncer(spam_filter, mailboxes).update_plan(PlanChanges(drop=[account]))
            say(f"Stopped following {account}")
        try:
            if is_imap(account) and logins.remove(ImapUrl.parse(account)):
                say(f"Deleted the saved login of {account}")
            elif account not in followed:
                raise InputError(f"{account} is not set up; `spamnb status` shows what is")
        except NoSecretError as error:
            warn(f"{error}; to delete the password, run later: spamnb setup --remove {account}")
            status = ERROR
    if accounts or removes_service:
        say(f"No mail was changed. What was learnt stays in {storage.name}")
    else:
        say("Nothing is set up.")
    return status
