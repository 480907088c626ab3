"""Moving a whole model: out of one database as an export, and into another."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from spamnb.bayes.weighted import STEP
from spamnb.errors import LimitError, ModelError
from spamnb.filter import profiling, pruning
from spamnb.filter.mail_content import open_mail_model
from spamnb.filter.profile import Profile
from spamnb.filter.upgrade import upgraded
from spamnb.filter.weighing import weigh_all
from spamnb.mail.excerpt import Excerpt
from spamnb.store import export
from spamnb.store.database import FORMAT, Damaged
from spamnb.store.index import Origin, entries_of
from spamnb.store.ledger import Ledger, Provenance, Record
from spamnb.store.location import open_database
from spamnb.store.replica import Change, Replica
from spamnb.store.salvage import Salvage

_BATCH_MESSAGES = 2000
_BATCH_BYTES = 8 << 20


@dataclass(frozen=True)
class Imported:
    new: int
    known: int  # the model had them already, and keeps its own label
    relabelled: int  # a person's label in the export replaced the program's in the model
    notes: int  # such as which folders sync follows


def export_model(
    location: str | os.PathLike[str],
    file: BinaryIO,
    on_damage: Callable[[str], None] | None = None,
) -> int:
    """Write the model as it is at one moment. Return the number of messages.

    Damage is an error. With `on_damage`, what is damaged is left out, and described to it.
    """
    with closing(open_database(location)) as database:
        ledger = Salvage(database, on_damage) if on_damage else Ledger(database)
        try:
            with ledger.reading():
                ledger.must_exist()
                return export.write(ledger, file)
        except Damaged as error:
            if not on_damage:
                raise
            raise ModelError(
                f"the model in {database.name} is damaged beyond saving; restore it from a backup, "
                "or train a new one"
            ) from error


def import_model(
    location: str | os.PathLike[str] | None, file: BinaryIO, name: str = "the export"
) -> Imported:
    """Add an export to a model in one transaction: all of it, or after an error none.

    A model with no messages becomes an exact copy. Any other keeps its own settings, and gains
    the messages that it lacked. The notes come only to a model that has none.
    """
    reader = export.Reader(file, name)
    try:
        Profile.parse(reader.settings.profile)
    except (ValueError, TypeError) as error:
        raise reader.damaged("its settings make no sense") from error
    with closing(open_mail_model(location)) as model, model.changing() as change:
        index, settings = model.state.index, model.state.settings
        is_copy, held_before = not len(index), index.held()
        if is_copy and (taken := replace(reader.settings, **settings.chosen())) != settings:
            model.recount(change, index.entries, **vars(taken))
        # Weights hold only for the messages, the learner and the features that they were made with.
        same_learner = model.state.settings.learner == reader.settings.learner
        exact = is_copy and same_learner and reader.version == FORMAT

        outcomes: Counter[str] = Counter()
        with_notes = (
            not model.ledger.metadata_sizes()
        )  # they belong together, so two sets cannot mix
        for records in _batches(model, reader, with_notes):
            outcomes += _enter(model, change, records, exact)
            if change.learnt and not is_copy:
                _check_room(model, name)
        if change.learnt and not exact:
            pruning.keep_in_shape(model, change, held_before)
            if not is_copy:
                _check_room(model, name)
            profiling.update(model, change)
            weigh_all(model, change, passes=3)
        notes = len(model.ledger.metadata_sizes()) if with_notes else 0
    return Imported(outcomes["new"], outcomes["known"], outcomes["relabelled"], notes)


def _batches(model: Replica, reader: export.Reader, with_notes: bool) -> Iterator[list[Record]]:
    """The export's messages in batches. Its notes are stored on the way, or passed over."""
    batch, size = [], 0
    for item in reader:
        if isinstance(item, export.Note):
            if with_notes:
                model.ledger.save_metadata(*item)
            continue
        try:
            excerpt = Excerpt.from_bytes(item.excerpt) if item.excerpt else None
        except ValueError as error:
            raise reader.damaged("an excerpt makes no sense") from error
        batch.append(
            upgraded(item.record, excerpt) if excerpt and reader.version == 1 else item.record
        )
        size += len(item.excerpt)
        if len(batch) == _BATCH_MESSAGES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _enter(model: Replica, change: Change, records: list[Record], exact: bool) -> Counter[str]:
    index = model.state.index
    places, found = index.find(np.array([record.identity for record in records], np.int64))
    rows = index.entries[places[found]][["identity", "spam", "origin", "held"]].tolist()
    ours = {identity: flags for identity, *flags in rows}

    outcomes: Counter[str] = Counter()
    entries, excerpts, tags = [], {}, {}
    for (
        identity,
        spam,
        origin,
        disputed,
        weight,
        learnt,
        as_of,
        its_tags,
        command,
        packed,
    ) in records:
        was_spam, was_origin, held = ours.get(identity, (None, -1, False))
        # A synthetic reply is no excerpt of the sent message, so neither stands for the other.
        taken = was_spam is None or (
            origin > was_origin and Origin.SENT not in (origin, was_origin)
        )
        relabelled = taken and was_spam != spam
        outcomes["new" if was_spam is None else "relabelled" if relabelled else "known"] += 1
        if not taken:
            continue
        if packed and not held:
            excerpts[identity] = packed
        if its_tags and not held:
            tags[identity] = its_tags
        weighing = (disputed, round(weight / STEP) * STEP) if exact else (False, 0)
        entries.append((identity, spam, origin, held or bool(packed), *weighing, as_of))
        change.touched.add(identity)
        change.learnt[identity] = Provenance(learnt, command)
    model.ledger.add_excerpts(excerpts)
    model.add_tags(change, tags)
    model.apply(entries_of(entries))
    return outcomes


def _check_room(model: Replica, name: str) -> None:
    """Past its cap a model prunes itself, and that could evict what it knew before."""
    if pruning.is_over_cap(model):
        raise LimitError(
            f"with {name}, the model would be over its size cap; nothing was imported; "
            "raise the cap with `spamnb settings --max-size`"
        )
