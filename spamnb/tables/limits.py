"""How large a table may be, beyond what `text.delimited` allows any file. Each fits in 1 GB."""

from spamnb.errors import LimitError

CELLS = 40_000_000
CLASSES = 1_000
TEXTS = 2_000_000  # distinct cells of text, in the columns that are used
TERMS = 2_000_000  # categories and words that a model knows
COUNTS = 20_000_000  # numbers that it keeps: one for each term and class

LEAVE_OUT = "leave out a column with --kind NAME=ignore"


def check(amount: int, limit: int, what: str, remedy: str) -> None:
    """Refuse an amount over its limit. The error omits it, since counting may stop early."""
    if amount > limit:
        raise LimitError(f"there are more than {limit:,} {what}; {remedy}")
