import random
import time
from contextlib import closing
from datetime import timedelta

import pytest

from spamnb import InputError, ModelError, SpamFilter
from spamnb.engine import capacity
from spamnb.store import snapshot
from spamnb.store.ledger import Ledger
from spamnb.store.location import open_database
from spamnb.text.hashing import VERSION
from tests.letters import letters
from tests.models import LABELS, MAIL, assert_sound, labels_in, noise, records, snapshot_of, train


def add_metadata(location, size):
    with closing(open_database(location)) as database, (ledger := Ledger(database)).writing():
        ledger.save_metadata("progress", random.Random(0).randbytes(size))


def fail(*_):
    raise ModelError("the disk is full")


@pytest.mark.parametrize("size", [500_000, 800_000, 1_300_000])
@pytest.mark.parametrize("metadata_bytes", [0, 100_000])
def test_prune_ends_under_the_size_and_uses_most_of_it(location, model, size, metadata_bytes):
    train(location, *noise(700))
    add_metadata(location, metadata_bytes)
    with SpamFilter(location) as spam_filter:
        evicted = spam_filter.prune(size)
        status = spam_filter.status()
        assert_sound(spam_filter)
    assert 0 < evicted == status.pruned + 700 - status.spam - status.ham < 700
    assert 0.7 * size < status.size <= size
    if model.exists():
        assert sum(path.stat().st_size for path in model.iterdir()) == status.size


def test_a_small_model_gives_up_its_zeros_before_any_message_or_verdict(model):
    train(model)
    unseen = letters("ham", 5, start=50) + letters("spam", 5, start=50)
    with SpamFilter(model) as spam_filter:
        verdicts = spam_filter.classify_many(unseen)
        assert spam_filter.prune(1_500_000) == 0
    assert sum(path.stat().st_size for path in model.iterdir()) < 600_000
    assert snapshot.load(snapshot_of(model), VERSION).settings.sparse
    with SpamFilter(model) as spam_filter:
        assert spam_filter.classify_many(unseen) == verdicts


def test_prune_ends_under_the_size_with_many_tiny_messages(location):
    train(location, [f"note {number}" for number in range(5000)], ["ham", "spam"] * 2500)
    with SpamFilter(location) as spam_filter:
        spam_filter.prune(500_000)
        assert 300_000 < spam_filter.status().size <= 500_000


def test_a_size_that_the_metadata_alone_would_fill_is_refused_and_evicts_nothing(location):
    train(location)
    add_metadata(location, 600_000)
    with SpamFilter(location) as spam_filter:
        with pytest.raises(InputError, match="this model needs"):
            spam_filter.prune(500_000)
        spam_filter.configure(max_size=500_000)
        spam_filter.partial_fit(*noise(2))
        assert spam_filter.status().pruned == 0


def test_the_least_weighty_go_first_and_keep_their_labels(location, monkeypatch):
    mail = letters("ham", 300) + letters("spam", 300) + noise(100)[0]
    labels = ["ham"] * 300 + ["spam"] * 300 + list(noise(100)[1])
    train(location, mail, labels)
    before = records(location)
    monkeypatch.setattr(capacity, "replay", lambda *_: None)  # between rounds of eviction
    with SpamFilter(location) as spam_filter:
        spam_filter.prune(560_000)
        with_excerpt = {record.identity for record in records(location) if record.packed}
        assert set(spam_filter.partial_fit(mail, labels)) == {"known"}
    worth = {record.identity: (record.low_margin, record.weight) for record in before}
    assert min(map(worth.get, with_excerpt)) >= max(map(worth.get, worth.keys() - with_excerpt))


def test_prune_by_age_evicts_only_what_was_labelled_long_ago(location, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1_000_000_000)
        train(location)
    with SpamFilter(location) as spam_filter:
        spam_filter.partial_fit(*noise(4))
        spam_filter.learn(MAIL[0], "spam")
        assert spam_filter.prune(older_than=timedelta(365)) == 39
        assert spam_filter.learn(MAIL[1], "spam") == "relabelled"
        assert spam_filter.status().pruned == 38
        assert_sound(spam_filter)


def test_past_its_cap_a_model_stays_bounded_and_goes_on_learning(location):
    with SpamFilter(location, starter=False) as spam_filter:
        spam_filter.configure(max_size=700_000)
        for start in range(0, 1500, 100):
            assert set(spam_filter.partial_fit(*noise(100, start))) == {"new"}
            assert spam_filter.status().size <= 700_000
        spam_filter.partial_fit(MAIL, LABELS)
        assert spam_filter.status().pruned
        unseen = letters("ham", 1, start=50) + letters("spam", 1, start=50)
        ham, spam = spam_filter.classify_many(unseen)
        assert ham.log_odds < 0 < spam.log_odds
        assert_sound(spam_filter)


def test_a_table_that_was_pruned_small_grows_again_with_the_ledger(model):
    train(model)
    with SpamFilter(model) as spam_filter:
        spam_filter.prune(500_000)
        small = spam_filter.status().settings.table_bits
        spam_filter.learn(noise(1)[0][0], "ham")
        assert spam_filter.status().size <= 500_000
        spam_filter.partial_fit(*noise(800))
        assert spam_filter.status().settings.table_bits > small


@pytest.mark.parametrize("step", ["evicting", "erasing"])
def test_a_failure_to_prune_itself_is_a_warning_and_the_mail_is_learnt(
    location, monkeypatch, caplog, step
):
    with SpamFilter(location) as spam_filter:
        spam_filter.configure(max_size=700_000)
        ledger = spam_filter._model.ledger
        with monkeypatch.context() as patch:
            broken = (ledger.database, "erase") if step == "erasing" else (ledger, "delete")
            patch.setattr(*broken, fail)
            assert spam_filter.partial_fit(*noise(400)) == ["new"] * 400
        assert "all was learnt, but the model could not prune itself" in caplog.text
        assert len(labels_in(location)) == 400
        spam_filter.learn(MAIL[0], "ham")
        assert spam_filter.status().size <= 700_000
        assert_sound(spam_filter)


def test_a_failure_to_erase_says_that_the_message_is_forgotten_but_not_erased(model, monkeypatch):
    train(model)
    with SpamFilter(model) as spam_filter:
        monkeypatch.setattr(spam_filter._model.ledger.database, "erase", fail)
        for _ in range(2):  # the second try erases too, though it finds nothing to forget
            with pytest.raises(ModelError, match=r"have left the model.*text may still be"):
                spam_filter.forget(MAIL[0])
        assert spam_filter.status().ham == 19


def test_the_commands_say_what_they_did(location, spamnb):
    train(location)
    assert spamnb("prune").stdout.startswith("0 evicted; ")
    rebuilt = spamnb("rebuild", "--learner", "complement").stdout
    assert rebuilt == "rebuilt from 40 messages, with the complement learner\n"
    assert {record.weight for record in records(location)} == {1}
    assert spamnb("prune", "--older-than", "0d").stdout.startswith("40 evicted; ")
    assert "500KB or more" in spamnb("prune", "--max-size", "1KB", status=3).stderr
