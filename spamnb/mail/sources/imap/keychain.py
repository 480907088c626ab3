"""IMAP passwords in the system keyring, under the service "spamnb" and the account's URL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from spamnb.mail.sources.imap.errors import NoSecretError
from spamnb.mail.sources.imap.url import ImapUrl

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SERVICE = "spamnb"


def is_available() -> bool:
    try:
        with _backend():
            return True
    except NoSecretError:
        return False


def read(account: ImapUrl) -> str:
    with _backend() as backend:
        password = backend.get_password(SERVICE, str(account))
    if not password:
        raise NoSecretError(f"the keyring has no password for it; run: spamnb setup {account}")
    return password


def write(account: ImapUrl, password: str) -> None:
    with _backend() as backend:
        backend.set_password(SERVICE, str(account), password)


def delete(account: ImapUrl) -> None:
    with _backend() as backend:
        if backend.get_password(SERVICE, str(account)) is not None:
            backend.delete_password(SERVICE, str(account))


@contextmanager
def _backend() -> Iterator["KeyringBackend"]:
    """Only a backend that `keyring` recommends: the others may write a plain file."""
    import keyring.core

    try:
        chosen = keyring.core.get_keyring()
        chain = getattr(chosen, "backends", [chosen])
        if not (backend := next(filter(keyring.core.recommended, chain), None)):
            raise LookupError("there is none in this session")
        yield backend
    except Exception as error:  # each backend has errors of its own
        raise NoSecretError(f"the keyring cannot be used ({str(error).rstrip('.!')})") from error
