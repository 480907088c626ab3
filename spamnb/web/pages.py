"""What the pages of both kinds of model share: forms, notices, undoing and paging."""

import re
import secrets
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from starlette.datastructures import URL
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from spamnb.web.bodies import whole_number
from spamnb.web.rendering import render

PAGE_SIZE = 50
_MAX_NOTICES = 100
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


class Notice(NamedTuple):
    """What a change did, in words, and how to take it back."""

    text: str
    undo: "Callable[[], Notice] | None" = None
    is_warning: bool = False


class Pages(ABC):
    """A change is a form's POST, which redirects to the page that it came from."""

    navigation: dict[str, str]  # titles by path

    def __init__(self) -> None:
        self._notices: OrderedDict[str, Notice] = OrderedDict()

    @abstractmethod
    def own_routes(self) -> list[Route]: ...

    def routes(self) -> list[Route]:
        return [*self.own_routes(), self.action("/undo", self._undo)]

    def action(self, path: str, change: Callable[[dict[str, str]], Notice]) -> Route:
        def endpoint(request: Request) -> Response:
            form, key = form_of(request), secrets.token_hex(6)
            self._notices[key] = change(form)
            if len(self._notices) > _MAX_NOTICES:
                self._notices.popitem(last=False)
            back = URL(form["back"] if _OWN_PATH.fullmatch(form.get("back", "")) else "/")
            return RedirectResponse(back.include_query_params(done=key), 303)

        return Route(path, endpoint, methods=["POST"])

    def render(self, request: Request, template: str, **values: Any) -> Response:
        here = URL(path=request.url.path, query=request.url.query).remove_query_params("done")
        key = request.query_params.get("done", "")
        notice = self._notices.get(key)
        return render(
            template, navigation=self.navigation, here=here, notice=notice, notice_key=key, **values
        )

    def _undo(self, form: dict[str, str]) -> Notice:
        notice = self._notices.get(key := form.get("notice", ""))
        if not notice or not notice.undo:
            raise HTTPException(409, "that was undone already, or is too long ago to undo here")
        undone = notice.undo()
        self._notices.pop(key, None)
        return undone


def form_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.state.body.decode(errors="replace")))


def page_number(request: Request) -> int:
    return whole_number(request.query_params.get("page", "1"), "page", 1, 10**6)
