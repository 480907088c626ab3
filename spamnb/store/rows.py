"""The ledger's rows: their fields and checksums, and the packing of excerpts."""

import struct
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import zstandard
from numpy.typing import NDArray

MAX_EXCERPT_BYTES = 2 << 20  # packed or not
MAX_WEIGHT = 64

_NUMBERS = struct.Struct(">qHBBBdq12sqq")
_SIGN = 1 << 31  # taken off a CRC-32, so that it fits SQL's INTEGER


class Row(NamedTuple):
    """A row of the table `messages`, without its checksum. It starts with the `STORED` fields."""

    identity: int
    label: int
    origin: int
    has_excerpt: int
    low_margin: int
    weight: float
    as_of: int
    rivals: bytes
    learnt: int
    changed: int  # the position of the revision that wrote it
    tags: bytes
    command: str

    def checksum(self) -> int:
        content = _NUMBERS.pack(*self[:-2]) + self.tags + b"\0" + self.command.encode()
        return zlib.crc32(content) - _SIGN


class Record(NamedTuple):
    """All that the ledger has of one message."""

    identity: int
    label: int
    origin: int
    low_margin: bool
    weight: float
    learnt: int  # when its label was given, in Unix seconds
    as_of: int
    rivals: bytes
    tags: bytes
    command: str  # the command that gave its label, such as "train"; empty in format 1
    packed: bytes  # its excerpt, or nothing once it has been pruned


class Provenance(NamedTuple):
    """When a label was given, in Unix seconds, and by which command."""

    learnt: int
    command: str


def verified(stored: Sequence[Any]) -> Row | None:
    """The row that these columns hold, if they match the checksum that follows them."""
    row = Row._make(stored[:-1])
    try:
        return row if row.checksum() == stored[-1] else None
    except (struct.error, TypeError, AttributeError):  # in SQLite, damage can change a type
        return None


def pair_checksum(key: object, value: object) -> int:
    """The checksum of an excerpt, setting or metadata value, together with its key."""
    content = value if isinstance(value, bytes) else ascii(value).encode()
    return zlib.crc32(content, zlib.crc32(ascii(key).encode())) - _SIGN


def labels_checksum(entries: NDArray[Any]) -> int:
    """A checksum of all identities, labels and origins, in any order. It reveals a lost row."""
    codes = 1 + 2 * entries["origin"] + 16 * entries["label"]  # odd, so no bit is lost
    return int(entries["identity"].dot(codes))


def is_plausible(weight: float, learnt: int, has_excerpt: bool) -> bool:
    return 0 <= weight <= MAX_WEIGHT * has_excerpt and learnt > 0


def pack(excerpts: Iterable[bytes]) -> list[bytes]:
    """Compress excerpts for the ledger, each with a checksum."""
    return list(map(zstandard.ZstdCompressor(level=1, write_checksum=True).compress, excerpts))


def unpack(packed: bytes, unpacker: zstandard.ZstdDecompressor) -> bytes:
    """Decompress an excerpt, or raise `ValueError` with the reason."""
    try:
        if 0 < zstandard.frame_content_size(packed) <= MAX_EXCERPT_BYTES:
            return unpacker.decompress(packed, allow_extra_data=False)
    except (zstandard.ZstdError, TypeError) as error:
        raise ValueError("an excerpt cannot be unpacked") from error
    raise ValueError("an excerpt is empty, or over the limit")
