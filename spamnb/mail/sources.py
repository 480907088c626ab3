"""Messages from files, standard input, mboxes, folders and IMAP."""

import copy
import errno
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from spamnb.errors import InputError, LimitError
from spamnb.mail import mbox
from spamnb.mail.binary import why_not_mail
from spamnb.mail.flags import Flags, name_and_letters
from spamnb.mail.folders import is_maildir, mail_files
from spamnb.mail.mime import MAX_MESSAGE_BYTES

# Past MAX_MESSAGE_BYTES, gzip input may be this many times its compressed size. Mail is 2 to 10.
MAX_EXPANSION = 200

_BLOCK_BYTES = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"
_EMLX_LENGTH = re.compile(rb"(\d{1,9}) *\n")
TOO_LARGE = f"the message is over the limit of {MAX_MESSAGE_BYTES // 10**6} MB"


@dataclass(frozen=True)
class Found:
    """A message, and where it came from: `path`, `path:3` for the third of an mbox, or `-`."""

    origin: str
    raw: bytes
    flags: Flags | None = field(default=None, compare=False)  # where a server keeps them


@dataclass(frozen=True)
class Unreadable:
    """One item of a source that could not be read, while the others could."""

    origin: str
    reason: str


class EmptySourceError(InputError):
    """A source is there but holds no mail, which is ordinary for a folder that is watched."""


def is_imap(source: str) -> bool:
    return source[:8].lower().startswith(("imaps://", "imap://"))


def check_source(source: str) -> None:
    """Raise `InputError` if a source is missing or may not be read. Nothing is consumed."""
    if source == "-":
        return
    if is_imap(source):
        from spamnb.mail import imap_source

        url = imap_source.folder_url(source)
        with naming(source):
            return imap_source.check_folder(url)
    with naming(source):
        os.stat(source)  # noqa: PTH116 - to a Path, "" is the current folder
        if not os.access(source, os.R_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def check_one_host(sources: Iterable[str]) -> None:
    """Raise rather than send one server's password to another."""
    if len(urls := list(filter(is_imap, sources))) > 1:
        from spamnb.mail.imap_secrets import check_secrets
        from spamnb.mail.imap_url import ImapUrl

        check_secrets(map(ImapUrl.parse, urls))


def read_source(source: str) -> Iterator[Found | Unreadable]:
    """Yield the messages of a file, an mbox, a Maildir or another folder, IMAP or `-`."""
    if is_imap(source):
        from spamnb.mail import imap_source

        url = imap_source.folder_url(source)
        with naming(source):
            yield from imap_source.read_folder(url)
        return
    check_source(source)
    with naming(source):
        if source == "-":
            yield from _read_stream(sys.stdin.buffer, source)
        elif Path(source).is_dir():
            yield from _read_folder(source)
        else:
            with Path(source).open("rb") as stream:
                yield from _read_stream(stream, source)


def read_one(stream: BinaryIO, origin: str = "-") -> bytes:
    """Read a stream to its end as exactly one message, byte for byte."""
    with naming(origin):
        return _join(_blocks(stream))


def read_single(source: str) -> Found:
    """Read a file or standard input as exactly one message, even if it looks like an mbox."""
    if source == "-":
        return Found(source, read_one(sys.stdin.buffer))
    if is_imap(source):
        first, *others = islice(read_source(source), 2)
        if others:
            raise InputError(f"{source} holds several messages; name one, like {first.origin}")
        if isinstance(first, Unreadable):
            raise InputError(f"cannot read {first.origin}: {first.reason}")
        return first
    with naming(source), Path(source).open("rb") as stream:
        return Found(source, _message(_contents(stream)[1]))


def read_file(path: str) -> Found | Unreadable:
    """Read a file, perhaps gzipped, that is known to hold one message."""
    try:
        with Path(path).open("rb") as stream:
            return Found(path, _message(_contents(stream)[1]))
    except (OSError, InputError) as error:
        return Unreadable(path, _reason(error))


@contextmanager
def naming(source: str, doing: str = "read") -> Iterator[None]:
    """Put the source's name on whatever goes wrong in reading it."""
    try:
        yield
    except (OSError, InputError) as error:
        name = "standard input" if source == "-" else source
        named = copy.copy(error) if isinstance(error, InputError) else InputError()
        named.args = (f"cannot {doing} {name}: {_reason(error)}",)
        raise named from error


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _read_folder(folder: str) -> Iterator[Found | Unreadable]:
    paths = mail_files(folder)
    if not paths:
        raise EmptySourceError("the folder holds no messages; to read a subfolder, name it")
    if is_maildir(folder):
        yield from _read_maildir(folder, paths)
        return
    for path in paths:
        try:
            with Path(path).open("rb") as stream:
                yield from _read_stream(stream, path)
        except (OSError, InputError) as error:
            yield Unreadable(path, _reason(error))


def _read_maildir(folder: str, paths: list[str]) -> Iterator[Found | Unreadable]:
    """A mail program renames a file whenever a flag changes, so what has gone is sought again."""
    gone = set()
    for path in paths:
        if isinstance(item := read_file(path), Found) or os.path.lexists(path):
            yield item
        else:
            gone.add(name_and_letters(path)[0])
    if gone:
        yield from (
            read_file(path) for path in mail_files(folder) if name_and_letters(path)[0] in gone
        )


def _read_stream(stream: BinaryIO, origin: str) -> Iterator[Found | Unreadable]:
    start, blocks = _contents(stream)
    if not mbox.is_mbox(start):
        yield Found(origin, _message(blocks))
        return
    messages = mbox.split(blocks, MAX_MESSAGE_BYTES)
    first, second = next(messages), next(messages, b"")
    if second == b"":  # a lone message that kept its envelope line needs no number
        if first is None:
            raise LimitError(TOO_LARGE)
        yield Found(origin, first)
        return
    for number, raw in enumerate(chain([first, second], messages), 1):
        place = f"{origin}:{number}"
        yield Unreadable(place, TOO_LARGE) if raw is None else Found(place, raw)


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    while block := stream.read(_BLOCK_BYTES):
        yield block
        if len(block) < _BLOCK_BYTES and stream.isatty():  # or Ctrl-D would be needed twice
            return


def _contents(stream: BinaryIO) -> tuple[bytes, Iterator[bytes]]:
    """The first block of what a stream holds, and all its blocks, the first among them."""
    blocks = _blocks(stream)
    start = next(blocks, b"")
    if start.startswith(_GZIP_MAGIC):
        blocks = _gunzip(chain([start], blocks))
        start = next(blocks, b"")
    if reason := why_not_mail(start):
        raise InputError(reason)
    start = start.removeprefix(b"\xef\xbb\xbf")  # the byte order mark of a Windows editor
    if mbox.is_mbox(trimmed := start.lstrip(b"\r\n")):
        start = trimmed
    return start, chain([start], blocks)


def _gunzip(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Decompress gzip members in turn. Unlike `gzip.open`, this counts a pipe's bytes."""
    member = zlib.decompressobj(wbits=31)
    consumed = produced = 0
    for block in blocks:
        consumed += len(block)
        while block := (block.lstrip(b"\0") if member.eof else block):
            if member.eof:
                member = zlib.decompressobj(wbits=31)
            try:
                plain = member.decompress(block, _BLOCK_BYTES)
            except zlib.error as error:
                raise InputError("the gzip data is damaged; restore it from a copy") from error
            produced += len(plain)
            if produced > max(MAX_MESSAGE_BYTES, MAX_EXPANSION * consumed):
                raise LimitError(f"it expands over {MAX_EXPANSION} times; unpack it first")
            if plain:
                yield plain
            block = member.unused_data if member.eof else member.unconsumed_tail
    if not member.eof:
        raise InputError("the gzip data is cut short; restore it from a copy")


def _message(blocks: Iterable[bytes]) -> bytes:
    """The message in a file. Apple Mail's .emlx has its length before it, and XML behind it."""
    raw = _join(blocks)
    length = _EMLX_LENGTH.match(raw)
    if length and raw.startswith(b"<?xml", end := length.end() + int(length[1])):
        return raw[length.end() : end]
    return raw


def _join(blocks: Iterable[bytes]) -> bytes:
    pieces, size = [], 0
    for block in blocks:
        size += len(block)
        if size > MAX_MESSAGE_BYTES:
            raise LimitError(TOO_LARGE)
        pieces.append(block)
    raw = b"".join(pieces)
    if not raw or raw.isspace():
        raise EmptySourceError("it is empty")
    return raw
