"""Reading a table of probabilities by its labels, as a Series or a data frame has them."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from spamnb.errors import InputError
from spamnb.network.table import Names, Schema


class _Level(NamedTuple):
    """The labels that an axis has for one variable. An axis with a MultiIndex has several."""

    axis: int
    name: object
    labels: list[Any]


def in_state_order(schema: Schema, family: Sequence[int], given: Any) -> Any:
    """A table with an axis for each variable of the family. One with no labels is left as it is."""
    if isinstance(given, list | tuple) and len(family) > 1:
        return [in_state_order(schema, family[1:], part) for part in given]
    if not (levels := _levels(given)):
        return given
    if len(levels) != len(family):
        names = ", ".join(schema.variables.names[variable] for variable in family)
        raise InputError(f"it needs a level of labels for each of {names}, and has {len(levels)}")
    values = given.to_numpy()
    places = {}  # by variable: its state in each cell, shaped to broadcast against `values`
    for level, variable in zip(levels, _variables(schema, family, levels), strict=True):
        shape = [-1 if axis == level.axis else 1 for axis in range(values.ndim)]
        places[variable] = np.array(_states(schema.states[variable], level), int).reshape(shape)
    sizes, cells = [schema.sizes[one] for one in family], tuple(places[one] for one in family)
    if not values.size == len(np.unique(np.ravel_multi_index(cells, sizes))) == prod(sizes):
        raise InputError("its labels must name each combination of states once")
    table = np.empty(sizes, values.dtype)
    table[cells] = values
    return table


def _levels(given: Any) -> list[_Level]:
    if hasattr(given, "axes"):  # as in pandas
        return [
            _Level(axis, name, list(index.get_level_values(number)))
            for axis, index in enumerate(given.axes)
            for number, name in enumerate(index.names)
        ]
    if hasattr(given, "columns") and hasattr(given, "to_numpy"):  # as in polars
        columns = [n if name == f"column_{n}" else name for n, name in enumerate(given.columns)]
        return [_Level(0, None, [*range(len(given))]), _Level(1, None, columns)]
    return []


def _variables(schema: Schema, family: Sequence[int], levels: Sequence[_Level]) -> list[int]:
    """The variable that each level is named after, or else the next that none is named after."""
    named = [None if each.name is None else schema.variables.find(each.name) for each in levels]
    for level, variable in zip(levels, named, strict=True):
        if variable is not None and (variable not in family or named.count(variable) > 1):
            raise InputError(f"it has a level of labels too many for {level.name}")
    others = (variable for variable in family if variable not in named)
    return [next(others) if variable is None else variable for variable in named]


def _states(states: Names, level: _Level) -> list[int]:
    """The number of the state that each label names. The default 0, 1, ... are positions."""
    positions = [*range(len(states.names))]
    if [*map(str, level.labels)] != [*map(str, positions)] or isinstance(level.labels[0], str):
        return [*map(states.number, level.labels)]
    as_states = [*map(states.find, positions)]
    if None not in as_states and as_states != positions:
        raise InputError(
            f"0, 1, ... could be positions or each a {states.kind}: give the labels as text"
        )
    return positions
