"""The text in a file's cells, to numbers, categories and missing values."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.errors import InputError

MISSING = frozenset(["", "?", "na", "n/a", "#n/a", "nan", "null"])
_DASHES = frozenset("-–—")  # missing among numbers, and a category elsewhere
_UNGROUPED = str.maketrans("", "", ".,' ")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<open>\(?) (?P<sign>[-+−]?) [$€£¥]? \ ? (?P<late_sign>[-−]?) (?=[{decimal}]?[0-9])
        (?P<whole> [1-9][0-9]{{0,2}} (?:[{thousands}'\ ][0-9]{{3}}){{1,9}} | [0-9]{{0,40}} )
        (?:[{decimal}](?P<fraction>[0-9]*))? (?P<exponent>e[-+]?[0-9]+)?
        \ ? (?P<unit>[%$€£¥]?) (?P<close>\)?)""",
        re.VERBOSE,
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}  # by decimal mark


def fold(text: str) -> str:
    """One spelling for all that differ in letter case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def fold_value(cell: str) -> str:
    """`fold`, less a full stop at the end: `Yes.` and `yes` are one category."""
    text = fold(cell)
    return text[:-1] if text.endswith(".") and text[-2:-1].isalnum() else text


def parse_number(cell: str, decimal: str) -> int | float | None:
    """A folded cell as a number, if it is one.

    >>> parse_number("$1,250.50", "."), parse_number("12,5 %", ","), parse_number("1,5", ".")
    (1250.5, 0.125, None)
    """
    match = _NUMBER[decimal].fullmatch(cell)
    if not match or bool(match["open"]) != bool(match["close"]):
        return None
    digits = match["whole"].translate(_UNGROUPED) or "0"
    number: int | float = int(digits)  # exact, however long: it may be a code
    if (match["fraction"] or "").strip("0") or match["exponent"]:
        number = float(f"{digits}.{match['fraction'] or 0}{match['exponent'] or ''}")
    if match["unit"] == "%":
        number /= 100
    is_negative = match["sign"] in ("-", "−") or match["late_sign"] or match["open"]
    return -number if is_negative else number


def convert(
    columns: Mapping[str, Sequence[str]], decimal: str | None = None
) -> dict[str, NDArray[Any]]:
    """Each column as an array of numbers, of folded text, or of both.

    A column's decimal mark is `decimal`, or the one that its own numbers show, or the one that
    the rest of the table shows. If nothing shows it, 1.234 has a decimal point and 1,234 is
    refused.
    """
    marks = {name: decimal or _decimal_mark(cells) for name, cells in columns.items()}
    shown = set(marks.values()) - {None}
    converted = {}
    for name, cells in columns.items():
        folded = {cell: fold_value(cell) for cell in set(cells)}  # a column at a time: it is large
        mark = marks[name] or (next(iter(shown)) if len(shown) == 1 else None)
        if mark is None:
            _check_unambiguous(name, folded.values())
        converted[name] = _as_array(cells, folded, mark or ".")
    return converted


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more of the cells are numbers, if they mostly are."""
    marked = [cell for cell in map(fold_value, set(cells)) if "." in cell or "," in cell]
    point, comma = (sum(map(bool, map(_NUMBER[mark].fullmatch, marked))) for mark in ".,")
    if point == comma or 2 * max(point, comma) <= len(marked):
        return None
    return "." if point > comma else ","


def _check_unambiguous(name: str, cells: Iterable[str]) -> None:
    marked = [cell for cell in cells if "," in cell]
    if marked and all(_NUMBER["."].fullmatch(cell) for cell in marked):
        raise InputError(
            f"column {name!r}: in {min(marked)!r} the comma could mark thousands or decimals; "
            "give --decimal point or --decimal comma"
        )


def _as_array(column: Sequence[str], folded: Mapping[str, str], decimal: str) -> NDArray[Any]:
    values: dict[str, Any] = {}
    for cell, text in folded.items():
        number = parse_number(text, decimal)
        values[cell] = None if text in MISSING else text if number is None else number
    texts = {value for value in values.values() if isinstance(value, str)}
    numbers = {value for value in values.values() if isinstance(value, int | float)}
    if numbers and texts <= _DASHES:
        values |= dict.fromkeys(texts)
        if max(map(abs, numbers)) < 2**53:
            floats = {cell: np.nan if value is None else value for cell, value in values.items()}
            return np.fromiter(map(floats.__getitem__, column), np.float64, len(column))
    return np.fromiter(map(values.__getitem__, column), object, len(column))
