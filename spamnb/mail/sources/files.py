"""Messages from streams, files and folders, gzipped or not."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from spamnb.errors import InputError, LimitError
from spamnb.mail.binary import why_not_mail
from spamnb.mail.mime import MAX_MESSAGE_BYTES
from spamnb.mail.sources import mbox
from spamnb.mail.sources.flags import name_and_letters
from spamnb.mail.sources.folders import is_maildir, mail_files
from spamnb.mail.sources.messages import (
    TOO_LARGE,
    EmptySourceError,
    RawMessage,
    Unreadable,
    name_in_errors,
    reason_for,
)

# Past MAX_MESSAGE_BYTES, gzip input may be this many times its compressed size. Mail is 2 to 10.
MAX_EXPANSION = 200

_BLOCK_BYTES = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"
_COLUMN_NAMES = {b"text", b"message", b"label"}
_EMLX_LENGTH = re.compile(rb"(\d{1,9}) *\n")


def read_one(stream: BinaryIO, origin: str = "-") -> bytes:
    """Read a stream to its end as exactly one message, byte for byte."""
    with name_in_errors(origin):
        return _join(_blocks(stream))


def read_message(stream: BinaryIO, origin: str | None = None) -> bytes:
    """The single message in a file, decompressed. With its `origin`, a table is refused."""
    start, blocks = _contents(stream)
    if origin:
        _check_not_table(origin, start)
    return _message(blocks)


def read_file(path: str) -> RawMessage | Unreadable:
    """Read a file, perhaps gzipped, that is known to hold one message."""
    try:
        with Path(path).open("rb") as stream:
            return RawMessage(path, read_message(stream))
    except (OSError, InputError) as error:
        return Unreadable(path, reason_for(error))


def read_folder(folder: str) -> Iterator[RawMessage | Unreadable]:
    paths = mail_files(folder)
    if not paths:
        raise EmptySourceError("the folder holds no messages; to read a subfolder, name it")
    if is_maildir(folder):
        yield from _read_maildir(folder, paths)
        return
    for path in paths:
        try:
            with Path(path).open("rb") as stream:
                yield from read_stream(stream, path)
        except (OSError, InputError) as error:
            yield Unreadable(path, reason_for(error))


def _read_maildir(folder: str, paths: list[str]) -> Iterator[RawMessage | Unreadable]:
    """A mail program renames a file whenever a flag changes, so look again for missing files."""
    gone = set()
    for path in paths:
        if isinstance(item := read_file(path), RawMessage) or os.path.lexists(path):
            yield item
        else:
            gone.add(name_and_letters(path)[0])
    for path in mail_files(folder) if gone else ():
        if name_and_letters(path)[0] in gone:
            yield read_file(path)


def read_stream(stream: BinaryIO, origin: str) -> Iterator[RawMessage | Unreadable]:
    start, blocks = _contents(stream)
    if not mbox.is_mbox(start):
        _check_not_table(origin, start)
        yield RawMessage(origin, _message(blocks))
        return
    messages = mbox.split(blocks, MAX_MESSAGE_BYTES)
    first, second = next(messages), next(messages, b"")
    if second == b"":  # a lone message that kept its envelope line needs no number
        if first is None:
            raise LimitError(TOO_LARGE)
        yield RawMessage(origin, first)
        return
    for number, raw in enumerate(chain([first, second], messages), 1):
        place = f"{origin}:{number}"
        yield Unreadable(place, TOO_LARGE) if raw is None else RawMessage(place, raw)


def _check_not_table(origin: str, start: bytes) -> None:
    """A table of texts would get one verdict, or be learnt as one message."""
    line = start[:200].partition(b"\n")[0].rstrip().lower()
    if line.partition(b" ")[0].endswith(b":") and line[:1].isalpha():  # a field of a mail header
        return
    names = line.translate(bytes.maketrans(b";\t", b",,"), b'"').split(b",")
    has_header = len(names) > 1 and b" " not in line and not _COLUMN_NAMES.isdisjoint(names)
    if has_header or origin.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".jsonl")):
        raise InputError(
            "it is a table, not mail; learn its spam and ham with `spamnb train --csv`, or "
            "classify its rows with `spamnb text train` and `spamnb text classify`"
        )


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
