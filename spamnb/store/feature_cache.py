"""A cache of learnt messages' features, which take three times as long to compute as to weigh."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from spamnb.bayes.rows import split
from spamnb.store.content import Content
from spamnb.store.ledger import Ledger
from spamnb.store.settings import Settings

MAX_BYTES = 110_000_000
_ENTRY_BYTES = 250  # of an array and its place in the dictionary, beside its features


class FeatureCache:
    """Newly learnt messages evict the oldest entries. A cache miss is stored only if there is room.

    This is not LRU on purpose. Replaying cycles through all the messages, so under LRU each entry
    would be evicted before it was needed again.
    """

    def __init__(self, ledger: Ledger, content: Content) -> None:
        self.max_bytes = MAX_BYTES
        self._ledger, self._content = ledger, content
        self._cached: OrderedDict[int, NDArray[Any]] = OrderedDict()  # by identity, oldest first
        self._bytes = 0
        self._made_with: object = None  # the settings that the kept features depend on

    def of(self, identities: list[int], settings: Settings) -> list[NDArray[Any]]:
        """Each message's features. The ledger must be open."""
        self._clear_if_stale(settings)
        made = {}
        if missing := [identity for identity in identities if identity not in self._cached]:
            excerpts = self._ledger.excerpts(missing)
            made = dict(
                zip(missing, split(self._content.features(excerpts, settings)), strict=True)
            )
            if self._bytes < self.max_bytes:
                self._add(made)
        return [made[each] if each in made else self._cached[each] for each in identities]

    def add_new(self, features: Mapping[int, NDArray[Any]], settings: Settings) -> None:
        """Cache the features of messages that are being learnt."""
        self._clear_if_stale(settings)
        while self._bytes > self.max_bytes:
            self._bytes -= self._cached.popitem(last=False)[1].nbytes + _ENTRY_BYTES
        self._add(features)

    def clear(self) -> None:
        self._cached.clear()
        self._bytes = 0

    def _clear_if_stale(self, settings: Settings) -> None:
        if (made_with := self._content.feature_settings(settings)) != self._made_with:
            self.clear()
            self._made_with = made_with

    def _add(self, features: Mapping[int, NDArray[Any]]) -> None:
        for identity, columns in features.items():
            if (old := self._cached.pop(identity, None)) is not None:
                self._bytes -= old.nbytes + _ENTRY_BYTES
            self._cached[identity] = columns.copy()  # a view would keep its whole batch alive
            self._bytes += columns.nbytes + _ENTRY_BYTES
