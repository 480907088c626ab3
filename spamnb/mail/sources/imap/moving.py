"""Moving messages between an account's folders, so that none is lost or doubled."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from imapclient import DELETED, IMAPClient
from imapclient.datetime_util import format_criteria_date

from spamnb.batching import batched
from spamnb.errors import InputError
from spamnb.mail.sources.imap.account import BATCH_SIZE, Account
from spamnb.mail.sources.imap.session import OpenFolder
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.mail.sources.messages import RawMessage

_COPYUID = re.compile(rb"\d+ (\d+(?:[,:]\d+)*) ")  # UIDVALIDITY, and the UIDs of the originals


def move(account: Account, folder: OpenFolder, uids: Sequence[int], destination: ImapUrl) -> None:
    """However it ends, each message is in a folder. After an error it is safe to call again."""
    for batch in batched(uids, BATCH_SIZE):
        _move_batch(account, folder, batch, destination)


def _move_batch(
    account: Account, folder: OpenFolder, uids: list[int], destination: ImapUrl
) -> None:
    """MOVE, or the three commands that it stands for (RFC 9051, 6.4.8).

    MOVE and COPY are never sent twice: after a dropped connection the first may still be running.
    """
    if not account.can_move():
        raise InputError("the server has neither MOVE nor UIDPLUS, so it cannot move mail safely")
    has_move = account.can("MOVE")
    copied = [] if has_move else _copied_earlier(account, folder, uids, destination)
    account.run_in(folder, IMAPClient.noop, writing=True)  # renews a connection that timed out
    if has_move:
        account.run_in(folder, IMAPClient.move, uids, destination.folder, writing=True, retry=False)
        return
    if not account.can_delete:
        raise InputError("the server lets this user delete nothing from the folder")
    if rest := [uid for uid in uids if uid not in copied]:
        copied += account.run_in(folder, _copy, rest, destination.folder, writing=True, retry=False)
    if copied:
        account.run_in(folder, IMAPClient.add_flags, copied, [DELETED], True, writing=True)
        account.run_in(folder, IMAPClient.uid_expunge, copied, writing=True)


def _copy(client: IMAPClient, uids: Sequence[int], destination: str) -> list[int]:
    """Return the UIDs that COPYUID confirms. Without it, an OK confirms all (RFC 9051, 6.4.7)."""
    client.copy(uids, destination)
    _, codes = client._imap.response("COPYUID")
    if not (found := _COPYUID.match(codes[-1] or b"")):
        return list(uids)
    spans = [[int(end) for end in span.split(b":")] for span in found[1].split(b",")]
    return [uid for uid in uids if any(min(span) <= uid <= max(span) for span in spans)]


def _copied_earlier(
    account: Account, folder: OpenFolder, uids: Sequence[int], destination: ImapUrl
) -> list[int]:
    """The UIDs of which an interrupted move has left an exact copy in the destination."""
    sizes, arrivals = account.sizes(folder, uids), account.arrivals(folder, uids)
    target = account.open(destination)
    # Under a second name for the same folder, each message would pass for its own copy.
    originals = set(uids) if target.validity == folder.validity else set()
    # SINCE goes by the day in the server's time zone.
    since = datetime.fromtimestamp(min(arrivals.values(), default=0), UTC) - timedelta(days=1)
    recent = account.search(target, f"UNDELETED SINCE {format_criteria_date(since).decode()}")
    there = account.sizes(target, [uid for uid in recent if uid not in originals])
    shared = set(sizes.values()) & set(there.values())

    def digests(opened: OpenFolder, sizes: dict[int, int]) -> Iterator[tuple[int, bytes]]:
        for each in account.fetch(opened, [uid for uid in sizes if sizes[uid] in shared]):
            if isinstance(each.mail, RawMessage):
                yield each.uid, hashlib.sha256(each.mail.raw).digest()

    copies = Counter(digest for _, digest in digests(target, there))
    copied = []
    for uid, digest in digests(folder, sizes):
        if copies[digest]:
            copies[digest] -= 1
            copied.append(uid)
    return copied
