"""One run of sync at a time."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from spamnb.errors import ModelError
from spamnb.store.storage import Storage

TIMEOUT_SECONDS = 60  # for another run to finish


@contextmanager
def exclusive_run(storage: Storage) -> Iterator[None]:
    """Keep other runs on this host out. The system frees the lock however the process ends."""
    if storage.folder is None:
        yield
        return
    storage.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = os.open(storage.folder, os.O_RDONLY)
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not _try_lock(folder):
            if time.monotonic() > deadline:
                raise already_running(storage)
            time.sleep(0.05)
        yield
    finally:
        os.close(folder)


def already_running(storage: Storage) -> ModelError:
    return ModelError(f"another sync is running on {storage.name}; try again later")


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
