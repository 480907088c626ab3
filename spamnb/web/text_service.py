"""The API of a text model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request

from spamnb.engine.predictions import Prediction
from spamnb.engine.review_queue import QueuedText
from spamnb.engine.text_classifier import StoredText, TextClassifier
from spamnb.engine.text_labels import ClassLabel, Spellings
from spamnb.engine.text_training import LabelledText, TextId, checked_label, identity_of
from spamnb.errors import InputError, ModelError, warn
from spamnb.text.documents import Text, TextExcerpt
from spamnb.web.bodies import JSON, Batch, from_json, media_type
from spamnb.web.scoring import Classify, Opener
from spamnb.web.service import Answer

SURE = 0.9  # a text with a lower probability is queued for review
TOP_CLASSES = 10


class Example(NamedTuple):
    text: Text
    id: TextId | None


class TextService:
    kind = "text"
    verdicts: Sequence[str] = ("sure", "unsure")

    def __init__(self, model: TextClassifier, location: str, queueing: bool) -> None:
        self.model, self.queueing = model, queueing
        self.classifier: Opener = open_classifier, (location, queueing)

    def read(self, request: Request, *more_keys: str) -> Batch:
        if media_type(request) != JSON:
            raise HTTPException(415, f"this is a text model; send Content-Type: {JSON}")
        return from_json(request.state.body, ["text", "id", *more_keys])

    def to_classify(self, batch: Batch) -> list[Example]:
        return batch.each(_example)

    def verdict_of(self, answer: Answer) -> str:
        return "sure" if answer["label"] is not None and answer["probability"] >= SURE else "unsure"

    def learn(self, batch: Batch) -> Sequence[str]:
        spellings = Spellings(self.model.status().classes)
        labels = batch.each(lambda item: spellings.match(checked_label(item.get("label"))))
        if batch.is_single and batch.items[0].keys() == {"id", "label"}:
            return [self.model.relabel(_key(batch.items[0]), labels[0])]
        examples = batch.each(_example_to_learn)
        texts, ids = [each.text for each in examples], [each.id for each in examples]
        outcomes = self.model.partial_fit(texts, labels, ids)
        self.model.queue.remove([*texts, *(id for id in ids if id is not None)])
        return outcomes

    def explain(self, batch: Batch) -> list[Answer]:
        answers = []
        for text, id in batch.each(_example):
            facts = dict(vars(self.model.explain(text)))
            answers.append(_answer(facts.pop("prediction")) | facts | {"id": id})
        return answers

    def forget(self, batch: Batch) -> list[bool]:
        ids = batch.each(_key)
        queued, learnt = self.model.queue.remove(ids), self.model.forget_many(ids)
        return [any(pair) for pair in zip(queued, learnt, strict=True)]

    def history(self, query: QueryParams, limit: int, offset: int) -> list[Answer]:
        waiting = self.waiting(query.get("q", ""))[offset : offset + limit]
        return [{"text": record_of(text)} | _answer(prediction) for text, prediction in waiting]

    def waiting(self, search: str = "") -> list[tuple[QueuedText, Prediction]]:
        """The queued texts with no label yet, and what the model says now: least sure first."""
        texts = [
            each
            for each in self.model.queue.texts()
            if search.casefold() in " ".join([each.text, *each.fields]).casefold()
            and self.model.label_of(each.id) is None
        ]
        predictions = self.model.classify_many(map(excerpt_of, texts))
        return sorted(zip(texts, predictions, strict=True), key=lambda pair: pair[1].probability)

    def collect(self) -> Iterator[Metric]:
        status = self.model.status()
        learnt = GaugeMetricFamily("spamnb_learnt", "Examples in the model.", labels=["label"])
        for label, count in status.classes.items():
            learnt.add_metric([str(label)], count)
        yield learnt
        yield GaugeMetricFamily("spamnb_model_bytes", "The model's size.", status.size)


def open_classifier(location: str, queueing: bool) -> Classify:
    model = TextClassifier(location)

    def classify(examples: list[Example]) -> list[Answer]:
        predictions = model.classify_many([each.text for each in examples])
        pairs = list(zip(examples, predictions, strict=True))
        if queueing:
            try:
                model.queue.add(each for each, found in pairs if found.probability < SURE)
            except (ModelError, OSError) as error:
                warn(f"texts were not queued for review: {error}")
        return [_answer(found) | {"id": each.id} for each, found in pairs]

    return classify


def record_of(text: QueuedText | StoredText) -> dict[str, Any]:
    """A record that the model reads as it read the original."""
    fields = defaultdict(list)
    for field in text.fields:
        name, _, value = field.partition(": ")
        fields[name].append(value)
    return {**fields, "text": text.text}


def excerpt_of(text: QueuedText | StoredText) -> TextExcerpt:
    """To classify a kept text, whatever fields the model has learnt since."""
    return TextExcerpt.of(record_of(text))


def _example_to_learn(item: dict[str, Any]) -> Example:
    """Validate an item before the model does, so that the error can give its number."""
    example = _example(item)
    LabelledText.of(example.text, item["label"], example.id)
    return example


def _example(item: dict[str, Any]) -> Example:
    if not isinstance(item.get("text"), str | dict):
        raise InputError('"text" must be a string, or an object of fields')
    return Example(item["text"], _id(item))


def _id(item: dict[str, Any]) -> TextId | None:
    if type(id := item.get("id")) not in (str, int, type(None)):
        raise InputError('"id" must be a string or a whole number')
    if id is not None:
        identity_of(id)  # an id that could not be learnt is not queued either
    return id


def _key(item: dict[str, Any]) -> TextId:
    """An item's id, or its text if it was given none."""
    return _example(item).text if (id := _id(item)) is None else id


def _answer(prediction: Prediction) -> Answer:
    top: dict[ClassLabel, float] = dict(prediction.top(TOP_CLASSES))
    return {"label": prediction.label, "probability": prediction.probability, "probabilities": top}
