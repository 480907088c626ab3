"""What `health` and `spamnb status` say of each account."""

import json
import shutil
import time

import pytest

from spamnb import InputError
from spamnb.mail.sources.imap.errors import ThrottledError
from spamnb.sync.health import health, record_run
from spamnb.sync.state.store import SyncStore
from tests.dovecot import PASSWORD
from tests.sync.homes import LocalHome, later


@pytest.fixture
def conditions(spam_filter):
    return lambda: [each.condition for each in health(spam_filter.storage).accounts]


def test_a_refused_login_shows_for_its_account_until_a_run_succeeds(
    imap, maildir, sync, spamnb, spam_filter, monkeypatch
):
    sync(accounts=[imap.url, str(maildir.root)])
    assert spamnb("status").stdout.count("Health:      ok\n") == 2
    good = health(spam_filter.storage).accounts[0].last_good_run
    assert good == pytest.approx(time.time(), abs=60)

    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "outdated")
    later(monkeypatch, 0.1)
    sync()
    later(monkeypatch, 0.1)
    sync()
    remote, local = health(spam_filter.storage).accounts
    assert (remote.condition, remote.last_good_run, local.condition) == ("failing", good, "ok")
    assert remote.failing_since == pytest.approx(good + 8640, abs=60)
    shown = spamnb("status", status=1).stdout
    assert "the login was refused" in shown
    assert f"Next:        give it a password that works: spamnb setup {imap.url}\n" in shown
    facts = json.loads(spamnb("status", "--json").stdout)
    assert (facts["healthy"], facts["accounts"][0]["error"]) == (False, remote.error)

    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", PASSWORD)
    sync()
    assert health(spam_filter.storage).ok


def test_an_account_is_overdue_without_runs_though_idle_ones_count(
    maildir, sync, spam_filter, conditions, monkeypatch
):
    sync(accounts=[str(maildir.root)])
    later(monkeypatch, 3)
    assert conditions() == ["overdue"]
    assert not health(spam_filter.storage).ok
    sync()
    assert conditions() == ["ok"]


def test_a_lost_folder_fails_until_it_is_dropped(maildir, sync, conditions):
    sync(maildir)
    shutil.rmtree(maildir.source("Junk"))
    sync()
    assert conditions() == ["ok", "failing"]
    sync(drop=[maildir.source("Junk")])
    assert conditions() == ["ok"]


def test_an_error_that_ends_a_run_counts_but_a_mistyped_name_does_not(sync, conditions, tmp_path):
    sync(LocalHome("mbox", tmp_path / "mail"))
    with pytest.raises(InputError):
        sync(ham=["no such folder"])
    assert conditions() == ["ok", "ok"]
    with pytest.raises(InputError, match="--move needs"):
        sync(move=True)
    assert conditions() == ["failing", "failing"]


def test_throttling_is_a_failure_only_when_it_lasts(
    maildir, sync, spam_filter, conditions, monkeypatch
):
    sync(accounts=[str(maildir.root)])
    storage = spam_filter.storage
    record_run(storage, SyncStore(storage).plan, {maildir.source("Junk"): ThrottledError("slow")})
    assert conditions() == ["throttled"]
    assert health(storage).ok
    later(monkeypatch, 3)
    assert conditions() == ["failing"]
