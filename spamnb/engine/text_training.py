"""Training on texts: which labels are new, and when they are weighed and written."""

import hashlib
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spamnb.batching import batched_with_end
from spamnb.bayes.rows import Rows, split, stack
from spamnb.engine import capacity, reweighting
from spamnb.engine.text_fields import TrainedFields
from spamnb.engine.text_labels import ClassLabel as ClassLabel
from spamnb.engine.text_labels import label_key
from spamnb.engine.training import Example, Outcome, Trainer, count_before_storing
from spamnb.errors import InputError, LimitError, warn
from spamnb.store.index import Origin
from spamnb.store.replica import Replica
from spamnb.store.rows import Provenance, pack
from spamnb.store.settings import MAX_LABEL_CHARACTERS
from spamnb.text.canonical import normalised
from spamnb.text.documents import Text, TextExcerpt, features_of_texts, split_record

TRANSACTION_TEXTS = 2000  # short enough that other writers get their turn
# A model in memory has no other readers, so it buffers texts that come one at a time, and writes
# them to its ledger in batches. A small model does not, since it gains most from the replay that
# follows each write.
BUFFERED_TEXTS = 256
MIN_TEXTS_TO_BUFFER = 200

_SURROGATE = re.compile("[\ud800-\udfff]")  # a label with one could not be written as UTF-8


class StoredId(NamedTuple):
    """The digest of a learnt text's id, usable in its place. The model does not keep the id."""

    identity: int


TextId: TypeAlias = Text | int | StoredId


class LabelledText(NamedTuple):
    identity: int
    label: ClassLabel
    excerpt: TextExcerpt

    @classmethod
    def of(cls, text: Text, label: ClassLabel, id: TextId | None = None) -> "LabelledText":
        excerpt = TextExcerpt.of(text)
        # Mail that is sorted into folders comes with a StoredId. Its label is kept, text or none.
        if excerpt.is_empty and not isinstance(id, StoredId):
            raise InputError(f"a text labelled {label!r:.100} is empty; leave it out")
        return cls(identity_of(text if id is None else id), checked_label(label), excerpt)

    @classmethod
    def of_row(cls, row: Any) -> "LabelledText":
        """A dict or a str would unpack too, into its keys or its letters."""
        if isinstance(row, str | bytes | Mapping) or not (
            isinstance(row, Collection) and len(row) in (2, 3)
        ):
            raise InputError(f"each item is (text, label) or (text, label, id), not {row!r:.100}")
        return cls.of(*row)


class TextTrainer:
    """Trains a text model. The caller must hold the model's lock, except for `train_stream`."""

    def __init__(self, model: Replica) -> None:
        self._model = model
        self.command = "library"
        self.fields = TrainedFields(model)
        self._buffer: dict[int, Example] = {}  # in the counts, and not yet in the ledger

    @property
    def version(self) -> object:
        """This changes whenever the counts do."""
        return self._model.revision, len(self._buffer)

    def train(
        self, texts: Sequence[LabelledText], earlier: int = 0, is_last: bool = True
    ) -> list[Outcome]:
        """One transaction of a training batch, of which `earlier` texts were learnt before."""
        self.flush()
        with capacity.bounded_training(self._model) as trainer:
            outcomes, examples, replaced = self._accepted(trainer, texts)
            if examples:
                self.fields.add(text.excerpt for text in texts)
                features = stack([each.features for each in examples if each.features is not None])
                capacity.make_room(trainer, features)
                trainer.add(examples)
                reweighting.weigh_new(trainer, [each.identity for each in examples], is_last)
            if replaced:
                trainer.drop_empty_classes()
            if replaced > 1:  # the replay above is enough for one
                reweighting.recover(trainer, replaced)
            if is_last:
                reweighting.replay_after_batch(trainer, earlier + len(examples))
        return outcomes

    def train_stream(self, texts: Iterable[LabelledText]) -> Iterator[Outcome]:
        """One training batch of any length. This takes the lock itself, for each transaction."""
        earlier = 0
        for some, is_last in batched_with_end(texts, TRANSACTION_TEXTS):
            with self._model.lock:
                outcomes = self.train(some, earlier, is_last)
            earlier += len(outcomes) - outcomes.count("known")
            yield from outcomes

    def relabel(self, identity: int, label: ClassLabel, name: str) -> Outcome:
        self.flush()
        with capacity.bounded_training(self._model) as trainer:
            if not (old := trainer.state.index.lookup([identity]).get(identity)):
                raise InputError(f"no text was learnt with the id {name:.100}")
            [number] = _class_numbers(trainer, [label])
            if number == old.label:
                return "known"
            trainer.add([self._example(identity, number)])
            if old.has_excerpt:
                reweighting.weigh_new(trainer, [identity], is_last=True)
            trainer.drop_empty_classes()
        return "relabelled"

    def try_buffering(self, text: LabelledText, features: Rows, scores: NDArray[Any]) -> bool:
        """Count a text now and write it later, if it is new and its class and fields are known.

        Return False if the text was not buffered, and so has to go through `train`.
        """
        state = self._model.state
        number = state.settings.class_numbers.get(text.label, -1)
        if (
            number not in state.known_classes.numbers
            or len(state.index) < MIN_TEXTS_TO_BUFFER
            or text.identity in self._buffer
            or text.identity in state.index
            or (text.excerpt.fields and self.fields.unknown(text.excerpt))
            or not capacity.has_room(state, features)
        ):
            return False
        example = self._example(text.identity, number, text.excerpt.to_bytes(), features.columns)
        self._buffer[text.identity] = count_before_storing(state, example, features, scores)
        if len(self._buffer) >= BUFFERED_TEXTS:
            self.flush()
        return True

    def flush(self) -> None:
        """Write the buffered texts to the ledger."""
        if self._buffer:
            examples, self._buffer = [*self._buffer.values()], {}
            packed = pack(each.packed for each in examples)
            with capacity.bounded_training(self._model) as trainer:
                pairs = zip(examples, packed, strict=True)
                trainer.add([each._replace(packed=data) for each, data in pairs], is_counted=True)
                reweighting.replay(trainer, len(examples) // 4)

    def _accepted(
        self, trainer: Trainer, texts: Sequence[LabelledText]
    ) -> tuple[list[Outcome], list[Example], int]:
        """Each text's outcome, the examples to store, and how many stored ones they replace."""
        numbers = _class_numbers(trainer, [text.label for text in texts])
        index = trainer.state.index
        known = index.lookup(text.identity for text in texts)
        kept = [identity for identity, each in known.items() if each.has_excerpt]
        stored = dict(zip(kept, self._model.ledger.excerpts(kept), strict=True))
        labels, excerpts = {identity: each.label for identity, each in known.items()}, dict(stored)

        outcomes: list[Outcome] = []
        changed: dict[int, LabelledText] = {}
        for text, number in zip(texts, numbers, strict=True):
            old, excerpt = labels.get(identity := text.identity), text.excerpt.to_bytes()
            if old == number and excerpts.get(identity, excerpt) == excerpt:
                outcomes.append("known")
                continue
            outcomes.append("new" if old in (None, number) else "relabelled")
            changed[identity], labels[identity], excerpts[identity] = text, number, excerpt

        if edited := [each for each in stored if stored[each] != excerpts[each]]:
            trainer.remove(index.places(np.sort(edited)))
            trainer.erase_afterwards()
        features = split(features_of_texts([text.excerpt for text in changed.values()]))
        packed = pack(excerpts[identity] for identity in changed)
        examples = [
            self._example(text.identity, labels[text.identity], data, columns)
            for text, data, columns in zip(changed.values(), packed, features, strict=True)
        ]
        return outcomes, examples, len(known.keys() & changed.keys())

    def _example(
        self, identity: int, number: int, packed: bytes = b"", features: NDArray[Any] | None = None
    ) -> Example:
        provenance = Provenance(int(time.time()), self.command)
        return Example(identity, number, Origin.PERSON, provenance, packed, features)


def _class_numbers(trainer: Trainer, labels: Sequence[ClassLabel]) -> list[int]:
    """A program gets back the labels that it gave, but is warned of two that are spelt alike."""
    before = trainer.state.settings.class_numbers
    numbers = trainer.class_numbers(labels)
    if len(after := trainer.state.settings.class_numbers) > len(before):
        first = {label_key(str(label)): label for label in before}
        for label in (each for each in after if each not in before):
            if (other := first.setdefault(label_key(str(label)), label)) != label:
                warn(
                    f"{label!r} is a new class beside {other!r}; "
                    "if they are one, pass each label through match_label first"
                )
    return numbers


def identity_of(id: TextId) -> int:
    """The 64-bit digest of an id.

    What a file cannot tell apart gets the same: 7, "7" and " 7"; a text, and a record of only that.
    """
    if isinstance(id, StoredId):
        return id.identity
    if not isinstance(id, str) and isinstance(id, Mapping):
        prose, fields = split_record(id)
        name = TextExcerpt.of(id).to_bytes() if fields else _id_bytes(prose or "")
    elif isinstance(plain := _plain(id), str | int):
        name = _id_bytes(str(plain))
    else:
        raise InputError(f"an id is text or a whole number, not {id!r}; give str(id)")
    return int.from_bytes(hashlib.sha256(name).digest()[:8], signed=True)


def _id_bytes(id: str) -> bytes:
    if not (name := normalised(id).strip()):
        raise InputError("an id is empty; give each text its own id, or none")
    return name.encode(errors="replace")


def checked_label(label: object) -> ClassLabel:
    if isinstance(label := _plain(label), int):
        return label
    if not isinstance(label, str) or not label.strip() or _SURROGATE.search(label):
        raise InputError(f"a label is a name or a whole number, not {label!r}")
    if len(label) > MAX_LABEL_CHARACTERS:
        raise LimitError(
            f"a label has {len(label):,} characters, and the limit is {MAX_LABEL_CHARACTERS}; "
            "check that the text and the label are not swapped"
        )
    return label


def _plain(value: object) -> object:
    """A str, a bool or a whole number as Python's own type, if it is numpy's or an enum's."""
    if isinstance(value, str):
        return str.__str__(value)  # str() gives the name of an enum's member
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral) or (
        isinstance(value, float | np.floating) and value.is_integer()
    ):
        return int(value)
    return value
