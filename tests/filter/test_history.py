import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta

import pytest

from spamnb import InputError, ModelError, SpamFilter
from spamnb.filter.history import DayCounts, table
from spamnb.filter.history.background import WRITER
from tests.letters import letter, letters, words
from tests.models import train
from tests.sync.homes import later

HAM = letter(words("ham", 60, 901), "Größe 100% geklärt", "Ann Lee <ann@example.org>", 1)
SPAM = letter(words("spam", 60, 902), "Prize", "win@lotto.example", 2)
UNSURE = letter("zebracorn", "zqx", "who@example.net", 3)


@pytest.fixture
def history(location):
    train(location)
    with SpamFilter(location) as spam_filter:
        verdicts = spam_filter.history.record([HAM, UNSURE, SPAM])
        assert verdicts == spam_filter.classify_many([HAM, UNSURE, SPAM])
        assert [verdict.label for verdict in verdicts] == ["ham", "unsure", "spam"]
        yield spam_filter.history


def numbers(history, *arguments, **options):
    return [entry.number for entry in history.search(*arguments, **options)]


def test_an_entry_can_be_found_explained_and_corrected(history, location):
    entry = history.get(1)
    assert (entry.sender_name, entry.sender) == ("Ann Lee", "ann@example.org")
    assert (entry.subject, entry.message_id) == ("Größe 100% geklärt", "1@example.org")
    assert entry.reason.startswith("it reads as ham: ")
    assert abs(entry.time - time.time()) < 60

    assert numbers(history) == [3, 2, 1]
    assert numbers(history, limit=1, offset=1) == [2]
    assert numbers(history, order="review") == [2, 3, 1]
    assert numbers(history, verdict="spam") == numbers(history, "<2@example.org>") == [3]
    assert numbers(history, message_id="<2@example.org>") == [3]
    assert numbers(history, "GEKLÄRT lee") == numbers(history, "%") == [1]
    assert numbers(history, "_") == numbers(history, "lee prize") == numbers(history, "'\0!") == []

    with SpamFilter(location) as other:
        assert history.explain(3) == other.explain(SPAM)
        assert history.correct(3, "ham") == "new"
        assert other.learn(SPAM, "ham") == "known"
        other.learn(UNSURE, "spam")
    assert history.get(3).label == "ham"
    assert numbers(history, unlabelled=True) == [1]
    [day] = history.daily_counts()
    assert day == DayCounts(date.today(), spam=1, unsure=1, ham=1, rescued=1, missed=1)
    for number in (4, 0, 10**30):
        with pytest.raises(InputError, match="has no entry"):
            history.get(number)


def test_it_is_bounded_in_age_and_number(history, monkeypatch):
    later(monkeypatch, 8)
    assert numbers(history, since=timedelta(days=7)) == []
    monkeypatch.setattr(table, "MAX_ENTRIES", 4)
    history.record(letters("ham", 2, 100))
    assert numbers(history) == [5, 4, 3, 2]
    later(monkeypatch, 23)
    assert numbers(history) == [5, 4]
    history.record(letters("ham", 1, 200))
    assert [bool(history._table.excerpt(n)) for n in range(1, 7)] == [False] * 3 + [True] * 3


def test_forget_erases_an_entry_and_its_number_is_not_given_again(history, location, model):
    with SpamFilter(location) as spam_filter:
        spam_filter.forget(SPAM)
    history.record([HAM])
    assert numbers(history) == [4, 2, 1]
    assert not any(b"lotto" in path.read_bytes() for path in model.glob("*"))


def test_only_its_owner_can_read_it(model):
    train(model)
    (model / "ledger.sqlite").chmod(0o644)
    with SpamFilter(model) as spam_filter:
        spam_filter.history.record([HAM])
    assert (model / "history.sqlite").stat().st_mode & 0o777 == 0o600


def test_the_setting_says_whose_verdicts_are_kept(location):
    with SpamFilter(location) as spam_filter:
        spam_filter.classify_arrivals([HAM])
        spam_filter.configure(history="all")
        spam_filter.classify_arrivals([SPAM])
        WRITER.flush(20)
        assert [entry.subject for entry in spam_filter.history.search()] == ["Prize"]
        spam_filter.configure(history="off")
        spam_filter.history.record([HAM])
        assert spam_filter.history.search() == []


def test_a_user_takes_the_sites_setting(model, tmp_path):
    with SpamFilter(model) as site, SpamFilter(tmp_path / "ann", site=site) as user:
        site.configure(history="all")
        user.classify_arrivals([SPAM])
        WRITER.flush(20)
        assert (len(user.history.search()), len(site.history.search())) == (1, 0)


def test_a_locked_or_damaged_history_stops_no_verdict(model, caplog):
    with SpamFilter(model) as spam_filter:
        spam_filter.configure(history="all")
        verdicts = spam_filter.history.record([SPAM])
        with closing(sqlite3.connect(model / "history.sqlite")) as other:
            other.execute("BEGIN EXCLUSIVE")
            started = time.monotonic()
            assert spam_filter.classify_arrivals([SPAM]) == verdicts
            assert time.monotonic() - started < 5
        WRITER.flush(20)
        assert len(spam_filter.history.search()) == 2

        (model / "history.sqlite").write_bytes(b"damaged" * 1000)
        assert spam_filter.history.record([SPAM]) == verdicts
        assert "missing from the history" in caplog.text
        with pytest.raises(ModelError, match="remove the file"):
            spam_filter.history.search()


def test_it_is_written_while_the_ledger_is_locked(history, location):
    with SpamFilter(location) as writer, writer._model.changing():
        history.record([HAM])
    assert len(history.search()) == 4
