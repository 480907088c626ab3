"""Which files of a Maildir, an MH folder or a plain folder hold its mail, and in what order."""

import os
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


def is_maildir(folder: str) -> bool:
    """Whether a folder is a Maildir, perhaps copied without its empty subfolders."""
    if Path(folder, "cur").is_dir():
        return True
    return Path(folder, "new").is_dir() and (Path(folder, "tmp").is_dir() or not _files(folder))


def mail_files(folder: str) -> list[str]:
    """The paths of a folder's own mail. A subfolder is another mailbox, and may well be Junk."""
    if is_maildir(folder):
        parts = [Path(folder, "new"), Path(folder, "cur")]
        entries = [entry for part in parts if part.is_dir() for entry in _files(str(part))]
    else:
        entries = _files(folder)
    return [entry.path for entry in sorted(entries, key=_number_then_name)]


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
