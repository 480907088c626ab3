"""What every request passes through: access, limits, errors, security headers and metrics."""

import asyncio
import time

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spamnb.errors import LimitError
from spamnb.server.metrics import Metrics
from spamnb.web.access import Access
from spamnb.web.config import Config
from spamnb.web.errors import error_response
from spamnb.web.rendering import CONTENT_SECURITY_POLICY

MAX_REQUESTS = 256  # under way at once
_MAX_BUFFERED = 4  # times --max-size, in all their bodies
_MAX_FORM_BYTES = 16_000
_HEADERS = [
    (b"content-security-policy", CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),  # with no-referrer, forms would send "Origin: null"
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """ASGI middleware. It reads the whole body, which endpoints find in `request.state.body`."""

    def __init__(self, app: ASGIApp, config: Config, access: Access, metrics: Metrics) -> None:
        self._app, self._config, self._access, self._metrics = app, config, access, metrics
        self._bodies: dict[int, bytearray] = {}  # of the API's requests under way

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.monotonic(), 0
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            app = self._access.check(request) or self._app
            request.state.body = await self._read_body(request, receive)
            await self._answer(app, scope, receive, send_with_headers)
        except Exception as error:
            if status:
                raise
            await error_response(request, error)(scope, receive, send_with_headers)
        finally:
            self._bodies.pop(id(request), None)
        if scope["path"] not in ("/health", "/metrics"):
            outcome = "failed" if status >= 500 else "refused" if status >= 400 else "ok"
            self._metrics.count_request(outcome, time.monotonic() - started)

    async def _read_body(self, request: Request, receive: Receive) -> bytes:
        body, limit = bytearray(), _MAX_FORM_BYTES
        if request.method == "POST" and request.scope["path"].startswith("/api/"):
            if len(self._bodies) >= MAX_REQUESTS:
                raise HTTPException(503, "too many requests at once; try again")
            self._bodies[id(request)], limit = body, self._config.max_size
        _check_size(int(request.headers.get("content-length", 0)), limit)
        try:
            async with asyncio.timeout(self._config.timeout):
                while (message := await receive())["type"] == "http.request":
                    body += message["body"]
                    _check_size(len(body), limit)
                    if not message["more_body"]:
                        return bytes(body)
                    if sum(map(len, self._bodies.values())) > _MAX_BUFFERED * self._config.max_size:
                        raise HTTPException(503, "too many large requests at once; try again")
        except TimeoutError:
            too_slow = "the request took too long to arrive; see --timeout"
            raise HTTPException(408, too_slow, {"Connection": "close"}) from None
        raise ClientDisconnect

    async def _answer(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with asyncio.timeout(self._config.timeout):
                await app(scope, receive, send)
        except TimeoutError:
            raise HTTPException(
                503,
                "the answer took longer than --timeout. A change may still take effect, "
                "and it is safe to send it again",
            ) from None


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(f"the request is over the limit of {limit:,} bytes; see --max-size")
