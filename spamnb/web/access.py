"""Who may make a request: the checks of Host, of the origin and of the token."""

import hmac

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from spamnb.web.config import Config
from spamnb.web.errors import is_for_programs

SIGN_IN = "/sign-in"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_READ_ONLY = ("GET", "HEAD")


class Access:
    def __init__(self, config: Config) -> None:
        self._token, self._hosts = config.token, {*_LOOPBACK, *config.hosts}
        # A browser sends a cookie to every port of a host, so the cookie is not the token itself.
        self._session = hmac.new(config.token.encode(), b"session", "sha256").hexdigest()

    def check(self, request: Request) -> Response | None:
        """Raise unless the request may go on. For the sign-in link, return the redirect."""
        path, headers = request.scope["path"], request.headers
        self._check_host(request)
        if request.method not in _READ_ONLY:
            _check_origin(request)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if path == "/health" or (scheme.lower() == "bearer" and _same(token.strip(), self._token)):
            return None
        if is_for_programs(path):
            raise _unauthorized("send the token as `Authorization: Bearer TOKEN`")
        if (request.method, path) == ("POST", SIGN_IN):
            return None  # its form carries the token
        if request.method == "GET" and path == "/" and "token" in request.query_params:
            return self.sign_in(request, request.query_params["token"])
        if not _same(request.cookies.get(_cookie_name(request), ""), self._session):
            raise _unauthorized("open the link that `spamnb web` printed, or enter its token")
        if request.method not in _READ_ONLY and "origin" not in headers:
            raise HTTPException(403, "a change from a browser must name its Origin")
        return None

    def sign_in(self, request: Request, token: str) -> Response:
        """Trade the token for a cookie, and take it out of the address bar."""
        if not _same(token.strip(), self._token):
            raise _unauthorized("that token is wrong, or is from an earlier run of `spamnb web`")
        response = RedirectResponse("/", 303)
        response.set_cookie(
            _cookie_name(request),
            self._session,
            httponly=True,
            samesite="strict",
            secure=request.headers.get("x-forwarded-proto") == "https",
        )
        return response

    def _check_host(self, request: Request) -> None:
        """Refuse an unknown Host, which prevents DNS rebinding."""
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        name = (name if port.isdigit() else host).removeprefix("[").removesuffix("]")
        if name not in self._hosts and name != request.scope["server"][0]:
            raise HTTPException(400, "this server does not answer to that Host; see --allow-host")


def _check_origin(request: Request) -> None:
    host = request.headers.get("host", "")
    is_ours = request.headers.get("origin") in (None, f"http://{host}", f"https://{host}")
    if not is_ours or request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise HTTPException(403, "a page from another origin may change nothing here")


def _cookie_name(request: Request) -> str:
    """The name differs by port, so that two servers on one host keep separate sessions."""
    return f"spamnb-{request.scope['server'][1]}"


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _unauthorized(message: str) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
