"""`HashingVectorizer`: the spam filter's tokenizer, as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from spamnb.batching import batched
from spamnb.bayes.archive import State
from spamnb.bayes.estimator import Estimator
from spamnb.bayes.rows import in_slots
from spamnb.errors import InputError
from spamnb.text.documents import Text, TextExcerpt, several
from spamnb.text.hashing import HASH_BITS, VERSION, hash_features
from spamnb.text.vectorizer import TermMatrix

_BATCH_SIZE = 4800


class HashingVectorizer(Estimator):
    """Texts to sparse rows of 0 and 1. It keeps no vocabulary, so there is nothing to fit.

    The features are words, marks of punctuation, pairs of those, stems, and the opening words
    again; or with `words_only`, just the words. `n_features` is a power of two. With `max_bytes`,
    a longer text is read at its start, at its end, and in windows between.

    >>> HashingVectorizer(words_only=True).transform(["Win, win now"]).nnz
    2
    """

    def __init__(
        self, *, n_features: int = 2**21, words_only: bool = False, max_bytes: int | None = None
    ):
        self.n_features = n_features
        self.words_only = words_only
        self.max_bytes = max_bytes

    def fit(self, texts: Iterable[Text] | None = None, y: Any = None) -> Self:
        self._check_params()
        return self

    partial_fit = fit

    def fit_transform(self, texts: Iterable[Text], y: Any = None) -> Any:
        return self.transform(texts)

    def transform(self, texts: Iterable[Text]) -> Any:
        """A CSR matrix, (texts, n_features). A text may be a record, as for `TextClassifier`."""
        self._check_params()
        sizes, columns = [np.zeros(1, np.intp)], [np.zeros(0, np.int32)]
        for some in batched(several(texts), _BATCH_SIZE):
            documents = [TextExcerpt.of(text, self.max_bytes).document() for text in some]
            rows = in_slots(hash_features(documents, self.words_only), self.n_features)
            sizes.append(rows.sizes)
            columns.append(rows.columns.astype(np.int32))
        starts, indices = np.concatenate(sizes).cumsum(), np.concatenate(columns)
        ones = np.ones(len(indices), np.float32)
        matrix = TermMatrix((ones, indices, starts), (len(starts) - 1, self.n_features))
        matrix.sum_duplicates()  # of features that share a column
        matrix.data[:] = 1
        # With other parameters every column means something else, so no checksum may agree.
        first = 2 * self.n_features + bool(self.words_only)
        matrix.checksums = range(first, first + self.n_features + 1)
        return matrix

    def set_output(self, *, transform: str | None = None) -> Self:
        """A pipeline may ask for the default. Hashed columns are too many for a data frame."""
        if transform not in (None, "default"):
            raise InputError(f"hashed columns make no {transform} frame; use a Vectorizer")
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags, tags.requires_fit = TransformerTags(preserves_dtype=[]), False
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _check_params(self) -> None:
        if self.n_features not in [1 << bits for bits in range(1, HASH_BITS + 1)]:
            raise InputError(
                f"n_features must be a power of two up to 2**{HASH_BITS}, not {self.n_features!r}"
            )
        if self.max_bytes is not None and not self.max_bytes >= 100:
            raise InputError(f"max_bytes must be None, or 100 or more, not {self.max_bytes!r}")

    def _learnt(self) -> State:
        return {"version": VERSION}

    def _restore(self, state: State) -> None:
        if state["version"] != VERSION:
            raise InputError("it gave other columns in the version that saved it; train again")
