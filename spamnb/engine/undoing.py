"""What a transaction changed, as edits for the journal, and taking such edits back."""

import json
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from spamnb.engine import reweighting
from spamnb.engine.training import Example, Trainer
from spamnb.store.index import Origin
from spamnb.store.journal import Edit
from spamnb.store.rows import Provenance, Record, Row
from spamnb.store.settings import Settings

# The settings that can be undone. The others are derived from the messages, or, like the sender
# rules, have edits of their own.
_SETTINGS = (
    *("learner", "spam_threshold", "ham_threshold", "thresholds_set", "max_size"),
    *("authserv_ids", "last_correction", "history"),
)
_HEAD = struct.Struct(">HBqqBH")


class _Label(NamedTuple):
    """A message's label, as the journal stores it.

    The times and the command are included so that undo can tell this label from a later, equal one.
    """

    label: int
    origin: int
    as_of: int
    learnt: int
    command: str
    tags: bytes = b""  # this and `packed` are kept only if the message itself was replaced
    packed: bytes = b""

    @classmethod
    def of(cls, stored: Row | Record) -> Self:
        return cls(stored.label, stored.origin, stored.as_of, stored.learnt, stored.command)

    @classmethod
    def from_bytes(cls, value: bytes) -> Self:
        label, origin, as_of, learnt, command_size, tags_size = _HEAD.unpack_from(value)
        rest = struct.Struct(f"{_HEAD.size}x{command_size}s{tags_size}s")
        command, tags = rest.unpack_from(value)
        return cls(label, origin, as_of, learnt, command.decode(), tags, value[rest.size :])

    def __bytes__(self) -> bytes:
        command = self.command.encode()
        head = _HEAD.pack(*self[:4], len(command), len(self.tags))
        return head + command + self.tags + self.packed


def edits_of(trainer: Trainer, settings_before: Settings) -> Iterator[Edit]:
    """The edits that a transaction made. Call it before the ledger's rows are overwritten."""
    index, learnt = trainer.state.index, trainer.learnt
    old = {row.identity: _Label.of(row) for row in trainer.model.ledger.rows(list(learnt))}
    for record in trainer.replaced:
        old[record.identity] = _Label.of(record)._replace(tags=record.tags, packed=record.packed)
    entries = index.take(index.places(np.fromiter(learnt, np.int64)))
    for identity, label, origin, as_of in entries[["identity", *_Label._fields[:3]]].tolist():
        new = _Label(label, origin, as_of, *learnt[identity])
        yield Edit("label", bytes(old.get(identity, b"")), bytes(new), identity)
    for name in _SETTINGS:
        before, after = (_json(each, name) for each in (settings_before, trainer.state.settings))
        if before != after:
            yield Edit("setting", before, after, name=name)


def revert_labels(trainer: Trainer, edits: Sequence[Edit]) -> int:
    """Undo those of these edits whose label has not been changed since. Return how many."""
    rows = trainer.model.ledger.rows([edit.identity for edit in edits])
    current = {row.identity: bytes(_Label.of(row)) for row in rows}
    unchanged = [edit for edit in edits if current.get(edit.identity) == edit.new]
    restored = {edit.identity: _Label.from_bytes(edit.old) for edit in unchanged if edit.old}
    leaving = [e.identity for e in unchanged if not e.old or restored[e.identity].packed]
    if leaving:
        trainer.remove(trainer.state.index.places(np.sort(leaving)))
        trainer.model.features.clear()  # an identity may now stand for another text
    trainer.add([_example(identity, label) for identity, label in restored.items()])
    if unchanged:
        reweighting.recover_quickly(trainer, sorted(restored), len(unchanged))
    return len(unchanged)


def revert_settings(trainer: Trainer, edits: Sequence[Edit]) -> None:
    settings = trainer.state.settings
    old = {e.name: json.loads(e.old) for e in edits if _json(settings, e.name) == e.new}
    if (learner := old.pop("learner", None)) and not len(trainer.state.index):
        trainer.recount(learner=learner)
    trainer.configure(**old)


def _json(settings: Settings, name: str) -> bytes:
    return json.dumps(getattr(settings, name)).encode()


def _example(identity: int, old: _Label) -> Example:
    provenance = Provenance(old.learnt, old.command)
    origin = Origin(old.origin)
    return Example(identity, old.label, origin, provenance, old.packed, None, old.tags, old.as_of)
