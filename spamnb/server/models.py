"""The site's model and the users', of which only a few are open at a time."""

from collections.abc import Sequence
from pathlib import Path

from spamnb.filter import SpamFilter
from spamnb.filter.site import link_site
from spamnb.mail.stamping import Mark

_MOST_OPEN = 64  # each takes four file descriptors


class Models:
    """For one thread. A folder names a user's model, and None the site's."""

    def __init__(self, site: str, starter: bool, budget: int) -> None:
        """`budget` is the bytes of users' counts that may stay open beside the one in use."""
        self._site_location, self._starter, self._budget = site, starter, budget
        self._site: SpamFilter | None = None
        self._users: dict[Path, tuple[SpamFilter, int]] = {}  # and its size; the stalest first

    def marks(self, folder: Path | None, messages: Sequence[bytes]) -> list[Mark]:
        if folder is None or not folder.exists():
            return _marks(self.open(None), messages)
        own = self.open(folder)
        before = own.model.stamp
        marks = _marks(own, messages)
        if own.model.stamp != before:  # following its training has taken memory past the budget
            self._users.pop(folder)[0].close()
        return marks

    def open(self, folder: Path | None) -> SpamFilter:
        if folder is None:
            self._site = self._site or SpamFilter(self._site_location, starter=self._starter)
            return self._site
        if not (entry := self._users.pop(folder, None)):
            self._make_room()
            own = SpamFilter(folder, starter=self._starter, site=self.open(None))
            self.link_site(own)
            state = own.model.state
            entry = own, state.table.counts.nbytes + state.roster.entries.nbytes
        self._users[folder] = entry
        return entry[0]

    def link_site(self, user: SpamFilter) -> None:
        link_site(user.model.ledger.database, self.open(None).model.ledger.database)

    def close(self) -> None:
        while self._users:
            self._close_stalest()
        if self._site:
            self._site.close()

    def _make_room(self) -> None:
        users = self._users
        while len(users) >= _MOST_OPEN or sum(size for _, size in users.values()) > self._budget:
            self._close_stalest()

    def _close_stalest(self) -> None:
        self._users.pop(next(iter(self._users)))[0].close()


def _marks(spam_filter: SpamFilter, messages: Sequence[bytes]) -> list[Mark]:
    return [*map(spam_filter.mark_of, spam_filter.classify_many(messages))]
