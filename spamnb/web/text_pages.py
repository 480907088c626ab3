"""The pages of a text model."""

import re

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from spamnb.engine.review_queue import QueuedText
from spamnb.engine.text_classifier import StoredText
from spamnb.engine.text_labels import ClassLabel
from spamnb.engine.text_training import StoredId
from spamnb.web.colouring import coloured
from spamnb.web.pages import PAGE_SIZE, Notice, Pages, page_number
from spamnb.web.text_service import SURE, TextService, excerpt_of, record_of


class TextPages(Pages):
    navigation = {"/": "Review", "/learnt": "Learnt", "/overview": "Overview"}  # noqa: RUF012

    def __init__(self, service: TextService) -> None:
        super().__init__()
        self._service, self._model = service, service.model

    def own_routes(self) -> list[Route]:
        return [
            Route("/", self.review),
            Route("/learnt", self.learnt),
            Route("/text/{id}", self.why),
            Route("/overview", self.overview),
            self.action("/label", self.label),
            self.action("/forget", self.forget),
        ]

    def review(self, request: Request) -> Response:
        search, page = request.query_params.get("q", "").strip(), page_number(request)
        waiting = self._service.waiting(search)
        return self.render(
            request,
            "text_review.html",
            rows=waiting[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
            total=len(waiting),
            page=page,
            has_more=len(waiting) > page * PAGE_SIZE,
            search=search,
            classes=self._model.status().classes,
            queueing=self._service.queueing,
            sure=SURE,
        )

    def learnt(self, request: Request) -> Response:
        page = page_number(request)
        texts = self._model.stored(PAGE_SIZE + 1, (page - 1) * PAGE_SIZE)
        predictions = self._model.classify_many(map(excerpt_of, texts[:PAGE_SIZE]))
        return self.render(
            request,
            "text_learnt.html",
            rows=list(zip(texts, predictions, strict=False)),
            page=page,
            has_more=len(texts) > PAGE_SIZE,
            classes=self._model.status().classes,
        )

    def why(self, request: Request) -> Response:
        text = self._find(request.path_params["id"])
        explanation = self._model.explain(excerpt_of(text))
        return self.render(
            request,
            "text_why.html",
            text=text,
            explanation=explanation,
            words=coloured(text.text, explanation.words),
            classes=self._model.status().classes,
        )

    def overview(self, request: Request) -> Response:
        status, waiting = self._model.status(), len(self._service.waiting())
        return self.render(request, "text_overview.html", status=status, waiting=waiting)

    def label(self, form: dict[str, str]) -> Notice:
        text, label = self._find(form.get("id", "")), self._model.match_label(form.get("label", ""))
        id = text.id
        if isinstance(text, StoredText):
            old = text.label
            self._model.relabel(id, label)
            return Notice(f"Labelled as {label}.", lambda: self._restore_label(id, old))
        self._model.learn(record_of(text), label, id)
        return Notice(f"Learnt as {label}.", lambda: self._queue_again(id))

    def forget(self, form: dict[str, str]) -> Notice:
        self._model.forget(self._find(form.get("id", "")).id)
        return Notice("The text is erased.")

    def _restore_label(self, id: StoredId, label: ClassLabel) -> Notice:
        self._model.relabel(id, label)
        return Notice(f"Undone: the label is {label} again.")

    def _queue_again(self, id: StoredId) -> Notice:
        record = record_of(self._find(str(id.identity)))
        self._model.forget(id)
        self._model.queue.add([(record, id)])
        return Notice("Undone: the text is back in the queue.")

    def _find(self, number: str) -> StoredText | QueuedText:
        if re.fullmatch(r"-?[0-9]{1,19}", number) and -(2**63) <= int(number) < 2**63:
            id = StoredId(int(number))
            queued = (each for each in self._model.queue.texts() if each.id == id)
            if text := self._model.stored_text(id) or next(queued, None):
                return text
        raise HTTPException(404, "that text was erased, or has left the queue")
