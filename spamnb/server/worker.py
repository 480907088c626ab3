"""One worker process: many connections in one loop, and the requests that are ready in one batch.

Batching is why this is a loop over `selectors` and not a thread or a task for each connection.
"""

import ctypes
import os
import socket
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector

from spamnb.server import service
from spamnb.server.config import Config
from spamnb.server.connection import Connection
from spamnb.server.listening import wake_only_one
from spamnb.server.log import log
from spamnb.server.models import Models, RequiredPaths
from spamnb.server.protocol import PONG, RefusalError, Request
from spamnb.server.service import Answer

GRACE_SECONDS = 10  # for the requests under way at a stop
_SHORT_TIMEOUT_SECONDS = 2  # while stopping, or at the connection limit
_TICK_SECONDS = 0.25
_TRIM_SECONDS = 5
_USER_COUNTS_BYTES = 400_000_000  # that all the workers together keep open
_LARGE_BYTES = 1_000_000
_MAX_BUFFERED = 4  # times --max-size: with more in memory, large messages get EX_TEMPFAIL
_ACCEPTED_PER_BATCH = 16
_C_LIBRARY = ctypes.CDLL(None)


class Worker:
    def __init__(
        self, config: Config, listener: socket.socket, stop_pipe: int, required: RequiredPaths
    ) -> None:
        """`stop_pipe` is a pipe whose other end closes when it is time to stop."""
        self._config, self._listener, self._stop_pipe = config, listener, stop_pipe
        self._max_connections = max(1, config.max_connections // config.workers)
        self._selector = DefaultSelector()
        self._connections: set[Connection] = set()
        self._listening = False
        self._stop_by: float | None = None

        budget = _USER_COUNTS_BYTES // config.workers
        self._models = Models(config.model, config.starter, budget, required)
        self._to_score: dict[Path | None, dict[Connection, Request]] = defaultdict(dict)
        # Learning may wait minutes for another writer, so it has a thread and models of its own.
        self._trainer = ThreadPoolExecutor(1)
        self._training_models = Models(config.model, config.starter, budget=0, required=required)
        self._trained: SimpleQueue[tuple[Connection, Answer]] = SimpleQueue()
        self._wakeup_read, self._wakeup_write = os.pipe()

    def run(self) -> None:
        with suppress(Exception):  # if it fails now, each request will try again and say why
            self._models.open(None).classify(b"Subject: warming up\n\n")
        self._selector.register(self._stop_pipe, EVENT_READ, self._stop)
        self._selector.register(self._wakeup_read, EVENT_READ, self._answer_trained)
        next_tick = next_trim = time.monotonic()
        while self._stop_by is None or (self._connections and time.monotonic() < self._stop_by):
            self._listen(self._stop_by is None and len(self._connections) < self._max_connections)
            self._poll()
            if (now := time.monotonic()) >= next_tick:
                self._drop_slow_clients(now, late=max(now - next_tick - _TICK_SECONDS, 0))
                next_tick = now + _TICK_SECONDS
            if time.monotonic() >= next_trim:
                _return_free_memory()
                next_trim = time.monotonic() + _TRIM_SECONDS
        self._trainer.shutdown(cancel_futures=True)
        self._training_models.close()
        self._models.close()

    def _poll(self) -> None:
        for key, _ in self._selector.select(_TICK_SECONDS):
            if isinstance(key.data, Connection):
                self._advance(key.data)
            else:
                key.data()
        self._score()

    def _listen(self, wanted: bool) -> None:
        """Start or stop accepting clients. Others then take them, or they wait in the kernel."""
        if wanted and not self._listening:
            self._selector.register(self._listener, EVENT_READ, self._accept)
            wake_only_one(self._selector, self._listener)
        elif self._listening and not wanted:
            self._selector.unregister(self._listener)
        self._listening = wanted

    def _accept(self, limit: int = _ACCEPTED_PER_BATCH) -> None:
        for _ in range(min(limit, self._max_connections - len(self._connections))):
            try:
                connection = Connection(self._listener.accept()[0], self._config.max_size)
            except (BlockingIOError, ConnectionError):
                return
            except OSError as error:
                if self._stop_by is None:
                    log(f"cannot accept a client: {error.strerror}")
                    time.sleep(_TICK_SECONDS)
                return
            self._connections.add(connection)
            self._advance(connection)

    def _stop(self) -> None:
        self._stop_by = time.monotonic() + GRACE_SECONDS
        self._selector.unregister(self._stop_pipe)
        self._accept(self._max_connections)
        self._listen(False)
        self._listener.close()

    def _advance(self, connection: Connection) -> None:
        """Send and receive as much as is possible without blocking."""
        try:
            if connection.unsent is not None:
                connection.send()
            if not connection.receive():
                self._close(connection)
            elif connection.request:
                self._watch(connection, 0)
                self._route(connection, connection.request)
            else:
                self._check_memory(connection)
                self._watch(connection, EVENT_READ)
        except BlockingIOError:
            self._watch(connection, EVENT_READ if connection.unsent is None else EVENT_WRITE)
        except ConnectionError:
            self._close(connection)
        except Exception as error:
            if connection.reader is None:
                self._close(connection)
            else:
                self._answer(connection, service.failed(error))

    def _route(self, connection: Connection, request: Request) -> None:
        verb = request.head.verb
        if verb in ("PING", "SKIP"):
            self._answer(connection, Answer(PONG if verb == "PING" else b"", "ok"))
            return
        self._check_memory(connection)
        folder = self._config.access.folder_for(request.head, connection.peer)
        if verb == "TELL":
            self._trainer.submit(self._train, connection, folder, request)
        else:
            self._to_score[folder][connection] = request

    def _check_memory(self, connection: Connection) -> None:
        limit = _MAX_BUFFERED * self._config.max_size
        if (
            connection.buffered > _LARGE_BYTES
            and sum(c.buffered for c in self._connections) > limit
        ):
            raise RefusalError(os.EX_TEMPFAIL, "too many large messages at once; try again")

    def _score(self) -> None:
        while self._to_score:
            folder, waiting = self._to_score.popitem()
            answers = service.score(
                self._models, folder, [*waiting.values()], self._config.own_header
            )
            for connection, answer in zip(waiting, answers, strict=True):
                self._answer(connection, answer)

    def _train(self, connection: Connection, folder: Path | None, request: Request) -> None:
        """Runs in the trainer's thread."""
        self._trained.put((connection, service.train(self._training_models, folder, request)))
        os.write(self._wakeup_write, b".")

    def _answer_trained(self) -> None:
        os.read(self._wakeup_read, 1)
        self._answer(*self._trained.get())

    def _answer(self, connection: Connection, answer: Answer) -> None:
        if self._config.metrics:
            self._config.metrics.count_answer(answer.event, connection.age)
        line = connection.answer(answer.reply, answer.outcome)
        self._advance(connection)
        log(line)

    def _drop_slow_clients(self, now: float, late: float) -> None:
        """Time clients out. `late` is this worker's own delay, which is not held against them."""
        for connection in self._connections:
            connection.credit(late)
        timeout = self._config.timeout
        if not self._listening:
            timeout = min(timeout, _SHORT_TIMEOUT_SECONDS)
        for connection in [each for each in self._connections if each.lag(now) > timeout]:
            if connection.reader is not None:
                too_slow = RefusalError(os.EX_TEMPFAIL, "the request took too long (--timeout)")
                self._answer(connection, service.failed(too_slow))
            self._close(connection)

    def _watch(self, connection: Connection, events: int) -> None:
        if events != connection.events:
            if connection.events:
                self._selector.unregister(connection.socket)
            if events:
                self._selector.register(connection.socket, events, connection)
            connection.events = events

    def _close(self, connection: Connection) -> None:
        self._watch(connection, 0)
        self._connections.discard(connection)
        connection.socket.close()


def _return_free_memory() -> None:
    """Give freed memory back to the system, which glibc does not do after a burst of mail."""
    if hasattr(_C_LIBRARY, "malloc_trim"):
        _C_LIBRARY.malloc_trim(0)
