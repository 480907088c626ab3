"""Opening the database that a model's folder or URL names."""

import os
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from spamnb.atomic import DRAFTS
from spamnb.errors import InputError, ModelError
from spamnb.store.database import Database
from spamnb.store.ledger import Ledger
from spamnb.store.sqlite import LEDGER, SNAPSHOT, SQLite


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
    # A mistyped URL may hold a password, so it must not appear in the error or as a folder name.
    if not text or "://" in text or "password=" in text:
        raise InputError("a model is a folder or a postgresql:// URL; give one of those")
    return SQLite(Path(os.path.expanduser(text)))  # noqa: PTH111 (Path raises on an unknown ~user)


def stored_kind(location: str | os.PathLike[str]) -> str | None:
    """Whether a model is for "mail" or for "text". None if there is none yet."""
    with closing(open_database(location)) as database, (ledger := Ledger(database)).reading():
        return ledger.settings().kind if ledger.revisions.latest().position else None


def check_holds_model(folder: Path, may_be_absent: bool = False) -> None:
    """Raise unless the folder holds a model, or is empty and so plainly meant for a new one."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (only the names are needed)
    except FileNotFoundError:
        if may_be_absent:
            return
        raise ModelError(
            f"there is no model in {folder}; check the path, or train one there first"
        ) from None
    except OSError:
        return  # opening the model says what is wrong
    ignored = ("lost+found", DRAFTS, "history.sqlite*", "undo.sqlite*")
    others = [name for name in names if not any(fnmatch(name, each) for each in ignored)]
    if others and not {LEDGER, SNAPSHOT, f"{LEDGER}-wal"} & {*others}:
        what = "other files"
        if any(name.startswith("wordlist.") for name in others):
            what = "bogofilter's word list, which spamnb cannot read"
        raise ModelError(
            f"there is no model in {folder}, only {what}; check the path, or train one there first"
        )
