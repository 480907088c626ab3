"""What was judged in the last 30 days, and why."""

from spamnb.filter.history.entries import DayCounts, HistoryEntry, Order
from spamnb.filter.history.history import History

__all__ = ["DayCounts", "History", "HistoryEntry", "Order"]
