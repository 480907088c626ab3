"""`spamnb setup`, as a hurried person uses it."""

import json
import re
import tempfile

import pytest
from click.testing import CliRunner

from spamnb import SpamFilter
from spamnb.cli.commands.setup import command
from tests.dovecot import PASSWORD, TOKEN, running
from tests.letters import letter, words
from tests.setup.people import Account, at_terminal, files_with
from tests.sync.homes import HAM, SPAM, LocalHome

FOLDERS = ("leave out", "")


@pytest.fixture
def maildir(home):
    maildir = LocalHome("Maildir", home / "Mail")
    maildir.add("Inbox", *HAM[:60], days=30, flags="S")
    maildir.add("Junk", *SPAM[:60], days=30)
    return maildir


def accounts(spamnb):
    return [each["account"] for each in json.loads(spamnb("status", "--json").stdout)["accounts"]]


def test_enter_on_everything_gives_a_filter_that_keeps_filing(maildir, spamnb):
    hostile = letter(words("spam", 60, 1), "Win \x1b[2J now", "eve@example.org", 9999)
    maildir.add("Inbox", hostile, HAM[70])
    shown = at_terminal("setup", answers=[("or a number", ""), FOLDERS, ("File these", "")])
    assert re.search(r"Trash +left out: deleted mail", shown)
    assert "  caught 15 of 15 spam\n  lost 0 of 15 good messages\n" in shown
    assert re.search(r"move 1 from the inbox to Junk:\n +eve@example.org +Win .*\[2J now", shown)
    assert "\x1b[2J" not in shown
    assert "*/10 * * * *" in shown
    assert hostile in maildir.messages("Junk")

    maildir.add("Inbox", SPAM[70])
    spamnb("sync", "--no-move")
    assert SPAM[70] in maildir.messages("Inbox")
    assert "1 filed as spam" in spamnb("sync").stdout


def test_no_is_remembered_and_nothing_moves_before_a_yes(maildir, spamnb):
    maildir.add("Inbox", SPAM[70])
    before = maildir.everything()
    stopped = at_terminal("setup", maildir.root, answers=[FOLDERS, ("File", "^C")], status=3)
    assert stopped.endswith("spamnb: stopped; run the same command to go on\n")
    assert "[Y/n]" in at_terminal("setup", maildir.root, answers=[("File", "n")])
    assert "in Junk? No." in spamnb("setup", "--yes").stdout
    spamnb("sync")
    assert maildir.everything() == before
    assert "Moved 1 to Junk" in spamnb("setup", "--yes", "--move").stdout


def test_the_test_is_on_mail_that_the_model_lacks_and_a_loss_makes_the_default_no(maildir, spamnb):
    odd = letter(words("spam", 60, 7), "Our club's raffle", "club@example.org", 9999)
    maildir.add("Inbox", odd, days=10, flags="FS")  # flagged, so the model itself calls it ham
    maildir.add("Inbox", SPAM[70])
    shown = spamnb("setup", maildir.root, "--yes").stdout
    assert re.search(r"lost 1 of 15 good messages\n +club@example.org +Our club's raffle", shown)
    assert SPAM[70] in maildir.messages("Inbox")
    assert spamnb("classify", stdin=odd).stdout.startswith(b"ham")


def test_folders_can_be_left_out_and_undo_takes_setup_back(maildir, spamnb):
    maildir.create("Work")
    answers = [("leave out", "1 2"), ("leave out", "4"), ("File new", "n")]
    assert re.search(r"4  Work +good mail", at_terminal("setup", maildir.root, answers=answers))
    assert "Work: you left it out" in spamnb("sync", "--list").stderr
    spamnb("undo", "--yes")
    assert re.search(r"0 spam, 0 ham.*: spamnb setup\n", spamnb("status").stdout, re.DOTALL)
    assert accounts(spamnb) == []


def test_an_empty_or_missing_junk_folder_is_explained(home, spamnb):
    maildir = LocalHome("Maildir", home / "Mail")
    maildir.add("Inbox", *HAM[:8], days=30, flags="S")
    shown = spamnb("setup", "--yes").stdout
    assert "Junk holds too little" in shown
    assert "The default is no, since the test had too little good mail." in shown
    spamnb("setup", "--yes", "--move")

    (maildir.root / "Junk").rename(home / "elsewhere")
    assert "cannot file spam in" in spamnb("sync", status=3).stderr
    assert "--no-move" in spamnb("status", status=1).stdout
    assert "no Junk folder is followed" in spamnb("setup", "--yes", status=3).stdout
    spamnb("setup", "--yes", "--no-move")
    spamnb("sync")
    spamnb("status")


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("", "found no mail here"),
        ("Mial", "Mial: No such file"),
        ("run", "found no mail folders"),
        ("box/Junk", "is no inbox"),
        ("ann@example.org", "spamnb setup imaps://ann@example.org@HOST"),
        ("ann:hunter2@example.org", "not an email address"),
    ],
)
def test_a_wrong_source_is_explained_and_leaves_nothing(source, complaint, home, spamnb, model):
    LocalHome("Maildir", home / "box").add("Junk", SPAM[0])
    error = spamnb("setup", source, "--yes", status=3).stderr
    assert complaint in error
    assert "hunter2" not in error
    assert not model.exists()


def test_a_mistyped_password_is_asked_again_and_only_the_keyring_gets_it(
    account, keyring, home, spamnb, monkeypatch
):
    monkeypatch.delenv("SSL_CERT_FILE")
    address = f"{account.user}@example.org"
    answers = [
        ("IMAP server of example.org", f"127.0.0.1:{account.server.port}"),
        ("user name", account.user),
        ("Password", "mistyped"),
        ("certificate file", str(account.server.certificate)),
        ("Password", PASSWORD),
        FOLDERS,
        ("File new", ""),
    ]
    shown = at_terminal("setup", address, answers=answers)
    assert "the login was refused" in shown
    assert PASSWORD not in shown
    assert (keyring(account.url), files_with(PASSWORD, home)) == (PASSWORD, [])
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "another account's")
    spamnb("sync")

    assert "Stop following" in at_terminal("setup", "--remove", answers=[("Stop", "")])
    assert accounts(spamnb) == [account.url]
    spamnb("setup", "--remove", "--yes")
    assert (keyring(account.url), accounts(spamnb)) == (None, [])
    assert not (home / "config/spamnb/logins.json").exists()


def test_three_wrong_passwords_end_it_with_nothing_saved(account, keyring, model, spamnb):
    done = spamnb("setup", account.url, stdin=f"one\ntwo\nthree\n{PASSWORD}\n", status=3)
    assert done.stderr.count("the login was refused") == 3
    assert (keyring(account.url), model.exists()) == (None, False)


def test_without_a_keyring_a_password_serves_once_and_is_never_run(account, home, spamnb):
    answers = [("A command", PASSWORD), ("A command", ""), ("this run only", PASSWORD)]
    shown = at_terminal("setup", account.url, answers=[*answers, FOLDERS, ("File new", "")])
    assert "does not start with the name of a program" in shown
    assert f"spamnb setup {account.url} --password-command" in shown
    assert files_with(PASSWORD, home) == []
    assert "IMAP needs a password" in spamnb("sync", status=3).stderr
    assert f"or save one: spamnb setup {account.url}" in spamnb("status", status=1).stdout


def test_a_pipe_of_yeses_comes_to_an_end(account, maildir, spamnb):
    assert "File new spam" in spamnb("setup", maildir.root, stdin="y\n" * 3).stdout
    assert "could not log in" in spamnb("setup", account.url, stdin="y\n" * 20, status=3).stderr


def test_setup_goes_on_if_there_is_no_room_for_the_test(maildir, home, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(home / "absent"))
    done = CliRunner().invoke(command, ["--yes"], catch_exceptions=False)
    assert "could not test the filter" in done.stderr
    assert "in Junk? No." in done.stdout


@pytest.mark.parametrize(("option", "secret"), [("password", PASSWORD), ("token", TOKEN)])
def test_a_command_is_saved_unless_it_holds_the_secret(option, secret, account, home, spamnb):
    setup = "setup", account.url, "--yes", f"--{option}-command"
    assert "holds the secret itself" in spamnb(*setup, f"echo {secret}").stderr
    assert files_with(secret, home) == []
    (home / "vault").write_text(secret)
    spamnb(*setup, "cat vault")
    spamnb("sync")
    spamnb("export", "copy.spamnb")
    assert files_with("cat vault", home) == ["logins.json"]


def test_one_server_s_password_is_not_sent_to_another(
    account, keyring, program, spamnb, monkeypatch
):
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", PASSWORD)
    spamnb("setup", account.url, "--yes")
    assert keyring(account.url) == PASSWORD
    with running(program("dovecot")) as other:
        monkeypatch.setenv("SSL_CERT_FILE", str(other.certificate))
        second = Account(other)
        assert "may be another server's" in spamnb("setup", second.url, "-y", status=3).stdout
        assert "several servers" in spamnb("sync", second.url, status=3).stderr
        assert second.user not in other.log()


def test_filing_is_chosen_for_each_account(maildir, home, spamnb, model):
    other = LocalHome("Maildir", home / "other")
    other.add("Inbox", SPAM[70])
    spamnb("setup", maildir.root, "--yes")
    spamnb("setup", other.root, "--yes", "--no-move")
    maildir.add("Inbox", SPAM[71])
    assert "1 filed" in spamnb("sync").stdout
    assert other.messages("Inbox") == [SPAM[70]]
    assert "1 filed" in spamnb("sync", "--move").stdout
    spamnb("setup", "--remove", maildir.root)
    assert accounts(spamnb) == [str(other.root)]
    with SpamFilter(model) as spam_filter:
        assert spam_filter.status().spam >= 60
