"""`spamnb sync` as a process: what it prints, and how it stands cron, signals and crashes."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from spamnb import ModelError
from spamnb.sync.state import locking, store
from tests.letters import letters
from tests.sync.homes import HAM, SPAM, LocalHome, label

NAMED = ("sync", "--ham", "mail/Inbox", "--spam", "mail/Junk")


@contextmanager
def started(*arguments, **options):
    command = [sys.executable, "-m", "spamnb", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_it_says_what_it_learnt_and_what_waits_and_remembers_the_folders(maildir, spamnb):
    maildir.add("Inbox", *HAM[:2], days=30)
    maildir.add("Inbox", HAM[2], HAM[3])
    maildir.add("Junk", HAM[3])
    (maildir.root / "Inbox/new/empty").touch()
    done = spamnb(*NAMED, "--wait", "3d")
    folders = [f"ham\t{maildir.source('Inbox')}", f"spam\t{maildir.source('Junk')}"]
    state = [
        "1 waiting: mail counts once you move, answer or flag it, or after 3 days (--wait)",
        "1 in both a ham and a spam folder: delete the wrong copy",
    ]
    assert done.stdout.splitlines() == [*folders, "2 learnt, 0 corrected, 1 provisional", *state]
    assert done.stderr == f"spamnb: cannot read {maildir.source('Inbox')}/new/empty: it is empty\n"
    assert spamnb("sync").stdout.splitlines() == ["nothing to learn", *state]
    assert spamnb("sync", "--list").stdout.splitlines() == folders
    assert spamnb("sync", "--quiet").stdout == ""


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "no folders are followed yet"),
        (["--ham", "mail/Inbox", "--spam", "mail/Inbox/"], "named as both ham and spam"),
        (["--ham", "mail/Inbox", "--spam", "mail/Jnuk"], "mail/Jnuk: No such file"),
        (["--ham", "-"], "cannot be read again"),
        (["--drop", "mail/Inbox"], "is not followed"),
    ],
)
@pytest.mark.usefixtures("maildir")
def test_a_mistake_is_named_and_nothing_is_remembered(spamnb, arguments, complaint):
    assert complaint in spamnb("sync", *arguments, status=3).stderr
    assert spamnb("sync", "--list").stdout == ""


@pytest.mark.usefixtures("trained")
def test_a_dry_run_lists_disagreements_and_changes_nothing(maildir, spamnb, model):
    maildir.add("Inbox", HAM[0], SPAM[0], days=30)
    maildir.add("Junk", SPAM[1], HAM[1])
    before = maildir.everything(), (model / "ledger.sqlite").read_bytes()
    lines = [line.split("\t") for line in spamnb(*NAMED, "--dry-run", "--move").stdout.splitlines()]
    files = {str(path): raw for path, (raw, _) in before[0].items()}
    assert [(verdict, files[path]) for verdict, _, path in lines] == [
        ("spam", SPAM[0]),
        ("ham", HAM[1]),
    ]
    assert (maildir.everything(), (model / "ledger.sqlite").read_bytes()) == before


def test_thunderbird_s_flags_in_an_mbox_are_understood(sync, spam_filter, tmp_path):
    home = LocalHome("mbox", tmp_path / "mail")
    for raw, bits in zip(HAM, (b"0001", b"0003", b"0005", b"0009"), strict=False):
        home.add("Inbox", b"X-Mozilla-Status: %b\n%b" % (bits, raw))
    home.add("Inbox", b"X-Mozilla-Status: 0000\nX-Mozilla-Status: 0004\nX-Status: A\n" + HAM[4])
    sync(home)
    assert [label(spam_filter, raw) for raw in HAM[:5]] == ["ham?", "ham!", "ham!", None, "ham?"]


def test_flags_that_came_with_a_message_endorse_nothing(sync, spam_filter, tmp_path):
    home, verdict = LocalHome("mbox", tmp_path / "mail"), b"X-Spamnb-Verdict: unsure\n"
    home.add("Inbox", b"Received: by example.com\nX-Mozilla-Status: 0004\n" + HAM[0])
    home.add("Inbox", b"X-Status: F\n" + verdict + HAM[1], verdict + b"X-Status: F\n" + HAM[2])
    sync(home)
    assert [label(spam_filter, raw) for raw in HAM[:3]] == ["ham?", "ham?", "ham!"]


@pytest.mark.usefixtures("trained")
def test_filing_keeps_a_name_s_sizes_and_flags_but_not_its_uid(maildir, sync):
    sync(maildir)
    (maildir.root / "Inbox/cur/1.M2.host,S=30,W=33,U=7:2,a").write_bytes(SPAM[0])
    sync(move=True)
    [filed] = (maildir.root / "Junk/cur").iterdir()
    assert filed.name.endswith(".spamnb,S=30,W=33:2,a")


@pytest.mark.usefixtures("trained")
def test_overlapping_runs_take_turns(maildir, sync, spam_filter):
    sync(maildir)
    maildir.add("Inbox", *SPAM[:10])
    with started("sync", "--move") as first, started("sync", "--move") as second:
        outputs = [process.communicate()[0] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0)
    assert sorted("10 filed" in output for output in outputs) == [False, True]
    assert {label(spam_filter, raw) for raw in SPAM[:10]} == {None}


def test_a_run_gives_up_on_one_that_does_not_end(maildir, sync, spam_filter, monkeypatch):
    monkeypatch.setattr(locking, "TIMEOUT_SECONDS", 0.1)
    with (
        locking.exclusive_run(spam_filter.storage),
        pytest.raises(ModelError, match="another sync is running"),
    ):
        sync(maildir)


def test_a_run_stops_when_another_host_has_saved_meanwhile(maildir, sync, spam_filter):
    stale = store.SyncStore(spam_filter.storage)
    sync(maildir)
    with pytest.raises(ModelError, match="another sync"):
        stale.load_messages()


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("sync", b'{"format": 3}', "upgrade spamnb"),
        ("sync", b"[", "is damaged"),
        ("sync progress", b"nonsense", "is damaged"),
    ],
)
def test_a_later_format_or_damage_is_an_error(maildir, sync, spam_filter, name, value, complaint):
    sync(maildir)
    maildir.add("Inbox", HAM[0])
    with spam_filter._model.ledger.writing():
        spam_filter._model.ledger.save_metadata(name, value)
    with pytest.raises(ModelError, match=complaint):
        sync()


def test_a_killed_run_is_completed_by_the_next(spamnb, spam_filter, tmp_path):
    home = LocalHome("mbox", tmp_path / "mail")
    home.add("Inbox", *letters("ham", 5000), days=30)
    home.add("Junk", *SPAM, days=30)
    with started(*NAMED, cwd=tmp_path) as process:
        wait_for(lambda: spam_filter.status().ham)
        process.kill()
    spamnb(*NAMED)
    status = json.loads(spamnb("status", "--json").stdout)
    assert (status["ham"], status["spam"]) == (5000, len(SPAM))


@pytest.mark.usefixtures("trained")
@pytest.mark.parametrize("kind", ["maildir", "imap"])
def test_watch_files_spam_as_it_comes_and_learns_its_rescue(request, kind, sync, spam_filter):
    """For IMAP, the time allowed is less than the minute that it would take without IDLE."""
    home = request.getfixturevalue(kind)
    sync(home)
    with started("sync", "--watch", "--move") as process:
        assert process.stdout.readline() == "nothing to learn\n"
        home.add("Inbox", SPAM[0])
        wait_for(lambda: home.messages("Junk"))
        if kind == "imap":
            home.server.stop()
            home.server.start()
        home.move(SPAM[0], "Junk", "Inbox")
        wait_for(lambda: label(spam_filter, SPAM[0]) == "ham!")
        process.terminate()
        assert process.wait(30) == 0
