"""The snapshot: the counts and the roster as of one step, in a file that is mapped, not read.

It is disposable. One that is missing, cut short or of another version is simply not loaded.
"""

import json
import mmap
import os
import time
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from spamnb.bayes.counts import CountTable
from spamnb.store.ledger import Stamp
from spamnb.store.roster import ENTRY, Roster
from spamnb.store.settings import Settings

_LAYOUT = 1
_HEADER_BYTES = 4096
_ABANDONED_SECONDS = 60
SLOT_BYTES = 8  # two float32 counts


@dataclass
class State:
    """All that scoring needs."""

    stamp: Stamp
    settings: Settings
    table: CountTable  # (slots, 2): ham, then spam
    roster: Roster

    @classmethod
    def empty(cls, settings: Settings) -> "State":
        counts = np.zeros((1 << settings.table_bits, 2), np.float32)
        return cls(Stamp(), settings, CountTable(counts, np.zeros(2)), Roster())


def size_of(state: State) -> int:
    return _HEADER_BYTES + state.table.counts.nbytes + state.roster.entries.nbytes


def load(path: Path, features_version: int) -> State | None:
    """The file's state. Changes to it stay in this process."""
    try:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        checksum, text = mapped[:4], mapped[4:_HEADER_BYTES]
        header = json.loads(text)
        if checksum != _checksum(text) or header["versions"] != [_LAYOUT, features_version]:
            return None
        settings = Settings(**header["settings"])
        counts = np.frombuffer(mapped, "<f4", 2 << settings.table_bits, _HEADER_BYTES)
        entries = np.frombuffer(mapped, ENTRY, header["entries"], _HEADER_BYTES + counts.nbytes)
    except (OSError, ValueError, TypeError):
        return None
    table = CountTable(counts.reshape(-1, 2), header["totals"], header["class_weights"])
    return State(Stamp(*header["stamp"]), settings, table, Roster(entries))


def save(path: Path, state: State, features_version: int) -> bool:
    """Replace the file at once. Return False if it cannot be written, which costs only time."""
    header = {
        "versions": [_LAYOUT, features_version],
        "stamp": state.stamp,
        "settings": asdict(state.settings),
        "totals": state.table.totals.tolist(),
        "class_weights": state.table.class_weights.tolist(),
        "entries": len(state.roster),
    }
    text = json.dumps(header).encode().ljust(_HEADER_BYTES - 4)
    draft = path.with_name(f"new-{os.urandom(6).hex()}.tmp")
    try:
        _remove_abandoned(path.parent)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            file.write(_checksum(text) + text)
            file.write(state.table.counts.astype("<f4", copy=False).data)
            file.write(state.roster.entries.view(np.uint8).data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # whoever the owner let read the last one may read this one
            last = path.stat()
            os.chown(draft, last.st_uid, last.st_gid)
            draft.chmod(last.st_mode & 0o666)
        draft.replace(path)
        return True
    except OSError:
        return False
    finally:
        with suppress(OSError):
            draft.unlink()


def _checksum(text: bytes) -> bytes:
    return zlib.crc32(text).to_bytes(4)


def _remove_abandoned(folder: Path) -> None:
    """Drafts that a killed process left behind."""
    for draft in folder.glob("new-????????????.tmp*"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()
