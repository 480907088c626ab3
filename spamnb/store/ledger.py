"""The ledger: every learnt message with its label, weight and excerpt. It is the model's truth.

Each write is a *step*, with the next position and a random token. Counts are stamped with the step
that they reflect, and can catch up for as long as the ledger remembers that step. Deleting an
excerpt makes that impossible, so it ends the history, and older counts are loaded or built anew.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from spamnb.errors import ModelError
from spamnb.store import migration
from spamnb.store.database import FORMAT, Database
from spamnb.store.roster import STORED, entries_of
from spamnb.store.settings import Settings

_STEPS_KEPT = 2000
_AT_ONCE = 500


class Stamp(NamedTuple):
    position: int = 0
    token: int = 0


class Record(NamedTuple):
    """All that the ledger has of one message."""

    identity: int
    spam: bool
    origin: int
    disputed: bool
    weight: float
    learnt: int  # when its label was given, in Unix seconds
    as_of: int
    tags: bytes
    command: str  # that gave its label, such as "train"; empty in format 1
    packed: bytes  # its excerpt, or nothing once it has been pruned


class Provenance(NamedTuple):
    """When a label was given, in Unix seconds, and by which command."""

    learnt: int
    command: str


def pack(excerpts: Iterable[bytes]) -> list[bytes]:
    """Compress excerpts for the ledger, each with a checksum."""
    return list(map(zstandard.ZstdCompressor(level=1, write_checksum=True).compress, excerpts))


class Ledger:
    """Every method but `reading` and `writing` is for use inside one of those two."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.format = FORMAT  # as the last transaction found it

    @contextmanager
    def reading(self, hurried: bool = False) -> Iterator[None]:
        with self.database.transaction(write=False, hurried=hurried):
            self._check_format()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.database.transaction(write=True):
            self._check_format()
            yield

    def must_exist(self) -> None:
        """A first transaction that failed leaves empty tables, which are no model either."""
        if not (self.database.reach == "process" or self.stamp().position or self.note_sizes()):
            raise ModelError(
                f"there is no model in {self.database.name}; check --model, or train one first"
            )

    def stamp(self) -> Stamp:
        last = self.database.query("SELECT * FROM steps ORDER BY position DESC LIMIT 1")
        return Stamp(*last[0]) if last else Stamp()

    def oldest_token(self) -> int:
        """The token of the step that began the history, for as long as that is remembered."""
        first = self.database.query("SELECT token FROM steps ORDER BY position LIMIT 1")
        return first[0][0] if first else 0

    def remembers(self, stamp: Stamp) -> bool:
        return bool(
            self.database.query("SELECT 1 FROM steps WHERE position = ? AND token = ?", stamp)
        )

    def step(self, after: Stamp, ending_history: bool) -> Stamp:
        stamp = Stamp(after.position + 1, int.from_bytes(os.urandom(7)))
        oldest = stamp.position if ending_history else stamp.position - _STEPS_KEPT
        self.database.execute("DELETE FROM steps WHERE position < ?", [(oldest,)])
        self.database.execute("INSERT INTO steps VALUES (?, ?)", [stamp])
        return stamp

    def entries(self, after: int = 0) -> NDArray[Any]:
        """The entries that changed after a position, without what is derived from excerpts."""
        sql = f"SELECT {', '.join(STORED)} FROM {self._messages} WHERE changed > ?"
        return entries_of(self.database.query(sql, (after,)))

    def tags(self, after: int = 0) -> dict[int, bytes]:
        """The packed tags of the same entries, by identity."""
        sql = f"SELECT identity, tags FROM {self._messages} WHERE changed > ? AND tags IS NOT NULL"
        return dict(self.database.query(sql, (after,)))

    def records(self) -> Iterator[Record]:
        """Every message, in order of identity, a few at a time."""
        sql = f"""SELECT identity, spam, origin, disputed, weight, learnt, as_of, tags, command, held
            FROM {self._messages} WHERE identity >= ? ORDER BY identity LIMIT {_AT_ONCE}"""
        start = -(1 << 63)
        while start < 1 << 63 and (rows := self.database.query(sql, (start,))):
            held = [row[0] for row in rows if row[-1]]
            packed = self._packed(held)
            self._unpack(packed, held)  # damage must not be handed on as a good copy
            for *fields, tags, command, _ in rows:
                yield Record._make(
                    [*fields, tags or b"", command or "", packed.get(fields[0], b"")]
                )
            start = rows[-1][0] + 1

    def put(
        self,
        entries: NDArray[Any],
        stamp: Stamp,
        learnt: Mapping[int, Provenance],
        tags: Mapping[int, bytes],
    ) -> None:
        """Add or update entries. `learnt` and `tags` give those that are new, by identity."""
        rows = []
        for key, *flags, weight, as_of in entries[STORED].tolist():
            seconds, command = learnt.get(key, (0, ""))
            added = seconds, command or None, stamp.position, tags.get(key)
            rows.append((key, *map(int, flags), weight, as_of, *added))
        self.database.execute(
            f"""INSERT INTO messages ({", ".join(STORED)}, learnt, command, changed, tags)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (identity) DO UPDATE
            SET {", ".join(f"{name} = excluded.{name}" for name in [*STORED[1:], "changed"])},
                learnt = CASE excluded.learnt WHEN 0 THEN messages.learnt ELSE excluded.learnt END,
                command = COALESCE(excluded.command, messages.command),
                tags = COALESCE(excluded.tags, messages.tags)
            """,
            rows,
        )

    def migrate(self) -> None:
        """Give a ledger of format 1 today's tables. The caller then puts every entry."""
        for statement in migration.STATEMENTS:
            self.database.execute(statement)
        self.format = FORMAT

    def delete(self, identities: Iterable[int]) -> None:
        self.database.execute("DELETE FROM messages WHERE identity = ?", zip(identities))

    def times_and_sizes(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """In the roster's order: when each message was labelled, and its excerpt's bytes."""
        # Two scans: a join would fetch a page of excerpts for each message.
        identities, times = self._pairs("SELECT identity, learnt FROM messages ORDER BY identity")
        held, lengths = self._pairs("SELECT identity, LENGTH(packed) FROM excerpts")
        known = np.isin(held, identities)
        sizes = np.zeros(len(times), np.int64)
        sizes[identities.searchsorted(held[known])] = lengths[known]
        return times, sizes

    def provenance(self, identities: Sequence[int]) -> dict[int, Provenance]:
        sql = f"SELECT identity, learnt, command FROM {self._messages}"
        rows = self._rows_of(sql, identities)
        return {identity: Provenance(learnt, command or "") for identity, learnt, command in rows}

    def excerpts(self, identities: Sequence[int]) -> list[bytes]:
        return self._unpack(self._packed(identities), identities)

    def add_excerpts(self, packed: dict[int, bytes]) -> None:
        self.database.execute("INSERT INTO excerpts VALUES (?, ?)", packed.items())

    def delete_excerpts(self, identities: Iterable[int]) -> None:
        self.database.execute("DELETE FROM excerpts WHERE identity = ?", zip(identities))

    def settings(self) -> Settings:
        rows = self.database.query("SELECT name, value FROM settings")
        try:
            return Settings(**{name: json.loads(value) for name, value in rows})
        except (TypeError, ValueError) as error:
            raise self._damaged("its settings make no sense") from error

    def save_settings(self, settings: Settings) -> None:
        self.database.execute("DELETE FROM settings")
        rows = [(name, json.dumps(value)) for name, value in settings.chosen().items()]
        self.database.execute("INSERT INTO settings VALUES (?, ?)", rows)

    def note(self, name: str) -> bytes | None:
        """What a program keeps beside the messages, such as how far it has read a mailbox."""
        rows = self.database.query("SELECT value FROM notes WHERE name = ?", (name,))
        return rows[0][0] if rows else None

    def note_sizes(self) -> dict[str, int]:
        return dict(self.database.query("SELECT name, LENGTH(value) FROM notes ORDER BY name"))

    def save_note(self, name: str, value: bytes | None) -> None:
        self.database.execute("DELETE FROM notes WHERE name = ?", [(name,)])
        if value is not None:
            self.database.execute("INSERT INTO notes VALUES (?, ?)", [(name, value)])

    @property
    def _messages(self) -> str:
        return "messages" if self.format == FORMAT else migration.MESSAGES_OF_FORMAT_1

    def _pairs(self, sql: str) -> NDArray[Any]:
        return np.array(self.database.query(sql), np.int64).reshape(-1, 2).T

    def _packed(self, identities: Sequence[int]) -> dict[int, bytes]:
        return dict(self._rows_of("SELECT * FROM excerpts", identities))

    def _rows_of(self, select: str, identities: Sequence[int]) -> Iterator[Any]:
        for start in range(0, len(identities), _AT_ONCE):
            some = identities[start : start + _AT_ONCE]
            sql = f"{select} WHERE identity IN ({', '.join('?' * len(some))})"
            yield from self.database.query(sql, some)

    def _unpack(self, found: dict[int, bytes], identities: Sequence[int]) -> list[bytes]:
        unpack = zstandard.ZstdDecompressor().decompress
        try:
            return [unpack(found[identity]) for identity in identities]
        except (KeyError, TypeError, zstandard.ZstdError) as error:
            raise self._damaged("an excerpt is lost") from error

    def _check_format(self) -> None:
        versions = self.database.query("SELECT version FROM format")
        if len(versions) != 1:
            raise self._damaged("it has no format version")
        if versions[0][0] not in (1, FORMAT):
            raise ModelError(
                f"the model in {self.database.name} has format {versions[0][0]}, and this spamnb "
                f"reads up to format {FORMAT}; upgrade spamnb"
            )
        self.format = versions[0][0]

    def _damaged(self, how: str) -> ModelError:
        name = self.database.name
        return ModelError(f"the model in {name} is damaged ({how}); restore it from a backup")
