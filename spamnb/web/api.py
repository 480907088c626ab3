"""The endpoints for programs."""

import json
from asyncio import to_thread
from collections.abc import Sequence

from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from spamnb.server.metrics import Metrics
from spamnb.web import openapi
from spamnb.web.bodies import JSON, Batch, whole_number
from spamnb.web.scoring import Scorer
from spamnb.web.service import Answer, Service

_SMALL_BYTES = 200_000  # a smaller body takes less time to parse than to hand to a thread


class Api:
    def __init__(self, service: Service, scorer: Scorer, metrics: Metrics) -> None:
        self._service, self._scorer, self._metrics = service, scorer, metrics
        metrics.registry.register(service)

    def routes(self) -> list[Route]:
        posted = self.classify, self.learn, self.explain, self.forget
        return [
            *(Route(f"/api/{each.__name__}", each, methods=["POST"]) for each in posted),
            Route("/api/history", self.history),
            Route("/health", self.health),
            Route("/metrics", self.metrics),
            Route("/openapi.json", self.description),
        ]

    async def classify(self, request: Request) -> Response:
        batch = await self._read(request)
        answers = await self._scorer.classify(self._service.to_classify(batch))
        self._metrics.count(map(self._service.verdict_of, answers))
        return _response(batch, _with_sources(batch, answers))

    async def learn(self, request: Request) -> Response:
        batch = await self._read(request, "label")
        if "label" in request.query_params:
            for item in batch.items:
                item.setdefault("label", request.query_params["label"])
        return self._outcomes(batch, await to_thread(self._service.learn, batch))

    async def explain(self, request: Request) -> Response:
        batch = await self._read(request)
        batch.check_size(openapi.MAX_EXPLAINED)
        return _response(batch, _with_sources(batch, await to_thread(self._service.explain, batch)))

    async def forget(self, request: Request) -> Response:
        batch = await self._read(request)
        known = await to_thread(self._service.forget, batch)
        return self._outcomes(batch, ["forgotten" if each else "unknown" for each in known])

    async def history(self, request: Request) -> Response:
        query = request.query_params
        limit = whole_number(query.get("limit", "100"), "limit", 1, openapi.MAX_LISTED)
        offset = whole_number(query.get("offset", "0"), "offset", 0, 10**9)
        return JSONResponse(await to_thread(self._service.history, query, limit, offset))

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def metrics(self, request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        body = await to_thread(encode, self._metrics.registry)
        return Response(body, headers={"Content-Type": content_type})

    async def description(self, request: Request) -> Response:
        return JSONResponse(openapi.description(self._service.kind))

    async def _read(self, request: Request, *more_keys: str) -> Batch:
        if len(request.state.body) < _SMALL_BYTES:
            return self._service.read(request, *more_keys)
        return await to_thread(self._service.read, request, *more_keys)

    def _outcomes(self, batch: Batch, outcomes: Sequence[str]) -> Response:
        self._metrics.count(outcomes)
        return _response(batch, [{"outcome": outcome} for outcome in outcomes])


def _with_sources(batch: Batch, answers: list[Answer]) -> list[Answer]:
    return [each | {"source": name} for each, name in zip(answers, batch.sources(), strict=True)]


def _response(batch: Batch, answers: list[Answer]) -> Response:
    """A JSON response, escaped to ASCII since an echoed id may hold a lone surrogate."""
    text = json.dumps(answers[0] if batch.is_single else answers, separators=(",", ":"))
    return Response(text, media_type=JSON)
