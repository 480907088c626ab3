"""The names of the fields that a text model was trained with."""

import json
import time
from collections.abc import Iterable

from spamnb.errors import LimitError
from spamnb.store.database import Unreachable
from spamnb.store.replica import Replica
from spamnb.text.documents import Text, TextExcerpt
from spamnb.text.field_names import check_record

MAX_FIELD_NAMES = 1000

_METADATA = "text fields"
_RETRY_SECONDS = 30  # while the database is down


class TrainedFields:
    """They are stored in the model's metadata, and never leave it."""

    def __init__(self, model: Replica) -> None:
        self._model = model
        self._names: frozenset[str] = frozenset()
        self._revision: object = None  # at which the names were read
        self._retry_at = 0.0

    def names(self) -> frozenset[str]:
        """If a remote database is down, they are the last that were read."""
        with self._model.lock:
            is_stale = self._revision != self._model.current().revision
            if is_stale and time.monotonic() >= self._retry_at:
                try:
                    with self._model.reading(short_timeout=True) as state:
                        self._names, self._revision = self._stored(), state.revision
                except Unreachable:
                    self._retry_at = time.monotonic() + _RETRY_SECONDS
            return self._names

    def unknown(self, excerpt: TextExcerpt) -> list[str]:
        names = excerpt.field_names()
        return [] if self._names.issuperset(names) else sorted(names - self.names())

    def check(self, text: Text, excerpt: TextExcerpt) -> None:
        """Refuse a misnamed text or field, unless the model is empty and so gives no answer."""
        if self._names.issuperset(excerpt.field_names()):
            return
        with self._model.lock:
            unknown, state = self.unknown(excerpt), self._model.current()
            if len(state.index) and state.revision == self._revision:
                check_record(text, unknown, self._names)

    def add(self, excerpts: Iterable[TextExcerpt]) -> None:
        """Call this in the transaction that stores the excerpts."""
        self._add_names({name for each in excerpts if each.fields for name in each.field_names()})

    def merge(self, name: str, value: bytes) -> None:
        """Add another model's names, if this value of its metadata holds them."""
        if name == _METADATA:
            self._add_names(set(json.loads(value)))

    def _add_names(self, names: set[str]) -> None:
        if names <= self._names or names <= (stored := self._stored()):
            return
        if len(names := names | stored) > MAX_FIELD_NAMES:
            raise LimitError(
                f"that would make {len(names):,} names of fields, and a model can have "
                f"{MAX_FIELD_NAMES:,}; give what varies as a list of values under one name"
            )
        self._model.ledger.save_metadata(_METADATA, json.dumps(sorted(names)).encode())

    def _stored(self) -> frozenset[str]:
        return frozenset(json.loads(self._model.ledger.metadata_value(_METADATA) or b"[]"))
