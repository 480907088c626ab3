"""From a user's text or record to the excerpt that is read and stored, and to its features."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from spamnb.bayes.rows import Rows
from spamnb.errors import InputError, LimitError
from spamnb.text.canonical import key, normalised
from spamnb.text.hashing import Document, hash_features
from spamnb.text.shortening import spread, squeeze

Text: TypeAlias = str | Mapping[str, Any]

MAX_CHARACTERS = 10_000_000
MAX_FIELDS = 100  # values of one record
TEXT_BYTES = 3000  # twice as many gain nothing on newsgroup posts
FIELD_BYTES = 300
_MAX_FIELD_WORDS = 12  # in a record that has no "text"
_TOKENS_PER_FIELD = 4  # so a field weighs about as much as two words do with their pairs
_LETTERS = bytes(ord("a") + byte % 26 for byte in range(256))
_MISSING = ("nan", "<NA>", "NaT")  # as numpy and pandas spell it
_EVERY_TEXT = b"x"  # a feature of every text, whose counts act as the class prior


class TextExcerpt(NamedTuple):
    prose: bytes
    fields: bytes  # lines of "name: value", with each name as `key` gives it

    @classmethod
    def of(cls, text: Text, max_bytes: int | None = TEXT_BYTES) -> "TextExcerpt":
        if isinstance(text, str):
            return cls(_cut(text, max_bytes), b"")
        if not isinstance(text, Mapping):
            raise InputError(
                f"a text is a str or a dict of fields, not {type(text).__name__}; "
                'decode bytes first, and give "" for a missing text'
            )
        prose, fields = split_record(text)
        lines = {_cut(field, FIELD_BYTES) for field in fields}
        if len(lines) > MAX_FIELDS:
            raise LimitError(f"a record has {len(lines):,} fields, and the limit is {MAX_FIELDS}")
        if prose is None and any(line.count(b" ") > _MAX_FIELD_WORDS for line in lines):
            raise InputError(
                'a record has prose in a field, which would only match whole; put it under "text", '
                'or add "text": "" if that is meant'
            )
        return cls(_cut(prose or "", max_bytes), b"\n".join(sorted(lines)))

    @property
    def is_empty(self) -> bool:
        return not (self.prose or self.fields)

    def field_names(self) -> set[str]:
        lines = self.fields.splitlines()
        return {line.partition(b": ")[0].decode(errors="replace") for line in lines}

    def to_bytes(self) -> bytes:
        return self.prose + b"\0" + self.fields

    @classmethod
    def from_bytes(cls, stored: bytes) -> "TextExcerpt":
        prose, fields = stored.split(b"\0")
        return cls(prose, fields)

    def readable(self) -> tuple[str, list[str]]:
        """The prose, and each field."""
        fields = [line.decode(errors="replace") for line in self.fields.splitlines()]
        return self.prose.decode(errors="replace"), fields

    def document(self) -> Document:
        """Its context has a line for each field, and then one that all texts share."""
        lines = [*map(_whole_value, self.fields.splitlines()), _EVERY_TEXT]
        return Document(b"", self.prose, b"\n".join(lines))


def split_record(record: Mapping[str, Any]) -> tuple[str | None, list[str]]:
    """Its prose, or None if it has no "text"; and each of its fields, as "name: value"."""
    prose: list[str] | None = None
    fields = []
    for given, values in record.items():
        if (name := key(given)) != "text":
            fields += [f"{name}: {value}" for value in _values(values)]
        elif isinstance(values, bytes | bytearray):
            raise InputError('the "text" of a record is a str; decode bytes first')
        else:
            prose = [*(prose or ()), *_values(values)]
    return None if prose is None else " ".join(prose), fields


def is_empty(text: Text) -> bool:
    """Whether there is nothing to learn from, or to classify by."""
    prose = text if isinstance(text, str) else text.get("text")
    starts_with_word = isinstance(prose, str) and prose[:1].isalnum()  # which is quicker to tell
    return not starts_with_word and TextExcerpt.of(text).is_empty


def features_of_texts(excerpts: Sequence[TextExcerpt]) -> Rows:
    return hash_features([excerpt.document() for excerpt in excerpts])


def several(items: Iterable[Any], what: str = "texts") -> Iterable[Any]:
    """Refuse what would be taken apart by mistake: a string by letter, a table by column name."""
    if isinstance(items, str | bytes | Mapping) or hasattr(items, "as_bytes"):
        raise InputError(f"several {what} were expected; put a single one in a list")
    if hasattr(items, "columns") or getattr(items, "ndim", 1) != 1:
        raise InputError(
            f'several {what} were expected, not a table; pass one column, as in table["text"]'
        )
    return items


def _cut(text: str, size: int | None) -> bytes:
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"a text is over the limit of {MAX_CHARACTERS:,} characters")
    whole = squeeze(normalised(text).strip().encode(errors="replace"))
    return spread(whole, size) if size else whole


def _values(field: Any) -> Iterator[str]:
    """Those of a field that are not missing. A whole number is the same as a float or as text."""
    if type(field) is str and field.strip():  # the usual case, and much quicker
        yield field
        return
    field = list(field.flat) if isinstance(field, np.ndarray) else field
    for value in field if isinstance(field, list | tuple | set | frozenset) else [field]:
        is_whole = isinstance(value, float | np.floating) and value.is_integer()
        text = str(int(value) if is_whole else value)
        if value is not None and text.strip() and (isinstance(value, str) or text not in _MISSING):
            yield text


def _whole_value(line: bytes) -> bytes:
    """Words made from a digest of the field, which no other value shares in part."""
    folded = line.decode(errors="replace").casefold().encode()
    letters = (
        hashlib.blake2b(folded, digest_size=8 * _TOKENS_PER_FIELD).digest().translate(_LETTERS)
    )
    return b" ".join(letters[start : start + 8] for start in range(0, len(letters), 8))
