"""The ledger's database as a SQLite file in the model's folder, or in memory."""

import errno
import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from weakref import WeakSet

from spamnb.atomic import draft_path
from spamnb.errors import ModelError
from spamnb.store.database import (
    TIMEOUT_SECONDS,
    ConcurrentWrite,
    Damaged,
    Reach,
    schema,
    vanished_error,
)
from spamnb.store.locks import wait_for_lock

if TYPE_CHECKING:
    from spamnb.store.side_tables import Schema, SideTables

LEDGER, SNAPSHOT = "ledger.sqlite", "counts.snapshot"
_SCHEMA = schema("WITHOUT ROWID")
_PAGE_BYTES = 16384  # excerpts of 2 KB would leave a third of each small page empty
_PRAGMAS = (
    "synchronous=FULL",
    "secure_delete=ON",
    "wal_autocheckpoint=256",  # in pages: 4 MB, as the default gives with 4 KB pages
    "journal_size_limit=1000000",
)
_WAIT_SECONDS = 0.1  # SQLite's busy timeout, kept short because it blocks Ctrl-C
_LOCK_POLL_SECONDS = 0.002
_MTIME_RESOLUTION_SECONDS = 2  # only after this long is a change sure to alter a file's time
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

# How the file is open. A reader without write permission opens it as "shared" if there is a
# write-ahead log. If there is none, the file is complete, and is read as "immutable", without
# locks. Each result is then valid only if the file has not changed meanwhile.
Mode = Literal["absent", "writable", "shared", "immutable"]
_OPTIONS = {"writable": "mode=rw", "shared": "mode=ro", "immutable": "mode=ro&immutable=1"}


class _FileState(NamedTuple):
    inode: int
    size: int
    changed: float


class SQLite:
    def __init__(self, folder: Path | None) -> None:
        self.name = "memory" if folder is None else str(folder)
        self.location = str(folder.absolute()) if folder else ""
        self.snapshot = folder.absolute() / SNAPSHOT if folder else None
        self.file = folder.absolute() / LEDGER if folder else None
        self.reach: Reach = "host" if folder else "process"
        self._connection: sqlite3.Connection | None = None
        self._mode: Mode = "absent"
        self._opened: _FileState | None = None  # the file as it was when it was opened
        self._is_time_reliable = False
        self._has_existed = False
        self._thread_lock = threading.RLock()
        if folder:
            _ON_DISK.add(self)

    @contextmanager
    def transaction(self, write: bool, short_timeout: bool = False) -> Iterator[None]:
        with self._thread_lock:
            connection = self._connected(write)
            with self._writer_lock() if write else nullcontext():
                try:
                    self.query("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield
                    if write:
                        self.query("COMMIT")
                finally:
                    with suppress(sqlite3.Error):
                        connection.rollback()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        assert self._connection
        try:
            return _query_with_retry(self._connection, sql, parameters)
        except sqlite3.Error as error:
            raise self._as_model_error(error) from error
        finally:
            if self._mode == "immutable" and self._file_state() != self._opened:
                raise ConcurrentWrite(f"the model in {self.name} changed as it was read; try again")

    def execute(self, sql: str, rows: Iterable[Sequence[Any]] = ((),)) -> None:
        assert self._connection
        try:
            self._connection.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self._as_model_error(error) from error

    def change_token(self) -> object | None:
        with self._thread_lock:
            if self._mode != "writable" or not self._can_reuse_connection(
                self._file_state(), write=False
            ):
                return None
            return self._connection, self.query("PRAGMA data_version")  # valid per connection

    def exists(self) -> bool:
        return self.file is None or self._mode != "absent"

    def size(self) -> int:
        if self._mode == "immutable" and self._opened:
            return self._opened.size
        return self.query("PRAGMA page_count")[0][0] * self.query("PRAGMA page_size")[0][0]

    def check(self) -> None:
        if self.query("PRAGMA integrity_check(1)") != [("ok",)]:
            raise Damaged.of(self.name, "it fails SQLite's integrity check")

    def erase(self) -> None:
        # Zeroing deleted rows is not enough: moving rows between pages leaves copies behind.
        with self._thread_lock:
            self._connected(write=True)
            self._query_as_writer("VACUUM")
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while self.file and self._query_as_writer("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                if time.monotonic() > deadline:
                    raise ModelError(f"another program is still reading the model in {self.name}")
                time.sleep(_WAIT_SECONDS / 10)

    def is_personal(self) -> bool:
        if self.file is None or not self.file.exists():
            return True
        status = self.file.stat()
        return status.st_uid == os.geteuid() and not status.st_mode & 0o044

    def side_tables(self, schema: "Schema") -> "SideTables":
        from spamnb.store.side_tables import InMemory, SQLiteFile

        return SQLiteFile(self.file, schema) if self.file else InMemory(schema)

    def clone(self) -> "SQLite":
        return SQLite(self.file and self.file.parent)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._mode, self._opened = None, "absent", None

    def close_if_idle(self) -> None:
        if self._thread_lock.acquire(blocking=False):
            try:
                if self._connection and not self._connection.in_transaction:
                    self.close()
            finally:
                self._thread_lock.release()

    @contextmanager
    def _writer_lock(self) -> Iterator[None]:
        """Keep every other write and checkpoint out, whichever version of SQLite makes it.

        SQLite lets go of its own write lock before the checkpoint that follows a commit. Up to
        3.51.2, a write that restarts the log just then can later be lost (the "WAL-reset bug").
        The lock is on the log, which lasts as long as any connection does. Closing a descriptor
        of the ledger or of its -shm file would release SQLite's locks on them.
        """
        # The first read opens the log. Only a ledger that was taken out of WAL mode has none.
        self.query("PRAGMA schema_version")
        if not self.file or self.query("PRAGMA journal_mode") != [("wal",)]:
            yield
            return
        try:
            log = os.open(f"{self.file.resolve()}-wal", os.O_RDONLY)
        except OSError as error:
            raise self._as_model_error(error) from error
        try:
            if not wait_for_lock(log, TIMEOUT_SECONDS, _LOCK_POLL_SECONDS):
                raise self._busy()
            yield
        finally:
            fcntl.flock(log, fcntl.LOCK_UN)  # closing is not enough if a forked child shares it
            os.close(log)

    def _query_as_writer(self, sql: str) -> list[Any]:
        with self._writer_lock():
            return self.query(sql)

    def _connected(self, write: bool) -> sqlite3.Connection:
        try:
            return self._connect(write)
        except (OSError, sqlite3.Error) as error:
            raise self._as_model_error(error) from error

    def _connect(self, write: bool) -> sqlite3.Connection:
        """Connect anew whenever the file has appeared or been replaced since the last time."""
        file_state = self._file_state()
        if self._connection and self._can_reuse_connection(file_state, write):
            return self._connection
        self.close()
        if self.file and file_state is None:
            left_behind = self._has_log() or self.file.with_name(SNAPSHOT).exists()
            if left_behind and not self.file.exists():
                raise self._damaged(f"{LEDGER} is missing")
            if self._has_existed and not self.file.exists():
                raise vanished_error(self.name)
            if write:
                _create(self.file)
            file_state = self._file_state()
        if self.file is None or file_state is None:
            return self._open("absent", None)
        self._has_existed = True
        if file_state.size:
            has_log = self._has_log()
            connection = self._open_file(self.file, file_state, write, has_log)
            # SQLite notices missing pages, but takes the missing end of one for zeros.
            [(page,)] = self.query("PRAGMA page_size")
            if not file_state.size % page or has_log or self._file_state() != file_state:
                return connection
            self.close()
        raise self._damaged(f"{LEDGER} is cut short")

    def _open_file(
        self, file: Path, file_state: _FileState, write: bool, has_log: bool
    ) -> sqlite3.Connection:
        if not os.access(file, os.R_OK, effective_ids=True):
            raise PermissionError(errno.EACCES, "Permission denied")
        if all(os.access(path, os.W_OK, effective_ids=True) for path in (file, file.parent)):
            try:
                return self._open("writable", file_state)
            except sqlite3.Error as error:
                if write or _code(error) in _DAMAGE:  # else the disk has no room for a log
                    raise
        if write:
            raise ModelError(f"the model in {self.name} is read-only; learn as its owner")
        return self._open("shared" if has_log else "immutable", file_state)

    def _can_reuse_connection(self, file_state: _FileState | None, write: bool) -> bool:
        if file_state is None or self._opened is None:
            return self.file is None or (file_state == self._opened and not write)
        if self._mode == "immutable":
            return (
                self._is_time_reliable
                and file_state == self._opened
                and not (write or self._has_log())
            )
        return file_state.inode == self._opened.inode and (self._mode == "writable" or not write)

    def _open(self, mode: Mode, file_state: _FileState | None) -> sqlite3.Connection:
        self._mode, self._opened = mode, file_state
        self._is_time_reliable = (
            file_state is None or time.time() - file_state.changed > _MTIME_RESOLUTION_SECONDS
        )
        target = (
            f"{self.file.as_uri()}?{_OPTIONS[mode]}" if self.file and file_state else ":memory:"
        )
        connection = sqlite3.connect(
            target, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.text_factory = _text
        try:
            if mode == "absent":
                connection.executescript(_SCHEMA)
            elif mode == "writable":
                for pragma in _PRAGMAS:
                    _query_with_retry(connection, f"PRAGMA {pragma}")
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _file_state(self) -> _FileState | None:
        try:
            status = self.file.stat() if self.file else None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._as_model_error(error) from error
        return status and _FileState(status.st_ino, status.st_size, status.st_mtime)

    def _has_log(self) -> bool:
        try:
            return Path(f"{self.file}-wal").stat().st_size > 0
        except FileNotFoundError:
            return False

    def _as_model_error(self, error: OSError | sqlite3.Error) -> ModelError:
        code, start = _code(error), f"cannot use the model in {self.name}"
        if isinstance(error, OSError):
            return ModelError(f"{start}: {error.strerror}; check the path and its permissions")
        if code == sqlite3.SQLITE_CORRUPT and self._connection and self._connection.in_transaction:
            return Damaged.of(self.name, error)
        if code in _DAMAGE:
            return self._damaged(str(error))
        if code == sqlite3.SQLITE_BUSY:
            return self._busy()
        if self._mode == "shared":
            self._opened = None  # the log may have gone with its writer: connect anew
            return ConcurrentWrite(
                f"{start}: {error}; its readers must be able to read all its files"
            )
        if code in _DISK_FULL:
            return ModelError(f"{start}: {error}; check for a full disk or a limit on file size")
        return ModelError(f"{start}: {error}")

    def _busy(self) -> ModelError:
        return ModelError(
            f"cannot use the model in {self.name}: "
            "another program has been writing to it for minutes"
        )

    def _damaged(self, how: str) -> ModelError:
        return ModelError(
            f"the model in {self.name} is damaged ({how}); restore {LEDGER} from a backup, "
            "or move the folder away and train again"
        )


def _before_fork() -> None:
    """Close idle connections, so that both processes connect anew.

    A child inherits no locks, so it could go on writing to a log that its parent has deleted.
    SQLite also forbids it to close an inherited connection.
    """
    for database in list(_ON_DISK):
        database.close_if_idle()


_ON_DISK: WeakSet[SQLite] = WeakSet()
os.register_at_fork(before=_before_fork)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _text(stored: bytes) -> str:
    """Decode leniently, so that damaged text fails its row's checksum and not the whole query."""
    return stored.decode(errors="replace")


def _query_with_retry(
    connection: sqlite3.Connection, sql: str, parameters: Sequence[Any] = ()
) -> list[Any]:
    """Run a statement and return its rows, retrying while the database is locked."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        try:
            return connection.execute(sql, parameters).fetchall()
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def _create(path: Path) -> None:
    """Create an empty ledger atomically, so that a file of zero bytes always means damage."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = draft_path(path)
    draft.touch(mode=0o600, exist_ok=False)
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA journal_mode = MEMORY; "
                f"BEGIN; {_SCHEMA} COMMIT; PRAGMA journal_mode = WAL"
            )
        with suppress(FileExistsError):  # another writer was first
            os.link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
