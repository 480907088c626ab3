"""How large a network and its data may be. At each limit the work fits in 1 GB."""

from spamnb.errors import LimitError

BIF_CHARACTERS = 30_000_000  # a probability at full precision takes about 21
BIF_MASKED = 500_000  # quoted names and comments
VARIABLES = 5_000
STATES = 1_000  # of one variable
PARENTS = 20  # of one variable
PROBABILITIES = 1_000_000  # in all the tables of a network
VALUES = 20_000_000  # rows times variables, in a table of data
EXACT_CELLS = 25_000_000  # in all the buckets of one row's exact inference
JOINT_VARIABLES = 20  # in one joint query
DRAWN = 20_000  # boxes, and bends of edges, in a picture

LEARNT_STATES = 100  # distinct values in a column; more suggests measurements or identifiers
SEARCHED_VARIABLES = 500
INDICATORS = 100_000_000  # distinct rows times states, when edges are learnt


def check(amount: int, limit: int, what: str, remedy: str) -> None:
    """Refuse an amount that is past its limit."""
    if amount > limit:
        raise LimitError(f"{amount:,} {what}, and the limit is {limit:,}: {remedy}")
