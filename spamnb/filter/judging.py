"""From log-odds to a verdict, with the safeguards that counts alone do not give."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from spamnb.bayes.logspace import logistic
from spamnb.filter.blend import Blend
from spamnb.filter.findings import Examiner, Findings, VerdictLabel
from spamnb.filter.reading import Reading
from spamnb.filter.senders import Standing
from spamnb.store.settings import Settings

COPY_LOG_ODDS = 10.0  # what a near copy is moved towards in a new model: enough to decide
# Sender checks are scaled by the starter's share of the score, but by no less than this. A trained
# model has already learnt much of what they show.
MIN_SENDER_SHARE = 0.6
KNOWN_LOG_ODDS = -3.0  # of a known sender, whose mail is never junked in any case
RULE_LOG_ODDS = 10.0  # of an allowed or blocked sender
_THRESHOLD_MARGIN = 0.01  # how far past a threshold a safeguard puts a message


@dataclass(frozen=True, slots=True)
class Verdict:
    label: VerdictLabel
    probability: float  # that the message is spam
    log_odds: float


class Stage(NamedTuple):
    """One consideration, and the log-odds after it."""

    reason: str
    log_odds: float
    kind: str = "rule"  # or "sender"


class Judge:
    """Gives verdicts from one state of the models. An *edge* is a threshold in log-odds."""

    def __init__(self, blend: Blend, settings: Settings) -> None:
        self.blend, self.settings = blend, settings
        self.ham_edge, self.spam_edge = _threshold_log_odds(settings)
        self.examiner = Examiner(blend, self.ham_edge, self.spam_edge)

    def verdicts(self, reading: Reading) -> list[Verdict]:
        return self.verdicts_of(self.examiner.findings(reading))

    def verdicts_of(self, found: list[Findings]) -> list[Verdict]:
        final = [[*self.stages(findings)][-1].log_odds for findings in found]
        return list(map(Verdict, map(self.label_of, final), logistic(final).tolist(), final))

    def stages(self, found: Findings) -> Iterator[Stage]:
        """Apply each safeguard in turn to the blend's log-odds. The last stage gives the verdict.

        `not_ham` and `not_spam` are the lowest and the highest log-odds that are still unsure.
        """
        not_ham, not_spam = self.ham_edge + _THRESHOLD_MARGIN, self.spam_edge - _THRESHOLD_MARGIN
        log_odds = found.log_odds
        yield Stage("the starting score of every message", log_odds)

        share = max(self.blend.starter_share, MIN_SENDER_SHARE)
        for check in found.checks:
            log_odds = _shifted(log_odds, share * check.log_odds, not_ham)
            yield Stage(check.reason, log_odds, "sender")

        if not self.blend.knows_both_classes:
            log_odds = min(max(log_odds, not_ham), not_spam)
            yield Stage("ham and spam have not both been learnt", log_odds)
        elif found.padded:
            log_odds = max(log_odds, not_ham)
            yield Stage("a passage of it reads as spam", log_odds)

        if found.second_opinion < log_odds and found.overruled:
            yield Stage("it resembles everyday mail, but you mark such mail as spam", log_odds)
        elif found.second_opinion < log_odds:
            log_odds = min(log_odds, max(found.second_opinion, not_ham))
            yield Stage("it resembles everyday mail that people want", log_odds)

        if found.like_ham != found.like_spam:
            sign = 1 if found.like_spam else -1
            log_odds += sign * found.copy_strength * max(COPY_LOG_ODDS - sign * log_odds, 0)
        if found.like_ham or found.like_spam:
            log_odds = max(log_odds, not_ham) if found.like_spam else log_odds
            log_odds = min(log_odds, not_spam) if found.like_ham else log_odds
            yield Stage("it is nearly a copy of a message that a person labelled", log_odds)

        if not found.whole:
            log_odds = max(log_odds, not_ham)
            yield Stage("it is past a limit, and was not read whole", log_odds)

        if found.standing == Standing.BLOCKED:
            log_odds = max(log_odds, self.spam_edge + _THRESHOLD_MARGIN)
        elif found.standing in (Standing.WANTED, Standing.IMPERSONATED):
            log_odds = min(_shifted(log_odds, KNOWN_LOG_ODDS, not_ham), not_spam)
        if found.standing != Standing.UNKNOWN:
            yield Stage(found.standing.value, log_odds, "sender")

        if found.rule and found.rule_is_void:
            yield Stage(f"{found.rule.reason}, but this message is forged", log_odds, "sender")
        elif found.rule:
            if found.rule.action == "block":
                log_odds = max(log_odds, RULE_LOG_ODDS, self.spam_edge + _THRESHOLD_MARGIN)
            else:
                log_odds = min(log_odds, -RULE_LOG_ODDS, self.ham_edge - _THRESHOLD_MARGIN)
            yield Stage(found.rule.reason, log_odds, "sender")

        if found.persons_label == "spam":
            yield Stage(
                "a person labelled this very message",
                max(log_odds, self.spam_edge + _THRESHOLD_MARGIN),
            )
        elif found.persons_label == "ham":
            yield Stage(
                "a person labelled this very message",
                min(log_odds, self.ham_edge - _THRESHOLD_MARGIN),
            )

    def label_of(self, log_odds: float) -> VerdictLabel:
        if log_odds >= self.spam_edge:
            return "spam"
        return "ham" if log_odds <= self.ham_edge else "unsure"


def _shifted(log_odds: float, shift: float, floor: float) -> float:
    """Add a shift. One towards ham stops at `floor`, so that a sender alone never makes ham."""
    return max(log_odds + shift, min(log_odds, floor))


def _threshold_log_odds(settings: Settings) -> list[float]:
    """The ham and spam thresholds, as log-odds."""
    return [math.log(p / (1 - p)) for p in (settings.ham_threshold, settings.spam_threshold)]
