"""Sketches: 128 bits of a document's title and body, from which near copies can be told.

This is one-bit MinHash (Li and König, WWW 2010). Two documents that share a fraction J of their
features agree in a fraction (1 + J) / 2 of their bits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.text.hashing import CONTEXT, HASH_BITS

BITS = 128
FEWEST_FEATURES = 8  # a text of a word or two is a copy of nothing: its sketch is all zeros

_PROBES = np.arange(BITS) * (CONTEXT // BITS)
_SALTS = np.arange(BITS, dtype=np.uint64) ** 3 * 0x9E3779B97F4A7C15


def sketch(features: Rows) -> NDArray[Any]:
    """(rows, 2) words. Each bit comes from the first feature at or after a fixed point."""
    floors = np.arange(len(features))[:, None] << HASH_BITS  # (rows, 1)
    keys = np.append(floors.repeat(features.sizes) | features.columns, 1 << 62)
    places = keys.searchsorted(floors + _PROBES)  # (rows, BITS)
    first, end = places[:, :1], keys.searchsorted(floors + CONTEXT)
    chosen = (keys[np.where(places < end, places, first)] - floors).astype(np.uint64)
    mixed = (chosen + _SALTS) * 0xD6E8FEB86659FD93
    bits = (mixed ^ mixed >> 32) * 0xC2B2AE3D27D4EB4F >> 63
    return np.packbits(bits.astype(bool) & (end - first >= FEWEST_FEATURES), axis=1).view("<u8")


def differences(sketches: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    """(sketches, others): the number of bits that differ, about 64 (1 - J)."""
    low = np.bitwise_count(sketches[:, :1] ^ others[:, 0].copy())
    low += np.bitwise_count(sketches[:, 1:] ^ others[:, 1].copy())
    low[~sketches.any(axis=1)] = BITS
    return low
