"""From a labelled table and the user's overrides to a model, and what to say of its columns."""

from collections.abc import Iterator, Mapping
from typing import Any

from numpy.typing import NDArray

from spamnb.bayes.columns import distinct
from spamnb.errors import InputError
from spamnb.tables.column_models import UnusedColumn
from spamnb.tables.files import Labelled, check_size, find_column
from spamnb.tables.kinds import infer_kind
from spamnb.tables.mixed import MixedNB


def column_kinds(
    data: Labelled, kinds: Mapping[str, str], bins: Mapping[str, Any]
) -> dict[str, str]:
    """The kind of every column: as given, else as inferred."""
    names = list(data.columns)
    given = {find_column(name, names): "binned" for name in bins}
    given |= {find_column(name, names): kind for name, kind in kinds.items()}
    return {name: given.get(name) or infer_kind(name, data.columns[name]) for name in names}


def plan(
    data: Labelled, kinds: Mapping[str, str], bins: Mapping[str, Any], alpha: float
) -> MixedNB:
    """An untrained model with these kinds, once it is clear that it can be trained."""
    used = {name: "ignore" if kind in UnusedColumn.KINDS else kind for name, kind in kinds.items()}
    if set(used.values()) == {"ignore"}:
        raise InputError("every column is left out; give one a kind with --kind NAME=KIND")
    check_size(data, used)
    edges = {find_column(name, list(kinds)): cut for name, cut in bins.items()}
    return MixedNB(used, bins=edges, alpha=alpha)


def used_columns(model: MixedNB) -> list[str]:
    return [name for name, kind in model.kinds_.items() if kind not in UnusedColumn.KINDS]


def unseen_values(model: MixedNB, columns: Mapping[str, NDArray[Any]]) -> Iterator[tuple[str, int]]:
    """The categorical columns that hold values the model never saw, and how many such values."""
    for name, kind in model.kinds_.items():
        if kind == "categorical":
            seen = next(iter(model.conditionals(name).values()))
            if unseen := set(distinct(columns[name]).values) - {None, *seen}:
                yield name, len(unseen)
