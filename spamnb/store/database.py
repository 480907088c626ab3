"""What the ledger needs of a database."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from spamnb.errors import ModelError

if TYPE_CHECKING:
    from spamnb.store.side_tables import Schema, SideTables

# Raise this, and add a migration, whenever the schema or the form of a stored value changes.
FORMAT = 2
TIMEOUT_SECONDS = 300  # the longest that a writer waits for the write lock

# Where other writers can be: "process" is in memory, "host" is a file, "network" is PostgreSQL.
Reach = Literal["process", "host", "network"]


def schema(small_rows: str = "") -> str:
    """The SQL that creates an empty ledger.

    `small_rows` is a clause for the tables whose rows are small. The table `steps` holds the
    revision log, and `notes` holds the metadata.
    """
    return f"""
        CREATE TABLE format (version INTEGER NOT NULL);
        INSERT INTO format VALUES ({FORMAT});
        CREATE TABLE messages (
            identity BIGINT PRIMARY KEY,
            label SMALLINT NOT NULL,
            origin SMALLINT NOT NULL,
            has_excerpt SMALLINT NOT NULL,
            low_margin SMALLINT NOT NULL,
            weight DOUBLE PRECISION NOT NULL,
            learnt BIGINT NOT NULL,
            changed BIGINT NOT NULL,
            as_of BIGINT NOT NULL,
            rivals BYTEA NOT NULL,
            tags BYTEA NOT NULL,
            command TEXT NOT NULL,
            checksum INTEGER NOT NULL
        ) {small_rows};
        CREATE INDEX messages_by_change ON messages (changed);
        CREATE TABLE excerpts (
            identity BIGINT PRIMARY KEY, packed BYTEA NOT NULL, checksum INTEGER
        );
        CREATE TABLE steps (
            position BIGINT PRIMARY KEY, token BIGINT NOT NULL, labels_checksum BIGINT NOT NULL
        ) {small_rows};
        CREATE TABLE settings (
            name TEXT PRIMARY KEY, value TEXT NOT NULL, checksum INTEGER NOT NULL
        ) {small_rows};
        CREATE TABLE notes (name TEXT PRIMARY KEY, value BYTEA NOT NULL, checksum INTEGER NOT NULL);
    """


class Damaged(ModelError):
    """Some rows of a ledger are damaged. The others can be saved."""

    @classmethod
    def of(cls, name: str, how: object) -> "Damaged":
        return cls(
            f"the model in {name} is damaged ({how}); restore it from a backup, or save the rest "
            "with `spamnb export --skip-damaged --model OLD | spamnb import --model NEW`, "
            "and put NEW in its place"
        )


def vanished_error(name: str) -> ModelError:
    """The error for a model that was deleted while in use.

    Carrying on with an empty model would silently change which mail is junked.
    """
    return ModelError(f"the model in {name} is gone; put it back, or restart to begin a new one")


class ConcurrentWrite(ModelError):
    """The model changed under a reader that cannot take locks. The read can be retried."""


class Unreachable(ModelError):
    """The database's server is down, or does not answer."""


class Database(Protocol):
    """SQL with `?` for a parameter. Every failure is a `ModelError`.

    A model that does not exist yet reads as empty, and is created by the first write.
    """

    name: str  # for people to read: never with a password
    location: str  # for another process to open it by: never with a password either
    snapshot: Path | None  # the snapshot's path on this host
    file: Path | None  # the ledger's file, if it has one; the snapshot copies its permissions
    reach: Reach

    def transaction(self, write: bool, short_timeout: bool = False) -> AbstractContextManager[None]:
        """A transaction with a consistent view. Only writers wait, and only for each other.

        With `short_timeout`, a reader gives up within seconds if the server does not answer.
        """

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def execute(self, sql: str, rows: Iterable[Sequence[Any]] = ((),)) -> None: ...

    def change_token(self) -> object | None:
        """A cheap value that changes whenever another connection has written. None: unknown.

        Called outside a transaction.
        """

    def exists(self) -> bool:
        """Whether the transaction that is open found a model."""

    def size(self) -> int:
        """The bytes in use."""

    def check(self) -> None:
        """Raise `Damaged` if the database's own pages or indexes are corrupt. It can be slow."""

    def erase(self) -> None:
        """Remove what was deleted from the database's files. Called outside a transaction."""

    def is_personal(self) -> bool:
        """Whether the mail in it is this user's own, and not a site's."""

    def side_tables(self, schema: "Schema") -> "SideTables":
        """Open tables that are stored beside the ledger, with a lock of their own."""

    def clone(self) -> "Database":
        """The same database, for another thread."""

    def close(self) -> None: ...
