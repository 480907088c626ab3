"""From features to log-odds, by one stored model's learner."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.learners import ClassicLearner, feature_terms
from spamnb.bayes.rows import Rows
from spamnb.filter.labels import HAM, SPAM, spam_among
from spamnb.store.index import Origin
from spamnb.store.state import State

# The calibration is fixed. One fitted to learnt messages turns upside down when people train on
# only the mistakes, and the best slope lay between 2.0 and 3.4 on every stream.
SLOPE = 3.4
# Scores are biased towards the larger class. These shares of the log ratio of the class sizes are
# subtracted, when ham or when spam is larger. With 30 spam to each ham, a share of 0.2 lost 4.8% of
# the ham, and 0.5 lost 1.1%.
LEAN_TO_HAM, LEAN_TO_SPAM = 0.25, 0.5
# Most lost ham is lost early, so a young model's log-odds start from a share of their full size.
YOUNG_SHARE, YOUNG_MESSAGES = 0.8, 150
MIN_TRAINED = 40  # a model is new until the user has labelled this many of each class
# Inferred labels agree with each other, right or wrong, so they make the counts too sure.
# With no discount, inferred labels doubled or tripled the ham that is lost after training on ten
# messages of each class.
INFERRED_DISCOUNT = 0.7
# What an uncorrected verdict adds to its class's size. At 1, more ham was lost.
UNCORRECTED_SHARE = 0.5
CLASSIC_CLASS_WEIGHT = 40  # about what the weighted learner gives a class of a thousand messages


class Scorer(NamedTuple):
    """Log-odds are `gain` times the difference of the learner's two scores, plus `offset`."""

    state: State
    smaller_class: int  # how many messages the user has labelled in the smaller class
    gain: float
    offset: float

    @classmethod
    def of(cls, state: State) -> "Scorer":
        index = state.index
        ham, spam = index.trained()
        if (uncorrected := index.entries["origin"] == Origin.UNCORRECTED).any():
            more_ham, more_spam = index.count(uncorrected & index.entries["has_excerpt"])
            ham += int(UNCORRECTED_SHARE * more_ham)
            spam += int(UNCORRECTED_SHARE * more_spam)
        smaller_class = min(ham, spam)
        gain = _inferred_label_discount(state, smaller_class)
        odds = math.log((spam + 1) / (ham + 1))
        if isinstance(learner := state.settings.algorithm, ClassicLearner):
            offset = odds if learner.has_prior else 0.0
        else:
            with_head_start = smaller_class + YOUNG_SHARE * YOUNG_MESSAGES
            gain *= SLOPE * with_head_start / (smaller_class + YOUNG_MESSAGES)
            offset = -odds * (LEAN_TO_SPAM if odds > 0 else LEAN_TO_HAM)
        return cls(state, smaller_class, gain, gain * offset)

    @property
    def is_weighted(self) -> bool:
        return not isinstance(self.state.settings.algorithm, ClassicLearner)

    @property
    def strength(self) -> float:
        """The share of their full size that its log-odds have reached."""
        return self.gain / SLOPE if self.is_weighted else self.gain

    @property
    def is_sure_of_copies(self) -> bool:
        """Whether the counts can be relied on not to give a near copy the opposite label."""
        return self.smaller_class >= MIN_TRAINED and self.is_weighted

    def log_odds(self, features: Rows) -> NDArray[Any]:
        return self.gain * self.evidence(features) + self.offset

    def evidence(self, features: Rows) -> NDArray[Any]:
        """Log-odds before calibration."""
        learner = self.state.settings.algorithm
        sums, sizes = learner.sums(self.state.table, self.state.locate(features))
        return learner.scale(sizes) * (sums[:, SPAM] - sums[:, HAM])

    def terms(self, features: Rows) -> NDArray[Any]:
        """(entries,): what each feature of one message adds to its log-odds."""
        state = self.state
        terms = feature_terms(state.settings.algorithm, state.table, state.locate(features))
        return self.gain * (terms[:, SPAM] - terms[:, HAM])

    def counts(self, features: Rows) -> NDArray[Any]:
        """(entries, 2): each feature's counts, on the weighted learner's scale."""
        table = self.state.table
        counts = self.state.locate(features).gather(table.counts)
        if not self.is_weighted:
            counts *= CLASSIC_CLASS_WEIGHT / np.maximum(table.class_weights, CLASSIC_CLASS_WEIGHT)
        return counts


def is_new(state: State) -> bool:
    """Whether the user has labelled too few messages of some class for the model to lead."""
    return min(state.index.trained()) < MIN_TRAINED


def _inferred_label_discount(state: State, smaller_class: int) -> float:
    """A factor of up to 1 on the log-odds. It falls as more of spam's weight is inferred."""
    entries = state.index.entries
    guessed = spam_among(entries) & (entries["origin"] == Origin.INFERRED)
    if not (weight := float(entries["weight"] @ guessed)):
        return 1.0
    youth = YOUNG_MESSAGES / (YOUNG_MESSAGES + smaller_class)
    return 1 - INFERRED_DISCOUNT * youth * weight / float(entries["weight"] @ spam_among(entries))
