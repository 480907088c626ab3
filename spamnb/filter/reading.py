"""From messages to what the model works on: identities, excerpts and features."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spamnb.batching import batched
from spamnb.bayes.rows import Rows, split, stack
from spamnb.errors import InputError, LimitError
from spamnb.filter.profile import NO_BOILERPLATE, Boilerplate
from spamnb.mail.decoding import from_text
from spamnb.mail.excerpt import Excerpt, FullText, excerpt_and_text_of
from spamnb.mail.header import evidence_lines
from spamnb.mail.identity import identity_of
from spamnb.mail.mime import MAX_MESSAGE_BYTES, parse
from spamnb.store.replica import Replica
from spamnb.text.documents import several
from spamnb.text.hashing import Document, hash_features

if TYPE_CHECKING:
    from email.message import Message

Mail: TypeAlias = "bytes | str | Message"

# What is read, scored and sent to a worker at once.
BATCH_MESSAGES = 192
_BATCH_BYTES = 2 << 20


class Reading(NamedTuple):
    """A batch of parsed messages."""

    identities: NDArray[Any]  # (messages,)
    excerpts: list[Excerpt]
    features: Rows
    boilerplate: Boilerplate  # what was left out of the features
    texts: list[FullText] | None = None  # what the excerpts were cut from, which is not stored

    @classmethod
    def of_excerpts(
        cls, identities: NDArray[Any], excerpts: list[Excerpt], boilerplate: Boilerplate
    ) -> "Reading":
        """The reading of messages of which only the stored excerpts are left."""
        return cls(identities, excerpts, features_of(excerpts, boilerplate), boilerplate)

    def without(self, boilerplate: Boilerplate) -> "Reading":
        """The same messages, with features that leave out this boilerplate."""
        if boilerplate == self.boilerplate:
            return self
        features = features_of(self.excerpts, boilerplate)
        return self._replace(features=features, boilerplate=boilerplate)

    def each(self) -> Iterator["Reading"]:
        """Each message's reading, as if it had been read alone."""
        for index, columns in enumerate(split(self.features)):
            one = slice(index, index + 1)
            features, texts = stack([columns]), self.texts and self.texts[one]
            yield Reading(
                self.identities[one], self.excerpts[one], features, self.boilerplate, texts
            )


def read(messages: Iterable[bytes], boilerplate: Boilerplate = NO_BOILERPLATE) -> Reading:
    identities, excerpts, texts = [], [], []
    for message in map(parse, messages):
        identities.append(identity_of(message))
        excerpt, text = excerpt_and_text_of(message)
        excerpts.append(excerpt)
        texts.append(text)
    features = features_of(excerpts, boilerplate)
    return Reading(np.array(identities, np.int64), excerpts, features, boilerplate, texts)


def excerpts_of(model: Replica, identities: list[int]) -> list[Excerpt]:
    """The stored excerpts of these messages. The ledger must be open."""
    return list(map(Excerpt.from_bytes, model.ledger.excerpts(identities)))


def features_of(excerpts: Iterable[Excerpt], boilerplate: Boilerplate) -> Rows:
    return hash_features([document_of(excerpt, boilerplate) for excerpt in excerpts])


def document_of(excerpt: Excerpt, boilerplate: Boilerplate) -> Document:
    context = evidence_lines(excerpt.header, boilerplate.relays) + b"\n" + excerpt.structure
    return Document(excerpt.subject, boilerplate.stripped(excerpt.text), context)


def as_bytes(message: Mail) -> bytes:
    if isinstance(message, str):
        raw = from_text(message)
    elif isinstance(message, bytes | bytearray | memoryview):
        raw = bytes(message)
    elif hasattr(message, "as_bytes"):
        try:
            raw = message.as_bytes(policy=message.policy.clone(max_line_length=0))
        except UnicodeEncodeError:  # it was parsed from a string, and holds more than ASCII
            raw = as_bytes(message.as_string())
    else:
        kind = type(message).__name__
        raise InputError(f"a message is bytes, a str or an email.message.Message, not {kind}")
    if len(raw) > MAX_MESSAGE_BYTES:
        raise LimitError(f"the message is over the limit of {MAX_MESSAGE_BYTES // 10**6} MB")
    return raw


def batches(messages: Iterable[Mail]) -> Iterator[list[bytes]]:
    return batched(map(as_bytes, several(messages, "messages")), BATCH_MESSAGES, _BATCH_BYTES, len)
