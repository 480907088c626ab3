"""Reading the sources of a text command, and opening its model."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from spamnb.cli.options import check_stdin_once
from spamnb.cli.terminal import warn
from spamnb.engine.text_classifier import TextClassifier
from spamnb.engine.text_labels import ClassLabel, Spellings, tidy_label
from spamnb.engine.text_training import checked_label
from spamnb.errors import InputError, ModelError
from spamnb.text.documents import MAX_CHARACTERS, TextExcerpt
from spamnb.text.sources import read_texts
from spamnb.text.sources.entries import Entry, Layout

_BATCH_CHARACTERS = 30_000_000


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

    At an error, the entries before it are handed over first, and the error says how far that went.
    """
    batch: list[Entry] = []
    characters, count, last, is_handling = 0, 0, "", False

    def flush() -> None:
        nonlocal batch, characters, count, last, is_handling
        ready, batch, characters = batch, [], 0
        if ready:
            is_handling = True
            handle(ready)
            count, last, is_handling = count + len(ready), ready[-1].origin, False

    try:
        for source in sources:
            for entry in read_texts(source, layout, flush, pause):
                batch.append(checked(entry))
                characters += len(entry.prose) + 1
                if len(batch) == size or characters > _BATCH_CHARACTERS:
                    flush()
    except InputError as error:
        if is_handling:  # some of that batch may be done, so there is no place to name
            raise
        flush()
        done = f"after {count:,} text(s), the last at {last}" if count else "before the first text"
        raise type(error)(f"{error}. Stopped {done}") from error
    except OSError:
        flush()
        raise
    flush()


def checked(entry: Entry) -> Entry:
    """Validate an entry before the model does, so that the error can name its line."""
    try:
        if entry.label:
            checked_label(entry.label)
        if len(entry.prose) > MAX_CHARACTERS:
            TextExcerpt.of(entry.prose)
        if not isinstance(entry.text, str):
            TextExcerpt.of({**entry.text, "text": ""})
    except InputError as error:
        raise type(error)(f"{entry.origin}: {error}") from error
    return entry


def print_notes(layout: Layout) -> None:
    for note, count in layout.notes.items():
        warn(f"{count:,} {note}")


class Labels:
    """Finds the class of each entry, and counts those that are left out or spelt differently."""

    def __init__(self, layout: Layout, known: Iterable[ClassLabel] = ()) -> None:
        self._notes = layout.notes
        self._spellings = Spellings(known)

    def of(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, ClassLabel]]:
        """Those entries that have a text and a label, each with its class."""
        for entry in entries:
            if (label := self._spellings.find(entry.label)) is None:
                self._notes["left out, with no label"] += 1
            elif entry.is_empty:
                self._notes["left out, with no text"] += 1
            else:
                if label != entry.label and str(label) != tidy_label(entry.label):
                    self._notes["with another spelling of a known label, read as that label"] += 1
                yield entry, label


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
    return replace(layout, trained_fields=tuple(model.status().fields))
