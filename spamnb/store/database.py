"""What the ledger needs of a database."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from spamnb.errors import ModelError

if TYPE_CHECKING:
    from spamnb.store.side_tables import Schema, SideTables

# The format version is raised, with a migration, whenever this or what is stored in it changes.
FORMAT = 2
TIMEOUT_SECONDS = 300  # for a writer's turn

Reach = Literal["process", "host", "network"]


def schema(small_rows: str = "") -> str:
    """The SQL that makes an empty ledger. `small_rows` says how to store a table of such rows."""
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
    """For a model that has vanished while in use. Read as a new one, it would junk other mail."""
    return ModelError(f"the model in {name} is gone; put it back, or restart to begin a new one")


class ConcurrentWrite(ModelError):
    """A writer got in the way of a reader that can take no locks. Reading again will do."""


class Unreachable(ModelError):
    """The database's server is down, or does not answer."""


class Database(Protocol):
    """SQL with `?` for a parameter. Every failure is a `ModelError`.

    A model that does not exist yet reads as empty, and is created by the first write.
    """

    name: str  # for people to read: never with a password
    location: str  # for another process to open it by: never with a password either
    snapshot: Path | None  # where this host keeps its counts
    file: Path | None  # the ledger's, if it has one: whoever may read it may read the snapshot
    reach: Reach  # where other writers may be

    def transaction(self, write: bool, short_timeout: bool = False) -> AbstractContextManager[None]:
        """One unchanging view. Writers take turns, and readers wait for nobody.

        A short_timeout reader soon gives up on a server that does not answer.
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
        """Raise `Damaged` if the database's own pages or indexes are. It may read all of them."""

    def erase(self) -> None:
        """Remove what was deleted from the database's files. Called outside a transaction."""

    def is_personal(self) -> bool:
        """Whether the mail in it is this user's own, and not a site's."""

    def side_tables(self, schema: "Schema") -> "SideTables":
        """Open tables that are stored beside the ledger, with a lock of their own."""

    def clone(self) -> "Database":
        """The same database, for another thread."""

    def close(self) -> None: ...
