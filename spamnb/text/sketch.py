"""Sketches: 128 bits of a document's title and body, from which near copies can be told.

This is one-bit MinHash (Li and König, WWW 2010). Two documents that share a fraction J of their
features agree in a fraction (1 + J) / 2 of their bits.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.text.hashing import CONTEXT

BITS = 128
MIN_FEATURES = 8  # with fewer, a text has a sketch of zeros, which matches no other

_POINTS = np.arange(BITS + 1, dtype=np.uint32) * (CONTEXT // BITS)  # the last is where text ends
_SALTS = np.arange(BITS, dtype=np.uint64) ** 3 * 0x9E3779B97F4A7C15


def sketch(features: Rows) -> NDArray[Any]:
    """(rows, 2) words. Each bit comes from the first feature at or after a fixed point."""
    chosen = np.zeros((len(features), BITS), np.uint64)
    odd = np.zeros((len(features), 1), np.uint64)  # stays 0 for a row with too few features
    for row, (start, end) in enumerate(pairwise(features.starts.tolist())):
        columns = features.columns[start:end]
        places = columns.searchsorted(_POINTS)
        if (in_text := places[-1]) >= MIN_FEATURES:
            chosen[row] = columns[:in_text].take(places[:-1], mode="wrap")
            odd[row] = 0xD6E8FEB86659FD93
    mixed = (chosen + _SALTS) * odd
    bits = (mixed ^ mixed >> 32) * 0xC2B2AE3D27D4EB4F >= 1 << 63
    return np.packbits(bits, axis=1).view("<u8")


def differences(sketches: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    """(sketches, others): the number of bits that differ, about 64 (1 - J)."""
    low = np.bitwise_count(sketches[:, :1] ^ others[:, 0].copy())
    low += np.bitwise_count(sketches[:, 1:] ^ others[:, 1].copy())
    low[~sketches.any(axis=1)] = BITS
    return low
