"""IMAP against a real Dovecot: as folders to follow."""

import logging
import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from spamnb import InputError
from spamnb.mail.sources.imap import session as imap_session
from tests.dovecot import PASSWORD
from tests.letters import letter
from tests.scripted_imap import scripted
from tests.sync.homes import HAM, SPAM, label, later


@contextmanager
def flaky_line(port, cut_after):
    """A port that leads to the server. Its first connection is cut after so many bytes."""
    listener, cuts = socket.create_server(("127.0.0.1", 0)), []

    def pump(source, sink, budget):
        with suppress(OSError):
            while budget > 0 and (data := source.recv(4096)):
                sink.sendall(data)
                budget -= len(data)
        if budget <= 0:
            cuts.append(True)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def relay(near, budget):
        with near, socket.create_connection(("127.0.0.1", port)) as far:
            threading.Thread(target=pump, args=(near, far, 1e18), daemon=True).start()
            pump(far, near, budget)

    def serve():
        with suppress(OSError):
            while True:
                near = listener.accept()[0]
                threading.Thread(target=relay, args=(near, 1e18 if cuts else cut_after)).start()

    threading.Thread(target=serve, daemon=True).start()
    with listener:
        yield listener.getsockname()[1], cuts
        listener.shutdown(socket.SHUT_RDWR)


def test_the_password_reaches_neither_a_log_nor_the_model(imap, sync, model, caplog):
    imap.add("Inbox", HAM[0])
    with caplog.at_level(logging.DEBUG):
        sync(imap)
    assert "AUTHENTICATE" not in caplog.text
    assert PASSWORD not in caplog.text
    assert not any(b"correct-h" in path.read_bytes() for path in model.iterdir())


def test_one_password_is_not_sent_to_two_servers(imap, sync, spamnb):
    sync(imap)
    other = imap.source("Inbox").replace("127.0.0.1", "localhost")
    with pytest.raises(InputError, match="several servers"):
        sync(ham=[other])
    done = spamnb("train", "--ham", imap.source("Inbox"), "--spam", other, status=3)
    assert "several servers" in done.stderr


def test_junk_and_sent_are_found_by_their_flags_and_can_be_dropped(imap, spamnb):
    imap.add("Junk", SPAM[0], days=30)
    imap.add("Sent", HAM[0])
    assert spamnb("sync", "--ham", imap.url).stdout.splitlines() == [
        f"ham\t{imap.url}/INBOX",
        f"spam\t{imap.url}/Unerw%C3%BCnschte%20Post",
        f"sent\t{imap.url}/Outgoing",
        "1 learnt, 0 corrected, 1 from Sent",
    ]
    spamnb("sync", "--drop", imap.source("Sent"))
    assert "Outgoing" not in spamnb("sync", "--ham", imap.url).stdout
    assert "INBOX" not in spamnb("sync", "--drop", imap.url).stdout
    assert "no folders are followed" in spamnb("sync", status=3).stderr


def test_a_new_uidvalidity_loses_no_mail_and_learns_none_twice(imap, sync, spam_filter):
    imap.add("Inbox", *HAM[:2], days=30)
    sync(imap)
    spam_filter.forget(HAM[0])
    with imap.server.client(imap.box.user) as client:
        client.create_folder("Archive")
    imap.names["Archive"] = "Archive"
    imap.add("Archive", HAM[2], days=30)
    sync(ham=[imap.source("Archive")])
    with imap.server.client(imap.box.user) as client:
        client.delete_folder("Archive")
        client.create_folder("Archive")
    imap.add("Archive", HAM[3], HAM[2], days=30, flags="S")  # another message now has UID 1
    imap.server.admin("mailbox", "update", "-u", imap.box.user, "--uid-validity", "77", "INBOX")
    assert sync().learnt == 1
    assert [label(spam_filter, raw) for raw in HAM[:4]] == [None, "ham", "ham", "ham"]


def test_a_connection_that_drops_in_a_message_is_made_again(imap, sync):
    imap.add("Inbox", *HAM[:40], days=30)
    with flaky_line(imap.server.port, cut_after=15_000) as (port, cuts):
        report = sync(ham=[imap.url.replace(f":{imap.server.port}", f":{port}")])
    assert (report.learnt, report.errors.folders, cuts) == (40, [], [True])


def test_a_server_that_is_down_is_an_error_and_the_next_run_catches_up(imap, sync, monkeypatch):
    monkeypatch.setattr(imap_session, "_RETRY_DELAYS", (0, 0))
    sync(imap)
    imap.add("Inbox", HAM[0], flags="R")
    imap.server.stop()
    try:
        assert "the connection failed" in sync().errors.folders[0]
    finally:
        imap.server.start()
    assert sync().learnt == 1


def test_a_refused_login_is_tried_once_a_run_and_not_once_a_folder(
    imap, sync, monkeypatch, tmp_path
):
    sync(imap)
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD_COMMAND", f"echo wrong | tee -a {tmp_path}/tries")
    assert len(sync().errors.folders) == 3
    assert (tmp_path / "tries").read_text() == "wrong\n"


def test_a_throttled_account_is_left_alone_until_its_time_and_then_resumed(imap, sync, monkeypatch):
    imap.add("Inbox", *HAM[:40], days=30)
    with scripted(imap.server) as proxy:
        reply = "NO Request is throttled. Suggested Backoff Time: 300000 milliseconds"
        proxy.answer(r"UID FETCH .*BODY", reply, times=1)
        assert "throttled" in sync(accounts=[proxy.url(imap.box)]).errors.folders[0]
        sent = len(proxy.commands)
        assert "resumes in" in sync().errors.folders[0]
        assert len(proxy.commands) == sent
        later(monkeypatch, 0.01)
        report = sync()
    assert (report.learnt, report.errors.folders) == (40, [])


@pytest.mark.usefixtures("trained")
def test_a_large_account_is_read_newest_first_over_days_and_new_spam_is_still_filed(
    imap, sync, spam_filter, monkeypatch, tmp_path
):
    monkeypatch.setenv("SPAMNB_IMAP_DAILY_MB", "1")
    old = [letter("agenda minutes\n" * 6000, number=number) for number in range(12)]
    imap.add("Inbox", *old, days=30, flags="S")
    report = sync(imap, move=True)
    assert (bool(report.errors.budgets), report.errors.folders) == (True, [])
    assert [label(spam_filter, raw) for raw in old] == [None] * 5 + ["ham"] * 7
    imap.add("Inbox", SPAM[0])
    report = sync(move=True)
    assert (report.filed, report.learnt) == (1, 0)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "next day"))
    assert sync().learnt == 5


def test_watch_stops_at_a_refused_password_and_says_so(imap, sync, spamnb, monkeypatch, tmp_path):
    sync(imap)
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD_COMMAND", f"echo wrong | tee -a {tmp_path}/tries")
    assert "stopped watching" in spamnb("sync", "--watch", status=3).stderr
    assert (tmp_path / "tries").read_text() == "wrong\n"


def test_train_honours_a_junk_keyword(imap, spamnb, spam_filter):
    imap.add("Inbox", HAM[0], SPAM[0])
    imap.set_keyword("Inbox", SPAM[0], "$Junk")
    assert "marked as junk" in spamnb("train", "--ham", imap.source("Inbox")).stdout
    assert [label(spam_filter, HAM[0]), label(spam_filter, SPAM[0])] == ["ham!", "spam!"]


@pytest.mark.usefixtures("trained")
def test_a_move_that_was_cut_short_after_its_copy_is_finished(imap, sync):
    with scripted(imap.server) as proxy:
        proxy.rewrite(rb" MOVE", b"")
        sync(accounts=[proxy.url(imap.box)])
        imap.add("Inbox", SPAM[0])
        proxy.answer("UID COPY", None, forward=True, times=1)
        assert sync(move=True).errors.folders
        sync(move=True)
    assert (imap.messages("Inbox"), imap.messages("Junk")) == ([], [SPAM[0]])
