"""What sync keeps between runs, in two notes of the ledger. Neither holds a secret or any text.

The *plan* is JSON, and is all that a run with nothing new reads. The *progress* is zstd of
little-endian rows: the copies in each folder of the plan, in turn, and then the tracks.
"""

import json
import os
import struct
import time
from dataclasses import asdict
from itertools import islice, product
from typing import Any, NamedTuple

import zstandard

from spamnb.errors import ModelError
from spamnb.mail.sources.flags import Flags
from spamnb.store.storage import Storage
from spamnb.sync.plan import Followed, Plan, looks_like_inbox
from spamnb.sync.tracks import NONE, SENT, UNKNOWN, Delivery, Stage, Track

FORMAT = 2

_PLAN, _PROGRESS = "sync", "sync progress"
_SAVE_SECONDS = 10
# By format: a key, a delivery and its flags; and a delivery and its track.
_COPY = {1: struct.Struct("<QqI"), 2: struct.Struct("<QqIB")}
_TRACK = {1: struct.Struct("<qI?IB?QI"), 2: struct.Struct("<qI?IB?QI???bIbf?")}
_FLAGS = [
    Flags(seen, bool(bits & 1), bool(bits & 2), junk=junk, sent=bool(bits & 4))
    for seen, junk in product((None, False, True), repeat=2)
    for bits in range(8)
]
_FLAG_CODES = {flags: code for code, flags in enumerate(_FLAGS)}


class Copy(NamedTuple):
    """A message in one folder."""

    delivery: Delivery
    flags: Flags


class SyncState:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.copies: dict[str, dict[int, Copy]] = {}  # by source, then by key
        self.tracks: dict[Delivery, Track] = {}
        [self._stored] = storage.read_metadata(_PLAN)
        self._format, self._saved = FORMAT, time.monotonic()
        self.plan = self._read_plan()
        self._rows = {source: folder.copies for source, folder in self.plan.folders.items()}
        self._progress = b""

    @staticmethod
    def exists(storage: Storage) -> bool:
        return storage.read_metadata(_PLAN) != [None]

    def plan_is_saved(self) -> bool:
        return self.plan == self._read_plan() and self._format == FORMAT

    def load_progress(self) -> None:
        plan, packed = self._storage.read_metadata(_PLAN, _PROGRESS)
        if plan != self._stored:
            raise self._overlap()
        try:
            rows = self._progress = zstandard.decompress(packed) if packed else b""
            copy_row, track_row = _COPY[self._format], _TRACK[self._format]
            border = copy_row.size * sum(self._rows.values())
            copies = copy_row.iter_unpack(rows[:border])
            for source, count in self._rows.items():
                self.copies[source] = {
                    key: Copy(Delivery(identity, route), _FLAGS[code[0] if code else 0])
                    for key, identity, route, *code in islice(copies, count)
                }
            stages = list(Stage)
            for identity, route, in_junk, since, stage, *rest in track_row.iter_unpack(
                rows[border:]
            ):
                self.tracks[Delivery(identity, route)] = Track(in_junk, since, stages[stage], *rest)
        except (zstandard.ZstdError, struct.error, IndexError) as error:
            raise self._damaged() from error
        for source in self.copies.keys() - self.plan.folders:  # its mail has not moved anywhere
            for delivery in self.tracks.keys() & (each for each, _ in self.copies[source].values()):
                self.tracks[delivery] = self.tracks[delivery]._replace(gone=int(time.time()))
        self.copies = {source: self.copies.get(source, {}) for source in self.plan.folders}
        if self._format == 1:
            self._upgrade_progress()

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """Store the plan and the progress together. Call it only once all in them is learnt."""
        rows, copy_row, track_row = [], _COPY[FORMAT], _TRACK[FORMAT]
        for source, folder in self.plan.folders.items():
            folder.copies = len(self.copies[source])
            rows += [
                copy_row.pack(key, *delivery, _FLAG_CODES[flags])
                for key, (delivery, flags) in self.copies[source].items()
            ]
        rows += [track_row.pack(*delivery, *track) for delivery, track in self.tracks.items()]
        progress = b"".join(rows)
        changed = progress != self._progress
        if not changed and self.plan_is_saved():
            return
        heading = {"format": FORMAT, "token": os.urandom(8).hex()}
        plan = json.dumps(heading | asdict(self.plan)).encode()
        values = {_PLAN: plan}
        if changed:
            values[_PROGRESS] = zstandard.ZstdCompressor(write_checksum=True).compress(progress)
        if not self._storage.write_metadata(values, expected={_PLAN: self._stored}):
            raise self._overlap()
        self._stored, self._progress = plan, progress
        self._format, self._saved = FORMAT, time.monotonic()

    def check_unchanged(self) -> None:
        """Raise if a run on another host, which no lock here keeps out, has saved meanwhile."""
        if self._storage.read_metadata(_PLAN) != [self._stored]:
            raise self._overlap()

    def _overlap(self) -> ModelError:
        return ModelError(f"another sync is at work on {self._storage.name}; try later")

    def _read_plan(self) -> Plan:
        if self._stored is None:
            return Plan()
        try:
            fields = json.loads(bytes(self._stored))
            if (version := fields.pop("format")) not in (1, FORMAT):
                raise ModelError(
                    f"what sync keeps in {self._storage.name} has format {version}, and "
                    f"this spamnb reads up to format {FORMAT}; upgrade spamnb"
                )
            del fields["token"]
            self._format = version
            if version == 1:
                _upgrade_plan(fields)
            folders = {source: Followed(**each) for source, each in fields.pop("folders").items()}
            return Plan(folders, **fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise self._damaged() from error

    def _upgrade_progress(self) -> None:
        """Format 1 kept too little of whom the user wrote to, so Sent is read again."""
        for delivery, track in self.tracks.items():
            self.tracks[delivery] = track._replace(
                stage=Stage.WAITING if delivery.route == SENT else track.stage,
                was_there_first=track.stage == Stage.PROVISIONAL,
                mark=NONE if track.is_waiting else UNKNOWN,
                arrived=track.since,
            )
        for source, folder in self.plan.folders.items():
            if folder.role == "sent":
                self.copies[source] = {}

    def _damaged(self) -> ModelError:
        name = self._storage.name
        return ModelError(f"what sync keeps in {name} is damaged; restore the model from a backup")


def _upgrade_plan(fields: dict[str, Any]) -> None:
    for source, folder in fields["folders"].items():
        del folder["stamp"]  # so each folder is listed again, for its flags
        folder["is_inbox"] = looks_like_inbox(source)
    fields["is_upgraded"] = True
