"""A model's settings: those that its owner sets, and those that the program maintains."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

from spamnb.bayes.learners import MAIL_LEARNERS, Learner
from spamnb.bayes.weighted import FOR_TEXT
from spamnb.errors import InputError

LEARNERS = tuple(MAIL_LEARNERS)
THRESHOLDS = ("spam_threshold", "ham_threshold")
# These are not options: the program maintains them, or they have commands of their own.
INTERNAL = ("table_bits", "sparse", "profile", "last_correction", "kind", "classes", "rules")
HISTORY_CHOICES = ("sync", "all", "off")
MAX_CLASSES = 2000
MAX_LABEL_CHARACTERS = 200
MIN_SIZE = 500_000
MAX_SIZE = 10**18

# For each type of field: the values that it accepts, numpy's included, and its name in errors.
_ACCEPTED_TYPES: dict[Any, tuple[type, str]] = {
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    bool: (bool, "True or False"),
    str: (str, "text"),
}


@dataclass(frozen=True)
class Settings:
    learner: str = "weighted"
    spam_threshold: float = 0.97  # spam from this probability up
    ham_threshold: float = 0.2  # ham from this probability down
    thresholds_set: bool = False  # the owner set them, even if to the defaults
    max_size: int = 250_000_000  # bytes; past it, the model prunes itself
    authserv_ids: str = ""  # whose Authentication-Results are trusted, separated by spaces
    table_bits: int = 19  # the table has 2 ** table_bits slots
    sparse: bool = False  # to save room, the snapshot leaves out the counts that are 0
    profile: str = ""  # the user's own addresses, servers and footers; see `filter/profile.py`
    last_correction: int = 0  # when a person last corrected the filter; see `filter.own_verdicts`
    kind: str = "mail"  # or "text"
    classes: str = '["ham", "spam"]'  # the labels by number, in JSON; null where a class has gone
    history: str = "sync"  # whose verdicts are kept: "all" adds those of `filter` and `serve`
    rules: str = ""  # the allowed and blocked senders, a line each

    def __post_init__(self) -> None:
        for field in fields(self):
            if type(value := getattr(self, field.name)) is not field.type:
                object.__setattr__(self, field.name, _converted(field.name, value, field.type))
        if self.learner not in LEARNERS:
            raise InputError(f"no learner is called {self.learner!r}; use {', '.join(LEARNERS)}")
        if not 0 < self.ham_threshold <= self.spam_threshold < 1:
            raise InputError(
                f"the ham threshold ({self.ham_threshold}) and the spam threshold "
                f"({self.spam_threshold}) must lie between 0 and 1, in that order"
            )
        if self.kind not in ("mail", "text") or len(self.labels) > MAX_CLASSES:
            raise InputError(f"a model is of mail or of text, with at most {MAX_CLASSES} classes")
        if self.history not in HISTORY_CHOICES:
            raise InputError(f'history is "sync", "all" or "off", not {self.history!r}')
        if self.max_size < MIN_SIZE:
            raise InputError(f"a model needs {MIN_SIZE // 1000}KB or more; give a larger size")
        if self.max_size > MAX_SIZE:
            raise InputError(f"a model can take {MAX_SIZE:,} bytes at most; give a smaller size")
        if self.table_bits not in range(10, 25):
            raise InputError(f"a table cannot have 2 ** {self.table_bits} slots")
        if not re.fullmatch(r"([\w.-]{1,100} ?){0,12}+", self.authserv_ids, re.ASCII):
            raise InputError(
                "name at most 12 servers, each as it names itself in Authentication-Results, "
                "such as mx.example.org"
            )

    @property
    def labels(self) -> tuple[Any, ...]:
        return _parsed_labels(self.classes)

    @property
    def class_numbers(self) -> Mapping[Any, int]:
        return _numbers_of(self.classes)

    @property
    def algorithm(self) -> Learner:
        return FOR_TEXT if self.kind == "text" else MAIL_LEARNERS[self.learner]

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Settings":
        """Format 1 took any number as a size, even infinity. Such a model still opens."""
        if "max_size" in stored and stored["max_size"] >= MIN_SIZE:
            stored = stored | {"max_size": int(min(stored["max_size"], MAX_SIZE))}
        return cls(**stored)

    def to_stored(self) -> dict[str, Any]:
        """The settings that were set or changed. Defaults are not stored, so new ones apply."""
        kept = THRESHOLDS if self.thresholds_set else ()
        values = ((field.name, field.default, getattr(self, field.name)) for field in fields(self))
        return {name: value for name, default, value in values if value != default or name in kept}


def _converted(name: str, value: object, wanted: Any) -> Any:
    kind, words = _ACCEPTED_TYPES[wanted]
    if isinstance(value, kind) and not isinstance(value, bool):
        with suppress(OverflowError):
            return wanted(value)
    raise InputError(f"{name} must be {words}, not {value!r}")


@lru_cache(maxsize=16)
def _parsed_labels(classes: str) -> tuple[Any, ...]:
    labels = tuple(json.loads(classes))
    if not all(label is None or isinstance(label, str | int) for label in labels):
        raise ValueError("a label is text or a whole number")
    return labels


@lru_cache(maxsize=16)
def _numbers_of(classes: str) -> Mapping[Any, int]:
    numbered = enumerate(_parsed_labels(classes))
    return {label: number for number, label in numbered if label is not None}
