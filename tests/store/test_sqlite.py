import fcntl
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from bench.serving import Daemon, request
from spamnb import ModelError, SpamFilter
from spamnb.store.database import ConcurrentWrite
from spamnb.store.sqlite import SQLite
from tests.letters import letters
from tests.models import MAIL, UNPRIVILEGED, assert_sound, noise, records, set_writable, train

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can write where others may not")


def unprivileged(*arguments, stdin=MAIL[0]):
    command = [*UNPRIVILEGED, sys.executable, "-m", "spamnb", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_model_is_private_whatever_the_umask(model):
    umask = os.umask(0)
    try:
        with SpamFilter(model) as spam_filter:
            spam_filter.learn(MAIL[0], "ham")
            modes = [stat.S_IMODE(path.stat().st_mode) for path in [model, *model.iterdir()]]
    finally:
        os.umask(umask)
    assert modes == [0o700, 0o600, 0o600, 0o600, 0o600]


def test_a_model_of_100_messages_takes_under_5_mb(model):
    train(model, *noise(100))
    assert sum(map(len, contents(model).values())) < 5_000_000


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:50],
        lambda whole: whole[:-1],
        lambda whole: whole[:-4096],
        lambda whole: whole[:-16384],
        lambda whole: whole[:16384],
        lambda whole: b"not a database. " * (len(whole) // 16),
        lambda whole: whole[:16384].ljust(len(whole), b"\xa5"),
    ],
)
def test_a_damaged_ledger_is_an_error_that_names_the_remedy_and_is_left_alone(model, damage):
    train(model)
    ledger = model / "ledger.sqlite"
    ledger.write_bytes(damage(ledger.read_bytes()))
    before = contents(model)
    with pytest.raises(ModelError, match=r"is damaged .*restore .* from a backup"):
        train(model)
    assert contents(model) == before


def test_a_truncated_ledger_gives_every_command_one_line_and_no_verdict(model, spamnb):
    train(model)
    os.truncate(model / "ledger.sqlite", 40_000)
    before = contents(model)
    for command in ("classify --exit-code", "train --ham -", "forget -", "prune", "rebuild"):
        done = spamnb(*command.split(), stdin=MAIL[0], status=3)
        assert (done.stdout, done.stderr.count(b"\n")) == (b"", 1)
        assert b"is damaged" in done.stderr
    assert contents(model) == before


def test_a_ledger_of_a_newer_format_is_left_byte_for_byte(model):
    train(model)
    with closing(sqlite3.connect(model / "ledger.sqlite")) as connection, connection:
        connection.execute("UPDATE format SET version = 3")
    before = contents(model)
    with pytest.raises(ModelError, match="upgrade spamnb"):
        train(model)
    assert contents(model) == before


def test_a_log_without_its_ledger_is_not_applied_to_a_new_one(model, tmp_path):
    with SpamFilter(tmp_path / "other") as spam_filter:
        spam_filter.learn(MAIL[0], "ham")
        model.mkdir()
        shutil.copy(tmp_path / "other/ledger.sqlite-wal", model)
    with pytest.raises(ModelError, match=r"ledger.sqlite is missing"):
        train(model)


def test_a_lost_ledger_is_an_error_and_never_the_starters_verdict(model, spamnb):
    train(model)
    (model / "ledger.sqlite").unlink()
    for command in (["classify"], ["train", "--ham", "-"]):
        done = spamnb(*command, stdin=MAIL[0], status=3)
        assert (done.stdout, b"ledger.sqlite is missing" in done.stderr) == (b"", True)
    assert list(contents(model)) == ["counts.snapshot"]


@pytest.mark.parametrize("closed", ["ledger.sqlite", "."])
def test_a_model_without_permission_is_an_error_and_never_a_verdict(model, closed):
    train(model)
    (model / closed).chmod(0)
    done = unprivileged("classify", "--exit-code")
    model.chmod(0o700)
    assert (done.returncode, done.stdout) == (3, b"")
    assert b"Permission denied" in done.stderr


@pytest.mark.parametrize("has_snapshot", [True, False])
def test_a_read_only_model_classifies_and_refuses_to_learn(model, spamnb, has_snapshot):
    train(model)
    [message] = letters("spam", 1, start=99)
    expected = spamnb("classify", stdin=message).stdout
    if not has_snapshot:
        (model / "counts.snapshot").unlink()
    before = contents(model)
    set_writable(model, False)
    assert unprivileged("classify", stdin=message).stdout == expected
    assert unprivileged("export").stdout.startswith(b"spamnb export 2\n")
    refused = unprivileged("train", "--spam", "-", stdin=message)
    set_writable(model, True)
    assert (refused.returncode, b"is read-only" in refused.stderr) == (3, True)
    assert contents(model) == before


FOLLOW = """
import sys
from spamnb import SpamFilter
from tests.models import MAIL, assert_sound
with SpamFilter(sys.argv[1]) as spam_filter:
    print(flush=True)
    while (status := spam_filter.status()).spam < 60:
        spam_filter.classify(MAIL[0])
    sys.stdin.read()
    assert_sound(spam_filter)
    print(status.spam)
"""


@as_root
@pytest.mark.parametrize("owner_stays", [True, False])
def test_a_read_only_reader_follows_while_the_owner_writes(model, request, owner_stays):
    train(model)
    set_writable(model, False)
    command = [*UNPRIVILEGED, sys.executable, "-c", FOLLOW, model]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=request.config.rootpath, **pipes) as reader:
        try:
            reader.stdout.readline()
            with SpamFilter(model) as staying:
                if not owner_stays:
                    staying.close()
                for number, message in enumerate(noise(40)[0]):
                    with SpamFilter(model) as owner:
                        owner.learn(message, "spam")
                        if number < 20 and number % 5 == 0:
                            owner.forget(MAIL[number])
            assert reader.communicate(timeout=60)[0] == b"60\n"
        finally:
            reader.kill()


def test_a_reader_without_locks_drops_an_answer_if_the_file_has_changed(model, monkeypatch):
    train(model)
    with closing(SQLite(model)) as reader:
        with monkeypatch.context() as patch:
            patch.setattr(os, "access", lambda path, mode, **_: mode == os.R_OK)
            with reader.transaction(write=False):
                assert reader.query("SELECT COUNT(*) FROM messages") == [(40,)]
                patch.undo()
                train(model, *noise(20))
                with pytest.raises(ConcurrentWrite):
                    reader.query("SELECT COUNT(*) FROM excerpts")
        with reader.transaction(write=False):
            assert reader.query("SELECT COUNT(*) FROM messages") == [(60,)]


def test_an_open_filter_sees_its_model_appear_and_be_replaced(model):
    with SpamFilter(model) as spam_filter:
        train(model)
        assert spam_filter.status().spam == 20
        shutil.rmtree(model)
        with SpamFilter(model) as successor:
            successor.partial_fit(*noise(2))
            assert spam_filter.status().spam == 1
            assert_sound(spam_filter)


def test_a_file_in_the_folders_place_is_an_error(model):
    model.write_text("my notes")
    with pytest.raises(ModelError, match="Not a directory"):
        SpamFilter(model)


OUTLIVE = """
import os, sys
from spamnb import SpamFilter
from tests.models import MAIL
spam_filter, (gone, going) = SpamFilter(sys.argv[1]), os.pipe()
spam_filter.learn(MAIL[0], "ham")
if os.fork():
    spam_filter.close()
else:
    os.close(going)
    os.read(gone, 1)
    print(spam_filter.learn(MAIL[1], "ham"), flush=True)
    os._exit(0)
"""


def test_what_a_forked_child_learns_after_its_parent_has_gone_is_kept(model, request):
    command = [sys.executable, "-c", OUTLIVE, model]
    assert subprocess.check_output(command, cwd=request.config.rootpath, timeout=60) == b"new\n"
    assert len(records(model)) == 2


def test_the_log_of_a_model_that_stays_open_stays_small(model):
    with SpamFilter(model) as spam_filter:
        for message, label in zip(*noise(100), strict=True):
            spam_filter.learn(message, label)
            assert (model / "ledger.sqlite-wal").stat().st_size < 4_500_000


def is_locked(path):
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_every_write_and_checkpoint_is_made_under_the_lock_on_the_log(model):
    """The checkpoint that follows a commit is part of the statement COMMIT."""
    train(model)
    seen = set()

    def trace(sql):
        if sql.startswith(("BEGIN IMMEDIATE", "COMMIT", "VACUUM", "PRAGMA wal_checkpoint")):
            seen.add((sql, is_locked(model / "ledger.sqlite-wal")))

    with SpamFilter(model) as spam_filter:
        spam_filter._model.ledger.database._connection.set_trace_callback(trace)
        spam_filter.forget(MAIL[0])
        assert not is_locked(model / "ledger.sqlite-wal")
    assert [locked for _, locked in seen] == [True] * 4


def test_a_writer_waits_for_a_checkpoint_and_a_reader_does_not(model):
    train(model)
    with SpamFilter(model) as reader, (model / "ledger.sqlite-wal").open("rb") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        writer = threading.Thread(target=train, args=(model, *noise(2)))
        writer.start()
        writer.join(0.5)
        assert (writer.is_alive(), reader.status().spam) == (True, 20)
        fcntl.flock(log, fcntl.LOCK_UN)
        writer.join()
        assert reader.status().spam == 21


def test_the_revision_changes_when_and_only_when_the_model_may_have(model):
    def revision_after_reading():
        with database.transaction(write=False):
            database.query("SELECT * FROM format")
        return database.change_token()

    with closing(SQLite(model)) as database:
        assert revision_after_reading() is None
        train(model)
        first = revision_after_reading()
        assert first == database.change_token() is not None
        train(model, *noise(1))
        assert database.change_token() != first
        shutil.rmtree(model)
        train(model)
        assert database.change_token() is None
        assert revision_after_reading() != first


@pytest.mark.parametrize("how", ["forget", "prune"])
def test_no_piece_of_what_left_is_in_any_file_while_a_daemon_has_the_model_open(
    model, tmp_path, how
):
    def pieces_on_disk(identities):
        files = b"".join(contents(model).values())
        return sum(packed[identity][500:530] in files for identity in identities)

    mail, labels = noise(300)
    with Daemon(tmp_path, "--allow-learn") as daemon:
        for start in range(0, 300, 50):  # which moves rows from page to page
            train(model, mail[start : start + 50], labels[start : start + 50])
            assert b"EX_OK" in daemon.ask(request("CHECK", mail[0]))
        packed = {record.identity: record.packed for record in records(model)}
        assert pieces_on_disk(packed) == 300
        if how == "forget":
            for message in mail[:10]:
                assert b"DidRemove" in daemon.ask(request("TELL", message, Remove="local"))
        else:
            with SpamFilter(model) as spam_filter:
                spam_filter.prune(600_000)
        gone = packed.keys() - {record.identity for record in records(model) if record.packed}
        assert len(gone) >= 10
        assert pieces_on_disk(gone) == 0
