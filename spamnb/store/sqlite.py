"""The ledger's database as a SQLite file in the model's folder, or in memory."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from spamnb.errors import ModelError
from spamnb.store.database import SCHEMA

LEDGER, SNAPSHOT = "ledger.sqlite", "counts.snapshot"
_PATIENCE_SECONDS = 300  # for a writer's turn
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class SQLite:
    """A model that does not exist yet reads as empty, and is created by the first write."""

    def __init__(self, folder: Path | None) -> None:
        self.name = "memory" if folder is None else str(folder)
        self.snapshot = folder.absolute() / SNAPSHOT if folder else None
        self._path = folder.absolute() / LEDGER if folder else None
        self._connection: sqlite3.Connection | None = None
        self._opened: object = None  # which file the connection is to, and in what way

    @contextmanager
    def transaction(self, write: bool) -> Iterator[None]:
        with self._explaining():
            connection = self._connect(write)
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            with self._explaining():
                connection.commit()
        finally:
            connection.rollback()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        assert self._connection
        with self._explaining():
            return self._connection.execute(sql, parameters).fetchall()

    def execute(self, sql: str, rows: Iterable[Sequence[Any]] = ((),)) -> None:
        assert self._connection
        with self._explaining():
            self._connection.executemany(sql, rows)

    def size(self) -> int:
        return self.query("PRAGMA page_count")[0][0] * self.query("PRAGMA page_size")[0][0]

    def erase(self) -> None:
        # Zeroing deleted rows is not enough: moving rows between pages leaves copies behind.
        self.query("VACUUM")
        if self._path and self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise ModelError(f"a reader kept old text in the log of {self.name}; run this again")

    def is_personal(self) -> bool:
        if self._path is None or not self._path.exists():
            return True
        status = self._path.stat()
        return status.st_uid == os.geteuid() and not status.st_mode & 0o044

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self, write: bool) -> sqlite3.Connection:
        """Connect anew whenever the file has appeared or been replaced since the last time."""
        path = self._path
        if path and write and not path.exists():
            _create(path)
        target, opened = _target(path)
        if write and "?mode=ro" in target:
            raise ModelError(f"the model in {self.name} is read-only; learn as its owner")
        if self._connection is None or opened != self._opened:
            self.close()
            self._connection, self._opened = _open(target), opened
        return self._connection

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ModelError(f"cannot use the model in {self.name}: {error.strerror}") from error
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                raise ModelError(
                    f"the model in {self.name} is damaged ({error}); restore {LEDGER} from a "
                    "backup, or move the folder away and train again"
                ) from error
            raise ModelError(f"cannot use the model in {self.name}: {error}") from error


def _target(path: Path | None) -> tuple[str, object]:
    """The URI to open, and a value that changes when it has to be opened again."""
    try:
        status = path.stat() if path else None
    except FileNotFoundError:
        status = None
    if path is None or status is None:
        return ":memory:", None
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        return f"{path.as_uri()}?mode=rw", status.st_ino
    if not os.access(path, os.R_OK):
        raise PermissionError(13, "Permission denied")
    if Path(f"{path}-wal").exists():
        return f"{path.as_uri()}?mode=ro", (status.st_ino, "shared")
    # With no writer about there is no log, and a reader that may not create one must go without.
    return f"{path.as_uri()}?mode=ro&immutable=1", (status.st_ino, status.st_mtime_ns)


def _open(target: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        target, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
        if target == ":memory:":
            connection.executescript(";".join(SCHEMA))
        connection.executescript(
            "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; "
            "PRAGMA journal_size_limit = 1000000"
        )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _create(path: Path) -> None:
    """Put a complete empty ledger in place at once, so that an empty file is always damage."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f"new-{os.urandom(6).hex()}.tmp")
    draft.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            # Large pages, because excerpts of 2 KB would leave a third of each small one empty.
            script = ["PRAGMA page_size = 16384", "BEGIN", *SCHEMA, "COMMIT"]
            connection.executescript(";".join([*script, "PRAGMA journal_mode = WAL"]))
        os.link(draft, path)
    except FileExistsError:
        pass  # another writer was first
    finally:
        draft.unlink(missing_ok=True)
