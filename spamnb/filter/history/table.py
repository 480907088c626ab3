"""The history's tables. Excerpts have their own, so that a search reads few pages."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from typing import Any, NamedTuple

from spamnb.filter.history.entries import HistoryEntry, Order
from spamnb.store.database import Database
from spamnb.store.side_tables import Schema, Sql, query_in

RETENTION_SECONDS = 30 * 86_400
MAX_ENTRIES = 100_000
QUARTER_HOUR = 900  # every time zone's days begin at a multiple of it

_SCHEMA = Schema(
    "history",
    ("history", "history_excerpts", "history_counter"),
    """CREATE TABLE history (
        search TEXT NOT NULL,
        priority DOUBLE PRECISION NOT NULL,
        number BIGINT PRIMARY KEY,
        time BIGINT NOT NULL,
        identity BIGINT NOT NULL,
        sender TEXT NOT NULL,
        sender_name TEXT NOT NULL,
        subject TEXT NOT NULL,
        message_id TEXT NOT NULL,
        verdict TEXT NOT NULL,
        probability DOUBLE PRECISION NOT NULL,
        reason TEXT NOT NULL,
        command TEXT NOT NULL,
        folder TEXT NOT NULL,
        filed_to TEXT NOT NULL
    );
    CREATE INDEX history_by_time ON history (time, verdict, filed_to);
    CREATE INDEX history_by_identity ON history (identity, time, verdict);
    CREATE INDEX history_by_message_id ON history (message_id);
    CREATE INDEX history_by_priority ON history (priority, number DESC, time, verdict, identity);
    CREATE TABLE history_excerpts (number BIGINT PRIMARY KEY, packed BYTEA NOT NULL);
    CREATE TABLE history_counter (last BIGINT NOT NULL);
    INSERT INTO history_counter VALUES (0)""",
    is_private=True,
)
_COLUMNS = [field.name for field in fields(HistoryEntry) if field.name != "label"]
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM history"
_INSERT = f"INSERT INTO history VALUES (?, ?{', ?' * len(_COLUMNS)})"
_ORDERS: dict[Order, str] = {"newest": "number DESC", "review": "priority, number DESC"}


class Judged(NamedTuple):
    entry: HistoryEntry  # without its number
    packed: bytes  # its excerpt


class Query(NamedTuple):
    text: str
    since: float
    verdict: str | None
    message_id: str | None
    order: Order


class HistoryTable:
    def __init__(self, database: Database) -> None:
        self._tables = database.side_tables(_SCHEMA)

    def add(self, judged: Sequence[Judged], merge: bool = False) -> None:
        """With `merge`, a message that has an entry gets no second one.

        Its new verdict then replaces one by the same command, or any if it was filed.
        """
        with self._tables.transaction(write=True) as sql:
            select = "SELECT identity, number, command FROM history WHERE identity IN ({})"
            identities = [each.entry.identity for each in judged] if merge else []
            known = {key: rest for key, *rest in sorted(query_in(sql, select, identities))}
            [(last,)] = sql.query("SELECT last FROM history_counter")
            rows = {}
            for each in judged:
                entry = each.entry
                if not (merge and entry.identity in known):
                    last += 1
                    known[entry.identity] = [last, entry.command]
                number, command = known[entry.identity]
                if command == entry.command or entry.filed_to:
                    rows[number] = each
            _delete(sql, rows if merge else ())
            sql.execute(_INSERT, [_row(number, each.entry) for number, each in rows.items()])
            excerpts = [(number, each.packed) for number, each in rows.items()]
            sql.execute("INSERT INTO history_excerpts VALUES (?, ?)", excerpts)
            sql.execute("UPDATE history_counter SET last = ?", [(last,)])
            _expire(sql, last)

    def set_filed(self, identities: Sequence[int], folder: str) -> None:
        if self._tables.exists():
            rows = [(storable(folder), identity) for identity in identities]
            with self._tables.transaction(write=True) as sql:
                sql.execute("UPDATE history SET filed_to = ? WHERE identity = ?", rows)

    def find(self, query: Query, limit: int) -> list[tuple[int, int]]:
        """The number and identity of the first entries that match."""
        # "+ 0" keeps the planner to the index that gives the order, where it can stop early.
        conditions, values = ["time + 0 > ?"], list[Any]([int(max(query.since, _oldest()))])
        for word in storable(query.text).casefold().split()[:20]:
            conditions.append("search LIKE ? ESCAPE '!'")
            escaped = word.strip("<>").replace("!", "!!").replace("%", "!%").replace("_", "!_")
            values.append(f"%{escaped[:300]}%")
        for column, value in (("verdict", query.verdict), ("message_id", query.message_id)):
            if value is not None:
                conditions.append(f"{column} = ?")
                values.append(storable(value))
        # A rare word is found sooner by reading the table through than by following an index.
        order = _ORDERS[query.order].replace(
            "priority", "priority + 0" if query.text else "priority"
        )
        select = f"SELECT number, identity FROM history WHERE {' AND '.join(conditions)}"
        with self._tables.transaction(write=False) as sql:
            return sql.query(f"{select} ORDER BY {order} LIMIT ?", [*values, limit])

    def entries(self, numbers: Sequence[int]) -> list[HistoryEntry]:
        """Those that are there, in this order."""
        select = f"{_SELECT} WHERE number IN ({{}}) AND time + 0 > {_oldest():d}"
        with self._tables.transaction(write=False) as sql:
            found = {row[0]: HistoryEntry(*row) for row in query_in(sql, select, numbers)}
        return [found[number] for number in numbers if number in found]

    def excerpt(self, number: int) -> bytes:
        with self._tables.transaction(write=False) as sql:
            rows = sql.query("SELECT packed FROM history_excerpts WHERE number = ?", [number])
        return rows[0][0] if rows else b""

    def counts(self, since: float) -> list[tuple[int, str, int, int]]:
        """For each quarter of an hour and verdict: how many entries, and how many were filed."""
        select = f"""SELECT time / {QUARTER_HOUR} * {QUARTER_HOUR}, verdict, COUNT(*),
            COUNT(NULLIF(filed_to, '')) FROM history WHERE time > ? GROUP BY 1, 2"""
        with self._tables.transaction(write=False) as sql:
            return sql.query(select, [int(max(since, _oldest()))])

    def verdicts_other_than(
        self, verdicts: Iterable[str], identities: Sequence[int], since: float
    ) -> list[int]:
        """When these messages got any other verdict."""
        names = ", ".join(f"'{verdict}'" for verdict in verdicts)
        select = f"""SELECT time FROM history WHERE identity IN ({{}})
            AND time + 0 > {int(max(since, _oldest()))} AND verdict NOT IN ({names})"""
        with self._tables.transaction(write=False) as sql:
            return [when for (when,) in query_in(sql, select, identities)]

    def holds_any(self, identities: Sequence[int]) -> bool:
        select = "SELECT number FROM history WHERE identity IN ({})"
        with self._tables.transaction(write=False) as sql:
            return any(query_in(sql, select, identities))

    def erase(self, identities: Sequence[int] | None = None) -> None:
        """Erase these messages' entries, or all."""
        if not self._tables.exists():
            return
        with self._tables.transaction(write=True) as sql:
            if identities is None:
                sql.execute("DELETE FROM history")
                sql.execute("DELETE FROM history_excerpts")
            else:
                select = "SELECT number FROM history WHERE identity IN ({})"
                _delete(sql, [number for (number,) in query_in(sql, select, identities)])
        self._tables.erase()

    def close(self) -> None:
        self._tables.close()


def storable(text: str) -> str:
    """PostgreSQL takes no NUL in text, and neither database takes a lone surrogate."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _oldest() -> int:
    return int(time.time()) - RETENTION_SECONDS


def _row(number: int, entry: HistoryEntry) -> tuple[Any, ...]:
    search = f"{entry.sender_name} {entry.sender} {entry.subject} {entry.message_id}".casefold()
    priority = {"unsure": 0.0, "spam": 1 + entry.probability, "ham": 4 - entry.probability}
    return search, priority[entry.verdict], number, *astuple(entry)[1:-1]


def _delete(sql: Sql, numbers: Iterable[int]) -> None:
    rows = list(zip(numbers))
    for table in ("history", "history_excerpts"):
        sql.execute(f"DELETE FROM {table} WHERE number = ?", rows)


def _expire(sql: Sql, last: int) -> None:
    old = sql.query("SELECT number FROM history WHERE time <= ?", [_oldest()])
    old += sql.query("SELECT number FROM history WHERE number <= ?", [last - MAX_ENTRIES])
    _delete(sql, {number for (number,) in old})
