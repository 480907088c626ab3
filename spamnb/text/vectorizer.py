"""Texts to sparse vectors of word counts, with a vocabulary that grows and can be pruned."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from spamnb.bayes.archive import State
from spamnb.bayes.counting import CountingNB, as_batch
from spamnb.bayes.counts import CountTable
from spamnb.bayes.estimator import Estimator
from spamnb.bayes.validation import non_negative, whole_number
from spamnb.bayes.vocabulary import check_vocabulary, vocabulary_of
from spamnb.errors import InputError
from spamnb.text.tokenizer import ngrams, tokenize

OUTPUTS = ("default", "pandas", "polars")


class TermMatrix(csr_matrix):  # type: ignore[misc]
    """A CSR matrix that tells a model whose terms its columns are: see `bayes.vocabulary`."""

    checksums: Sequence[int] | None = None

    def __getitem__(self, key: Any) -> Any:
        """A choice of rows, as a split into folds makes, has the same columns."""
        part = super().__getitem__(key)
        columns = key[-1] if isinstance(key, tuple) and len(key) > 1 else ...
        is_whole = columns is ... or (isinstance(columns, slice) and columns == slice(None))
        if is_whole and isinstance(part, TermMatrix) and part.shape[1] == self.shape[1]:
            part.checksums = self.checksums
        return part


class Vectorizer(Estimator):
    """A column for each term, in order of arrival: a term keeps its column as others are added.

    The terms are runs of `ngram_range[0]` to `ngram_range[1]` words. With `binary`, a term counts
    once a text.

    >>> vectorizer = Vectorizer()
    >>> vectorizer.fit_transform(["Win, win now"]).toarray()
    array([[2., 1.]])
    >>> vectorizer.partial_fit(["lunch now"]).vocabulary_
    {'win': 0, 'now': 1, 'lunch': 2}
    """

    vocabulary_: dict[str, int]  # each term's column, in the order of the columns
    _seen: CountTable  # how often each term was seen, as a table of one class
    _checksums: "array[int]"  # of the first n terms, from n = 0

    def __init__(self, *, ngram_range: tuple[int, int] = (1, 1), binary: bool = False):
        self.ngram_range = ngram_range
        self.binary = binary

    def fit(self, texts: Iterable[str], y: Any = None) -> Self:
        """Learn the vocabulary of these texts, and forget any other."""
        return self._become(self._unfitted().partial_fit(texts))

    def fit_transform(self, texts: Iterable[str], y: Any = None) -> Any:
        """`fit`, then `transform`, reading the texts once."""
        fresh = self._unfitted()
        vectors = fresh.partial_fit_transform(texts)
        return self._become(fresh)._as_output(vectors, texts)

    def partial_fit(self, texts: Iterable[str], y: Any = None) -> Self:
        """Add the terms of these texts to the vocabulary."""
        self._learn(texts)
        return self

    def partial_fit_transform(self, texts: Iterable[str]) -> Any:
        """`partial_fit`, then `transform`, reading the texts once."""
        return self._as_output(self._learn(texts), texts)

    def transform(self, texts: Iterable[str]) -> Any:
        """A (texts, terms) CSR matrix of counts. Terms outside the vocabulary are skipped."""
        self._check_fitted()
        return self._as_output(self._vectors(texts, learning=False), texts)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Give a "pandas" frame of sparse columns, a dense "polars" one, or the "default"."""
        if transform not in (None, *OUTPUTS):
            raise InputError(f"the outputs are {', '.join(OUTPUTS)}, not {transform!r}")
        if transform:
            self._sklearn_output_config = {"transform": transform}  # `clone` keeps this name
        return self

    def prune(
        self, *models: CountingNB, min_count: float = 1, max_features: int | None = None
    ) -> NDArray[Any]:
        """Drop terms from the vocabulary and from each of the models that were trained on it.

        A term stays if it was seen `min_count` times and is among the `max_features` commonest;
        of two as common, the older stays. Returns the former columns of the terms that stay.
        """
        self._check_fitted()
        counts = self.term_counts_
        stays = counts >= non_negative(min_count, "min_count")
        if max_features is not None:
            commonest_first = np.argsort(-counts, kind="stable")
            stays[commonest_first[whole_number(max_features, "max_features") :]] = False
        if not stays.any():
            raise InputError(f"no term was seen {min_count} times; give a lower min_count")
        for model in models:
            self._check_prunable(model)
        kept = stays.nonzero()[0]
        self._set_terms(compress(self.vocabulary_, stays.tolist()), counts[kept])
        for model in dict.fromkeys(models):
            model.keep_features(kept, vocabulary_of(self._vectors([], learning=False)))
        return kept

    @property
    def term_counts_(self) -> NDArray[Any]:
        """How often each term was seen while learning."""
        return self._seen.counts[:, 0]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The term of each column."""
        self._check_fitted()
        return np.array(list(self.vocabulary_), object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "vocabulary_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _learn(self, texts: Iterable[str]) -> TermMatrix:
        vectors = self._vectors(texts, learning=True)
        self._seen.grow(vectors.shape[1])
        self._seen.add(as_batch(vectors), np.ones((vectors.shape[0], 1)))
        return vectors

    def _as_output(self, vectors: TermMatrix, texts: Iterable[str]) -> Any:
        match getattr(self, "_sklearn_output_config", {}).get("transform"):
            case "pandas":
                import pandas

                # Of floats, pandas would fill the gaps with NaN.
                counts, terms = vectors.astype(np.int64), list(self.vocabulary_)
                index = texts.index if isinstance(texts, pandas.Series) else None
                return pandas.DataFrame.sparse.from_spmatrix(counts, index, terms)
            case "polars":
                import polars

                return polars.DataFrame(vectors.toarray(), list(self.vocabulary_), orient="row")
        return vectors

    def _vectors(self, texts: Iterable[str], learning: bool) -> TermMatrix:
        shortest = whole_number(self.ngram_range[0], "the start of ngram_range")
        longest = whole_number(self.ngram_range[1], "the end of ngram_range", least=shortest)
        tokens = tokenize(_checked(texts))
        if not self.__sklearn_is_fitted__():
            self._set_terms([], np.zeros(0))
        cells = []  # each is a text's number, then 32 bits of column
        for runs in ngrams(tokens, shortest, longest):
            pairs = np.left_shift(runs.texts, 32, dtype=np.int64)
            pairs |= self._columns(runs.terms, learning).take(runs.numbers)  # -1 stays -1
            cells.append(pairs)
        distinct, counts = np.unique(np.concatenate(cells), return_counts=True)
        known = slice(distinct.searchsorted(0), None)
        distinct, counts = distinct[known], counts[known]
        starts = distinct.searchsorted(np.arange(tokens.text_count + 1) << 32)
        values = np.ones(len(counts)) if self.binary else counts.astype(np.float64)
        shape = tokens.text_count, len(self.vocabulary_)
        vectors = TermMatrix((values, distinct.astype(np.int32), starts), shape)
        vectors.checksums = self._checksums
        return vectors

    def _columns(self, terms: list[str], learning: bool) -> NDArray[Any]:
        """The column of each of these distinct terms, or -1."""
        vocabulary = self.vocabulary_
        columns = np.fromiter(map(vocabulary.get, terms, repeat(-1)), np.int32, len(terms))
        if learning:
            new = columns < 0
            columns[new] = len(vocabulary) + np.arange(new.sum())
            added = list(compress(terms, new.tolist()))
            vocabulary.update(zip(added, columns[new].tolist(), strict=True))
            self._add_checksums(added)
        return columns

    def _add_checksums(self, terms: list[str]) -> None:
        """The checksum of n terms is the sum of each one's CRC times its place, modulo 2**64."""
        crcs = np.fromiter(map(crc32, map(str.encode, terms)), np.uint64, len(terms))
        places = np.arange(len(terms), dtype=np.uint64) + len(self._checksums)
        self._checksums.frombytes(((crcs * places).cumsum() + self._checksums[-1]).tobytes())

    def _check_prunable(self, model: object) -> None:
        if not isinstance(model, CountingNB) or not model.__sklearn_is_fitted__():
            raise InputError(
                f"prune takes fitted models of word counts, not {model!r}; "
                "give min_count and max_features by name"
            )
        if model.n_features_in_ > len(self.vocabulary_):
            raise InputError(
                f"{model!r} has {model.n_features_in_} features and the vocabulary only "
                f"{len(self.vocabulary_)}; prune a model in the same call as its vocabulary"
            )
        check_vocabulary(self._vectors([], learning=False), model._vocabulary)

    def _set_terms(self, terms: Iterable[str], counts: NDArray[Any]) -> None:
        self.vocabulary_ = {term: column for column, term in enumerate(terms)}
        self._seen = CountTable(counts.reshape(len(self.vocabulary_), 1))
        self._checksums = array("Q", [0])
        self._add_checksums(list(self.vocabulary_))

    def _learnt(self) -> State:
        return {"terms": list(self.vocabulary_), "counts": self.term_counts_}

    def _restore(self, state: State) -> None:
        self.ngram_range = self.ngram_range[0], self.ngram_range[1]  # JSON has no tuples
        self._set_terms(state["terms"], state["counts"])


def _checked(texts: Any) -> Iterator[str]:
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise InputError("a Vectorizer takes a list of texts, or one column of them")
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"text {number} is {type(text).__name__}, not str; "
                'decode bytes first, and give "" for a missing text'
            )
        yield text
