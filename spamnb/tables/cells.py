"""Converting a file's text cells to numbers, categories and missing values.

Whether a cell is a number depends only on its form: the cell with 2-9 replaced by 1. A million
measurements have few forms, so each form is judged once, and `float` does the rest.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.batching import batched
from spamnb.bayes.columns import numbered
from spamnb.errors import InputError

MISSING = frozenset(["", "?", "na", "n/a", "#n/a", "nan", "null"])
_DASHES = frozenset("-–—")  # missing among numbers, and a category elsewhere
_BATCH_SIZE = 10_000  # cells deduplicated together: more would not fit in the CPU cache
_MAX_NUMBER_LENGTH = 100  # characters
_TO_FORM = str.maketrans("23456789", "1" * 8)
_WHOLE = re.compile(r"(-?[0-9]+)(?:\.0*)?")
_FINAL_STOP = re.compile(r"\.(?=\0|\Z)")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<open>\()? [-+−]? [$€£¥]? \ ? [-−]? (?=[{decimal}]?[0-9])
        (?: [1-9][0-9]{{0,2}} (?:[{thousands}'\ ][0-9]{{3}}){{1,9}} | [0-9]{{0,40}} )
        (?:[{decimal}][0-9]*)? (?:e[-+]?[0-9]+)? \ ? [%$€£¥]? (?(open)\))""",
        re.VERBOSE,
    )


# By decimal mark: what a number looks like, and how to make it one that `float` reads.
_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {
    mark: str.maketrans(f"{mark}(−", ".--", f"{thousands}' +$€£¥%)")
    for mark, thousands in (".,", ",.")
}


def tidy(cell: str) -> str:
    """Normalise width and spacing, and drop a final full stop. Letter case is kept."""
    text = " ".join(unicodedata.normalize("NFKC", cell).split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalnum() else text


def fold(cell: str) -> str:
    """The key that cells are compared by: `Yes.` and `yes` are one category."""
    return tidy(cell).casefold()


def convert(
    columns: Mapping[str, Collection[str]], decimal: str | None = None
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each column as an array of numbers, of folded text, or of both.

    A column's decimal mark is `decimal`, or the one that its own numbers show, or the one that
    the rest of the table shows: such a column comes last. If nothing shows it, 1.234 has a decimal
    point and 1,234 is refused.

    >>> dict(convert({"a": ["1,500"], "b": ["$1,250.50", "(3)"], "c": ["12,5 %"]}, "."))
    {'a': array([1500.]), 'b': array([1250.5,   -3. ]), 'c': array(['12,5 %'], dtype=object)}
    """
    shown, waiting = set(), []
    for name, cells in columns.items():
        column = _RawColumn(cells)
        if mark := decimal or column.decimal_mark():
            shown.add(mark)
        if mark or not any(column.votes):
            yield name, column.values(mark or ".")
        else:
            waiting.append(name)
    for name in waiting:
        column = _RawColumn(columns[name])
        if len(shown) != 1:
            column.check_unambiguous(name)
        yield name, column.values("," if shown == {","} else ".")


class _RawColumn:
    """A column of text, deduplicated batch by batch, with the distinct forms of its cells."""

    def __init__(self, cells: Collection[str]) -> None:
        self.cells: list[str] = []
        places, forms = [], []
        for batch in batched(cells, _BATCH_SIZE):
            distinct, within = numbered(batch)
            places.append(len(self.cells) + within)
            self.cells += distinct
            short = [cell if len(cell) <= _MAX_NUMBER_LENGTH else "long, text" for cell in distinct]
            forms += "\0".join(short).translate(_TO_FORM).split("\0")
        self.places = np.concatenate(places)  # (rows,): where each is in `cells`
        forms, self.form_places = numbered(forms)
        self.forms = list(map(fold, forms))
        counts = zip(self.forms, np.bincount(self.form_places).tolist(), strict=True)
        self.marked = [(form, count) for form, count in counts if "." in form or "," in form]
        # How many of the cells with a point or a comma are numbers, under each decimal mark.
        self.votes = [
            sum(count for form, count in self.marked if _NUMBER[mark].fullmatch(form))
            for mark in ".,"
        ]

    def decimal_mark(self) -> str | None:
        """The mark under which more of the cells are numbers, if they mostly are."""
        point, comma = self.votes
        if point == comma or 2 * max(point, comma) <= sum(count for _, count in self.marked):
            return None
        return "." if point > comma else ","

    def check_unambiguous(self, name: str) -> None:
        commas = [form for form, _ in self.marked if "," in form]
        if commas and all(map(_NUMBER["."].fullmatch, commas)):
            example = min(cell for cell in map(fold, self.cells) if "," in cell)
            raise InputError(
                f"column {name!r}: in {example!r} the comma could mark thousands or decimals; "
                "give --decimal point or --decimal comma"
            )

    def values(self, decimal: str) -> NDArray[Any]:
        """The converted column. It overwrites `cells` to save memory, so call it only once."""
        is_number = self._by_cell([bool(_NUMBER[decimal].fullmatch(form)) for form in self.forms])
        plain = _plain(list(compress(self.cells, is_number.tolist())), decimal)
        numbers = np.full(len(self.cells), np.nan)
        numbers[is_number] = np.fromiter(map(float, plain), np.float64, len(plain))
        is_share = self._by_cell(["%" in form for form in self.forms])
        numbers[is_share] /= 100

        values: list[Any] = self.cells
        texts: dict[str, str] = {}  # so that equal ones share their memory
        for place in np.flatnonzero(~is_number).tolist():
            text = fold(values[place])
            values[place] = None if text in MISSING else texts.setdefault(text, text)
        if plain and texts.keys() <= _DASHES:
            if np.nanmax(abs(numbers)) < 2**53:
                return numbers[self.places]
            values = [None] * len(values)
        for place, text in zip(np.flatnonzero(is_number).tolist(), plain, strict=True):
            whole = _WHOLE.fullmatch(text) if not is_share[place] else None
            values[place] = int(whole[1]) if whole else float(numbers[place])  # it may be a code
        return np.fromiter(values, object, len(values))[self.places]

    def _by_cell(self, by_form: list[bool]) -> NDArray[Any]:
        return np.array(by_form)[self.form_places]


def _plain(numbers: list[str], decimal: str) -> list[str]:
    """Numbers as Python writes them. One that has several minus signs is still negative."""
    text = _FINAL_STOP.sub("", fold("\0".join(numbers))).translate(_TO_PLAIN[decimal])
    return text.replace("---", "-").replace("--", "-").split("\0") if numbers else []
