"""Reading CSV and TSV files, in the dialects that spreadsheets and people write."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple

from spamnb.batching import batched
from spamnb.errors import InputError, LimitError
from spamnb.text.canonical import normalised
from spamnb.text.files import count_lines, read_pieces

MAX_CELLS = 10_000_000
MAX_COLUMNS = 16_384  # as in a spreadsheet
MAX_LINES = 1_100_000  # a full spreadsheet has 1,048,576
MAX_LINE = 10_000_000  # characters

# Rarest in ordinary text first: where two split the rows equally well, the rarer is meant.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 100
_BATCH_ROWS, _BATCH_CELLS = 200, 500_000  # the most that are turned into columns at once
UNIT = re.compile(r"-|\(.*\)|\[.*\]")
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass
class Column(Sequence[str]):
    """Cells packed as bytes, to save 60 bytes each. Iterating is fast; indexing is not."""

    _runs: list[bytes] = field(default_factory=list)  # each is some cells, separated by NUL
    _length: int = 0

    def extend(self, cells: Sequence[str]) -> None:
        self._runs.append("\0".join(map(str.strip, cells)).encode())
        self._length += len(cells)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(run.decode().split("\0") for run in self._runs)

    def __getitem__(self, place: Any) -> Any:
        return tuple(self)[place]


@dataclass(frozen=True)
class Delimited:
    """A table of text cells. An empty cell is ""."""

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    lines: Sequence[int]  # the line of the file on which each row starts


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def used(self) -> int:
        """The number of cells, less the empty ones at the end."""
        return next(n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip())


def read_delimited(
    path: str | Path, *, header: bool = True, errors: str = "strict", max_cells: int = MAX_CELLS
) -> Delimited:
    """Read a table separated by commas, semicolons, tabs or bars.

    Empty rows, title rows above the table, spaces round cells, and columns with neither a name
    nor a value are left out. A column without a name, as all are with `header=False`, is called
    "column 1", "column 2" and so on by its place in the file. `errors` is that of `bytes.decode`.
    """
    text = list(_whole_lines(path, read_pieces(path, errors)))
    lines = count_lines(text)
    _check(path, lines, MAX_LINES, "lines")
    separator = _separator(text[0])
    separators = sum(piece.count(separator) for piece in text)
    _check(path, lines + separators, max_cells, "cells")
    rest = _split(text, separator, path, text)
    sample = _without_titles(list(islice(rest, _SAMPLE_ROWS)), header)
    if not sample:
        raise InputError(f"{path} is empty")
    first = sample[0]
    if header:
        names, needed = [name.strip() for name in first.cells], sample.pop(0).used
    else:
        names = [""] * usual_width(sample)[0]
        needed = min(len(names), median_high(row.used for row in sample))
    _check(path, len(names), MAX_COLUMNS, "columns")
    max_rows = min(lines, (lines + separators) // needed)  # short ones will be padded
    _check(path, max_rows * len(names), max_cells, "cells")
    columns, starts = _columns(path, len(names), needed, chain(sample, rest))
    if not starts:
        raise InputError(f"{path} has a header on line {first.line}, but no rows below it")
    table = _table(path, names, columns, starts)
    if header:
        _check_header(path, first.line, names, columns)
        _check_ends(path, table)
    return table


def stream_rows(
    name: str,
    first: str,
    rest: Iterable[str],
    whole: Iterable[str] | None,
    header: bool,
    faults: list[InputError],
) -> tuple[list[Row], Iterator[Row]]:
    """The rows of a table of any length, less its titles: a sample of the first, and the others.

    The table comes in pieces of whole lines, and only the `first` is needed for the sample. `whole`
    is all the pieces, if they can be read again. Cells are not stripped or padded. An error that
    cuts the sample short is added to `faults`, and is raised when the other rows are read.
    """
    separator = _separator(first)
    start = list(_rows([first], separator, quoted=True))
    if whole is None:
        # Its last row may be a quoted cell of several lines that the piece cuts in two.
        end = start[-1].line - 1 if len(start) > _SAMPLE_ROWS else None
        whole = ["".join(islice(io.StringIO(first, newline=""), end))]
    rows = _split(chain([first], rest), separator, name, whole)
    sample: list[Row] = []
    try:
        for row in islice(rows, min(len(start) or 1, 10 * _SAMPLE_ROWS)):
            sample.append(row)
    except InputError as error:
        if not sample:
            raise
        faults.append(error)
        rows = _failing(error)
    return _without_titles(sample, header), rows


def _failing(error: InputError) -> Iterator[Row]:
    yield from ()
    raise error


def fitted(path: str | Path, row: Row, width: int, needed: int) -> list[str]:
    """A row's cells, padded to `width`. It must have `needed` cells, and no value past `width`."""
    line, cells = row
    if len(cells) < needed or any(map(str.strip, cells[width:])):
        remedy = "add the missing ones" if len(cells) < needed else "quote text that is split"
        raise InputError(
            f"{path}, line {line}: expected {width} cells, found {len(cells)}; "
            f"{remedy}, or remove the line"
        )
    return cells[:width] + [""] * (width - len(cells))


def check_distinct(path: str | Path, names: Sequence[str]) -> None:
    [(name, count)] = Counter(names).most_common(1)
    if count > 1:
        raise InputError(
            f"{path}: the header names {count} columns {name!r}; give each a name of its own"
        )


def whole_lines_end(text: str) -> int:
    """Where the last complete line ends. A CR at the very end may be half of a CRLF."""
    return max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1


def _check(path: str | Path, amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(f"{path} has more than {limit:,} {what}; split it into smaller files")


def _whole_lines(path: str | Path, pieces: list[str]) -> Iterator[str]:
    """Consume the pieces and recut them at line ends, in NFC and with plain spaces."""
    rest = ""
    while pieces or rest:
        text = rest + pieces.pop(0) if pieces else rest
        end = whole_lines_end(text) if pieces else len(text)
        text, rest = text[:end], text[end:]
        _check(path, len(rest), MAX_LINE, "characters in a line")
        if text:
            yield normalised(text)
    yield ""  # so that even an empty file has a first piece


def _rows(text: Iterable[str], separator: str, quoted: bool, strict: bool = False) -> Iterator[Row]:
    """The rows that hold anything. A `csv.Error` carries the line on which the bad row starts."""
    # The csv module has one limit for the whole process, by default too low for a long message.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE))
    reader = csv.reader(
        chain.from_iterable(io.StringIO(piece, newline="") for piece in text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(line) from error


def usual_width(rows: Iterable[Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, not counting lone cells, and how many have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))


def _separator(start: str) -> str:
    return max(_SEPARATORS, key=lambda candidate: _regularity(start, candidate))


def _regularity(start: str, separator: str) -> tuple[float, bool]:
    """How well a separator fits: the share of the first rows that it splits alike, or at all."""
    rows = list(islice(_rows([start], separator, quoted=True), _SAMPLE_ROWS))
    split = sum(len(row.cells) > 1 for row in rows)
    if split < min(2, len(rows)) or 3 * split <= len(rows):
        return 0, separator == ","  # a single column is CSV
    return (split + usual_width(rows)[1]) / len(rows), False


def _split(
    text: Iterable[str], separator: str, path: str | Path, sample: Iterable[str]
) -> Iterator[Row]:
    """`sample` is the part of the text that shows whether TSV is quoted. It is read repeatedly."""
    if separator == "\t" and _is_plain_tsv(sample):
        yield from _rows(text, separator, quoted=False)
        return
    try:
        yield from _quoted_rows(text, separator)
    except csv.Error as error:
        raise InputError(
            f"{path}, line {error.args[0]}: a quote opens a cell but does not close it; "
            'put the whole cell in quotes, and write each quote inside it as ""'
        ) from error


def _quoted_rows(text: Iterable[str], separator: str) -> Iterator[Row]:
    spaces_after_quote = re.compile(rf'"(?<!"")((?:"")*) +(?=[{separator}\r\n]|\Z)')
    tidy = (spaces_after_quote.sub(r'"\1', piece) for piece in text)
    return _rows(tidy, separator, quoted=True, strict=True)


def _is_plain_tsv(text: Iterable[str]) -> bool:
    """Plain TSV has no quoting, so there a quote is part of the text."""
    if not any('"' in piece for piece in text):
        return True
    try:
        quoted = sum(1 for _ in _quoted_rows(text, "\t"))
    except csv.Error:
        return True
    # Two stray quotes can pair up and swallow the well-formed lines between them.
    rest = _rows(text, "\t", quoted=False)
    plain = chain(_without_titles(list(islice(rest, _SAMPLE_ROWS)), header=False), rest)
    widths = Counter(len(row.cells) for row in plain)
    return len(widths) == 1 and 1 not in widths and quoted < widths.total()


def _without_titles(sample: list[Row], header: bool) -> list[Row]:
    """Drop the leading rows that are far narrower than the table."""
    widths = [row.used for row in sample if row.used > 1]
    if len(widths) < min(2, len(sample) - 1) or not widths:
        return sample
    title_width = max(1, median_high(widths) // 2)
    # Spreadsheets pad a title with empty cells. Without a header, that could be a row of data.
    is_title = [(row.used if header else len(row.cells)) <= title_width for row in sample]
    return sample[is_title.index(False) :]


def _columns(
    path: str | Path, width: int, needed: int, rows: Iterator[Row]
) -> tuple[list[Column], Sequence[int]]:
    """The columns, and each row's line."""
    columns, lines = [Column() for _ in range(width)], array("q")
    for run in batched(rows, min(_BATCH_ROWS, _BATCH_CELLS // width)):
        for row in run:
            if len(row.cells) != width:
                row.cells[:] = fitted(path, row, width, needed)
        starts, whole = zip(*run, strict=True)
        lines.extend(starts)
        for column, part in zip(columns, zip(*whole, strict=True), strict=True):
            column.extend(part)
    return columns, lines


def _table(
    path: str | Path, names: list[str], columns: list[Column], lines: Sequence[int]
) -> Delimited:
    kept = [
        (name or f"column {place}", column)
        for place, (name, column) in enumerate(zip(names, columns, strict=True), 1)
        if name or any(column)
    ]
    check_distinct(path, [name for name, _ in kept])
    return Delimited(tuple(name for name, _ in kept), tuple(column for _, column in kept), lines)


def _check_header(path: str | Path, line: int, names: list[str], columns: list[Column]) -> None:
    """Refuse gaps between names, as merged cells leave. A row index in front needs no name."""
    first = next(place for place, name in enumerate(names) if name)
    for place in range(first, len(names)):
        if not names[place] and any(columns[place]):
            raise InputError(
                f"{path}, line {line}: column {place + 1} has values but no name; "
                "keep one header row, with a name for each column"
            )


def _check_ends(path: str | Path, table: Delimited) -> None:
    """Refuse a row of units at the top, or of totals at the bottom, that would pass for data."""
    if len(table.lines) == 1:
        return
    tops = ((next(iter(column)), column) for column in table.columns)
    if all(UNIT.fullmatch(top) and column.count(top) == 1 for top, column in tops if top):
        raise InputError(f"{path}, line {table.lines[0]}: this looks like units; remove the line")
    left = table.columns[0]
    if TOTAL.fullmatch(last := left[-1]) and left.count(last) == 1:
        raise InputError(f"{path}, line {table.lines[-1]}: this looks like totals; remove the line")
