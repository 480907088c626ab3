"""Moving a whole model: out of one database as an export, and into another."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import BinaryIO

from spamnb.batching import batched
from spamnb.bayes.weighted import STEP
from spamnb.engine import capacity
from spamnb.engine.reweighting import weigh_all
from spamnb.engine.text_content import TextContent
from spamnb.engine.text_fields import TrainedFields
from spamnb.engine.training import Example, Trainer, training
from spamnb.errors import LimitError, ModelError
from spamnb.filter import profiling, rules
from spamnb.filter.mail_content import MailContent
from spamnb.filter.profile import Profile
from spamnb.filter.undo import Confirm, Recording, Undo
from spamnb.filter.upgrade import upgraded
from spamnb.mail.excerpt import Excerpt
from spamnb.store import export
from spamnb.store.database import FORMAT, Damaged
from spamnb.store.index import Origin
from spamnb.store.ledger import Ledger
from spamnb.store.location import open_database
from spamnb.store.replica import Replica
from spamnb.store.rows import Provenance, Record
from spamnb.store.salvage import Salvage

_BATCH_MESSAGES = 2000
_BATCH_BYTES = 8 << 20


@dataclass(frozen=True)
class Imported:
    new: int
    known: int  # the model had them already, and keeps its own label
    relabelled: int  # a person's label in the export replaced the program's in the model
    metadata: int  # the values that were taken, such as which folders sync follows
    run: int | None = field(default=None, compare=False)  # the number by which to undo it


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
    location: str | os.PathLike[str] | None,
    file: BinaryIO,
    name: str = "the export",
    confirm: Confirm | None = None,
) -> Imported:
    """Add an export to a model in one transaction: all of it, or after an error none.

    A model with no messages becomes an exact copy. Any other keeps its own settings, and gains
    the messages and rules that it lacked. Metadata is taken only if the model has none.
    `confirm` is as in `Undo`.
    """
    reader = export.ExportReader(file, name)
    try:
        Profile.parse(reader.settings.profile)
    except (ValueError, TypeError) as error:
        raise reader.damaged("its settings make no sense") from error
    is_mail = reader.settings.kind == "mail"
    model = Replica(Ledger(open_database(location)), MailContent() if is_mail else TextContent())
    with closing(model), _recording(model, name, confirm) as recording, training(model) as trainer:
        index, settings = trainer.state.index, trainer.state.settings
        is_copy, count_before = not len(index), index.count_excerpts()
        users_labels = int(index.by_user().sum())
        if is_copy:
            own = settings.to_stored().items() - model.content.defaults.to_stored().items()
            taken = replace(replace(reader.settings, **dict(own)), classes=reader.settings.classes)
            if taken != settings:
                trainer.recount(**vars(taken))
        if reader.settings.rules:  # the model's own rule for a sender stands
            rules.save(trainer, {**rules.rules_in(reader.settings), **rules.rules_in(settings)})
        # The exported weights are valid only with the same messages, learner and features.
        same_learner = trainer.state.settings.learner == reader.settings.learner
        exact = is_copy and same_learner and reader.version == FORMAT

        outcomes: Counter[str] = Counter()
        takes_metadata = not model.ledger.metadata_sizes()  # two models' metadata cannot be merged
        messages = _messages(model, reader, takes_metadata)
        for batch in batched(
            messages, _BATCH_MESSAGES, _BATCH_BYTES, lambda each: len(each.excerpt)
        ):
            labels = [reader.settings.labels[each.record.label] for each in batch]
            numbers = trainer.class_numbers(labels)
            records = [
                each.record._replace(label=n) for each, n in zip(batch, numbers, strict=True)
            ]
            outcomes += (merged := _merge(trainer, records, exact))
            if recording:
                recording.on_overruling(merged["overruled"], users_labels)
            if outcomes["taken"] and not is_copy:
                _check_room(model, name)
        if outcomes["taken"] and not exact:
            capacity.grow_table(trainer, count_before)
            if is_mail:
                profiling.update(trainer)
            weigh_all(trainer, passes=3)
            if not is_copy:
                _check_room(model, name)
        metadata = model.ledger.metadata() if takes_metadata else {}
        if recording:
            recording.add_metadata(metadata)
    counts = outcomes["new"], outcomes["known"], outcomes["relabelled"], len(metadata)
    return Imported(*counts, recording.number if recording else None)


@contextmanager
def _recording(model: Replica, name: str, confirm: Confirm | None) -> Iterator[Recording | None]:
    """An import can be undone, if it is of mail."""
    if not isinstance(model.content, MailContent):
        yield None
        return
    with closing(Undo(model)) as undo, undo.recording(f"import {name}") as recording:
        undo.confirm = confirm
        yield recording


def _messages(
    model: Replica, reader: export.ExportReader, takes_metadata: bool
) -> Iterator[export.Exported]:
    """The export's messages. Its metadata is stored on the way, or passed over."""
    for item in reader:
        if isinstance(item, export.Metadata):
            if takes_metadata:
                model.ledger.save_metadata(*item)
            elif isinstance(model.content, TextContent):
                try:
                    TrainedFields(model).merge(*item)
                except (ValueError, TypeError) as error:
                    raise reader.damaged("its names of fields make no sense") from error
            continue
        try:
            if item.excerpt:
                model.content.parse(item.excerpt)
        except ValueError as error:
            raise reader.damaged("an excerpt makes no sense") from error
        if item.excerpt and reader.version == 1:
            item = item._replace(record=upgraded(item.record, Excerpt.from_bytes(item.excerpt)))
        yield item


def _merge(trainer: Trainer, records: list[Record], exact: bool) -> Counter[str]:
    """Add those that are new, or whose label has a higher origin than the model's."""
    known = trainer.state.index.lookup(record.identity for record in records)
    outcomes: Counter[str] = Counter()
    examples = []
    for record in records:
        old, origin = known.get(record.identity), Origin(record.origin)
        # A sent message and its synthetic reply are different texts, so neither relabels the other.
        is_taken = not old or (origin > old.origin and Origin.SENT not in (origin, old.origin))
        is_relabelled = is_taken and old and old.label != record.label
        outcomes["relabelled" if is_relabelled else "known" if old else "new"] += 1
        outcomes["overruled"] += bool(is_relabelled and old and old.origin >= Origin.FOLDER)
        if is_taken:
            provenance = Provenance(record.learnt, record.command)
            example = Example(record.identity, record.label, origin, provenance, record.packed)
            example = example._replace(tags=record.tags, as_of=record.as_of)
            if exact:
                weight = round(record.weight / STEP) * STEP
                example = example._replace(
                    weight=weight, rivals=record.rivals, low_margin=record.low_margin
                )
            examples.append(example)
    trainer.add(examples)
    return outcomes + Counter(taken=len(examples))


def _check_room(model: Replica, name: str) -> None:
    """Refuse an import that passes the size cap, since pruning could evict the model's own mail."""
    if capacity.is_over_cap(model):
        raise LimitError(
            f"with {name}, the model would be over its size cap; nothing was imported; "
            "raise the cap with `spamnb settings --max-size`"
        )
