"""Blending the log-odds of the user's model, a site's model and the starter.

They are taken in that order. Each takes a share of what the ones before it left, and that share
grows smoothly with its smaller class. The starter always keeps some weight, and gives a second
opinion that can lower a verdict of spam to unsure.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.bayes.weighted import FOR_MAIL, STEP
from spamnb.filter import starter as starter_model
from spamnb.filter.scoring import SLOPE, Scorer
from spamnb.filter.starter import Starter, text_only
from spamnb.store.state import State
from spamnb.text.hashing import CONTEXT

HALF_SHARE = 20  # with this many messages of each class, a model and the starter share equally
# Against a site's model, an equal share takes this times the square root of the site's smaller
# class: 116 messages of each class against the site's 1,500.
HALF_SHARE_OVER_SITE = 3
MIN_STARTER_GAIN = 0.35  # it knows kinds of spam that even a large model has not seen

# The second opinion adds everyday mail of this total weight to both of a model's classes. At 10,
# as much spam was caught for a third more lost newsletters.
EVERYDAY_WEIGHT = 100
MAX_IN_PASSAGE = 10  # of features that were only ever seen together, this many count
SECOND_OPINION_GAIN = 3.0
SECOND_OPINION_OFFSET = 1.6  # the second opinion only has to confirm a trained model's verdict
_ALPHA = FOR_MAIL.alpha or 0.0


class Blend(NamedTuple):
    models: list[tuple[Scorer, float]]  # each with its share of the score; the user's is first
    starter: Starter | None
    starter_share: float

    @classmethod
    def of(cls, states: Sequence[State], use_starter: bool) -> Self:
        """`states` are the user's, and then the site's if there is one."""
        scorers = [*map(Scorer.of, states)]
        models, rest = [], 1.0
        for scorer, below in zip(scorers, [*scorers[1:], None], strict=True):
            trained_below = below.smaller_class if below else 0
            half = max(HALF_SHARE, HALF_SHARE_OVER_SITE * math.sqrt(trained_below))
            is_last = not (use_starter or trained_below)
            size = scorer.smaller_class
            share = 1.0 if is_last else size**2 / (size**2 + half**2)
            models.append((scorer, rest * share))
            rest *= 1 - share
        return cls(models, Starter.bundled() if use_starter else None, rest)

    @property
    def own(self) -> Scorer:
        return self.models[0][0]

    @property
    def starter_gain(self) -> float:
        return max(self.starter_share, MIN_STARTER_GAIN)

    @property
    def knows_both_classes(self) -> bool:
        return bool(self.starter) or any(scorer.smaller_class for scorer, _ in self.models)

    @property
    def strength(self) -> float:
        """How far trained models have taken over: from 0, to 1 for a large one."""
        return sum(share * scorer.strength for scorer, share in self.models)

    @property
    def lean(self) -> float:
        """The log-odds that make up for classes of different sizes."""
        return sum(share * scorer.offset for scorer, share in self.models if scorer.is_weighted)

    def log_ratios(self, features: Rows) -> NDArray[Any]:
        """(entries,): the log ratio of each feature's counts, times the models' strength."""
        total = np.zeros(len(features.columns), np.float32)
        for scorer, share in self.models:
            if share:
                ham, spam = (scorer.counts(features) + _ALPHA).T
                total += share * scorer.strength * np.log(spam / ham)
        return total

    def log_odds(self, features: Rows) -> NDArray[Any]:
        total = np.zeros(len(features))
        for scorer, share in self.models:
            if share:
                total += share * scorer.log_odds(features)
        if self.starter:
            total += self.starter_gain * self.starter.log_odds(text_only(features))
        return total

    def second_opinion(self, features: Rows, limits: NDArray[Any]) -> NDArray[Any]:
        """Log-odds by the starter, and by what the models know of words that everyday mail lacks.

        A model that has seen no receipts among its ham takes all their words for spam, as phishing
        uses them. Here such words count for little, however the model was trained. The models add
        at most `limits`, (rows,).
        """
        assert self.starter
        text = text_only(features)
        prior = _ALPHA + EVERYDAY_WEIGHT * self.starter.frequencies(text)  # (entries,)
        evidence = np.zeros(len(text))
        for scorer, share in self.models:
            if share:
                ham, spam = scorer.counts(text).T
                terms = np.log((spam + prior) / (ham + prior))
                evidence += share * text.sum(terms * _independence(text, ham, spam))
        evidence *= SECOND_OPINION_GAIN * SLOPE * FOR_MAIL.scale(text.sizes)
        offset = SECOND_OPINION_OFFSET * (1 - self.starter_share)
        return self.starter.log_odds(text) + np.minimum(evidence + offset, limits)

    def terms(self, features: Rows) -> NDArray[Any]:
        """(entries,): what each feature of one message adds to its log-odds."""
        terms = np.zeros(len(features.columns))
        for scorer, share in self.models:
            terms += share * scorer.terms(features)
        if self.starter:
            in_text = features.columns < CONTEXT
            scale = self.starter_gain * starter_model.scale(in_text.sum())
            terms += scale * in_text * self.starter.weights(features)
        return terms


def _independence(text: Rows, ham: NDArray[Any], spam: NDArray[Any]) -> NDArray[Any]:
    """(entries,): 1, or less for a feature that is one of many with the very same counts.

    Those come from one passage, which is one piece of evidence however long it is. It may be a
    footer that the user's server has begun to add, and that so far only marked spam has shown.
    """
    unique_to_spam = ((ham == 0) & (spam > 0)).nonzero()[0]
    rows = text.starts.searchsorted(unique_to_spam, "right")
    keys = rows << 32 | (spam[unique_to_spam] / STEP).astype(np.int64)
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    shares = np.ones(len(ham), np.float32)
    shares[unique_to_spam] = np.minimum(MAX_IN_PASSAGE / sizes, 1)[groups]
    return shares
