"""From log-odds to a verdict, with the safeguards that counts alone do not give."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.logspace import logistic
from spamnb.errors import ModelError
from spamnb.filter.reading import Reading
from spamnb.filter.scoring import Scorer
from spamnb.store.settings import Settings
from spamnb.text.hashing import Document, hash_features
from spamnb.text.sketch import differences, sketch

Label = Literal["spam", "ham", "unsure"]

NEAR_BITS = 26  # sketches this close share about 60% of their features
COPY_LOG_ODDS = 10.0  # what a near copy is worth before both classes are known: enough to decide
# 700 bytes let twice as much short, padded spam through. These leave about 0.3% of ham unsure.
PASSAGE_BYTES = 280
PADDED_BYTES = 1400  # a shorter text has no room for a disguise
PASSAGE_LOG_ODDS = 0.0
_CLEAR = 0.01  # how far past a threshold a safeguard puts a message


@dataclass(frozen=True, slots=True)
class Verdict:
    label: Label
    probability: float  # that the message is spam
    log_odds: float


class Judge:
    """Gives verdicts from one state of the model."""

    def __init__(self, scorer: Scorer, settings: Settings) -> None:
        self.scorer = scorer
        self.ham_edge, self.spam_edge = (
            math.log(probability / (1 - probability))
            for probability in (settings.ham_threshold, settings.spam_threshold)
        )
        entries = scorer.state.roster.entries
        # Counts that are sure of a message are at worst unsure of its near copies.
        knows_which = scorer.trust == 1 and settings.learner == "weighted"
        doubtful = entries["disputed"] if knows_which else entries["held"]
        self._watched = entries[(doubtful & entries["person"]).nonzero()[0]]

    def verdicts(self, reading: Reading) -> list[Verdict]:
        *_, (_, log_odds) = self.stages(reading)
        if not np.isfinite(log_odds).all():
            raise ModelError("the model's counts are damaged; run `spamnb rebuild`")
        return [
            Verdict(self._label(odds), probability, odds)
            for odds, probability in zip(
                log_odds.tolist(), logistic(log_odds).tolist(), strict=True
            )
        ]

    def stages(self, reading: Reading) -> Iterator[tuple[str, NDArray[Any]]]:
        """The log-odds after each consideration, with its name. The last ones stand."""
        not_ham, not_spam = self.ham_edge + _CLEAR, self.spam_edge - _CLEAR
        log_odds = self.scorer.log_odds(reading.features)
        yield "where any message starts", log_odds

        if not (self.scorer.trust or self.scorer.starter):
            log_odds = np.clip(log_odds, not_ham, not_spam)
            yield "ham and spam have not both been taught", log_odds

        log_odds = np.where(self._padded(reading, log_odds), not_ham, log_odds)
        yield "a passage of it reads as spam", log_odds

        like_ham, like_spam = self._near_copies(reading)
        push = 1.0 * like_spam - like_ham
        log_odds = log_odds + (1 - self.scorer.trust) * COPY_LOG_ODDS * push
        log_odds = np.where(like_spam, np.maximum(log_odds, not_ham), log_odds)
        log_odds = np.where(like_ham, np.minimum(log_odds, not_spam), log_odds)
        yield "it is nearly a copy of a message that a person labelled", log_odds

        unread = [not excerpt.whole for excerpt in reading.excerpts]
        log_odds = np.where(unread, np.maximum(log_odds, not_ham), log_odds)
        yield "it is past a limit, and was not read whole", log_odds

        as_ham, as_spam = self._labels_given(reading)
        log_odds = np.where(as_spam, np.maximum(log_odds, self.spam_edge + _CLEAR), log_odds)
        log_odds = np.where(as_ham, np.minimum(log_odds, self.ham_edge - _CLEAR), log_odds)
        yield "a person labelled this very message", log_odds

    def _label(self, log_odds: float) -> Label:
        if log_odds >= self.spam_edge:
            return "spam"
        return "ham" if log_odds <= self.ham_edge else "unsure"

    def _padded(self, reading: Reading, log_odds: NDArray[Any]) -> NDArray[Any]:
        """Which would be ham, but for a passage that is spam: innocent text may be a disguise."""
        owners, passages = [], []
        for index in (log_odds <= self.ham_edge).nonzero()[0].tolist():
            excerpt = reading.excerpts[index]
            if len(excerpt.text) >= PADDED_BYTES:
                texts = [excerpt.text[:PASSAGE_BYTES], excerpt.text[-PASSAGE_BYTES:]]
            elif len(excerpt.text) < PASSAGE_BYTES and excerpt.unseen:
                texts = [excerpt.unseen]  # a reader may see what we took for hidden
            else:
                continue
            owners += [index] * len(texts)
            passages += [Document(excerpt.subject, text, b"") for text in texts]
        padded = np.zeros(len(log_odds), bool)
        if passages:
            spammy = self.scorer.log_odds(hash_features(passages)) >= PASSAGE_LOG_ODDS
            padded[np.array(owners)[spammy]] = True
        return padded

    def _near_copies(self, reading: Reading) -> tuple[NDArray[Any], NDArray[Any]]:
        """Which are near copies of a person's ham, and which of their spam."""
        sketches = sketch(reading.features)
        near = np.zeros((2, len(sketches)), bool)
        for start in range(0, len(self._watched), 2048):
            watched = self._watched[start : start + 2048]
            mine, theirs = (differences(sketches, watched["sketch"]) <= NEAR_BITS).nonzero()
            near[watched["spam"][theirs].astype(np.intp), mine] = True
        return near[0], near[1]

    def _labels_given(self, reading: Reading) -> tuple[NDArray[Any], NDArray[Any]]:
        """Which a person labelled ham, and which spam."""
        roster = self.scorer.state.roster
        places, found = roster.find(reading.identities)
        entries = roster.entries[places[found]]
        given = np.zeros((2, len(found)), bool)
        given[entries["spam"].astype(np.intp), found.nonzero()[0]] = entries["person"]
        return given[0], given[1]
