"""STARTTLS, ID and refused logins."""

import socket
import subprocess

import pytest

from spamnb import InputError
from spamnb.mail.sources import check_source, read_source
from spamnb.mail.sources.imap import login as imap_login
from spamnb.mail.sources.imap.account import Account
from spamnb.mail.sources.imap.errors import LoginRefusedError
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.mail.sources.messages import RawMessage
from tests.dovecot import LOOPBACK, numbered
from tests.scripted_imap import scripted

# As Proton Mail Bridge makes its own (internal/certs/tls.go).
BRIDGE_CERTIFICATE = """req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem
-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1
-addext keyUsage=critical,keyEncipherment,digitalSignature,keyCertSign
-addext extendedKeyUsage=serverAuth,clientAuth"""


def test_starttls_is_on_port_143_by_default():
    assert ImapUrl.parse("IMAP://ann@example.org") == ImapUrl(
        "ann", "example.org", 143, starttls=True
    )


def test_starttls_upgrades_before_the_login(box):
    box.add("INBOX", numbered(1))
    inbox = f"{box.starttls_url}/INBOX"
    assert list(read_source(inbox)) == [RawMessage(f"{inbox}/;UID=1", *numbered(1))]
    logins = [line for line in box.server.log().splitlines() if f"Login: user=<{box.user}>" in line]
    assert [", TLS," in line for line in logins] == [True, True]


def test_starttls_checks_the_host_name(box):
    with pytest.raises(InputError, match=r"not trusted \(Hostname mismatch"):
        check_source(f"{box.starttls_url}/INBOX".replace("127.0.0.1", "localhost"))


def test_a_bridge_s_own_certificate_is_trusted_only_once_it_is_named(new_box, spamnb, monkeypatch):
    def prepare(server):
        command = ["openssl", *BRIDGE_CERTIFICATE.split()]
        subprocess.run(command, cwd=server.folder, check=True, capture_output=True)

    box = new_box(prepare=prepare)
    box.add("INBOX", numbered(1))
    inbox = f"{box.starttls_url}/INBOX"
    assert spamnb("train", "--ham", inbox).stdout.startswith("1 new")
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "set SSL_CERT_FILE" in spamnb("train", "--ham", inbox, status=3).stderr


@pytest.mark.parametrize(
    ("tls", "greeting", "refusal", "complaint"),
    [
        (None, None, None, "does not offer STARTTLS"),
        ("starttls", "* PREAUTH Come in", None, "PREAUTH"),
        ("starttls", None, "NO Not here", r"refused STARTTLS \(Not here\)"),
        ("starttls", None, "BAD What?", "refused STARTTLS"),
    ],
)
def test_without_tls_nothing_is_sent(box, tls, greeting, refusal, complaint):
    with scripted(box.server, tls) as proxy:
        proxy.greeting = greeting or proxy.greeting
        if refusal:
            proxy.answer("STARTTLS", refusal)
        with pytest.raises(InputError, match=complaint):
            check_source(f"{proxy.url(box)}/INBOX")
    assert set(proxy.cleartext.split()[1::2]) <= {b"CAPABILITY", b"STARTTLS"}
    assert proxy.connections == 1


def test_what_was_said_before_tls_is_not_believed(box):
    with scripted(box.server, "starttls") as proxy:
        proxy.greeting = '* OK Hello\r\n* LIST (\\Junk) "/" Planted'
        with Account(ImapUrl.parse(proxy.url(box))) as account:
            assert "Planted" not in [each.url.folder for each in account.folders()]
    assert proxy.cleartext.split()[1::2] == [b"CAPABILITY", b"STARTTLS"]


def test_the_wrong_scheme_for_a_port_names_the_right_one(box, monkeypatch):
    with pytest.raises(InputError, match="write imap://"):
        check_source(f"{box.starttls_url}/INBOX".replace("imap:", "imaps:"))
    monkeypatch.setattr(imap_login, "TIMEOUT_SECONDS", 0.2)
    with pytest.raises(InputError, match="write imaps://"):
        check_source(f"{box.url}/INBOX".replace("imaps:", "imap:"))


def test_a_silent_server_is_an_error(box, monkeypatch):
    monkeypatch.setattr(imap_login, "TIMEOUT_SECONDS", 0.2)
    with socket.create_server(LOOPBACK) as silent, pytest.raises(InputError, match="timed out"):
        check_source(f"imaps://ann@127.0.0.1:{silent.getsockname()[1]}/INBOX")


def test_id_is_sent_between_the_login_and_the_first_folder(box, proxy):
    proxy.answer("EXAMINE", "NO EXAMINE Unsafe Login.", when=lambda: not proxy.count("ID"))
    check_source(f"{proxy.url(box)}/INBOX")
    assert [command.split()[0] for command in proxy.commands[-3:]] == [
        "AUTHENTICATE",
        "ID",
        "EXAMINE",
    ]


def test_a_refused_id_does_no_harm(box, proxy):
    proxy.answer("ID", "BAD Parse error")
    check_source(f"{proxy.url(box)}/INBOX")
    assert proxy.count("ID") == 1


def test_id_is_not_sent_to_a_server_without_it(box, proxy):
    proxy.rewrite(rb" ID ", b" ")
    check_source(f"{proxy.url(box)}/INBOX")
    assert proxy.count("ID") == 0


def test_a_refused_password_is_sent_once(box, proxy, monkeypatch):
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "wrong")
    with Account(ImapUrl.parse(proxy.url(box))) as account:
        for _ in range(3):
            with pytest.raises(LoginRefusedError, match="AUTHENTICATIONFAILED"):
                account.folders()
    assert proxy.connections == 1


@pytest.mark.parametrize("reply", ["BAD LOGIN hunter2?", "NO [LIMIT] hunter2", "* BYE hunter2"])
def test_a_password_that_the_server_repeats_is_not_shown(box, proxy, monkeypatch, reply):
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "hunter2")
    proxy.rewrite(rb" AUTH=PLAIN", b"")
    proxy.answer("LOGIN", reply)
    with pytest.raises(InputError, match=r"\.\.\.") as raised:
        check_source(f"{proxy.url(box)}/INBOX")
    assert "hunter2" not in str(raised.value)


def test_no_password_goes_to_a_server_that_takes_none(box, proxy):
    proxy.rewrite(rb"AUTH=PLAIN", b"LOGINDISABLED")
    with pytest.raises(LoginRefusedError, match="SPAMNB_IMAP_TOKEN_COMMAND"):
        check_source(f"{proxy.url(box)}/INBOX")
    assert proxy.commands == ["CAPABILITY"]
