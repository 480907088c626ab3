"""The replica: counts in memory, kept equal to the weighted sum of the ledger's messages.

It applies what other processes write to the ledger, and writes its own changes there. Only
`engine/training.py` makes such changes.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb import atomic
from spamnb.batching import slices
from spamnb.errors import ModelError
from spamnb.store import snapshot
from spamnb.store.content import Content
from spamnb.store.counting import apply_entries
from spamnb.store.database import FORMAT, ConcurrentWrite, Unreachable, vanished_error
from spamnb.store.feature_cache import FeatureCache
from spamnb.store.ledger import Ledger
from spamnb.store.poller import Poller
from spamnb.store.revisions import Revision
from spamnb.store.rows import Provenance
from spamnb.store.saving import Saver
from spamnb.store.settings import Settings
from spamnb.store.state import State

_MAX_ATTEMPTS = 20
_ROWS_PER_BATCH = 10_000
_ROW_BYTES, _NEW_PAGES_BYTES = 190, 50_000


@dataclass
class Change:
    """What one transaction has done to the state, and has yet to write to the ledger."""

    touched: set[int] = field(default_factory=set)  # the identities whose rows must be written
    learnt: dict[int, Provenance] = field(default_factory=dict)  # by identity, for new labels
    tags: dict[int, bytes] = field(default_factory=dict)  # identity: its tags, where new
    drops_old_revisions: bool = False  # older counts cannot catch up; see `revisions.py`
    erases: bool = False  # deleted text must be wiped from the files after the commit


class Replica:
    """Threads may share one. Every transaction takes `lock`; so must any reader of the counts."""

    def __init__(self, ledger: Ledger, content: Content) -> None:
        self.ledger, self.content = ledger, content
        self.lock = threading.RLock()
        self.features = FeatureCache(ledger, content)
        self.saver = Saver(ledger)
        self._state: State | None = None
        self._change = Change()  # that of the open transaction
        self._poller = Poller(self, ledger.database) if ledger.database.reach == "network" else None
        self._last_change_token: object = None  # as of the last catching up
        self._has_existed = False  # the ledger has been seen with a revision in it
        self._closed = False

    @property
    def state(self) -> State:
        assert self._state, "the state is for use inside reading() or changing()"
        return self._state

    @property
    def revision(self) -> Revision | None:
        """The revision that the counts reflect, if any are loaded. It needs no lock."""
        state = self._state
        return state.revision if state else None

    @property
    def settings(self) -> Settings:
        """The settings of the counts in memory. It needs no lock."""
        state = self._state
        return state.settings if state else self.content.defaults

    @contextmanager
    def reading(self, short_timeout: bool = False) -> Iterator[State]:
        """The latest state, with the ledger open at the same revision."""
        with self.lock:
            with self._open_at_latest(short_timeout):
                yield self.state
            self.saver.save_if_due(self._state)

    def current(self) -> State:
        """The state to score from. If a remote database is down, it is the last one cached."""
        with self.lock:
            self._load()
            if self._poller:
                self._catch_up_if_reachable(self._poller)
            elif not (self._state and self.ledger.database.reach == "process"):
                token = self.ledger.database.change_token()
                if token is None or self._last_change_token != token:
                    self._open_at_latest().close()
                    self._last_change_token = token
            self.saver.save_if_due(self._state)
            return self.state

    def state_and_size(self) -> tuple[State, int]:
        """The latest state and the model's size. In an outage, the cached state and its size."""
        if self._poller and self._poller.in_outage and self._state:
            return self._state, snapshot.size_of(self._state)
        with self.reading() as state:
            return state, self.size() if self.ledger.database.exists() else 0

    @contextmanager
    def changing(self) -> Iterator[Change]:
        """One write transaction. If it fails, the state is discarded, and loaded again when needed.

        After the commit, the only possible error is a failure to erase, if the change asked for
        that.
        """
        with self.lock:
            self._load()
            change, started, draft = Change(), False, None
            try:
                with self.ledger.writing():
                    self._catch_up()
                    started, revision, settings = True, self.state.revision, self.state.settings
                    self._change = change
                    if self.ledger.format != FORMAT:
                        self._migrate(change)
                    yield change
                    self._write(change, revision, settings)
                    if change.drops_old_revisions:
                        # Write the new snapshot before the commit, or every reader would recount.
                        draft = self.saver.draft(self.state)
            except BaseException:
                if started:
                    self._state = None
                if draft:
                    atomic.discard(draft)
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
            if self._poller:
                self._poller.stop()
                self._poller = None  # it refers back to this object
            if not self._closed:
                self.saver.save_on_closing(self._state)
            self.ledger.database.close()
            self._closed = True

    def refresh_snapshot(self, ledger: Ledger) -> Revision:
        """Bring the snapshot up to date from the poller's thread, through that thread's ledger."""
        with Replica(ledger, self.content).reading() as state:
            return state.revision

    def size(self) -> int:
        """The model's bytes, with an upper estimate for what the open transaction will write."""
        rows = len(self._change.touched)
        unwritten = rows and _ROW_BYTES * rows + _NEW_PAGES_BYTES
        return self.ledger.database.size() + snapshot.size_of(self.state) + unwritten

    def stored_features(self, identities: list[int]) -> list[NDArray[Any]]:
        return self.features.of(identities, self.settings)

    def apply(self, entries: NDArray[Any]) -> None:
        """Add or replace these entries in the index, and update the counts to match."""
        apply_entries(self.state, entries, self.content, self.stored_features)

    def recount(self, change: Change, entries: NDArray[Any], **settings: Any) -> None:
        """Make these entries the index, and count their messages into a new table."""
        old = self.state
        empty = State.empty(replace(old.settings, **settings))
        self._state = replace(empty, revision=old.revision, tags=old.tags)
        if self.content.feature_settings(empty.settings) != self.content.feature_settings(
            old.settings
        ):
            entries = entries.copy()
            entries["sketch"] = 0
        self.apply(entries)
        change.drops_old_revisions = True

    def _open_at_latest(self, short_timeout: bool = False) -> ExitStack:
        """A reading transaction for the caller to close, with the state caught up."""
        attempts = 0
        while True:
            self._load()
            try:
                with ExitStack() as transaction:
                    transaction.enter_context(self.ledger.reading(short_timeout))
                    self._catch_up()
                    return transaction.pop_all()
            except ConcurrentWrite:
                attempts += 1
                if attempts == _MAX_ATTEMPTS:
                    raise
                time.sleep(attempts / 1000)

    def _catch_up_if_reachable(self, poller: Poller) -> None:
        """Apply new ledger changes. If the database is down, keep the cached counts."""
        if not poller.take_changes() and self._state:
            return
        try:
            if not (poller.in_outage and self._state):
                self._open_at_latest(short_timeout=self._state is not None).close()
                return
        except Unreachable as error:
            self._load()
            if not self._state:
                raise
            poller.report(error)
        except BaseException:
            poller.has_changes.set()
            raise
        saved = self.saver.load()
        if saved and saved.revision.position > self.state.revision.position:
            self._set_state(saved)

    def _load(self) -> None:
        """Load the snapshot if there is no state, or if its mapped file has been overwritten.

        This must come before a transaction begins, so that the snapshot is never newer than the
        transaction's view of the ledger.
        """
        if self._closed:
            raise ModelError("this filter has been closed; open another")
        if self.saver.is_overwritten() or self._state is None:
            self._set_state(self.saver.load())

    def _set_state(self, state: State | None) -> None:
        if state:
            self._check_kind(state.settings)
        self._state, self._last_change_token, self.saver.unsaved = state, None, 0
        self.features.clear()

    def _catch_up(self) -> None:
        revision = self.ledger.revisions.latest()
        if self._has_existed and not revision.position:
            raise vanished_error(self.ledger.database.name)
        self._has_existed = revision.position > 0
        if self._state and self._state.revision == revision:
            return
        settings = self._stored_settings(revision)
        try:
            if not (self._state and self._state.revision in self.ledger.revisions):
                self.features.clear()
                self._state = self.saver.load_compatible() or State.empty(settings)
            if self.ledger.format == FORMAT:
                self.state.configure(settings)
                self._apply_changes()
            elif self.state.revision != revision:
                self._read_format_1(settings)
        except BaseException:
            self._state = None
            raise
        self.state.revision = revision

    def _stored_settings(self, revision: Revision) -> Settings:
        settings = self.ledger.settings() if revision.position else self.content.defaults
        self._check_kind(settings)
        return settings

    def _check_kind(self, settings: Settings) -> None:
        if settings.kind != self.content.defaults.kind:
            how = "`spamnb text` or TextClassifier" if settings.kind == "text" else "a spam filter"
            raise ModelError(
                f"the model in {self.ledger.database.name} is for {settings.kind}; "
                f"use it with {how}, or name another model"
            )

    def _apply_changes(self) -> None:
        state, position = self.state, self.state.revision.position
        changed, tags = self.ledger.changes(after=position)
        places, found = state.index.find(changed["identity"])
        for identity in changed["identity"][found][
            state.index.take(places[found])["has_excerpt"]
        ].tolist():
            tags.pop(identity, None)  # tags are stored with the excerpt, so these are indexed
        state.tags = state.tags.including(tags)
        self.apply(changed)
        self.ledger.check_complete(state.index.entries)
        self.saver.unsaved += max(
            len(changed), int(self.ledger.revisions.latest() != state.revision)
        )

    def _read_format_1(self, settings: Settings) -> None:
        """Work out in memory what the ledger will hold once it is migrated."""

        self._state = State.empty(settings)
        self.content.upgrade(self)
        self.saver.make_due()

    def _migrate(self, change: Change) -> None:
        self.ledger.migrate(self.state.index.entries, self.state.tags.by_identity())
        self.ledger.save_settings(self.state.settings)
        change.drops_old_revisions = True

    def _write(self, change: Change, revision_before: Revision, settings_before: Settings) -> None:
        state = self.state
        has_new_settings = state.settings != settings_before
        if not (has_new_settings or change.touched or change.drops_old_revisions):
            return
        if has_new_settings or not revision_before.position:
            self.ledger.save_settings(state.settings)
        if change.erases and state.slots:
            state.table = state.slots.compact(state.table)
        change.drops_old_revisions |= not revision_before.position
        state.revision = self.ledger.add_revision(
            revision_before, change.drops_old_revisions, state.index.entries
        )
        places, found = state.index.find(np.array(sorted(change.touched), np.int64))
        for some in slices(len(places), _ROWS_PER_BATCH):
            entries = state.index.take(places[some][found[some]])
            self.ledger.put(entries, state.revision, change.learnt, change.tags)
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
