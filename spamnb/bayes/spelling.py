"""Telling a misspelt column from one that is merely extra, such as an identifier."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from spamnb.bayes.validation import is_missing
from spamnb.errors import InputError

LIKENESS = 0.75  # difflib's ratio for two letters swapped in a name of four
RARE = 0.1  # of the rows
MAX_KEYS = 100  # rows with more that are rare hold sparse features, not slips


class UnusedColumnWarning(UserWarning):
    """A column was passed over, and one that the model knows had no value in its rows."""


def nearest(name: object, names: Iterable[Any]) -> Any:
    """The name that this could be a slip for, or None. Numbered names differ on purpose.

    >>> nearest("xrya", ["smoke", "xray"]), nearest("sensor1", ["sensor2"])
    ('xray', None)
    """
    word = _plain(name)
    others = {_plain(other): other for other in names}
    if word not in others:
        stem = re.sub(r"\d", "", word)
        others = {key: other for key, other in others.items() if re.sub(r"\d", "", key) != stem}
    return next((others[key] for key in get_close_matches(word[:100], others, 1, LIKENESS)), None)


def _plain(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name)).casefold()


def check_unknown(
    unknown: Mapping[Any, Collection[Any]], known: Mapping[Any, Iterable[Any]]
) -> list[Any]:
    """Refuse an unknown column that has a known one's name, nearly, and fills only its gaps.

    A known column that is absent is given as (). Returns the unknown columns that fill only the
    gaps of a known one of another name.
    """
    doubtful = []
    for name, values in unknown.items():
        if all(map(is_missing, values)):
            continue
        lacking = [other for other, cells in known.items() if not _overlap(values, cells)]
        if (meant := nearest(name, lacking)) is not None:
            raise InputError(
                f"the model has no column {name!r}: did you mean {meant!r}? "
                "Correct the name, or leave the column out"
            )
        if lacking:
            doubtful.append(name)
    return doubtful


def warn_of_unused(names: Sequence[Any]) -> None:
    if names:
        message = f"the model has no such columns, so they are not used: {names!r:.200}"
        warnings.warn(message, UnusedColumnWarning, stacklevel=2)


def _overlap(first: Iterable[Any], second: Iterable[Any]) -> bool:
    """Whether some row has a value in both."""
    return any(not (is_missing(a) or is_missing(b)) for a, b in zip(first, second, strict=False))


def check_keys(rows: Sequence[Mapping[Any, Any]], keys: Counter[Any]) -> None:
    """Refuse a rare key that stands only in rows that lack a common one of nearly its name."""
    common = [key for key, count in keys.items() if (1 - RARE) * len(rows) <= count < len(rows)]
    rare = [key for key, count in keys.items() if count <= RARE * len(rows)]
    for key in rare if common and len(rare) <= MAX_KEYS else ():
        meant = nearest(key, common)
        if meant is not None and not any(key in row and meant in row for row in rows):
            first = next(place for place, row in enumerate(rows, 1) if key in row)
            raise InputError(f"row {first} has {key!r} where most have {meant!r}: spell it one way")
