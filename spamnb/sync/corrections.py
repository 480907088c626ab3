"""Putting things right: correcting an entry of the history, and undoing a command.

Both change the model, and move the mail to match where sync follows its folder.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from spamnb.engine.training import Outcome
from spamnb.errors import SpamnbError
from spamnb.filter import Origin, SpamFilter
from spamnb.filter.labels import is_spam
from spamnb.store.journal import Edit, JournalRun
from spamnb.sync import plan_edits
from spamnb.sync.filing import delivery_of
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.moving import Mover
from spamnb.sync.state.locking import exclusive_run
from spamnb.sync.state.messages import Delivery
from spamnb.sync.state.store import SyncStore


@dataclass(frozen=True)
class Correction:
    outcome: Outcome
    run: int | None  # the number by which to undo it; None if it changed nothing
    moved_to: str | None  # the folder, if the message was moved
    problem: str | None  # why it could not be moved; it was learnt all the same


@dataclass(frozen=True)
class Undone:
    run: JournalRun
    labels: int  # taken back; the run's others had been replaced or forgotten since
    moves: int  # messages moved back; the others were no longer where the run had put them


def correct(spam_filter: SpamFilter, number: int, label: str) -> Correction:
    """Learn an entry of the history as a person's "spam" or "ham", and move the message to match.

    Spam moves to Junk, and ham that lies in Junk to the inbox, if sync follows those folders.
    """
    entry, spam = spam_filter.history.get(number), is_spam(label)
    moved_to = problem = None
    with spam_filter.undo.recording(f"history --{label.lower()} {number}") as recording:
        outcome = spam_filter.history.correct(number, label)
        if SyncStore.exists(spam_filter.storage):
            try:
                with _mover(spam_filter) as mover:
                    moved_to = mover.file(entry.identity, spam, entry.folder)
            except SpamnbError as error:
                problem = str(error)
    return Correction(outcome, recording.number, moved_to, problem)


def undo(spam_filter: SpamFilter, number: int | None = None) -> Undone:
    """Take back a run of `spam_filter.undo.runs()`, or the last: its labels, rules and moves.

    After an error or a kill the run is still listed, and undoing it again completes the work.
    """
    journal, moved = spam_filter.undo.journal, 0
    run = journal.run(number)
    if run.counts.keys() & {"move", "folder"} and SyncStore.exists(spam_filter.storage):
        with _mover(spam_filter) as mover:
            labels, moves = spam_filter.undo.revert(run.number), journal.edits(run.number, "move")
            for (source, destination), some in _routes_back(spam_filter, run, moves).items():
                moved += mover.move_back(some, source, destination)
            unfiled = {edit.identity for edit in moves}
            plan_edits.revert(mover.store, journal.edits(run.number, "folder"), unfiled)
    else:
        labels = spam_filter.undo.revert(run.number)
    journal.remove(run.number)
    return Undone(run, labels, moved)


def _routes_back(
    spam_filter: SpamFilter, run: JournalRun, moves: list[Edit]
) -> dict[tuple[str, str], set[Delivery]]:
    """The messages to move back, by source and destination, less any labelled by a person since."""
    identities = [edit.identity for edit in moves]
    labels, given = spam_filter.labels_of(identities), spam_filter.provenance_of(identities)
    routes = defaultdict(set)
    for move in moves:
        _, old, new, identity, _ = move
        is_persons = identity in labels and labels[identity].origin == Origin.PERSON
        if not (is_persons and given[identity].learnt > run.time):
            routes[os.fsdecode(new), os.fsdecode(old)].add(delivery_of(move))
    return routes


@contextmanager
def _mover(spam_filter: SpamFilter) -> Iterator[Mover]:
    with exclusive_run(spam_filter.storage), Mailboxes() as mailboxes:
        yield Mover(spam_filter, mailboxes)
