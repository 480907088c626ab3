"""The ledger's database as the schema `spamnb` of a PostgreSQL database.

Writers take turns on a lock that they hold until they commit. Steps therefore commit in the order
of their positions, and a follower that has seen one has missed none before it.
"""

import hashlib
import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import psycopg
from platformdirs import user_cache_path
from psycopg.conninfo import conninfo_to_dict

from spamnb.errors import InputError, ModelError
from spamnb.store.database import PATIENCE_SECONDS, Reach, Unreachable, schema
from spamnb.store.sqlite import SQLite

Answer = TypeVar("Answer")

# How long the server may take to start a transaction, and to answer any other statement.
_GREETING_SECONDS, _WORKING_SECONDS = 10, 60
_HURRIED_GREETING_SECONDS, _HURRIED_SECONDS = 1, 3
_AT_ONCE = 1000
# A stray @ means that libpq would take part of the password for a name, and repeat it in errors.
_CLEAR_URL = re.compile(r"[a-z]+://([^@/?]*@)?[^@]*")
_ENVIRONMENT = {
    "user": "PGUSER",
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "service": "PGSERVICE",
}
_FIND = """SELECT COUNT(*) FROM pg_tables WHERE schemaname = 'spamnb' AND tablename = 'format'"""
_TABLES = ("format", "excerpts", "messages", "steps", "settings", "notes")


class PostgreSQL:
    def __init__(self, url: str) -> None:
        self._url = url
        place = _place(url)
        user, host, hostaddr, port, database, service = place
        server = (host or hostaddr or service) + (port and f":{port}")
        self.name = f"postgresql://{user and user + '@'}{server}/{database}"
        key = hashlib.sha256(repr(place).encode()).hexdigest()[:24]
        self.snapshot: Path | None = user_cache_path("spamnb") / key / "counts.snapshot"
        self.file: Path | None = None
        self.reach: Reach = "network"
        self._connection: psycopg.Connection[Any] | None = None
        self._process = os.getpid()
        self._seconds: float = _WORKING_SECONDS
        self._empty: SQLite | None = None  # what is read in place of a model that does not exist

    @contextmanager
    def transaction(self, write: bool, hurried: bool = False) -> Iterator[None]:
        try:
            self._seconds = _HURRIED_GREETING_SECONDS if hurried else _GREETING_SECONDS
            found = self._begin(write)
            if write:
                self._take_turn(found)
            self._seconds = _HURRIED_SECONDS if hurried else _WORKING_SECONDS
            if found or write:
                yield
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
        return self._ask(lambda cursor: cursor.execute(sql, values, binary=True).fetchall())

    def execute(self, sql: str, rows: Iterable[Sequence[Any]] = ((),)) -> None:
        sql, rows = sql.replace("?", "%s"), iter(rows)
        while some := list(islice(rows, _AT_ONCE)):
            self._ask(lambda cursor: cursor.executemany(sql, some))

    def exists(self) -> bool:
        return self._empty is None

    def size(self) -> int:
        sizes = " + ".join(f"pg_total_relation_size('{table}')" for table in _TABLES)
        return 0 if self._empty else self.query(f"SELECT {sizes}")[0][0]

    def erase(self) -> None:
        owner = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = ?::regclass"
        self._seconds = PATIENCE_SECONDS
        if not self.query(owner, ["spamnb.excerpts"])[0][0]:
            raise ModelError(f"only the role that owns the tables in {self.name} can rewrite them")
        # Every transaction reads `format`, so its turn outlasts those that still see the old rows.
        self._script("VACUUM FULL " + ", ".join(f"spamnb.{table}" for table in _TABLES))

    def is_personal(self) -> bool:
        return False

    def twin(self) -> "PostgreSQL":
        twin = PostgreSQL(self._url)
        twin.snapshot = self.snapshot
        return twin

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection and self._process == os.getpid():  # a forked child leaves its parent's alone
            connection.close()

    def _begin(self, write: bool) -> bool:
        """Start a transaction, and return whether there is a model."""
        # A writer must see what was committed while it waited for its turn.
        level = "READ COMMITTED" if write else "REPEATABLE READ READ ONLY"
        begin = f"BEGIN ISOLATION LEVEL {level}; SET LOCAL search_path = spamnb; {_FIND}"
        if self._connection and self._process == os.getpid():
            try:
                return bool(self._script(begin)[0][0])
            except Unreachable as error:
                if isinstance(error.__cause__, TimeoutError):
                    raise  # otherwise the server may just have restarted since the last time
        self.close()
        self._process = os.getpid()
        self._connection = self._in_time(
            lambda: psycopg.connect(self._url, autocommit=True, connect_timeout=_GREETING_SECONDS)
        )
        return bool(self._script(begin)[0][0])

    def _take_turn(self, found: bool) -> None:
        """Wait for the writers' lock, a little at a time, so that a hung server is noticed."""
        # A writer whose host has died must not keep the lock for ever.
        self._script(f"SET LOCAL idle_in_transaction_session_timeout = '{PATIENCE_SECONDS}s'")
        deadline = time.monotonic() + PATIENCE_SECONDS
        lock = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'spamnb')})"
        while True:
            try:
                self._script(f"SAVEPOINT turn; SET LOCAL lock_timeout = '5s'; {lock}")
                break
            except ModelError as error:
                waiting = isinstance(error.__cause__, psycopg.errors.LockNotAvailable)
                if not waiting or time.monotonic() > deadline:
                    raise
                self._script("ROLLBACK TO turn; RELEASE turn")
        self._script("RELEASE turn; SET LOCAL lock_timeout = 0")
        if not (found or self.query(_FIND)[0][0]):
            if not self.query("SELECT 1 FROM pg_namespace WHERE nspname = 'spamnb'"):
                self._script("CREATE SCHEMA spamnb")
            self._script(schema())

    def _script(self, sql: str) -> list[Any]:
        """Run statements in one round trip, and return the rows of the last."""

        def run(cursor: psycopg.Cursor[Any]) -> list[Any]:
            cursor.execute(sql, prepare=False)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else []

        return self._ask(run)

    def _ask(self, question: Callable[[psycopg.Cursor[Any]], Answer]) -> Answer:
        connection = self._connection
        if connection is None:
            raise Unreachable(f"the connection to {self.name} was lost; try again")
        return self._in_time(lambda: question(connection.cursor()))

    def _in_time(self, call: Callable[[], Answer]) -> Answer:
        """Make a call from a thread, since nothing in libpq bounds the wait for a hung server."""
        answers: list[Answer] = []
        errors: list[Exception] = []

        def run() -> None:
            try:
                answers.append(call())
            except Exception as error:
                errors.append(error)

        thread = threading.Thread(target=run, daemon=True)
        try:
            thread.start()
            thread.join(self._seconds)
        finally:
            if not (answered := bool(answers or errors)):
                self._hang_up()
        if answered and answers:
            return answers[0]
        error = errors[0] if answered else TimeoutError(f"no answer in {self._seconds} s")
        raise self._explained(error) from error

    def _hang_up(self) -> None:
        """Wake the thread that waits on the connection, which goes when that thread ends."""
        connection, self._connection = self._connection, None
        if connection:
            with (
                suppress(OSError, psycopg.Error),
                socket.socket(fileno=os.dup(connection.fileno())) as line,
            ):
                line.shutdown(socket.SHUT_RDWR)

    def _explained(self, error: Exception) -> Exception:
        cause = " ".join(str(error).partition("\n")[0].split())
        state = getattr(error, "sqlstate", None)
        # No SQLSTATE comes from a server that is not there. 08 is the connection, 57P a shutdown.
        if isinstance(error, TimeoutError | psycopg.OperationalError) and (
            state is None or state.startswith(("08", "57P"))
        ):
            return Unreachable(
                f"cannot reach the model in {self.name} ({cause}); check the server and the URL"
            )
        if isinstance(error, psycopg.errors.UndefinedTable | psycopg.errors.UndefinedColumn):
            return ModelError(
                f"the model in {self.name} is damaged, or closed to this role ({cause}); "
                "restore it from a backup, or grant USAGE on the schema spamnb"
            )
        if isinstance(error, psycopg.Error):
            return ModelError(f"cannot use the model in {self.name}: {cause}")
        return error


def _place(url: str) -> list[str]:
    """The parts of a URL that say which database it is."""
    with suppress(psycopg.Error, UnicodeError):  # its message would quote the password
        if _CLEAR_URL.fullmatch(url):
            given = conninfo_to_dict(url)
            if re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
                return [str(given.get(k) or os.environ.get(v, "")) for k, v in _ENVIRONMENT.items()]
    raise InputError(
        "the model's URL is malformed; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with any @ / ? & % or space in the password percent-encoded"
    )
