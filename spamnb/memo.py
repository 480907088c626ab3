"""A cache for pure functions of short texts, where a hit must cost no more than a dict lookup."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key", bound=str | bytes)
Value = TypeVar("Value")

_ENTRY_SIZE = 100  # what an entry counts for, besides the length of its key


class Memo(dict[Key, Value]):
    """`memo[key]` is `function(key)`. It is emptied when its keys add up to `max_size`.

    `lru_cache` limits the number of entries but not their size, and senders choose these keys.

    >>> Memo(str.upper, 1000)["abc"]
    'ABC'
    """

    __slots__ = ("_function", "_max_size", "_size")

    def __init__(self, function: Callable[[Key], Value], max_size: int) -> None:
        self._function, self._max_size, self._size = function, max_size, 0

    def __missing__(self, key: Key) -> Value:
        value = self[key] = self._function(key)
        self._size += len(key) + _ENTRY_SIZE
        if self._size > self._max_size:
            self._size = 0
            self.clear()
        return value
