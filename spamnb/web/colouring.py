"""Marking the words of a text by how much each counted."""

from bisect import bisect
from collections.abc import Mapping
from typing import NamedTuple

from spamnb.engine.explaining import readable

_LEVELS = (0.3, 0.5, 0.75)  # shares of the strongest word's value, from which each shade starts
_MIN_STRONGEST = 0.1  # so that a text in which no word counts is not coloured


class Word(NamedTuple):
    text: str
    value: float  # of all its occurrences together
    shade: int  # from 0, for none, to 3


def coloured(text: str, values: Mapping[str, float]) -> list[Word]:
    """`values` are by word, as an explanation names them.

    >>> [(word.text, word.shade) for word in coloured("Win a prize!", {"win": 1, "prize": -0.4})]
    [('Win', 3), ('a', 0), ('prize!', 1)]
    """
    words = text.split(" ") if text else []
    found = [values.get(key, 0.0) for key in readable([word.encode() for word in words])]
    strongest = max([_MIN_STRONGEST, *map(abs, values.values())])
    return [
        Word(word, value, bisect(_LEVELS, abs(value) / strongest))
        for word, value in zip(words, found, strict=True)
    ]
