"""The texts that a model was unsure of, kept for a person to label."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from spamnb.engine.text_training import StoredId, TextId, identity_of
from spamnb.errors import ModelError
from spamnb.text.documents import Text, TextExcerpt, is_empty

MAX_TEXTS = 500  # the oldest go first
MAX_AGE_SECONDS = 30 * 86400

_SET_UP = """
    PRAGMA secure_delete = ON;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS queue (identity INTEGER UNIQUE, time INTEGER, excerpt BLOB);
"""


class QueuedText(NamedTuple):
    id: StoredId
    text: str
    fields: list[str]  # each "name: value"


class ReviewQueue:
    """A private file in the model's folder. It is in no export, and may be deleted at any time."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / "queue.sqlite"

    def add(self, texts: Iterable[tuple[Text, TextId | None]]) -> None:
        """Each text with its id, if it has one. Empty texts are left out."""
        now = int(time.time())
        rows = [
            (identity_of(text if id is None else id), now, TextExcerpt.of(text).to_bytes())
            for text, id in texts
            if not is_empty(text)
        ]
        if rows:
            with self._transaction(create=True) as database:
                database.executemany("REPLACE INTO queue VALUES (?, ?, ?)", rows)
                database.execute(
                    "DELETE FROM queue WHERE time < ? OR rowid <= "
                    "(SELECT rowid FROM queue ORDER BY rowid DESC LIMIT 1 OFFSET ?)",
                    (now - MAX_AGE_SECONDS, MAX_TEXTS),
                )

    def texts(self) -> list[QueuedText]:
        """The newest first."""
        oldest = (time.time() - MAX_AGE_SECONDS,)
        with suppress(ModelError), self._transaction() as database:  # it may be read-only
            database.execute("DELETE FROM queue WHERE time < ?", oldest)
        with self._transaction() as database:
            select = "SELECT identity, excerpt FROM queue WHERE time >= ? ORDER BY rowid DESC"
            rows = database.execute(select, oldest)
            return [
                QueuedText(StoredId(identity), *TextExcerpt.from_bytes(excerpt).readable())
                for identity, excerpt in rows
            ]

    def remove(self, ids: Iterable[TextId]) -> list[bool]:
        """Erase texts, and return whether each was here."""
        with self._transaction() as database:
            delete = "DELETE FROM queue WHERE identity = ?"
            return [bool(database.execute(delete, (identity_of(id),)).rowcount) for id in ids]

    @contextmanager
    def _transaction(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        """A transaction on the file, or on an empty queue in memory if there is no file yet."""
        if create and self._path and not self._path.exists():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
        place = self._path if self._path and self._path.exists() else ":memory:"
        try:
            with closing(sqlite3.connect(place, timeout=1)) as database, database:
                database.executescript(_SET_UP)
                yield database
        except sqlite3.Error as error:
            raise ModelError(f"cannot use {place}: {error}; if that lasts, delete it") from error
