"""The starter model: what everyday mail and spam look like, whatever the user has trained on.

`corpora/starter.py` builds it. It reads only the subject and the text, because headers and markup
say more about one mailbox and one decade than about spam. Counts and topics in snapshots depend on
it, so a new starter needs a new `VERSION` in `text/hashing.py`.
"""

from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows, in_slots, select_entries
from spamnb.text.hashing import CONTEXT

TABLE_PATH, TOPICS_PATH = (Path(__file__).with_name(name) for name in ("starter.npy", "topics.npy"))
SLOTS = 1 << 19
WEIGHT, FREQUENCY, TOPIC_ROW = range(3)  # the table's columns
WEIGHT_UNIT, FREQUENCY_UNIT = 2.0**-10, 2.0**-15  # the table holds whole numbers of these
SHORT = 10  # features added to each length, so that a text of one or two words is not decisive
# Chosen so that, untrained, the default threshold loses under 1% of personal and of everyday mail.
OFFSET = 1.2
CLEARLY_WANTED = -2.6  # log-odds: nine in ten everyday messages are below this


class Starter(NamedTuple):
    table: NDArray[Any]  # (SLOTS, 3)
    topics: NDArray[Any]  # (common features, 128): their directions. Row 0 is for all the others

    @staticmethod
    @cache
    def bundled() -> "Starter":
        return Starter(*(np.asarray(np.load(path, "r")) for path in (TABLE_PATH, TOPICS_PATH)))

    def log_odds(self, text: Rows) -> NDArray[Any]:
        return scale(text.sizes) * text.sum(self.weights(text)) + OFFSET

    def weights(self, text: Rows) -> NDArray[Any]:
        """(entries,): each feature's weight, by logistic regression."""
        return self._column(text, WEIGHT) * WEIGHT_UNIT

    def frequencies(self, text: Rows) -> NDArray[Any]:
        """(entries,): the share of everyday mail that has each feature."""
        return self._column(text, FREQUENCY) * np.float32(FREQUENCY_UNIT)

    def topic_sketches(self, text: Rows) -> NDArray[Any]:
        """(rows, 2) words: 128 bits, in which texts of one kind, such as receipts, mostly agree.

        Each bit is the side of a random hyperplane (SimHash) in a latent semantic space.
        """
        rows = self._column(text, TOPIC_ROW)
        bits = np.zeros((len(text), self.topics.shape[1]), bool)
        for index, (start, end) in enumerate(pairwise(text.starts.tolist())):
            common = rows[start:end][rows[start:end] > 0]
            bits[index] = self.topics.take(common, axis=0).sum(axis=0, dtype=np.int32) > 0
        return np.packbits(bits, axis=1).view("<u8")

    def _column(self, text: Rows, column: int) -> NDArray[Any]:
        return self.table.ravel().take(in_slots(text, SLOTS).columns * 3 + column)


def scale(sizes: NDArray[Any]) -> NDArray[Any]:
    """What a feature's weight is worth in a text of this size."""
    return (sizes + SHORT) ** -0.5


def text_only(features: Rows) -> Rows:
    return select_entries(features, features.columns < CONTEXT)


def context_only(features: Rows) -> Rows:
    return select_entries(features, features.columns >= CONTEXT)
