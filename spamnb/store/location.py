"""From what a user gives as a model to its database."""

import os
from pathlib import Path

from spamnb.errors import InputError, ModelError
from spamnb.store.database import Database
from spamnb.store.sqlite import SQLite


def open_database(location: str | os.PathLike[str] | None) -> Database:
    """A folder, a PostgreSQL URL, or None for a model that lives in memory."""
    if location is None:
        return SQLite(None)
    text = os.fspath(location)
    if text.startswith(("postgresql:", "postgres:")):
        try:
            from spamnb.store.postgresql import PostgreSQL
        except ImportError as error:
            raise ModelError(
                "a model in PostgreSQL needs psycopg; run: pip install 'spamnb[postgresql]'"
            ) from error
        return PostgreSQL(text)
    # What was meant for a server may hold a password, so it is not repeated, or made a folder.
    if not text or "://" in text or "password=" in text:
        raise InputError("a model is a folder or a postgresql:// URL; give one of those")
    return SQLite(Path(os.path.expanduser(text)))  # noqa: PTH111 (Path raises on an unknown ~user)
