"""The spam filter: the engine, with the features and the safeguards that mail needs."""

from spamnb.filter.judging import Verdict
from spamnb.filter.labels import Label
from spamnb.filter.spam_filter import SpamFilter
from spamnb.store.index import Origin

__all__ = ["Label", "Origin", "SpamFilter", "Verdict"]
