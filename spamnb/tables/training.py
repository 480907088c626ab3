"""From a table and the user's overrides to a model that is ready to be trained on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from spamnb.bayes.columns import distinct
from spamnb.errors import InputError
from spamnb.tables import files, limits
from spamnb.tables.column_models import UnusedColumn, text_batches
from spamnb.tables.kinds import infer_kind
from spamnb.tables.mixed import DEFAULT_BINS, MixedNB
from spamnb.text.delimited import Delimited
from spamnb.text.tokenizer import tokenize


@dataclass(frozen=True)
class Options:
    """What to learn. Columns are named in any letter case."""

    target: str
    kinds: Mapping[str, str]
    bins: Mapping[str, Any]
    alpha: float


@dataclass(frozen=True)
class Prepared:
    model: MixedNB  # not yet trained
    data: files.Labelled  # the columns that it uses
    kinds: dict[str, str]  # of all but the target: as given, else as inferred


def prepare(table: Delimited, options: Options, decimal: str | None = None) -> Prepared:
    """Convert the columns, drop the unused ones, and check that the model will fit in memory."""
    target = files.find_column(options.target, table.names)
    names = [name for name in table.names if name != target]
    if not names:
        raise InputError(f"there is no column to learn from beside {target!r}")
    bins = {files.find_column(name, names): cut for name, cut in options.bins.items()}
    kinds = dict.fromkeys(names, "") | dict.fromkeys(bins, "binned")
    kinds |= {files.find_column(name, names): kind for name, kind in options.kinds.items()}
    labels = files.read_labels(table, target, decimal)

    def used(columns: files.Columns) -> files.Columns:
        for name, column in columns:
            kinds[name] = kinds[name] or infer_kind(name, column)
            if kinds[name] not in UnusedColumn.KINDS:
                yield name, column

    wanted = files.select(table, [name for name in names if kinds[name] != "ignore"], decimal)
    columns = files.gather(used(files.of_labelled_rows(wanted, labels)))
    if not columns:
        raise InputError("every column is left out; give one a kind with --kind NAME=KIND")
    data = files.Labelled({n: columns[n] for n in names if n in columns}, labels[labels != ""])
    model = MixedNB(
        {name: kinds[name] for name in data.columns},
        bins={name: cut for name, cut in bins.items() if name in columns},
        alpha=options.alpha,
    )
    _check_size(data, kinds, bins)
    return Prepared(model, data, kinds)


def _check_size(data: files.Labelled, kinds: Mapping[str, str], bins: Mapping[str, Any]) -> None:
    """Refuse a model that would not fit, before any memory goes on it."""
    classes = len(set(data.labels.tolist()))
    max_terms = min(limits.TERMS, limits.COUNTS // classes)
    terms = 0
    for name, column in data.columns.items():
        match kinds[name]:
            case "text":
                terms += _count_words(column, max_terms - terms)
            case "categorical":
                terms += len(distinct(column).values)
            case "binned":
                cut = bins.get(name, DEFAULT_BINS)
                terms += min(cut, len(column)) if isinstance(cut, int) else len(cut)
            case _:
                terms += 3  # a weight, a mean and a spread
        what = f"categories and words, the limit for {classes:,} classes"
        limits.check(terms, max_terms, what, limits.LEAVE_OUT)


def _count_words(column: NDArray[Any], limit: int) -> int:
    """The number of distinct words, counted only until it passes `limit`."""
    texts, words = list(map(str, column)), set()
    for rows in text_batches(texts):
        words.update(tokenize(texts[rows]).terms)
        if len(words) > limit:
            break
    return len(words)
