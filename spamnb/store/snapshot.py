"""The snapshot: the counts and the message index as of one revision, in a memory-mapped file.

It is disposable. One that is missing, damaged or of another version is simply not loaded, and one
that cannot be written costs only time.
"""

import json
import mmap
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.atomic import DRAFTS, drafting
from spamnb.bayes.counts import CountTable
from spamnb.bayes.slots import SlotMap
from spamnb.store.index import ENTRY, MessageIndex
from spamnb.store.revisions import Revision
from spamnb.store.settings import Settings
from spamnb.store.state import State
from spamnb.store.tags import TAG_BYTES, TagIndex

_LAYOUT = 5
_PAGE_BYTES = 4096
_ABANDONED_SECONDS = 60


def size_of(state: State) -> int:
    index_bytes = state.index.entries.nbytes + 2 * TAG_BYTES * len(state.tags)
    return _header_bytes(state) + table_bytes(state) + index_bytes


def _header_bytes(state: State) -> int:
    """The room that the header is given, which is nearly always enough."""
    rules = state.settings.rules
    texts = len(state.settings.classes) + len(rules) + rules.count("\n")
    return _padded(_PAGE_BYTES + texts + 30 * state.table.classes)


def table_bytes(state: State) -> int:
    counts = state.table.counts
    if not state.settings.sparse:
        return counts.nbytes + (state.slots.rows.nbytes if state.slots else 0)
    return counts.size // 8 + counts.itemsize * int(np.count_nonzero(counts != 0))


def load(path: Path, features_version: int) -> State | None:
    """The state in a snapshot, or None if it is unusable. The mapping is copy-on-write."""
    try:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        start = int.from_bytes(mapped[4:8])  # of the arrays, after the header
        checksum, text = mapped[:4], mapped[8:start]
        if checksum != zlib.crc32(text).to_bytes(4):
            return None
        header = json.loads(text)
        if header["versions"] != [_LAYOUT, features_version]:
            return None
        settings = Settings(**header["settings"])
        rows, columns = header["shape"]
        stored = _stored_counts(mapped, start, rows * columns, settings.sparse)
        end = start + sum(array.nbytes for array in stored)
        slots = np.frombuffer(mapped, "<i4", header["slots"], end)
        end += slots.nbytes
        pairs = np.frombuffer(mapped, "<i8", 2 * header["tags"], end).reshape(2, -1)
        entries = np.frombuffer(mapped, ENTRY, offset=end + pairs.nbytes)
    except (OSError, ValueError, TypeError):
        return None
    if _checksum([*stored, slots, *pairs, entries]) != header["checksum"]:
        return None
    counts = _expanded(*stored) if settings.sparse else stored[0]
    table = CountTable(counts.reshape(rows, columns), header["totals"], header["class_weights"])
    revision, slot_map = Revision(*header["revision"]), SlotMap(slots) if len(slots) else None
    return State(revision, settings, table, slot_map, MessageIndex(entries), TagIndex(*pairs))


def write(draft: Path, state: State, features_version: int, like: Path | None) -> None:
    """Write a draft with the owner and permissions of the file `like`, or else a private one."""
    counts = state.table.counts.astype("<f4", copy=False).ravel()
    stored = [np.packbits(counts != 0), counts[counts != 0]] if state.settings.sparse else [counts]
    slots = state.slots.rows if state.slots else np.zeros(0, "<i4")
    arrays = [*stored, slots, state.tags.tags, state.tags.identities, state.index.entries]
    header = {
        "versions": [_LAYOUT, features_version],
        "revision": state.revision,
        "settings": state.settings.to_stored(),
        "totals": state.table.totals.tolist(),
        "class_weights": state.table.class_weights.tolist(),
        "shape": state.table.counts.shape,
        "slots": len(slots),
        "tags": len(state.tags),
        "checksum": _checksum(arrays),
    }
    text = json.dumps(header).encode()
    start = max(_padded(len(text) + 8), _header_bytes(state))
    text = text.ljust(start - 8)
    with suppress(OSError):
        if like is None:
            draft.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        remove_abandoned(draft.parent)
        with drafting(draft) as file:
            file.write(zlib.crc32(text).to_bytes(4) + start.to_bytes(4) + text)
            file.writelines(array.view(np.uint8).data for array in arrays)
            if like:
                _copy_permissions(file.fileno(), like.stat())


def publish(draft: Path, path: Path) -> None:
    with suppress(OSError):
        draft.replace(path)


def remove_abandoned(folder: Path, seconds: float = _ABANDONED_SECONDS) -> None:
    """Remove the drafts that killed processes left behind."""
    for draft in folder.glob(DRAFTS):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime >= seconds:
                draft.unlink()


def _checksum(arrays: list[NDArray[Any]]) -> int:
    """The CRC-32 of the sum of each page, which takes a fifth of the time of one over all bytes."""
    checksum = 0
    for array in arrays:
        content = array.reshape(-1).view(np.uint8)
        whole = len(content) - len(content) % _PAGE_BYTES
        sums = content[:whole].view("<u8").reshape(-1, _PAGE_BYTES // 8).sum(axis=1)
        checksum = zlib.crc32(content[whole:].data, zlib.crc32(sums.data, checksum))
    return checksum


def _padded(size: int) -> int:
    return -(-size // _PAGE_BYTES) * _PAGE_BYTES


def _stored_counts(mapped: mmap.mmap, start: int, size: int, sparse: bool) -> list[NDArray[Any]]:
    """The arrays that hold the counts. If sparse: a bitmap of the non-zero ones, then those."""
    if not sparse:
        return [np.frombuffer(mapped, "<f4", size, start)]
    bits = np.frombuffer(mapped, np.uint8, size // 8, start)
    present = np.count_nonzero(np.unpackbits(bits))
    return [bits, np.frombuffer(mapped, "<f4", present, start + len(bits))]


def _expanded(bits: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    counts = np.zeros(8 * len(bits), np.float32)
    counts[np.unpackbits(bits).view(bool).nonzero()[0]] = values
    return counts


def _copy_permissions(descriptor: int, like: os.stat_result) -> None:
    with suppress(OSError):  # without the right group, the file stays private
        os.fchown(descriptor, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
        os.fchmod(descriptor, like.st_mode & 0o666)
