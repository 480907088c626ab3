"""Which of the user's labelled messages a new one resembles: as a near copy, or in its kind."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.filter.labels import spam_among
from spamnb.filter.starter import CLEARLY_WANTED, Starter, text_only
from spamnb.store.index import MessageIndex
from spamnb.text.sketch import BITS, differences

NEAR_BITS = 26  # sketches this close share about 60% of their features
# Topic sketches this close are of one kind of mail. Ten marked messages then cover four fifths of
# their kind.
KIND_BITS = 30
MIN_MARKS_ON_KIND = 4
MAX_SPAM_COMPARED = 5000  # the newest; this bounds the time of a verdict
_BATCH_SIZE = 2048


def topics_of(features: Rows) -> tuple[NDArray[Any], NDArray[Any]]:
    """The index's `topic` and `everyday` for each row."""
    starter, text = Starter.bundled(), text_only(features)
    return starter.topic_sketches(text), starter.log_odds(text) <= CLEARLY_WANTED


class SimilarityIndex:
    """Finds near copies and messages of the same topic among those that the user labelled."""

    def __init__(self, index: MessageIndex, compare_all: bool) -> None:
        """Unless `compare_all`, only messages with a low margin are candidates for near copies.

        The others need no such help: where the counts are sure of a message, its near copies are at
        worst unsure.
        """
        self._index = index
        self._by_user = index.by_user()
        candidates = index.entries["has_excerpt" if compare_all else "low_margin"]
        self._candidates = index.take((candidates & self._by_user).nonzero()[0])

    def near_copies(self, sketches: NDArray[Any]) -> NDArray[Any]:
        """(2, messages): which are near copies of the user's ham, and which of their spam."""
        near = np.zeros((2, len(sketches)), bool)
        for start in range(0, len(self._candidates), _BATCH_SIZE):
            candidates = self._candidates[start : start + _BATCH_SIZE]
            mine, theirs = (differences(sketches, candidates["sketch"]) <= NEAR_BITS).nonzero()
            if len(mine):
                near[spam_among(candidates)[theirs].astype(np.intp), mine] = True
        return near

    def copies_of_spam(self, sketches: NDArray[Any]) -> NDArray[Any]:
        """(messages,): which are near copies of any of the user's spam, whatever its margin."""
        return differences(sketches, self._spam["sketch"]).min(axis=1, initial=BITS) <= NEAR_BITS

    def of_unwanted_kind(self, topics: NDArray[Any]) -> NDArray[Any]:
        """(messages,): which are of a kind that the user marks even when it looks legitimate.

        Marks on phishing that poses as a parcel notice say nothing of real notices, and most of
        that phishing does not pass for everyday mail. Most of an unwanted newsletter does.
        """
        same_kind = differences(topics, self._spam["topic"]) <= KIND_BITS  # (messages, spam)
        legitimate = (same_kind & self._spam["everyday"]).sum(axis=1)
        return (legitimate >= MIN_MARKS_ON_KIND) & (2 * legitimate > same_kind.sum(axis=1))

    @cached_property
    def _spam(self) -> NDArray[Any]:
        entries = self._index.entries
        places = (spam_among(entries) & entries["has_excerpt"] & self._by_user).nonzero()[0]
        if len(places) > MAX_SPAM_COMPARED:
            by_age = entries["as_of"][places].argpartition(-MAX_SPAM_COMPARED)
            places = places[by_age[-MAX_SPAM_COMPARED:]]
        return self._index.take(places)
