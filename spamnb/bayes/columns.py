"""A table as columns of values of any type, with None, "", NaN or pandas's NA for missing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import spelling, validation
from spamnb.bayes.validation import is_missing
from spamnb.errors import InputError


@dataclass(frozen=True)
class Table:
    """Columns by name, or by number where X gave no names."""

    columns: dict[Any, NDArray[Any]]  # each (rows,)
    shape: tuple[int, int]
    named: bool
    is_frame: bool = False  # a dictionary may leave out what is unknown, but a data frame may not

    def select(self, names: list[Any], owner: object, learning: bool = False) -> "Table":
        """These columns, in this order. One that a dictionary leaves out is all missing.

        In learning, a dictionary's other columns follow. In prediction they are passed over.
        """
        # A model that learnt columns by place takes named ones by place too.
        if not self.named or (
            names == [*range(len(names))] and self.columns.keys().isdisjoint(names)
        ):
            validation.check_width(self.shape[1], len(names), owner)
            return Table(dict(zip(names, self.columns.values(), strict=True)), self.shape, True)
        known = {name: self.columns.get(name, ()) for name in names}
        unknown = {name: values for name, values in self.columns.items() if name not in known}
        doubtful = spelling.check_unknown(unknown, known)
        absent = [name for name in names if name not in self.columns]
        # An unknown column beside an absent one is more likely misspelt than meant.
        if absent and (self.is_frame or (unknown and not learning)):
            raise InputError(
                f"X has no column {absent[0]!r}; the columns learnt are {names!r:.200}"
            )
        if unknown and learning and self.is_frame:
            raise InputError(
                f"the column {next(iter(unknown))!r} was not in the first batch; leave it out, "
                "or fit afresh"
            )
        if not learning:
            spelling.warn_of_unused(doubtful)
        missing = np.full(self.shape[0], np.nan)
        columns = {name: self.columns.get(name, missing) for name in names}
        columns |= unknown if learning else {}
        return Table(columns, (self.shape[0], len(columns)), True)


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct values: row i holds `values[places[i]]`."""

    values: list[Any]  # any of them may be None, for missing
    places: NDArray[Any]  # (rows,)


def as_table(X: Any) -> Table:
    """From a data frame, {name: values}, a list of {name: value}, or rows of values."""
    if isinstance(X, Table):
        return X
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        if not all(isinstance(row, Mapping) for row in X):
            raise InputError("if one row is {column: value}, every row must be")
        names = Counter(chain.from_iterable(X))
        spelling.check_keys(X, names)
        X = {name: [row.get(name) for row in X] for name in names}
    if hasattr(X, "columns") or (isinstance(X, Mapping) and not validation.is_sparse(X)):
        columns = {name: _as_column(X[name], name) for name in getattr(X, "columns", X)}
        lengths = {len(column) for column in columns.values()}
        if len(lengths) != 1 or 0 in lengths:
            raise InputError("a table needs columns of one length, and at least one row")
        return Table(columns, (lengths.pop(), len(columns)), True, hasattr(X, "columns"))
    # Left to itself, numpy would turn the numbers of a mixed list into strings.
    array = validation.as_array(X, object if isinstance(X, list | tuple) else None)
    return Table(dict(enumerate(array.T)), (array.shape[0], array.shape[1]), named=False)


def _as_column(values: Any, name: object) -> NDArray[Any]:
    column = np.asarray(values, None if hasattr(values, "dtype") else object)
    if column.ndim != 1:
        raise InputError(f"column {name!r} must be one list of values, a value for each row")
    return column


def distinct(column: NDArray[Any]) -> Distinct:
    if column.dtype.kind in "iu":
        column = np.ascontiguousarray(column)
        low, high = int(column.min()), int(column.max())
        if high - low <= len(column) and high < 2**63:  # codes: counting is quicker than sorting
            offsets = np.subtract(column, low, dtype=np.intp)
            used = np.bincount(offsets) > 0
            places = offsets if used.all() else (used.cumsum() - 1)[offsets]
            return Distinct((used.nonzero()[0] + low).tolist(), places)
    if column.dtype.kind in "biuf":
        numbers = np.unique(column)  # NaN comes last, and once
        values = numbers.tolist()
        if is_missing(values[-1]):
            values[-1] = None
        return Distinct(values, numbers.searchsorted(column))
    try:
        values, places = numbered(column.tolist())
    except TypeError as error:
        raise TypeError(f"each argument must be a string or a number: {error}") from error
    return Distinct([None if is_missing(value) else value for value in values], places)


def numbered(items: Collection[Any]) -> tuple[list[Any], NDArray[Any]]:
    """The distinct items, in order of first appearance, and the place of each item among them."""
    seen: dict[Any, int] = defaultdict(count().__next__)
    places = np.fromiter(map(seen.__getitem__, items), np.intp, len(items))
    return list(seen), places
