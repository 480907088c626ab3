"""The site's model and the users', of which only a few are open at a time."""

from collections.abc import Sequence
from pathlib import Path

from spamnb.filter import SpamFilter, Verdict
from spamnb.filter.scoring import ENOUGH
from spamnb.mail.stamping import Mark
from spamnb.store.snapshot import size_of

_MOST_OPEN = 64  # each takes four file descriptors
# The log-odds at which a model that has hardly been taught overrules the site's. What its owner
# labelled, and near copies of that, get past this; the rest of what it thinks is mostly noise.
_CONVINCED = 5.0


class Models:
    """For one thread. A folder names a user's model, and None the site's."""

    def __init__(self, site: str, starter: bool, budget: int) -> None:
        """`budget` is the bytes of users' counts that may stay open beside the one in use."""
        self._site_location, self._starter, self._budget = site, starter, budget
        self._site: SpamFilter | None = None
        self._users: dict[Path, tuple[SpamFilter, int]] = {}  # and its size; the stalest first

    def marks(self, folder: Path | None, messages: Sequence[bytes]) -> list[Mark]:
        """The user's own verdicts, and the site's wherever the user's model knows too little."""
        if folder is None or not folder.exists():
            site = self.open(None)
            return [_mark(site, verdict) for verdict in site.classify_many(messages)]
        own = self.open(folder)
        verdicts = own.classify_many(messages)
        marks = [_mark(own, verdict) for verdict in verdicts]
        ignorance = 1 - min(own.model.state.roster.count("person")) / ENOUGH
        if ignorance <= 0:
            return marks
        return [
            mark
            if verdict.label != "unsure" and abs(verdict.log_odds) >= _CONVINCED * ignorance
            else fallback
            for verdict, mark, fallback in zip(
                verdicts, marks, self.marks(None, messages), strict=True
            )
        ]

    def open(self, folder: Path | None) -> SpamFilter:
        if folder is None:
            self._site = self._site or SpamFilter(self._site_location, starter=self._starter)
            return self._site
        if not (entry := self._users.pop(folder, None)):
            self._make_room()
            own = SpamFilter(folder, starter=False)  # the site's model stands in for the starter
            entry = own, size_of(own.model.state)
        self._users[folder] = entry
        return entry[0]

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


def _mark(spam_filter: SpamFilter, verdict: Verdict) -> Mark:
    threshold = spam_filter.model.state.settings.spam_threshold
    return Mark.of(verdict.label, verdict.probability, verdict.log_odds, threshold)
