"""Moving new spam from an inbox to Junk."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from spamnb.errors import InputError
from spamnb.filter import SpamFilter
from spamnb.sync.state import SyncState
from spamnb.sync.tracks import Stage
from spamnb.sync.view import View, chunks


def destinations(views: Sequence[View]) -> dict[View, View]:
    """For each inbox, the nearest spam folder that its mail can be moved to."""
    working = [view for view in views if not view.failed]
    junk_of = {}
    for inbox in (view for view in working if view.is_inbox):
        path = inbox.source.split("/")
        shared_levels = {
            junk: sum(1 for _ in takewhile(bool, map(eq, path, junk.source.split("/"))))
            for junk in working
            if junk.is_junk and inbox.folder.can_move_to(junk.folder)
        }
        # A tree may hold several accounts. A Junk that was found serves the inbox next to it.
        if usable := [
            junk
            for junk, levels in shared_levels.items()
            if levels >= len(path) - 1 or not junk.followed.account
        ]:
            junk_of[inbox] = max(usable, key=shared_levels.__getitem__)
    if not junk_of and len(working) == len(views):
        raise InputError(
            "--move needs an inbox and a spam folder in one IMAP account whose server has MOVE or "
            "UIDPLUS, or two Maildirs on one file system"
        )
    return junk_of


def file_spam(spam_filter: SpamFilter, state: SyncState, inbox: View, junk: View, now: int) -> int:
    """Judge each message that may be filed, once, and move the spam. Return how much."""
    filed, tracks = 0, state.tracks
    for chunk in chunks(inbox.read(_movable(state, inbox))):
        leaving = []
        verdicts = spam_filter.classify_many(message.mail.raw for message in chunk)
        for message, verdict in zip(chunk, verdicts, strict=True):
            track = tracks[message.delivery]._replace(pinned=True)
            if verdict.label == "spam":
                leaving.append(message.entry.key)
                track = track.judged(verdict)._replace(in_junk=True, since=now, filed=leaving[-1])
                track = track._replace(stage=Stage.WAITING, was_there_first=False)
            tracks[message.delivery] = track
        if not leaving:
            continue
        # The intent is stored first, or after a crash this move would pass for a person's.
        inbox.followed.token = None
        state.save()
        with inbox.guarded("move mail from"):
            inbox.folder.move(leaving, junk.folder)
            filed += len(leaving)
    return filed


def _movable(state: SyncState, inbox: View) -> list[int]:
    """Only unread mail: what was opened may have been rescued before any run saw it in Junk."""
    keys = [
        key
        for key, (delivery, flags) in inbox.copies.items()
        if not (flags.seen or flags.flagged or flags.junk is not None)
        and (track := state.tracks.get(delivery))
        and (track.filed == key or not (track.pinned or track.in_junk))
        and track.stage != Stage.CONFLICT
    ]
    if not keys:
        return []
    # A second copy that stayed behind would later look like a rescue.
    copies = Counter(copy.delivery for folder in state.copies.values() for copy in folder.values())
    deliveries = {key: inbox.copies[key].delivery for key in keys}
    return [
        key
        for key, delivery in deliveries.items()
        if copies[delivery] == 1 or state.tracks[delivery].filed == key  # a move that was cut short
    ]
