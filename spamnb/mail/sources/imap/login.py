"""Connecting to an IMAP server over verified TLS, with a secret that is never stored or shown."""

import ssl
from collections.abc import Callable
from contextlib import ExitStack, suppress

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamnb import __version__
from spamnb.errors import InputError
from spamnb.mail.sources.imap import logins
from spamnb.mail.sources.imap.errors import CertificateError, LoginRefusedError
from spamnb.mail.sources.imap.replies import ReplyMonitor, is_throttling, throttled
from spamnb.mail.sources.imap.secrets import TOKEN, Secret, secret_for
from spamnb.mail.sources.imap.url import ImapUrl

TIMEOUT_SECONDS = 60


def log_in(url: ImapUrl, on_download: Callable[[int], None]) -> tuple[IMAPClient, ReplyMonitor]:
    secret, context = secret_for(url), ssl.create_default_context()
    if (login := logins.find(url)) and login.certificate:
        with suppress(OSError):  # if the file was needed, the server is then not trusted
            context.load_verify_locations(login.certificate)
    with ExitStack() as on_failure:
        try:
            client = _connect(url, context)
            on_failure.callback(disconnect, client)
            monitor = ReplyMonitor(client, secret.value, on_download)
            if url.starttls:
                _start_tls(client, context, monitor)
        except ssl.SSLCertVerificationError as error:
            raise CertificateError(
                f"the server's certificate is not trusted ({error.verify_message.rstrip('.')}); "
                "if it is your own, set SSL_CERT_FILE to it, or to that of its authority"
            ) from error
        if client._imap.state == "NONAUTH":  # and not greeted with PREAUTH
            _authenticate(client, url.user, secret, monitor)
        _identify(client, monitor)
        on_failure.pop_all()
    return client, monitor


def disconnect(client: IMAPClient) -> None:
    with suppress(OSError):
        client.shutdown()


def _connect(url: ImapUrl, context: ssl.SSLContext) -> IMAPClient:
    try:
        client = IMAPClient(
            url.host, url.port, ssl=not url.starttls, ssl_context=context, timeout=TIMEOUT_SECONDS
        )
    except ssl.SSLError as error:
        if error.reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            raise InputError(
                "this port does not start with TLS; for STARTTLS, write imap://"
            ) from error
        raise
    except TimeoutError as error:
        hint = ", and write imaps:// if the port starts with TLS" if url.starttls else ""
        raise InputError(
            f"the connection failed (timed out); check the host, port and network{hint}"
        ) from error
    except IMAPClientError as error:
        reply = error.args[0]  # the reply to connecting or CAPABILITY; bytes in some Pythons
        reply = reply.decode(errors="replace") if isinstance(reply, bytes) else str(reply)
        if "* BYE" in reply or is_throttling(reply):
            raise throttled(reply.split("* BYE ")[-1]) from error
        if isinstance(error, IMAPClientAbortError):
            raise
        raise InputError(f"the server answered: {reply}; check the host and port") from error
    client._imap.debug = 0  # or a program that logs at DEBUG would log the secret and the mail
    client.normalise_times = False
    return client


def _start_tls(client: IMAPClient, context: ssl.SSLContext, monitor: ReplyMonitor) -> None:
    """Upgrade or fail (RFC 9051, 6.2.1 and 7.1.4)."""
    if client._imap.state != "NONAUTH":
        fault = "greets with PREAUTH, which rules out STARTTLS"
    elif not client.has_capability("STARTTLS"):
        fault = "does not offer STARTTLS"
    else:
        try:
            client.starttls(context)
        except IMAPClientError as error:
            if monitor.throttled:
                raise monitor.throttled from error
            if not monitor.refusal:
                raise
            fault = f"refused STARTTLS ({monitor.refusal})"
        else:
            client._imap.untagged_responses.clear()  # sent before TLS, so not trusted
            return
    raise InputError(f"the server {fault}, and IMAP is used only over TLS; try imaps://")


def _authenticate(client: IMAPClient, user: str, secret: Secret, monitor: ReplyMonitor) -> None:
    try:
        if secret.is_token:
            client.oauth2_login(user, secret.value)
        elif client.has_capability("AUTH=PLAIN"):  # unlike LOGIN, it carries more than ASCII
            client.plain_login(user, secret.value)
        elif client.has_capability("LOGINDISABLED"):
            raise LoginRefusedError(f"the server takes no password; for OAuth, set {TOKEN}_COMMAND")
        else:
            client.login(user, secret.value)
    except UnicodeError:
        raise LoginRefusedError(
            f"the login has characters that cannot be sent; {secret.remedy}"
        ) from None
    except (IMAPClientError, OSError):
        if monitor.throttled:
            raise monitor.throttled from None
        if answer := monitor.refusal or (monitor.bye.startswith("[AUTH") and monitor.bye):
            raise LoginRefusedError(f"the login was refused ({answer}); {secret.remedy}") from None
        # No immediate retry, since some servers drop the connection on a wrong password.
        raise InputError(
            f"the connection was lost at the login ({monitor.bye or 'no answer'}); try again"
        ) from None


def _identify(client: IMAPClient, monitor: ReplyMonitor) -> None:
    """163.com opens no folder for a client that has not sent ID (RFC 2971) after its login."""
    try:
        if client.has_capability("ID"):
            client.id_({"name": "spamnb", "version": __version__})
    except IMAPClientError as error:
        if monitor.throttled:
            raise monitor.throttled from error
        if isinstance(error, IMAPClientAbortError):
            raise
