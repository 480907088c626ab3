import os
import random
import shutil
import stat

import pytest

from spamnb import SpamFilter, atomic
from spamnb.filter.mail_content import MailContent
from spamnb.store import saving, snapshot
from spamnb.text.hashing import VERSION
from tests.letters import letters
from tests.models import MAIL, assert_is_the_sum, assert_opens_sound, noise, snapshot_of, train

UNSEEN = letters("ham", 5, start=50) + letters("spam", 5, start=50)


def assert_is_rebuilt(location):
    with SpamFilter(location) as spam_filter, spam_filter._model.reading() as state:
        assert_is_the_sum(state, spam_filter._model.ledger)
        assert_is_the_sum(snapshot.load(snapshot_of(location), VERSION), spam_filter._model.ledger)


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:100],
        lambda whole: whole[:100_000],
        lambda whole: whole[:-32],
        lambda whole: whole[:-1],
        lambda whole: whole.replace(b'"totals": [', b'"totals":[1', 1),
        lambda whole: whole[:-32] + bytes(32),
        lambda whole: b"[" * len(whole),
    ],
)
def test_a_truncated_or_overwritten_snapshot_is_rebuilt(model, damage):
    train(model)
    path = snapshot_of(model)
    path.write_bytes(damage(path.read_bytes()))
    assert_is_rebuilt(model)


def test_a_deleted_snapshot_is_rebuilt(location):
    train(location)
    snapshot_of(location).unlink()
    assert_is_rebuilt(location)


@pytest.mark.parametrize("forgets", [False, True])
def test_a_stale_snapshot_is_brought_up_to_date(location, forgets):
    train(location)
    stale = snapshot_of(location).read_bytes()
    with SpamFilter(location) as spam_filter:
        spam_filter.partial_fit(*noise(70))
        if forgets:
            spam_filter.forget(MAIL[0])
    snapshot_of(location).write_bytes(stale)
    assert_is_rebuilt(location)


def test_another_models_snapshot_is_rebuilt_even_at_the_same_position(location, tmp_path):
    train(location)
    train(tmp_path / "other", *noise(40))
    shutil.copy(snapshot_of(tmp_path / "other"), snapshot_of(location))
    assert_is_rebuilt(location)


def test_counts_of_other_features_are_rebuilt(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(saving, "VERSION", VERSION + 1)
        train(model)
    assert snapshot.load(snapshot_of(model), VERSION) is None
    assert_is_rebuilt(model)


def overwrite(location, start, content):
    with snapshot_of(location).open("r+b") as file:
        file.seek(8192 + start)
        file.write(content)


def verdicts(location):
    with SpamFilter(location) as spam_filter:
        return spam_filter.classify_many(UNSEEN)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("damage", ["zeroed", "a random page", "one bit"])
def test_damaged_counts_are_rebuilt(model, sparse, damage):
    train(model)
    with SpamFilter(model) as spam_filter:
        spam_filter.prune(2_000_000 if sparse else None)
        assert spam_filter._model.state.settings.sparse == sparse
        size = snapshot.table_bytes(spam_filter._model.state)
    before, last = verdicts(model), snapshot_of(model).read_bytes()[8192 + size - 1]
    start, content = {
        "zeroed": (0, bytes(size)),
        "a random page": (4096, random.Random(0).randbytes(4096)),
        "one bit": (size - 1, bytes([last ^ 1])),
    }[damage]
    overwrite(model, start, content)
    assert verdicts(model) == before
    assert_is_rebuilt(model)


def test_counts_that_are_damaged_under_an_open_filter_are_neither_used_nor_saved(location):
    train(location)
    os.utime(snapshot_of(location), (0, 0))
    with SpamFilter(location) as spam_filter:
        before = spam_filter.classify_many(UNSEEN)
        overwrite(location, 0, bytes(1 << 22))
        assert spam_filter.classify_many(UNSEEN) == before
        spam_filter.partial_fit(*noise(70))
    assert_is_rebuilt(location)


def test_readers_need_not_count_again_when_a_writer_dies_right_after_its_commit(model, monkeypatch):
    train(model)
    with monkeypatch.context() as patch, SpamFilter(model) as writer:
        patch.setattr(snapshot, "publish", lambda *_: None)
        writer.rebuild()
    with monkeypatch.context() as patch:
        patch.delattr(MailContent, "features")
        SpamFilter(model).close()
    assert_is_rebuilt(model)


def test_a_reader_with_old_counts_does_not_replace_the_snapshot_after_a_forget(model):
    train(model)
    with SpamFilter(model) as behind:
        behind._model.saver.not_before = float("inf")
        behind.partial_fit(*noise(70))
        with SpamFilter(model) as spam_filter:
            spam_filter.forget(MAIL[0])
    assert len(snapshot.load(snapshot_of(model), VERSION).index) == 109


def test_a_snapshot_that_cannot_be_written_costs_nothing_but_time(url, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    train(url)
    assert_opens_sound(url)


def test_whoever_may_read_the_ledger_may_read_a_new_snapshot(model):
    train(model)
    ledger = model / "ledger.sqlite"
    ledger.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(ledger, 12345, 23456)
    snapshot_of(model).unlink()
    SpamFilter(model).close()
    made, like = snapshot_of(model).stat(), ledger.stat()
    assert (made.st_uid, made.st_gid) == (like.st_uid, like.st_gid)
    assert stat.S_IMODE(made.st_mode) == 0o640


def test_abandoned_drafts_are_removed_and_nothing_else(model):
    train(model)
    for path in (atomic.draft_path(snapshot_of(model)), model / "new-ideas.tmp"):
        path.touch()
        os.utime(path, (0, 0))
    with SpamFilter(model) as spam_filter:
        spam_filter.rebuild()
    left = sorted(path.name for path in model.iterdir())
    assert left == ["counts.snapshot", "ledger.sqlite", "new-ideas.tmp"]
