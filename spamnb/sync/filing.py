"""Moving new spam from an inbox to Junk."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from spamnb.errors import InputError
from spamnb.filter import SpamFilter
from spamnb.store.journal import Edit
from spamnb.sync.state.messages import Delivery, LabelStatus
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import FolderView, batches, classified


def destinations(views: Sequence[FolderView]) -> dict[FolderView, FolderView]:
    """For each inbox, the nearest spam folder that its mail can be moved to."""
    working = [view for view in views if not view.failed]
    junk_of = {}
    for inbox in (view for view in working if view.is_inbox):
        path = inbox.source.split("/")
        shared_levels = {
            junk: levels_in_common(inbox, junk)
            for junk in working
            if junk.is_junk and inbox.folder.can_move_to(junk.folder)
        }
        # A tree may hold several accounts. A discovered Junk serves only its sibling inbox.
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


def levels_in_common(one: FolderView, other: FolderView) -> int:
    """How many leading components the two folders' paths share."""
    return sum(takewhile(bool, map(eq, one.source.split("/"), other.source.split("/"))))


def record_moves(
    spam_filter: SpamFilter, keys: Sequence[int], source: FolderView, target: FolderView
) -> None:
    """Record moves for `undo`. Call it before moving, so that it survives a crash."""
    if recording := spam_filter.undo.current_recording():
        old, new = os.fsencode(source.source), os.fsencode(target.source)
        recording.add(
            Edit("move", old, new, identity, f"{received_crc} {source.source}")
            for identity, received_crc in (source.copies[key].delivery for key in keys)
        )


def delivery_of(move: Edit) -> Delivery:
    """Which copy was moved. The same spam is often sent again, with another Received field."""
    return Delivery(move.identity, int(move.name.partition(" ")[0]))


def file_spam(
    spam_filter: SpamFilter, store: SyncStore, inbox: FolderView, junk: FolderView, now: int
) -> int:
    """Classify each movable message, once, and move the spam. Return how many were moved."""
    filed, messages = 0, store.messages
    for batch in batches(inbox.read(_movable(store, inbox))):
        leaving = []
        verdicts = spam_filter.history.record(
            [message.raw for message in batch], folder=inbox.source, spam_filed_to=junk.source
        )
        for message, verdict in zip(batch, verdicts, strict=True):
            state = messages[message.delivery]._replace(skip_filing=True)
            if verdict.label == "spam":
                leaving.append(message.key)
                state = state.with_verdict(verdict)._replace(in_junk=True, filed_key=message.key)
                state = state._replace(status=LabelStatus.WAITING, since=now, is_preexisting=False)
            messages[message.delivery] = state
        if not leaving:
            continue
        identities = [inbox.copies[key].delivery.identity for key in leaving]
        record_moves(spam_filter, leaving, inbox, junk)
        # Save before moving, or after a crash this move would be taken for the user's.
        inbox.followed.token = None
        store.save()
        with inbox.recording_errors("move mail from"):
            inbox.folder.move(leaving, junk.folder)
            filed += len(leaving)
        if inbox.failed:
            spam_filter.history.set_filed(identities, "")
    return filed


def spam_to_file(spam_filter: SpamFilter, store: SyncStore, inbox: FolderView) -> list[bytes]:
    """What `file_spam` would move now."""
    verdicts = classified(spam_filter, inbox.read(_movable(store, inbox)))
    return [message.raw for message, verdict in verdicts if verdict.label == "spam"]


def _movable(store: SyncStore, inbox: FolderView) -> list[int]:
    """The keys of the inbox's messages that filing has yet to classify, or failed to move.

    Read mail is left alone: the user may have moved it out of Junk between two runs.
    """
    movable = {
        key: delivery
        for key, (delivery, flags) in inbox.copies.items()
        if not (flags.seen or flags.flagged or flags.junk is not None)
        and (state := store.messages.get(delivery))
        and (state.filed_key == key or not (state.skip_filing or state.in_junk))
        and state.status != LabelStatus.CONFLICT
    }
    if not movable:
        return []
    # A second copy that stayed behind would later look like a move out of Junk.
    copies = Counter(copy.delivery for folder in store.copies.values() for copy in folder.values())
    return [
        key
        for key, delivery in movable.items()
        if copies[delivery] == 1 or store.messages[delivery].filed_key == key  # an interrupted move
    ]
