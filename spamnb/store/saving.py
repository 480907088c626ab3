"""When a model's counts are written to its snapshot, and which snapshot may be read back."""

import os
import time
from contextlib import suppress
from pathlib import Path

from spamnb import atomic
from spamnb.errors import ModelError
from spamnb.store import snapshot
from spamnb.store.ledger import Ledger
from spamnb.store.state import State
from spamnb.text.hashing import VERSION

# Catching up on this many messages takes a reader about 10 ms; past it, a snapshot is due.
_MAX_UNSAVED = 64
_MAX_TIME_SHARE_FOR_SAVING = 0.05  # for saving snapshots while a writer is busy
_REMOTE_PAUSE_SECONDS = 5


class Saver:
    """Decides when to save the snapshot. For a model in memory, every method does nothing."""

    def __init__(self, ledger: Ledger) -> None:
        self.unsaved = 0  # changes since the snapshot that was loaded or saved last
        self.has_written = False  # whether any of the changes were made by this process
        self.not_before = 0.0  # the earliest time for the next save
        self._ledger = ledger
        self._path = ledger.database.snapshot
        self._remote = ledger.database.reach == "network"
        self._mapped: os.stat_result | None = None  # of the file that was loaded last

    def load(self) -> State | None:
        return self._load(self._path) if self._path else None

    def is_overwritten(self) -> bool:
        """Whether the memory-mapped snapshot was modified in place, which corrupts the counts.

        spamnb only ever replaces a snapshot by renaming, so only another program can cause this.
        """
        if not (self._path and self._mapped and (now := _status(self._path))):
            return False
        if os.path.samestat(now, self._mapped) and now.st_mtime_ns != self._mapped.st_mtime_ns:
            self._mapped = None
            return True
        return False

    def load_compatible(self) -> State | None:
        """Load a snapshot whose revision is still in the ledger's log. The ledger must be open."""
        if self._path:
            # A writer that has just dropped old revisions may not have renamed its draft yet.
            for path in (
                atomic.draft_path(self._path, self._ledger.revisions.oldest_token()),
                self._path,
            ):
                state = self._load(path)
                if state and state.revision in self._ledger.revisions:
                    self.unsaved = 0 if path == self._path else _MAX_UNSAVED
                    return state
        self.unsaved = _MAX_UNSAVED if self._ledger.revisions.latest().position else 0
        return None

    def make_due(self) -> None:
        self.unsaved = _MAX_UNSAVED

    def save_on_closing(self, state: State | None) -> None:
        """Save if a save is due, or if this process only read and had to catch up.

        Catching up on even one change adds a tenth to the time of a piped verdict, so the first
        reader after a write saves. A writer does not, since more writes may follow.
        """
        if self.unsaved and not self.has_written:
            self.make_due()
        self.save_if_due(state, now=True)

    def save_if_due(self, state: State | None, now: bool = False) -> None:
        start = time.monotonic()
        # Over a network, the snapshot is all that a new process has while the server is down.
        due = self.unsaved >= (1 if self._remote else _MAX_UNSAVED)
        if not (due and (now or start >= self.not_before) and self._path and state):
            return
        draft = atomic.draft_path(self._path)
        try:
            snapshot.write(draft, state, VERSION, self._ledger.database.file)
            if self._remote or self._is_in_revision_log(state):
                snapshot.publish(draft, self._path)
        finally:
            atomic.discard(draft)
        self.unsaved = 0
        pause = (time.monotonic() - start) / _MAX_TIME_SHARE_FOR_SAVING
        self.not_before = start + max(pause, _REMOTE_PAUSE_SECONDS if self._remote else 0)

    def draft(self, state: State) -> Path | None:
        """Write the counts of a revision that is not committed yet, where readers can find them."""
        if not self._path:
            return None
        draft = atomic.draft_path(self._path, state.revision.token)
        try:
            snapshot.write(draft, state, VERSION, self._ledger.database.file)
        except BaseException:
            atomic.discard(draft)
            raise
        return draft

    def publish(self, draft: Path) -> None:
        assert self._path
        snapshot.publish(draft, self._path)
        self.unsaved = 0

    def _load(self, path: Path) -> State | None:
        status = _status(path)
        if state := snapshot.load(path, VERSION):
            self._mapped = status
        return state

    def _is_in_revision_log(self, state: State) -> bool:
        """False after another process's forget or prune, whose snapshot must not be replaced."""
        with suppress(ModelError), self._ledger.reading():
            return state.revision in self._ledger.revisions
        return False


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None
