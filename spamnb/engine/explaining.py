"""Dividing a score among the words of a document."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.text.folding import fold
from spamnb.text.hashing import Document, token_features, tokenize


def by_piece(document: Document, features: Rows, terms: NDArray[Any]) -> NDArray[Any]:
    """What each of the document's `pieces` adds to a score, from what each feature adds.

    A feature counts once however often it occurs, so its occurrences share its term.
    """
    tokens = tokenize([document])
    owners, hashes = token_features(tokens, np.arange(len(tokens.starts)))
    which = features.columns.searchsorted(hashes)  # (occurrences,)
    shares = terms[which] / np.bincount(which)[which]
    ends = np.cumsum([len(fold(piece)) + 1 for part in pieces(document) for piece in part])
    return np.bincount(ends.searchsorted(tokens.starts - 1, "right")[owners], shares, len(ends))


def pieces(document: Document) -> Sequence[list[bytes]]:
    """The words of the title, the words of the body, and the lines of the context."""
    return document.title.split(b" "), document.body.split(b" "), document.context.split(b"\n")


def readable(words: list[bytes]) -> Iterator[str]:
    """Each word as it was written, less its case and the punctuation around it."""
    for word in words:
        text = word.decode(errors="replace").lower()
        yield text.strip(".,;:!?()[]\"'") or text
