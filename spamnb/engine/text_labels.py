"""Matching a label, as a person or a file spells it, to a class."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from spamnb.errors import InputError
from spamnb.store.settings import MAX_CLASSES
from spamnb.tables.cells import MISSING, fold
from spamnb.text.canonical import normalised

ClassLabel: TypeAlias = str | int

_NO_LABEL = MISSING - {"na"}  # as a label, "NA" often means North America


class Spellings:
    """Gives each class one spelling, the model's or else the first: `Billing.` is `billing`.

    If a program has made classes that are spelt alike, the closest is meant.
    """

    def __init__(self, known: Iterable[ClassLabel] = ()) -> None:
        self._exact = {str(label): label for label in known}
        self._by_words = {(*name.split(),): label for name, label in self._exact.items()}
        self._by_key = {label_key(name): label for name, label in self._exact.items()}

    def find(self, label: ClassLabel) -> ClassLabel | None:
        """The class, which may be a new one. None for a mark of a missing value, such as `n/a`."""
        if (name := str(label)) not in self._exact:
            if (words := (*name.split(),)) in self._by_words:
                return self._by_words[words]
            if (key := label_key(name)) in _NO_LABEL:
                return None
            new = tidy_label(label) if isinstance(label, str) else label
            self._exact[name] = self._by_key.setdefault(key, new)
        return self._exact[name]

    def match(self, label: ClassLabel) -> ClassLabel:
        if (found := self.find(label)) is None:
            raise InputError(f"the label {label!r} marks a missing value; name a class")
        return found


def tidy_label(name: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", normalised(name).strip())  # pandas writes 1 as 1.0


@lru_cache(maxsize=2 * MAX_CLASSES)
def label_key(name: str) -> str:
    return tidy_label(fold(name))
