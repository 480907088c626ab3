"""The recipe of docs/dovecot.md, in a real Dovecot. Only its paths are changed."""

import email
import importlib.util
import os
import re
import shlex
import shutil
import smtplib
import subprocess
import sys
from pathlib import Path

import pytest

from spamnb import SpamFilter
from tests.dovecot import Mailbox, running
from tests.letters import letters

PAGE = (Path(__file__).parents[2] / "docs/dovecot.md").read_text()
NEEDED = "click numpy platformdirs regex selectolax spamnb webencodings zstandard"
HAM, SPAM = letters("ham", 62), letters("spam", 62)


def within_reach(path, folder):
    """The path, or a copy of it if other users cannot get there, as under root's home."""
    if os.geteuid() or all(parent.stat().st_mode & 0o001 for parent in path.parents):
        return path
    unneeded = shutil.ignore_patterns("site-packages", "test", "tests", "*.a", "*.opt-?.pyc")
    return shutil.copytree(path, folder / path.name, ignore=unneeded)


def install_spamnb(folder):
    """A `spamnb` that the mail user can run."""
    prefix = Path(sys.base_prefix)
    home = within_reach(prefix, folder)
    roots = set()
    for name in NEEDED.split():
        package = Path(importlib.util.find_spec(name).origin).parent
        for part in (package, *package.parent.glob(f"{name}.libs")):
            roots.add(str(within_reach(part, folder / "packages").parent))
    python = home / f"bin/python3.{sys.version_info.minor}"
    words = ["/usr/bin/env", f"PYTHONPATH={':'.join(roots)}", f"LD_LIBRARY_PATH={home}/lib"]
    command = folder / "bin-spamnb"
    command.write_text(f'#!/bin/sh\nexec {shlex.join([*words, str(python)])} -Pm spamnb "$@"\n')
    command.chmod(0o755)
    return command


def follow_the_page(server):
    command = install_spamnb(server.folder)
    page = PAGE.replace("/etc/dovecot", str(server.folder))
    page = page.replace("/usr/local/bin/spamnb", str(command))
    files = re.findall(r"^`(/\S+)`:\n\n```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert len(files) == 6
    for name, text in files:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    server.commands = re.search(r"as root:\n\n```sh\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture(scope="module")
def server(program):
    program("sievec")
    with running(program("dovecot"), prepare=follow_the_page) as server:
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


def test_sync_agrees_with_what_imapsieve_learnt(user, spamnb):
    deliver(user, HAM[60])
    user.move_last("INBOX", "Junk")
    environment = os.environ | user.server.environment()
    done = spamnb("sync", "--ham", user.url, "--model", user.model, env=environment)
    assert done.stdout.endswith("nothing to learn\n")
    assert totals(user) == (61, 60)
