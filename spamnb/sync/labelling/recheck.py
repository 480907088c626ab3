"""Finding the wrong labels that 0.1.0 may have stored.

It took any mail that had stayed for seven days as a person's label, unread spam too, and such a
label cannot be told from a real one. The model itself is no judge, as it has learnt them. So a
temporary model is trained on only the mail whose label the starter model agrees with.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spamnb.filter import Label, Origin, SpamFilter, Verdict
from spamnb.mail.heading import header_of
from spamnb.mail.sources.messages import RawMessage
from spamnb.sync.state.messages import Delivery, LabelStatus, MessageState
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import FolderView, batches, classified

MAX_TRAINED = 1500  # the newest messages of each folder


class DoubtfulLabel(NamedTuple):
    message: RawMessage  # only its header
    verdict: Verdict  # of the temporary model
    delivery: Delivery


def doubtful_labels(
    spam_filter: SpamFilter, views: Sequence[FolderView]
) -> Iterator[DoubtfulLabel]:
    """Ham that reads as spam, or is unread and does not read as ham; and spam that reads as ham."""
    suspects = {view: _labelled_by_format_1(spam_filter, view) for view in views}
    if not any(suspects.values()):
        return
    with SpamFilter() as starter, SpamFilter() as reference:
        for view in views:
            _train(reference, starter, view)
        for view, keys in suspects.items():
            doubts_unread = view.keeps_read_flags(views) and not view.is_junk
            opposite = "ham" if view.is_junk else "spam"
            for message, verdict in classified(reference, view.read(keys)):
                is_unread = doubts_unread and view.copies[message.key].flags.seen is False
                if verdict.label == opposite or (is_unread and verdict.label != "ham"):
                    header = RawMessage(message.origin, header_of(message.raw))
                    yield DoubtfulLabel(header, verdict, message.delivery)


def withdraw(spam_filter: SpamFilter, store: SyncStore, doubtful: Sequence[DoubtfulLabel]) -> None:
    """Forget these labels. The messages stay unlabelled until a person or --move acts on them."""
    if not doubtful:
        return
    spam_filter.forget_identities([each.delivery.identity for each in doubtful])
    for each in doubtful:
        if old := store.messages.get(each.delivery):
            fresh = MessageState(
                old.in_junk, old.since, LabelStatus.NO_LABEL, skip_filing=old.in_junk
            )
            store.messages[each.delivery] = fresh._replace(arrived=old.arrived, keyword=old.keyword)
    store.plan.filed = []
    store.save()


def _labelled_by_format_1(spam_filter: SpamFilter, view: FolderView) -> list[int]:
    """The messages that 0.1.0 labelled by their folder, and that no person has confirmed."""
    identities = [copy.delivery.identity for copy in view.copies.values()]
    labels, provenance = spam_filter.labels_of(identities), spam_filter.provenance_of(identities)
    return [
        key
        for key, ((identity, _), flags) in view.copies.items()
        if labels.get(identity) == Label(view.is_junk, Origin.PERSON)
        and not (provenance[identity].command or flags.answered or flags.flagged)
        and flags.junk != view.is_junk
    ]


def _train(reference: SpamFilter, starter: SpamFilter, view: FolderView) -> None:
    for batch in batches(view.read([*view.copies][-MAX_TRAINED:])):
        verdicts = classified(starter, batch)
        agreed = [
            each.raw for each, verdict in verdicts if (verdict.label != "ham") == view.is_junk
        ]
        reference.learn_from(Origin.FOLDER, agreed, [view.followed.role] * len(agreed))
