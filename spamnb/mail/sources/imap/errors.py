"""The IMAP errors that a caller acts on. Importing them does not import the IMAP library."""

from spamnb.errors import InputError

BACKOFF_SECONDS = 15 * 60  # where the server suggests none


class LoginRefusedError(InputError):
    """The server refused the user or the secret. More tries might get the account locked."""


class NoSecretError(InputError):
    """The password or token could not be obtained, so nothing was sent."""


class CertificateError(InputError):
    """The server's certificate is not trusted, so nothing was sent."""


class ThrottledError(InputError):
    """The server is limiting the account or is briefly out of service. Wait for `seconds`."""

    def __init__(self, message: str, seconds: float = BACKOFF_SECONDS) -> None:
        super().__init__(message)
        self.seconds = seconds


class BudgetError(InputError):
    """Fetching more would take the account over its download budget."""
