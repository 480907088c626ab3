"""Watching a ledger on another host from a thread, so that scoring never has to ask."""

import os
import threading
import weakref
from contextlib import closing
from typing import TYPE_CHECKING

from spamnb.errors import ModelError
from spamnb.store.database import Unreachable
from spamnb.store.ledger import Ledger

if TYPE_CHECKING:
    from spamnb.filter.model import Model

_POLL_SECONDS = 0.4


def warn(problem: str) -> None:
    """Log what went wrong but stopped nothing. Unless logging is set up, it goes to stderr."""
    import logging

    logging.getLogger("spamnb").warning("spamnb: %s", problem)


class Lookout:
    """Sets `news` when the ledger answers, and is at another step than the model."""

    def __init__(self, model: "Model") -> None:
        self.news = threading.Event()
        self._model = weakref.ref(model)  # a model that is dropped unclosed ends the thread too
        self._database = model.ledger.database
        self._stopped = threading.Event()
        self._process: int | None = None
        self.in_outage = False

    def take_news(self) -> bool:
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
        with closing(self._database.twin()) as database:
            ledger = Ledger(database)
            while not self._stopped.wait(_POLL_SECONDS) and self._model():
                try:
                    self._look(ledger)
                    self.in_outage = False
                except Unreachable as error:
                    self.news.clear()
                    self.report(error)
                except ModelError:
                    self.news.set()  # whoever scores next meets the same error, and raises it

    def _look(self, ledger: Ledger) -> None:
        if not (model := self._model()):
            return
        ours = model.stamp
        with ledger.reading(hurried=True):
            if ledger.stamp() == ours:
                return
            can_follow = ours and ledger.remembers(ours)
        if not (can_follow or self.news.is_set()):
            # Counting everything again takes long: do it here, and leave a snapshot to load.
            with closing(type(model)(Ledger(self._database.twin()))) as afresh, afresh.reading():
                pass
        self.news.set()
