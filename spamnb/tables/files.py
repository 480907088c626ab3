"""CSV and TSV files as tables to learn from."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.columns import distinct
from spamnb.errors import InputError
from spamnb.tables import limits
from spamnb.tables.cells import convert, fold
from spamnb.tables.kinds import as_number
from spamnb.text.delimited import Delimited, read_delimited

Columns = Iterator[tuple[str, NDArray[Any]]]  # (name, values), converted lazily


@dataclass(frozen=True)
class Labelled:
    """The rows of a file that have a label."""

    columns: dict[str, NDArray[Any]]  # not the target
    labels: NDArray[Any]


def read_table(path: Path, header: bool = True) -> Delimited:
    return read_delimited(path, header=header, max_cells=limits.CELLS)


def find_column(wanted: str, names: Sequence[str]) -> str:
    """The column that is meant, whatever its letter case."""
    alike = [wanted] if wanted in names else [name for name in names if fold(name) == fold(wanted)]
    if len(alike) != 1:
        listed = ", ".join(f"{name:.30}" for name in names[:20]) + ", ..." * (len(names) > 20)
        raise InputError(f"there is no column {wanted!r}; the columns are {listed}")
    return alike[0]


def select(table: Delimited, names: Iterable[str], decimal: str | None) -> Columns:
    """These columns, under the names given, in any order."""
    cells = dict(zip(table.names, table.columns, strict=True))
    found = {name: name if name in cells else find_column(name, table.names) for name in names}
    return convert({name: cells[match] for name, match in found.items()}, decimal)


def read_labels(
    table: Delimited, target: str, decimal: str | None, classes: Iterable[str] = ()
) -> NDArray[Any]:
    """Each row's class, spelt as in `classes` or else as it mostly is. "" if it has none."""
    cells = table.columns[table.names.index(target)]
    written = Counter(cells)
    message = f"values of {target!r}", "the target must be a class"
    limits.check(len(written) // 100, limits.CLASSES, *message)  # early: allows 100 spellings each
    spellings = [cell for cell, _ in written.most_common()]
    values = distinct(dict(convert({target: spellings}, decimal))[target])
    count = len(set(values.values) - {None})
    limits.check(count, limits.CLASSES, *message)
    if not count:
        raise InputError(f"no row has a value for {target!r}")
    known = {fold(label): label for label in classes}
    known_numbers = {as_number(text.replace(",", ".")): label for text, label in known.items()}
    names: dict[tuple[Any, int], str] = {}
    label = {}
    for place, cell in zip(values.places.tolist(), spellings, strict=True):
        if (value := values.values[place]) is None:
            label[cell] = ""
            continue
        name = re.sub(r"^(-?\d+)[.,]0$", r"\1", cell)  # pandas writes 1 as 1.0
        name = known.get(fold(name)) or known_numbers.get(value, name)
        label[cell] = names.setdefault((value, _trailing_zeros(value, cell)), name)
    return np.fromiter(map(label.__getitem__, cells), object, len(cells))


def _trailing_zeros(value: Any, cell: str) -> int:
    """A class is a code, so 3.10 is not 3.1. But 3.0 is 3."""
    text = fold(cell)
    return len(text) - len(text.rstrip("0")) if isinstance(value, float) and value % 1 else 0


def gather(columns: Columns) -> dict[str, NDArray[Any]]:
    """Collect the columns, within the limit on distinct texts."""
    kept, texts = {}, 0
    for name, column in columns:
        kept[name] = column
        texts += len(set(column.tolist())) if column.dtype.kind == "O" else 0
        limits.check(texts, limits.TEXTS, "different texts", limits.LEAVE_OUT)
    return kept


def of_labelled_rows(columns: Columns, labels: NDArray[Any]) -> Columns:
    rows = np.flatnonzero(labels != "")
    return ((name, column[rows]) for name, column in columns)
