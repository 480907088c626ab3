"""Guarding output files: a typo such as `--report Inbox` must not overwrite the user's mail."""

from collections.abc import Callable
from pathlib import Path

from spamnb.errors import InputError


def check_replaceable(path: Path, kind: str, is_of_kind: Callable[[Path], object]) -> None:
    """A command replaces only a file of the kind that it writes."""
    if path.is_file() and path.stat().st_size and not is_of_kind(path):
        raise InputError(f"{path} exists and is not {kind}; remove it, or name another file")


def opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)
