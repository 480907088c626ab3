"""Where the models of `sync --sort` are kept, so that forgetting a message reaches them too."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from spamnb.engine.text_classifier import TextClassifier
from spamnb.engine.text_training import StoredId
from spamnb.errors import InputError
from spamnb.store.storage import Storage

_FOLDER = "sorting"


def check_can_sort(storage: Storage) -> None:
    if storage.file is None:  # on one host's disk, a `forget` on another could not erase it
        raise InputError("--sort needs a model in a folder, and not in PostgreSQL or in memory")


def sorting_folder(storage: Storage, inbox: str) -> Path:
    assert storage.file
    return storage.file.parent / _FOLDER / hashlib.sha256(os.fsencode(inbox)).hexdigest()[:16]


def erase_from_sorting(storage: Storage, identities: Sequence[int]) -> None:
    if storage.file and (root := storage.file.parent / _FOLDER).is_dir():
        for folder in filter(Path.is_dir, root.iterdir()):
            with TextClassifier(folder) as model:
                model.forget_many(map(StoredId, identities))
