"""The starter model: counts of words that give a cautious verdict before anything is taught.

`corpora/starter.py` builds it. It reads only the subject and the text, because headers and markup
say more about one mailbox and one decade than about spam.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import weighted
from spamnb.bayes.counts import CountTable
from spamnb.bayes.rows import Rows
from spamnb.filter.reading import in_slots
from spamnb.text.hashing import CONTEXT

PATH = Path(__file__).with_name("starter.npy")
SLOTS = 1 << 18
# Chosen so that the default threshold loses under 1% of commercial ham in cross-validation.
SLOPE = 5.6


@dataclass(frozen=True)
class Starter:
    table: CountTable

    @staticmethod
    @cache
    def bundled() -> "Starter":
        return Starter(CountTable(np.load(PATH).astype(np.float32), np.zeros(2)))

    def log_odds(self, features: Rows) -> NDArray[Any]:
        text = text_only(features)
        return self.scale(text.sizes) * self.sums(text)

    def sums(self, text: Rows) -> NDArray[Any]:
        return weighted.log_ratios(self.table, in_slots(text, SLOTS))

    def scale(self, sizes: NDArray[Any]) -> NDArray[Any]:
        return SLOPE * weighted.scale(sizes)


def text_only(features: Rows) -> Rows:
    kept = (features.columns < CONTEXT).nonzero()[0]
    return Rows(kept.searchsorted(features.starts), features.columns[kept])
