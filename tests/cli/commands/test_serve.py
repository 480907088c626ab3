import os
import pwd
import re
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from bench.serving import Daemon, connect, reply_on, request, tell, wait_for
from spamnb import SpamFilter
from spamnb.cli.commands.serve import command
from tests.integration.manual import HAM, ROOT, SPAM

PING = b"PING SPAMC/1.5\r\n\r\n"
CHECK = request("CHECK", SPAM)


def is_spam(daemon, message, **headers):
    reply = daemon.ask(request("CHECK", message, **headers))
    return re.search(rb"Spam: (True|False)", reply)[1] == b"True"


def test_by_default_it_is_on_loopback_uses_all_cores_and_does_not_learn(tmp_path, model):
    assert command.make_context("serve", []).params["listen"] == "127.0.0.1:783"
    with Daemon(tmp_path) as daemon:
        assert len(daemon.workers()) == len(os.sched_getaffinity(0))
        assert daemon.ask(tell(SPAM, "spam")).startswith(b"SPAMD/1.0 69 ")
        assert daemon.ask(b"SKIP SPAMC/1.5\r\n\r\n") == b""
    assert not model.exists()


def test_new_training_and_settings_are_seen_without_a_restart(tmp_path, model):
    with Daemon(tmp_path) as daemon, SpamFilter(model) as spam_filter:
        assert is_spam(daemon, SPAM)
        spam_filter.learn(SPAM, "ham")
        assert not any(is_spam(daemon, SPAM) for _ in range(8))
        spam_filter.configure(spam_threshold=0.001, ham_threshold=0.001)
        spam_filter.forget(SPAM)
        assert is_spam(daemon, b"Subject: Hello\n\nHello\n")


def test_the_log_has_a_line_a_request_and_no_mail(tmp_path, model):
    with Daemon(tmp_path, "--allow-learn", "--workers", 1) as daemon:
        for raw in (request("PROCESS", SPAM, User="ann"), tell(SPAM, "spam"), SPAM):
            daemon.ask(raw)
    assert re.sub(r" (ms|points)=\S+", "", daemon.log()).splitlines() == [
        f"spamnb: the model in {model} has learnt 0 spam and 0 ham",
        f"spamnb: listening on {daemon.address}",
        f"spamnb: PROCESS user=ann bytes={len(SPAM)} spam",
        f"spamnb: TELL user=- bytes={len(SPAM)} spam new",
        f"spamnb: - user=- bytes={len(SPAM)} refused with 76: "
        "the first line is not a spamd request",
        "spamnb: stopped",
    ]


def test_a_message_id_leads_to_its_reasons_in_the_users_history(tmp_path, model, spamnb):
    users, message = tmp_path / "users", b"Message-ID: <a1@example.org>\n" + SPAM
    with SpamFilter(model) as site, SpamFilter(users / "ann") as ann:
        site.configure(history="all")
        ann.learn(HAM, "ham")
        with Daemon(tmp_path, "--users", users, "--workers", 1) as daemon:
            assert is_spam(daemon, message, User="ann")
            wait_for(ann.history.search)
        [entry] = ann.history.search(message_id="<a1@example.org>")
        assert (entry.command, entry.verdict, site.history.search()) == ("serve", "spam", [])
    shown = spamnb("history", "--explain", entry.number, "--model", users / "ann").stdout
    assert "Towards spam" in shown


def test_a_user_trains_only_their_own_model(tmp_path, model):
    users = tmp_path / "users"
    with Daemon(tmp_path, "--allow-learn", "--users", users) as daemon:
        for user in ("Ann", "../model"):
            assert b"DidSet: local" in daemon.ask(tell(SPAM, "ham", User=user))
        assert not is_spam(daemon, SPAM, User="ann")
        assert is_spam(daemon, SPAM, User="bob")
    assert sorted(path.name for path in users.iterdir()) == ["%2E.%2Fmodel", "ann"]
    assert not model.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another account")
def test_a_claim_is_checked_against_the_clients_account(program):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with Daemon(folder, "--allow-learn", "--users", f"{folder}/users") as daemon:
            for user in ("root", "nobody"):
                spamc = [program("spamc"), *daemon.spamc_options, "-u", user, "-L", "ham"]
                subprocess.run(spamc, input=SPAM, user=pwd.getpwnam("nobody").pw_uid, timeout=60)
        assert re.search("TELL user=root .* refused with 77", daemon.log())
        assert [path.name for path in Path(folder, "users").iterdir()] == ["nobody"]


def test_a_damaged_model_is_an_error_for_its_user_alone(tmp_path):
    (tmp_path / "users/ann").mkdir(parents=True)
    (tmp_path / "users/ann/ledger.sqlite").write_bytes(b"not a database" * 100)
    with Daemon(tmp_path, "--users", tmp_path / "users") as daemon:
        assert daemon.ask(request("CHECK", SPAM, User="ann")).startswith(b"SPAMD/1.0 75 ")
        assert is_spam(daemon, SPAM, User="bob")
    assert "damaged" in daemon.log()


def test_scoring_goes_on_while_learning_waits_for_another_writer(tmp_path, model):
    with SpamFilter(model) as spam_filter:
        spam_filter.learn(HAM, "ham")
    with (
        Daemon(tmp_path, "--allow-learn", "--workers", 1) as daemon,
        closing(sqlite3.connect(model / "ledger.sqlite")) as writer,
    ):
        writer.execute("BEGIN IMMEDIATE")
        trainer = connect(daemon.address)
        trainer.sendall(tell(SPAM, "ham"))
        assert all(is_spam(daemon, SPAM) for _ in range(3))
        writer.rollback()
        assert b"DidSet" in reply_on(trainer)


def test_silent_and_dripping_clients_are_dropped(tmp_path):
    with Daemon(tmp_path, "--timeout", 0.5) as daemon:
        silent, dripping = connect(daemon.address), connect(daemon.address)
        for byte in CHECK[:100]:
            if select.select([dripping], [], [], 0.1)[0]:
                break
            dripping.send(bytes([byte]))
        else:
            pytest.fail("a byte now and then kept the connection open")
        assert reply_on(silent).startswith(b"SPAMD/1.0 75 ")
        dripping.close()


def test_a_client_is_not_dropped_for_the_daemons_own_delay(tmp_path):
    with Daemon(tmp_path, "--timeout", 1.5, "--workers", 1) as daemon:
        [worker], client = daemon.workers(), connect(daemon.address)
        client.sendall(CHECK[:-20])
        assert b"PONG" in daemon.ask(PING)  # so the first client has been accepted
        os.kill(worker, signal.SIGSTOP)
        time.sleep(2)
        os.kill(worker, signal.SIGCONT)
        assert b"PONG" in daemon.ask(PING)
        client.sendall(CHECK[-20:])
        assert b"Spam: True" in reply_on(client)


def test_a_worker_that_is_held_up_leaves_new_clients_to_the_others(tmp_path):
    with Daemon(tmp_path, "--workers", 2) as daemon:
        for worker in daemon.workers():
            assert is_spam(daemon, SPAM)
            os.kill(worker, signal.SIGSTOP)
            try:
                wait_for(lambda pid=worker: "(stopped)" in Path(f"/proc/{pid}/status").read_text())
                assert is_spam(daemon, SPAM)
            finally:
                os.kill(worker, signal.SIGCONT)


def test_systemd_is_told_when_clients_can_connect_and_sighup_stops_nothing(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", manager.getsockname())
        with Daemon(tmp_path) as daemon:
            assert manager.recv(100, socket.MSG_DONTWAIT) == b"READY=1"
            daemon.process.send_signal(signal.SIGHUP)
            assert is_spam(daemon, SPAM)
    assert daemon.process.returncode == 0


def test_past_the_limit_a_client_waits_until_a_silent_one_is_dropped(tmp_path):
    with Daemon(tmp_path, "--max-connections", 1, "--timeout", 1000) as daemon:
        silent = connect(daemon.address)
        assert is_spam(daemon, SPAM)
        assert reply_on(silent).startswith(b"SPAMD/1.0 75 ")
    assert daemon.log().index("too long") < daemon.log().index("CHECK")


def test_the_mail_held_in_memory_is_bounded(tmp_path):
    large = request("CHECK", b"x" * 2_000_000)
    with Daemon(tmp_path, "--max-size", "2MB", "--workers", 1) as daemon:
        clients = [connect(daemon.address) for _ in range(6)]
        for client in clients:
            client.sendall(large[:-1])
        assert is_spam(daemon, SPAM)
        wait_for(lambda: daemon.log().count("too many large") == 2)
        for client in clients:
            client.sendall(large[-1:])
        assert sum(b"EX_OK" in reply_on(client) for client in clients) == 4


def test_sigterm_lets_a_request_finish_and_cleans_up(tmp_path):
    with Daemon(tmp_path) as daemon:
        client, silent = connect(daemon.address), connect(daemon.address)
        client.sendall(CHECK[:-10])
        daemon.process.terminate()
        wait_for(lambda: not Path(daemon.address).exists())
        client.sendall(CHECK[-10:])
        assert b"Spam: True" in reply_on(client)
        assert daemon.process.wait(30) == 0
        assert reply_on(silent).startswith(b"SPAMD/1.0 75 ")


def test_a_killed_worker_is_replaced(tmp_path):
    with Daemon(tmp_path, "--workers", 1) as daemon:
        os.kill(*daemon.workers(), signal.SIGKILL)
        wait_for(lambda: "has died" in daemon.log())
        assert is_spam(daemon, SPAM)


def test_a_killed_daemon_leaves_no_worker_and_its_socket_is_taken_over(tmp_path):
    def refuses():
        try:
            connect(first.address).close()
        except ConnectionRefusedError:
            return True

    with Daemon(tmp_path) as first:
        first.process.kill()
    wait_for(refuses)
    with Daemon(tmp_path) as second:
        assert is_spam(second, SPAM)


def test_a_running_daemons_socket_and_other_files_are_left_alone(spamnb, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with Daemon(tmp_path) as daemon:
        for taken in (daemon.address, "notes"):
            assert "already in use" in spamnb("serve", "--listen", taken, status=3).stderr
        assert b"PONG" in daemon.ask(PING)
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--listen", "127.0.0.1:99999"], "HOST:PORT"),
        (["--users", "."], "inside --users"),
        (["--users", "/dev/null/users"], "Not a directory"),
        (["--trust", "no-such-account"], "no account"),
        (["--max-size", "1GB"], "--max-size"),
    ],
)
def test_bad_options_are_refused_at_the_start(spamnb, options, cause):
    assert cause in spamnb("serve", "--listen", "socket", *options, status=3).stderr


def test_a_short_soak_gives_no_wrong_answer():
    soak = [sys.executable, ROOT / "bench/soak.py", "--requests", "2000"]
    done = subprocess.run(soak, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| Wrong answers | 0 |" in done.stdout
