"""The revision log, by which counts in memory or in a snapshot catch up with the ledger.

Each write adds a revision. Counts record the revision that they reflect, and each message's row
records the revision that last changed it. So while the log contains their revision, counts catch up
by applying the rows that changed since.

A message cannot be subtracted from the counts without its excerpt. So a write that deletes one, or
that changes how features are counted, drops all older revisions from the log. Other processes must
then load a new snapshot, or count the whole ledger again.
"""

import os
from typing import Any, NamedTuple

from spamnb.store.database import Damaged, Database

MAX_REVISIONS = 2000


class Revision(NamedTuple):
    position: int = 0  # the number of writes so far; 0 for a model that was never written to
    token: int = 0  # random, so that a revision of another model never matches


class RevisionLog:
    """The SQL table `steps`. Use it inside a transaction of the ledger."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __contains__(self, revision: Revision) -> bool:
        select = "SELECT 1 FROM steps WHERE position = ? AND token = ?"
        return bool(self._database.query(select, revision))

    def latest(self) -> Revision:
        return Revision(*self._latest_row("position, token"))

    def oldest_token(self) -> int:
        first = self._database.query("SELECT token FROM steps ORDER BY position LIMIT 1")
        return first[0][0] if first else 0

    def labels_checksum(self) -> int:
        """The checksum of all the messages' labels that was stored with the latest revision."""
        [checksum] = self._latest_row("labels_checksum") or [0]
        return checksum

    def add(self, after: Revision, drop_older: bool, labels_checksum: int) -> Revision:
        revision = Revision(after.position + 1, int.from_bytes(os.urandom(7)))
        oldest = revision.position if drop_older else revision.position - MAX_REVISIONS
        self._database.execute("DELETE FROM steps WHERE position < ?", [(oldest,)])
        self._database.execute("INSERT INTO steps VALUES (?, ?, ?)", [(*revision, labels_checksum)])
        return revision

    def _latest_row(self, columns: str) -> list[Any]:
        """These columns of the latest revision, or an empty list if there is none."""
        rows = self._database.query(f"SELECT {columns} FROM steps ORDER BY position DESC LIMIT 1")
        values = list(rows[0]) if rows else []
        if not all(isinstance(value, int) for value in values):
            raise Damaged.of(self._database.name, "its last revision makes no sense")
        return values
