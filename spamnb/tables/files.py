"""CSV and TSV files as tables to learn from, within limits that keep memory in bounds."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.columns import Distinct, distinct
from spamnb.errors import InputError, LimitError
from spamnb.tables.cells import convert, fold, fold_value
from spamnb.tables.column_models import portions
from spamnb.text.delimited import Delimited, read_delimited
from spamnb.text.tokenizer import tokenize

MAX_COLUMNS = 10_000
MAX_CLASSES = 1_000
MAX_SCORES = 20_000_000  # rows times classes
MAX_COUNTS = 20_000_000  # categories and words, times classes


@dataclass(frozen=True)
class Labelled:
    """The rows of a file that have a label."""

    columns: dict[str, NDArray[Any]]  # all but the target
    labels: NDArray[Any]
    unlabelled: int  # how many rows were left out

    def take(self, rows: NDArray[Any]) -> "Labelled":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Labelled(columns, self.labels[rows], self.unlabelled)


def read_table(path: Path, header: bool = True) -> Delimited:
    table = read_delimited(path, header=header)
    if len(table.names) > MAX_COLUMNS:
        raise LimitError(f"{path} has more than {MAX_COLUMNS:,} columns; leave some out")
    return table


def find_column(wanted: str, names: Sequence[str]) -> str:
    """The column that is meant, whatever its letter case."""
    alike = [wanted] if wanted in names else [name for name in names if fold(name) == fold(wanted)]
    if len(alike) != 1:
        listed = ", ".join(f"{name:.30}" for name in names[:20]) + ", ..." * (len(names) > 20)
        raise InputError(f"there is no column {wanted!r}; the columns are {listed}")
    return alike[0]


def select(table: Delimited, names: Iterable[str], decimal: str | None) -> dict[str, NDArray[Any]]:
    """These columns, converted, under the names given."""
    cells = dict(zip(table.names, table.columns, strict=True))
    found = {name: name if name in cells else find_column(name, table.names) for name in names}
    return convert({name: cells[match] for name, match in found.items()}, decimal)


def labelled(
    table: Delimited,
    target: str,
    decimal: str | None,
    names: Sequence[str] | None = None,
    classes: Iterable[str] = (),
) -> Labelled:
    """Split off the target. A trained model gives the `names` of its columns, and its `classes`."""
    target = find_column(target, table.names)
    names = names or [name for name in table.names if name != target]
    if not names:
        raise InputError(f"there is no column to learn from beside {target!r}")
    columns = select(table, [*names, target], decimal)
    values = distinct(columns.pop(target))
    if len(set(values.values) - {None}) > MAX_CLASSES:
        raise LimitError(
            f"{target!r} has more than {MAX_CLASSES:,} values; the target must be a class"
        )
    labels = _labels(values, table.columns[table.names.index(target)], classes)
    rows = np.flatnonzero(labels != "")
    if not len(rows):
        raise InputError(f"no row has a value for {target!r}")
    return Labelled(columns, labels, unlabelled=len(labels) - len(rows)).take(rows)


def _labels(values: Distinct, cells: Sequence[str], classes: Iterable[str]) -> NDArray[Any]:
    """Each row's class, spelt as in `classes` or else as it mostly is. "" if it has none."""
    written = Counter(zip(values.places.tolist(), cells, strict=True))
    commonest = {place: cell for (place, cell), _ in reversed(written.most_common())}
    known = {fold_value(label): label for label in classes}
    names = []
    for place, value in enumerate(values.values):
        name = re.sub(r"^(-?\d+)[.,]0$", r"\1", commonest[place])  # pandas writes 1 as 1.0
        names.append("" if value is None else known.get(fold_value(name), name))
    return np.array(names, object)[values.places]


def check_scores(rows: int, classes: int) -> None:
    if rows * classes > MAX_SCORES:
        raise LimitError(
            f"{rows:,} rows of {classes:,} classes are more than {MAX_SCORES:,} scores; "
            "split the file"
        )


def check_size(data: Labelled, kinds: Mapping[str, str]) -> None:
    """Refuse a table whose model or scores would not fit, before any memory goes on them."""
    classes = len(set(data.labels.tolist()))
    check_scores(len(data.labels), classes)
    features = 0
    for name, column in data.columns.items():
        if kinds[name] == "text":
            texts = list(map(str, column))
            features += len(
                {term for rows in portions(texts) for term in tokenize(texts[rows]).terms}
            )
        elif kinds[name] == "categorical":
            features += len(distinct(column).values)
    if features * classes > MAX_COUNTS:
        raise LimitError(
            f"{features:,} categories and words in {classes:,} classes are more than "
            f"{MAX_COUNTS:,} counts; leave out a column with --kind NAME=ignore"
        )
