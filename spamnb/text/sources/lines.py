"""Texts without columns: one on each line, with or without fastText's labels, or one in all."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from spamnb.errors import LimitError
from spamnb.text.documents import MAX_CHARACTERS
from spamnb.text.sources.entries import Entry, Layout
from spamnb.text.sources.records import several_labels
from spamnb.text.sources.streams import Stream

# In fastText, any word with this prefix is a label, wherever it stands in the line.
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)")


def read_lines(stream: Stream, first: str, rest: Iterable[str], layout: Layout) -> Iterator[Entry]:
    """Empty lines are entries too, so that a pipe gets an answer for every line."""
    for line, text in stream.numbered_lines(first, rest):
        yield Entry(f"{stream.name}:{line}", text)


def read_fasttext(
    stream: Stream, first: str, rest: Iterable[str], layout: Layout
) -> Iterator[Entry]:
    for line, text in stream.numbered_lines(first, rest):
        labels = set(FASTTEXT_LABEL.findall(text)) if layout.labelled else set()
        if len(labels) > 1:
            raise several_labels(stream, line)
        if text or not layout.labelled:
            prose = FASTTEXT_LABEL.sub("", text).strip()
            yield Entry(f"{stream.name}:{line}", prose, "".join(labels))


def read_whole(stream: Stream, first: str, rest: Iterable[str], layout: Layout) -> Iterator[Entry]:
    text = ""
    for piece in chain([first], rest):
        if len(text := text + piece) > MAX_CHARACTERS:
            raise LimitError(f"{stream.name} has more than {MAX_CHARACTERS:,} characters")
    yield Entry(stream.name, text.strip())
