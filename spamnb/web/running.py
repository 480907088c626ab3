"""Running the application on uvicorn, with the limits on a request's head that it lacks."""

import asyncio
import signal
import socket
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from spamnb.errors import InputError

_MAX_HEAD_BYTES = 64_000
_GRACE_SECONDS = 10  # for the requests under way at a stop


def open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise InputError(f"cannot listen on {host}:{port}: {reason}; see --listen") from error
    # asyncio sets it only on sockets that it made. Without it, each answer would take 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: ASGIApp, listener: socket.socket, timeout: float) -> None:
    """Serve until SIGTERM or SIGINT."""
    config = uvicorn.Config(
        app,
        http=type("Protocol", (_LimitedProtocol,), {"head_timeout": timeout}),
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,  # it would record the token in the link, and what is searched for
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises it again once it has stopped
        signal.signal(number, server.handle_exit)
    server.run([listener])


class _LimitedProtocol(HttpToolsProtocol):
    """Drops a client whose next request line and headers are too long, or too long in coming."""

    head_timeout: float
    _head_bytes = 0
    _timer: asyncio.TimerHandle | None = None  # runs while no request is being answered

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._expect_head()

    def data_received(self, data: Any) -> None:
        super().data_received(data)
        if self._timer and not (self.cycle and self.cycle.more_body):
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                self.transport.abort()

    def on_headers_complete(self) -> None:
        self._stop_timer()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self._expect_head()
        super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _expect_head(self) -> None:
        self._stop_timer()
        self._head_bytes = 0
        self._timer = self.loop.call_later(self.head_timeout, self.transport.abort)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
