"""From features to log-odds, by one stored model's learner."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import likelihoods, weighted
from spamnb.bayes.rows import Rows, in_slots
from spamnb.store.index import Origin
from spamnb.store.snapshot import State

# The calibration is fixed. One fitted to taught messages turns upside down when people teach
# only the mistakes, and the best slope lay between 2.0 and 3.4 on every stream.
SLOPE = 3.4
# Scores lean to the larger class. With 30 spam to a ham, 0.2 lost 4.8% of ham, and 0.5 lost 1.1%.
LEAN_TO_HAM, LEAN_TO_SPAM = 0.25, 0.5
# Most lost ham is lost early, so a young model's log-odds start from a share of their full size.
YOUNG_SHARE, YOUNG_MESSAGES = 0.8, 150
ENOUGH = 40  # messages of each class, from the user, for a model to be no longer new
# The program's labels agree with each other, right or wrong, so they make the counts too sure.
GUESSED_DOUBT = 0.7  # at 0, inferred labels doubled or tripled the ham that ten seeds a class lose
UNCORRECTED_SHARE = 0.5  # of a message, towards a model's size. At 1, more ham was lost
CLASSIC_ALPHA = 0.02
CLASSIC_CLASS_WEIGHT = 40  # about what the weighted learner gives a class of a thousand messages


class Scorer(NamedTuple):
    """Log-odds are `scale(sizes) * sums(features) + offset`."""

    state: State
    fewest: int  # the user's messages in the smaller class
    gain: float
    offset: float

    @classmethod
    def of(cls, state: State) -> "Scorer":
        index = state.index
        ham, spam = index.taught()
        if (uncorrected := index.entries["origin"] == Origin.UNCORRECTED).any():
            more_ham, more_spam = index.count(uncorrected & index.entries["held"])
            ham += int(UNCORRECTED_SHARE * more_ham)
            spam += int(UNCORRECTED_SHARE * more_spam)
        fewest = min(ham, spam)
        gain, odds = _caution(state, fewest), math.log((spam + 1) / (ham + 1))
        if state.settings.learner != "weighted":
            offset = 0.0 if state.settings.learner == "complement" else odds
        else:
            gain *= SLOPE * (fewest + YOUNG_SHARE * YOUNG_MESSAGES) / (fewest + YOUNG_MESSAGES)
            offset = -odds * (LEAN_TO_SPAM if odds > 0 else LEAN_TO_HAM)
        return cls(state, fewest, gain, gain * offset)

    @property
    def is_sure_of_copies(self) -> bool:
        """Whether near copies of a message that the counts are sure of get its label, or none."""
        return self.fewest >= ENOUGH and self.state.settings.learner == "weighted"

    def log_odds(self, features: Rows) -> NDArray[Any]:
        return self.scale(features.sizes) * self.sums(features) + self.offset

    def sums(self, features: Rows) -> NDArray[Any]:
        table, learner = self.state.table, self.state.settings.learner
        rows = in_slots(features, table.features)
        if learner == "weighted":
            return weighted.log_ratios(table, rows)
        ham, spam = getattr(likelihoods, learner)(table, rows, CLASSIC_ALPHA).T
        return spam - ham

    def scale(self, sizes: NDArray[Any]) -> NDArray[Any]:
        is_weighted = self.state.settings.learner == "weighted"
        return self.gain * (weighted.scale(sizes) if is_weighted else np.ones(len(sizes)))

    def counts(self, features: Rows) -> NDArray[Any]:
        """(entries, 2): each feature's counts, on the weighted learner's scale."""
        table = self.state.table
        counts = in_slots(features, table.features).gather(table.counts)
        if self.state.settings.learner != "weighted":
            counts *= CLASSIC_CLASS_WEIGHT / np.maximum(table.class_weights, CLASSIC_CLASS_WEIGHT)
        return counts


def _caution(state: State, fewest: int) -> float:
    """1, less a part for the share of spam's weight that only the program vouches for."""
    entries = state.index.entries
    guessed = entries["spam"] & (entries["origin"] == Origin.INFERRED)
    if not (weight := float(entries["weight"] @ guessed)):
        return 1.0
    youth = YOUNG_MESSAGES / (YOUNG_MESSAGES + fewest)
    return 1 - GUESSED_DOUBT * youth * weight / float(entries["weight"] @ entries["spam"])
