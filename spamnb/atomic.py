"""Writing a file so that readers find the old one or the new one, and never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DRAFTS = f"new-{'[0-9a-f]' * 14}.tmp*"  # matches every `draft_path`


def draft_path(path: Path, token: int | None = None) -> Path:
    """Where a file is written before it is renamed to `path`. With a token, others can find it."""
    token = int.from_bytes(os.urandom(7)) if token is None else token
    return path.with_name(f"new-{token:014x}.tmp")


@contextmanager
def drafting(draft: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """A new file, private by default. It is on disk after the block, or removed on an error."""
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        discard(draft)
        raise


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` if the block ends without an error."""
    draft = draft_path(path)
    try:
        with drafting(draft, mode) as file:
            yield file
        draft.replace(path)
    finally:
        discard(draft)


def discard(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
