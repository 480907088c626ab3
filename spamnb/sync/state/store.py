"""Saving sync's state as two metadata values of the model. Neither holds a secret or any text.

The plan is JSON, and is all that a run with nothing to do reads. The other value is zstd of
little-endian rows: the copies in each folder of the plan, in turn, and then the message states.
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
from spamnb.sync.state.locking import already_running
from spamnb.sync.state.messages import (
    FORGOTTEN,
    NONE,
    SENT,
    UNKNOWN,
    Delivery,
    LabelStatus,
    MessageState,
    folder_code,
)
from spamnb.sync.state.plan import FollowedFolder, SyncPlan, looks_like_inbox

FORMAT = 2

_PLAN_KEY, _ROWS_KEY = "sync", "sync progress"
_SAVE_SECONDS = 10
# By format: a key, a delivery and its flags; and a delivery and its state.
_COPY_ROW = {1: struct.Struct("<QqI"), 2: struct.Struct("<QqIB")}
_STATE_ROW = {1: struct.Struct("<qI?IB?QI"), 2: struct.Struct("<qI?IB?QI???bIbf?BIQI")}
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


class SyncStore:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.copies: dict[str, dict[int, Copy]] = {}  # by source, then by key
        self.messages: dict[Delivery, MessageState] = {}
        [self._saved_plan] = storage.read_metadata(_PLAN_KEY)
        self._format, self._saved_at = FORMAT, time.monotonic()
        self.plan = self._read_plan()
        self._copy_counts = {source: folder.copies for source, folder in self.plan.folders.items()}
        self._saved_rows = b""

    @staticmethod
    def exists(storage: Storage) -> bool:
        return storage.read_metadata(_PLAN_KEY) != [None]

    def plan_is_saved(self) -> bool:
        return self.plan == self._read_plan() and self._format == FORMAT

    def load_messages(self) -> None:
        plan, packed = self._storage.read_metadata(_PLAN_KEY, _ROWS_KEY)
        if plan != self._saved_plan:
            raise already_running(self._storage)
        try:
            rows = self._saved_rows = zstandard.decompress(packed) if packed else b""
            copy_row, state_row = _COPY_ROW[self._format], _STATE_ROW[self._format]
            border = copy_row.size * sum(self._copy_counts.values())
            copies = copy_row.iter_unpack(rows[:border])
            for source, count in self._copy_counts.items():
                self.copies[source] = {
                    key: Copy(Delivery(identity, received_crc), _FLAGS[code[0] if code else 0])
                    for key, identity, received_crc, *code in islice(copies, count)
                }
            statuses, states = list(LabelStatus), state_row.iter_unpack(rows[border:])
            for identity, received_crc, in_junk, since, status, *rest in states:
                state = MessageState(in_junk, since, statuses[status], *rest)
                self.messages[Delivery(identity, received_crc)] = state
        except (zstandard.ZstdError, struct.error, IndexError) as error:
            raise self._damaged() from error
        # Mail in a folder that was dropped is marked as gone now, so no run looks for a move.
        now = int(time.time())
        for source in self.copies.keys() - self.plan.folders:
            dropped = {copy.delivery for copy in self.copies[source].values()}
            for delivery in dropped & self.messages.keys():
                self.messages[delivery] = self.messages[delivery]._replace(gone_since=now)
        self.copies = {source: self.copies.get(source, {}) for source in self.plan.folders}
        if self._format == 1:
            self._upgrade_messages()

    def is_forgotten(self, identity: int) -> bool:
        return Delivery(identity, FORGOTTEN) in self.messages

    def was_sorted_into(self, state: MessageState, source: str) -> bool:
        """Whether --sort, and not the user, put a message in this folder, perhaps since renamed."""
        if not state.sorted_to or state.sorted_to == folder_code(source):
            return bool(state.sorted_to)
        return state.sorted_to not in map(folder_code, self.plan.folders)

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """Store everything in one transaction. Call it only after the training that it records."""
        rows, copy_row, state_row = [], _COPY_ROW[FORMAT], _STATE_ROW[FORMAT]
        for source, folder in self.plan.folders.items():
            folder.copies = len(self.copies[source])
            rows += [
                copy_row.pack(key, *delivery, _FLAG_CODES[flags])
                for key, (delivery, flags) in self.copies[source].items()
            ]
        rows += [state_row.pack(*delivery, *state) for delivery, state in self.messages.items()]
        packed = b"".join(rows)
        changed = packed != self._saved_rows
        if not changed and self.plan_is_saved():
            return
        heading = {"format": FORMAT, "token": os.urandom(8).hex()}
        plan = json.dumps(heading | asdict(self.plan)).encode()
        values = {_PLAN_KEY: plan}
        if changed:
            values[_ROWS_KEY] = zstandard.ZstdCompressor(write_checksum=True).compress(packed)
        if not self._storage.write_metadata(values, expected={_PLAN_KEY: self._saved_plan}):
            raise already_running(self._storage)
        self._saved_plan, self._saved_rows = plan, packed
        self._format, self._saved_at = FORMAT, time.monotonic()

    def check_unchanged(self) -> None:
        """Raise if a run on another host has saved meanwhile: the lock covers only this host."""
        if self._storage.read_metadata(_PLAN_KEY) != [self._saved_plan]:
            raise already_running(self._storage)

    def _read_plan(self) -> SyncPlan:
        if self._saved_plan is None:
            return SyncPlan()
        try:
            fields = json.loads(bytes(self._saved_plan))
            if (version := fields.pop("format")) not in (1, FORMAT):
                raise ModelError(
                    f"the sync state in {self._storage.name} has format {version}, and "
                    f"this spamnb reads up to format {FORMAT}; upgrade spamnb"
                )
            del fields["token"]
            self._format = version
            if version == 1:
                _upgrade_plan(fields)
            folders = {
                source: FollowedFolder(**each) for source, each in fields.pop("folders").items()
            }
            return SyncPlan(folders, **fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise self._damaged() from error

    def _upgrade_messages(self) -> None:
        """Format 1 kept too little of whom the user wrote to, so Sent is read again."""
        for delivery, state in self.messages.items():
            self.messages[delivery] = state._replace(
                status=LabelStatus.WAITING if delivery.received_crc == SENT else state.status,
                is_preexisting=state.status == LabelStatus.PROVISIONAL,
                keyword=NONE if state.is_waiting else UNKNOWN,
                arrived=state.since,
            )
        for source, folder in self.plan.folders.items():
            if folder.role == "sent":
                self.copies[source] = {}

    def _damaged(self) -> ModelError:
        name = self._storage.name
        return ModelError(f"the sync state in {name} is damaged; restore the model from a backup")


def _upgrade_plan(fields: dict[str, Any]) -> None:
    for source, folder in fields["folders"].items():
        del folder["stamp"]  # so each folder is listed again, for its flags
        folder["is_inbox"] = looks_like_inbox(source)
    fields["is_upgraded"], fields["filed"] = True, []
