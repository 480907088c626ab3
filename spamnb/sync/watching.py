"""Waiting until a followed folder may have changed."""

import time
from collections.abc import Iterator
from contextlib import suppress

from spamnb.errors import InputError
from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.sync.syncer import Syncer

POLL_SECONDS = 3  # between checks of folders on disk
IDLE_SECONDS = 60  # between checks of the IMAP folders that IDLE does not cover
_DEBOUNCE_SECONDS = 0.3  # changes come in bursts


def changes(syncer: Syncer) -> Iterator[None]:
    """Yield whenever a folder may have changed. End only if every login has been refused."""
    while sources := [
        each for each in syncer.plan().folders if not syncer.mailboxes.is_refused(each)
    ]:
        inboxes = [each for each in syncer.plan().inboxes() if is_imap(each) and each in sources]
        if inboxes:
            yield from _idle(syncer, inboxes[0])
        else:
            time.sleep(IDLE_SECONDS if any(map(is_imap, sources)) else POLL_SECONDS)
            yield


def _idle(syncer: Syncer, inbox: str) -> Iterator[None]:
    """Hold IDLE on an inbox, where both new mail and corrections show, until its login is refused.

    It uses a connection of its own, which idles while the caller syncs, so no change is missed.
    """
    from spamnb.mail.sources.imap.account import Account

    url, pause = ImapUrl.parse(inbox), POLL_SECONDS
    with Account(url) as account:
        while not syncer.mailboxes.is_refused(inbox):
            is_idling, account.failure = False, None
            if syncer.plan().paused.get(str(url.account), 0) <= time.time():
                with suppress(InputError):  # a server that is down is reported by the run
                    account.start_idling(url)
                    is_idling, pause = True, POLL_SECONDS
            syncer.mailboxes.adopt_failure(account)
            yield
            if is_idling:
                account.finish_idling(IDLE_SECONDS)
                time.sleep(_DEBOUNCE_SECONDS)
            elif not syncer.mailboxes.is_refused(inbox):
                account.close()
                time.sleep(pause)
                pause = min(2 * pause, IDLE_SECONDS)
