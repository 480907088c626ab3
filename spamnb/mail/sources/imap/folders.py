"""Listing the folders of the user's own namespace (RFC 9051, 6.3.9 and 6.3.10)."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from imapclient import IMAPClient, imap_utf7

from spamnb.mail.sources.imap.url import ImapUrl, is_valid_name


class ListedFolder(NamedTuple):
    url: ImapUrl
    path: tuple[str, ...]  # the name's levels, without a namespace prefix such as "INBOX."
    attributes: frozenset[str]  # in lower case and without the backslash, such as "junk"


def list_folders(client: IMAPClient, account: ImapUrl) -> list[ListedFolder]:
    """The selectable folders, except other users' and shared ones."""
    personal, foreign = _prefixes(client)
    folders = {}
    for flags, separator, name in _listing(client):
        attributes = frozenset(flag.decode().lstrip("\\").lower() for flag in flags)
        if attributes & {"noselect", "nonexistent"}:
            continue
        delimiter = separator.decode() if separator else ""
        if name.upper() == "INBOX":
            name = "INBOX"
        elif _longest(foreign, name + delimiter) > _longest(personal, name + delimiter):
            continue
        # The prefix of a further personal namespace, such as "Archive/", tells its folders apart.
        relative = name.removeprefix(personal[0]) or name
        path = tuple(relative.split(delimiter)) if delimiter else (relative,)
        folders[name] = ListedFolder(replace(account, folder=name), path, attributes)
    return list(folders.values())


def _listing(client: IMAPClient) -> Iterator[tuple[Any, bytes | None, str]]:
    """LIST, without the folders with invalid names, since those cannot be opened."""
    client.folder_encode = False
    try:
        listed = client.list_folders()
    finally:
        client.folder_encode = True
    for flags, separator, encoded in listed:
        with suppress(UnicodeError):
            if (name := imap_utf7.decode(encoded)) and is_valid_name(name):
                yield flags, separator, name


def _prefixes(client: IMAPClient) -> tuple[list[str], list[str]]:
    """The prefixes of the personal namespaces, and of all the others."""
    spaces = client.namespace() if client.has_capability("NAMESPACE") else (None, None, None)
    personal, others, shared = ([prefix for prefix, _ in each or ()] for each in spaces)
    return personal or [""], others + shared


def _longest(prefixes: list[str], name: str) -> int:
    return max((len(prefix) for prefix in prefixes if name.startswith(prefix)), default=-1)
