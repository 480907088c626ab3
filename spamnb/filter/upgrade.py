"""What format 1 did not store, worked out from its excerpts."""

import numpy as np

from spamnb.engine.reweighting import weigh_all
from spamnb.engine.training import Trainer
from spamnb.filter.labels import HAM
from spamnb.filter.profiling import profile_of
from spamnb.filter.reading import excerpts_of
from spamnb.filter.senders import tags_of, tags_of_reply
from spamnb.filter.training import as_of_from_date
from spamnb.mail.excerpt import Excerpt
from spamnb.mail.sender import Sender
from spamnb.store.index import Origin
from spamnb.store.replica import Change, Replica
from spamnb.store.rows import Record

_BATCH_SIZE = 2000


def upgrade(model: Replica) -> None:
    """Fill an empty state from the entries of a ledger of format 1, which is only read."""
    trainer, entries = Trainer(model, Change()), model.ledger.entries()
    times = model.ledger.label_times(entries["identity"])
    with_excerpt = entries["has_excerpt"].nonzero()[0]
    tags = {}
    for places in np.array_split(with_excerpt, 1 + len(with_excerpt) // _BATCH_SIZE):
        rows = entries[places][["identity", "label", "origin"]].tolist()
        excerpts = excerpts_of(model, [identity for identity, _, _ in rows])
        for place, (identity, label, origin), excerpt in zip(places, rows, excerpts, strict=True):
            added = _additions(excerpt, label, origin, int(times[place]))
            entries["origin"][place], entries["as_of"][place], tags[identity] = added
    trainer.add_tags(tags)
    trainer.recount(entries, profile=str(profile_of(model, entries)))
    weigh_all(trainer, passes=2)  # the old weights were for features that included routing


def upgraded(record: Record, excerpt: Excerpt) -> Record:
    """A message from an export of format 1."""
    origin, as_of, tags = _additions(excerpt, record.label, record.origin, record.learnt)
    return record._replace(origin=origin, as_of=as_of, tags=tags)


def _additions(excerpt: Excerpt, label: int, origin: int, learnt: int) -> tuple[int, int, bytes]:
    """The origin, `as_of` and tags of a message of format 1.

    That format did not record whether a label was given in bulk, so every label is taken to be.
    """
    sender = Sender.of(excerpt)
    as_of = as_of_from_date(sender.date, learnt * 10**6)
    is_reply = {b"from"} <= sender.fields.keys() <= {b"from", b"in-reply-to"}
    if is_reply and origin == Origin.INFERRED and label == HAM:
        return Origin.SENT, as_of, tags_of_reply(sender)
    return origin, as_of, tags_of(sender)
