"""From what a user gives as a model to its database."""

import os
from pathlib import Path

from spamnb.errors import InputError
from spamnb.store.database import Database
from spamnb.store.sqlite import SQLite


def open_database(location: str | os.PathLike[str] | None) -> Database:
    """A folder, or None for a model that lives in memory."""
    if location is None:
        return SQLite(None)
    if not os.fspath(location) or "://" in os.fspath(location):
        raise InputError("a model is a folder; give its path")
    return SQLite(Path(location).expanduser())
