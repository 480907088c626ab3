"""Reading the intact part of a damaged ledger, for an export. Nothing is written."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from spamnb.batching import batched
from spamnb.store.database import Damaged, Database
from spamnb.store.ledger import Ledger
from spamnb.store.rows import Record, Row
from spamnb.store.settings import Settings

_BATCH_SIZE = 500


class Salvage(Ledger):
    """A ledger whose settings, metadata and records leave out what is damaged, and `report` it."""

    def __init__(self, database: Database, report: Callable[[str], None]) -> None:
        super().__init__(database)
        self._report = report

    def must_exist(self) -> None:
        with suppress(Damaged):
            super().must_exist()

    def check_structure(self) -> None:
        try:
            super().check_structure()
        except Damaged:
            self._report("the file's structure is damaged; check the copy's settings and folders")

    def settings(self) -> Settings:
        with suppress(Damaged):
            return super().settings()
        self._report("a setting is damaged, and is left out; check them with `spamnb settings`")
        with suppress(Damaged, TypeError, ValueError):
            return self._settings_of(filter(self._matches_checksum, self._select("settings")))
        return Settings()

    def metadata(self) -> dict[str, bytes]:
        with suppress(Damaged):
            return super().metadata()
        # The values depend on each other, so leave them all out.
        self._report("the metadata is damaged, and is left out; name your folders to sync again")
        return {}

    def records(self) -> Iterator[Record]:
        rows, without_excerpt = self._intact_rows(), 0
        for some in batched(rows, _BATCH_SIZE):
            try:
                yield from self._records_of(some)
            except Damaged:
                for row in some:
                    try:
                        yield from self._records_of([row])
                    except Damaged:
                        without_excerpt += 1
                        bare = row._replace(has_excerpt=0, low_margin=0, weight=0, rivals=b"")
                        yield from self._records_of([bare])
        if without_excerpt:
            self._report(
                f"damaged excerpts: {without_excerpt}; their messages keep only their labels"
            )

    def _intact_rows(self) -> list[Row]:
        with suppress(Damaged):
            return self._all_rows()
        scanned = self._readable(self._select_messages)
        rows = {row.identity: row for row in map(self._verified, scanned) if row}
        # A malformed row or page ends a scan. The indexes still name the messages around it.
        lists = [
            self._readable("SELECT identity FROM messages WHERE changed > 0"),
            self._readable("SELECT identity FROM excerpts"),
        ]
        for identity in {identity for each in lists for (identity,) in each} - rows.keys():
            found = self._readable(f"{self._select_messages} WHERE identity = ?", identity)
            rows |= {row.identity: row for row in map(self._verified, found) if row}
        if not rows and not scanned:
            raise self._damaged("no message can be read")
        if lost := max(map(len, [scanned, rows, *lists])) - len(rows):
            self._report(f"damaged messages: {lost}; they are left out, and can be learnt again")
        else:
            self._report("every message that was found is sound, but some may be missing")
        return sorted(rows.values())

    def _readable(self, sql: str, *parameters: Any) -> list[Any]:
        with suppress(Damaged):
            return self.database.query(sql, parameters)
        return []
