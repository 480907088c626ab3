"""The journal: what each recent command changed, so that it can be undone.

An edit is written here before it is made. Undo reverts an edit only if the current value is still
the edit's `new` one, so it skips edits that were never made or have been overwritten since.
"""

import os
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spamnb.errors import InputError
from spamnb.store.database import Database
from spamnb.store.side_tables import Schema, Sql, query_in

RETENTION_SECONDS = 30 * 86_400
MAX_RUNS = 2000

_SCHEMA = Schema(
    "undo",
    ("undo", "undo_changes"),
    """CREATE TABLE undo (
        number BIGINT PRIMARY KEY, started BIGINT NOT NULL, description TEXT NOT NULL
    );
    CREATE TABLE undo_changes (
        run BIGINT NOT NULL,
        kind TEXT NOT NULL,
        identity BIGINT NOT NULL,
        name BYTEA NOT NULL,
        old BYTEA NOT NULL,
        new BYTEA NOT NULL,
        PRIMARY KEY (run, kind, identity, name)
    )""",
    is_private=False,
)
_ADD = """INSERT INTO undo_changes VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (run, kind, identity, name) DO UPDATE SET new = excluded.new"""


class Edit(NamedTuple):
    """One change to a message, or to something that has a name. An empty value means none."""

    kind: str  # such as "label", "setting" or "move"
    old: bytes
    new: bytes
    identity: int = 0
    name: str = ""


@dataclass(frozen=True)
class JournalRun:
    """A command that can be undone."""

    number: int
    time: int  # when it made its first change, in Unix seconds
    description: str
    counts: dict[str, int]  # its edits, by kind


class Journal:
    def __init__(self, database: Database) -> None:
        self._tables = database.side_tables(_SCHEMA)

    def add(self, number: int | None, description: str, edits: Iterable[Edit]) -> int:
        """Add edits to a run, or with no number to a new one. Return its number."""
        with self._tables.transaction(write=True) as sql:
            number = number or _begin_run(sql, description)
            rows = (
                (number, kind, identity, os.fsencode(name), old, new)
                for kind, old, new, identity, name in edits
            )
            sql.execute(_ADD, rows)
        return number

    def runs(self, limit: int = MAX_RUNS) -> list[JournalRun]:
        """The newest first."""
        return self._runs(f"ORDER BY number DESC LIMIT {limit:d}")

    def run(self, number: int | None = None) -> JournalRun:
        """That run, or the last."""
        if number is None:
            found, problem = self.runs(1), "there is nothing to undo"
        else:
            found = self._runs(f"AND number = {number:d}") if 0 < number < 1 << 63 else []
            problem = f"number {number} cannot be undone; `spamnb undo --list` shows what can"
        if not found:
            raise InputError(problem)
        return found[0]

    def edits(self, number: int, kind: str) -> list[Edit]:
        select = "SELECT old, new, identity, name FROM undo_changes WHERE run = ? AND kind = ?"
        with self._tables.transaction(write=False) as sql:
            rows = sql.query(select, (number, kind))
        return [Edit(kind, old, new, key, os.fsdecode(name)) for old, new, key, name in rows]

    def remove(self, number: int) -> None:
        """Drop a run that was undone.

        If a later run overwrote one of its edits, that run inherits the edit's `old` value, so that
        undoing it does not bring back the undone one.
        """
        same = """FROM undo_changes AS undone WHERE undone.run = ?
            AND undone.kind = undo_changes.kind AND undone.identity = undo_changes.identity
            AND undone.name = undo_changes.name AND undone.new = undo_changes.old"""
        with self._tables.transaction(write=True) as sql:
            sql.execute(
                f"""UPDATE undo_changes SET old = (SELECT undone.old {same})
                WHERE run > ? AND kind != 'move' AND EXISTS (SELECT 1 {same})""",
                [(number, number, number)],
            )
            sql.execute("DELETE FROM undo_changes WHERE run = ?", [(number,)])
            sql.execute("UPDATE undo SET description = '' WHERE number = ?", [(number,)])

    def forget(self, identities: Sequence[int]) -> None:
        """Erase all that is recorded of these messages, so that no undo brings them back."""
        if not self._tables.exists():
            return
        select = "SELECT run, kind, identity FROM undo_changes WHERE identity IN ({})"
        with self._tables.transaction(write=True) as sql:
            found = list(query_in(sql, select, identities))
            sql.execute(
                "DELETE FROM undo_changes WHERE run = ? AND kind = ? AND identity = ?", found
            )
            # A run's arguments go too: mail programs name a saved message after its subject.
            select = "SELECT number, description FROM undo WHERE number IN ({})"
            runs = query_in(sql, select, sorted({run for run, _, _ in found}))
            rows = [(re.sub(" .*", " ...", text, flags=re.DOTALL), run) for run, text in runs]
            sql.execute("UPDATE undo SET description = ? WHERE number = ?", rows)
        self._tables.erase()

    def close(self) -> None:
        self._tables.close()

    def _runs(self, clause: str) -> list[JournalRun]:
        select = f"""SELECT number, started, description FROM undo WHERE started > ?
            AND EXISTS (SELECT 1 FROM undo_changes WHERE run = number) {clause}"""
        count = "SELECT run, kind, COUNT(*) FROM undo_changes WHERE run IN ({}) GROUP BY run, kind"
        with self._tables.transaction(write=False) as sql:
            rows = sql.query(select, [int(time.time()) - RETENTION_SECONDS])
            runs = {number: JournalRun(number, started, text, {}) for number, started, text in rows}
            for number, kind, edits in query_in(sql, count, list(runs)):
                runs[number].counts[kind] = edits
        return list(runs.values())


def _begin_run(sql: Sql, description: str) -> int:
    """Delete expired runs, add a new one, and return its number.

    The row of an undone run is kept until it expires, so that its number is not used again.
    """
    now = int(time.time())
    [(number,)] = sql.query("SELECT COALESCE(MAX(number), 0) + 1 FROM undo")
    [(expired,)] = sql.query(
        "SELECT COALESCE(MAX(number), 0) FROM undo WHERE started <= ? OR number <= ?",
        (now - RETENTION_SECONDS, number - MAX_RUNS),
    )
    sql.execute("DELETE FROM undo WHERE number <= ?", [(expired,)])
    sql.execute("DELETE FROM undo_changes WHERE run <= ?", [(expired,)])
    text = description.encode(errors="replace").decode()
    sql.execute("INSERT INTO undo VALUES (?, ?, ?)", [(number, now, text)])
    return number
