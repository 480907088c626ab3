"""Which files of a Maildir, or of an Apple Mail, MH or plain folder, hold its mail, in order."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

# What mail programs and file managers keep beside messages. MH deletes a message by putting a
# comma or a hash before its name.
_OTHER_PREFIXES = (".", ",", "#", "dovecot-", "dovecot.", "cyrus.")
_OTHER_SUFFIXES = ("~", ".msf", ".cmeta", ".ev-summary", ".index", ".index.data", ".lock", ".plist")
_OTHER_NAMES = frozenset(
    {
        "cmds",
        "desktop.ini",
        "filterlog.html",
        "index",
        "msgfilterrules.dat",
        "popstate.dat",
        "subscriptions",
        "table_of_contents",
        "thumbs.db",
    }
)
_UUID = r"[\dA-Fa-f]{8}(-[\dA-Fa-f]{4}){3}-[\dA-Fa-f]{12}"


def is_maildir(folder: str) -> bool:
    """Whether a folder is a Maildir, perhaps copied without its empty subfolders."""
    if Path(folder, "cur").is_dir():
        return True
    return Path(folder, "new").is_dir() and (Path(folder, "tmp").is_dir() or not _files(folder))


def is_apple_mailbox(folder: str) -> bool:
    """Whether a folder is one of Apple Mail's own, even an empty one. An export holds an mbox."""
    path = Path(folder).resolve()
    if not path.is_dir() or (path / "mbox").is_file():
        return False
    if path.suffix in (".mbox", ".imapmbox") and any(
        (path / name).exists() for name in ("Info.plist", "Messages")
    ):
        return True
    return bool(_apple_data_folders(folder))


def mail_files(folder: str) -> list[str]:
    """The paths of a folder's own mail. A subfolder is another mailbox, and may well be Junk."""
    if is_maildir(folder):
        parts = [Path(folder, "new"), Path(folder, "cur")]
        entries = [entry for part in parts if part.is_dir() for entry in _files(str(part))]
    elif is_apple_mailbox(folder):
        entries = _apple_files(folder)
    else:
        entries = _files(folder)
    return [entry.path for entry in sorted(entries, key=_number_then_name)]


def _apple_data_folders(folder: str) -> list[Path]:
    places = (Path(folder, name, "Data") for name in _subfolders(folder, _UUID))
    return [place for place in places if place.is_dir()]


def _apple_files(folder: str) -> list[os.DirEntry[str]]:
    """`12.partial.emlx` lacks the attachments, so `12.emlx` is taken if both are there."""
    roots = _apple_data_folders(folder) or [Path(folder)]  # before 2011 there was only Messages
    entries = [entry for root in roots for entry in _emlx_files(root)]
    whole = {entry.path.removesuffix(".emlx") for entry in entries}
    return [entry for entry in entries if entry.path.removesuffix(".partial.emlx") not in whole]


def _emlx_files(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Those in Messages, here and under folders that are named by a digit."""
    if (messages := folder / "Messages").is_dir():
        yield from (entry for entry in _files(str(messages)) if entry.name.endswith(".emlx"))
    for digit in _subfolders(str(folder), r"\d"):
        yield from _emlx_files(folder / digit)


def _subfolders(folder: str, pattern: str) -> list[str]:
    with os.scandir(folder) as entries:
        return [each.name for each in entries if each.is_dir() and re.fullmatch(pattern, each.name)]


def _files(folder: str) -> list[os.DirEntry[str]]:
    """Regular files, and broken links so that they get reported. A pipe would block the reader."""
    with os.scandir(folder) as entries:
        return [
            entry
            for entry in entries
            if _could_be_mail(entry.name.lower()) and (entry.is_file() or not Path(entry).exists())
        ]


def _could_be_mail(name: str) -> bool:
    return not (
        name.startswith(_OTHER_PREFIXES) or name.endswith(_OTHER_SUFFIXES) or name in _OTHER_NAMES
    )


def _number_then_name(entry: os.DirEntry[str]) -> tuple[int, str]:
    """MH numbers its files, and a Maildir file's name starts with its time of delivery."""
    number = entry.name.partition(".")[0]
    return int(number) if number.isdecimal() else 0, entry.name
