"""The API of a mail model."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request

from spamnb.errors import InputError
from spamnb.filter import SpamFilter
from spamnb.filter.labels import is_spam
from spamnb.filter.reading import as_bytes
from spamnb.mail.binary import why_not_mail
from spamnb.mail.heading import Heading
from spamnb.mail.sources import mbox
from spamnb.sync.forgetting import forget
from spamnb.sync.health import health
from spamnb.web.bodies import JSON, MAX_BATCH, MBOX, MESSAGE, Batch, from_json, media_type
from spamnb.web.config import Config
from spamnb.web.scoring import Classify, Opener
from spamnb.web.service import Answer

_BLOCK_BYTES = 1 << 20


class MailService:
    kind = "mail"
    verdicts: Sequence[str] = ("spam", "ham", "unsure")

    def __init__(self, spam_filter: SpamFilter, config: Config) -> None:
        self._filter = spam_filter
        self.classifier: Opener = open_classifier, (config.model, config.starter)

    def read(self, request: Request, *more_keys: str) -> Batch:
        body, kind = request.state.body, media_type(request)
        if kind == MESSAGE:
            return Batch([{"message": body}], True)
        if kind == JSON:
            return from_json(body, ["message", "base64", *more_keys])
        if kind != MBOX:
            raise HTTPException(415, f"send Content-Type: {MESSAGE}, {MBOX} or {JSON}")
        if not mbox.is_mbox(body[:_BLOCK_BYTES]):
            raise InputError(f'an mbox starts with a "From " line; send one message as {MESSAGE}')
        blocks = (body[at : at + _BLOCK_BYTES] for at in range(0, len(body), _BLOCK_BYTES))
        messages = islice(mbox.split(blocks, len(body)), MAX_BATCH + 1)
        batch = Batch([{"message": raw} for raw in messages], False)
        batch.check_size()
        return batch

    def to_classify(self, batch: Batch) -> list[bytes]:
        return batch.each(_message)

    def verdict_of(self, answer: Answer) -> str:
        return answer["label"]

    def learn(self, batch: Batch) -> Sequence[str]:
        return self._filter.partial_fit(batch.each(_message), batch.each(_label))

    def explain(self, batch: Batch) -> list[Answer]:
        mail = batch.each(_message)
        return [self._filter.explain(raw).as_json(**Heading.of(raw)._asdict()) for raw in mail]

    def forget(self, batch: Batch) -> list[bool]:
        return forget(self._filter, batch.each(_message))

    def history(self, query: QueryParams, limit: int, offset: int) -> list[Answer]:
        verdict: Any = query.get("verdict")
        search = self._filter.history.search
        entries = search(query.get("q", ""), verdict=verdict, limit=limit, offset=offset)
        return [each.as_json() for each in entries]

    def collect(self) -> Iterator[Metric]:
        status = self._filter.status()
        learnt = GaugeMetricFamily("spamnb_learnt", "Examples in the model.", labels=["label"])
        learnt.add_metric(["spam"], status.spam)
        learnt.add_metric(["ham"], status.ham)
        yield learnt
        yield GaugeMetricFamily("spamnb_model_bytes", "The model's size.", status.size)
        healthy = GaugeMetricFamily(
            "spamnb_sync_healthy", "0 if an account is failing or overdue, else 1."
        )
        healthy.add_metric([], int(health(self._filter.storage).ok))
        yield healthy


def open_classifier(model: str, starter: bool) -> Classify:
    spam_filter = SpamFilter(model, starter=starter)
    spam_filter.command = "web"

    def classify(mail: list[bytes]) -> list[Answer]:
        with spam_filter.judging() as judge:
            is_kept = judge.settings.history == "all"
        # Record before answering, or a later request to forget could miss the history entry.
        verdicts = spam_filter.history.record(mail) if is_kept else spam_filter.classify_many(mail)
        return [*map(asdict, verdicts)]

    return classify


def _message(item: dict[str, Any]) -> bytes:
    given = [item[key] for key in ("message", "base64") if key in item]
    if len(given) != 1 or not isinstance(given[0], str | bytes):
        raise InputError('give the message as a string, in either "message" or "base64"')
    raw = as_bytes(given[0])
    if "base64" in item:
        try:
            raw = b64decode(b"".join(raw.split()), validate=True)
        except ValueError:
            raise InputError('"base64" does not hold base64') from None
    if not raw or raw.isspace():
        raise InputError("the message is empty")
    if reason := why_not_mail(raw):
        raise InputError(f"the message cannot be read: {reason}")
    return raw


def _label(item: dict[str, Any]) -> str:
    if "label" not in item:
        raise InputError("there is no label; add ?label=spam or ?label=ham to the address")
    return "spam" if is_spam(item["label"]) else "ham"
