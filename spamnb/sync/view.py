"""One followed folder during one run: what is in it, and what went wrong with it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from spamnb.batching import batched
from spamnb.errors import InputError
from spamnb.mail.sources.flags import Flags
from spamnb.mail.sources.imap.errors import BudgetError
from spamnb.mail.sources.messages import RawMessage, naming
from spamnb.sync.folder import Entry
from spamnb.sync.mailboxes import Mailboxes
from spamnb.sync.plan import Followed
from spamnb.sync.state import Copy
from spamnb.sync.tracks import Delivery

Progress = Callable[[Iterable[Entry], str, int], Iterable[Entry]]

CACHE_BYTES = 16 << 20  # of all folders together
_CHUNK_MESSAGES, _CHUNK_BYTES = 2000, 12 << 20


@dataclass
class Errors:
    """No kind stops the rest of a run, and a later run tries again."""

    folders: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    budgets: list[str] = field(default_factory=list)


class Message(NamedTuple):
    entry: Entry
    mail: RawMessage
    delivery: Delivery


class Cache:
    """Mail that a run may well need again."""

    def __init__(self) -> None:
        self.messages: dict[tuple[str, int], Message] = {}  # by source and key
        self._room = CACHE_BYTES

    def keep(self, source: str, message: Message) -> None:
        place, size = (source, message.entry.key), len(message.mail.raw)
        if place not in self.messages and size <= self._room:
            self.messages[place] = message
            self._room -= size


class View:
    def __init__(
        self,
        source: str,
        followed: Followed,
        mailboxes: Mailboxes,
        errors: Errors,
        cache: Cache,
        progress: Progress | None = None,
    ) -> None:
        self.source, self.followed, self.is_junk = source, followed, followed.role == "spam"
        self.is_inbox = False
        self.copies: dict[int, Copy] = {}  # by key
        self.listing: dict[int, Flags] = {}  # empty until the folder has to be listed
        self.failed = False
        self._errors, self._cache, self._progress = errors, cache, progress
        self._is_listed, self._token = False, None
        self._missed: set[int] = set()  # listed, but gone, renamed or over budget when it was read
        with self.guarded():
            self.folder = mailboxes.open(source)
            self._token = self.folder.change_token()

    @property
    def changed(self) -> bool:
        return not self.failed and (self._token is None or self._token != self.followed.token)

    @property
    def is_read_whole(self) -> bool:
        """Whether all that was asked for could be fetched."""
        return not (self.failed or self._missed)

    def refresh(self, copies: dict[int, Copy]) -> None:
        """Take over the remembered copies, and bring them up to date."""
        self.copies = copies
        if not (self.changed and self.survey()):
            return
        self.followed.token = None
        if self.folder.keys_rise and self.followed.newest is None:
            self.followed.newest = max(self.listing, default=0)
        for key, copy in list(copies.items()):
            if (flags := self.listing.get(key)) is None:
                del copies[key]
            elif flags != copy.flags:
                copies[key] = Copy(copy.delivery, flags)

    def new_keys(self) -> list[int]:
        return [key for key in self.listing if key not in self.copies]

    def was_there_first(self, key: int) -> bool:
        """Whether a message was in the folder when it was named. Reading those may take days."""
        newest = self.followed.newest
        return not self.followed.known and (newest is None or key <= newest)

    def flags(self) -> Iterable[Flags]:
        return self.listing.values() or (copy.flags for copy in self.copies.values())

    def keeps_read_flags(self, views: Sequence["View"]) -> bool:
        """An account in which no ham is read was copied or exported without its flags."""
        account = views if self.is_inbox or self.followed.account else [self]
        return any(flags.seen for view in account if not view.is_junk for flags in view.flags())

    def read(self, keys: Sequence[int]) -> Iterator[Message]:
        """Yield these messages, and enter each among the copies."""
        if not (keys and self.survey()):
            return
        cached = self._cache.messages
        missing = [key for key in keys if key in self.listing and (self.source, key) not in cached]
        yield from [cached[self.source, key] for key in keys if (self.source, key) in cached]
        self._missed.update(missing)
        for is_backlog in (False, True):
            if some := [key for key in missing if self.was_there_first(key) == is_backlog]:
                yield from self._fetch(some, is_backlog)

    def keep(self, message: Message) -> None:
        self._cache.keep(self.source, message)

    def finish(self) -> None:
        """Note that the folder is done, so that it is passed over until it changes."""
        self.followed.known |= not (self.failed or any(map(self.was_there_first, self._missed)))
        self.followed.token = self._token if self.is_read_whole else None

    def survey(self) -> bool:
        """List the folder, once. Return whether it can be read."""
        if not (self._is_listed or self.failed):
            with self.guarded():
                listing = self.folder.listing()
                self.listing = {key: flags for key, flags in listing.items() if self._counts(flags)}
                if unknown := sum(flags.unknown_labels for flags in listing.values()):
                    self._errors.messages.append(
                        f"{self.source}: left out {unknown} messages with Gmail labels in an "
                        "unknown language; export again with Takeout set to English"
                    )
                self._is_listed = True
        return not self.failed

    @contextmanager
    def guarded(self, doing: str = "read") -> Iterator[None]:
        try:
            with naming(self.source, doing):
                yield
        except BudgetError as error:
            self._errors.budgets.append(str(error))
        except InputError as error:
            self.failed = True
            self._errors.folders.append(str(error))

    def _counts(self, flags: Flags) -> bool:
        """Gmail labels spam that forges the user's address as sent."""
        is_misplaced = flags.sent and self.followed.role != "sent" and not flags.junk
        return not (flags.deleted or flags.draft or flags.unknown_labels or is_misplaced)

    def _fetch(self, keys: list[int], is_backlog: bool) -> Iterator[Message]:
        with self.guarded():
            entries: Iterable[Entry] = self.folder.read(keys, is_backlog)
            if self._progress:
                entries = self._progress(entries, f"Reading {self.followed.role}", len(keys))
            for entry in entries:
                self._missed.discard(key := entry.key)
                if not isinstance(mail := entry.mail, RawMessage):
                    self._errors.messages.append(f"cannot read {mail.origin}: {mail.reason}")
                    continue
                if key not in self.copies:
                    self.copies[key] = Copy(Delivery.of(mail.raw), self.listing[key])
                yield Message(entry, mail, self.copies[key].delivery)


def chunks(messages: Iterable[Message]) -> Iterator[list[Message]]:
    return batched(messages, _CHUNK_MESSAGES, _CHUNK_BYTES, lambda each: len(each.mail.raw))
