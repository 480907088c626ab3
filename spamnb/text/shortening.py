"""Cutting a text down to the few kilobytes that are read and stored."""

import re

BLANKS = bytes(max(byte, 32) for byte in range(256))  # translates control characters to spaces
_WINDOWS = 8
_SPACES = re.compile(rb"   *+")


def spread(text: bytes, budget: int) -> bytes:
    """About `budget` bytes of words: the start, the end, and windows evenly spaced between.

    >>> words = b" ".join(b"%d" % number for number in range(1000))
    >>> kept = spread(words, 400).split()
    >>> kept[0], kept[-1], len(kept) < 150
    (b'0', b'999', True)
    """
    if len(text) <= budget:
        return text
    head, tail = budget * 2 // 5, budget // 5
    width, stride = (budget - head - tail) // _WINDOWS, (len(text) - head - tail) // _WINDOWS
    starts = [head + stride * window + (stride - width) // 2 for window in range(_WINDOWS)]
    spans = [(0, head), *((at, at + width) for at in starts), (len(text) - tail, len(text))]
    return b" ".join(text[_edge(text, start) : _edge(text, end)].strip() for start, end in spans)


def squeeze(text: bytes) -> bytes:
    """One space for each run of white space and control characters."""
    return _SPACES.sub(b" ", text.translate(BLANKS)).strip()


def _edge(text: bytes, position: int) -> int:
    """The next place to cut: at a space if one is near, and never inside a character."""
    if position and (space := text.find(b" ", position, position + 20)) >= 0:
        return space
    limit = min(len(text), position + 3)
    while position < limit and text[position] & 0xC0 == 0x80:
        position += 1
    return position
