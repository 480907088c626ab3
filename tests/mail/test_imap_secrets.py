"""A secret goes only to the server that it is meant for."""

import pytest

from spamnb import InputError
from spamnb.mail.sources import check_one_host
from tests.dovecot import PASSWORD, numbered
from tests.scripted_imap import scripted

ANN, ANN_AWAY = "imaps://ann@a.example.org/INBOX", "imaps://ann@b.example.org/INBOX"
BOB, BOB_AWAY = "imaps://bob@a.example.org/INBOX", "imaps://bob@b.example.org/INBOX"
BRIDGE = "imap://ann@a.example.org:1143/INBOX"
NEW_TOKEN = "echo token-$$"


def by_host(first, second, other="exit 1"):
    return f"case $SPAMNB_IMAP_HOST in a.*) {first};; b.*) {second};; *) {other};; esac"


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Make this the password command, as a file whose text spamnb does not see."""

    def install(text):
        (tmp_path / "secret.sh").write_text(text)
        monkeypatch.setenv("SPAMNB_IMAP_PASSWORD_COMMAND", f"sh {tmp_path}/secret.sh")

    for variable in ("TOKEN", "TOKEN_COMMAND", "PASSWORD_COMMAND"):
        monkeypatch.delenv(f"SPAMNB_IMAP_{variable}", raising=False)
    return install


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ("echo hunter2", [ANN, ANN_AWAY]),
        ("echo hunter2", [ANN, BOB, "mbox", BOB_AWAY]),
        ("echo hunter2", [ANN, BRIDGE]),
        ("echo hunter2-$SPAMNB_IMAP_USER", [ANN, BOB_AWAY, ANN_AWAY]),
        ("echo hunter2-$SPAMNB_IMAP_HOST", [ANN, BRIDGE]),
        (
            by_host("echo a", "echo hunter2", "echo hunter2"),
            [ANN, ANN_AWAY, "imaps://ann@c.example.org"],
        ),
        (NEW_TOKEN, [ANN, ANN_AWAY]),
        ('echo >> "$0.runs"; echo $(($(wc -l < "$0.runs") / 3))', [ANN, ANN_AWAY]),  # renewed later
        ('[ -e "$0.ran" ] && echo renewed || echo hunter2; touch "$0.ran"', [ANN, ANN_AWAY]),
    ],
)
def test_a_command_that_does_not_choose_is_refused(script, text, sources):
    script(text)
    with pytest.raises(InputError, match=r"several servers.*chooses by \$SPAMNB_IMAP_") as raised:
        check_one_host(sources)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ("echo $SPAMNB_IMAP_HOST", [ANN, ANN_AWAY, BOB]),
        ("echo $SPAMNB_IMAP_USER", [ANN, BOB_AWAY]),
        ("echo $SPAMNB_IMAP_PORT", [ANN, BRIDGE]),
        (by_host("echo a", "echo b", "echo b"), [ANN, ANN_AWAY]),
        (by_host("echo same", "echo same"), [ANN, ANN_AWAY]),
        (by_host("echo same", "echo same", "echo other"), [ANN, ANN_AWAY]),
        (by_host(NEW_TOKEN, NEW_TOKEN), [ANN, ANN_AWAY]),
        (by_host(NEW_TOKEN, "echo b", "echo b"), [ANN, ANN_AWAY]),
        (by_host("echo a", NEW_TOKEN, NEW_TOKEN), [ANN, ANN_AWAY]),
        ("exit 1", [ANN, BOB, "imap://ann@A.example.org./Junk"]),  # one server: it is not run
    ],
)
def test_a_command_that_chooses_is_accepted(script, text, sources):
    script(text)
    check_one_host(sources)


@pytest.mark.parametrize("runs", [0, 1, 2])
def test_a_command_that_stops_working_does_not_pass_for_one_that_chooses(script, runs):
    script(f'echo >> "$0.runs"; [ $(wc -l < "$0.runs") -le {runs} ] && echo hunter2')
    with pytest.raises(InputError, match="ended with status 1 for imaps://ann@"):
        check_one_host([ANN, ANN_AWAY])


def test_a_command_is_checked_once_in_a_process(script, tmp_path):
    script('echo >> "$0.runs"; echo $SPAMNB_IMAP_HOST')
    for _ in range(5):
        check_one_host([ANN, ANN_AWAY])
    assert (tmp_path / "secret.sh.runs").read_text() == "\n" * 3


@pytest.mark.parametrize("variable", ["SPAMNB_IMAP_PASSWORD", "SPAMNB_IMAP_TOKEN"])
def test_a_plain_secret_is_for_the_users_of_one_server(script, monkeypatch, variable):
    monkeypatch.setenv(variable, "hunter2")
    check_one_host([ANN, BOB])
    with pytest.raises(InputError, match=f"set {variable}_COMMAND to"):
        check_one_host([ANN, BOB_AWAY])


def test_no_server_is_called_until_the_command_chooses(box, script, spamnb):
    box.add("INBOX", numbered(1))
    box.add("Junk", numbered(2)[1:])
    with scripted(box.server) as one, scripted(box.server) as other:
        command = ["train", "--ham", f"{one.url(box)}/INBOX", "--spam", f"{other.url(box)}/Junk"]
        script(f"echo {PASSWORD}")
        assert "several servers" in spamnb(*command, status=3).stderr
        assert one.connections == other.connections == 0
        script(f"case $SPAMNB_IMAP_PORT in {one.port}|{other.port}) echo {PASSWORD};; esac")
        assert spamnb(*command).stdout.startswith("2 new")
