"""What `table`, `network` and `text` share: naming the file at fault, and printing CSV."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, filterfalse, repeat
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

from spamnb.batching import batched
from spamnb.errors import InputError
from spamnb.text.printable import printable

FILE = click.Path(dir_okay=False, path_type=Path)

_ROWS_PER_BATCH = 30
_FORMULA = re.compile(r"[\t\r\n]|\s*[=@＝＠]|\s*[-+－＋].", re.DOTALL)
_NUMBER = re.compile(r"[+-](?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
# Some spreadsheets cut at semicolons and tabs too, and so could find a formula in mid-cell.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
_SURELY_PLAIN = re.compile(r"-?[0-9]+\.?[0-9]*|\w[\w .]*")


@contextmanager
def about(file: Path) -> Iterator[None]:
    """Put the file's name in front of any `InputError` that the block raises."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file}: {error}") from error


def print_csv(
    names: Sequence[str],
    columns: Iterable[Iterable[str]],
    numbers: Iterable[NDArray[Any]] | None = None,
    form: str = "%.6f",
) -> None:
    """Print columns of text as UTF-8 CSV, and to their right any rows of `numbers`."""
    rows: Iterator[Sequence[str]] = chain([names], zip(*columns, strict=True))
    ends: Iterator[str] = repeat("\n")
    if numbers is not None:
        ends = chain(["\n"], (f",{form}" * len(row) % (*row.tolist(),) + "\n" for row in numbers))
    if sys.stdout.isatty():
        rows = (list(map(printable, row)) for row in rows)
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
        for run in batched(rows, _ROWS_PER_BATCH):
            unsafe = filterfalse(_SURELY_PLAIN.fullmatch, set(chain.from_iterable(run)))
            written = {cell: as_csv(cell) for cell in unsafe}.get
            stream.write("".join([",".join(map(written, row, row)) + next(ends) for row in run]))


def as_csv(cell: str) -> str:
    """Quote a cell, and guard it against being run as a spreadsheet formula.

    >>> print(*map(as_csv, ["=1+1", "-1.5", "a;b"]))
    '=1+1 -1.5 "a;b"
    """
    if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        cell = "'" + cell
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
