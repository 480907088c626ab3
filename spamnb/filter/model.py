"""Keeping the counts in memory equal to the ledger's sum, while others write to it too."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.weighted import by_class
from spamnb.errors import ModelError
from spamnb.filter.feature_cache import FeatureCache
from spamnb.filter.lookout import Lookout
from spamnb.filter.profile import Boilerplate, boilerplate_of
from spamnb.filter.reading import in_slots, stack
from spamnb.filter.saving import Saver
from spamnb.filter.similar import topics_of
from spamnb.mail.excerpt import Excerpt
from spamnb.store import snapshot
from spamnb.store.database import FORMAT, Disturbed, Unreachable, gone
from spamnb.store.ledger import Ledger, Provenance, Stamp
from spamnb.store.settings import Settings
from spamnb.store.snapshot import State
from spamnb.text.sketch import sketch

_MOST_ATTEMPTS = 20
_ROWS_AT_ONCE = 10_000
_ROW_BYTES, _NEW_PAGES_BYTES = 190, 50_000
_AT_ONCE = 256
_ONE_CLASS = np.eye(2, dtype=np.float32)


@dataclass
class Change:
    """What one transaction has done to the state, and has yet to write to the ledger."""

    touched: set[int] = field(default_factory=set)  # identities
    learnt: dict[int, Provenance] = field(default_factory=dict)  # by identity, for new labels
    tags: dict[int, bytes] = field(default_factory=dict)  # identity: its tags, where new
    ends_history: bool = False
    erases: bool = False


class Model:
    """Threads may share one. Each transaction holds `lock`, as must whoever reads the counts."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.lock = threading.RLock()
        self.features = FeatureCache(ledger)
        self.saver = Saver(ledger)
        self._state: State | None = None
        self._change = Change()  # the one under way
        self._lookout = Lookout(self) if ledger.database.reach == "network" else None
        self._checked: object = None  # a revision of the database that the state has caught up with
        self._has_existed = False  # the ledger has been seen with a step in it
        self._closed = False

    @property
    def state(self) -> State:
        assert self._state, "the state is for use inside reading() or changing()"
        return self._state

    @property
    def stamp(self) -> Stamp | None:
        """The step that the counts reflect, if there are any. Other threads may ask."""
        state = self._state
        return state.stamp if state else None

    @property
    def boilerplate(self) -> Boilerplate:
        """What the features leave out. Other threads may ask."""
        state = self._state
        return boilerplate_of(state.settings if state else Settings())

    @contextmanager
    def reading(self, hurried: bool = False) -> Iterator[State]:
        """The latest state, with the ledger open at the same step."""
        with self.lock:
            with self._open_at_latest(hurried):
                yield self.state
            self.saver.save_if_due(self._state)

    def current(self) -> State:
        """The state to score from: the latest, or over a network the latest that is to be had."""
        with self.lock:
            self._load()
            if self._lookout:
                self._follow(self._lookout)
            elif not (self._state and self.ledger.database.reach == "process"):
                revision = self.ledger.database.revision()
                if revision is None or self._checked != revision:
                    self._open_at_latest().close()
                    self._checked = revision
            self.saver.save_if_due(self._state)
            return self.state

    def survey(self) -> tuple[State, int]:
        """The latest state and the model's size. In an outage, those of this host's counts."""
        if self._lookout and self._lookout.in_outage and self._state:
            return self._state, snapshot.size_of(self._state)
        with self.reading() as state:
            return state, self.size() if self.ledger.database.exists() else 0

    @contextmanager
    def changing(self) -> Iterator[Change]:
        """One transaction. If it fails, so do its changes to the state.

        Once it is committed, only a failure to erase, if the change asked for that, is an error.
        """
        with self.lock:
            self._load()
            change, started, draft = Change(), False, None
            try:
                with self.ledger.writing():
                    self._catch_up()
                    started, stamp, settings = True, self.state.stamp, self.state.settings
                    self._change = change
                    if self.ledger.format != FORMAT:
                        self._migrate(change)
                    yield change
                    self._write(change, stamp, settings)
                    if change.ends_history:
                        # Ready before the commit, or each reader would count everything again.
                        draft = self.saver.draft(self.state)
            except BaseException:
                if started:
                    self._state = None
                if draft:
                    snapshot.discard(draft)
                raise
            finally:
                self._change = Change()
            if draft:
                self.saver.publish(draft)
            self.saver.save_if_due(self._state)
            if change.erases:
                self._erase()

    def close(self) -> None:
        with self.lock:
            if self._lookout:
                self._lookout.stop()
            if not self._closed:
                self.saver.save_on_closing(self._state)
            self.ledger.database.close()
            self._closed = True

    def size(self) -> int:
        """The bytes in use, and at most those that the change under way has yet to write."""
        rows = len(self._change.touched)
        unwritten = rows and _ROW_BYTES * rows + _NEW_PAGES_BYTES
        return self.ledger.database.size() + snapshot.size_of(self.state) + unwritten

    def excerpts(self, identities: list[int]) -> list[Excerpt]:
        return list(map(Excerpt.from_bytes, self.ledger.excerpts(identities)))

    def features_of(self, identities: list[int]) -> list[NDArray[Any]]:
        return self.features.of(identities, self.boilerplate)

    def add_tags(self, change: Change, tags: Mapping[int, bytes]) -> None:
        self.state.tags = self.state.tags.including(tags)
        change.tags |= tags

    def count(self, features: Sequence[NDArray[Any]], gains: NDArray[Any]) -> None:
        """Move the counts of these messages' features by `gains`, (messages, 2)."""
        table = self.state.table
        for label in range(2):
            if moved := gains[:, label].nonzero()[0].tolist():
                rows = in_slots(stack([features[index] for index in moved]), table.features)
                table.add(rows, gains.take(moved, axis=0) * _ONE_CLASS[label])

    def apply(self, entries: NDArray[Any]) -> None:
        """Put these entries in the roster, and move the counts by the difference."""
        roster = self.state.roster = self.state.roster.including(entries["identity"])
        for start in range(0, len(entries), _AT_ONCE):
            new = entries[start : start + _AT_ONCE].copy()
            places = roster.places(new["identity"])
            old = roster.take(places)
            gains = by_class(new["spam"], new["weight"]) - by_class(old["spam"], old["weight"])
            for derived in ("sketch", "topic", "everyday"):
                new[derived][new["held"] & old["held"]] = old[derived][new["held"] & old["held"]]
                new[derived][~new["held"]] = 0
            # A recount hands in entries that have what is derived already.
            is_arriving = new["held"] & ~(old["held"] | new["sketch"].any(axis=1))
            is_new_spam = new["spam"] & (is_arriving | (new["held"] & old["held"] & ~old["spam"]))
            needed = is_arriving | is_new_spam | gains.any(axis=1)
            features = self.features_of(new["identity"][needed].tolist())
            self.count(features, gains[needed])
            if arrivals := list(compress(features, is_arriving[needed].tolist())):
                new["sketch"][is_arriving] = sketch(stack(arrivals))
            if spam := list(compress(features, is_new_spam[needed].tolist())):
                new["topic"][is_new_spam], new["everyday"][is_new_spam] = topics_of(stack(spam))
            roster.put(places, new)

    def recount(self, change: Change, entries: NDArray[Any], **settings: Any) -> None:
        """Make these entries the roster, and count their messages into a new table."""
        old = self.state
        empty = State.empty(replace(old.settings, **settings))
        self._state = replace(empty, stamp=old.stamp, tags=old.tags)
        if self.boilerplate != boilerplate_of(old.settings):
            entries = entries.copy()
            entries["sketch"] = 0
        self.apply(entries)
        change.ends_history = True

    def _open_at_latest(self, hurried: bool = False) -> ExitStack:
        """A reading transaction for the caller to close, with the state caught up."""
        attempts = 0
        while True:
            self._load()
            try:
                with ExitStack() as transaction:
                    transaction.enter_context(self.ledger.reading(hurried))
                    self._catch_up()
                    return transaction.pop_all()
            except Disturbed:
                attempts += 1
                if attempts == _MOST_ATTEMPTS:
                    raise
                time.sleep(attempts / 1000)

    def _follow(self, lookout: Lookout) -> None:
        """Catch up if there is news. Counts that are at hand outlast the server."""
        if not lookout.take_news() and self._state:
            return
        try:
            if not (lookout.in_outage and self._state):
                self._open_at_latest(hurried=self._state is not None).close()
                return
        except Unreachable as error:
            self._load()
            if not self._state:
                raise
            lookout.report(error)
        except BaseException:
            lookout.news.set()
            raise
        saved = self.saver.load()
        if saved and saved.stamp.position > self.state.stamp.position:
            self._adopt(saved)

    def _load(self) -> None:
        """With no state, take the snapshot's. Before a transaction, it cannot be from later."""
        if self._closed:
            raise ModelError("this filter has been closed; open another")
        if self.saver.is_overwritten() or self._state is None:
            self._adopt(self.saver.load())

    def _adopt(self, state: State | None) -> None:
        self._state, self._checked, self.saver.unsaved = state, None, 0
        self.features.clear()

    def _catch_up(self) -> None:
        stamp = self.ledger.stamp()
        if self._has_existed and not stamp.position:
            raise gone(self.ledger.database.name)
        self._has_existed = stamp.position > 0
        if self._state and self._state.stamp == stamp:
            return
        settings = self.ledger.settings()
        try:
            if not (self._state and self.ledger.remembers(self._state.stamp)):
                self.features.clear()
                self._state = self.saver.load_remembered() or State.empty(settings)
            if self.ledger.format == FORMAT:
                self._apply_changes()
                self.state.settings = settings
            elif self.state.stamp != stamp:
                self._read_format_1(settings)
        except BaseException:
            self._state = None
            raise
        self.state.stamp = stamp

    def _apply_changes(self) -> None:
        state, position = self.state, self.state.stamp.position
        changed, tags = self.ledger.changes(after=position)
        places, found = state.roster.find(changed["identity"])
        for identity in changed["identity"][found][
            state.roster.take(places[found])["held"]
        ].tolist():
            tags.pop(identity, None)  # they came with the excerpt, so the index has them
        state.tags = state.tags.including(tags)
        self.apply(changed)
        self.ledger.check_complete(state.roster.entries)
        self.saver.unsaved += max(len(changed), int(self.ledger.stamp() != state.stamp))

    def _read_format_1(self, settings: Settings) -> None:
        """Work out in memory what the ledger will hold once it is migrated."""
        from spamnb.filter.upgrade import upgrade

        self._state = State.empty(settings)
        upgrade(self, Change(), self.ledger.entries())
        self.saver.make_due()

    def _migrate(self, change: Change) -> None:
        self.ledger.migrate(self.state.roster.entries, self.state.tags.by_identity())
        self.ledger.save_settings(self.state.settings)
        change.ends_history = True

    def _write(self, change: Change, stamp_before: Stamp, settings_before: Settings) -> None:
        state = self.state
        if state.settings != settings_before:
            self.ledger.save_settings(state.settings)
        elif not (change.touched or change.ends_history):
            return
        change.ends_history |= not stamp_before.position
        state.stamp = self.ledger.step(stamp_before, change.ends_history, state.roster.entries)
        places, found = state.roster.find(np.array(sorted(change.touched), np.int64))
        for start in range(0, len(places), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            entries = state.roster.take(places[some][found[some]])
            self.ledger.put(entries, state.stamp, change.learnt, change.tags)
        self.saver.unsaved += max(len(change.touched), 1)
        self.saver.has_written = True
        if change.erases:
            self.features.clear()

    def _erase(self) -> None:
        database = self.ledger.database
        if database.snapshot:
            snapshot.remove_abandoned(database.snapshot.parent, seconds=2)
        try:
            database.erase()
        except ModelError as error:
            raise ModelError(
                f"the messages have left the model, but their text may still be in its files: "
                f"{error}; then run this again"
            ) from error
