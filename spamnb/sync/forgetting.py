"""Forgetting mail that still lies in a followed folder, so that sync does not learn it later."""

import time
from collections.abc import Iterable, Iterator

from spamnb.filter import SpamFilter
from spamnb.sync.state.locking import exclusive_run
from spamnb.sync.state.messages import FORGOTTEN, SENT, Delivery, LabelStatus, MessageState
from spamnb.sync.state.store import SyncStore


def forget(spam_filter: SpamFilter, messages: Iterable[bytes]) -> list[bool]:
    """`SpamFilter.forget_many`, that also stops sync from learning these messages later."""
    storage = spam_filter.storage
    if not SyncStore.exists(storage):
        return spam_filter.forget_many(messages)
    identities = set()

    def collecting() -> Iterator[bytes]:
        for raw in messages:
            identities.add(Delivery.of(raw).identity)
            yield raw

    with exclusive_run(storage):
        known = spam_filter.forget_many(collecting())
        _mark_forgotten(SyncStore(storage), identities)
    return known


def _mark_forgotten(store: SyncStore, identities: set[int]) -> None:
    """The next run finds these messages as new, and makes their status final with no label."""
    store.load_messages()
    for delivery in list(store.messages):
        if delivery.identity in identities and delivery.received_crc != SENT:
            del store.messages[delivery]
    now = int(time.time())
    forgotten = MessageState(False, now, LabelStatus.FINAL, gone_since=now)
    for identity in identities:
        store.messages[Delivery(identity, FORGOTTEN)] = forgotten
    for folder in store.plan.folders.values():
        folder.token = None
    store.save()
