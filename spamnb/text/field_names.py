"""Telling a misnamed text or field from a field that a model merely has not met."""

from collections.abc import Collection
from functools import lru_cache

from spamnb.bayes.spelling import nearest
from spamnb.errors import InputError
from spamnb.text.canonical import key

TEXT_NAMES = frozenset(
    "text message body sms content comment review subject title description tweet sentence "
    "question query utterance emailtext v2".split()
)

_nearest = lru_cache(maxsize=256)(nearest)


def check_spelling(unused: Collection[str], lacking: frozenset[str]) -> None:
    """Refuse a name that would not be read, if it is nearly that of a field that is absent."""
    for name in unused if lacking else ():
        if meant := _nearest(name[:100], lacking):
            raise InputError(
                f"the model has no field {name[:100]!r}: did you mean {meant!r}? Correct the name, "
                f"or add an empty {meant!r} if they are different fields"
            )


def check_record(
    names: Collection[object], unknown: Collection[str], known: frozenset[str]
) -> None:
    """Refuse a record that would be classified without its text, or without a misspelt field.

    `unknown` are those of its fields that have a value, and are not among the model's `known`.
    """
    given = {*map(key, names)}
    check_spelling(unknown, known - given)
    if "text" in given:
        return
    for name in unknown:
        if given.isdisjoint(known) or name in TEXT_NAMES or _nearest(name, frozenset(["text"])):
            raise InputError(
                f'a record has no "text", and the model has no field {name!r}; put its prose '
                'under "text", or add "text": "" if it has none'
            )
