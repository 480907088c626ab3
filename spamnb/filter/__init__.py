"""The one place that joins mail, text, bayes and store."""

from spamnb.filter.judging import Verdict
from spamnb.filter.spam_filter import SpamFilter
from spamnb.store.index import Label, Origin

__all__ = ["Label", "Origin", "SpamFilter", "Verdict"]
