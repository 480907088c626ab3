"""Saved logins: for each account, where its secret comes from. The file never holds a secret.

It is kept apart from the model, so that importing a model cannot bring a command to run.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_config_path

from spamnb.atomic import replacing
from spamnb.errors import InputError
from spamnb.mail.sources.imap import keychain
from spamnb.mail.sources.imap.url import ImapUrl


@dataclass(frozen=True)
class Login:
    """With neither a command nor a secret, the password is in the keyring."""

    command: str = ""  # that prints the secret
    is_token: bool = False  # for XOAUTH2, and not a password
    certificate: str = ""  # a file to trust besides the system's authorities
    secret: str = field(default="", repr=False)


_unsaved: dict[ImapUrl, Login] = {}


def path() -> Path:
    return user_config_path("spamnb") / "logins.json"


def find(account: ImapUrl) -> Login | None:
    return _unsaved.get(account.account) or saved(account)


def saved(account: ImapUrl) -> Login | None:
    return _read().get(str(account.account))


@contextmanager
def using(account: ImapUrl, login: Login) -> Iterator[None]:
    """Have this process use a login without saving it."""
    _unsaved[account] = login
    try:
        yield
    finally:
        del _unsaved[account]


def save(account: ImapUrl, login: Login) -> None:
    """A password goes to the keyring. One that a command replaces is taken out of it."""
    old = saved(account)
    if login.secret:
        keychain.write(account, login.secret)
    _write(_read() | {str(account): login})
    if login.command and old and not old.command and keychain.is_available():
        keychain.delete(account)


def remove(account: ImapUrl) -> bool:
    """Return whether there was one."""
    logins = _read()
    if login := logins.pop(str(account), None):
        if not login.command:
            keychain.delete(account)
        _write(logins)
    return login is not None


def _read() -> dict[str, Login]:
    try:
        return {name: Login(**fields) for name, fields in json.loads(path().read_bytes()).items()}
    except (FileNotFoundError, NotADirectoryError, PermissionError):  # a daemon may have no home
        return {}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path()} is damaged; remove it, and run `spamnb setup`") from error


def _write(logins: dict[str, Login]) -> None:
    if not logins:
        path().unlink()
        return
    public = {
        name: {"command": each.command, "is_token": each.is_token, "certificate": each.certificate}
        for name, each in logins.items()
    }
    path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path()) as file:
        file.write(f"{json.dumps(public, indent=2)}\n".encode())
