"""Getting a login that the server accepts, and saving it."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spamnb.cli.setup.dialogue import Dialogue, say
from spamnb.cli.terminal import warn
from spamnb.errors import InputError
from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap import keychain, logins, secrets
from spamnb.mail.sources.imap.account import Account
from spamnb.mail.sources.imap.errors import CertificateError, LoginRefusedError, NoSecretError
from spamnb.mail.sources.imap.logins import Login
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.setup import providers

MAX_TRIES = 3  # more could get the account locked

_VARIABLE = re.compile(r"\w+=\S*\s+")


def working_login(
    dialogue: Dialogue, account: ImapUrl, given: Login | None, followed: Sequence[str]
) -> Login:
    """The one given, the saved one, the environment's, or else what the person types."""
    saved = logins.saved(account)
    certificates = _certificate_files(saved)
    candidates = [given] if given else [saved, _from_environment(account, followed)]
    known = [each for each in candidates if each]
    has_asked = False
    for _ in range(MAX_TRIES):
        if not (known or has_asked):
            _say_what_provider_wants(account)
            has_asked = True
        login = known.pop(0) if known else _ask(dialogue, account)
        while True:
            try:
                return _checked(account, replace(login, certificate=certificates[0]))
            except CertificateError as error:
                certificates = certificates[1:] or [_ask_certificate(dialogue, account, error)]
            except (LoginRefusedError, NoSecretError) as error:
                warn(f"{account}: {_without_remedy(error)}")
                break
            except InputError as error:
                raise InputError(f"cannot log in to {account}: {error}") from error
        is_unattended = dialogue.takes_defaults and not dialogue.has_terminal()
        if given or (is_unattended and not known):
            break
    if not has_asked:
        _say_what_provider_wants(account)
    raise InputError("could not log in, and nothing was changed; check the user and the password")


def save_login(account: ImapUrl, login: Login) -> None:
    """Save it if that is safe, or else say why not."""
    try:
        if login.secret and login.is_token:
            raise NoSecretError("a token expires; use --token-command")
        if login.command and secrets.secret_of(account, login) in login.command:
            raise NoSecretError("the command holds the secret itself")
        logins.save(account, login)
    except NoSecretError as error:
        warn(f"the login is used for this run only, since {error}")
    else:
        place = "comes from your command" if login.command else "is kept in the system keyring"
        say(f"The {'token' if login.is_token else 'password'} {place}.")


def _checked(account: ImapUrl, login: Login) -> Login:
    with logins.using(account, login), Account(account) as connection:
        connection.folders()
    return login


def _from_environment(account: ImapUrl, followed: Sequence[str]) -> Login | None:
    """The environment's login, unless it may be meant for another server."""
    try:
        login = secrets.environment_login()
    except NoSecretError:
        return None
    try:
        secrets.check_secrets([*map(ImapUrl.parse, filter(is_imap, followed)), account], account)
    except InputError:
        say(f"${secrets.secret_variable()} is not used, since it may be another server's.")
        return None
    return login


def _ask(dialogue: Dialogue, account: ImapUrl) -> Login:
    provider = providers.by_server(account)
    if provider and provider.needs_token:
        if command := _ask_command(dialogue, "A command that prints the token"):
            return Login(command, is_token=True)
        raise InputError(f"{provider.name} needs a token; name its command with --token-command")
    question = f"Password for {account.user} at {account.host}"
    if keychain.is_available():
        if password := dialogue.ask_secret(f"{question} (Enter to give a command instead)"):
            return Login(secret=password)
        if command := _ask_command(dialogue, "A command that prints it, like `pass show mail`"):
            return Login(command)
    else:
        say("There is no system keyring here, and spamnb writes no password to a file.")
        if command := _ask_command(
            dialogue, "A command that prints it, like `pass show mail` (Enter to type it instead)"
        ):
            return Login(command)
        if password := dialogue.ask_secret(f"{question} (for this run only)"):
            return Login(secret=password)
    raise InputError("no password was given, and nothing was changed; see --password-command")


def _ask_command(dialogue: Dialogue, question: str) -> str:
    """A password that is typed here by mistake must not be run, which would show it to others."""
    for _ in range(MAX_TRIES):
        if not (command := dialogue.ask(question)):
            break
        program = os.path.expandvars(_VARIABLE.sub("", command).split()[0].strip("'\""))
        if shutil.which(os.path.expanduser(program)):  # noqa: PTH111 (Path raises on ~unknown)
            return command
        warn("that does not start with the name of a program; if it was the password, press Enter")
    return ""


def _certificate_files(saved: Login | None) -> list[str]:
    """Files to try in turn. The one that works is saved, as a service has no $SSL_CERT_FILE."""
    file = os.environ.get("SSL_CERT_FILE")
    files = [file and str(Path(file).absolute()), saved and saved.certificate]
    return [each for each in files if each] or [""]


def _ask_certificate(dialogue: Dialogue, account: ImapUrl, error: CertificateError) -> str:
    problem = InputError(f"cannot log in to {account}: {error}")
    if dialogue.takes_defaults:
        raise problem
    warn(_without_remedy(error))
    if not (
        file := dialogue.ask("If the server is your own, its certificate file (Enter to stop)")
    ):
        raise problem
    return str(Path(os.path.expanduser(file)).absolute())  # noqa: PTH111


def _without_remedy(error: InputError) -> str:
    """The error without its closing advice, which the next question replaces."""
    return str(error).rpartition("; ")[0] or str(error)


def _say_what_provider_wants(account: ImapUrl) -> None:
    if (provider := providers.by_server(account)) and provider.note:
        say(f"{provider.name} {provider.note}.")
