"""Finding the wrong labels that 0.1.0 may have stored.

It took any mail that had stayed for seven days as a person's label, unread spam too, and such a
label cannot be told from a real one. The model itself is no judge, as it has learnt them. So a
model in memory is trained on just the mail whose label the starter bears out.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spamnb.filter import Label, Origin, SpamFilter, Verdict
from spamnb.sync.state import SyncState
from spamnb.sync.tracks import Delivery, Stage, Track
from spamnb.sync.view import View, chunks

MAX_TRAINED = 1500  # the newest messages of each folder


class Doubtful(NamedTuple):
    origin: str
    verdict: Verdict  # by the model in memory
    delivery: Delivery


def doubtful_labels(spam_filter: SpamFilter, views: Sequence[View]) -> Iterator[Doubtful]:
    """Ham that reads as spam, or is unread and does not read as ham; and spam that reads as ham."""
    suspects = {view: _labelled_by_format_1(spam_filter, view) for view in views}
    if not any(suspects.values()):
        return
    with SpamFilter() as starter, SpamFilter() as reference:
        for view in views:
            _train(reference, starter, view)
        for view, keys in suspects.items():
            doubts_unread = view.keeps_read_flags(views) and not view.is_junk
            for chunk in chunks(view.read(keys)):
                verdicts = reference.classify_many(message.mail.raw for message in chunk)
                for message, verdict in zip(chunk, verdicts, strict=True):
                    is_unread = doubts_unread and view.copies[message.entry.key].flags.seen is False
                    if verdict.label == ("ham" if view.is_junk else "spam") or (
                        is_unread and verdict.label != "ham"
                    ):
                        yield Doubtful(message.mail.origin, verdict, message.delivery)


def withdraw(spam_filter: SpamFilter, state: SyncState, doubtful: Sequence[Doubtful]) -> None:
    """Forget these labels. The messages then say nothing until a person acts, or --move does."""
    if not doubtful:
        return
    spam_filter.forget_identities([each.delivery.identity for each in doubtful])
    for each in doubtful:
        if old := state.tracks.get(each.delivery):
            fresh = Track(old.in_junk, old.since, Stage.PASSED, pinned=old.in_junk)
            state.tracks[each.delivery] = fresh._replace(arrived=old.arrived, mark=old.mark)
    state.plan.filed = False
    state.save()


def _labelled_by_format_1(spam_filter: SpamFilter, view: View) -> list[int]:
    """The keys of messages with their folder's label from then, unless a person showed it right."""
    identities = [copy.delivery.identity for copy in view.copies.values()]
    held, given = spam_filter.labels_of(identities), spam_filter.provenance_of(identities)
    return [
        key
        for key, ((identity, _), flags) in view.copies.items()
        if held.get(identity) == Label(view.is_junk, Origin.PERSON)
        and not (given[identity].command or flags.answered or flags.flagged)
        and flags.junk != view.is_junk
    ]


def _train(reference: SpamFilter, starter: SpamFilter, view: View) -> None:
    for chunk in chunks(view.read([*view.copies][-MAX_TRAINED:])):
        mail = [message.mail.raw for message in chunk]
        called = [verdict.label for verdict in starter.classify_many(mail)]
        agreed = [
            raw for raw, label in zip(mail, called, strict=True) if (label != "ham") == view.is_junk
        ]
        reference.learn_from(Origin.FOLDER, agreed, [view.followed.role] * len(agreed))
