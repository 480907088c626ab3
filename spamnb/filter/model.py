"""Keeping the counts in memory equal to the ledger's sum, while others write to it too."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.bayes.weighted import by_class
from spamnb.errors import ModelError
from spamnb.filter.lookout import Lookout
from spamnb.filter.reading import features_of, in_slots, split, stack
from spamnb.mail.excerpt import Excerpt
from spamnb.store import snapshot
from spamnb.store.database import Disturbed, Unreachable
from spamnb.store.ledger import Ledger, Stamp
from spamnb.store.settings import Settings
from spamnb.store.snapshot import State
from spamnb.text.hashing import VERSION
from spamnb.text.sketch import sketch

# Catching up on this many messages takes a reader about 10 ms; past it, a snapshot is due.
_MOST_UNSAVED = 64
_SAVING_SHARE = 0.05  # of its time, at most, goes to snapshots while a writer is busy
_REMOTE_PAUSE_SECONDS = 5
_MOST_ATTEMPTS = 20
_ROWS_AT_ONCE = 10_000
_ROW_BYTES, _NEW_PAGES_BYTES = 160, 50_000
_CACHED_FEATURES = 16_000_000
_AT_ONCE = 256


@dataclass
class Change:
    """What one transaction has done to the state, and has yet to write to the ledger."""

    touched: set[int] = field(default_factory=set)  # identities
    learnt: dict[int, int] = field(default_factory=dict)  # identity: when its label was given
    ends_history: bool = False
    erases: bool = False


class Model:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._state: State | None = None
        self._features: dict[int, NDArray[Any]] = {}  # by identity
        self._cached = 0
        self._unsaved = 0  # changes since the snapshot that was loaded or saved last
        self._next_save = 0.0
        self._change = Change()  # the one under way
        self._lookout = Lookout(self) if ledger.database.reach == "network" else None

    @property
    def state(self) -> State:
        assert self._state, "the state is for use inside reading() or changing()"
        return self._state

    @property
    def stamp(self) -> Stamp | None:
        """The step that the counts reflect, if there are any. Other threads may ask."""
        state = self._state
        return state.stamp if state else None

    @contextmanager
    def reading(self, hurried: bool = False) -> Iterator[State]:
        """The latest state, with the ledger open at the same step."""
        with self._open_at_latest(hurried):
            yield self.state
        self.save_snapshot()

    def current(self) -> State:
        """The state to score from: the latest, or over a network the latest that is to be had."""
        if self._state and self.ledger.database.reach == "process":
            return self._state
        if self._lookout:
            self._follow(self._lookout)
        else:
            self._open_at_latest().close()
        self.save_snapshot()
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
        change, database = Change(), self.ledger.database
        started, draft = False, None
        self._load()
        try:
            with self.ledger.writing():
                self._catch_up()
                started, stamp, settings = True, self.state.stamp, self.state.settings
                self._change = change
                yield change
                self._write(change, stamp, settings)
                if change.ends_history and database.snapshot:
                    # Ready before the commit, or each reader would count everything again.
                    draft = snapshot.new_draft(database.snapshot, self.state.stamp.token)
                    snapshot.write(draft, self.state, VERSION, database.file)
        except BaseException:
            if started:
                self._state = None
            if draft:
                snapshot.discard(draft)
            raise
        finally:
            self._change = Change()
        if draft and database.snapshot:
            snapshot.publish(draft, database.snapshot)
            self._unsaved = 0
        self.save_snapshot()
        if change.erases:
            self._erase()

    def save_snapshot(self, now: bool = False) -> None:
        """Write a snapshot if one is due."""
        database, start = self.ledger.database, time.monotonic()
        # Over a network, the snapshot is all that a new process has while the server is down.
        due = self._unsaved >= (1 if self._lookout else _MOST_UNSAVED)
        if not (due and (now or start >= self._next_save) and database.snapshot and self._state):
            return
        draft = snapshot.new_draft(database.snapshot)
        try:
            snapshot.write(draft, self._state, VERSION, database.file)
            if self._lookout or self._is_remembered():
                snapshot.publish(draft, database.snapshot)
        finally:
            snapshot.discard(draft)
        self._unsaved = 0
        pause = (time.monotonic() - start) / _SAVING_SHARE
        self._next_save = start + max(pause, _REMOTE_PAUSE_SECONDS if self._lookout else 0)

    def close(self) -> None:
        if self._lookout:
            self._lookout.stop()
        self.save_snapshot(now=True)
        self.ledger.database.close()

    def size(self) -> int:
        """The bytes in use, and at most those that the change under way has yet to write."""
        rows = len(self._change.touched)
        unwritten = rows and _ROW_BYTES * rows + _NEW_PAGES_BYTES
        return self.ledger.database.size() + snapshot.size_of(self.state) + unwritten

    def excerpts(self, identities: list[int]) -> list[Excerpt]:
        return list(map(Excerpt.from_bytes, self.ledger.excerpts(identities)))

    def features(self, identities: NDArray[Any]) -> Rows:
        """The features of held messages, from their excerpts unless they were used lately."""
        wanted = identities.tolist()
        found = {identity: self._features.get(identity) for identity in wanted}
        if missing := [identity for identity in wanted if found[identity] is None]:
            made = dict(zip(missing, split(features_of(self.excerpts(missing))), strict=True))
            self.keep_features(made)
            found |= made
        return stack([found[identity] for identity in wanted])  # type: ignore[misc]

    def keep_features(self, features: dict[int, NDArray[Any]]) -> None:
        if self._cached > _CACHED_FEATURES:
            self._drop_features()
        self._features |= features
        self._cached += sum(len(columns) + 50 for columns in features.values())

    def apply(self, entries: NDArray[Any]) -> None:
        """Put these entries in the roster, and move the counts by the difference."""
        state = self.state
        state.roster = state.roster.including(entries["identity"])
        for start in range(0, len(entries), _AT_ONCE):
            new = entries[start : start + _AT_ONCE].copy()
            places, _ = state.roster.find(new["identity"])
            old = state.roster.entries[places]
            gains = by_class(new["spam"], new["weight"]) - by_class(old["spam"], old["weight"])
            arrived = new["held"] & ~old["held"]
            needed = gains.any(axis=1) | arrived
            features = self.features(new["identity"][needed])
            state.table.add(in_slots(features, state.table.features), gains[needed])
            new["sketch"] = old["sketch"] * new["held"][:, None]
            if arrived.any():
                new["sketch"][arrived] = sketch(features)[arrived[needed]]
            state.roster.entries[places] = new

    def recount(self, change: Change, entries: NDArray[Any], **settings: Any) -> None:
        """Make these entries the roster, and count their messages into a new table."""
        old = self.state
        self._state = replace(State.empty(replace(old.settings, **settings)), stamp=old.stamp)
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
        self._load()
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
        path = self.ledger.database.snapshot
        saved = snapshot.load(path, VERSION) if path else None
        if saved and saved.stamp.position > self.state.stamp.position:
            self._adopt(saved)

    def _is_remembered(self) -> bool:
        """Counts from before another process's forget or prune must not replace its snapshot."""
        with suppress(ModelError), self.ledger.reading():
            return self.ledger.remembers(self.state.stamp)
        return False

    def _load(self) -> None:
        """With no state, take the snapshot's. Before a transaction, it cannot be from later."""
        if self._state is None and (path := self.ledger.database.snapshot):
            self._adopt(snapshot.load(path, VERSION))

    def _adopt(self, state: State | None) -> None:
        self._state, self._unsaved = state, 0
        self._drop_features()

    def _catch_up(self) -> None:
        stamp = self.ledger.stamp()
        if self._state and self._state.stamp == stamp:
            return
        settings = self.ledger.settings()
        try:
            if not (self._state and self.ledger.remembers(self._state.stamp)):
                self._start_again(settings)
            changed = self.ledger.entries(after=self.state.stamp.position)
            self.apply(changed)
        except BaseException:
            self._state = None
            raise
        self._unsaved += max(len(changed), int(stamp != self.state.stamp))
        self.state.stamp, self.state.settings = stamp, settings

    def _start_again(self, settings: Settings) -> None:
        if path := self.ledger.database.snapshot:
            # A writer that has just ended the history may not have renamed its draft yet.
            for candidate in (snapshot.new_draft(path, self.ledger.oldest_token()), path):
                state = snapshot.load(candidate, VERSION)
                if state and self.ledger.remembers(state.stamp):
                    self._adopt(state)
                    self._unsaved = _MOST_UNSAVED * (candidate != path)
                    return
        self._adopt(State.empty(settings))
        self._unsaved = _MOST_UNSAVED if self.ledger.stamp().position else 0

    def _write(self, change: Change, stamp_before: Stamp, settings_before: Settings) -> None:
        state = self.state
        if state.settings != settings_before:
            self.ledger.save_settings(state.settings)
        elif not (change.touched or change.ends_history):
            return
        change.ends_history |= not stamp_before.position
        state.stamp = self.ledger.step(stamp_before, change.ends_history)
        places, found = state.roster.find(np.array(sorted(change.touched), np.int64))
        for start in range(0, len(places), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            entries = state.roster.entries[places[some][found[some]]]
            self.ledger.put(entries, state.stamp, change.learnt)
        self._unsaved += max(len(change.touched), 1)
        if change.erases:
            self._drop_features()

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

    def _drop_features(self) -> None:
        self._features, self._cached = {}, 0
