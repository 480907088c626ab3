"""The spam filter's features: tokens and pairs of tokens, hashed for many documents at once.

A token is a run of letters and digits, or one mark of punctuation. No Python object is made for
one: the documents are joined into a buffer, and tokens are positions in it.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.text.folding import fold

# Counts made under another version are rebuilt from the ledger. Raise it with any change here.
VERSION = 3
HASH_BITS = 24
# Features of the title and body are below this, and those of the context are not.
CONTEXT = 1 << (HASH_BITS - 1)

TITLE, BODY, CONTEXT_PIECE, PIECES = 0, 1, 2, 3
_OPENING_BYTES = 300  # counting these again cut errors by 7%
_STEM_BYTES = 5  # stems cut errors on text messages by a tenth, and on mail by nothing
_DOCUMENTS_PER_BATCH = 48  # their arrays stay in the processor's cache

_IS_WORD = bytes(byte > 127 or chr(byte).isalnum() for byte in range(256))
_NO_DIGITS = bytes.maketrans(b"123456789", b"000000000")
# The context loses its punctuation, which swamps it, and its digits, which are mostly dates.
_CONTEXT_WORDS = bytes(_NO_DIGITS[byte] if _IS_WORD[byte] else 32 for byte in range(256))
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_FIRST_KEYS = np.arange(_DOCUMENTS_PER_BATCH + 1, dtype=np.uint32) << HASH_BITS
_ODD = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)


class Document(NamedTuple):
    """Three pieces of UTF-8. The context is what is known of the text, such as its header."""

    title: bytes
    body: bytes
    context: bytes


class Tokens(NamedTuple):
    buffer: bytes
    starts: NDArray[Any]  # (tokens,) positions in the buffer
    ends: NDArray[Any]  # (tokens,)
    pieces: NDArray[Any]  # (tokens,) TITLE, BODY or CONTEXT_PIECE
    documents: NDArray[Any]  # (tokens,)
    offsets: NDArray[Any]  # (tokens,) positions in the piece


def hash_features(documents: Sequence[Document], words_only: bool = False) -> Rows:
    """A row a document: its distinct features, sorted."""
    starts, columns = np.zeros(len(documents) + 1, np.intp), [np.zeros(0, np.uint32)]
    for start in range(0, len(documents), _DOCUMENTS_PER_BATCH):
        some = documents[start : start + _DOCUMENTS_PER_BATCH]
        tokens = tokenize(some)
        owners, features = token_features(tokens, tokens.documents)
        keys = owners << HASH_BITS | features
        if words_only:  # the tokens themselves come first among the features
            is_word = np.frombuffer(tokens.buffer.translate(_IS_WORD), bool)[tokens.starts]
            keys = keys[: len(is_word)][is_word & (tokens.pieces != CONTEXT_PIECE)]
        keys.sort()
        first = np.ones(len(keys), bool)
        np.not_equal(keys[1:], keys[:-1], out=first[1:])
        keys = keys.compress(first)
        edges = keys.searchsorted(_FIRST_KEYS[: len(some) + 1])
        starts[start : start + len(edges)] = starts[start] + edges
        columns.append(keys & ((1 << HASH_BITS) - 1))
    return Rows(starts, np.concatenate(columns))


def tokenize(documents: Sequence[Document]) -> Tokens:
    pieces = []
    for title, body, context in documents:
        pieces += [fold(title), fold(body), fold(context).translate(_CONTEXT_WORDS)]
    buffer = b" ".join([b"", *pieces, b" " * 8])
    in_word = np.frombuffer(buffer.translate(_IS_WORD), bool)
    is_visible = np.frombuffer(buffer, np.uint8) > 32
    is_boundary = ~(in_word[:-1] & in_word[1:])  # between each byte and the next
    starts = (is_boundary & is_visible[1:]).nonzero()[0] + 1
    ends = (is_boundary & is_visible[:-1]).nonzero()[0] + 1

    piece_starts = np.array([*accumulate([len(piece) + 1 for piece in pieces], initial=1)])
    firsts = starts.searchsorted(piece_starts)
    sizes = firsts[1:] - firsts[:-1]  # (pieces,) tokens in each
    owners, kinds = np.divmod(np.arange(len(pieces), dtype=np.uint32), PIECES)
    offsets = starts - piece_starts[:-1].repeat(sizes)
    return Tokens(buffer, starts, ends, kinds.repeat(sizes), owners.repeat(sizes), offsets)


def token_features(tokens: Tokens, token_owners: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Every occurrence of a feature: the owner of the token that it starts at, and its hash.

    `token_owners` has a number for each token, such as its document or its own position.
    """
    lengths = tokens.ends - tokens.starts
    words = _eight_bytes(tokens.buffer, tokens.starts) & _FIRST_BYTES.take(lengths, mode="clip")
    long = (lengths > 8).nonzero()[0]
    words[long] += _eight_bytes(tokens.buffer, tokens.ends[long] - 8) * _ODD[2]
    words = _scramble(words)

    in_text = tokens.pieces != CONTEXT_PIECE
    side = (tokens.pieces // CONTEXT_PIECE) * np.uint32(CONTEXT)  # (tokens,) CONTEXT or 0
    words += side >> 3
    pairs = words[:-1] * np.uint32(0x9E3779B1) + words[1:]
    paired = tokens.pieces[:-1] == tokens.pieces[1:]
    paired &= tokens.documents[:-1] == tokens.documents[1:]
    # The title and the opening words count again, apart: they are what a reader judges by.
    leading = (in_text & (tokens.offsets < _OPENING_BYTES)).nonzero()[0]
    stemmed = (in_text & (lengths >= _STEM_BYTES)).nonzero()[0]
    stems = _eight_bytes(tokens.buffer.translate(_NO_DIGITS), tokens.starts[stemmed])

    features = [
        _narrow(words) | side,
        (_narrow(pairs) | side[:-1])[paired],
        _narrow(words[leading] + tokens.pieces[leading] + 1),
        _narrow(_scramble(stems & _FIRST_BYTES[_STEM_BYTES]) + 3),
    ]
    owners = [token_owners, token_owners[:-1][paired], token_owners[leading], token_owners[stemmed]]
    return np.concatenate(owners), np.concatenate(features)


def _eight_bytes(buffer: bytes, positions: NDArray[Any]) -> NDArray[Any]:
    """The eight bytes from each position, as one number."""
    return np.ndarray(len(buffer) - 7, "<u8", buffer, strides=(1,))[positions]


def _scramble(numbers: NDArray[Any]) -> NDArray[Any]:
    """64 bits to 32, each of which depends on them all."""
    numbers = numbers * _ODD[0]
    numbers ^= numbers >> 32
    numbers *= _ODD[1]
    numbers >>= 32
    return numbers.astype(np.uint32)


def _narrow(hashes: NDArray[Any]) -> NDArray[Any]:
    """32 bits to a number below CONTEXT."""
    return hashes * np.uint32(0x85EBCA6B) >> (33 - HASH_BITS)
