"""A person with two hosted accounts, from the first command to a crash, against real Dovecot."""

import json
import signal
import subprocess
import sys

from tests.dovecot import PASSWORD, running
from tests.letters import letter, mbox
from tests.setup.people import Account, at_terminal, files_with
from tests.written import FOLDER, written

WORK_PASSWORD, NEW_PASSWORD = "staple-battery", "changed-on-monday"
RECEIPT = (FOLDER.parent / "samples/receipt.eml").read_bytes()

# `spamnb sync`, killed as soon as the server has answered the IMAP command that is named.
KILLED_SYNC = """import os, signal, sys
from imapclient import IMAPClient
from spamnb.cli import main
command = getattr(IMAPClient, name := sys.argv.pop())
setattr(IMAPClient, name, lambda *a: (command(*a), os.kill(os.getpid(), signal.SIGKILL)))
main()"""


def test_the_whole_story(program, keyring, home, spamnb, monkeypatch):
    def status():
        return json.loads(spamnb("status", "--json").stdout)

    def set_up(account, password):
        answers = [("Password", password), ("certificate file", str(account.server.certificate))]
        answers += [("leave out", ""), ("in Junk", "")]
        return at_terminal("setup", account.url, answers=answers)

    ham, spam = written("ham-mixed"), written("spam-offers")
    dovecot = program("dovecot")
    with running(dovecot) as one, running(dovecot, capabilities="IMAP4rev1 UIDPLUS") as other:
        monkeypatch.setenv("SSL_CERT_FILE", str(home / "other-authorities.pem"))
        other.change_password(WORK_PASSWORD)
        private, work = Account(one).fill(ham[:80], spam[:80]), Account(other)
        work.fill(ham[80:130], spam[80:120])

        # Each account is set up with its own password, and nothing in the environment.
        for account, password in ((private, PASSWORD), (work, WORK_PASSWORD)):
            assert "lost 0 of" in set_up(account, password)
        verdicts = spamnb("classify", "-", stdin=mbox(spam[120:])).stdout.splitlines()
        new_spam = (raw for raw, line in zip(spam[120:], verdicts, strict=True) if b"spam" in line)

        # New spam is filed in both, and a receipt stays.
        first, second = next(new_spam), next(new_spam)
        private.add("INBOX", [RECEIPT, first])
        work.add("INBOX", [second])
        assert "2 filed as spam" in spamnb("sync").stdout
        assert (private.count(first), work.count(second)) == ((0, 1), (0, 1))
        assert private.count(RECEIPT) == (1, 0)

        # A rescue is learnt, and the message is not filed again.
        private.move_last("Junk", "INBOX")
        assert "1 corrected" in spamnb("sync").stdout
        assert spamnb("classify", stdin=first).stdout.startswith(b"ham")
        assert private.count(first) == (1, 0)

        # A blocked sender's harmless mail is filed, and the history says why.
        pest = letter("Shall we meet at one, as agreed?", "Lunch", "pest@example.net")
        spamnb("block", "example.net")
        work.add("INBOX", [pest])
        spamnb("sync")
        assert work.count(pest) == (0, 1)
        assert "block" in spamnb("history", "pest@example.net").stdout.lower()

        # The inbox is trained as spam by mistake, and that is undone.
        before = status()
        assert "undo" in str(spamnb("train", "--spam", f"{private.url}/INBOX", "--yes"))
        assert status()["spam"] > before["spam"] + 70
        spamnb("undo", "--yes")
        after = status()
        assert (after["spam"], after["ham"]) == (before["spam"], before["ham"])
        assert (after["month"]["filed"], after["month"]["rescued"]) == (3, 1)

        # One password changes. Status says so, the other account goes on, and setup mends it.
        other.change_password(NEW_PASSWORD)
        private.add("INBOX", [third := next(new_spam)])
        spamnb("sync", status=3)
        assert private.count(third) == (0, 1)
        assert f"spamnb setup {work.url}\n" in spamnb("status", status=1).stdout
        assert [each["condition"] for each in status()["accounts"]] == ["ok", "failing"]
        answers = [("or a number", ""), ("Password", NEW_PASSWORD), ("in Junk", "")]
        at_terminal("setup", answers=answers)
        assert "Corrections: 1 good mail called spam, 0 spam missed" in spamnb("status").stdout

        # A kill after MOVE, and one between COPY and EXPUNGE, lose and double nothing.
        for account, command, copies in ((private, "move", (0, 1)), (work, "copy", (1, 1))):
            account.add("INBOX", batch := [next(new_spam) for _ in range(3)])
            killed = subprocess.run([sys.executable, "-c", KILLED_SYNC, "sync", command])
            assert killed.returncode == -signal.SIGKILL
            assert [*map(account.count, batch)] == [copies] * 3
            spamnb("sync")
            assert [*map(account.count, batch)] == [(0, 1)] * 3
        assert status()["month"]["rescued"] + status()["month"]["missed"] == 1

    assert keyring(work.url) == NEW_PASSWORD
    for password in (PASSWORD, WORK_PASSWORD, NEW_PASSWORD):
        assert files_with(password, home) == []
