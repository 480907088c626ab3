"""Maildirs, mboxes, and MH, Apple Mail and plain folders, as folders to follow."""

import hashlib
import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from spamnb.errors import InputError
from spamnb.mail.arrival import arrival_time
from spamnb.mail.sources import read_source
from spamnb.mail.sources.files import read_file
from spamnb.mail.sources.flags import (
    FlagReader,
    Flags,
    eml_flags,
    emlx_flags,
    is_server_placeholder,
    maildir_flags,
    maildir_keywords,
    name_and_letters,
)
from spamnb.mail.sources.folders import is_apple_mailbox, is_maildir, mail_files
from spamnb.mail.sources.messages import EmptySourceError, RawMessage, Unreadable
from spamnb.sync.folders.folder import Folder, FolderEntry

_SIZES = re.compile(r",[SW]=\d+")  # Maildir++ quotas and Dovecot read them from the name
_CLOCK_SECONDS = 2  # the coarsest tick of a file system's clock
_SEARCH_MARGIN = 100  # n moved messages are sought among an mbox's last n plus this many


def open_local(path: str) -> Folder:
    if not Path(path).is_dir():
        return Mbox(path)
    if is_maildir(path):
        return Maildir(path)
    return AppleMailbox(path) if is_apple_mailbox(path) else MH(path)


class _Local:
    keys_increase = False

    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def can_move_to(self, other: Folder) -> bool:
        return False

    def move(self, keys: Sequence[int], other: Folder) -> None:
        raise InputError("mail is moved only between Maildirs or IMAP folders")

    def _token(self, *names: str) -> str | None:
        """A change token from the folder's own stat, and that of these entries in it."""
        parts = [self.path / name for name in names]
        stats = [path.stat() for path in (self.path, *filter(Path.exists, parts))]
        if any(_is_too_recent(stat.st_ctime) for stat in stats):
            return None
        return str([(stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in stats])


class _Files(_Local):
    """A folder with one file for each message."""

    _paths: dict[int, str]

    def read(self, keys: Sequence[int], is_backlog: bool = False) -> Iterator[FolderEntry]:
        for key in keys:
            mail = self._mail(self._paths[key])
            with suppress(FileNotFoundError):  # a mail program has just renamed it
                stat = os.stat(self._paths[key])  # noqa: PTH116 - a Path takes twice as long
                yield FolderEntry(key, mail, stat.st_mtime, stat.st_ctime)

    def listing(self) -> dict[int, Flags]:
        raise NotImplementedError

    def moved_in(self, since: float, arrivals: Collection[int]) -> list[int]:
        """Renaming or copying a file sets its ctime."""
        keys = []
        for key in self.listing():
            with suppress(FileNotFoundError):
                if os.stat(self._paths[key]).st_ctime >= since - _CLOCK_SECONDS:  # noqa: PTH116
                    keys.append(key)
        return keys

    def _mail(self, path: str) -> RawMessage | Unreadable:
        return read_file(path)


class Maildir(_Files):
    def change_token(self) -> str | None:
        return self._token("new", "cur", "dovecot-keywords")

    def listing(self) -> dict[int, Flags]:
        listing, self._paths, keywords = {}, {}, maildir_keywords(self.path)
        for path in mail_files(str(self.path)):
            name, letters = name_and_letters(path)
            key = _key(os.fsencode(name))
            listing[key], self._paths[key] = maildir_flags(letters, keywords), path
            if path.endswith(".eml"):
                listing[key] = eml_flags(path)
        return listing

    def can_move_to(self, other: Folder) -> bool:
        return isinstance(other, Maildir) and self.path.stat().st_dev == other.path.stat().st_dev

    def move(self, keys: Sequence[int], other: Folder) -> None:
        assert isinstance(other, Maildir)
        ours = maildir_keywords(self.path)
        theirs = {keyword: letter for letter, keyword in maildir_keywords(other.path).items()}
        for key in keys:
            old = Path(self._paths[key])
            # A new name, since the old one may hold a UID that belongs to the old folder.
            unique, letters = name_and_letters(old.name)
            separator = old.name.removeprefix(unique).removesuffix(letters)
            kept = "".join(_SIZES.findall(unique)) + separator
            # A keyword's letter means something else in each folder.
            kept += "".join(
                letter if letter not in ours else theirs.get(ours[letter], "") for letter in letters
            )
            name = f"{int(time.time())}.R{os.urandom(12).hex()}.spamnb{kept}"
            new = other.path / old.parent.name / name
            new.parent.mkdir(mode=0o700, exist_ok=True)
            with suppress(FileNotFoundError):
                old.rename(new)


class AppleMailbox(_Files):
    """A message's flags are inside its file, which lies several folders deep."""

    def change_token(self) -> str | None:
        changed = [Path(path).stat().st_ctime for path in mail_files(str(self.path))]
        latest = max(changed, default=0.0)
        return None if _is_too_recent(latest) else str([len(changed), latest])

    def listing(self) -> dict[int, Flags]:
        self._paths = {
            _key(os.fsencode(Path(path).name.partition(".")[0])): path
            for path in mail_files(str(self.path))
        }
        return {key: emlx_flags(path) for key, path in self._paths.items()}


class MH(_Files):
    """File numbers are reused, so a key covers size and time too. Flags are in .mh_sequences."""

    def change_token(self) -> str | None:
        return self._token(".mh_sequences")

    def listing(self) -> dict[int, Flags]:
        listing, self._paths, sequences = {}, {}, self._sequences()
        unseen, replied, flagged = (
            set(map(str, sequences.get(name, ()))) for name in ("unseen", "replied", "flagged")
        )
        for path in mail_files(str(self.path)):
            with suppress(FileNotFoundError):
                stat, name = Path(path).stat(), Path(path).name
                key = _key(os.fsencode(f"{name} {stat.st_size} {stat.st_mtime_ns}"))
                seen = name not in unseen if unseen else None
                listing[key], self._paths[key] = Flags(seen, name in replied, name in flagged), path
        return listing

    def _sequences(self) -> dict[str, list[int]]:
        import mailbox

        try:
            return mailbox.MH(self.path, create=False).get_sequences()
        except (FileNotFoundError, UnicodeError, mailbox.FormatError):
            return {}

    def _mail(self, path: str) -> RawMessage | Unreadable:
        try:
            first, *others = islice(read_source(path), 2)
        except InputError as error:
            return Unreadable(path, str(error).removeprefix(f"cannot read {path}: "))
        return (
            Unreadable(path, "it is an mbox; name it as a folder of its own") if others else first
        )


class Mbox(_Local):
    """Mail programs rewrite an mbox at will, so a key is a digest of the message."""

    def change_token(self) -> str | None:
        return self._token()

    def listing(self) -> dict[int, Flags]:
        listing, reader = {}, FlagReader(str(self.path))
        for key, mail in self._messages():
            if not isinstance(mail, RawMessage):
                listing[key] = Flags()
            elif not is_server_placeholder(mail.raw):
                listing[key] = reader.flags(mail.origin, mail.raw)
        if any(flags.seen for flags in listing.values()):  # then new mail has no Status field yet
            listing = {key: flags._replace(seen=bool(flags.seen)) for key, flags in listing.items()}
        return listing

    def moved_in(self, since: float, arrivals: Collection[int]) -> list[int]:
        has_changed = self.path.stat().st_ctime >= since - _CLOCK_SECONDS
        return [*self.listing()][-len(arrivals) - _SEARCH_MARGIN :] if has_changed else []

    def read(self, keys: Sequence[int], is_backlog: bool = False) -> Iterator[FolderEntry]:
        wanted, written = set(keys), self.path.stat().st_ctime
        messages = self._messages()
        while wanted and (message := next(messages, None)):
            key, mail = message
            if key in wanted:
                wanted.remove(key)
                arrived = _envelope_time(mail.raw) if isinstance(mail, RawMessage) else None
                yield FolderEntry(key, mail, arrived or written, written)

    def _messages(self) -> Iterator[tuple[int, RawMessage | Unreadable]]:
        with suppress(EmptySourceError):
            for mail in read_source(str(self.path)):
                content = mail.raw if isinstance(mail, RawMessage) else os.fsencode(mail.origin)
                yield _key(content), mail


def _is_too_recent(changed: float) -> bool:
    """A second change within one tick of the file system's clock would leave the time as it is."""
    return time.time() - changed < (_CLOCK_SECONDS if changed.is_integer() else 0.05)


def _key(name: bytes) -> int:
    return int.from_bytes(hashlib.sha256(name).digest()[:8])


def _envelope_time(raw: bytes) -> float | None:
    """
    >>> _envelope_time(b"From a@example.org Sun Sep  9 01:46:40 2001\\nSubject: hi\\n")
    1000000000
    """
    words = raw[:500].partition(b"\n")[0].split()
    return arrival_time(b" ".join([b"Date:", *words[2:]])) if words[:1] == [b"From"] else None
