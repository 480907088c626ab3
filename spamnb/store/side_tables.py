"""Tables that lie beside a ledger, such as the history.

They have a lock of their own, so their writers and the ledger's never wait for each other. They are
no part of the model: exports and the size cap leave them out, and they may be deleted.
"""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from spamnb.batching import batched
from spamnb.errors import ModelError

TIMEOUT_SECONDS = 20  # the longest that a writer waits for the write lock
_BATCH_SIZE = 20_000


class Schema(NamedTuple):
    name: str  # of the SQLite file, and of the first table
    tables: tuple[str, ...]
    sql: str  # the statements that create them
    is_private: bool  # only the owner may read the file; otherwise it has the ledger's permissions


class Sql(Protocol):
    """One transaction, with `?` for a parameter."""

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def execute(self, sql: str, rows: Iterable[Sequence[Any]] = ((),)) -> None: ...


class SideTables(Protocol):
    """Threads may share one. Every failure is a `ModelError`."""

    def exists(self) -> bool: ...

    def transaction(self, write: bool) -> AbstractContextManager[Sql]:
        """Tables that do not exist yet read as empty, and are created by the first write."""

    def erase(self) -> None:
        """Remove what was deleted from the files."""

    def close(self) -> None: ...


def query_in(sql: Sql, select: str, numbers: Sequence[int]) -> Iterator[Any]:
    """The rows of a statement in which `{}` stands for a list of whole numbers of any length."""
    for some in batched(numbers, _BATCH_SIZE):
        yield from sql.query(select.format(",".join(map(str, map(int, some)))))


class _Connection(sqlite3.Connection):
    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return super().execute(sql, parameters).fetchall()

    def execute(self, sql: str, rows: Iterable[Sequence[Any]] = ((),)) -> None:  # type: ignore[override]
        self.executemany(sql, rows)


class InMemory:
    def __init__(self, schema: Schema) -> None:
        self._lock = threading.RLock()
        self._connection = sqlite3.connect(":memory:", check_same_thread=False, factory=_Connection)
        self._connection.executescript(schema.sql)

    def exists(self) -> bool:
        return True

    @contextmanager
    def transaction(self, write: bool) -> Iterator[Sql]:
        with self._lock, self._connection:
            yield self._connection

    def erase(self) -> None:
        pass

    def close(self) -> None:
        with self._lock:
            self._connection.close()


@contextmanager
def empty_tables(schema: Schema) -> Iterator[Sql]:
    with closing(InMemory(schema)) as tables, tables.transaction(write=False) as sql:
        yield sql


class SQLiteFile:
    """Each transaction has its own connection, so nothing is held between them, or over a fork."""

    def __init__(self, ledger: Path, schema: Schema) -> None:
        self._ledger, self._schema = ledger, schema
        self._file = ledger.with_name(f"{schema.name}.sqlite")

    def exists(self) -> bool:
        return os.path.exists(self._file)  # noqa: PTH110 (never raises)

    @contextmanager
    def transaction(self, write: bool) -> Iterator[Sql]:
        if write or self.exists():
            with self._connected() as connection:
                connection.query("BEGIN IMMEDIATE" if write else "BEGIN")
                has_tables = bool(connection.query("SELECT 1 FROM sqlite_master LIMIT 1"))
                if write and not has_tables:
                    for statement in self._schema.sql.split(";"):
                        connection.query(statement)
                if write or has_tables:
                    yield connection
                    connection.commit()
                    return
        with empty_tables(self._schema) as sql:
            yield sql

    def erase(self) -> None:
        with self._connected() as connection:
            connection.query("VACUUM")

    def close(self) -> None:
        pass

    @contextmanager
    def _connected(self) -> Iterator[_Connection]:
        try:
            self._create()
            connection = sqlite3.connect(
                self._file, TIMEOUT_SECONDS, isolation_level=None, factory=_Connection
            )
            with closing(connection):
                connection.query("PRAGMA secure_delete = ON")
                yield connection
        except (OSError, sqlite3.Error) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            remedy = "check its permissions, and for a full disk"
            if code == sqlite3.SQLITE_BUSY:
                remedy = "try again later"
            elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                remedy = "remove the file, which holds nothing that was learnt"
            cause = error.strerror if isinstance(error, OSError) else error
            raise ModelError(f"cannot use {self._file}: {cause}; {remedy}") from error

    def _create(self) -> None:
        """Create the file with the ledger's owner, so that root does not lock the daemon out."""
        if self.exists():
            return
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self._file.touch(mode=0o600, exist_ok=False)
        with suppress(OSError):
            like = self._ledger.stat()
            os.chown(self._file, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
            if not self._schema.is_private:
                self._file.chmod(like.st_mode & 0o666)
