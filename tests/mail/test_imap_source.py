"""An IMAP folder as a source of any command, against a real Dovecot."""

import os
import time

import pytest

from spamnb import InputError
from spamnb.mail.sources import check_source, read_source
from spamnb.mail.sources.imap import account as imap
from spamnb.mail.sources.imap.errors import BudgetError
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.mail.sources.messages import EmptySourceError, Unreadable
from tests.dovecot import PASSWORD, TOKEN, numbered

MAIL = numbered(40)


def read(source):
    return [found.raw for found in read_source(source)]


def expunge(box, uid):
    with box.server.client(box.user) as client:
        client.select_folder("INBOX")
        client.delete_messages([uid])
        client.uid_expunge([uid])


def test_every_command_reads_imap_and_changes_no_flag(box, spamnb):
    box.add("INBOX", MAIL[:2])
    box.add("Junk", MAIL[2:4])
    before, inbox = (box.contents("INBOX"), box.contents("Junk")), f"{box.url}/INBOX"
    done = spamnb("train", "--ham", inbox, "--spam", f"{box.url}/Junk")
    assert done.stdout.startswith("4 new")
    lines = [line.split("\t") for line in spamnb("classify", inbox).stdout.splitlines()]
    assert [line[::2] for line in lines] == [["ham", f"{inbox}/;UID={uid}"] for uid in (1, 2)]
    spamnb("classify", "--exit-code", lines[0][2], status=1)
    assert "several messages" in spamnb("classify", "--exit-code", inbox, status=3).stderr
    assert spamnb("forget", lines[1][2]).stdout.startswith("1 forgotten, 0 not")
    assert (box.contents("INBOX"), box.contents("Junk")) == before


def test_deleted_mail_is_passed_over_and_oversized_mail_is_named(box, monkeypatch):
    box.add("INBOX", [*MAIL[:2], *numbered(1, size=2000)])
    box.flag("INBOX", [1], add=["\\Deleted"])
    monkeypatch.setattr(imap, "MAX_MESSAGE_BYTES", 1000)
    items = read_source(f"{box.url}/INBOX")
    assert [(item.origin[-1], isinstance(item, Unreadable)) for item in items] == [
        ("2", False),
        ("3", True),
    ]


def test_a_large_folder_is_read_in_pieces(box, monkeypatch):
    box.add("INBOX", MAIL[:11])
    for name, value in (("_SEARCH_BATCH_SIZE", 5), ("BATCH_SIZE", 4), ("_BATCH_BYTES", 100)):
        monkeypatch.setattr(imap, name, value)
    assert read(f"{box.url}/INBOX") == MAIL[:11]


def test_mail_expunged_during_a_fetch_is_left_out_and_is_no_error(box, monkeypatch):
    box.add("INBOX", MAIL[:3])
    monkeypatch.setattr(imap, "_BATCH_BYTES", 1)
    items = read_source(f"{box.url}/INBOX")
    next(items)
    expunge(box, 2)
    assert [item.origin[-1] for item in items] == ["3"]


def test_an_expunge_between_the_pieces_of_a_search_hides_no_other_message(box, monkeypatch):
    box.add("INBOX", MAIL[:6])
    search, doomed = imap.Account.run_in, [1]

    def meddled(account, *arguments):
        answer = search(account, *arguments)
        if doomed:
            expunge(box, doomed.pop())
            account._client.noop()
        return answer

    monkeypatch.setattr(imap, "_SEARCH_BATCH_SIZE", 3)
    monkeypatch.setattr(imap.Account, "run_in", meddled)
    assert read(f"{box.url}/INBOX") == MAIL[1:6]


@pytest.mark.parametrize("damaged", [MAIL[2:3], MAIL[2:22]], ids=["one", "many"])
def test_messages_that_the_server_refuses_hold_up_no_other(new_box, damaged):
    box = new_box(settings="imap_fetch_failure = no-after")
    box.add("INBOX", MAIL)
    for file in box.maildir.glob("[cn]??/*"):
        if file.read_bytes().replace(b"\n", b"\r\n") in damaged:
            file.chmod(0)
    items = read_source(f"{box.url}/INBOX")
    assert [isinstance(item, Unreadable) for item in items] == [raw in damaged for raw in MAIL]


def test_missing_and_empty_folders_are_told_apart(box):
    with pytest.raises(InputError, match=r"/Nowhere: the server answered: .*doesn't exist"):
        check_source(f"{box.url}/Nowhere")
    with pytest.raises(EmptySourceError):
        read(f"{box.url}/Junk")
    with pytest.raises(InputError, match="names no folder"):
        read(box.url)


def test_an_unknown_certificate_or_another_host_s_is_refused(box, monkeypatch):
    with pytest.raises(InputError, match=r"not trusted \(Hostname mismatch"):
        check_source(f"{box.url}/INBOX".replace("127.0.0.1", "localhost"))
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(InputError, match=r"not trusted \(self.signed"):
        check_source(f"{box.url}/INBOX")


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("PASSWORD_COMMAND", f'[ "$SPAMNB_IMAP_HOST" = 127.0.0.1 ] && echo {PASSWORD}; echo more'),
        ("TOKEN", TOKEN),
        ("TOKEN_COMMAND", f"echo {TOKEN}"),
    ],
)
def test_a_secret_comes_from_a_command_or_is_an_oauth_token(box, monkeypatch, variable, value):
    box.add("INBOX", MAIL[:1])
    monkeypatch.delenv("SPAMNB_IMAP_PASSWORD")
    monkeypatch.setenv(f"SPAMNB_IMAP_{variable}", value)
    assert read(f"{box.url}/INBOX") == MAIL[:1]


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("PASSWORD", "hunter2", "login was refused"),
        ("TOKEN", "hunter2", "login was refused"),
        ("PASSWORD_COMMAND", "echo hunter2; exit 4", "ended with status 4"),
        ("PASSWORD_COMMAND", "true hunter2", "printed nothing"),
        ("PASSWORD", "", "needs a password"),
    ],
)
def test_a_failed_login_names_the_cause_and_not_the_secret(
    box, spamnb, monkeypatch, variable, value, complaint
):
    monkeypatch.setenv(f"SPAMNB_IMAP_{variable}", value)
    done = spamnb("classify", f"{box.url}/INBOX", status=3)
    assert complaint in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize(
    "url",
    [
        "imaps://ann:hunter2@127.0.0.1/INBOX",
        "imaps://ann:hunter2/x@127.0.0.1/INBOX",
        "imap://ann:hunter2@127.0.0.1/INBOX",
        "imaps://hunter2@127.0.0.1:99999/INBOX",
        "imaps://hunter2@127.0.0.1/INBOX%0D%0Ax",
        "imaps://hunter2@127.0.0.1/INBOX;UIDVALIDITY=5/;UID=7",
        "imaps://hunter2;AUTH=*@127.0.0.1/INBOX",
        "imaps://hunter2@127..0.1/INBOX",
    ],
)
def test_a_faulty_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match=r"imaps://USER@HOST|password in a URL") as raised:
        check_source(url)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("starttls", [False, True])
@pytest.mark.parametrize("port", [143, 993, 1993])
@pytest.mark.parametrize(
    "folder", ["[Gmail]/Spam", "Später", "100% #1?", 'a "b"', "x/;UID=3", "and/", "no\xa0break"]
)
def test_a_url_reads_back_as_it_was_written(folder, port, starttls):
    for uid in (7, None):
        url = ImapUrl("ann+x@example.org", "::1", port, folder, uid, starttls)
        assert ImapUrl.parse(str(url)) == url


def test_gmail_is_not_read_past_the_day_s_budget_by_any_number_of_commands(
    new_box, spamnb, monkeypatch, tmp_path
):
    box = new_box(capabilities="IMAP4rev1 X-GM-EXT-1")
    box.add("INBOX", numbered(4, size=100_000))
    inbox = f"{box.url}/INBOX"
    monkeypatch.setattr("spamnb.mail.sources.imap.budget.DAILY_BUDGET", 10**6)
    assert len(read(inbox)) == len(read(inbox)) == 4
    with pytest.raises(BudgetError, match=r"use `spamnb sync`.* or set SPAMNB_IMAP_DAILY_MB"):
        next(read_source(inbox))
    assert len(read(f"{inbox}/;UID=1")) == 1

    monkeypatch.setenv("SPAMNB_IMAP_DAILY_MB", "1")
    box.add("Junk", MAIL[:1])
    done = spamnb("train", "--spam", f"{box.url}/Junk", "--ham", inbox, status=3)
    assert (done.stdout, "download budget" in done.stderr) == ("", True)

    for log in (tmp_path / "state").glob("spamnb/*/*/*"):
        os.utime(log, (0, time.time() - 25 * 3600))
    assert len(read(inbox)) == 4


def test_other_servers_have_a_budget_only_if_one_is_set(box, monkeypatch):
    box.add("INBOX", MAIL[:1])
    monkeypatch.setattr("spamnb.mail.sources.imap.budget.DAILY_BUDGET", 0)
    assert read(f"{box.url}/INBOX") == MAIL[:1]
    for value, complaint in (("0", "download budget"), ("2GB", "takes a number")):
        monkeypatch.setenv("SPAMNB_IMAP_DAILY_MB", value)
        with pytest.raises(InputError, match=complaint):
            read(f"{box.url}/INBOX")
