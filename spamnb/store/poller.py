"""Watching a ledger on another host from a thread, so that scoring never has to ask."""

import os
import threading
import time
import weakref
from contextlib import closing
from typing import TYPE_CHECKING

from spamnb.store.database import Unreachable
from spamnb.store.ledger import Ledger, Revision

if TYPE_CHECKING:
    from spamnb.store.replica import Replica

_POLL_SECONDS = 0.4
_SAVING_SHARE = 0.1  # of its time, at most, goes to snapshots for an idle model


def warn(problem: str) -> None:
    """Log what went wrong but stopped nothing. Unless logging is set up, it goes to stderr."""
    import logging

    logging.getLogger("spamnb").warning("spamnb: %s", problem)


class Poller:
    """Sets `news` when the ledger answers, and is at another step than the model."""

    def __init__(self, model: "Replica") -> None:
        self.news = threading.Event()
        self.in_outage = False
        self._model = weakref.ref(model)  # a model that is dropped unclosed ends the thread too
        self._database = model.ledger.database
        self._stopped = threading.Event()
        self._process: int | None = None
        self._saved, self._next_save = Revision(), 0.0  # of the last snapshot that it left

    def take_changes(self) -> bool:
        """Whether to catch up now. The first time in a process, that is always so."""
        if self._process != os.getpid():
            self._process = os.getpid()
            self.news, self._stopped = threading.Event(), threading.Event()
            threading.Thread(target=self._watch, daemon=True).start()
            return True
        if not self.news.is_set():
            return False
        self.news.clear()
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
                    self._look(ledger)
                except Unreachable as error:
                    self.report(error)
                except Exception:
                    self.in_outage = False
                    self.news.set()  # whoever scores next meets the same error, and raises it

    def _look(self, ledger: Ledger) -> None:
        if not (model := self._model()):
            return
        ours = model.revision
        with ledger.reading(short_timeout=True):
            self.in_outage = False
            if (latest := ledger.revision()) == ours:
                return
            counted = ours if ours and ours.position else None
            stranded = counted and not (ledger.remembers(counted) or ledger.remembers(self._saved))
        if stranded:
            self.news.clear()  # counting everything again takes long, and must not hold a verdict
        # An idle model takes no news. The snapshot takes it instead, against an outage.
        idle = counted and self.news.is_set() and time.monotonic() >= self._next_save
        if stranded or (idle and latest != self._saved):
            start = time.monotonic()
            with type(model)(ledger, model.content).reading() as state:
                self._saved = state.revision
            self._next_save = start + (time.monotonic() - start) / _SAVING_SHARE
        self.news.set()
