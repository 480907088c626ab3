"""What it is worth that the filter's own verdict was left standing.

Nothing, unless a wrong one might have been corrected. For a user who does correct, it keeps the
model in balance: trained on rescues alone, one went from catching 59% of spam to 41%.
"""

from spamnb.filter.judging import Verdict
from spamnb.store.roster import Origin

CORRECTION_SECONDS = 365 * 86_400  # for how long one correction shows that a user corrects
# Verdicts of spam below this hold most of the ham that is lost, and learning them loses more.
SURE_LOG_ODDS = 4.5


def is_checked(last_correction: float, now: float, model_is_new: bool) -> bool:
    """A new model that trains on its verdicts, with few corrections, ends up catching nothing."""
    return last_correction > now - CORRECTION_SECONDS and not model_is_new


def origin_of(verdict: Verdict, checked: bool) -> Origin:
    is_sure = verdict.label == "ham" or verdict.log_odds >= SURE_LOG_ODDS
    return Origin.UNCORRECTED if checked and is_sure else Origin.VERDICT
