"""One followed folder during one run: what is in it, and what went wrong with it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from spamnb.errors import InputError
from spamnb.mail.sources import Found, naming
from spamnb.sync.folder import Letter, Marks
from spamnb.sync.mailboxes import Mailboxes
from spamnb.sync.memory import Followed
from spamnb.sync.tracks import Delivery

Progress = Callable[[Iterable[Letter], str, int], Iterable[Letter]]

_KEPT_BYTES = 32 << 20  # of mail that the run may well need again
_CHUNK_MESSAGES, _CHUNK_BYTES = 2000, 32 << 20


@dataclass
class Trouble:
    """Neither kind stops the rest of a run, and a later run tries again."""

    folders: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)


class Copy(NamedTuple):
    letter: Letter
    mail: Found
    delivery: Delivery


class View:
    def __init__(
        self,
        source: str,
        followed: Followed,
        mailboxes: Mailboxes,
        trouble: Trouble,
        progress: Progress | None = None,
    ) -> None:
        self.source, self.followed, self.spam = source, followed, followed.role == "spam"
        self.copies: dict[int, Delivery] = {}
        self.marks: dict[int, Marks] = {}  # empty until the folder has to be listed
        self.failed = False
        self._trouble, self._progress = trouble, progress
        self._listed, self._stamp = False, None
        self._missed: set[int] = set()  # listed, but gone or renamed when they were to be read
        self._kept: dict[int, Copy] = {}
        self._room = _KEPT_BYTES
        with self.guarded():
            self.folder = mailboxes.open(source)
            self._stamp = self.folder.stamp()

    @property
    def changed(self) -> bool:
        return not self.failed and (self._stamp is None or self._stamp != self.followed.stamp)

    def refresh(self, copies: dict[int, Delivery]) -> list[int]:
        """Take over the remembered copies, drop those that have left, and return the new keys."""
        self.copies = copies
        if not (self.changed and self.survey()):
            return []
        self.followed.stamp = None
        for key in copies.keys() - self.marks.keys():
            del copies[key]
        return [key for key in self.marks if key not in copies]

    def read(self, keys: Sequence[int]) -> Iterator[Copy]:
        """Yield these messages, and enter each among the copies."""
        if not (keys and self.survey()):
            return
        missing = [key for key in keys if key in self.marks and key not in self._kept]
        yield from [self._kept[key] for key in keys if key in self._kept]
        self._missed.update(missing)
        with self.guarded():
            letters: Iterable[Letter] = self.folder.read(missing)
            if self._progress:
                letters = self._progress(letters, f"Reading {self.followed.role}", len(missing))
            for letter in letters:
                self._missed.discard(letter.key)
                if not isinstance(mail := letter.mail, Found):
                    self._trouble.messages.append(f"cannot read {mail.origin}: {mail.reason}")
                    continue
                if letter.key not in self.copies:
                    self.copies[letter.key] = Delivery.of(mail.raw)
                yield Copy(letter, mail, self.copies[letter.key])

    def keep(self, copy: Copy) -> None:
        if copy.letter.key not in self._kept and len(copy.mail.raw) <= self._room:
            self._kept[copy.letter.key] = copy
            self._room -= len(copy.mail.raw)

    def finish(self) -> None:
        """Note that the folder is done, so that it is passed over until it changes."""
        self.followed.known |= not self.failed
        self.followed.stamp = None if self.failed or self._missed else self._stamp

    def survey(self) -> bool:
        """List the folder, once. Return whether it can be read."""
        if not (self._listed or self.failed):
            with self.guarded():
                self.marks, self._listed = self.folder.listing(), True
        return not self.failed

    @contextmanager
    def guarded(self, doing: str = "read") -> Iterator[None]:
        try:
            with naming(self.source, doing):
                yield
        except InputError as error:
            self.failed = True
            self._trouble.folders.append(str(error))


def chunks(copies: Iterable[Copy]) -> Iterator[list[Copy]]:
    chunk, size = [], 0
    for copy in copies:
        chunk.append(copy)
        size += len(copy.mail.raw)
        if len(chunk) == _CHUNK_MESSAGES or size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
