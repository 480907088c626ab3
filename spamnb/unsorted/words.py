"""Texts as vectors of the words that several of them share."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.text.hashing_vectorizer import HashingVectorizer

_VECTORIZER = HashingVectorizer(n_features=2**23, words_only=True)


@dataclass(frozen=True)
class Words:
    hashes: NDArray[Any]  # (words,) sorted
    counts: NDArray[Any]  # (words,) the texts that have each
    presence: Any  # (texts, words), sparse: 1 where the text has the word
    sizes: NDArray[Any]  # (texts,) distinct words, with those too rare for a column

    @classmethod
    def of(cls, texts: Iterable[str], min_texts: int) -> Self:
        matrix = _VECTORIZER.transform(texts)
        counts = np.bincount(matrix.indices)
        kept = np.flatnonzero(counts >= min_texts)
        return cls(kept, counts[kept], matrix[:, kept], np.diff(matrix.indptr))

    def columns_of(self, words: list[str]) -> list[list[int]]:
        """The columns that each of these words has. One in a script without spaces has several."""
        matrix = _VECTORIZER.transform(words)
        places = self.hashes.searchsorted(matrix.indices).clip(max=len(self.hashes) - 1)
        places[self.hashes[places] != matrix.indices] = -1
        found, spans = places.tolist(), pairwise(matrix.indptr.tolist())
        return [[place for place in found[start:end] if place >= 0] for start, end in spans]
