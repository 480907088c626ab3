"""`Storage`: the part of a model's store that code outside the engine may use."""

from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from spamnb.store.replica import Replica
from spamnb.store.revisions import Revision


class Storage:
    """Where a model is, and its metadata: named values that a program keeps beside the messages."""

    def __init__(self, replica: Replica) -> None:
        self._replica, self._ledger = replica, replica.ledger
        database = replica.ledger.database
        self.name = database.name  # for people to read
        self.location = database.location  # to open it by; it holds no password
        self.file = database.file  # the ledger's file; None in memory or on a server
        # A folder on this host that belongs to the model. It may not exist yet.
        self.folder: Path | None = database.snapshot and database.snapshot.parent

    @property
    def revision(self) -> Revision | None:
        """The revision of the ledger that the counts in memory reflect."""
        return self._replica.revision

    @property
    def memory_bytes(self) -> int:
        state = self._replica.current()
        return state.table.counts.nbytes + state.index.entries.nbytes

    def limit_cache(self, max_bytes: int) -> None:
        """Keep fewer features in memory, which makes training slower."""
        self._replica.features.max_bytes = max_bytes

    def must_exist(self) -> None:
        with self._replica.reading():
            self._ledger.must_exist()

    def export(self, file: BinaryIO) -> None:
        from spamnb.store import export

        with self._replica.lock, self._ledger.reading():
            export.write(self._ledger, file)

    def read_metadata(self, *names: str) -> list[bytes | None]:
        """These values as of one moment."""
        with self._replica.lock, self._ledger.reading():
            return [*map(self._ledger.metadata_value, names)]

    def write_metadata(
        self, values: Mapping[str, bytes | None], expected: Mapping[str, bytes | None]
    ) -> bool:
        """Store all the values, if the stored ones are as `expected`. Return whether they were."""
        with self._replica.changing():
            if any(self._ledger.metadata_value(name) != old for name, old in expected.items()):
                return False
            for name, value in values.items():
                self._ledger.save_metadata(name, value)
        return True
