"""Text to words, in any script.

A word is a run of letters, marks, digits and underscores, after compatibility normalisation and
case folding. Scripts that are written without spaces give overlapping pairs of characters.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

_SCRIPTS = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"]
# U+30FC, the mark of a long vowel in Japanese, belongs to no one script.
_UNSPACED = "[" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + "\u30fc]"
_CHARACTER = rf"(?:[{_UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}*+)"
_WORD_OR_LINE_END = regex.compile(
    rf"""(?|
        ( \n | [a-z0-9_]++(?=\n) | [\w--{_UNSPACED}]+ )   # plain ASCII is tried first, for speed
      | (?= ({_CHARACTER}{{2}}) ) {_CHARACTER}     # a pair, stepping on by one character
      | (?<! {_CHARACTER} ) ({_CHARACTER})         # a character that stands alone
      | {_CHARACTER}()                             # the last of a run is in a pair already
    )""",
    regex.VERBOSE | regex.VERSION1,
)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
# For `bytes.translate`: lower-cases ASCII, and turns its non-word characters into spaces.
_SPACED = bytes(
    byte if byte > 127 or regex.match(r"\w", chr(byte)) else ord(" ") for byte in range(256)
).lower()
_BATCH_SIZE = 4096  # items to number: `bytes.join` takes 80 bytes for each


@dataclass(frozen=True)
class Terms:
    """Terms found in some texts, in order: `terms[numbers[i]]` is in the text `texts[i]`."""

    terms: list[str]  # distinct
    numbers: NDArray[Any]  # (tokens,)
    texts: NDArray[Any]  # (tokens,), in ascending order
    text_count: int


def words(text: str) -> list[str]:
    """The words of one text.

    >>> words("Straße, ＣＡＦÉ! 免费试用")
    ['strasse', 'café', '免费', '费试', '试用']
    """
    tokens = tokenize([text])
    return [tokens.terms[number] for number in tokens.numbers]


def tokenize(texts: Iterable[str]) -> Terms:
    """The words of many texts.

    Cutting at ASCII spaces and punctuation is several times quicker than any pattern, and most
    of the pieces come again and again. So the pattern reads each distinct piece just once.
    """
    sizes: list[int] = []  # the pieces in each text

    def cut() -> Iterator[list[bytes]]:
        for text in texts:
            pieces = text.encode(errors="replace").translate(_SPACED).split()
            sizes.append(len(pieces))
            yield pieces

    distinct, pieces = _number(cut())
    lines = b"\n".join([*distinct, b""]).decode()
    terms, found = _number([list(filter(None, _WORD_OR_LINE_END.findall("\n" + _fold(lines))))])
    # Term 0 is the line end, and the words of distinct piece p lie between ends p and p + 1.
    ends = np.flatnonzero(found == 0)
    lengths = (np.diff(ends) - 1).take(pieces)  # (pieces,): the words in each
    done = np.zeros(len(pieces) + 1, np.intp)  # the words before each piece, and after the last
    lengths.cumsum(out=done[1:])
    shifts = ends[1:].take(pieces)
    shifts -= done[1:]
    places = shifts.repeat(lengths)  # (tokens,): where each is in `found`
    places += np.arange(len(places), dtype=np.int32)
    owners = np.arange(len(sizes), dtype=np.int32).repeat(np.diff(done[np.cumsum([0, *sizes])]))
    return Terms(terms[1:], (found - 1).take(places), owners, len(sizes))


def ngrams(tokens: Terms, shortest: int, longest: int) -> Iterator[Terms]:
    """For each length in turn, the runs of that many words within a text, joined by spaces."""
    runs, starts = tokens, np.arange(len(tokens.numbers) if longest > 1 else 0)
    for length in range(1, longest + 1):
        if length > 1:
            lasts = starts + length - 1
            fits = np.concatenate([tokens.texts, [-1]])[lasts] == runs.texts
            pairs = runs.numbers[fits].astype(np.int64) << 32 | tokens.numbers[lasts[fits]]
            distinct, numbers = np.unique(pairs, return_inverse=True)
            heads = map(runs.terms.__getitem__, (distinct >> 32).tolist())
            tails = map(tokens.terms.__getitem__, (distinct & 0xFFFFFFFF).tolist())
            terms = list(map(" ".join, zip(heads, tails, strict=True)))
            runs, starts = (Terms(terms, numbers, runs.texts[fits], runs.text_count), starts[fits])
        if length >= shortest:
            yield runs


def _fold(text: str) -> str:
    """Make one spelling of all that differs only in case, width, style or invisible characters."""
    decomposed = unicodedata.normalize("NFKD", _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFKC", decomposed.casefold())


def _number(groups: Iterable[list[Any]]) -> tuple[list[Any], NDArray[Any]]:
    """The distinct items of all groups, in order of first appearance, and each item's place.

    Looking up a group in one call and joining packed integers is quicker than `np.fromiter`.
    """
    places: dict[Any, bytes] = defaultdict(map(Struct("=i").pack, count()).__next__)
    packed = bytearray()
    for group in groups:
        for start in range(0, len(group), _BATCH_SIZE):
            found = itemgetter(*group[start : start + _BATCH_SIZE])(places)
            packed += b"".join(found) if isinstance(found, tuple) else found
    return list(places), np.frombuffer(packed, np.int32)
