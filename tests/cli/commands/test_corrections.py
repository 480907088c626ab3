"""allow, block, history and undo, and how other commands show messages and ask first."""

import json
import os
import pty
import re
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

from spamnb import SpamFilter
from spamnb.filter import Origin
from spamnb.filter.training import TRANSACTION_MESSAGES
from spamnb.filter.transfer import export_model
from tests.letters import letter, letters, mbox, words
from tests.models import LABELS, MAIL, labels_in, train
from tests.sync.homes import LocalHome

SPAM = letter(words("spam", 60, 902), "Prize", "Desk <win@lotto.example>", 7)
HOSTILE = letter(
    words("spam", 60, 903) + " \x1b[2Jwinner" * 5,
    "=?utf-8?q?=1B]0;x=07=0Aforged_line_=E2=80=AE=C2=9B<b>?=",
    "=?utf-8?q?=1B[31mA=0D?= <a\x1b@example.org>",
    "\x1b[1m",
)


@pytest.fixture
def terminal(tmp_path):
    """Run a command on a terminal, with an answer typed ahead. Return its status and output."""

    def run(*arguments, answer=""):
        ours, theirs = pty.openpty()
        command = [sys.executable, "-m", "spamnb", *map(str, arguments)]
        with subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=tmp_path
        ) as process:
            os.close(theirs)
            os.write(ours, f"{answer}\n".encode())
            shown = b""
            with suppress(OSError):
                while more := os.read(ours, 65536):
                    shown += more
        os.close(ours)
        return process.returncode, shown.decode()

    return run


def test_rules_are_added_listed_and_removed(spamnb, model):
    assert spamnb("allow").stdout == ""
    assert not model.exists()
    assert spamnb("block", "Lotto.example", "b@example.org").stdout == "2 blocked\n"
    done = spamnb("allow", "b@example.org", "gmail.com")
    assert "anyone can have an address at gmail.com" in done.stderr
    assert spamnb("block").stdout == "lotto.example\n"
    assert "is not on the list" in spamnb("allow", "--remove", "lotto.example", status=3).stderr
    assert spamnb("allow", "--remove", "gmail.com").stdout == "1 removed\n"
    assert "cannot read typo.csv" in spamnb("allow", "typo.csv", status=3).stderr


def test_an_address_book_allows_whole_addresses_of_other_people(spamnb, model, tmp_path):
    train(model)
    cells = ["ann@example.org", "@example.net", "old@shop.example", "you@example.com"]
    (tmp_path / "Contacts.CSV").write_text("Name,Email\n" + "".join(f"A,{c}\n" for c in cells))
    with SpamFilter(model) as spam_filter:
        spam_filter.rules.block("old@shop.example")
        done = spamnb("allow", "Contacts.CSV")
        assert spam_filter.rules.list("allow") == [("allow", "ann@example.org")]
    assert (done.stdout, done.stderr.count("left out")) == ("1 allowed\n", 3)


def test_an_entry_is_listed_explained_corrected_and_undone(spamnb, model, tmp_path):
    train(model)
    home = LocalHome("Maildir", tmp_path / "mail")
    home.add("Inbox", SPAM)
    spamnb("sync", "--ham", home.source("Inbox"), "--spam", home.source("Junk"), "--move")
    heading, subject, reason, message_id = spamnb("history", "lotto").stdout.splitlines()
    assert heading.split()[:1] + heading.split()[3:] == ["1", "spam", "Desk", "<win@lotto.example>"]
    assert (subject.strip(), message_id.strip()) == ("Prize", "<7@example.org>")
    assert reason.endswith("; filed in Junk")
    assert "Towards spam" in spamnb("history", "--explain", 1).stdout

    assert "has no entry 9" in spamnb("history", "--ham", 1, "--ham", 9, status=3).stderr
    assert "learnt as ham, and moved to" in spamnb("history", "--ham", 1).stdout
    assert home.messages("Inbox") == [SPAM]
    assert json.loads(spamnb("history", "--json", "--since", "7d").stdout)["label"] == "ham"
    assert "history --ham 1 (1 label, 1 move)" in spamnb("undo", "--list").stdout
    assert spamnb("undo").stdout == "undid history --ham 1 (1 label, 1 move)\n"
    assert home.messages("Junk") == [SPAM]
    spamnb("history", "--clear")
    assert spamnb("history").stdout == ""


def test_filter_keeps_history_when_asked_and_never_waits_long_for_it(spamnb, model):
    marked = spamnb("filter", stdin=SPAM).stdout
    spamnb("settings", "--history", "all")
    with SpamFilter(model) as spam_filter:
        assert spam_filter.history.search() == []
        for _ in range(5):  # on a busy machine it may give up on an entry
            if not spamnb("filter", stdin=SPAM).stderr:
                break
        assert spam_filter.history.search()[0].command == "filter"
    with closing(sqlite3.connect(model / "history.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        started = time.monotonic()
        done = spamnb("filter", stdin=SPAM)
        assert time.monotonic() - started < 15
    assert (done.stdout, b"missing from the history" in done.stderr) == (marked, True)


def test_a_password_never_reaches_the_list_of_runs(spamnb, model):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"imaps://ann:secret@127.0.0.1:{closed.getsockname()[1]}/INBOX"
        spamnb("train", "--spam", "-", "--ham", url, stdin=SPAM, status=3)
    assert not model.exists()


def test_mail_text_in_listings_stays_text(spamnb, terminal, model, tmp_path):
    train(model)
    (tmp_path / "hostile.eml").write_bytes(HOSTILE)
    with SpamFilter(model) as spam_filter:
        spam_filter.history.record([HOSTILE], folder="a", spam_filed_to="\x1b[5m")
    outputs = [
        terminal("classify", "hostile.eml")[1],
        terminal("history", "--ham", 1)[1],
        # Not on a terminal, where the verdict's own colour has escapes.
        spamnb("explain", "hostile.eml").stdout,
        spamnb("history").stdout,
    ]
    for shown in outputs:
        assert re.sub(r"\t|\r?\n", "", shown).isprintable()
        assert r"\x1b[31mA <a\x1b@example.org>" in shown
        assert r"\x1b]0;x\x07 forged line \u202e\x9b<b>" in shown
    assert "<b>" not in spamnb("history", "--json").stdout
    assert spamnb("classify", "hostile.eml").stdout.count("\n") == 1


def test_a_script_is_told_how_to_undo_a_large_relabelling(spamnb, model, tmp_path):
    train(model)
    before = labels_in(model)
    (tmp_path / "inbox").write_bytes(mbox(MAIL[:20]))
    assert "`spamnb undo 1` takes it back" in spamnb("train", "--spam", "inbox").stderr
    assert spamnb("undo").stdout == "undid train --spam inbox (20 labels)\n"
    assert labels_in(model) == before
    assert spamnb("train", "--spam", "-", stdin=MAIL[0]).stderr == b""


def test_a_terminal_asks_first(terminal, model, tmp_path):
    train(model)
    before = labels_in(model)
    # The question comes after a first transaction has been stored.
    (tmp_path / "inbox").write_bytes(mbox(letters("ham", TRANSACTION_MESSAGES, 100) + MAIL[:20]))
    status, shown = terminal("train", "--spam", "inbox", answer="n")
    assert "would reverse 20 or more" in shown
    assert (status, labels_in(model)) == (3, before)

    (tmp_path / "inbox").write_bytes(mbox(MAIL[:20]))
    assert "Go on?" not in terminal("train", "--spam", "inbox", "--yes")[1]
    assert terminal("undo", answer="n")[0] == 3
    assert labels_in(model) != before
    assert terminal("undo", answer="y")[0] == 0
    assert labels_in(model) == before


def test_import_and_sync_ask_too(terminal, model, tmp_path):
    home = LocalHome("Maildir", tmp_path / "mail")
    home.add("Inbox", *MAIL[:20], days=30, flags="S")
    with SpamFilter(model) as spam_filter:
        spam_filter.learn_from(Origin.FOLDER, MAIL, LABELS)
    assert terminal("sync", "--ham", home.source("Inbox"))[0] == 0
    before = labels_in(model)
    train(tmp_path / "other", MAIL, LABELS[::-1])
    with (tmp_path / "export").open("wb") as file:
        export_model(tmp_path / "other", file)
    for command in (["import", "export"], ["sync", "--spam", home.source("Inbox")]):
        status, shown = terminal(*command, answer="n")
        assert (status, "Go on?" in shown, labels_in(model)) == (3, True, before)


def test_undo_takes_back_a_rule_and_not_the_training_before_it(spamnb, tmp_path):
    (tmp_path / "spam.eml").write_bytes(SPAM)
    spamnb("train", "--spam", "spam.eml")
    spamnb("allow", "shop.example")
    spamnb("block", "shop.example")
    assert spamnb("undo").stdout == "undid block shop.example (1 rule)\n"
    assert spamnb("allow").stdout == "shop.example\n"


def test_a_rule_that_is_likely_a_mistake_gets_a_warning(spamnb, model):
    train(model)
    with SpamFilter(model) as spam_filter:
        spam_filter.learn(letter(words("ham", 60, 904), "Agenda", "bo@hr.work.example"), "ham")
    assert "good mail: bo@hr.work.example;" in spamnb("block", "work.example").stderr
    assert spamnb("block", "lotto.example").stderr == ""
    assert "your own address" in spamnb("allow", "you@example.com").stderr
    assert "does not read" in spamnb("block", "prize.eml", status=3).stderr
