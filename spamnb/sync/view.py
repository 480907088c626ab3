"""One followed folder during one run: what is in it, and what went wrong with it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from spamnb.batching import batched
from spamnb.errors import InputError
from spamnb.filter import SpamFilter, Verdict
from spamnb.mail.sources.flags import Flags
from spamnb.mail.sources.imap.errors import BudgetError
from spamnb.mail.sources.messages import RawMessage, name_in_errors
from spamnb.sync.folders.folder import FolderEntry
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.report import SyncErrors
from spamnb.sync.state.messages import Delivery
from spamnb.sync.state.plan import SyncPlan
from spamnb.sync.state.store import Copy

Progress = Callable[[Iterable[FolderEntry], str, int], Iterable[FolderEntry]]

CACHE_BYTES = 16 << 20  # of all folders together
_BATCH_SIZE, _BATCH_BYTES = 2000, 12 << 20


class FolderMessage(NamedTuple):
    """A `FolderEntry` that could be read."""

    key: int
    origin: str
    raw: bytes
    arrived: float
    placed: float
    delivery: Delivery


class MessageCache:
    """Messages that this run may need again, kept to save a second download."""

    def __init__(self) -> None:
        self.messages: dict[tuple[str, int], FolderMessage] = {}  # by source and key
        self.free_bytes = CACHE_BYTES


class FolderView:
    def __init__(
        self,
        source: str,
        plan: SyncPlan,
        mailboxes: Mailboxes,
        errors: SyncErrors,
        cache: MessageCache,
        progress: Progress | None = None,
    ) -> None:
        self.source, self.followed = source, plan.folders[source]
        self.is_junk, self.is_inbox = self.followed.role == "spam", source in plan.inboxes()
        self.copies: dict[int, Copy] = {}  # by key
        self.listing: dict[int, Flags] = {}  # empty until the folder has to be listed
        self.failed = False
        self._errors, self._cache, self._progress = errors, cache, progress
        self._is_listed, self._token = False, None
        self._missed: set[int] = set()  # listed, but gone, renamed or over budget when it was read
        with self.recording_errors():
            self.folder = mailboxes.open(source)
            self._token = self.folder.change_token()

    @property
    def changed(self) -> bool:
        return not self.failed and (self._token is None or self._token != self.followed.token)

    @property
    def is_read_whole(self) -> bool:
        """Whether every message that was asked for could be fetched."""
        return not (self.failed or self._missed)

    def refresh(self, copies: dict[int, Copy]) -> None:
        """Update the stored copies from the folder's listing, in place."""
        self.copies = copies
        if not (self.changed and self.ensure_listed()):
            return
        self.followed.token = None
        if self.folder.keys_increase and self.followed.newest is None:
            self.followed.newest = max(self.listing, default=0)
        for key, copy in list(copies.items()):
            if (flags := self.listing.get(key)) is None:
                del copies[key]
            elif flags != copy.flags:
                copies[key] = Copy(copy.delivery, flags)

    def new_keys(self) -> list[int]:
        return [key for key in self.listing if key not in self.copies]

    def is_preexisting(self, key: int) -> bool:
        """Whether a message was there when the user named the folder. A scan can take days."""
        newest = self.followed.newest
        return not self.followed.known and (newest is None or key <= newest)

    def flags(self) -> Iterable[Flags]:
        return self.listing.values() or (copy.flags for copy in self.copies.values())

    def keeps_read_flags(self, views: Sequence["FolderView"]) -> bool:
        """Whether any ham in the account is read. If none is, its flags were lost in copying."""
        account = views if self.is_inbox or self.followed.account else [self]
        return any(flags.seen for view in account if not view.is_junk for flags in view.flags())

    def read(self, keys: Sequence[int], is_backlog: bool = False) -> Iterator[FolderMessage]:
        """Yield these messages, and add the new ones to `copies`."""
        if not (keys and self.ensure_listed()):
            return
        cached = self._cache.messages
        missing = [key for key in keys if key in self.listing and (self.source, key) not in cached]
        yield from [cached[self.source, key] for key in keys if (self.source, key) in cached]
        self._missed.update(missing)
        for is_old in (False, True):
            if some := [key for key in missing if self.is_preexisting(key) == is_old]:
                yield from self._fetch(some, is_backlog or is_old)

    def cache(self, message: FolderMessage) -> None:
        cache, place = self._cache, (self.source, message.key)
        if place not in cache.messages and len(message.raw) <= cache.free_bytes:
            cache.messages[place] = message
            cache.free_bytes -= len(message.raw)

    def finish(self) -> None:
        """Record the change token, so that later runs skip the folder until it changes."""
        self.followed.known |= not (self.failed or any(map(self.is_preexisting, self._missed)))
        self.followed.token = self._token if self.is_read_whole else None

    def ensure_listed(self) -> bool:
        """List the folder, once. Return whether it can be read."""
        if not (self._is_listed or self.failed):
            with self.recording_errors():
                listing = self.folder.listing()
                self.listing = {
                    key: flags for key, flags in listing.items() if self._is_relevant(flags)
                }
                if unknown := sum(flags.unknown_labels for flags in listing.values()):
                    self._errors.messages.append(
                        f"{self.source}: left out {unknown} messages with Gmail labels in an "
                        "unknown language; export again with Takeout set to English"
                    )
                self._is_listed = True
        return not self.failed

    @contextmanager
    def recording_errors(self, action: str = "read") -> Iterator[None]:
        try:
            with name_in_errors(self.source, action):
                yield
        except BudgetError as error:
            self._errors.budgets.append(str(error))
        except InputError as error:
            self.failed = True
            self._errors.add(self.source, error)

    def _is_relevant(self, flags: Flags) -> bool:
        """Sent mail counts only in Sent, unless it is junk: Gmail takes a forged From for sent."""
        is_misplaced = flags.sent and self.followed.role != "sent" and not flags.junk
        return not (flags.deleted or flags.draft or flags.unknown_labels or is_misplaced)

    def _fetch(self, keys: list[int], is_backlog: bool) -> Iterator[FolderMessage]:
        with self.recording_errors():
            entries: Iterable[FolderEntry] = self.folder.read(keys, is_backlog)
            if self._progress:
                entries = self._progress(entries, f"Reading {self.followed.role}", len(keys))
            for entry in entries:
                self._missed.discard(key := entry.key)
                if not isinstance(mail := entry.mail, RawMessage):
                    self._errors.messages.append(f"cannot read {mail.origin}: {mail.reason}")
                    continue
                if key not in self.copies:
                    self.copies[key] = Copy(Delivery.of(mail.raw), self.listing[key])
                delivery = self.copies[key].delivery
                yield FolderMessage(
                    key, mail.origin, mail.raw, entry.arrived, entry.placed, delivery
                )


class Contents:
    """The deliveries and the identities of the mail in a group of folders."""

    def __init__(self, views: Iterable[FolderView]) -> None:
        self.deliveries = {copy.delivery for view in views for copy in view.copies.values()}
        self.identities = {delivery.identity for delivery in self.deliveries}


def batches(messages: Iterable[FolderMessage]) -> Iterator[list[FolderMessage]]:
    return batched(messages, _BATCH_SIZE, _BATCH_BYTES, lambda each: len(each.raw))


def classified(
    spam_filter: SpamFilter, messages: Iterable[FolderMessage]
) -> Iterator[tuple[FolderMessage, Verdict]]:
    for batch in batches(messages):
        yield from zip(batch, spam_filter.classify_many(each.raw for each in batch), strict=True)
