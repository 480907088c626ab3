"""From features to log-odds: the learner's, blended with the starter's while it knows little."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import likelihoods, weighted
from spamnb.bayes.rows import Rows
from spamnb.filter.reading import in_slots
from spamnb.filter.starter import Starter
from spamnb.store.snapshot import State

# The calibration is fixed. One fitted to taught messages turns upside down when people teach
# only the mistakes, and the best slope lay between 2.0 and 3.4 on every stream.
SLOPE = 3.1
# Scores lean to the larger class. With 30 spam to a ham, 0.2 lost 4.8% of ham, and 0.5 lost 1.1%.
LEAN_TO_HAM, LEAN_TO_SPAM = 0.25, 0.5
# Most lost ham is lost early, so a young model's log-odds start from a share of their full size.
YOUNG_SHARE, YOUNG_MESSAGES = 0.8, 150
ENOUGH = 40  # messages of each class, from a person, for the starter to have given way
# The program's labels agree with each other, right or wrong, so they make the counts too sure.
GUESSED_DOUBT = 0.7  # at 0, inferred labels doubled or tripled the ham that ten seeds a class lose
CLASSIC_ALPHA = 0.02


@dataclass(frozen=True)
class Scorer:
    """Log-odds are `scale(sizes) * sums(features) + offset`, plus the starter's share."""

    state: State
    trust: float  # 0 while a class is missing, and 1 once both are well known
    gain: float
    offset: float
    starter: Starter | None

    @classmethod
    def of(cls, state: State, use_starter: bool) -> "Scorer":
        ham, spam = state.roster.taught()
        trust = min(1.0, min(ham, spam) / ENOUGH)
        starter = Starter.bundled() if use_starter and trust < 1 else None
        gain = min(trust if starter else 1.0, _caution(state))
        odds = math.log((spam + 1) / (ham + 1))
        if state.settings.learner != "weighted":
            offset = 0.0 if state.settings.learner == "complement" else odds
        else:
            fewest = min(ham, spam)
            gain *= SLOPE * (fewest + YOUNG_SHARE * YOUNG_MESSAGES) / (fewest + YOUNG_MESSAGES)
            offset = -odds * (LEAN_TO_SPAM if odds > 0 else LEAN_TO_HAM)
        return cls(state, trust, gain, gain * offset, starter)

    def log_odds(self, features: Rows) -> NDArray[Any]:
        log_odds = self.scale(features.sizes) * self.sums(features) + self.offset
        if self.starter:
            log_odds += (1 - self.trust) * self.starter.log_odds(features)
        return log_odds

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


def _caution(state: State) -> float:
    """1, less a part for the share of spam's weight that only the program vouches for."""
    entries = state.roster.entries
    guessed = entries["spam"] & ~entries["person"]
    if not (weight := float(entries["weight"] @ guessed)):
        return 1.0
    youth = YOUNG_MESSAGES / (YOUNG_MESSAGES + min(state.roster.taught()))
    return 1 - GUESSED_DOUBT * youth * weight / float(entries["weight"] @ entries["spam"])
