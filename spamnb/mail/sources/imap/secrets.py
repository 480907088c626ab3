"""The password or token of an IMAP account: where it comes from, and where it may be sent."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations

from spamnb.errors import InputError
from spamnb.mail.sources.imap import keychain, logins
from spamnb.mail.sources.imap.errors import NoSecretError
from spamnb.mail.sources.imap.logins import Login
from spamnb.mail.sources.imap.url import ImapUrl

TOKEN, PASSWORD = "SPAMNB_IMAP_TOKEN", "SPAMNB_IMAP_PASSWORD"
_VARIABLES = (f"{TOKEN}_COMMAND", TOKEN, f"{PASSWORD}_COMMAND", PASSWORD)
_UNKNOWN = "unknown.invalid"  # no user's name or host (RFC 2606)


@dataclass(frozen=True)
class Secret:
    value: str = field(repr=False)
    is_token: bool
    remedy: str  # for when it is refused


def secret_variable() -> str:
    """The variable that gives the secret, or the command that prints it."""
    for variable in _VARIABLES:
        if os.environ.get(variable):
            return variable
    raise NoSecretError(
        f"IMAP needs a password; set {PASSWORD} or {PASSWORD}_COMMAND, or {TOKEN}_COMMAND for "
        "OAuth; or run `spamnb setup`"
    )


def environment_login() -> Login:
    variable = secret_variable()
    value, is_token = os.environ[variable], variable.startswith(TOKEN)
    if variable.endswith("_COMMAND"):
        return Login(command=value, is_token=is_token)
    return Login(secret=value, is_token=is_token)


def secret_for(account: ImapUrl) -> Secret:
    """From the account's own login if it has one, and otherwise from the environment."""
    if login := logins.find(account):
        remedy = "check the user and the secret"
        if login == logins.saved(account):
            remedy = f"run: spamnb setup {account}"
        return Secret(secret_of(account, login), login.is_token, remedy)
    variable = secret_variable()
    is_command = variable.endswith("_COMMAND")
    value = _secret_from(variable, account) if is_command else os.environ[variable]
    return Secret(value, variable.startswith(TOKEN), f"check the user and {variable}")


def secret_of(account: ImapUrl, login: Login) -> str:
    if login.command:  # run where a service would run it
        return _output_of(login.command, "the login's command", account, os.path.expanduser("~"))  # noqa: PTH111
    return login.secret or keychain.read(account)


def check_secrets(urls: Iterable[ImapUrl], unsaved: ImapUrl | None = None) -> None:
    """Raise if one server would get the secret that is meant for another.

    Users of one server may share a secret, as with a master password or a shared mailbox.
    The account `unsaved` is taken to use the environment, whatever login it has.
    """
    accounts = {url.account: url != unsaved and logins.find(url) for url in urls}
    if all(accounts.values()) or not any(map(os.environ.get, _VARIABLES)):
        return
    for one, other in combinations(accounts, 2):
        saved = [(each, login) for each in (one, other) if (login := accounts[each])]
        if one.server == other.server or len(saved) == 2:
            continue
        if saved and not _is_same_login(*saved[0], environment_login()):
            continue
        variable = secret_variable()
        command = variable.removesuffix("_COMMAND") + "_COMMAND"
        if variable != command or not _distinguishes(command, os.environ[command], one, other):
            by = "HOST" if one.host != other.host else "PORT"
            raise InputError(
                f"{variable} would send one secret to several servers ({one} and {other}); set "
                f"{command} to a command that chooses by $SPAMNB_IMAP_{by}, and fails for any "
                "other; or give each its own login with `spamnb setup`"
            )


@cache  # reading the keyring may ask the user
def _is_same_login(account: ImapUrl, own: Login, environment: Login) -> bool:
    """Whether the environment still holds what an account was set up with."""
    if environment.command:
        return own.command == environment.command
    try:
        return secret_of(account, own) == environment.secret
    except NoSecretError:
        return False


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
    # It also chooses if one account gets a fixed password, and the other a new token each time.
    return _secret_from(variable, other) == second != _secret_from(variable, one)


def _secret_from(variable: str, account: ImapUrl) -> str:
    return _output_of(os.environ[variable], variable, account)


def _output_of(command: str, name: str, account: ImapUrl, folder: str | None = None) -> str:
    status, secret = _run(command, account, folder=folder)
    if status or not secret:
        fault = f"ended with status {status}" if status else "printed nothing"
        raise NoSecretError(f"{name} {fault} for {account}; try it by hand")
    return secret


def _run(
    command: str, account: ImapUrl, stderr: int | None = None, folder: str | None = None
) -> tuple[int, str]:
    """The status and the first line of the user's command. The account is in its environment."""
    details = {"USER": account.user, "HOST": account.host, "PORT": str(account.port)}
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {f"SPAMNB_IMAP_{name}": value for name, value in details.items()},
    )
    return done.returncode, os.fsdecode(done.stdout).partition("\n")[0].removesuffix("\r")
