"""Waiting until a followed folder may have changed."""

import time
from collections.abc import Iterator
from contextlib import suppress

from spamnb.errors import InputError
from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.sync.syncing import Sync

POLL_SECONDS = 3  # between looks at folders on disk
IDLE_SECONDS = 60  # between looks at the IMAP folders that IDLE does not cover
_SETTLING_SECONDS = 0.3  # changes come in bursts


def changes(sync: Sync) -> Iterator[None]:
    """Yield whenever a folder may have changed. End only if every login has been refused."""
    while sources := [each for each in sync.plan().folders if not sync.mailboxes.is_refused(each)]:
        inboxes = [each for each in sync.plan().inboxes() if is_imap(each) and each in sources]
        if inboxes:
            yield from _idle(sync, inboxes[0])
        else:
            time.sleep(IDLE_SECONDS if any(map(is_imap, sources)) else POLL_SECONDS)
            yield


def _idle(sync: Sync, inbox: str) -> Iterator[None]:
    """Hold IDLE on an inbox, where both new mail and corrections show, until its login is refused.

    It has a connection of its own, and goes on while the caller works, so no change falls in a gap.
    """
    from spamnb.mail.sources.imap.account import Account

    url, pause = ImapUrl.parse(inbox), POLL_SECONDS
    with Account(url) as account:
        while not sync.mailboxes.is_refused(inbox):
            is_idling, account.failure = False, None
            if sync.plan().paused.get(str(url.account), 0) <= time.time():
                with suppress(InputError):  # a server that is down is reported by the run
                    account.start_idling(url)
                    is_idling, pause = True, POLL_SECONDS
            sync.mailboxes.adopt_failure(account)
            yield
            if is_idling:
                account.finish_idling(IDLE_SECONDS)
                time.sleep(_SETTLING_SECONDS)
            elif not sync.mailboxes.is_refused(inbox):
                account.close()
                time.sleep(pause)
                pause = min(2 * pause, IDLE_SECONDS)
