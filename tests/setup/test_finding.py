"""From an address or a home directory to an account. Nothing here opens a connection."""

import keyring.core
import pytest

from spamnb import InputError
from spamnb.cli.setup.choosing import choose_account
from spamnb.cli.setup.dialogue import Dialogue
from spamnb.mail.sources.imap import keychain
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.setup import providers
from spamnb.setup.local_mail import find_mail
from spamnb.sync.health import Health
from tests.sync.homes import LocalHome

PREFS = """user_pref("mail.server.server1.hostname", "old.example.org");
user_pref("mail.server.server1.realhostname", "imap.example.org");
user_pref("mail.server.server1.socketType", 3);
user_pref("mail.server.server1.type", "imap");
user_pref("mail.server.server1.userName", "ann@example.org");
user_pref("mail.server.server2.hostname", "example.net");
user_pref("mail.server.server2.socketType", 2);
user_pref("mail.server.server2.type", "imap");
user_pref("mail.server.server2.userName", "ann");
user_pref("mail.server.server3.hostname", "pop.example.org");
user_pref("mail.server.server3.type", "pop3");
user_pref("mail.server.server3.userName", "ann");
"""


def chosen(source):
    return choose_account(Dialogue(takes_defaults=True), Health(()), source)


@pytest.mark.parametrize(
    ("address", "url", "wants"),
    [
        ("ann@GMail.com", "imaps://ann@GMail.com@imap.gmail.com", "app password"),
        ("ann@me.com", "imaps://ann@imap.mail.me.com", "app password"),
        ("ann@hotmail.com", "imaps://ann@hotmail.com@outlook.office365.com", "OAuth"),
        ("ann@pm.me", "imap://ann@pm.me@127.0.0.1:1143", "Bridge"),
    ],
)
def test_a_provider_s_address_gives_its_server_and_what_it_wants(address, url, wants):
    assert chosen(address) == url
    assert wants in providers.by_server(ImapUrl.parse(url)).note


@pytest.mark.parametrize("address", ["ann@gmail.com.example.org", "ann@tuta.com"])
def test_no_server_is_guessed(address):
    with pytest.raises(InputError, match="IMAP"):
        chosen(address)


def test_maildirs_and_thunderbird_s_accounts_are_found(home):
    (home / "Maildir/cur").mkdir(parents=True)
    (home / "Mail").mkdir()
    (profile := home / ".thunderbird/x1.default/Mail").mkdir(parents=True)
    (home / ".thunderbird/profiles.ini").write_text("[Profile0]\nIsRelative=1\nPath=x1.default\n")
    (profile.parent / "prefs.js").write_text(PREFS)
    LocalHome("mbox", profile / "pop.example.org")
    assert [*find_mail(home)] == [
        str(home / "Maildir"),
        "imaps://ann@example.org@imap.example.org",
        "imap://ann@example.net",
        str(profile),
    ]
    (home / "Maildir/cur").rmdir()
    assert chosen(None) == str(profile)  # unasked, it takes no server


@pytest.mark.parametrize(("priority", "is_used"), [(0.5, False), (5, True)])
def test_a_backend_that_is_not_recommended_is_no_keyring(priority, is_used, monkeypatch):
    """The one in keyrings.alt that writes plain text has the priority 0.5."""
    backend = type("Backend", (), {"priority": priority})()
    monkeypatch.setattr(keyring.core, "get_keyring", lambda: backend)
    assert keychain.is_available() == is_used
