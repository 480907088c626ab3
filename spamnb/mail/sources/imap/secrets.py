"""The password or token of an IMAP account: where it comes from, and where it may be sent."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import combinations

from spamnb.errors import InputError
from spamnb.mail.sources.imap.errors import NoSecretError
from spamnb.mail.sources.imap.url import ImapUrl

TOKEN, PASSWORD = "SPAMNB_IMAP_TOKEN", "SPAMNB_IMAP_PASSWORD"
_VARIABLES = (f"{TOKEN}_COMMAND", TOKEN, f"{PASSWORD}_COMMAND", PASSWORD)
_UNKNOWN = "unknown.invalid"  # no user's name or host (RFC 2606)


def secret_variable() -> str:
    """The variable that gives the secret, or the command that prints it."""
    for variable in _VARIABLES:
        if os.environ.get(variable):
            return variable
    raise NoSecretError(
        f"IMAP needs a password; set {PASSWORD} or {PASSWORD}_COMMAND, or {TOKEN}_COMMAND for OAuth"
    )


def secret_for(account: ImapUrl) -> str:
    variable = secret_variable()
    return (
        _secret_from(variable, account) if variable.endswith("_COMMAND") else os.environ[variable]
    )


def check_secrets(urls: Iterable[ImapUrl]) -> None:
    """Raise if one server would get the secret that is meant for another.

    Users of one server may share a secret, as with a master password or a shared mailbox.
    """
    for one, other in combinations(dict.fromkeys(url.account for url in urls), 2):
        if one.server == other.server:
            continue
        variable = secret_variable()
        command = variable.removesuffix("_COMMAND") + "_COMMAND"
        if variable != command or not _distinguishes(command, os.environ[command], one, other):
            by = "HOST" if one.host != other.host else "PORT"
            raise InputError(
                f"{variable} would send one secret to several servers ({one} and {other}); set "
                f"{command} to a command that chooses by $SPAMNB_IMAP_{by}, and fails for any other"
            )


@cache  # a command may ask the user, and a watch checks on every run
def _distinguishes(variable: str, command: str, one: ImapUrl, other: ImapUrl) -> bool:
    """Whether a command chooses between two accounts. It may be a script, so it has to be run."""
    first, second = _secret_from(variable, one), _secret_from(variable, other)
    if first != second and _secret_from(variable, one) == first:
        return True
    # Either the accounts have the same password, or the command prints a new token each time.
    # If it chooses, it fails, or prints something else, for a made-up account.
    unknown = replace(
        other,
        user=other.user if one.user == other.user else _UNKNOWN,
        host=other.host if one.host == other.host else _UNKNOWN,
        port=other.port if one.port == other.port else 0,
    )
    status, printed = _run(command, unknown, stderr=subprocess.DEVNULL)
    if status or not printed:
        return bool(_secret_from(variable, other))  # which raises if it now fails for every account
    if first == second:
        return printed != first and _secret_from(variable, other) == first
    last = _secret_from(variable, other)
    return (
        last == second != _secret_from(variable, one)
    )  # a token for one, a password for the other


def _secret_from(variable: str, account: ImapUrl) -> str:
    status, secret = _run(os.environ[variable], account)
    if status or not secret:
        fault = f"ended with status {status}" if status else "printed nothing"
        raise NoSecretError(f"{variable} {fault} for {account}; try it by hand")
    return secret


def _run(command: str, account: ImapUrl, stderr: int | None = None) -> tuple[int, str]:
    """The status and the first line of the user's command. The account is in its environment."""
    details = {"USER": account.user, "HOST": account.host, "PORT": str(account.port)}
    done = subprocess.run(
        command,
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {f"SPAMNB_IMAP_{name}": value for name, value in details.items()},
    )
    return done.returncode, os.fsdecode(done.stdout).partition("\n")[0].removesuffix("\r")
