"""One run of sync at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from spamnb.errors import ModelError
from spamnb.store.locks import wait_for_lock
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
        if not wait_for_lock(folder, TIMEOUT_SECONDS, poll_seconds=0.05):
            raise already_running(storage)
        yield
    finally:
        os.close(folder)


def already_running(storage: Storage) -> ModelError:
    return ModelError(f"another sync is running on {storage.name}; try again later")
