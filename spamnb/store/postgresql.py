"""The ledger's database as the schema `spamnb` of a PostgreSQL database.

Each writer holds an advisory lock until it commits. Revisions therefore commit in the order of
their positions, and a reader that has seen one has missed none before it.
"""

import hashlib
import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import psycopg
from platformdirs import user_cache_path
from psycopg.conninfo import conninfo_to_dict

from spamnb.batching import batched
from spamnb.errors import InputError, ModelError
from spamnb.store.database import TIMEOUT_SECONDS, Reach, Unreachable, schema
from spamnb.store.side_tables import TIMEOUT_SECONDS as SIDE_TIMEOUT_SECONDS
from spamnb.store.side_tables import Schema, Sql, empty_tables
from spamnb.store.sqlite import SQLite

Result = TypeVar("Result")

# How long the server may take to start a transaction, and to answer any other statement.
_BEGIN_SECONDS, _STATEMENT_SECONDS = 10, 60
_SHORT_BEGIN_SECONDS, _SHORT_SECONDS = 1, 3
_DEFAULT_OPTIONS = {
    "connect_timeout": 4,  # for each host of the URL, so that a dead one leaves time for the next
    "keepalives_idle": 60,  # firewalls forget a connection that is idle between writes
}
_LOCK_ATTEMPT_SECONDS = 5
_BATCH_SIZE = 1000
# Transient SQLSTATEs: the connection, a shutdown, a timeout, and a standby's conflict with replay.
_TRANSIENT = ("08", "57P", "57014", "55P03", "40")
# A stray @ means that libpq would take part of the password for a name, and repeat it in errors.
_UNAMBIGUOUS_URL = re.compile(r"[a-z]+://([^@/?]*@)?[^@]*")
_ENVIRONMENT = {
    "user": "PGUSER",
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "service": "PGSERVICE",
}
_MODEL_EXISTS = (
    """SELECT COUNT(*) FROM pg_tables WHERE schemaname = 'spamnb' AND tablename = 'format'"""
)
# Finds the open transactions, our own included, that can still see rows which the given transaction
# deleted.
_OLDER_SNAPSHOTS = """SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
    AND usesysid IS NOT NULL AND age(backend_xmin) > age(?::text::xid)"""
_TABLES = ("format", "excerpts", "messages", "steps", "settings", "notes")


class PostgreSQL:
    def __init__(self, url: str) -> None:
        self._url = url
        parts = _connection_parts(url)
        user, host, hostaddr, port, database, service = parts
        server = (host or hostaddr or service) + (port and f":{port}")
        self.name = f"postgresql://{user and user + '@'}{server}/{database}"
        public = {k: v for k, v in conninfo_to_dict(url).items() if "password" not in k}
        self.location = f"postgresql://?{urlencode(public, quote_via=quote)}"
        key = hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
        self.snapshot: Path | None = user_cache_path("spamnb") / key / "counts.snapshot"
        self.file: Path | None = None
        self.reach: Reach = "network"
        self._connection: psycopg.Connection[Any] | None = None
        self._connecting: Future[psycopg.Connection[Any]] | None = None
        self._process = os.getpid()
        self._timeout: float = _STATEMENT_SECONDS
        self._empty: SQLite | None = None  # an empty ledger, read while the model does not exist

    @contextmanager
    def transaction(self, write: bool, short_timeout: bool = False) -> Iterator[None]:
        try:
            self._timeout = _SHORT_BEGIN_SECONDS if short_timeout else _BEGIN_SECONDS
            statement_seconds = _SHORT_SECONDS if short_timeout else _STATEMENT_SECONDS
            has_snapshot = self.snapshot and os.path.isfile(self.snapshot)  # noqa: PTH113 (never raises)
            found = self._begin(write, statement_seconds)
            if write:
                self._lock_for_writing()
                if not found:
                    self._create_model(statement_seconds)
            self._timeout = statement_seconds
            if found or write:
                yield
            elif has_snapshot:
                raise ModelError(
                    f"the model in {self.name} is gone; restore it with `spamnb import`, "
                    f"or remove {self.snapshot} to start again"
                )
            else:
                self._empty = SQLite(None)
                with self._empty.transaction(write=False):
                    yield
            self._script("COMMIT")
        except BaseException:
            self.close()  # which rolls back, without waiting for an answer
            raise
        finally:
            if self._empty:
                self._empty.close()
            self._empty = None

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        if self._empty:
            return self._empty.query(sql, parameters)
        sql, values = sql.replace("?", "%s"), tuple(parameters)
        return self._run(lambda cursor: cursor.execute(sql, values, binary=True).fetchall())

    def execute(self, sql: str, rows: Iterable[Sequence[Any]] = ((),)) -> None:
        sql = sql.replace("?", "%s")
        for some in batched(rows, _BATCH_SIZE):
            self._run(methodcaller("executemany", sql, some))

    def change_token(self) -> None:
        return None

    def exists(self) -> bool:
        return self._empty is None

    def size(self) -> int:
        sizes = " + ".join(f"pg_total_relation_size('{table}')" for table in _TABLES)
        return 0 if self._empty else self.query(f"SELECT {sizes}")[0][0]

    def check(self) -> None:
        """The server looks after its own pages."""

    def erase(self, tables: Sequence[str] = _TABLES) -> None:
        owner = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = ?::regclass"
        self._timeout = _BEGIN_SECONDS
        if not self.query(owner, [f"spamnb.{tables[1]}"])[0][0]:
            raise ModelError(f"only the role that owns the tables in {self.name} can rewrite them")
        # VACUUM FULL silently keeps deleted rows that an open transaction can see, so wait for
        # those.
        [(now,)] = self.query("SELECT mod(txid_current(), 1::bigint << 32)")
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.query(_OLDER_SNAPSHOTS, [str(now)]):
            if time.monotonic() > deadline:
                raise ModelError(
                    f"an older transaction is open on the server of {self.name}; end it"
                )
            time.sleep(0.05)
        self._timeout = TIMEOUT_SECONDS
        self._script("VACUUM FULL " + ", ".join(f"spamnb.{table}" for table in tables))

    @contextmanager
    def side_transaction(self, schema: Schema, write: bool) -> Iterator[bool]:
        """A transaction on side tables, under their own lock. It yields whether they exist."""
        find = "SELECT 1 FROM pg_tables WHERE schemaname = 'spamnb' AND tablename = ?"
        try:
            self._timeout = _BEGIN_SECONDS
            self._begin(write, SIDE_TIMEOUT_SECONDS)
            self._timeout = _STATEMENT_SECONDS
            if write:
                self._script(
                    f"SET LOCAL idle_in_transaction_session_timeout = '{_STATEMENT_SECONDS}s'; "
                    f"SELECT pg_advisory_xact_lock({int.from_bytes(schema.name.encode()[:7])})"
                )
            found = bool(self.query(find, [schema.name]))
            if write and not found:
                self._create_schema()
                self._script(schema.sql)
            yield found or write
            self._script("COMMIT")
        except BaseException:
            self.close()
            raise

    def is_personal(self) -> bool:
        return False

    def side_tables(self, schema: Schema) -> "PostgreSQLSideTables":
        return PostgreSQLSideTables(self, schema)

    def clone(self) -> "PostgreSQL":
        clone = PostgreSQL(self._url)
        clone.snapshot = self.snapshot
        return clone

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection and self._process == os.getpid():  # a forked child leaves its parent's alone
            connection.close()

    def _begin(self, write: bool, seconds: float) -> bool:
        """Start a transaction, and return whether there is a model."""
        # A writer must see what was committed while it waited for the lock.
        level = "READ COMMITTED" if write else "REPEATABLE READ READ ONLY"
        # A server that waits for a lock does not notice a closed connection, so it needs a timeout.
        begin = f"""BEGIN ISOLATION LEVEL {level}; SET LOCAL search_path = spamnb;
            SET LOCAL statement_timeout = '{seconds}s'; SET LOCAL lock_timeout = 0;
            {_MODEL_EXISTS}"""
        if self._process != os.getpid():
            self._process, self._connection, self._connecting = os.getpid(), None, None
        if (pending := self._connecting) and pending.done():
            self._connection, self._connecting = (
                None if pending.exception() else pending.result(),
                None,
            )
        if self._connection:
            try:
                return bool(self._script(begin)[0][0])
            except Unreachable as error:
                if isinstance(error.__cause__, TimeoutError):
                    raise  # otherwise the server may just have restarted since the last time
        self.close()
        # A connection attempt that times out here goes on, and the next transaction may use it.
        self._connecting = self._connecting or _in_thread(self._connect)
        self._connection, self._connecting = self._await_result(self._connecting), None
        return bool(self._script(begin)[0][0])

    def _connect(self) -> psycopg.Connection[Any]:
        """Connect without prepared statements or session settings, so that a pooler works."""
        options: dict[str, Any] = _DEFAULT_OPTIONS | conninfo_to_dict(self._url)
        options["client_encoding"] = "UTF8"  # from SQL_ASCII, psycopg would return text as bytes
        return psycopg.connect(autocommit=True, prepare_threshold=None, **options)

    def _lock_for_writing(self) -> None:
        """Wait for the writers' lock, a little at a time, so that a hung server is noticed."""
        # A writer whose host has died must not keep the lock for ever.
        self._script(f"SET LOCAL idle_in_transaction_session_timeout = '{TIMEOUT_SECONDS}s'")
        deadline = time.monotonic() + TIMEOUT_SECONDS
        lock = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'spamnb')})"
        while True:
            try:
                self._script(
                    f"SAVEPOINT turn; SET LOCAL lock_timeout = '{_LOCK_ATTEMPT_SECONDS}s'; {lock}"
                )
                break
            except ModelError as error:
                waiting = isinstance(error.__cause__, psycopg.errors.LockNotAvailable)
                if not waiting:
                    raise
                if time.monotonic() > deadline:
                    raise ModelError(
                        f"another program has been writing to the model in {self.name} for minutes"
                    ) from error
                self._script("ROLLBACK TO turn; RELEASE turn")
        self._script("RELEASE turn; SET LOCAL lock_timeout = 0")

    def _create_model(self, seconds: float) -> None:
        """Commit the schema before the tables, since another connection adds side tables to it."""
        if self._create_schema():
            self._script("COMMIT")
            self._begin(write=True, seconds=seconds)
            self._lock_for_writing()
        if not self.query(_MODEL_EXISTS)[0][0]:
            self._script(schema())

    def _create_schema(self) -> bool:
        if is_missing := not self.query("SELECT 1 FROM pg_namespace WHERE nspname = 'spamnb'"):
            self._script("CREATE SCHEMA spamnb")
        return is_missing

    def _script(self, sql: str) -> list[Any]:
        """Run statements in one round trip, and return the rows of the last."""

        def run(cursor: psycopg.Cursor[Any]) -> list[Any]:
            cursor.execute(sql)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else []

        return self._run(run)

    def _run(self, operation: Callable[[psycopg.Cursor[Any]], Result]) -> Result:
        connection = self._connection
        if connection is None:
            raise Unreachable(f"the connection to {self.name} was lost; try again")
        return self._await_result(_in_thread(lambda: operation(connection.cursor())))

    def _await_result(self, future: Future[Result]) -> Result:
        """Wait for a database call up to the current timeout. Any failure is a `ModelError`."""
        try:
            return future.result(self._timeout)
        except TimeoutError as error:
            raise self._as_model_error(TimeoutError(f"no answer in {self._timeout} s")) from error
        except psycopg.Error as error:
            raise self._as_model_error(error) from error
        finally:
            if not future.done():
                self._abort_connection()

    def _abort_connection(self) -> None:
        """Shut down the socket, which wakes the thread that is blocked on it."""
        connection, self._connection = self._connection, None
        if connection:
            with (
                suppress(OSError, psycopg.Error),
                socket.socket(fileno=os.dup(connection.fileno())) as line,
            ):
                line.shutdown(socket.SHUT_RDWR)

    def _as_model_error(self, error: Exception) -> ModelError:
        cause = " ".join(str(error).partition("\n")[0].split())
        state = getattr(error, "sqlstate", None)
        # An error without a SQLSTATE means that the server was not reached.
        if isinstance(error, TimeoutError | psycopg.OperationalError) and (
            state is None or state.startswith(_TRANSIENT)
        ):
            return Unreachable(
                f"cannot reach the model in {self.name} ({cause}); check the server and the URL"
            )
        if isinstance(error, psycopg.errors.UndefinedTable | psycopg.errors.UndefinedColumn):
            return ModelError(
                f"the model in {self.name} is damaged, or closed to this role ({cause}); "
                "restore it from a backup, or grant USAGE on the schema spamnb"
            )
        return ModelError(f"cannot use the model in {self.name}: {cause}")


class PostgreSQLSideTables:
    """Tables in the model's schema, reached over a connection of their own."""

    def __init__(self, database: PostgreSQL, schema: Schema) -> None:
        self._database, self._schema, self._lock = database.clone(), schema, threading.Lock()

    def exists(self) -> bool:
        with self._lock, self._database.side_transaction(self._schema, write=False) as found:
            return found

    @contextmanager
    def transaction(self, write: bool) -> Iterator[Sql]:
        with (
            self._lock,
            self._database.side_transaction(self._schema, write) as found,
            nullcontext(self._database) if found else empty_tables(self._schema) as sql,
        ):
            yield sql

    def erase(self) -> None:
        with self._lock:
            self._database.erase(self._schema.tables)

    def close(self) -> None:
        """Close the connection, unless a thread is using it: that may be waiting for the server."""
        if self._lock.acquire(blocking=False):
            self._database.close()
            self._lock.release()


def _in_thread(call: Callable[[], Result]) -> Future[Result]:
    """Run a call in a daemon thread, so that the caller can time out.

    libpq waits for a hung server without limit, and an executor's threads would block the exit.
    """
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _connection_parts(url: str) -> list[str]:
    """The parts of a URL that say which database it is."""
    with suppress(psycopg.Error, UnicodeError):  # its message would quote the password
        if _UNAMBIGUOUS_URL.fullmatch(url):
            given = conninfo_to_dict(url)
            if re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
                return [str(given.get(k) or os.environ.get(v, "")) for k, v in _ENVIRONMENT.items()]
    raise InputError(
        "the model's URL is malformed; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with any @ / ? & % or space in the password percent-encoded"
    )
