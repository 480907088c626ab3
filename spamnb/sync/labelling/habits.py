"""Estimating how closely the user checks the filter, and so what it means that mail stayed put."""

import math

from spamnb.bayes.logspace import logistic
from spamnb.filter import SpamFilter, Verdict
from spamnb.filter.own_verdicts import user_checks_verdicts
from spamnb.mail.verdict_headers import marked_as
from spamnb.sync.labelling.rules import MIN_MOVE_RATE, Habits
from spamnb.sync.state.messages import VERDICTS
from spamnb.sync.state.plan import DAY
from spamnb.sync.state.store import SyncStore

WINDOW_SECONDS = 90 * DAY
MAX_MOVE_RATE = 0.9  # everyone misses some spam


def estimate_habits(spam_filter: SpamFilter, store: SyncStore, now: int) -> Habits:
    """Estimate how closely the user checks the filter.

    The move rate is the number of recent unsure messages that are now in Junk, divided by the
    number of spam messages that their probabilities predict among them.
    """
    moved, expected_spam = 0, 1.0
    unsure, start = VERDICTS.index("unsure"), now - WINDOW_SECONDS
    for state in store.messages.values():
        if state.verdict_code == unsure and state.arrived >= start and not state.is_preexisting:
            moved += state.in_junk
            expected_spam += float(logistic(state.log_odds))
    rate, status = min(moved / expected_spam, MAX_MOVE_RATE), spam_filter.status()
    is_new = bool(status.spam_needed or status.ham_needed)
    checks = rate >= MIN_MOVE_RATE or user_checks_verdicts(store.plan.last_correction, now, is_new)
    return Habits(checks, rate, is_new)


def verdict_at_delivery(message: bytes) -> Verdict | None:
    """The verdict in the headers that spamnb added on delivery, if there are any.

    It is used for mail in Junk, where a fresh verdict may only repeat a label that IMAPSieve gave.
    A sender who forges it gains nothing, since mail in Junk is only ever learnt as spam.
    """
    if not (marked := marked_as(message)):
        return None
    label, probability = marked
    odds = max(probability, 1e-6) / max(1 - probability, 1e-6)  # the field has six digits
    return Verdict(VERDICTS[VERDICTS.index(label)], probability, math.log(odds))
