"""From an exception to an answer: JSON for programs, and a page for people."""

from http import HTTPStatus
from traceback import extract_tb

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from spamnb.errors import InputError, LimitError, SpamnbError
from spamnb.server.log import log
from spamnb.web.rendering import render

_HINTS = {
    404: "there is nothing at this address",
    405: "this address does not take that method; see /openapi.json",
}


def is_for_programs(path: str) -> bool:
    return path.startswith("/api/") or path in ("/metrics", "/health")


def error_response(request: Request, error: Exception) -> Response:
    status, message = _status_and_message(error)
    if status >= 500:
        log(f"a request failed with {status}: {message}")
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status == 503:
        headers["Retry-After"] = "1"
    if is_for_programs(request.scope["path"]) or "html" not in request.headers.get("accept", ""):
        return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)
    template = "sign_in.html" if status == 401 else "error.html"
    response = render(template, title=HTTPStatus(status).phrase, message=message)
    response.status_code = status
    response.headers.update(headers)
    return response


def _status_and_message(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException(status_code=status, detail=detail):
            is_bare = detail == HTTPStatus(status).phrase  # as the router raises it
            return status, _HINTS.get(status, detail) if is_bare else detail
        case LimitError():
            return 413, str(error)
        case InputError():
            return 400, str(error)
        case ClientDisconnect():
            return 400, "the request was cut short"
        case SpamnbError() | OSError():
            return 503, str(error)
    place = extract_tb(error.__traceback__)[-1]  # the error's own text could quote the mail
    return 500, f"{type(error).__name__} at {place.filename}:{place.lineno}; please report this"
