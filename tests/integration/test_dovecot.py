"""The Dovecot recipe of 0.1.0, which runs `spamnb filter` and `train` without the daemon."""

import email
import os
import re
import smtplib
import sqlite3
import subprocess
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from spamnb import SpamFilter
from tests.dovecot import Mailbox, running
from tests.integration.manual import RELEASED, files_in
from tests.letters import letters

HAM, SPAM = letters("ham", 62), letters("spam", 62)


def follow_the_page(command, server):
    page = RELEASED.read_text().replace("/etc/dovecot", str(server.folder))
    files = files_in(page := page.replace("/usr/local/bin/spamnb", str(command)))
    assert len(files) == 6
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    server.commands = re.search(r"as root:\n\n```sh\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture(scope="module")
def server(program, installed):
    program("sievec")
    with running(program("dovecot"), prepare=partial(follow_the_page, installed)) as server:
        ours = "".join(
            f'{tool}() {{ command {tool} -c {server.config} "$@"; }}\n'
            for tool in ("doveadm", "sievec")
        )
        subprocess.run(["sh", "-ec", ours + server.commands], check=True)
        yield server


@pytest.fixture
def user(server):
    """A user whose model knows their mail."""
    user = Mailbox(server)
    user.model = user.home / ".local/share/spamnb"
    with SpamFilter(user.model) as spam_filter:
        spam_filter.partial_fit(HAM[:60] + SPAM[:60], ["ham"] * 60 + ["spam"] * 60)
    server.give(user.home)
    return user


def crlf(message):
    return message.replace(b"\n", b"\r\n")


def deliver(user, message):
    with smtplib.LMTP(str(user.server.folder / "run/lmtp"), local_hostname="test") as lmtp:
        lmtp.sendmail("sender@example.net", [user.user], crlf(message))


def verdicts(user, folder):
    headers = [email.message_from_bytes(raw) for raw, _ in user.contents(folder)]
    return [header.get("X-Spamnb-Verdict", "none").partition(";")[0] for header in headers]


def totals(user):
    with SpamFilter(user.model) as spam_filter:
        status = spam_filter.status()
    user.server.give(user.home)
    return status.spam, status.ham


def test_delivery_marks_mail_and_files_spam_without_learning(user):
    deliver(user, HAM[60])
    deliver(user, b"X-Spam-Flag: NO\n" + SPAM[60])
    assert verdicts(user, "INBOX") == ["ham"], user.server.log()
    assert verdicts(user, "Junk") == ["spam"]
    assert totals(user) == (60, 60)
    [(stored, _)] = user.contents("INBOX")
    assert re.sub(rb"X-Spam.*\n", b"", stored).endswith(crlf(HAM[60]))


def test_a_move_into_junk_trains_on_spam_and_a_move_back_corrects_it(user):
    deliver(user, HAM[60])
    user.move_last("INBOX", "Junk")
    assert totals(user) == (61, 60), user.server.log()
    user.move_last("Junk", "INBOX")
    assert totals(user) == (60, 61)
    assert (verdicts(user, "INBOX"), verdicts(user, "Junk")) == (["ham"], [])


def test_a_move_from_junk_to_trash_is_no_correction(user):
    deliver(user, HAM[60])
    user.move_last("INBOX", "Junk")
    user.move_last("Junk", "Trash")
    assert totals(user) == (61, 60)
    assert len(user.contents("Trash")) == 1


def test_a_user_without_a_model_gets_one_by_moving_mail(server):
    user = Mailbox(server)
    user.model = user.home / ".local/share/spamnb"
    user.add("INBOX", SPAM[:1])
    user.move_last("INBOX", "Junk")
    assert totals(user) == (1, 0)


def test_a_damaged_model_loses_no_mail_and_a_forged_flag_files_none(user):
    (user.model / "ledger.sqlite").write_bytes(b"not a database" * 100)
    deliver(user, b"X-Spam-Flag: YES\n" + HAM[60])
    assert (verdicts(user, "INBOX"), verdicts(user, "Junk")) == (["none"], [])
    user.move_last("INBOX", "Junk")
    assert (verdicts(user, "INBOX"), verdicts(user, "Junk")) == ([], ["none"])
    assert "is damaged" in user.server.log()


def test_a_model_that_does_not_answer_delays_mail_less_than_dovecot_allows(user):
    with closing(sqlite3.connect(user.model / "ledger.sqlite")) as holder:
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        deliver(user, b"X-Spam-Flag: YES\n" + HAM[60])
    assert (verdicts(user, "INBOX"), verdicts(user, "Junk")) == (["none"], [])
    assert "no verdict after" in user.server.log()


def test_sync_agrees_with_what_imapsieve_learnt(user, spamnb):
    deliver(user, HAM[60])
    user.move_last("INBOX", "Junk")
    environment = os.environ | user.server.environment()
    done = spamnb("sync", "--ham", user.url, "--model", user.model, env=environment)
    assert done.stdout.endswith("nothing to learn\n")
    assert totals(user) == (61, 60)
