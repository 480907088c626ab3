"""`TextClassifier`: a stored, online classifier of any text into any classes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.batching import batched
from spamnb.bayes.rows import Rows
from spamnb.bayes.weighted import FOR_TEXT
from spamnb.engine import capacity, removal
from spamnb.engine.predictions import Prediction, TextExplanation, explain, predictions
from spamnb.engine.review_queue import ReviewQueue
from spamnb.engine.text_content import TextContent
from spamnb.engine.text_labels import ClassLabel, Spellings
from spamnb.engine.text_training import (
    LabelledText,
    StoredId,
    TextId,
    TextTrainer,
    checked_label,
    identity_of,
)
from spamnb.engine.training import Outcome, Trainer, training
from spamnb.errors import InputError
from spamnb.store.ledger import Ledger
from spamnb.store.location import open_database
from spamnb.store.replica import Replica
from spamnb.store.storage import Storage
from spamnb.text.documents import Text, TextExcerpt, features_of_texts, several

_BATCH_SIZE = 480


@dataclass(frozen=True)
class TextStatus:
    model: str  # where it is
    classes: dict[ClassLabel, int]  # the texts learnt under each label
    texts: int
    pruned: int  # of those, the ones of which only the id and the label are left
    size: int  # bytes
    max_size: int
    fields: list[str]  # the names of those that it was trained with


class StoredText(NamedTuple):
    id: StoredId  # `relabel` and `forget` take it
    text: str  # the excerpt that the model keeps
    fields: list[str]  # each "name: value"
    label: ClassLabel


class _Scored(NamedTuple):
    excerpt: TextExcerpt
    version: object  # of the counts
    features: Rows
    scores: NDArray[Any]


class TextClassifier:
    """A text classifier that keeps learning. Threads may share one, and processes a model.

    `model` is a folder or a postgresql:// URL; with none, the classifier lives in memory.
    A text is a str, or a record: a dict whose "text" is prose and whose other fields match whole.

    >>> with TextClassifier() as model:
    ...     model.partial_fit(["Where is my refund?", "The app crashes"], ["billing", "bug"])
    ...     model.classify("I want a refund").label
    ['new', 'new']
    'billing'
    """

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self._model = Replica(Ledger(open_database(model)), TextContent())
        self._in_memory = model is None
        self._trainer = TextTrainer(self._model)
        self._last: _Scored | None = None  # a text is often learnt just after it was classified
        self.storage = Storage(self._model)
        self.queue = ReviewQueue(self.storage.folder)  # `spamnb web` fills it
        with ExitStack() as opened:
            opened.callback(self._model.close)
            self._model.current()
            opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the model. All that was learnt is stored already."""
        self._model.close()

    def classify(self, text: Text, min_probability: float = 0) -> Prediction:
        """The label is None if no class reaches `min_probability`, or if the text is empty."""
        excerpt = self._excerpt(text)
        with self._model.lock:
            self._last = last = self._score(excerpt)
            state = self._model.state
            return predictions(state, [excerpt], last.scores, _checked(min_probability))[0]

    def classify_many(
        self, texts: Iterable[Text | TextExcerpt], min_probability: float = 0
    ) -> list[Prediction]:
        return list(self.classify_stream(texts, min_probability))

    def classify_stream(
        self, texts: Iterable[Text | TextExcerpt], min_probability: float = 0
    ) -> Iterator[Prediction]:
        """Yield the predictions in order, holding few texts at a time."""
        for excerpts in batched(map(self._excerpt, several(texts)), _BATCH_SIZE):
            features = features_of_texts(excerpts)
            with self._model.lock:
                state = self._model.current()
                scores = FOR_TEXT.scores(state.table, state.locate(features))
                some = predictions(state, excerpts, scores, _checked(min_probability))
            yield from some

    def explain(self, text: Text | TextExcerpt) -> TextExplanation:
        excerpt = self._excerpt(text)
        with self._model.lock:
            return explain(self._model.current(), excerpt, features_of_texts([excerpt]))

    def learn(self, text: Text, label: ClassLabel, id: TextId | None = None) -> Outcome:
        """Return "new", "known" or "relabelled". A new label adds a class, spelt as given.

        Without an `id`, the text itself is the id. A new text under a known id replaces the old.
        """
        labelled = LabelledText.of(text, label, id)
        with self._model.lock:
            if self._in_memory:
                last = self._last
                if not last or last[:2] != (labelled.excerpt, self._trainer.version):
                    last = self._score(labelled.excerpt)
                if self._trainer.try_buffering(labelled, last.features, last.scores):
                    return "new"
            return self._trainer.train([labelled])[0]

    def partial_fit(
        self,
        texts: Iterable[Text],
        labels: Iterable[ClassLabel],
        ids: Iterable[TextId | None] | None = None,
    ) -> list[Outcome]:
        """Learn a batch in one transaction: all of it, or after an error none."""
        texts, labels = list(several(texts)), list(several(labels, "labels"))
        ids = [None] * len(texts) if ids is None else list(several(ids, "ids"))
        for name, given in (("labels", labels), ("ids", ids)):
            if len(given) != len(texts):
                raise InputError(f"there are {len(texts)} texts but {len(given)} {name}")
        labelled = [*map(LabelledText.of, texts, labels, ids)]
        with self._model.lock:
            return self._trainer.train(labelled)

    def learn_stream(
        self, labelled: Iterable[tuple[Text, ClassLabel] | tuple[Text, ClassLabel, TextId | None]]
    ) -> Iterator[Outcome]:
        """Learn any number of (text, label) or (text, label, id), and yield each outcome."""
        return self._trainer.train_stream(map(LabelledText.of_row, labelled))

    def match_label(self, label: ClassLabel) -> ClassLabel:
        """The class that a person means by a label: `Billing.` is `billing`, if that is known."""
        return Spellings(self.status().classes).match(checked_label(label))

    def relabel(self, id: TextId, label: ClassLabel) -> Outcome:
        """Give a learnt text another label. Return "relabelled", or "known" if it had this one."""
        identity, label = identity_of(id), checked_label(label)
        with self._model.lock:
            return self._trainer.relabel(identity, label, repr(id))

    def forget(self, id: TextId) -> bool:
        """Undo the learning of a text, and erase it. Return whether it was known."""
        return self.forget_many([id])[0]

    def forget_many(self, ids: Iterable[TextId]) -> list[bool]:
        identities = [*map(identity_of, several(ids, "ids"))]
        self.queue.remove(map(StoredId, identities))
        with self._model.lock:
            self._trainer.flush()
            self._last = None
            return removal.forget(self._model, identities, Trainer.drop_empty_classes)

    def label_of(self, id: TextId) -> ClassLabel | None:
        """The label under which a text was learnt, if it was."""
        return self.labels_of([id])[0]

    def labels_of(self, ids: Iterable[TextId]) -> list[ClassLabel | None]:
        identities = [*map(identity_of, several(ids, "ids"))]
        with self._model.lock:
            self._trainer.flush()
            state = self._model.current()
            known, labels = state.index.lookup(identities), state.settings.labels
            return [labels[known[each].label] if each in known else None for each in identities]

    def stored(self, limit: int = 50, offset: int = 0) -> list[StoredText]:
        """Learnt texts: first those that the others predict worst, which may be mislabelled."""
        with self._model.lock:
            self._trainer.flush()
            with self._model.reading() as state:
                entries = state.index.entries[state.index.entries["has_excerpt"]]
                order = np.lexsort((-entries["weight"], ~entries["low_margin"]))
                chosen = entries[order[offset : offset + limit]][["identity", "label"]].tolist()
                excerpts = self._model.ledger.excerpts([identity for identity, _ in chosen])
        return [
            StoredText(StoredId(identity), *excerpt.readable(), state.settings.labels[number])
            for (identity, number), excerpt in zip(
                chosen, map(TextExcerpt.from_bytes, excerpts), strict=True
            )
        ]

    def stored_text(self, id: TextId) -> StoredText | None:
        """A learnt text, unless it was pruned."""
        identity = identity_of(id)
        with self._model.lock:
            self._trainer.flush()
            with self._model.reading() as state:
                known = state.index.lookup([identity]).get(identity)
                if not known or not known.has_excerpt:
                    return None
                excerpt = TextExcerpt.from_bytes(self._model.ledger.excerpts([identity])[0])
        label = state.settings.labels[known.label]
        return StoredText(StoredId(identity), *excerpt.readable(), label)

    def create(self) -> None:
        """Store the model now, though it is empty, so that it is known to be for texts."""
        with self._model.changing() as change:
            change.drops_old_revisions = not self._model.state.revision.position

    def configure(self, *, max_size: int) -> None:
        """Store a size in bytes, and keep the model under it by evicting the least useful texts."""
        with self._model.lock:
            self._trainer.flush()
            with training(self._model) as trainer:
                trainer.configure(max_size=max_size)
            capacity.prune(self._model, max_size, None)

    def status(self) -> TextStatus:
        with self._model.lock:
            self._trainer.flush()
            fields = sorted(self._trainer.fields.names())
            state, size = self._model.state_and_size()
            labels, index = state.settings.labels, state.index
            counts = zip(labels, index.count(classes=len(labels)), strict=True)
            return TextStatus(
                model=self.storage.name,
                classes={label: count for label, count in counts if count},
                texts=len(index),
                pruned=len(index) - index.count_excerpts(),
                size=size,
                max_size=state.settings.max_size,
                fields=fields,
            )

    def _excerpt(self, text: Text | TextExcerpt) -> TextExcerpt:
        """What is read of a text to classify. An excerpt has been checked before."""
        if isinstance(text, TextExcerpt):
            return text
        excerpt = TextExcerpt.of(text)
        if excerpt.fields:
            self._trainer.fields.check(text, excerpt)
        return excerpt

    def _score(self, excerpt: TextExcerpt) -> _Scored:
        state, features = self._model.current(), features_of_texts([excerpt])
        scores = FOR_TEXT.scores(state.table, state.locate(features))
        return _Scored(excerpt, self._trainer.version, features, scores)


def _checked(min_probability: float) -> float:
    if not 0 <= min_probability <= 1:
        raise InputError(f"min_probability must lie between 0 and 1, not {min_probability}")
    return min_probability
