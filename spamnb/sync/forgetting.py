"""Forgetting mail that still lies in a followed folder, so that sync does not learn it later."""

import time
from collections.abc import Iterable, Iterator

from spamnb.filter import SpamFilter
from spamnb.sync.locking import exclusive_run
from spamnb.sync.state import SyncState
from spamnb.sync.tracks import FORGOTTEN, SENT, Delivery, Stage, Track


def forget(spam_filter: SpamFilter, messages: Iterable[bytes]) -> list[bool]:
    """`SpamFilter.forget_many`, which also holds for mail that waits, or that no run has seen."""
    storage = spam_filter.storage
    if not SyncState.exists(storage):
        return spam_filter.forget_many(messages)
    identities = set()

    def noted() -> Iterator[bytes]:
        for raw in messages:
            identities.add(Delivery.of(raw).identity)
            yield raw

    with exclusive_run(storage):
        known = spam_filter.forget_many(noted())
        _withhold(SyncState(storage), identities)
    return known


def _withhold(state: SyncState, identities: set[int]) -> None:
    """Have the next run find these messages anew, and settle each where it then lies."""
    state.load_progress()
    for delivery in list(state.tracks):
        if delivery.identity in identities and delivery.route != SENT:
            del state.tracks[delivery]
    now = int(time.time())
    for identity in identities:
        state.tracks[Delivery(identity, FORGOTTEN)] = Track(False, now, Stage.SETTLED, gone=now)
    for folder in state.plan.folders.values():
        folder.token = None
    state.save()
