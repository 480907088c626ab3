import shutil

import pytest

from spamnb import SpamFilter
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.syncer import PlanChanges, Syncer
from tests.dovecot import running
from tests.sync.homes import HAM, SPAM, ImapHome, LocalHome


@pytest.fixture(scope="session")
def dovecot(program):
    """Its Junk and Sent have names that only their special-use flags give away."""
    with running(program("dovecot"), junk=ImapHome.JUNK) as server:
        yield server


@pytest.fixture
def imap(dovecot, monkeypatch):
    for variable in ("TOKEN", "TOKEN_COMMAND", "PASSWORD_COMMAND"):
        monkeypatch.delenv(f"SPAMNB_IMAP_{variable}", raising=False)
    for variable, value in dovecot.environment().items():
        monkeypatch.setenv(variable, value)
    return ImapHome(dovecot)


@pytest.fixture
def maildir(tmp_path):
    return LocalHome("Maildir", tmp_path / "mail")


@pytest.fixture(params=["Maildir", "MH", "mbox", "IMAP"])
def home(request, tmp_path):
    if request.param == "IMAP":
        return request.getfixturevalue("imap")
    return LocalHome(request.param, tmp_path / "mail")


@pytest.fixture(params=["maildir", "imap"])
def live(request):
    """A home that keeps flags and keywords, and in which mail can be filed."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def trained_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    with SpamFilter(folder) as spam_filter:
        spam_filter.partial_fit(HAM[-60:] + SPAM[-60:], ["ham"] * 60 + ["spam"] * 60)
    return folder


@pytest.fixture
def trained(trained_model, model):
    shutil.copytree(trained_model, model)


@pytest.fixture
def spam_filter(model):
    with SpamFilter(model) as spam_filter:
        yield spam_filter


@pytest.fixture
def sync(model):
    """One run, as a new process would make it. Given a home, it names its Inbox and Junk."""

    def run(home=None, *, move=False, wait=None, drop=(), accounts=(), **named):
        if home:
            named |= {"ham": [home.source("Inbox")], "spam": [home.source("Junk")]}
        with SpamFilter(model) as spam_filter, Mailboxes() as mailboxes:
            return Syncer(spam_filter, mailboxes).run(
                PlanChanges(named, drop, wait, accounts), move
            )

    return run
