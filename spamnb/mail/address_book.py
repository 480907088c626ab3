"""The addresses in an exported address book: vCard 2.1, 3.0 or 4.0, or a table such as CSV."""

import quopri
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from spamnb.errors import InputError
from spamnb.text.delimited import read_delimited
from spamnb.text.files import read_text

SUFFIXES = (".vcf", ".vcard", ".csv", ".tsv", ".txt")

_BEGIN = re.compile(r"^\s*BEGIN:VCARD", re.IGNORECASE | re.MULTILINE)
# A group, the name, parameters that may quote a colon, and the value (RFC 6350, 3.3).
# In vCard 2.1, = at the end of a line continues the value.
_EMAIL = re.compile(
    r'^(?:[\w-]+\.)?EMAIL((?:;(?:"[^"\n]*+"|[^":\n])*+)?):((?:.*=\n)*+.*)', re.I | re.M
)
_ADDRESS = re.compile(r"""(?<![^\s<>()\[\]",;:|])[^\s<>()\[\]",;:|@]*+@[^\s<>()\[\]",;:|]*+""")
_COLUMN_NAME = re.compile(
    r"mail(?!ing)|courriel|correo|posta|e-post|почта|メール|邮", re.IGNORECASE
)


def read_addresses(path: str | Path) -> list[str]:
    """Each address once, in lower case. Some may be malformed."""
    # Names are often in a legacy encoding, which does not matter to the addresses.
    text = read_text(path, errors="replace")
    values = _in_vcards(text) if _BEGIN.search(text) else _in_table(path)
    found = [each.strip("'\\").lower() for value in values for each in _ADDRESS.findall(value)]
    if not found:
        raise InputError(f"{path} has no email addresses; export the contacts as vCard or CSV")
    return [*dict.fromkeys(found)]


def _in_vcards(text: str) -> Iterator[str]:
    unfolded = re.sub(r"\n[ \t]", "", re.sub(r"\r+\n?", "\n", text))
    for parameters, value in _EMAIL.findall(unfolded):
        is_encoded = "QUOTED-PRINTABLE" in parameters.upper()
        yield quopri.decodestring(value.encode()).decode(errors="replace") if is_encoded else value


def _in_table(path: str | Path) -> Iterable[str]:
    """The columns that are named for email, or else those that mostly hold addresses.

    An address in a note is someone else's, and is no reason to trust them.
    """
    named, unnamed = [], []
    for column in read_delimited(path, header=False, errors="replace").columns:
        cells = [cell for cell in column if cell]
        heading = [*takewhile(lambda cell: "@" not in cell, cells)]
        values = cells[len(heading) :]
        if values and any(map(_COLUMN_NAME.search, heading)):
            named += values
        elif 2 * sum(map(_is_address, values)) > len(values):
            unnamed += values
    return named or unnamed


def _is_address(cell: str) -> bool:
    return bool(_ADDRESS.fullmatch(cell.rpartition("<")[2].removesuffix(">")))
