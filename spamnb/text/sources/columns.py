"""Which columns of a table, or keys of a JSON object, hold the text, the label and the id."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from spamnb.errors import InputError
from spamnb.text.canonical import key
from spamnb.text.field_names import TEXT_NAMES

_SURE_LABEL_NAMES = frozenset(["label", "labels", "class", "target"])
_LABEL_NAMES = _SURE_LABEL_NAMES | {"category", "topic", "intent", "sentiment", "tag", "type", "v1"}
# In a script without spaces, each character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u2e80-\u9fff]|[^\s\u0e00-\u0eff\u2e80-\u9fff]+")
_PROSE_WORDS = 3
_MANY_ROWS = 20
_MAX_LISTED = 20


@dataclass(frozen=True)
class Columns:
    """Columns by name or by number from 1. The text and the label are found if they are not set."""

    text: tuple[str, ...] = ()
    label: str | None = None
    id: str | None = None
    fields: tuple[str, ...] = ()

    @property
    def named(self) -> list[str]:
        return [name for name in (*self.text, self.label, self.id, *self.fields) if name]


def choose(sample: Mapping[str, Sequence[str]], asked: Columns, labelled: bool) -> Columns:
    """The columns under their real names. `sample` has some values of each."""
    names = list(sample)
    chosen = Columns(
        tuple(_find(name, names) for name in asked.text),
        asked.label and _find(asked.label, names),
        asked.id and _find(asked.id, names),
        tuple(_find(name, names) for name in asked.fields),
    )
    if chosen.label in (*chosen.text, *chosen.fields):
        raise InputError(f"{chosen.label!r} is the label, so it cannot be read as evidence too")
    if "text" in map(key, chosen.fields):
        raise InputError("a field cannot be called 'text'; rename the column, or give it to --text")
    free = {name: cells for name, cells in sample.items() if name not in chosen.named}
    if not chosen.text:
        chosen = replace(chosen, text=(_text_column(free),))
        del free[chosen.text[0]]
    if labelled and not chosen.label:
        chosen = replace(chosen, label=_label_column(free))
    return chosen


def is_header(row: Sequence[str], below: Sequence[Sequence[str]], asked: Columns) -> bool | None:
    """Whether a table's first row names its columns. None if that cannot be told."""
    keys = {key(cell) for cell in row}
    if keys & {key(name) for name in asked.named if not _number(name)}:
        return True
    columns = list(zip(*(other for other in below if other != row), strict=True))
    if any(cell and cell in column for cell, column in zip(row, columns, strict=False)):
        return False
    is_prose = max(map(_words, row)) >= _PROSE_WORDS
    known = keys & (TEXT_NAMES | _LABEL_NAMES | {"id"})
    if known and (len(known) > 1 or not is_prose):
        return True
    # Among many rows of a few labels, a label that is seen only in the first row is a name.
    stands_out = any(len({*column} - {""}) * 10 <= sum(map(bool, column)) > 0 for column in columns)
    return False if is_prose and not known and not stands_out else None


def names_text(cell: str) -> bool:
    return key(cell) in TEXT_NAMES


def _number(name: str) -> int | None:
    found = re.fullmatch(r"(?:column)?([1-9][0-9]{0,5})", key(name))
    return int(found[1]) if found else None


def _find(wanted: str, names: list[str]) -> str:
    alike = [wanted] if wanted in names else [name for name in names if key(name) == key(wanted)]
    if not alike and (number := _number(wanted)):
        alike = names[number - 1 : number]
    if len(alike) != 1:
        raise InputError(f"there is no column {wanted!r}; the columns are {_listed(names)}")
    return alike[0]


def _text_column(free: Mapping[str, Sequence[str]]) -> str:
    possible = [name for name in free if key(name) not in _LABEL_NAMES | {"id"}]
    words = {n: fmean(map(_words, {*free[n]} - {""})) for n in possible if any(free[n])}
    varied = [name for name in words if not _repeats(free[name])]  # labels may be wordy too
    candidates = (
        [name for name in possible if key(name) == "text"]
        or [name for name in varied if names_text(name) or words[name] >= _PROSE_WORDS]
        or [name for name in possible if names_text(name)]
        or [name for name in words if words[name] == max(words.values()) > 1]
    )
    if not candidates:
        raise InputError(f"no column holds a text{_among(free)}; name one with --text")
    if len(candidates) > 1:
        raise InputError(
            f"the text could be in {_listed(candidates)}; choose with --text, "
            "or repeat it to join several"
        )
    return candidates[0]


def _label_column(free: Mapping[str, Sequence[str]]) -> str:
    candidates = [name for name in free if key(name) in _SURE_LABEL_NAMES] or [
        name
        for name, cells in free.items()
        if any(cells) and (key(name) in _LABEL_NAMES or not _identifies(name, cells))
    ]
    if not candidates:
        raise InputError(f"no column holds labels{_among(free)}; add one, or name it with --label")
    if len(candidates) > 1:
        raise InputError(f"the label could be in {_listed(candidates)}; choose with --label")
    return candidates[0]


def _identifies(name: str, cells: Sequence[str]) -> bool:
    """Whether a column is an id, a time or the like. In a few rows, labels may all differ too."""
    return key(name) == "id" or (len(cells) >= _MANY_ROWS and 10 * len({*cells}) > 9 * len(cells))


def _words(cell: str) -> int:
    return len(_WORD.findall(cell[:1000]))


def _repeats(cells: Sequence[str]) -> bool:
    return 2 * len({*cells} - {""}) <= sum(map(bool, cells))


def _among(free: Mapping[str, object]) -> str:
    return f" among {_listed(list(free))}" if free else ""


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name[:30]) for name in names[:_MAX_LISTED]]
    return ", ".join(shown + ["..."] * (len(names) > _MAX_LISTED))
