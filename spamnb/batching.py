"""Taking items a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")


def batched(
    items: Iterable[Item],
    max_items: int,
    max_bytes: float = float("inf"),
    size_of: Callable[[Any], int] | None = None,
) -> Iterator[list[Item]]:
    """Lists that end at `max_items`, or with the item that takes them to `max_bytes`.

    >>> list(batched(["a", "b", "c", "long", "d"], 2, 4, len))
    [['a', 'b'], ['c', 'long'], ['d']]
    """
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item) if size_of else 0
        if len(batch) == max_items or size >= max_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def batched_with_end(items: Iterable[Item], max_items: int) -> Iterator[tuple[list[Item], bool]]:
    """Each batch, and whether it is the last. That takes reading one item ahead.

    >>> list(batched_with_end("abcd", 2))
    [(['a', 'b'], False), (['c', 'd'], True)]
    """
    batch: list[Item] = []
    for item in items:
        if len(batch) == max_items:
            yield batch, False
            batch = []
        batch.append(item)
    if batch:
        yield batch, True


def slices(length: int, size: int) -> Iterator[slice]:
    """The same for an array: slices of this size that cover it."""
    return (slice(start, start + size) for start in range(0, length, size))
