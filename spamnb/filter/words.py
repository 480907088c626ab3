"""Messages as vectors of words, for the mixtures that sort them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags, vstack

from spamnb.mail.excerpt import Excerpt
from spamnb.text.vectorizer import Vectorizer

_BATCH_SIZE = 1000


@dataclass(frozen=True)
class Words:
    terms: NDArray[Any]  # (words,)
    counts: NDArray[Any]  # (words,) the messages that have each
    presence: Any  # (messages, words), sparse: 1 where the subject or the text has the word
    sizes: NDArray[Any]  # (messages,) distinct words, with those too rare for a column

    @classmethod
    def of(cls, excerpts: Iterable[Excerpt], fewest: int) -> Self:
        """The words that at least `fewest` of the messages have."""
        texts = ((each.subject + b" " + each.text).decode(errors="replace") for each in excerpts)
        vectorizer = Vectorizer(binary=True)
        blocks = [vectorizer.fit_transform([])]
        while some := list(islice(texts, _BATCH_SIZE)):
            blocks.append(vectorizer.partial_fit_transform(some))
        kept = np.flatnonzero(vectorizer.term_counts_ >= fewest)
        for block in blocks:
            block.resize(block.shape[0], len(vectorizer.vocabulary_))
        presence = vstack([block[:, kept] for block in blocks], format="csr")
        sizes = np.concatenate([np.diff(block.indptr) for block in blocks])
        terms, counts = vectorizer.get_feature_names_out(), vectorizer.term_counts_
        return cls(terms[kept], counts[kept], presence, sizes)


def row_shares(X: Any) -> Any:
    """Each row divided by its sum, so that a long message says no more than a short one."""
    return diags(1 / np.maximum(X @ np.ones(X.shape[1]), 1e-300)) @ X
