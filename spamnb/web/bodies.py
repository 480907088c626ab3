"""From the body of a request to the items in it: one, or a batch."""

import json
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, TypeVar

from starlette.requests import Request

from spamnb.errors import InputError, LimitError

Value = TypeVar("Value")

JSON, MESSAGE, MBOX = "application/json", "message/rfc822", "application/mbox"
MAX_BATCH = 10_000


class Batch(NamedTuple):
    items: list[dict[str, Any]]
    is_single: bool  # the answer is then an object, and otherwise a list

    def each(self, read: Callable[[dict[str, Any]], Value]) -> list[Value]:
        """`read` on every item. An error says which item it is about."""
        values = []
        for number, item in enumerate(self.items, 1):
            try:
                values.append(read(item))
            except InputError as error:
                place = "" if self.is_single else f"item {number}: "
                raise type(error)(f"{place}{error}") from None
        return values

    def sources(self) -> list[str]:
        """The items' names, as `spamnb classify` gives them to what it reads from a pipe."""
        return ["-"] if self.is_single else [f"-:{n}" for n in range(1, len(self.items) + 1)]

    def check_size(self, limit: int = MAX_BATCH) -> None:
        if len(self.items) > limit:
            raise LimitError(f"a batch here holds at most {limit:,}; send several")


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def from_json(body: bytes, keys: Collection[str]) -> Batch:
    """An object, or a list of objects, with no keys but these."""
    try:
        value = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON: {error}") from None
    batch = Batch(value, False) if isinstance(value, list) else Batch([value], True)
    batch.check_size()

    def check(item: object) -> None:
        if not isinstance(item, dict) or not item.keys() <= {*keys}:
            names = ", ".join(map(json.dumps, keys))
            raise InputError(
                f"this model takes an object with the keys {names}, or a list of them; "
                "see /openapi.json"
            )

    batch.each(check)
    return batch


def whole_number(text: str, name: str, low: int, high: int) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20 and low <= int(text) <= high):
        raise InputError(f"{name} is a whole number from {low:,} to {high:,}")
    return int(text)
