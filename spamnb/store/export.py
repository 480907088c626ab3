"""The export: a whole model as one stream, which any database can take in. See docs/formats.md.

After a line that gives the version come frames: a kind, a length, the payload, and the CRC-32 of
all the frames so far. The settings are first, then metadata, then messages by rising identity.
"""

import json
import re
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
import zstandard

from spamnb.bayes.weighted import MAX_RIVALS
from spamnb.errors import InputError, LimitError
from spamnb.store.database import FORMAT
from spamnb.store.index import Origin
from spamnb.store.ledger import Ledger
from spamnb.store.rows import MAX_EXCERPT_BYTES, Record, is_plausible, unpack
from spamnb.store.settings import Settings
from spamnb.store.state import class_capacity
from spamnb.store.tags import MAX_TAGS, TAG_BYTES

MAGIC = b"spamnb export "
MAX_MESSAGES = 10_000_000
MAX_METADATA_BYTES = 256 << 20  # of all the values together
MAX_METADATA_VALUES = 10_000

_SETTINGS, _METADATA, _MESSAGE, _END = b"S", b"N", b"M", b"E"
_FRAME = struct.Struct(">cI")
_RECORD = {1: struct.Struct(">q?B?fq"), 2: struct.Struct(">qHB?fq")}  # by format
_SINCE_FORMAT_2 = struct.Struct(">qBHB")  # `as_of`, and the sizes of rivals, tags and command
_MAX_SETTINGS_BYTES = 8 << 20


class Metadata(NamedTuple):
    name: str
    value: bytes


class Exported(NamedTuple):
    record: Record
    excerpt: bytes  # unpacked


def write(ledger: Ledger, file: BinaryIO) -> int:
    """Write out a ledger that is open for reading. Return the number of messages.

    The export has the ledger's own format, so a backup from before a migration opens in both.
    After an error it lacks its last frame, so that it cannot be imported.
    """
    checksum = 0

    def frame(kind: bytes, payload: bytes) -> None:
        nonlocal checksum
        content = _FRAME.pack(kind, len(payload)) + payload
        checksum = zlib.crc32(content, checksum)
        file.write(content + checksum.to_bytes(4))

    ledger.check_structure()
    file.write(b"%s%d\n" % (MAGIC, ledger.format))
    frame(_SETTINGS, json.dumps(ledger.settings().to_stored()).encode())
    values = [name.encode() + b"\0" + value for name, value in sorted(ledger.metadata().items())]
    for value in values:
        frame(_METADATA, value)
    messages = 0
    for record in ledger.records():
        frame(_MESSAGE, _payload(record, ledger.format))
        messages += 1
    if (
        messages > MAX_MESSAGES
        or len(values) > MAX_METADATA_VALUES
        or sum(map(len, values)) > MAX_METADATA_BYTES
    ):
        raise LimitError(f"the model in {ledger.database.name} is too large to import; prune it")
    frame(_END, b"")
    return messages


def _payload(record: Record, version: int) -> bytes:
    identity, label, origin, low_margin, weight, learnt, as_of, rivals, tags, command, packed = (
        record
    )
    added = _SINCE_FORMAT_2.pack(as_of, len(rivals), len(tags) // TAG_BYTES, len(command))
    added += rivals + tags + command.encode()
    if version == 1:
        origin, added = origin == Origin.PERSON, b""
    start = _RECORD[version].pack(identity, label, origin, low_margin, weight, learnt)
    return start + added + packed


class ExportReader:
    """Reads an export's settings, and then iterates over its metadata and messages.

    Damage may be found only at the very end, so the caller must be able to roll back.
    """

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name = file, name
        self._checksum = 0
        self._metadata_room = MAX_METADATA_BYTES
        self._unpacker = zstandard.ZstdDecompressor()
        found = re.fullmatch(MAGIC + rb"(\d+)\n", file.readline(32))
        if not found:
            raise InputError(f"{name} is not a spamnb export; make one with `spamnb export`")
        self.version = int(found[1])
        if self.version not in (1, FORMAT):
            raise InputError(
                f"{name} is an export of version {self.version}, and this spamnb reads up to "
                f"version {FORMAT}; upgrade spamnb"
            )
        kind, payload = self._frame()
        try:
            self.settings = Settings.from_stored(json.loads(payload if kind == _SETTINGS else b""))
        except (TypeError, ValueError, RecursionError) as error:
            raise self.damaged("its settings make no sense") from error

    def __iter__(self) -> Iterator[Metadata | Exported]:
        values, messages, last = 0, 0, None
        while (frame := self._frame()) != (_END, b""):
            kind, payload = frame
            if kind == _METADATA:
                values += 1
                self._metadata_room -= len(payload)
                yield self._metadata(payload)
            elif kind == _MESSAGE:
                message = self._message(payload)
                if last is not None and message.record.identity <= last:
                    raise self.damaged("its messages are out of order")
                messages, last = messages + 1, message.record.identity
                yield message
            else:
                raise self.damaged("it holds something unknown")
            if values > MAX_METADATA_VALUES or messages > MAX_MESSAGES:
                raise LimitError(
                    f"{self._name} is over the limit of {MAX_MESSAGES:,} messages or "
                    f"{MAX_METADATA_VALUES:,} metadata values; prune the model and export it again"
                )
        if self._file.read(1):
            raise self.damaged("there is data after its last frame")

    def damaged(self, how: str) -> InputError:
        return InputError(f"{self._name} is damaged ({how}); export the model again")

    def _frame(self) -> tuple[bytes, bytes]:
        head = self._exactly(_FRAME.size)
        kind, size = _FRAME.unpack(head)
        limits = {_METADATA: self._metadata_room, _MESSAGE: MAX_EXCERPT_BYTES}
        if size > limits.get(kind, _MAX_SETTINGS_BYTES):
            raise self.damaged(f"a frame of {size:,} bytes is over the limit")
        payload = self._exactly(size)
        self._checksum = zlib.crc32(payload, zlib.crc32(head, self._checksum))
        if self._exactly(4) != self._checksum.to_bytes(4):
            raise self.damaged("a checksum is wrong")
        return kind, payload

    def _exactly(self, size: int) -> bytes:
        if len(content := self._file.read(size)) < size:
            raise self.damaged("it is cut short")
        return content

    def _metadata(self, payload: bytes) -> Metadata:
        name, _, value = payload.partition(b"\0")
        try:
            return Metadata(name.decode(), value)
        except UnicodeDecodeError as error:
            raise self.damaged("the name of a metadata value is not UTF-8") from error

    def _record(self, payload: bytes) -> Record:
        start = _RECORD[self.version]
        try:
            record = Record._make(
                [*start.unpack_from(payload), 0, b"", b"", "", payload[start.size :]]
            )
            if self.version == 1:
                return record._replace(origin=Origin.PERSON if record.origin else Origin.INFERRED)
            as_of, size, count, length = _SINCE_FORMAT_2.unpack_from(record.packed)
            layout = struct.Struct(f"{_SINCE_FORMAT_2.size}x{size}s{count * TAG_BYTES}s{length}s")
            rivals, tags, command = layout.unpack_from(record.packed)
        except struct.error as error:
            raise self.damaged("a message is cut short") from error
        if (
            record.origin > max(Origin)
            or count > MAX_TAGS
            or not self._has_classes(record.label, rivals)
            or not re.fullmatch(rb"[a-z -]*", command)
        ):
            raise self.damaged("it holds something unknown")
        packed = record.packed[layout.size :]
        return record._replace(
            as_of=as_of, rivals=rivals, tags=tags, command=command.decode(), packed=packed
        )

    def _has_classes(self, label: int, rivals: bytes) -> bool:
        labels = self.settings.labels
        pairs = np.frombuffer(rivals[: 4 * MAX_RIVALS].ljust(4 * MAX_RIVALS, b"\0"), "<u2")
        is_named = label < len(labels) and labels[label] is not None
        return is_named and pairs[::2].max() < class_capacity(self.settings)

    def _message(self, payload: bytes) -> Exported:
        record = self._record(payload)
        if not is_plausible(record.weight, record.learnt, has_excerpt=bool(record.packed)):
            raise self.damaged("a weight or a time makes no sense")
        if not record.packed:
            return Exported(record._replace(low_margin=False, rivals=b""), b"")
        try:
            return Exported(record, unpack(record.packed, self._unpacker))
        except ValueError as error:
            raise self.damaged(str(error)) from error
