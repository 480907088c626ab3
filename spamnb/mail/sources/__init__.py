"""Messages from files, standard input, mboxes, folders and IMAP."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from spamnb.errors import InputError
from spamnb.mail.sources.files import read_folder, read_message, read_one, read_stream
from spamnb.mail.sources.messages import RawMessage, Unreadable, name_in_errors


def is_imap(source: str) -> bool:
    return source[:8].lower().startswith(("imaps://", "imap://"))


def check_source(source: str) -> None:
    """Raise `InputError` if a source is missing or may not be read. Nothing is consumed."""
    if source == "-":
        return
    if is_imap(source):
        from spamnb.mail.sources.imap import source as imap_source

        url = imap_source.folder_url(source)
        with name_in_errors(source):
            return imap_source.check_folder(url)
    with name_in_errors(source):
        os.stat(source)  # noqa: PTH116 - to a Path, "" is the current folder
        if not os.access(source, os.R_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def check_one_host(sources: Iterable[str]) -> None:
    """Raise rather than send one server's password to another."""
    if len(urls := list(filter(is_imap, sources))) > 1:
        from spamnb.mail.sources.imap.secrets import check_secrets
        from spamnb.mail.sources.imap.url import ImapUrl

        check_secrets(map(ImapUrl.parse, urls))


def read_source(source: str) -> Iterator[RawMessage | Unreadable]:
    """Yield the messages of a file, an mbox, a Maildir or another folder, IMAP or `-`."""
    if is_imap(source):
        from spamnb.mail.sources.imap import source as imap_source

        url = imap_source.folder_url(source)
        with name_in_errors(source):
            yield from imap_source.read_folder(url)
        return
    check_source(source)
    with name_in_errors(source):
        if source == "-":
            yield from read_stream(sys.stdin.buffer, source)
        elif Path(source).is_dir():
            yield from read_folder(source)
        else:
            with Path(source).open("rb") as stream:
                yield from read_stream(stream, source)


def read_single(source: str) -> RawMessage:
    """Read a file or standard input as exactly one message, even if it looks like an mbox."""
    if source == "-":
        return RawMessage(source, read_one(sys.stdin.buffer))
    if is_imap(source):
        first, *others = islice(read_source(source), 2)
        if others:
            raise InputError(f"{source} holds several messages; name one, like {first.origin}")
        if isinstance(first, Unreadable):
            raise InputError(f"cannot read {first.origin}: {first.reason}")
        return first
    with name_in_errors(source), Path(source).open("rb") as stream:
        return RawMessage(source, read_message(stream, source))
