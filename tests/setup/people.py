"""A person at a terminal, and their accounts."""

import io
import sys
from datetime import UTC, datetime, timedelta

import pexpect

from tests.dovecot import Mailbox
from tests.sync.homes import HAM, SPAM


class Account(Mailbox):
    def fill(self, ham=HAM[:60], spam=SPAM[:60]):
        """With a month-old inbox that was read, and Junk."""
        then = datetime.now(UTC) - timedelta(days=30)
        self.add("INBOX", ham, ["\\Seen"], then)
        self.add("Junk", spam, (), then)
        return self

    def count(self, message):
        """Its copies in the inbox, and in Junk."""
        message = message.replace(b"\r", b"")
        return tuple(
            [raw.replace(b"\r", b"") for raw, _ in self.contents(folder)].count(message)
            for folder in ("INBOX", "Junk")
        )


def at_terminal(*arguments, answers=(), status=0):
    """Run spamnb, answer its questions in order, and return all that the terminal showed."""
    command = ["-m", "spamnb", *map(str, arguments)]
    with pexpect.spawn(sys.executable, command, encoding="utf-8", timeout=60) as child:
        child.logfile_read = shown = io.StringIO()
        for question, answer in answers:
            assert child.expect([f"{question}[^\n]*: $", pexpect.EOF]) == 0, shown.getvalue()
            child.sendintr() if answer == "^C" else child.sendline(answer)
        assert child.expect([pexpect.EOF, r"(\[[YyNn/]+\]|Enter.*\)): $"]) == 0, shown.getvalue()
    assert child.exitstatus == status, shown.getvalue()
    return shown.getvalue().replace("\r\n", "\n")


def files_with(secret, folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if secret.encode() in path.read_bytes()]
