"""Guarding output files: a typo such as `--report Inbox` must not overwrite the user's mail."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from spamnb.atomic import replacing
from spamnb.errors import InputError

_MAX_SHRINKING = 10  # an export may replace one that is at most this many times its size


def check_folder_exists(path: Path) -> None:
    """Checked first, so that a long run does not fail at its very end."""
    if not path.absolute().parent.is_dir():
        raise InputError(f"cannot write {path}: its folder does not exist")


def check_replaceable(path: Path, kind: str, is_of_kind: Callable[[Path], object]) -> None:
    """A command replaces only a file of the kind that it writes."""
    if path.is_file() and path.stat().st_size and not is_of_kind(path):
        raise InputError(f"{path} exists and is not {kind}; remove it, or name another file")


def check_may_overwrite(path: Path, replace: bool) -> None:
    """A model or a network may be hard to make again, so overwriting one needs --replace."""
    if not replace and path.is_file() and path.stat().st_size:
        raise InputError(f"{path} exists; give --replace to overwrite it, or name another file")


def opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)


@contextmanager
def replacing_export(path: Path) -> Iterator[BinaryIO]:
    """A private file that takes the place of an earlier export only when it is complete."""
    from spamnb.store.export import MAGIC

    check_replaceable(path, "an export", lambda old: opening(old).startswith(MAGIC))
    path = path.resolve()
    with replacing(path) as draft:
        yield draft
        # A model that was lost and recreated empty must not overwrite its own backup.
        if path.exists() and path.stat().st_size > _MAX_SHRINKING * draft.tell():
            raise InputError(
                f"{path} holds over {_MAX_SHRINKING} times as much as the model does now; "
                "if that is right, remove it or name another file"
            )
