"""CSV and TSV files, read as people really save them and written so that text stays text."""

import csv
import io
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import NamedTuple, TextIO

import webencodings

from spamnb.errors import InputError, LimitError

MAX_BYTES = 100_000_000
MAX_CELLS = 10_000_000
MAX_LINES = 1_100_000  # a full spreadsheet has 1,048,576

# Rarest in ordinary text first: where two split the rows equally well, the rarer is meant.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 100
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_UNIT = re.compile(r"-|\(.*\)|\[.*\]")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_FORMULA = re.compile(r"[\t\r\n]|\s*[=@]|\s*[+-].", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")


@dataclass(frozen=True)
class Delimited:
    """A table of text cells. An empty cell is ""."""

    names: tuple[str, ...]
    columns: tuple[tuple[str, ...], ...]
    lines: tuple[int, ...]  # the line of the file on which each row starts


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def used(self) -> int:
        """The number of cells, less the empty ones at the end."""
        return next(n for n in range(len(self.cells), 0, -1) if self.cells[n - 1])


def read_delimited(path: str | Path, *, header: bool = True, errors: str = "strict") -> Delimited:
    """Read a table separated by commas, semicolons, tabs or bars.

    Empty rows, title rows above the table, spaces round cells, and columns with neither a name
    nor a value are left out. A column without a name, as all are with `header=False`, is called
    "column 1", "column 2" and so on by its place in the file. `errors` is that of `bytes.decode`.
    """
    # Cells that look the same must be the same category.
    text = unicodedata.normalize("NFC", read_text(path, errors)).replace("\xa0", " ")
    lines = max(text.count("\n"), text.count("\r"))
    if lines > MAX_LINES:
        raise LimitError(f"{path} has more than {MAX_LINES:,} lines; split it into smaller files")
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    if text.count(separator) + lines > MAX_CELLS:
        raise LimitError(f"{path} has more than {MAX_CELLS:,} cells; split it into smaller files")
    rows = _without_titles(_split(text, separator, path), header)
    if not rows:
        raise InputError(f"{path} is empty")
    if not header:
        width = _usual_width(rows[:_SAMPLE_ROWS])[0]
        needed = min(width, median_high(row.used for row in rows[:_SAMPLE_ROWS]))
        return _table(path, [""] * width, needed, rows)
    first, *body = rows
    if not body:
        raise InputError(f"{path} has a header on line {first.line}, but no rows below it")
    table = _table(path, first.cells, first.used, body)
    _check_header(path, first, body)
    _check_ends(path, table)
    return table


def read_text(path: str | Path, errors: str = "strict") -> str:
    """The text of a file in UTF-8, or in the encoding that its byte order mark names."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise LimitError(f"{path} is over {MAX_BYTES // 10**6} MB; split it into smaller files")
    try:
        text: str = webencodings.decode(data, "utf-8", errors)[0]
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(
            f"{path}, line {line}: not UTF-8 text; save it as UTF-8 text or CSV"
        ) from error
    if "\0" in text[:16]:
        raise InputError(f"{path} is not a text file; save it as UTF-8 text or CSV")
    return text.replace("\0", "")


def _rows(text: str, separator: str, *, quoted: bool, strict: bool = False) -> Iterator[_Row]:
    """The rows that hold anything. A `csv.Error` carries the line on which the bad row starts."""
    # The csv module has one limit for the whole process, by default too low for a long message.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    reader = csv.reader(
        (match[0] for match in _LINE.finditer(text)),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            if any(stripped := list(map(sys.intern, map(str.strip, cells)))):
                yield _Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(line) from error


def _usual_width(rows: Iterable[_Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, not counting lone cells, and how many have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))


def _regularity(text: str, separator: str) -> tuple[float, bool]:
    """How well a separator fits: the share of the first rows that it splits alike, or at all."""
    rows = list(islice(_rows(text[:1_000_000], separator, quoted=True), _SAMPLE_ROWS))
    split = sum(len(row.cells) > 1 for row in rows)
    if split < min(2, len(rows)) or 3 * split <= len(rows):
        return 0, separator == ","  # a single column is CSV
    return (split + _usual_width(rows)[1]) / len(rows), False


def _split(text: str, separator: str, path: str | Path) -> list[_Row]:
    """Split into rows. Plain TSV has no quoting, so there a quote may be part of the text."""
    spaces_after_quote = rf'"(?<!"")((?:"")*) +(?=[{separator}\r\n]|\Z)'
    tidy = re.sub(spaces_after_quote, r'"\1', text)
    try:
        rows = list(_rows(tidy, separator, quoted=True, strict=True))
    except csv.Error as error:
        if separator == "\t":
            return list(_rows(text, separator, quoted=False))
        raise InputError(
            f"{path}, line {error.args[0]}: a quote opens a cell but does not close it; "
            'put the whole cell in quotes, and write each quote inside it as ""'
        ) from error
    if separator == "\t" and '"' in text:
        # Two stray quotes can pair up and swallow the well-formed lines between them.
        plain = _without_titles(list(_rows(text, separator, quoted=False)), header=False)
        if len(rows) < len(plain) == _usual_width(plain)[1]:
            return plain
    return rows


def _without_titles(rows: list[_Row], header: bool) -> list[_Row]:
    """Drop the leading rows that are far narrower than the table."""
    sample = rows[:_SAMPLE_ROWS]
    widths = [row.used for row in sample if row.used > 1]
    if len(widths) < min(2, len(sample) - 1) or not widths:
        return rows
    title_width = max(1, median_high(widths) // 2)
    # Spreadsheets pad a title with empty cells. Without a header, that could be a row of data.
    is_title = [(row.used if header else len(row.cells)) <= title_width for row in sample]
    return rows[is_title.index(False) :]


def _table(path: str | Path, names: list[str], needed: int, rows: list[_Row]) -> Delimited:
    """Turn rows into columns. A row has `needed` cells at least, and no value past the names."""
    width = len(names)
    if width * len(rows) > MAX_CELLS:
        raise LimitError(f"{path} has more than {MAX_CELLS:,} cells; split it into smaller files")
    for line, cells in rows:
        if len(cells) == width:
            continue
        if len(cells) < needed or any(cells[width:]):
            remedy = "add the missing ones" if len(cells) < needed else "quote text that is split"
            raise InputError(
                f"{path}, line {line}: expected {width} cells, found {len(cells)}; "
                f"{remedy}, or remove the line"
            )
        cells[:] = cells[:width] + [""] * (width - len(cells))
    columns = zip(*(row.cells for row in rows), strict=True)
    kept = [
        (name or f"column {place}", column)
        for place, (name, column) in enumerate(zip(names, columns, strict=True), 1)
        if name or any(column)
    ]
    name, count = Counter(name for name, _ in kept).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{path}: the header names {count} columns {name!r}; give each a name of its own"
        )
    return Delimited(
        names=tuple(name for name, _ in kept),
        columns=tuple(column for _, column in kept),
        lines=tuple(row.line for row in rows),
    )


def _check_header(path: str | Path, header: _Row, body: list[_Row]) -> None:
    """Refuse gaps between names, as merged cells leave. A row index in front needs no name."""
    names = header.cells
    first = next(place for place, name in enumerate(names) if name)
    for place in range(first, len(names)):
        if not names[place] and any(row.cells[place] for row in body):
            raise InputError(
                f"{path}, line {header.line}: column {place + 1} has values but no name; "
                "keep one header row, with a name for each column"
            )


def _check_ends(path: str | Path, table: Delimited) -> None:
    """Refuse a row of units at the top, or of totals at the bottom, that would pass for data."""
    tops = [column for column in table.columns if column[0]]
    left = table.columns[0]
    if all(_UNIT.fullmatch(top[0]) and top.count(top[0]) == 1 < len(top) for top in tops):
        raise InputError(f"{path}, line {table.lines[0]}: this looks like units; remove the line")
    if _TOTAL.fullmatch(left[-1]) and left.count(left[-1]) == 1 < len(left):
        raise InputError(f"{path}, line {table.lines[-1]}: this looks like totals; remove the line")


def write_delimited(
    stream: TextIO, names: Sequence[str], rows: Iterable[Iterable[object]], separator: str = ","
) -> None:
    """Write a header and rows, each ending in a newline. None is an empty cell.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    # With CRLF as its line ending, the csv module quotes cells that hold either CR or LF.
    for row in chain([names], rows):
        line = io.StringIO()
        csv.writer(line, delimiter=separator, lineterminator="\r\n").writerow(map(_as_text, row))
        stream.write(line.getvalue().removesuffix("\r\n") + "\n")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
