"""Maildirs, MH and plain folders, and mboxes, as folders to follow."""

import hashlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from spamnb.errors import InputError
from spamnb.mail.arrival import arrival_time
from spamnb.mail.flags import Flags, maildir_flags, mbox_flags, name_and_letters
from spamnb.mail.folders import is_maildir, mail_files
from spamnb.mail.sources import EmptySourceError, Found, Unreadable, read_file, read_source
from spamnb.sync.folder import Folder, Letter, Marks

_SIZES = re.compile(r",[SW]=\d+")  # Maildir++ quotas and Dovecot read them from the name


def open_local(path: str) -> Folder:
    if not Path(path).is_dir():
        return Mbox(path)
    return Maildir(path) if is_maildir(path) else MH(path)


class _Local:
    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def can_move_to(self, other: Folder) -> bool:
        return False

    def move(self, keys: Sequence[int], other: Folder) -> None:
        raise InputError("mail is moved only between Maildirs or IMAP folders")

    def _stamp(self, *names: str) -> str | None:
        """From the folder itself, and from those of these parts of it that exist."""
        parts = [self.path / name for name in names]
        states = [path.stat() for path in (self.path, *filter(Path.exists, parts))]
        if any(_may_change_unseen(state.st_ctime) for state in states):
            return None
        return str([(state.st_ino, state.st_size, state.st_ctime_ns) for state in states])


class _Files(_Local):
    """A file a message."""

    _paths: dict[int, str]

    def read(self, keys: Sequence[int]) -> Iterator[Letter]:
        for key in keys:
            mail = self._mail(self._paths[key])
            with suppress(FileNotFoundError):  # a mail program has just renamed it
                state = os.stat(self._paths[key])  # noqa: PTH116 - a Path takes twice as long
                yield Letter(key, mail, state.st_mtime, state.st_ctime)

    def _mail(self, path: str) -> Found | Unreadable:
        return read_file(path)


class Maildir(_Files):
    def stamp(self) -> str | None:
        return self._stamp("new", "cur")

    def listing(self) -> dict[int, Marks]:
        listing, self._paths = {}, {}
        for path in mail_files(str(self.path)):
            name, letters = name_and_letters(path)
            if not (flags := maildir_flags(letters, {})).deleted:
                key = _key(os.fsencode(name))
                listing[key] = Marks(_is_endorsed(flags), not flags.seen)
                self._paths[key] = path
        return listing

    def can_move_to(self, other: Folder) -> bool:
        return isinstance(other, Maildir) and self.path.stat().st_dev == other.path.stat().st_dev

    def move(self, keys: Sequence[int], other: Folder) -> None:
        assert isinstance(other, Maildir)
        for key in keys:
            old = Path(self._paths[key])
            # A new name, since the old one may hold a UID that belongs to the old folder.
            unique, _ = name_and_letters(old.name)
            kept = "".join(_SIZES.findall(unique)) + old.name.removeprefix(unique)
            name = f"{int(time.time())}.R{os.urandom(12).hex()}.spamnb{kept}"
            new = other.path / old.parent.name / name
            new.parent.mkdir(mode=0o700, exist_ok=True)
            with suppress(FileNotFoundError):
                old.rename(new)


class MH(_Files):
    """Numbers are used again, so a key stands for the file too. Flags are sequences of numbers."""

    def stamp(self) -> str | None:
        return self._stamp(".mh_sequences")

    def listing(self) -> dict[int, Marks]:
        listing, self._paths, endorsed = {}, {}, self._endorsed()
        for path in mail_files(str(self.path)):
            with suppress(FileNotFoundError):
                state, name = Path(path).stat(), Path(path).name
                key = _key(os.fsencode(f"{name} {state.st_size} {state.st_mtime_ns}"))
                listing[key], self._paths[key] = Marks(name in endorsed, False), path
        return listing

    def _endorsed(self) -> set[str]:
        import mailbox

        try:
            sequences = mailbox.MH(self.path, create=False).get_sequences()
        except (FileNotFoundError, UnicodeError, mailbox.FormatError):
            return set()
        return {
            str(number) for name in ("flagged", "replied") for number in sequences.get(name, ())
        }

    def _mail(self, path: str) -> Found | Unreadable:
        try:
            first, *others = islice(read_source(path), 2)
        except InputError as error:
            return Unreadable(path, str(error).removeprefix(f"cannot read {path}: "))
        return (
            Unreadable(path, "it is an mbox; name it as a folder of its own") if others else first
        )


class Mbox(_Local):
    """Mail programs rewrite an mbox at will, so a key is a digest of the message."""

    def stamp(self) -> str | None:
        return self._stamp()

    def listing(self) -> dict[int, Marks]:
        listing = {}
        for key, mail in self._messages():
            flags = mbox_flags(mail.raw) if isinstance(mail, Found) else Flags()
            if not flags.deleted:
                listing[key] = Marks(_is_endorsed(flags), False)
        return listing

    def read(self, keys: Sequence[int]) -> Iterator[Letter]:
        wanted, written = set(keys), self.path.stat().st_ctime
        messages = self._messages()
        while wanted and (message := next(messages, None)):
            key, mail = message
            if key in wanted:
                wanted.remove(key)
                arrived = _envelope_time(mail.raw) if isinstance(mail, Found) else None
                yield Letter(key, mail, arrived or written, written)

    def _messages(self) -> Iterator[tuple[int, Found | Unreadable]]:
        with suppress(EmptySourceError):
            for mail in read_source(str(self.path)):
                yield _key(mail.raw if isinstance(mail, Found) else os.fsencode(mail.origin)), mail


def _may_change_unseen(changed: float) -> bool:
    """A second change within one tick of the file system's clock would leave the time as it is."""
    return time.time() - changed < (2 if changed.is_integer() else 0.05)


def _key(name: bytes) -> int:
    return int.from_bytes(hashlib.sha256(name).digest()[:8])


def _is_endorsed(flags: Flags) -> bool:
    return flags.answered or flags.flagged


def _envelope_time(raw: bytes) -> float | None:
    """
    >>> _envelope_time(b"From a@example.org Sun Sep  9 01:46:40 2001\\nSubject: hi\\n")
    1000000000
    """
    words = raw[:500].partition(b"\n")[0].split()
    return arrival_time(b" ".join([b"Date:", *words[2:]])) if words[:1] == [b"From"] else None
