"""Connecting to an IMAP server over verified TLS, with a secret that is never stored or shown."""

import os
import ssl
import subprocess
from contextlib import suppress

from imapclient import IMAPClient
from imapclient.exceptions import LoginError

from spamnb.errors import InputError
from spamnb.mail.imap_errors import LoginRefusedError
from spamnb.mail.imap_url import ImapUrl

TIMEOUT_SECONDS = 60

TOKEN, PASSWORD = "SPAMNB_IMAP_TOKEN", "SPAMNB_IMAP_PASSWORD"
_VARIABLES = (f"{TOKEN}_COMMAND", TOKEN, f"{PASSWORD}_COMMAND", PASSWORD)


def secret_variable() -> str:
    """The variable that gives the secret, or the command that prints it."""
    for variable in _VARIABLES:
        if os.environ.get(variable):
            return variable
    raise InputError(
        f"IMAP needs a password; set {PASSWORD} or {PASSWORD}_COMMAND, or {TOKEN}_COMMAND for OAuth"
    )


def log_in(url: ImapUrl) -> IMAPClient:
    variable = secret_variable()
    secret = _printed_by(variable, url) if variable.endswith("_COMMAND") else os.environ[variable]
    try:
        client = IMAPClient(
            url.host, url.port, ssl_context=ssl.create_default_context(), timeout=TIMEOUT_SECONDS
        )
    except ssl.SSLCertVerificationError as error:
        raise InputError(
            f"the server's certificate is not trusted ({error.verify_message.rstrip('.')}); "
            "if it is your own, set SSL_CERT_FILE to the certificate of its authority"
        ) from error
    client._imap.debug = 0  # or a program that logs at DEBUG would log the secret and the mail
    client.normalise_times = False
    try:
        if variable.startswith(TOKEN):
            client.oauth2_login(url.user, secret)
        elif client.has_capability("AUTH=PLAIN"):  # unlike LOGIN, it carries more than ASCII
            client.plain_login(url.user, secret)
        else:
            client.login(url.user, secret)
    except (LoginError, UnicodeError) as error:
        hang_up(client)
        answer = f" ({str(error).replace(secret, '...')})" if isinstance(error, LoginError) else ""
        raise LoginRefusedError(
            f"the login was refused{answer}; check the user and {variable}"
        ) from None
    return client


def hang_up(client: IMAPClient) -> None:
    with suppress(OSError):
        client.shutdown()


def _printed_by(variable: str, url: ImapUrl) -> str:
    """The first line that the user's command prints. It is told which account is meant."""
    done = subprocess.run(
        os.environ[variable],
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env={**os.environ, "SPAMNB_IMAP_USER": url.user, "SPAMNB_IMAP_HOST": url.host},
    )
    if done.returncode:
        raise InputError(f"{variable} ended with status {done.returncode}; try it by hand")
    if not (secret := os.fsdecode(done.stdout).partition("\n")[0].removesuffix("\r")):
        raise InputError(f"{variable} printed nothing; try it by hand")
    return secret
