"""Texts in named columns: CSV, TSV and JSON Lines."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from typing import Any, TypeVar

from spamnb.errors import InputError
from spamnb.text.canonical import key
from spamnb.text.delimited import TOTAL, UNIT, Row, check_distinct, fitted, stream_rows, usual_width
from spamnb.text.field_names import check_spelling
from spamnb.text.sources.columns import Columns, choose, is_header
from spamnb.text.sources.entries import Entry, Layout
from spamnb.text.sources.streams import Stream

Item = TypeVar("Item")

_SAMPLE_LINES = 1000


def read_table(stream: Stream, first: str, rest: Iterable[str], layout: Layout) -> Iterator[Entry]:
    whole = replace(stream, errors="replace") if stream.can_be_reread else None
    may_have_header = layout.header is not False
    sample, others = stream_rows(stream.name, first, rest, whole, may_have_header, stream.faults)
    if not sample:
        return
    with _blaming_faults(stream):
        header = _header(stream, sample, layout)
    width = len(header.cells) if header else usual_width(sample)[0]
    needed = header.used if header else min(width, max(row.used for row in sample))
    titles = [cell.strip() for cell in header.cells] if header else [""] * width
    names = [title or f"column {place}" for place, title in enumerate(titles, 1)]
    check_distinct(stream.name, names)

    def records(rows: Iterable[Row]) -> Iterator[tuple[int, dict[str, str]]]:
        for row in rows:
            cells = [cell.strip() for cell in fitted(stream.name, row, width, needed)]
            if cells != titles:  # files that were joined repeat their header
                yield row.line, dict(zip(names, cells, strict=True))

    start = _well_formed(stream, sample, records)
    columns = _choose(stream, {name: [cells[name] for cells in start] for name in names}, layout)
    lacking = frozenset(layout.trained_fields) - {*map(key, names)}
    _check_spelling(stream.name, [name for name in names if name not in columns.named], lacking)
    if lacking:
        layout.notes[f"table(s) with no column for the model's {sorted(lacking)!r:.200}"] += 1
    for place, (line, cells) in enumerate(records(chain(sample, others))):
        if layout.labelled and _is_units_or_totals(cells, is_first=not place):
            raise InputError(
                f"{stream.name}, line {line}: this looks like units or totals; remove the line"
            )
        yield _entry(stream, line, cells, columns)


def _well_formed(
    stream: Stream,
    sample: Iterable[Item],
    records: Callable[[Iterable[Item]], Iterator[tuple[int, dict[str, Any]]]],
) -> list[dict[str, Any]]:
    """The records to choose the columns by. A malformed one is an error only when it is reached."""
    found = []
    for item in sample:
        try:
            found += [record for _, record in records([item])]
        except InputError as error:
            stream.faults.append(error)
    return found


@contextmanager
def _blaming_faults(stream: Stream) -> Iterator[None]:
    """If the layout cannot be told from a sample that has a malformed line, report that line."""
    try:
        yield
    except InputError:
        if stream.faults:
            raise stream.faults[0] from None
        raise


def _check_spelling(place: str, unused: Sequence[str], lacking: frozenset[str]) -> None:
    try:
        check_spelling(unused, lacking)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _header(stream: Stream, sample: list[Row], layout: Layout) -> Row | None:
    if (has_header := layout.header) is None:
        top, *below = ([cell.strip() for cell in row.cells] for row in sample)
        has_header = is_header(top, [row for row in below if len(row) == len(top)], layout.columns)
    if has_header is None:
        raise InputError(
            f"{stream.name}, line {sample[0].line}: cannot tell whether this names the columns; "
            "say --header or --no-header"
        )
    return sample[0] if has_header else None


def _is_units_or_totals(cells: Mapping[str, str], is_first: bool) -> bool:
    """Whether a row holds a spreadsheet's units or totals, which would be learnt as a class."""
    filled = [cell for cell in cells.values() if cell]
    if is_first and all(map(UNIT.fullmatch, filled)):
        return True
    return bool(TOTAL.fullmatch(filled[0])) and not any(map(str.isalpha, "".join(filled[1:])))


def read_json_lines(
    stream: Stream, first: str, rest: Iterable[str], layout: Layout
) -> Iterator[Entry]:
    def records(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, dict[str, Any]]]:
        return ((line, _json_object(stream, line, text)) for line, text in lines)

    lines = (each for each in stream.numbered_lines(first, rest) if each[1])
    # Only lines that are complete in the first piece, since the next may be slow or malformed.
    complete = first[: first.rfind("\n") + 1] or first
    in_first = sum(bool(text) for _, text in stream.numbered_lines(complete, []))
    sample = list(islice(lines, min(in_first or 1, _SAMPLE_LINES)))
    start = _well_formed(stream, sample, records)
    names = dict.fromkeys(name for record in start for name in record)
    # A record may leave a field out, and in a pipe the sample may be one record.
    absent = (name for name in layout.columns.fields if key(name) not in map(key, names))
    names |= dict.fromkeys(absent if len(start) == 1 else ())
    values = {name: [as_cell(record.get(name)) for record in start] for name in names}
    columns = _choose(stream, values, layout)
    columns_of = _columns_by_keys(columns, layout, start)
    for line, record in records(chain(sample, lines)):
        if not any(name in record for name in columns.text):
            raise InputError(
                f"{stream.name}, line {line} has no {columns.text[0]!r}; "
                "give every object the same keys"
            )
        try:
            own = columns_of(tuple(record))
        except InputError as error:
            raise InputError(f"{stream.name}, line {line}: {error}") from error
        yield _entry(stream, line, record, own)


def _columns_by_keys(
    columns: Columns, layout: Layout, sample: Iterable[Mapping[str, Any]]
) -> Callable[[tuple[str, ...]], Columns]:
    """A function from the keys of an object to its columns, since each may have other fields."""
    others = {*columns.text, columns.label, columns.id} - {*columns.fields}
    wanted = frozenset(map(key, (*columns.fields, *layout.trained_fields)))
    # A key that stands beside a field is not that field, misspelt.
    beside: defaultdict[str, set[str]] = defaultdict(set)
    for names in {tuple(record) for record in sample}:
        fields = wanted.intersection(map(key, names))
        for name in names:
            beside[name] |= fields

    @lru_cache(maxsize=64)
    def columns_of(names: tuple[str, ...]) -> Columns:
        lacking = wanted.difference(map(key, names))
        free = [name for name in names if name not in others]
        for name in free:
            if key(name) not in wanted:
                check_spelling([name], lacking.difference(beside.get(name, ())))
        return replace(columns, fields=tuple(name for name in free if key(name) in wanted))

    return columns_of


def _json_object(stream: Stream, line: int, text: str) -> dict[str, Any]:
    try:
        record = json.loads(text, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(
            f"{stream.name}, line {line} is not a JSON object; write one on each line, "
            "as `jq -c '.[]'` does with an array"
        )
    return record


def as_cell(value: object) -> str:
    """A JSON value as a table would have it."""
    if isinstance(value, list):
        return " ".join(each if isinstance(each, str) else json.dumps(each) for each in value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value)


def _choose(stream: Stream, values: Mapping[str, Sequence[str]], layout: Layout) -> Columns:
    asked = layout.columns
    trained = {*map(key, layout.trained_fields)} - {*map(key, asked.named)}
    fields = (*asked.fields, *(name for name in values if key(name) in trained))
    with _blaming_faults(stream):
        try:
            return choose(values, replace(asked, fields=fields), layout.labelled)
        except InputError as error:
            raise InputError(f"{stream.name}: {error}") from error


def _entry(stream: Stream, line: int, cells: Mapping[str, Any], columns: Columns) -> Entry:
    prose = "\n".join(filter(None, (as_cell(cells.get(name)) for name in columns.text)))
    fields = {name: cells.get(name) for name in columns.fields}
    label = cells.get(columns.label) if columns.label else None
    if isinstance(label, dict) or (isinstance(label, list) and len(label) > 1):
        raise several_labels(stream, line)
    text_id = as_cell(cells.get(columns.id)) if columns.id else None
    if text_id == "":
        raise InputError(f"{stream.name}, line {line} has no {columns.id!r}; give each text an id")
    text = fields | {"text": prose} if fields else prose
    return Entry(f"{stream.name}:{line}", text, as_cell(label), text_id, cells)


def several_labels(stream: Stream, line: int) -> InputError:
    return InputError(
        f"{stream.name}, line {line} has several labels, and a text takes one; "
        "keep one, or train a model for each label"
    )
