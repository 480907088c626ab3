"""Encoding tables of named states as the indices that a network works on, and back."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from math import inf, log
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from spamnb.bayes.columns import as_table, numbered
from spamnb.bayes.spelling import check_unknown, warn_of_unused
from spamnb.bayes.validation import is_missing
from spamnb.errors import InputError, LimitError
from spamnb.network import limits
from spamnb.network.evidence import Findings
from spamnb.network.graph import MISSING, Array, Codes
from spamnb.tables import cells

TableLike: TypeAlias = Any  # {column: values}, a list of {column: value}, or a data frame

BLANKS = cells.MISSING | {"<na>"}  # with the name of pandas.NA
_POINT_ZERO = re.compile(r"(?<=\d)\.0$")  # pandas gives it to whole numbers in a column with gaps
_APOSTROPHE = re.compile(r"^'(?=[=@+-])")  # the formula guard that `print_csv` adds


def spell(value: object) -> str:
    """A cell as a name."""
    if isinstance(value, str):
        return _APOSTROPHE.sub("", value.strip())
    return "" if value is None else _POINT_ZERO.sub("", str(value))


def fold(value: object) -> str:
    """`cells.fold` of any cell, also ignoring underscores and a final `.0`.

    >>> fold("Worn  Bearing.") == fold("worn_bearing")
    True
    """
    return _tidy(spell(value)).casefold()


def _tidy(name: str) -> str:
    return _POINT_ZERO.sub("", cells.tidy(name.replace("_", " ")))


class Names:
    """Names and their numbers. A name spelt a little differently is found if only one fits."""

    def __init__(self, names: Iterable[str], kind: str) -> None:
        self.names, self.kind = tuple(names), kind
        self._exact = {name: number for number, name in enumerate(self.names)}
        if len(self._exact) < len(self.names):
            twice = next(name for at, name in enumerate(self.names) if self._exact[name] != at)
            raise InputError(f"{twice!r} is listed twice as a {kind}")

    @cached_property
    def _folded(self) -> dict[str, int | None]:
        folded: dict[str, int | None] = {}
        for number, name in enumerate(map(fold, self.names)):
            folded[name] = None if name in folded else number
        return folded

    def find(self, name: object) -> int | None:
        number = self._exact.get(name) if isinstance(name, str) else None
        if number is None:
            number = self._exact.get(spell(name))
        return self._folded.get(fold(name)) if number is None else number

    def number(self, name: object) -> int:
        number = self.find(name)
        if number is None:
            choices = self.names[:10]
            if len(self.names) > 10:
                choices = tuple(get_close_matches(spell(name)[:100], self.names)) or choices
            more = ", ..." if len(choices) < len(self.names) else ""
            raise InputError(
                f"{spell(name)[:100]!r} is not a {self.kind}: use one of {', '.join(choices)}{more}"
            )
        return number

    def code(self, value: object) -> int:
        """The number of the state in a cell, or MISSING."""
        if isinstance(value, str) and value in self._exact:
            return self._exact[value]
        if value is None or (isinstance(value, Real) and value != value):
            return MISSING
        if fold(value) in BLANKS and self.find(value) is None:
            return MISSING
        return self.number(value)


class Schema:
    """The names of a network's variables and of their states."""

    def __init__(self, states: Mapping[str, Iterable[object]]) -> None:
        if not isinstance(states, Mapping):
            raise InputError("a network needs {variable: its states} first, and then its edges")
        if not states:
            raise InputError("a network needs at least one variable")
        limits.check(len(states), limits.VARIABLES, "variables", "leave some out")
        self.variables = Names(map(str, states), "variable of the network")
        self.states = [_state_names(name, own) for name, own in states.items()]
        self.sizes = tuple(len(own.names) for own in self.states)
        for name, size in zip(states, self.sizes, strict=True):
            if not size:
                raise InputError(f"{name} needs at least one state")
            limits.check(size, limits.STATES, f"states of {name}", "merge some")

    def check_rows(self, rows: int) -> None:
        remedy = "take the rows in several parts"
        limits.check(rows * len(self.sizes), limits.VALUES, "rows times variables", remedy)

    def findings(self, evidence: Mapping[str, object] | None) -> Findings:
        """One case. Every key must be a variable, and every value a state or a likelihood."""
        if evidence is not None and not hasattr(evidence, "items"):
            raise InputError(f"evidence is {{variable: state}}, not {type(evidence).__name__}")
        states: dict[int, int] = {}
        likelihoods: dict[int, Array] = {}
        log_scale = 0.0
        for name, value in evidence.items() if evidence is not None else ():
            variable = self.variables.number(name)
            if isinstance(value, str) or not _is_likelihood(value):
                if (code := self.states[variable].code(value)) == MISSING:
                    continue
                is_twice = states.setdefault(variable, code) != code or variable in likelihoods
            else:
                is_twice = variable in states or variable in likelihoods
                weights = _likelihood(name, self.states[variable], value)
                likelihoods[variable] = np.array(weights) / max(weights)
                log_scale += log(max(weights))
            if is_twice:
                raise InputError(f"{name} is given twice, in different states")
        return Findings(states, likelihoods, log_scale)

    def encode(self, table: TableLike, without: int | None = None) -> Codes:
        """A variable with no column is missing throughout, and other columns are not used.

        A column that seems to be a variable's, misspelt, is an error.
        """
        columns = columns_of(table)
        rows = len(next(iter(columns.values())))
        self.check_rows(rows)
        codes = np.full((len(self.sizes), rows), MISSING, np.int16)
        places: dict[int, str] = {}
        unknown = {}
        for name in columns:
            variable = self.variables.find(name)
            if variable is None:
                unknown[name] = columns[name]
            elif places.setdefault(variable, name) != name:
                raise InputError(f"the columns {places[variable]!r} and {name!r} name one variable")
        known = {
            name: columns[places[variable]] if variable in places else ()
            for variable, name in enumerate(self.variables.names)
            if variable != without
        }
        doubtful = check_unknown(unknown, known)
        if not places:
            raise InputError(
                f"no column is named after a variable of the network, such as "
                f"{self.variables.names[0]}: check the table's header"
            )
        warn_of_unused(doubtful)
        for variable, name in places.items():
            if variable != without:
                codes[variable] = _encode_column(columns[name], self.states[variable])
        return codes

    def decode(self, codes: Codes) -> dict[str, list[str]]:
        return {
            name: np.array(states.names, object)[column].tolist()
            for name, states, column in zip(self.variables.names, self.states, codes, strict=True)
        }


def _is_likelihood(value: object) -> bool:
    return isinstance(value, dict | list | tuple | Mapping) or getattr(value, "ndim", 0) > 0


def _likelihood(variable: str, states: Names, given: Any) -> list[float]:
    """Soft evidence, from {state: weight} or from weights in the order of the states."""
    if hasattr(given, "items"):
        weights = {states.number(state): weight for state, weight in given.items()}
    else:
        weights = dict(enumerate(given))
    if not len(weights) == len(given) == len(states.names):
        raise InputError(
            f"soft evidence on {variable} needs one weight for each of its states: "
            f"{', '.join(states.names):.200}"
        )
    ordered = [weights[state] for state in range(len(weights))]
    are_weights = all(isinstance(one, float | Real) and 0 <= float(one) < inf for one in ordered)
    if not (are_weights and any(ordered)):
        raise InputError(
            f"the weights of soft evidence on {variable} must be numbers from 0 up, and not all 0"
        )
    return list(map(float, ordered))


def _state_names(variable: str, states: Iterable[object]) -> Names:
    """A column's `unique()` may be given, so a missing value is no state."""
    if isinstance(states, str | bytes) or not isinstance(states, Iterable):
        raise InputError(f"{variable} needs a list of its states, not {states!r:.60}")
    present = (state for state in states if isinstance(state, str) or not is_missing(state))
    names = (state if isinstance(state, str) else spell(state) for state in present)
    return Names(names, f"state of {variable}")


def _encode_column(values: Sequence[object], states: Names) -> Codes:
    try:
        distinct, places = numbered(values)
    except TypeError:
        raise InputError(
            f"a cell must hold one {states.kind}: give soft evidence to query, a case at a time"
        ) from None
    codes = np.empty(len(distinct), np.int16)
    for place, value in enumerate(distinct):
        try:
            codes[place] = states.code(value)
        except InputError as error:
            raise InputError(f"row {np.argmax(places == place) + 1}: {error}") from None
    return codes[places]


def columns_of(table: TableLike) -> dict[str, Sequence[object]]:
    """A table's columns by name, all of one length."""
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        table = as_table(table).columns
    if not hasattr(table, "items") and hasattr(table, "columns"):  # as in polars
        table = {name: table[name] for name in getattr(table, "column_names", table.columns)}
    if not hasattr(table, "items"):
        raise InputError(
            f"a table is {{column: values}}, a list of {{column: value}} or a DataFrame, "
            f"not {type(table).__name__}"
        )
    columns: dict[str, Sequence[object]] = {}
    for name, values in table.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"the column {name} holds one value: give a list, a value a row")
        if str(name) in columns:
            raise InputError(f"two columns are named {name}: give each a name of its own")
        columns[str(name)] = _cells(values)
    lengths = {len(values): name for name, values in columns.items()}
    if len(lengths) != 1:
        found = " and ".join(f"{name} has {length}" for length, name in lengths.items())
        raise InputError(f"a table needs columns of one length, but {found or 'this has none'}")
    return columns


def _cells(values: Iterable[object]) -> Sequence[object]:
    if not hasattr(values, "__array__"):
        return values if isinstance(values, Sequence) else list(values)
    array = np.asarray(values)
    if array.dtype.kind == "f":
        # No NaN equals another, so each would count as a distinct value.
        array = np.where(np.isnan(array), None, array)  # type: ignore[call-overload]
    return array.tolist()


def states_in(columns: Mapping[str, Sequence[object]]) -> dict[str, list[str]]:
    """The states that occur in each column, sorted, each under its commonest spelling."""
    states = {}
    for name, values in columns.items():
        spellings: dict[str, list[str]] = defaultdict(list)
        for spelling in (spell(value) for value, _ in Counter(values).most_common()):
            if (folded := fold(spelling)) not in BLANKS:
                spellings[folded].append(spelling)
                if len(spellings) > limits.LEARNT_STATES:
                    raise LimitError(
                        f"the column {name} has over {limits.LEARNT_STATES} different values: "
                        f"leave it out, or group its values into bands"
                    )
        if not spellings:
            raise InputError(f"the column {name} is empty: leave it out")
        states[name] = sorted(
            {state for alike in spellings.values() for state in _distinct_spellings(alike)},
            key=lambda state: (0, len(state), state) if state.isdigit() else (1, 0, state),
        )
    return states


def _distinct_spellings(spellings: list[str]) -> list[str]:
    """yes, Yes and YES are one word. AA, Aa and aa are three codes, whose case may be meant."""
    cased = {_tidy(spelling): spelling for spelling in reversed(spellings)}
    letters = set(filter(str.isalpha, fold(spellings[0])))
    usual = all(one in (one.lower(), one.upper(), one.title(), one.capitalize()) for one in cased)
    return spellings[:1] if usual and len(letters) > 1 else list(cased.values())
