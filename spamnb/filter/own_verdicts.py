"""Whether to train on the filter's own verdicts when the user leaves them uncorrected.

They carry no information unless the user would have corrected a wrong one. For a user who does
correct, they keep the classes in balance: one model that was trained on rescued ham alone went from
catching 59% of spam to 41%.
"""

from spamnb.filter.labels import Label
from spamnb.filter.scoring import is_new
from spamnb.store.index import Origin
from spamnb.store.state import State

_VERDICT_ORIGINS = (Origin.VERDICT, Origin.KEPT, Origin.UNCORRECTED)
CORRECTION_SECONDS = 365 * 86_400  # for how long one correction shows that a user corrects


def corrects_filter(state: State, old: Label | None, new: Label) -> bool:
    """Whether a person's mark on a message, whose label was `old`, corrects the filter.

    An unsure verdict is never stored. So in a model that stores its verdicts, a mark on a message
    that it lacks counts too. Otherwise a user who marks only unsure spam would teach it no ham.
    """
    if old:
        return old.spam != new.spam and old.origin in _VERDICT_ORIGINS
    origins = state.index.entries["origin"]
    stores_verdicts = any((origins == origin).any() for origin in _VERDICT_ORIGINS)
    return stores_verdicts and not is_new(state)


def user_checks_verdicts(last_correction: float, now: float, model_is_new: bool) -> bool:
    """Whether the user has corrected the filter lately, and the model is no longer new.

    A new model that trains on its own verdicts, with few corrections, ends up catching nothing.
    """
    return last_correction > now - CORRECTION_SECONDS and not model_is_new


def origin_of_verdict(checked: bool, is_kept: bool = False) -> Origin:
    """`is_kept`: it is ham that the user has read and kept, which makes its sender known."""
    return Origin.UNCORRECTED if checked else Origin.KEPT if is_kept else Origin.VERDICT
