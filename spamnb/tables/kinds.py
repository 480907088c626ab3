"""Inferring a column's kind from its name and values, without looking at the labels."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.columns import distinct
from spamnb.text.tokenizer import tokenize

KINDS = ("categorical", "gaussian", "binned", "text", "ignore")

MAX_CODES = 10  # a column with up to this many distinct whole numbers is categorical
MIN_ROWS = 20  # with fewer, a lack of repeats does not suggest an identifier
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid|key|index|\w*name))$|[a-z](?:Id|ID)$")


def infer_kind(name: Any, column: NDArray[Any]) -> str:
    """One of categorical, gaussian and text; or identifier or empty, which are left out.

    >>> infer_kind("deck", np.array([1, 2, 2, 1])), infer_kind("fare", np.array([7.25, 71.3]))
    ('categorical', 'gaussian')
    """
    values, filled = _present(column)
    if not len(values):
        return "empty"
    unrepeated = len(values) > filled / 2
    if unrepeated and _ID_NAME.search(str(name)):
        return "identifier"
    numbers = _numbers_among(values)
    non_numbers = len(values) - len(numbers)
    # A numeric column with a few typos stays numeric, so that the typos are reported.
    if not non_numbers or (len(numbers) > MAX_CODES and non_numbers <= max(1, len(values) // 20)):
        if len(numbers) <= MAX_CODES and not unrepeated and _are_whole(numbers):
            return "categorical"
        is_serial = isinstance(name, str) and len(values) == filled and _is_serial(numbers)
        return "identifier" if is_serial else "gaussian"
    if (unrepeated or len(values) > 100) and _is_prose(values):
        return "text"
    return "identifier" if unrepeated and filled >= MIN_ROWS else "categorical"


def as_number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _present(column: NDArray[Any]) -> tuple[NDArray[Any], int]:
    """The distinct values that are not missing, and how many rows hold one."""
    if column.dtype.kind in "biuf":
        numbers = column[column == column]
        return np.unique(numbers), len(numbers)
    cells = distinct(column)
    there = np.array([value is not None for value in cells.values])
    return np.fromiter(cells.values, object)[there], there[cells.places].sum()


def _numbers_among(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "O":
        return values.astype(np.float64)
    return np.array([number for number in map(as_number, values) if number is not None])


def _are_whole(numbers: NDArray[Any]) -> bool:
    return bool((np.isfinite(numbers) & (numbers == numbers.round())).all())


def _is_serial(numbers: NDArray[Any]) -> bool:
    """Whether these distinct numbers look like row numbers: whole, and with few gaps."""
    count = len(numbers)
    return count >= MIN_ROWS and _are_whole(numbers) and np.ptp(numbers) < 1.25 * count


def _is_prose(values: NDArray[Any]) -> bool:
    """Whether the values have two words each on average. Codes and addresses have no spaces."""
    sample = [str(value)[:1000] for value in values[:: 1 + len(values) // 200]]
    tokens = tokenize(text for text in sample if " " in text or not text.isascii())
    is_word = np.array([len(term) > 1 and not term[0].isdigit() for term in tokens.terms], bool)
    return is_word[tokens.numbers].sum() >= 2 * len(sample)
