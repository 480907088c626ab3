"""Mail that comes with its labels: a TREC index, or a CSV file of short texts."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Literal

from spamnb.errors import InputError
from spamnb.mail.arrival import arrival_order, arrival_time
from spamnb.mail.binary import why_not_mail
from spamnb.mail.sources.files import read_file
from spamnb.mail.sources.messages import RawMessage, Unreadable
from spamnb.text.delimited import read_delimited
from spamnb.text.files import read_text

LabelName = Literal["spam", "ham"]

_WORDS: dict[str, LabelName] = {
    **dict.fromkeys(["spam", "junk"], "spam"),
    **dict.fromkeys("ham notspam nonspam nospam notjunk legit legitimate".split(), "ham"),
}
_BOOLEANS = {
    **dict.fromkeys(["1", "1.0", "1,0", "+1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "-1", "false", "f", "no", "n"], False),
}
_LABEL_NAMES = {"label", "labels", "class", "category", "target", "type", "v1"}
_TEXT_NAMES = {"text", "message", "body", "sms", "content", "emailtext", "v2"}
_INDEX_LINE = re.compile(r'"?(spam|ham)"?[\s,;|]+"?(.*?[^\s"])"?', re.IGNORECASE)
_SPOOL_BYTES = 200_000_000


@dataclass(frozen=True)
class Labelled:
    """A message, where it came from, and what it is said to be."""

    origin: str
    raw: bytes
    label: LabelName


def read_index(path: str | Path) -> Iterator[Labelled | Unreadable]:
    """Read lines of `spam PATH` or `ham PATH`. The whole index is checked by this call."""
    entries = []
    folder = Path(path).parent
    for number, line in enumerate(read_text(path, "surrogateescape").splitlines(), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        if "\0" in line or not (match := _INDEX_LINE.fullmatch(line)):
            raise InputError(
                f"{path}, line {number}: expected 'spam PATH' or 'ham PATH', found {line[:60]!r}; "
                "fix the line, or start it with #"
            )
        entries.append((str(folder / match[2]), _WORDS[match[1].lower()]))
    if not entries:
        raise InputError(f"{path} lists no messages")
    return (_with_label(read_file(file), label) for file, label in entries)


def _with_label(item: RawMessage | Unreadable, label: LabelName) -> Labelled | Unreadable:
    return Labelled(item.origin, item.raw, label) if isinstance(item, RawMessage) else item


def read_csv(path: str | Path) -> Iterator[Labelled | Unreadable]:
    """Read labelled short texts. A row's origin is `path:line`. The layout is checked by this call.

    Each text comes after an empty line, so that one such as "Note: hello" is not read as a header.
    """
    table = read_delimited(path, header=False, errors="replace")
    rows = list(zip(*table.columns, strict=True))
    start = _first_data_row(rows)
    names = [_normalised(cell) for cell in rows[start - 1]] if start else [""] * len(table.columns)
    columns = [column[start:] for column in table.columns]
    label_at = _label_column(path, names, columns)
    text_of = _text_reader(path, names, columns, label_at)

    def item(line: int, row: Sequence[str]) -> Labelled | Unreadable:
        origin, text = f"{path}:{line}", text_of(row)
        if (label := _label(row[label_at], names[label_at])) is None:
            return Unreadable(origin, f"the label {row[label_at][:40]!r} is neither spam nor ham")
        if not text:
            return Unreadable(origin, "the text is empty")
        if reason := why_not_mail(raw := b"\n" + text.encode()):
            return Unreadable(origin, reason)
        return Labelled(origin, raw, label)

    return map(item, table.lines[start:], rows[start:])


def _normalised(cell: str) -> str:
    """A label or a column's name, without case, width and spacing: "Not spam" is "notspam"."""
    return re.sub(r"[\s_?]|\.$|(?<=\w)-", "", unicodedata.normalize("NFKC", cell[:40]).lower())


def _named_label(name: str) -> LabelName | None:
    """The label of the true rows in a column called "spam" or "is_ham"."""
    return _WORDS.get(name.removeprefix("is"))


def _label(cell: str, column_name: str = "") -> LabelName | None:
    key = _normalised(cell)
    if key not in _BOOLEANS:
        return _WORDS.get(key)
    return "spam" if _BOOLEANS[key] != (_named_label(column_name) == "ham") else "ham"


def _first_data_row(rows: Sequence[Sequence[str]]) -> int:
    """The number of rows, of titles and then a header, that come before the data."""
    for number, row in enumerate(rows[:20]):
        keys = {_normalised(cell) for cell in row} - {""}
        if not any(map(_label, row)):
            # A row of several words and no known name may be data with a mistyped label.
            names_columns = keys & (_LABEL_NAMES | _TEXT_NAMES) or any(map(_named_label, keys))
            if len(keys) > 1 and not names_columns and any(cell.count(" ") > 1 for cell in row):
                return number
        elif not _is_boolean_header(row, rows[number + 1 : number + 2]):
            return number
    return 0


def _is_boolean_header(row: Sequence[str], following: Sequence[Sequence[str]]) -> bool:
    """Whether "spam" in this row is the name of a column of 1s and 0s, and not a label."""
    return any(
        _normalised(cell) in _WORDS and _normalised(below) in _BOOLEANS
        for next_row in following
        for cell, below in zip(row, next_row, strict=True)
    )


def _label_column(path: str | Path, names: Sequence[str], columns: Sequence[Sequence[str]]) -> int:
    """The column that is mostly labels. Words outrank 1 and 0, and its name breaks ties."""
    ranks = {}
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        sample = [_normalised(cell) for cell in column[:1000] if cell]
        words, flags = (sum(key in known for key in sample) for known in (_WORDS, _BOOLEANS))
        if words + flags and 2 * (words + flags) >= len(sample):
            ranks[index] = (words >= flags, name in _LABEL_NAMES or bool(_named_label(name)))
    best = [index for index, rank in ranks.items() if rank == max(ranks.values())]
    if not best:
        raise InputError(
            f"{path} has no column of labels; write them as spam and ham, or 1 and 0; "
            "for other classes, use `spamnb text train`"
        )
    if len(best) > 1:
        raise InputError(f"{path}: several columns could be the labels; name just one 'label'")
    if ranks[best[0]] == (False, False):  # only 1 and 0, under a name that says nothing
        _check_no_other_classes(path, names, columns, best[0])
    return best[0]


def _check_no_other_classes(
    path: str | Path, names: Sequence[str], columns: Sequence[Sequence[str]], flags_at: int
) -> None:
    """Beside a column of topics, a column of 1 and 0 may mean anything."""
    text_at = max(range(len(columns)), key=lambda n: sum(map(len, set(columns[n][:1000]))))
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        values = set(sample := [cell for cell in column[:1000] if cell])
        is_class = name in _LABEL_NAMES | {"topic"} or 1 < len(values) <= len(sample) / 2
        if is_class and index not in (flags_at, text_at):
            raise InputError(
                f"{path}: column {index + 1} holds classes, so the 1 and 0 of column "
                f"{flags_at + 1} may not mean spam; if they do, name that column 'spam'; "
                "to learn other classes, use `spamnb text train`"
            )


def _text_reader(
    path: str | Path, names: Sequence[str], columns: Sequence[Sequence[str]], label_at: int
) -> Callable[[Sequence[str]], str]:
    """A function from a row to its text: the column named so, or else the one with most text."""
    others = [index for index in range(len(columns)) if index != label_at]
    if not others:
        raise InputError(f"{path} has labels but no texts; give each row a label and a text")
    at = max(others, key=lambda n: (names[n] in _TEXT_NAMES, sum(map(len, columns[n]))))
    subjects = [n for n in others if names[n] == "subject" and n != at]
    # In Kaggle's spam.csv, a few texts spill at their commas into nameless columns.
    spill = [
        n for n in others if n > at and not names[n] and 2 * columns[n].count("") >= len(columns[n])
    ]

    def text_of(row: Sequence[str]) -> str:
        body = ",".join(row[n] for n in [at, *spill] if row[n])
        return "\n".join([*(row[n] for n in subjects), body]).strip()

    return text_of


def merge_by_date(mail: Iterable[Labelled]) -> Iterator[Labelled]:
    """Yield the messages in the order of arrival.

    All must be read before the first is known, so large mailboxes wait in a private, unnamed
    temporary file.
    """
    spooled: dict[LabelName, list[tuple[str, LabelName, int, int]]] = {"spam": [], "ham": []}
    times: dict[LabelName, list[float | None]] = {"spam": [], "ham": []}
    with SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        for item in mail:
            offset, size = spool.tell(), spool.write(item.raw)
            spooled[item.label].append((item.origin, item.label, offset, size))
            times[item.label].append(arrival_time(item.raw))
        numbered = spooled["spam"] + spooled["ham"]
        for number in arrival_order([times["spam"], times["ham"]]):
            origin, label, offset, size = numbered[number]
            spool.seek(offset)
            yield Labelled(origin, spool.read(size), label)
