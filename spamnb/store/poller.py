"""Polling a PostgreSQL ledger from a thread, so that a verdict needs no round trip."""

import os
import threading
import time
import weakref
from contextlib import closing
from typing import Protocol

from spamnb.errors import warn
from spamnb.store.database import Database, Unreachable
from spamnb.store.ledger import Ledger
from spamnb.store.revisions import Revision

_POLL_SECONDS = 0.4
_MAX_TIME_SHARE_FOR_SAVING = 0.1  # for refreshing the snapshot of an idle model


class Follower(Protocol):
    """What the poller needs of a replica."""

    @property
    def revision(self) -> Revision | None: ...

    def refresh_snapshot(self, ledger: Ledger) -> Revision: ...


class Poller:
    """Sets `has_changes` whenever the ledger's latest revision differs from the model's."""

    def __init__(self, model: Follower, database: Database) -> None:
        self.has_changes = threading.Event()
        self.in_outage = False
        self._model = weakref.ref(model)  # a model that is dropped unclosed ends the thread too
        self._database = database
        self._stopped = threading.Event()
        self._process: int | None = None
        # The revision of the last snapshot that this poller saved, and when it may save the next.
        self._saved, self._next_save = Revision(), 0.0

    def take_changes(self) -> bool:
        """Return whether the model should catch up now, and clear that flag.

        The first call in a process starts the thread, and returns True.
        """
        if self._process != os.getpid():
            self._process = os.getpid()
            self.has_changes, self._stopped = threading.Event(), threading.Event()
            threading.Thread(target=self._watch, daemon=True).start()
            return True
        if not self.has_changes.is_set():
            return False
        self.has_changes.clear()
        return True

    def report(self, error: Unreachable) -> None:
        """Warn once for each outage."""
        if not self.in_outage:
            self.in_outage = True
            warn(f"scoring from this host's counts: {error}")

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self) -> None:
        with closing(self._database.clone()) as database:
            ledger = Ledger(database)
            while not self._stopped.wait(_POLL_SECONDS) and self._model():
                try:
                    self._poll(ledger)
                except Unreachable as error:
                    self.report(error)
                except Exception:
                    self.in_outage = False
                    self.has_changes.set()  # the next caller meets the same error, and raises it

    def _poll(self, ledger: Ledger) -> None:
        if not (model := self._model()):
            return
        ours = model.revision
        with ledger.reading(short_timeout=True):
            self.in_outage = False
            if (latest := ledger.revisions.latest()) == ours:
                return
            counted = ours if ours and ours.position else None
            too_old = counted and not (
                counted in ledger.revisions or self._saved in ledger.revisions
            )
        if too_old:  # recount here, in the background, so that no verdict waits for it
            self.has_changes.clear()
        # An idle model applies no changes, so keep the snapshot fresh in case of an outage.
        idle = counted and self.has_changes.is_set() and time.monotonic() >= self._next_save
        if too_old or (idle and latest != self._saved):
            start = time.monotonic()
            self._saved = model.refresh_snapshot(ledger)
            self._next_save = start + (time.monotonic() - start) / _MAX_TIME_SHARE_FOR_SAVING
        self.has_changes.set()
