"""The application: the routes for a model's kind, behind the guard."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from spamnb.engine.text_classifier import TextClassifier
from spamnb.filter import SpamFilter
from spamnb.server.metrics import Metrics
from spamnb.store.location import stored_kind
from spamnb.web.access import SIGN_IN, Access
from spamnb.web.api import Api
from spamnb.web.config import Config
from spamnb.web.errors import error_response
from spamnb.web.guard import Guard
from spamnb.web.mail_pages import MailPages
from spamnb.web.mail_service import MailService
from spamnb.web.pages import Pages, form_of
from spamnb.web.scoring import Scorer
from spamnb.web.service import Service
from spamnb.web.text_pages import TextPages
from spamnb.web.text_service import TextService


@contextmanager
def application(config: Config) -> Iterator[Starlette]:
    with ExitStack() as opened:
        service, pages = _open_model(config, opened)
        scorer = opened.enter_context(closing(Scorer(service.classifier, config.workers)))
        access, metrics = Access(config), Metrics(service.verdicts)

        async def sign_in(request: Request) -> Response:
            return access.sign_in(request, form_of(request).get("token", ""))

        async def on_error(request: Request, error: Exception) -> Response:
            return error_response(request, error)

        app = Starlette(
            routes=[
                *Api(service, scorer, metrics).routes(),
                *pages.routes(),
                Route(SIGN_IN, sign_in, methods=["POST"]),
            ],
            middleware=[Middleware(Guard, config, access, metrics)],
            exception_handlers={HTTPException: on_error},
        )
        app.router.redirect_slashes = False
        yield app


def _open_model(config: Config, opened: ExitStack) -> tuple[Service, Pages]:
    kind = stored_kind(config.model)
    if config.text or kind == "text":
        model = opened.enter_context(TextClassifier(config.model))
        if kind is None:
            model.create()
        texts = TextService(model, config.model, config.queue)
        return texts, TextPages(texts)
    spam_filter = opened.enter_context(SpamFilter(config.model, starter=config.starter))
    spam_filter.command = "web"
    return MailService(spam_filter, config), MailPages(spam_filter)
