"""Finding the folders under a path: a Maildir tree, or the profile of a mail program."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from spamnb.mail.sources.folders import is_apple_mailbox
from spamnb.sync.folders.purposes import FolderInfo, is_inbox_name

MAX_DEPTH = 8
MAX_DIRECTORIES = 20_000  # a home directory that was named by mistake has more
_MAILDIR_PARTS = ("cur", "new", "tmp")


def folders_under(root: Path, depth: int = MAX_DEPTH) -> list[FolderInfo]:
    """Maildirs, MH folders, Apple Mail's mailboxes and mboxes. The root, if one, is the inbox."""
    found = filter(None, islice(_walk(root, (), depth), MAX_DIRECTORIES))
    return sorted(each if each.path else each._replace(path=("INBOX",)) for each in found)


def _walk(folder: Path, path: tuple[str, ...], depth: int) -> Iterator[FolderInfo | None]:
    """One item for each directory, which is None if it holds no mail, and one for each mbox."""
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing}
    is_maildir = "cur" in entries or {"new", "tmp"} <= entries.keys()
    is_apple = folder.suffix in (".mbox", ".imapmbox") and is_apple_mailbox(str(folder))
    is_folder = is_maildir or is_apple or ".mh_sequences" in entries
    yield FolderInfo(str(folder), path) if is_folder else None

    has_mboxes = not is_folder and any(
        is_inbox_name(name) and entry.is_file() for name, entry in entries.items()
    )
    for name, entry in entries.items() if depth else ():
        if entry.is_dir(follow_symlinks=False):
            if is_maildir and name in _MAILDIR_PARTS:
                continue
            if (is_apple and not name.endswith("mbox")) or (name[0] == "." and not is_maildir):
                continue
            with suppress(FileNotFoundError, PermissionError):
                yield from _walk(Path(entry.path), (*path, *_levels(name)), depth - 1)
        # Thunderbird keeps an index beside each mbox.
        elif f"{name}.msf" in entries or (has_mboxes and _is_mbox(entry)):
            yield FolderInfo(entry.path, (*path, *_levels(name.removeprefix("."))))


def _levels(name: str) -> list[str]:
    """Maildir++ writes a subfolder as .Parent.Child, in the modified UTF-7 of IMAP."""
    if "&" in name:
        from imapclient import imap_utf7

        with suppress(UnicodeError):
            name = imap_utf7.decode(name.encode())
    if name.startswith("."):
        return name[1:].split(".")
    return [name.removesuffix(".sbd").removesuffix(".mbox").removesuffix(".imapmbox")]


def _is_mbox(entry: os.DirEntry[str]) -> bool:
    if not entry.is_file():
        return False
    with suppress(OSError), Path(entry.path).open("rb") as file:
        return file.read(5) == b"From " or (not entry.stat().st_size and "." not in entry.name)
    return False
