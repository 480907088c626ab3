"""The ledger: every learnt message with its label, weight and excerpt.

It is the source of truth: the counts can always be rebuilt from it. Every row is checked against
its checksum as it is read, so damage raises an error and is never copied or counted.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

from spamnb.batching import batched
from spamnb.errors import ModelError
from spamnb.store import migration
from spamnb.store.database import FORMAT, Damaged, Database
from spamnb.store.index import STORED, entries_of
from spamnb.store.revisions import Revision, RevisionLog
from spamnb.store.rows import (
    Provenance,
    Record,
    Row,
    labels_checksum,
    pair_checksum,
    unpack,
    verified,
)
from spamnb.store.settings import Settings

_BATCH_SIZE = 500
_COLUMNS = [*Row._fields, "checksum"]
_PUT = f"""INSERT INTO messages ({", ".join(_COLUMNS)}) VALUES ({", ".join("?" * len(_COLUMNS))})
    ON CONFLICT (identity) DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[1:])}"""


class Ledger:
    """Call its other methods only inside a `reading` or a `writing` block."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.format = FORMAT  # as the last transaction found it
        self.revisions = RevisionLog(database)
        # True while this transaction has changed rows that the labels checksum does not cover.
        self._is_mid_revision = False

    @contextmanager
    def reading(self, short_timeout: bool = False) -> Iterator[None]:
        with self.database.transaction(write=False, short_timeout=short_timeout):
            self._check_format()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.database.transaction(write=True):
            self._check_format()
            try:
                yield
            finally:
                self._is_mid_revision = False

    def must_exist(self) -> None:
        """Raise if there is no model, or only the empty tables of a failed first write."""
        if not (
            self.database.reach == "process"
            or self.revisions.latest().position
            or self.metadata_sizes()
        ):
            raise ModelError(
                f"there is no model in {self.database.name}; check --model, or train one first"
            )

    def add_revision(self, after: Revision, drop_older: bool, entries: NDArray[Any]) -> Revision:
        """Begin the next revision. `entries` is the whole message index as it will then be."""
        revision = self.revisions.add(after, drop_older, labels_checksum(entries))
        self._is_mid_revision = True
        return revision

    def check_structure(self) -> None:
        """Look for the damage that no row's checksum shows, such as a lost setting."""
        self.database.check()

    def check_complete(self, entries: NDArray[Any]) -> None:
        """Raise `Damaged` unless these entries match the latest revision's checksum of labels."""
        can_check = self.format == FORMAT and not self._is_mid_revision
        if can_check and labels_checksum(entries) != self.revisions.labels_checksum():
            raise self._damaged("a message is missing")

    def entries(self) -> NDArray[Any]:
        """Every entry, in order of identity, without what is derived from excerpts."""
        return _entries_of(self._all_rows())

    def changes(self, after: int) -> tuple[NDArray[Any], dict[int, bytes]]:
        """The entries that changed after a position, and their packed tags by identity."""
        where = f" WHERE changed > {after:d}" if after else ""
        rows = self._checked(self.database.query(self._select_messages + where))
        return _entries_of(rows), {row.identity: row.tags for row in rows if row.tags}

    def records(self) -> Iterator[Record]:
        """Every message, in order of identity, with a few excerpts in memory at a time."""
        rows = self._all_rows()
        for some in batched(rows, _BATCH_SIZE):
            yield from self._records_of(some)

    def put(
        self,
        entries: NDArray[Any],
        revision: Revision,
        learnt: Mapping[int, Provenance],
        tags: Mapping[int, bytes],
    ) -> None:
        """Add or update rows. `learnt` and `tags` give new values by identity; old ones stay."""
        found = self._rows_of(self._select_messages, entries["identity"].tolist())
        old = {row.identity: row for row in self._checked(found)}
        self._put(entries, old, revision, learnt, tags)

    def migrate(self, entries: NDArray[Any], tags: Mapping[int, bytes]) -> None:
        """Convert a ledger of format 1, with these entries and tags. The caller saves settings."""
        old, metadata = {row.identity: row for row in self._all_rows()}, self.metadata()
        for statement in migration.STATEMENTS:
            self.database.execute(statement)
        self.format, self._is_mid_revision = FORMAT, True
        self._put(entries, old, self.revisions.latest(), {}, tags)
        for name, value in metadata.items():
            self.save_metadata(name, value)

    def delete(self, identities: Iterable[int]) -> None:
        self.database.execute("DELETE FROM messages WHERE identity = ?", zip(identities))
        self._is_mid_revision = True

    def label_times(self, identities: NDArray[Any]) -> NDArray[Any]:
        """When each of these messages was labelled. They must be stored, and in sorted order."""
        times = np.zeros(len(identities), np.int64)
        for start in range(0, len(identities), _BATCH_SIZE):
            some = identities[start : start + _BATCH_SIZE].tolist()
            if len(rows := sorted(self.rows(some))) != len(some):
                raise self._damaged("a message is missing")
            times[start : start + _BATCH_SIZE] = [row.learnt for row in rows]
        return times

    def excerpt_sizes(self, identities: NDArray[Any]) -> NDArray[Any]:
        """The bytes of each of these messages' packed excerpt, or 0 if it has none."""
        # One scan: looking each up would fetch a page of excerpts for each message.
        sizes = dict(self.database.query("SELECT identity, LENGTH(packed) FROM excerpts"))
        return np.fromiter((sizes.get(int(each)) or 0 for each in identities), np.int64)

    def provenance(self, identities: Sequence[int]) -> dict[int, Provenance]:
        return {row.identity: Provenance(row.learnt, row.command) for row in self.rows(identities)}

    def rows(self, identities: Sequence[int]) -> list[Row]:
        """Those of these messages that are stored."""
        return self._checked(self._rows_of(self._select_messages, identities))

    def records_of(self, identities: Sequence[int]) -> list[Record]:
        return self._records_of(self.rows(identities))

    def excerpts(self, identities: Sequence[int]) -> list[bytes]:
        return self._unpack(self._packed(identities))

    def add_excerpts(self, packed: dict[int, bytes]) -> None:
        self._insert("excerpts", packed)

    def delete_excerpts(self, identities: Iterable[int]) -> None:
        self.database.execute("DELETE FROM excerpts WHERE identity = ?", zip(identities))

    def settings(self) -> Settings:
        rows = self._select("settings")
        if not all(map(self._matches_checksum, rows)):
            raise self._damaged("a setting has changed")
        try:
            return self._settings_of(rows)
        except (TypeError, ValueError) as error:
            raise self._damaged("its settings make no sense") from error

    def save_settings(self, settings: Settings) -> None:
        self.database.execute("DELETE FROM settings")
        self._insert("settings", {k: json.dumps(v) for k, v in settings.to_stored().items()})

    def metadata_value(self, name: str) -> bytes | None:
        """One value of the metadata: what a program such as sync stores beside the messages."""
        rows = self.database.query("SELECT * FROM notes WHERE name = ?", (name,))
        # If no row has that name, verify all the rows, since damage may have changed the name.
        return (self._checked_metadata(rows) or self.metadata()).get(name)

    def metadata(self) -> dict[str, bytes]:
        return self._checked_metadata(self._select("notes"))

    def metadata_sizes(self) -> dict[str, int]:
        sql = "SELECT name, COALESCE(LENGTH(value), 0) FROM notes ORDER BY name"
        return dict(self.database.query(sql))

    def save_metadata(self, name: str, value: bytes | None) -> None:
        self.database.execute("DELETE FROM notes WHERE name = ?", [(name,)])
        if value is not None:
            self._insert("notes", {name: bytes(value)})

    @property
    def _select_messages(self) -> str:
        columns = ", ".join(_COLUMNS) if self.format == FORMAT else migration.COLUMNS
        return f"SELECT {columns} FROM messages"

    def _verified(self, stored: Sequence[Any]) -> Row | None:
        return verified(stored) if self.format == FORMAT else migration.verified(stored)

    def _checked(self, found: Iterable[Sequence[Any]]) -> list[Row]:
        rows = []
        for stored in found:
            if not (row := self._verified(stored)):
                raise self._damaged("a message's row has changed")
            rows.append(row)
        return rows

    def _all_rows(self) -> list[Row]:
        rows = sorted(self._checked(self.database.query(self._select_messages)))
        self.check_complete(_entries_of(rows))
        return rows

    def _put(
        self,
        entries: NDArray[Any],
        old: Mapping[int, Row],
        revision: Revision,
        learnt: Mapping[int, Provenance],
        tags: Mapping[int, bytes],
    ) -> None:
        rows = []
        for key, *flags, weight, as_of, rivals in entries[STORED].tolist():
            if not ((given := learnt.get(key)) or key in old):
                raise self._damaged("a message is missing")
            seconds, command = given or (old[key].learnt, old[key].command)
            its_tags = tags.get(key, old[key].tags if key in old else b"")
            weight += 0.0  # SQLite would store -0.0 as 0.0
            state = key, *map(int, flags), weight, as_of, rivals
            row = Row._make((*state, seconds, revision.position, its_tags, command))
            rows.append((*row, row.checksum()))
        self.database.execute(_PUT, rows)

    def _records_of(self, rows: Sequence[Row]) -> list[Record]:
        with_excerpt = [row.identity for row in rows if row.has_excerpt]
        packed = dict(zip(with_excerpt, self._packed(with_excerpt), strict=True))
        self._unpack(packed.values())  # only to raise if one is damaged
        return [
            Record._make(
                [
                    *(getattr(row, name) for name in Record._fields[:-1]),
                    packed.get(row.identity, b""),
                ]
            )
            for row in rows
        ]

    def _packed(self, identities: Sequence[int]) -> list[bytes]:
        found = {row[0]: row for row in self._rows_of("SELECT * FROM excerpts", identities)}
        if not all(identity in found for identity in identities):
            raise self._damaged("an excerpt is lost")
        if not all(row[-1] is None or self._matches_checksum(row) for row in found.values()):
            raise self._damaged("an excerpt has changed")
        return [found[identity][1] for identity in identities]

    def _unpack(self, packed: Iterable[bytes]) -> list[bytes]:
        unpacker = zstandard.ZstdDecompressor()
        try:
            return [unpack(each, unpacker) for each in packed]
        except ValueError as error:
            raise self._damaged(str(error)) from error

    def _settings_of(self, rows: Iterable[Sequence[Any]]) -> Settings:
        return Settings.from_stored({name: json.loads(value) for name, value, *_ in rows})

    def _checked_metadata(self, rows: Sequence[Sequence[Any]]) -> dict[str, bytes]:
        for row in rows:
            if not (
                self._matches_checksum(row)
                and isinstance(row[0], str)
                and isinstance(row[1], bytes)
            ):
                raise self._damaged("its metadata has changed")
        return {name: value for name, value, *_ in rows}

    def _matches_checksum(self, row: Sequence[Any]) -> bool:
        """Whether an excerpt, a setting or metadata matches its checksum. Format 1 has none."""
        return self.format != FORMAT or row[2] == pair_checksum(*row[:2])

    def _select(self, table: str) -> list[Any]:
        return self.database.query(f"SELECT * FROM {table}")

    def _insert(self, table: str, values: Mapping[Any, object]) -> None:
        rows = ((key, value, pair_checksum(key, value)) for key, value in values.items())
        self.database.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)

    def _rows_of(self, select: str, identities: Sequence[int]) -> Iterator[Any]:
        for some in batched(identities, _BATCH_SIZE):
            sql = f"{select} WHERE identity IN ({', '.join('?' * len(some))})"
            yield from self.database.query(sql, some)

    def _check_format(self) -> None:
        name = self.database.name
        match self.database.query("SELECT version FROM format"):
            case [(int(version),)] if version > FORMAT:
                raise ModelError(
                    f"the model in {name} has format {version}, and this spamnb "
                    f"reads up to format {FORMAT}; upgrade spamnb"
                )
            case [(int(version),)] if version > 0:
                self.format = version
            case _:
                raise ModelError(
                    f"the model in {name} is damaged (it has no format version); "
                    "restore it from a backup"
                )

    def _damaged(self, how: str) -> Damaged:
        return Damaged.of(self.database.name, how)


def _entries_of(rows: Sequence[Row]) -> NDArray[Any]:
    return entries_of([row[: len(STORED)] for row in rows])
