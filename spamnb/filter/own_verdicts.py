"""What it is worth that the filter's own verdict was left standing.

Nothing, unless a wrong one might have been corrected. For a user who does correct, it keeps the
model in balance: trained on rescues alone, one went from catching 59% of spam to 41%.
"""

from spamnb.store.index import Origin

CORRECTION_SECONDS = 365 * 86_400  # for how long one correction shows that a user corrects


def user_checks_verdicts(last_correction: float, now: float, model_is_new: bool) -> bool:
    """A new model that trains on its verdicts, with few corrections, ends up catching nothing."""
    return last_correction > now - CORRECTION_SECONDS and not model_is_new


def origin_of_verdict(checked: bool) -> Origin:
    return Origin.UNCORRECTED if checked else Origin.VERDICT
