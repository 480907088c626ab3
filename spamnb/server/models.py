"""The site's model and the users', of which only a few are open at a time."""

import mmap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from spamnb.filter import SpamFilter
from spamnb.filter.history.background import WRITER
from spamnb.mail.verdict_headers import Mark
from spamnb.store.database import vanished_error
from spamnb.store.sqlite import LEDGER

_MAX_OPEN = 64  # each takes four file descriptors


class RequiredPaths:
    """Paths that need not exist yet, but whose loss is an error once any worker has seen them.

    Make it before the workers are forked: they share it, and so does one that replaces another.
    """

    def __init__(self, paths: Mapping[Path, str]) -> None:
        """`paths` has the name of the model that each belongs to."""
        self._paths = paths
        self._seen = mmap.mmap(-1, len(paths) + 1)  # a byte for each; a map cannot be empty
        self.check()

    def check(self) -> None:
        for index, (path, name) in enumerate(self._paths.items()):
            was_seen = self._seen[index]
            if _inode(path) is not None:
                self._seen[index] = True
            elif was_seen:
                raise vanished_error(name)


class _OpenModel(NamedTuple):
    spam_filter: SpamFilter
    size: int  # of its counts
    inode: int | None  # of its ledger


class Models:
    """The open models of one thread. A user's model is named by its folder, the site's by None."""

    def __init__(
        self, site: str, starter: bool, budget: int, required: RequiredPaths | None = None
    ) -> None:
        """`budget` is the bytes of users' counts that may stay open beside the one in use."""
        self.required = required or RequiredPaths({})
        self._site_location, self._starter, self._budget = site, starter, budget
        self._site: SpamFilter | None = None
        self._users: dict[Path, _OpenModel] = {}  # least recently used first

    def marks(self, folder: Path | None, messages: Sequence[bytes]) -> list[Mark]:
        self.required.check()
        if folder is None or not folder.exists():
            return _marks(self.open(None), messages)
        own = self.open(folder)
        before = own.storage.revision
        marks = _marks(own, messages)
        if own.storage.revision != before:  # applying ledger changes took memory beyond the budget
            self._close(folder)
        return marks

    def open(self, folder: Path | None) -> SpamFilter:
        if folder is None:
            self._site = self._site or SpamFilter(self._site_location, starter=self._starter)
            self._site.command = "serve"
            return self._site
        inode = _inode(folder / LEDGER)
        if folder in self._users and self._users[folder].inode != inode:
            self._close(folder)  # a user's model may be removed, to begin again
        if not (entry := self._users.pop(folder, None)):
            self._make_room()
            own = SpamFilter(folder, starter=self._starter, site=self.open(None))
            own.command = "serve"
            own.remember_site()
            entry = _OpenModel(own, own.storage.memory_bytes, inode)
        self._users[folder] = entry
        return entry.spam_filter

    def close(self) -> None:
        WRITER.flush()  # a worker ends without running exit handlers
        for folder in list(self._users):
            self._close(folder)
        if self._site:
            self._site.close()

    def _make_room(self) -> None:
        users = self._users
        while len(users) >= _MAX_OPEN or sum(each.size for each in users.values()) > self._budget:
            self._close(next(iter(users)))

    def _close(self, folder: Path) -> None:
        self._users.pop(folder).spam_filter.close()


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def _marks(spam_filter: SpamFilter, messages: Sequence[bytes]) -> list[Mark]:
    return [*map(spam_filter.mark_of, spam_filter.classify_arrivals(messages))]
