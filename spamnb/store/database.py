"""What the ledger needs of a database."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

# The format version is raised, with a migration, whenever this or what is stored in it changes.
FORMAT = 1
SCHEMA = (
    "CREATE TABLE format (version INTEGER NOT NULL)",
    f"INSERT INTO format VALUES ({FORMAT})",
    """CREATE TABLE messages (
        identity BIGINT PRIMARY KEY,
        spam SMALLINT NOT NULL,
        person SMALLINT NOT NULL,
        held SMALLINT NOT NULL,
        disputed SMALLINT NOT NULL,
        weight DOUBLE PRECISION NOT NULL,
        learnt BIGINT NOT NULL,
        changed BIGINT NOT NULL
    )""",
    "CREATE INDEX messages_by_change ON messages (changed)",
    "CREATE TABLE excerpts (identity BIGINT PRIMARY KEY, packed BYTEA NOT NULL)",
    "CREATE TABLE steps (position BIGINT PRIMARY KEY, token BIGINT NOT NULL)",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE notes (name TEXT PRIMARY KEY, value BYTEA NOT NULL)",
)


class Database(Protocol):
    """SQL with `?` for a parameter. Every failure is a `ModelError`."""

    name: str  # for people to read: never with a password
    snapshot: Path | None  # where this host keeps its counts

    def transaction(self, write: bool) -> AbstractContextManager[None]:
        """One unchanging view. Writers take turns, and readers wait for nobody."""

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def execute(self, sql: str, rows: Iterable[Sequence[Any]] = ((),)) -> None: ...

    def size(self) -> int:
        """The bytes in use."""

    def erase(self) -> None:
        """Remove what was deleted from the database's files. Called outside a transaction."""

    def is_personal(self) -> bool:
        """Whether the mail in it is this user's own, and not a site's."""

    def close(self) -> None: ...
