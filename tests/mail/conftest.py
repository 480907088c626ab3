from contextlib import ExitStack

import pytest

from tests.dovecot import Mailbox, running
from tests.scripted_imap import scripted


@pytest.fixture(scope="session")
def dovecot(program):
    with running(program("dovecot"), special_use={"Old": "Archive"}) as server:
        yield server


@pytest.fixture
def new_box(program, monkeypatch):
    """A new user's mailbox: on the server given, or on one that is started with these options."""

    def make(server=None, **options):
        server = server or stack.enter_context(running(program("dovecot"), **options))
        for variable in ("TOKEN", "TOKEN_COMMAND", "PASSWORD_COMMAND", "DAILY_MB"):
            monkeypatch.delenv(f"SPAMNB_IMAP_{variable}", raising=False)
        for variable, value in server.environment().items():
            monkeypatch.setenv(variable, value)
        return Mailbox(server)

    with ExitStack() as stack:
        yield make


@pytest.fixture
def box(new_box, dovecot):
    return new_box(dovecot)


@pytest.fixture
def proxy(dovecot):
    with scripted(dovecot) as proxy:
        yield proxy
