"""A text in each file, labelled by the folder that it is in."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from spamnb.errors import InputError, LimitError
from spamnb.text.canonical import normalised
from spamnb.text.documents import MAX_CHARACTERS
from spamnb.text.sources.entries import Entry, Layout
from spamnb.text.sources.streams import decoder_for


def read_folder(folder: str, layout: Layout) -> Iterator[Entry]:
    """A file's label is the first folder below `folder`. Hidden files are passed over."""
    paths = [path.relative_to(folder) for path in _files(Path(folder))]
    if layout.labelled:
        if not any(len(path.parts) > 1 for path in paths):
            raise InputError(f"{folder} has no folders of texts; make one for each class")
        # One class after another would be the worst order to learn or evaluate in.
        paths.sort(key=lambda path: hashlib.blake2b(os.fsencode(path)).digest())
    for path in paths:
        label = os.fsencode(path.parts[0]).decode(errors="replace") if path.parent.name else ""
        if (text := _read_file(Path(folder, path), layout)) is not None:
            yield Entry(str(Path(folder, path)), text, normalised(label))


def _read_file(path: Path, layout: Layout) -> str | None:
    """A whole file as one text, or None if it is binary."""
    with path.open("rb") as file:
        content = file.read(MAX_CHARACTERS + 1)
    text = decoder_for(content, layout.encoding, "replace").decode(content, final=True)
    if "\0" in text[:1000] or content.startswith(b"%PDF-"):
        layout.notes["file(s) left out, as they are not text"] += 1
        return None
    if len(content) > MAX_CHARACTERS:
        raise LimitError(f"{path} is over {MAX_CHARACTERS // 10**6} MB; shorten or remove it")
    if "\ufffd" in text:
        layout.notes["file(s) read without their bytes that are not UTF-8; see --encoding"] += 1
    return normalised(text).strip()


def _files(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # a link that leads back up
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _files(path, ancestors | {real})
        elif path.is_file():
            yield path
