"""A model that is not where it was said to be is an error, and never the starter's verdict."""

import os
import shutil
import signal
import subprocess

import pytest

from bench.serving import Daemon, request, tell, wait_for
from spamnb import ModelError, SpamFilter
from tests.cli.test_bogofilter import FRONT
from tests.integration.manual import SPAM
from tests.models import MAIL, train

CHECK = request("CHECK", SPAM)


def status_of(reply):
    return int(reply.split()[1])


@pytest.mark.parametrize("place", ["typo", "no/such/folder", "mail"])
@pytest.mark.parametrize(
    "command", ["classify", "explain", "status", "settings", "serve --listen ./socket", "filter"]
)
def test_a_mistyped_model_is_an_error(spamnb, tmp_path, command, place):
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail/1.eml").write_bytes(SPAM)
    status, output = (75, SPAM) if command == "filter" else (3, b"")
    done = spamnb(*command.split(), "--model", place, stdin=SPAM, status=status)
    assert (done.stdout, done.stderr.count(b"\n")) == (output, 1)
    assert b"there is no model in" in done.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["1.eml", "mail"]


def test_an_empty_folder_and_the_usual_places_may_be_new(spamnb, tmp_path, model, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    (tmp_path / "empty").mkdir()
    (tmp_path / "disk/lost+found").mkdir(parents=True)
    for place in ("empty", "disk", model, "data/spamnb"):
        assert b"X-Spam-Flag: YES" in spamnb("filter", "--model", place, stdin=SPAM).stdout
    monkeypatch.delenv("SPAMNB_MODEL")
    assert b"X-Spam-Flag: YES" in spamnb("filter", stdin=SPAM).stdout


@pytest.mark.parametrize("command", ["train --ham -", "settings --max-size 10MB"])
def test_a_command_that_writes_creates_the_model(spamnb, command):
    spamnb(*command.split(), "--model", "new", stdin=SPAM)
    spamnb("classify", "--model", "new", stdin=SPAM)


def test_bogofilters_own_folder_is_no_model_until_spamnb_learns_in_it(
    program, tmp_path, monkeypatch
):
    def front(*flags):
        return subprocess.run([FRONT, *flags], input=SPAM, capture_output=True)

    subprocess.run([program("bogofilter"), "-C", "-d", tmp_path, "-n"], input=SPAM, check=True)
    monkeypatch.delenv("SPAMNB_MODEL")
    monkeypatch.setenv("BOGOFILTER_DIR", str(tmp_path))
    for flags, output in ((["-d", tmp_path, "-uep"], SPAM), (["-d", tmp_path], b""), (["-t"], b"")):
        done = front(*flags)
        assert (done.returncode, done.stdout) == (3, output)
        assert b"bogofilter's word list" in done.stderr
    assert [front("-d", tmp_path, flag).returncode for flag in ("-n", "-t")] == [0, 1]


def test_an_open_filter_does_not_go_on_without_its_model(model):
    with SpamFilter(model) as spam_filter:
        spam_filter.learn(SPAM, "ham")
        shutil.rmtree(model)
        with pytest.raises(ModelError, match="is gone"):
            spam_filter.classify(SPAM)
        with pytest.raises(ModelError, match="is gone"):
            spam_filter.learn(MAIL[0], "ham")
        assert not model.exists()


def test_an_open_filter_waits_for_the_import_that_restores_its_model(model):
    train(model)
    with SpamFilter(model) as spam_filter:
        shutil.rmtree(model)
        with (
            SpamFilter(model) as restoring,
            restoring._model.changing(),
            pytest.raises(ModelError, match="is gone"),
        ):
            spam_filter.classify(SPAM)


@pytest.mark.parametrize("trained_first", [True, False])
def test_a_daemon_whose_model_vanishes_says_to_try_later(tmp_path, model, trained_first):
    if trained_first:
        train(model, [SPAM], ["ham"])
    with Daemon(tmp_path, "--allow-learn", "--workers", 1) as daemon:
        if not trained_first:
            assert b"Spam: True" in daemon.ask(CHECK)
            assert b"DidSet" in daemon.ask(tell(SPAM, "ham"))
        model.rename(tmp_path / "away")
        assert [status_of(daemon.ask(raw)) for raw in (CHECK, tell(SPAM, "spam"))] == [75, 75]
        os.kill(*daemon.workers(), signal.SIGKILL)
        wait_for(lambda: "starting another" in daemon.log())
        assert status_of(daemon.ask(CHECK)) == 75
        (tmp_path / "away").rename(model)
        assert b"Spam: False" in daemon.ask(CHECK)
    assert f"the model in {model} is gone" in daemon.log()


def test_a_daemon_that_learns_may_begin_a_model_but_not_among_other_files(tmp_path, spamnb):
    with Daemon(tmp_path, "--allow-learn", "--model", tmp_path / "new", "--workers", 1) as daemon:
        assert b"DidSet" in daemon.ask(tell(SPAM, "ham"))
    done = spamnb("serve", "--allow-learn", "--listen", "./socket", "--model", tmp_path, status=3)
    assert "only other files" in done.stderr


def test_one_user_s_model_may_be_removed_but_not_the_folder_of_all(tmp_path):
    users, check = tmp_path / "users", request("CHECK", SPAM, User="ann")
    with Daemon(tmp_path, "--allow-learn", "--users", users, "--workers", 1) as daemon:
        for _ in range(2):
            assert b"Spam: True" in daemon.ask(check)
            assert b"DidSet" in daemon.ask(tell(SPAM, "ham", User="ann"))
            assert b"Spam: False" in daemon.ask(check)
            shutil.rmtree(users / "ann")
        users.rmdir()
        assert status_of(daemon.ask(check)) == 75
