"""Texts, with or without labels, from tables, JSON Lines, fastText files, lines and folders."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from spamnb.errors import InputError
from spamnb.text.sources.columns import names_text
from spamnb.text.sources.entries import Entry, Layout
from spamnb.text.sources.folders import read_folder
from spamnb.text.sources.lines import FASTTEXT_LABEL, read_fasttext, read_lines, read_whole
from spamnb.text.sources.records import read_json_lines, read_table
from spamnb.text.sources.streams import Stream

READERS = {
    "csv": read_table,
    "jsonl": read_json_lines,
    "fasttext": read_fasttext,
    "lines": read_lines,
    "whole": read_whole,
}
_BY_SUFFIX = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_BETWEEN_NAMES = re.compile(r'"?[,;\t|]"?|"')


def read_texts(
    source: str, layout: Layout, on_pause: Callable[[], None] = lambda: None, pause: float = 0
) -> Iterator[Entry]:
    """Stream a file, a folder or "-". For `on_pause` and `pause`, see `Stream`."""
    if source != "-" and Path(source).is_dir():
        _check_no_columns(source, layout)
        yield from read_folder(source, layout)
        return
    stream = Stream(source, layout.encoding, on_pause, pause)
    pieces = iter(stream)
    if first := next(pieces, ""):
        name = layout.format or _format_of(source, first, layout)
        if name not in ("csv", "jsonl"):
            _check_no_columns(stream.name, layout)
        yield from READERS[name](stream, first, pieces, layout)


def _format_of(source: str, start: str, layout: Layout) -> str:
    if by_suffix := _BY_SUFFIX.get(Path(source).suffix.lower()):
        return by_suffix
    line = re.split(r"[\r\n]", start.lstrip(), maxsplit=1)[0]
    if _JSON_START.match(start):
        return "jsonl"
    if FASTTEXT_LABEL.search(start[:1000]):
        return "fasttext"
    # In "id,text" the cells have no spaces round them, and in "Hello, question" they do.
    names = _BETWEEN_NAMES.split(line[:10_000])
    is_header = len(names) > 1 and any(names_text(name) for name in names if name.isalnum())
    needs_columns = layout.labelled or layout.columns.named or layout.header is not None
    return "csv" if needs_columns or is_header else "lines"


def _check_no_columns(name: str, layout: Layout) -> None:
    if layout.columns.named:
        raise InputError(f"{name} has no columns, so none is called {layout.columns.named[0]!r}")
