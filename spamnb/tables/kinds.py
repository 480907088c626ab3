"""Inferring a column's kind from its name and values, without looking at the labels."""

import re
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.columns import distinct
from spamnb.text.tokenizer import tokenize

KINDS = ("categorical", "gaussian", "binned", "text", "ignore")

MAX_CODES = 10  # a column with up to this many distinct whole numbers is categorical
MIN_ROWS = 20  # with fewer, a lack of repeats does not suggest an identifier
PROSE_SAMPLE = 200  # distinct values, whose words are counted
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid|key|index|\w*name))$|[a-z](?:Id|ID)$")


def infer_kind(name: Any, column: NDArray[Any]) -> str:
    """One of categorical, gaussian and text; or identifier or empty, which are left out.

    >>> infer_kind("deck", np.array([1, 2, 2, 1])), infer_kind("fare", np.array([7.25, 71.3]))
    ('categorical', 'gaussian')
    """
    return Summary.of(column).kind(name)


@dataclass(frozen=True)
class Summary:
    """All that a column's kind is inferred from. It is the same however the rows are batched."""

    filled: int = 0  # rows that have a value
    distinct: int = 0
    numbers: int = 0  # of the distinct values
    are_whole: bool = True
    low: float = inf
    high: float = -inf
    words: int = 0  # in the first `PROSE_SAMPLE` distinct values

    @classmethod
    def of(cls, column: NDArray[Any]) -> "Summary":
        return cls().plus(*_present(column))

    def plus(self, new: NDArray[Any], filled: int) -> "Summary":
        """The summary after `filled` more rows, which bring these new distinct values."""
        numbers, sample = _numbers_among(new), new[: max(0, PROSE_SAMPLE - self.distinct)]
        return Summary(
            self.filled + filled,
            self.distinct + len(new),
            self.numbers + len(numbers),
            self.are_whole and bool((np.isfinite(numbers) & (numbers == numbers.round())).all()),
            float(numbers.min(initial=self.low)),
            float(numbers.max(initial=self.high)),
            self.words + (_count_words(sample) if len(numbers) < len(new) else 0),
        )

    def kind(self, name: Any) -> str:
        if not self.distinct:
            return "empty"
        unrepeated = self.distinct > self.filled / 2
        if unrepeated and _ID_NAME.search(str(name)):
            return "identifier"
        others = self.distinct - self.numbers
        # A numeric column with a few typos stays numeric, so that the typos are reported.
        if not others or (self.numbers > MAX_CODES and others <= max(1, self.distinct // 20)):
            if self.numbers <= MAX_CODES and not unrepeated and self.are_whole:
                return "categorical"
            return "identifier" if isinstance(name, str) and self._is_serial else "gaussian"
        is_prose = self.words >= 2 * min(self.distinct, PROSE_SAMPLE)
        if (unrepeated or self.distinct > 100) and is_prose:
            return "text"
        return "identifier" if unrepeated and self.filled >= MIN_ROWS else "categorical"

    @property
    def _is_serial(self) -> bool:
        """Whether the values look like row numbers: all different, whole, and with few gaps."""
        is_dense = self.numbers >= MIN_ROWS and self.high - self.low < 1.25 * self.numbers
        return self.distinct == self.filled and self.are_whole and is_dense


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
    return np.fromiter(cells.values, object)[there], int(there[cells.places].sum())


def _numbers_among(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "O":
        return values.astype(np.float64)
    return np.array([number for number in map(as_number, values) if number is not None])


def _count_words(values: NDArray[Any]) -> int:
    """The words in those values that could be prose. Codes and addresses have no spaces."""
    texts = (str(value)[:1000] for value in values)
    tokens = tokenize(text for text in texts if " " in text or not text.isascii())
    is_word = np.array([len(term) > 1 and not term[0].isdigit() for term in tokens.terms], bool)
    return int(is_word[tokens.numbers].sum())
