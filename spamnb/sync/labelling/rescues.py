"""Finding where mail went that left Junk for a folder that is not followed.

A *rescue* is a move from Junk to any folder but Trash, and labels the message as ham.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from spamnb.errors import InputError
from spamnb.filter import Origin, SpamFilter
from spamnb.mail.sources.messages import RawMessage, name_in_errors
from spamnb.sync.folders.folder import Folder
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.folders.purposes import Purpose
from spamnb.sync.labelling.vetting import SAMPLE_SIZE, is_junk_emptied, is_mostly_spam
from spamnb.sync.state.messages import Delivery, LabelStatus
from spamnb.sync.state.plan import MOSTLY_SPAM
from spamnb.sync.state.store import SyncStore


class NearbyFolders:
    """The folders in the same accounts as some spam folders. Errors in reading them are ignored."""

    def __init__(self, store: SyncStore, mailboxes: Mailboxes, junk: Sequence[str]) -> None:
        self.plan, self.messages, self.mailboxes = store.plan, store.messages, mailboxes
        self.purposes: dict[str, Purpose] = {}
        for source in junk:
            with suppress(InputError), name_in_errors(source):
                self.purposes |= mailboxes.purposes_beside(source)[1]

    def learn_rescues(self, spam_filter: SpamFilter, missing: set[Delivery], now: int) -> int:
        """Look for the `missing`, and learn them as ham. Return how many were found."""
        rescued, arrivals = 0, {self.messages[delivery].arrived for delivery in missing}
        for source in filter(self._may_hold_rescues, self.purposes):
            with suppress(InputError), name_in_errors(source):
                folder = self.mailboxes.open(source)
                found = dict(self._moved_in(folder, arrivals, missing))
                if not found or is_junk_emptied([*found.values()]):
                    continue
                if not is_mostly_spam(spam_filter, _sample(folder)):
                    labels = ["ham"] * len(found)
                    spam_filter.learn_from(Origin.PERSON, found.values(), labels, in_bulk=False)
                    for delivery in found:
                        self.messages[delivery] = self.messages[delivery].finalised(False, now)
                    missing, rescued = missing - found.keys(), rescued + len(found)
        return rescued

    def record_erased(self, missing: set[Delivery]) -> None:
        """Set `was_erased` on spam that a person labelled, that left Junk and is not in Trash.

        If it reappears, it comes from a backup, and is no rescue.
        """
        states = {each: self.messages[each] for each in missing if self.messages[each].in_junk}
        erased = {each for each in states if states[each].status == LabelStatus.FINAL}
        arrivals = {states[delivery].arrived for delivery in erased}
        for source, purpose in self.purposes.items():
            if erased and purpose == "trash":
                with suppress(InputError), name_in_errors(source):
                    for each, _ in self._moved_in(self.mailboxes.open(source), arrivals, erased):
                        erased.remove(each)
        for delivery in erased:
            self.messages[delivery] = states[delivery]._replace(was_erased=True)

    def _may_hold_rescues(self, source: str) -> bool:
        """The user's own folders, and Gmail's All Mail, which shows neither Spam nor Trash."""
        if source in self.plan.folders or self.plan.left_out.get(source) == MOSTLY_SPAM:
            return False
        purpose = self.purposes[source]
        return purpose in ("inbox", "own") or (purpose == "archive view" and "/[" in source)

    def _moved_in(
        self, folder: Folder, arrivals: Collection[int], wanted: set[Delivery]
    ) -> Iterator[tuple[Delivery, bytes]]:
        for _, mail, *_ in folder.read(folder.moved_in(self.plan.last_run, arrivals)):
            if isinstance(mail, RawMessage) and (delivery := Delivery.of(mail.raw)) in wanted:
                yield delivery, mail.raw


def _sample(folder: Folder) -> Iterator[bytes]:
    entries = folder.read([*folder.listing()][-SAMPLE_SIZE:])
    return (entry.mail.raw for entry in entries if isinstance(entry.mail, RawMessage))
