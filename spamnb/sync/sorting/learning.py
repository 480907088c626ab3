"""Keeping a sorting model in step with where the user has put their mail."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from spamnb.batching import slices
from spamnb.engine.text_classifier import TextClassifier
from spamnb.engine.text_training import ClassLabel, StoredId
from spamnb.sync.sorting.folders import SortingFolders
from spamnb.sync.sorting.records import SortingRecord
from spamnb.sync.state.messages import Delivery, SortStatus, folder_code
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import Contents, FolderView
from spamnb.text.documents import Text

STAY = "stay"  # the class of mail that belongs in none of the user's folders
MAX_EXAMPLES = 1000  # the newest of each folder; older mail is not downloaded again
_ROUND_SIZE = 2000  # messages that are read from all the folders together, and then mixed


class FolderLearner:
    """A folder's class is its `folder_code`, and a text's id is the message's identity."""

    def __init__(
        self, model: TextClassifier, store: SyncStore, folders: SortingFolders, now: int
    ) -> None:
        self.model, self.store, self.folders = model, store, folders
        self.messages, self.cutoff = store.messages, now - store.plan.wait
        self.present = Contents([*folders.with_ham, *folders.junk])
        ids = [*map(StoredId, self.present.identities)]
        self.stored = dict(zip((each.identity for each in ids), model.labels_of(ids), strict=True))
        self.labels: dict[int, ClassLabel] = {}  # by identity: what the folders say now

    def learn(self) -> int:
        """Return how many messages were learnt or relabelled."""
        self._exclude_forgotten()
        self._unlearn_junk()
        self.labels = self._labels_by_place()
        senders: dict[Delivery, int] = {}

        def examples() -> Iterator[tuple[Text, ClassLabel, StoredId]]:
            for delivery, record in self._read_mixed():
                senders[delivery] = record.sender
                yield record.text, self.labels[delivery.identity], StoredId(delivery.identity)

        learnt = sum(outcome != "known" for outcome in self.model.learn_stream(examples()))
        still_sorted = self._still_sorted() if senders else set()
        for delivery, sender in senders.items():
            state = self.messages[delivery]
            state = state if delivery in still_sorted else state.unsorted()
            self.messages[delivery] = state._replace(sort=SortStatus.LEARNT, sender=sender)
        return learnt

    def sender_counts(self) -> Counter[tuple[int, ClassLabel]]:
        """How many learnt messages of each sender lie in each folder."""
        return Counter(
            (state.sender, self.labels[delivery.identity])
            for delivery in self.present.deliveries
            if delivery.identity in self.labels
            and (state := self.messages.get(delivery))
            and state.sender
        )

    def _still_sorted(self) -> set[Delivery]:
        """On Gmail, mail that is put back in the inbox stays in its folder too."""
        return {
            delivery
            for view in self.folders.targets
            for delivery, _ in view.copies.values()
            if (state := self.messages.get(delivery))
            and self.store.was_sorted_into(state, view.source)
        }

    def _exclude_forgotten(self) -> None:
        for delivery in self.present.deliveries:
            state = self.messages.get(delivery)
            if state and state.sort == SortStatus.LEARNT and self.stored[delivery.identity] is None:
                self.messages[delivery] = state._replace(sort=SortStatus.EXCLUDED, sender=0)

    def _unlearn_junk(self) -> None:
        in_junk, in_ham = Contents(self.folders.junk), Contents(self.folders.with_ham)
        spam = {
            identity
            for identity in in_junk.identities - in_ham.identities
            if self.stored[identity] is not None
        }
        if spam:
            self.model.forget_many(map(StoredId, spam))
        for delivery in in_junk.deliveries & self.messages.keys():
            if delivery.identity in spam:
                state = self.messages[delivery]
                self.messages[delivery] = state._replace(sort=SortStatus.JUDGED, sender=0)

    def _labels_by_place(self) -> dict[int, ClassLabel]:
        """A copy in one of the user's folders outranks one in the inbox, as on Gmail."""
        places = defaultdict(set)
        for view in self.folders.with_ham:
            for key, (delivery, _) in view.copies.items():
                if (label := self._label(view, key)) is not None:
                    places[delivery.identity].add(label)
        return {
            identity: own.pop() if own else STAY
            for identity, labels in places.items()
            if len(own := labels - {STAY}) <= 1
        }

    def _label(self, view: FolderView, key: int) -> ClassLabel | None:
        """The class that one copy implies, if any. docs/sync.md has these rules as a table."""
        delivery, flags = view.copies[key]
        state = self.messages.get(delivery)
        if not state or state.sort == SortStatus.EXCLUDED or flags.junk:
            return None
        stored = self.stored[delivery.identity]
        if view.is_inbox:
            if state.sorted_to:  # moved back, unless the move was interrupted
                return None if state.sorted_key == key else STAY
            has_stayed = flags.seen is not False and state.since <= self.cutoff
            return STAY if has_stayed or stored is not None else None
        if view in self.folders.archives:
            return STAY if stored in (None, STAY) and not state.sorted_to else None
        return None if self.store.was_sorted_into(state, view.source) else folder_code(view.source)

    def _keys_to_learn(self, view: FolderView) -> list[int]:
        """Oldest first. A correction is learnt however old the message is."""
        labelled = {
            key: (state, delivery.identity)
            for key, (delivery, _) in view.copies.items()
            if delivery.identity in self.labels
            and (state := self.messages.get(delivery))
            and state.sort != SortStatus.EXCLUDED
        }
        keys, due = sorted(labelled, key=lambda key: labelled[key][0].arrived), []
        for age, key in enumerate(reversed(keys)):
            state, identity = labelled[key]
            stored = self.stored[identity]
            is_current = stored == self.labels[identity] and state.sort == SortStatus.LEARNT
            if not is_current and (age < MAX_EXAMPLES or stored is not None or state.sorted_to):
                due.append(key)
        return due[::-1]

    def _read_mixed(self) -> Iterator[tuple[Delivery, SortingRecord]]:
        """The folders take turns, since one class after another is the worst order to learn in."""
        due = {view: keys for view in self.folders.with_ham if (keys := self._keys_to_learn(view))}
        share = max(_ROUND_SIZE // (len(due) or 1), 1)
        for part in slices(max(map(len, due.values()), default=0), share):
            by_folder = [
                [
                    (message.delivery, SortingRecord.of(message.raw))
                    for message in view.read(keys[part], is_backlog=len(keys) > share)
                ]
                for view, keys in due.items()
            ]
            yield from (each for turn in zip_longest(*by_folder) for each in turn if each)
