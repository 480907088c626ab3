"""Writing history on a thread of its own, so that mail never waits for it."""

import atexit
import os
import threading
from collections import defaultdict
from collections.abc import Sequence

from spamnb.errors import SpamnbError, warn
from spamnb.filter.history.table import HistoryTable, Judged

MAX_WAITING = 5000  # entries; more are dropped
FLUSH_SECONDS = 0.5  # the longest that a process waits, as it ends, for the last entries


class BackgroundWriter:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[tuple[HistoryTable, Judged]] = []
        self._is_writing = self._is_started = False
        self._last_problem = ""

    def add(self, table: HistoryTable, judged: Sequence[Judged]) -> None:
        with self._changed:
            if not self._is_started:
                threading.Thread(target=self._run, name="history", daemon=True).start()
                self._is_started = True
            if len(self._waiting) < MAX_WAITING:
                self._waiting += [(table, each) for each in judged]
            else:
                self.report("they come faster than they can be written")
            self._changed.notify_all()

    def flush(self, seconds: float = FLUSH_SECONDS) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: not (self._waiting or self._is_writing), seconds):
                self.report("it is locked, or slow to write")

    def report(self, problem: object) -> None:
        """Warn, but not of the same problem twice in a row."""
        if isinstance(problem, Exception) and not isinstance(problem, SpamnbError):
            problem = type(problem).__name__  # its text could quote the mail
        if str(problem) != self._last_problem:
            self._last_problem = str(problem)
            warn(f"some verdicts are missing from the history: {problem}")

    def _run(self) -> None:
        while True:
            by_table = defaultdict(list)
            with self._changed:
                self._is_writing = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting)
                for table, judged in self._waiting:
                    by_table[table].append(judged)
                self._waiting, self._is_writing = [], True
            for table, some in by_table.items():
                try:
                    table.add(some)
                except Exception as error:
                    self.report(error)


WRITER = BackgroundWriter()
atexit.register(WRITER.flush)
os.register_at_fork(after_in_child=WRITER.reset)
