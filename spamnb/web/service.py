"""What the application needs from a kind of model: mail, or texts."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from prometheus_client import Metric
from starlette.datastructures import QueryParams
from starlette.requests import Request

from spamnb.web.bodies import Batch
from spamnb.web.scoring import Opener

Answer = dict[str, Any]


class Service(Protocol):
    """The API's operations. Each answers for every item of a batch, in order, or for none."""

    kind: str
    verdicts: Sequence[str]  # what the metrics count
    classifier: Opener  # for a `Scorer`

    def read(self, request: Request, *more_keys: str) -> Batch: ...
    def to_classify(self, batch: Batch) -> list[Any]: ...
    def verdict_of(self, answer: Answer) -> str: ...
    def learn(self, batch: Batch) -> Sequence[str]: ...
    def explain(self, batch: Batch) -> list[Answer]: ...
    def forget(self, batch: Batch) -> list[bool]: ...
    def history(self, query: QueryParams, limit: int, offset: int) -> list[Answer]: ...
    def collect(self) -> Iterable[Metric]: ...
