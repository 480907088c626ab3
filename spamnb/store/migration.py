"""Reading a ledger of format 1, and the SQL that gives it the tables of format 2.

Reading changes nothing, so it needs no permission to write. The first writer migrates, in the same
transaction as its own change. Format 1 knew only whether a person gave a label, and had no tags,
commands, rivals or checksums.
"""

from collections.abc import Sequence
from typing import Any

from spamnb.store.index import Origin
from spamnb.store.rows import Row, is_plausible

COLUMNS = "identity, spam, person, held, disputed, weight, learnt, changed"
_TYPES = [int, int, int, int, int, float, int, int]

STATEMENTS = (
    "ALTER TABLE messages RENAME COLUMN person TO origin",
    "ALTER TABLE messages RENAME COLUMN spam TO label",
    "ALTER TABLE messages RENAME COLUMN held TO has_excerpt",
    "ALTER TABLE messages RENAME COLUMN disputed TO low_margin",
    "ALTER TABLE messages ADD COLUMN as_of BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE messages ADD COLUMN rivals BYTEA NOT NULL DEFAULT ''",
    "ALTER TABLE messages ADD COLUMN tags BYTEA NOT NULL DEFAULT ''",
    "ALTER TABLE messages ADD COLUMN command TEXT NOT NULL DEFAULT ''",
    *(
        f"ALTER TABLE {table} ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0"
        for table in ("messages", "settings", "notes")
    ),
    # Old excerpts keep only zstd's checksum: rewriting them would double a model's size for a time.
    "ALTER TABLE excerpts ADD COLUMN checksum INTEGER",
    "ALTER TABLE steps ADD COLUMN labels_checksum BIGINT NOT NULL DEFAULT 0",
    "UPDATE format SET version = 2",
)


def verified(stored: Sequence[Any]) -> Row | None:
    """The row that these `COLUMNS` hold, if format 1 could have written them."""
    identity, spam, person, has_excerpt, low_margin, weight, learnt, changed = stored
    if list(map(type, stored)) != _TYPES or not {spam, person, has_excerpt, low_margin} <= {0, 1}:
        return None
    origin = Origin.PERSON if person else Origin.INFERRED
    row = Row(
        identity, spam, origin, has_excerpt, low_margin, weight, 0, b"", learnt, changed, b"", ""
    )
    return row if is_plausible(weight, learnt, has_excerpt) else None
