"""Keeping the counts in memory equal to the ledger's sum, while others write to it too."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.bayes.weighted import by_class
from spamnb.filter.reading import features_of, in_slots, split, stack
from spamnb.mail.excerpt import Excerpt
from spamnb.store import snapshot
from spamnb.store.ledger import Ledger
from spamnb.store.settings import Settings
from spamnb.store.snapshot import State
from spamnb.text.hashing import VERSION
from spamnb.text.sketch import sketch

# Catching up on this many messages takes a reader about 10 ms; past it, a snapshot is due.
_MOST_UNSAVED = 64
_SAVING_SHARE = 0.05  # of its time, at most, goes to snapshots while a writer is busy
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

    @property
    def state(self) -> State:
        assert self._state, "the state is for use inside reading() or changing()"
        return self._state

    @contextmanager
    def reading(self) -> Iterator[State]:
        """The latest state, with the ledger open at the same step."""
        with self.ledger.reading():
            self._catch_up()
            yield self.state
        self.save_snapshot()

    def current(self) -> State:
        with self.reading() as state:
            return state

    @contextmanager
    def changing(self) -> Iterator[Change]:
        """One transaction. If it fails, so do its changes to the state."""
        change = Change()
        started = False
        try:
            with self.ledger.writing():
                self._catch_up()
                started, settings = True, self.state.settings
                yield change
                self._write(change, settings)
        except BaseException:
            if started:
                self._state = None
            raise
        self._unsaved += len(change.touched) + change.ends_history * _MOST_UNSAVED
        self.save_snapshot(now=change.ends_history)
        if change.erases:
            self.ledger.database.erase()

    def save_snapshot(self, now: bool = False) -> None:
        """Write a snapshot if one is due."""
        path, start = self.ledger.database.snapshot, time.monotonic()
        due = self._unsaved >= _MOST_UNSAVED and (now or start >= self._next_save)
        if due and path and self._state:
            snapshot.save(path, self._state, VERSION)
            self._unsaved = 0
            self._next_save = start + (time.monotonic() - start) / _SAVING_SHARE

    def size(self) -> int:
        return self.ledger.database.size() + snapshot.size_of(self.state)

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

    def recount(self, change: Change, **settings: Any) -> None:
        """Count the roster's messages again, into a new table."""
        old = self.state
        self._state = State.empty(replace(old.settings, **settings))
        self.apply(old.roster.entries)
        change.ends_history = True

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
        self._unsaved += len(changed)
        self.state.stamp, self.state.settings = stamp, settings

    def _start_again(self, settings: Settings) -> None:
        self._drop_features()
        path = self.ledger.database.snapshot
        self._state, self._unsaved = snapshot.load(path, VERSION) if path else None, 0
        if not (self._state and self.ledger.remembers(self._state.stamp)):
            self._state = State.empty(settings)
            self._unsaved = _MOST_UNSAVED if self.ledger.stamp().position else 0

    def _write(self, change: Change, settings_before: Settings) -> None:
        state = self.state
        if state.settings != settings_before:
            self.ledger.save_settings(state.settings)
        elif not (change.touched or change.ends_history):
            return
        change.ends_history |= not self.ledger.stamp().position
        state.stamp = self.ledger.step(change.ends_history)
        places, found = state.roster.find(np.array(sorted(change.touched), np.int64))
        self.ledger.put(state.roster.entries[places[found]], state.stamp, change.learnt)
        if change.erases:
            self._drop_features()

    def _drop_features(self) -> None:
        self._features, self._cached = {}, 0
