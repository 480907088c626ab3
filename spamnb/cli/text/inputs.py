"""Reading the sources of a text command, and opening its model."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from spamnb.cli.options import check_stdin_once
from spamnb.cli.terminal import warn
from spamnb.engine.text_classifier import TextClassifier
from spamnb.engine.text_training import ClassLabel, checked_label
from spamnb.errors import InputError, ModelError
from spamnb.tables.cells import MISSING, fold
from spamnb.text.documents import TextExcerpt
from spamnb.text.sources import read_texts
from spamnb.text.sources.entries import Entry, Layout

_BATCH_CHARACTERS = 30_000_000
_FIELDS = "text fields"  # in the model's metadata
_NO_LABEL = MISSING - {"na"}  # as a label, "NA" often means North America


def check_sources(sources: Sequence[str]) -> Sequence[str]:
    """A missing source is an error before any is read. With none, standard input is read."""
    check_stdin_once(sources)
    for source in sources:
        if source != "-":
            os.stat(source)  # noqa: PTH116 - to a Path, "" is the current folder
    return sources or ["-"]


def in_batches(
    sources: Sequence[str],
    layout: Layout,
    handle: Callable[[list[Entry]], None],
    size: int,
    pause: float = 0,
) -> None:
    """Hand over the entries in order. A batch ends early if a pipe pauses for so many seconds.

    At an error, the entries before it are handed over first.
    """
    batch: list[Entry] = []
    characters = 0

    def flush() -> None:
        nonlocal batch, characters
        ready, batch, characters = batch, [], 0
        if ready:
            handle(ready)

    try:
        for source in sources:
            for entry in read_texts(source, layout, flush, pause):
                batch.append(checked(entry))
                characters += len(entry.prose) + 1
                if len(batch) == size or characters > _BATCH_CHARACTERS:
                    flush()
    except (InputError, OSError):
        flush()
        raise
    flush()


def checked(entry: Entry) -> Entry:
    """Validate an entry before the model does, so that the error can name its line."""
    try:
        if entry.label:
            checked_label(entry.label)
        if not isinstance(entry.text, str):
            TextExcerpt.of({**entry.text, "text": ""})
    except InputError as error:
        raise type(error)(f"{entry.origin}: {error}") from error
    return entry


def print_notes(layout: Layout) -> None:
    for note, count in layout.notes.items():
        warn(f"{count:,} {note}")


class Labels:
    """Gives each class one spelling, the model's or else the first: `Billing.` is `billing`."""

    def __init__(self, layout: Layout, known: Iterable[ClassLabel] = ()) -> None:
        self._notes = layout.notes
        self._by_spelling: dict[str, ClassLabel] = {str(label): label for label in known}
        self._by_key = {_label_key(name): label for name, label in self._by_spelling.items()}

    def of(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, ClassLabel]]:
        """Those entries that have a text and a label, each with its class."""
        for entry in entries:
            if (label := self._class(entry.label)) is None:
                self._notes["left out, with no label"] += 1
            elif entry.is_empty:
                self._notes["left out, with no text"] += 1
            else:
                if str(label) != _without_zero(entry.label):
                    self._notes["with another spelling of a known label, read as that label"] += 1
                yield entry, label

    def _class(self, spelling: str) -> ClassLabel | None:
        if spelling in self._by_spelling:
            return self._by_spelling[spelling]
        if (folded := _label_key(spelling)) in _NO_LABEL:
            return None
        label = self._by_key.setdefault(folded, _without_zero(spelling))
        self._by_spelling[spelling] = label
        return label


def _label_key(spelling: str) -> str:
    return _without_zero(fold(spelling))


def _without_zero(label: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", label)  # pandas writes 1 as 1.0


def open_trained(location: str) -> TextClassifier:
    """Open a model, and refuse an empty one: its path is probably mistyped."""
    model = TextClassifier(location)
    if not model.status().classes:
        model.close()
        raise ModelError(
            f"there is no text model in {model.storage.name}, or it has learnt nothing; "
            "check the path, or run `spamnb text train` first"
        )
    return model


def with_trained_fields(layout: Layout, model: TextClassifier) -> Layout:
    """Read the fields that the model was trained with, without their being named again."""
    [stored] = model.storage.read_metadata(_FIELDS)
    return replace(layout, trained_fields=tuple(json.loads(stored or b"[]")))


def remember_fields(entries: Iterable[Entry], model: TextClassifier) -> None:
    names = {name for entry in entries if not isinstance(entry.text, str) for name in entry.text}
    while names:
        [stored] = model.storage.read_metadata(_FIELDS)
        old = {*json.loads(stored or b"[]")}
        new = old | names - {"text"}
        value = json.dumps(sorted(new)).encode()
        if new == old or model.storage.write_metadata({_FIELDS: value}, {_FIELDS: stored}):
            return
