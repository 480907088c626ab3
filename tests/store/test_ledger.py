"""What holds of the ledger in either database."""

import sqlite3
import threading
from contextlib import closing

import pytest
import zstandard

from spamnb import InputError, ModelError, SpamFilter
from spamnb.store import revisions
from spamnb.store.ledger import Ledger
from spamnb.store.location import open_database
from tests.letters import letter
from tests.models import MAIL, assert_sound, noise, records, snapshot_of, train


def alter(location, sql):
    with closing(open_database(location)) as database, database.transaction(write=True):
        database.execute(sql)


def test_a_model_that_does_not_exist_reads_as_empty_and_stays_so(location, spamnb, tmp_path):
    assert "0 spam, 0 ham" in spamnb("status").stdout
    spamnb("classify", stdin=MAIL[0])
    assert b"there is no model in" in spamnb("forget", "-", stdin=MAIL[0], status=3).stderr
    with SpamFilter(location) as spam_filter:
        assert not spam_filter.forget(MAIL[0])
    for command in (["prune"], ["rebuild"], ["export", "backup"]):
        assert "there is no model in" in spamnb(*command, status=3).stderr
    with closing(open_database(location)) as database, database.transaction(write=False):
        assert not database.exists()
    assert list(tmp_path.iterdir()) == []


def test_a_newer_format_is_an_error_that_says_to_upgrade(location, spamnb):
    train(location)
    before = records(location)
    with SpamFilter(location) as opened_earlier:
        alter(location, "UPDATE format SET version = 3")
        with pytest.raises(ModelError, match=r"has format 3.*upgrade spamnb"):
            opened_earlier.learn(letter("new"), "spam")
    for command in (["classify", "--exit-code"], ["train", "--spam", "-"], ["prune"]):
        done = spamnb(*command, stdin="Subject: hi\n\nhi\n", status=3)
        assert (done.stdout, done.stderr.count("upgrade spamnb\n")) == ("", 1)
    alter(location, "UPDATE format SET version = 2")
    assert records(location) == before


@pytest.mark.parametrize(
    "damage",
    ["DELETE FROM format", "DELETE FROM excerpts", "INSERT INTO settings VALUES ('x', '{', 0)"],
)
def test_lost_rows_are_damage_and_never_a_verdict(location, damage):
    train(location)
    alter(location, damage)
    snapshot_of(location).unlink()
    with pytest.raises(ModelError, match=r"is damaged.*restore"):
        SpamFilter(location)


def test_a_reader_does_not_wait_for_a_writer_or_see_its_work(location, spamnb):
    train(location)
    with closing(open_database(location)) as database, Ledger(database).writing():
        database.execute("DELETE FROM excerpts")
        database.execute("UPDATE format SET version = 3")
        snapshot_of(location).unlink()
        spamnb("classify", "--exit-code", stdin=MAIL[0], status=1)


def test_a_reader_keeps_one_view_while_others_commit(location):
    train(location)
    with closing(open_database(location)) as database, (ledger := Ledger(database)).reading():
        revision = ledger.revisions.latest()
        train(location, *noise(2))
        assert (ledger.revisions.latest(), len(ledger.entries())) == (revision, 40)


def test_a_later_writer_cannot_commit_first_so_a_follower_misses_nothing(location):
    train(location)
    with SpamFilter(location) as slow, SpamFilter(location) as follower:
        quick = threading.Thread(target=train, args=(location, *noise(2)))
        with slow._model.changing() as change:
            quick.start()
            quick.join(0.5)
            assert quick.is_alive()
            assert follower.status().spam == 20
            entry = slow._model.state.index.entries[:1].copy()
            entry["weight"] += 1
            slow._model.apply(entry)
            change.touched.add(int(entry["identity"][0]))
        quick.join()
        assert follower.status().spam == 21
        assert_sound(follower)


def test_a_reader_that_is_further_behind_than_the_history_starts_again(location, monkeypatch):
    monkeypatch.setattr(revisions, "MAX_REVISIONS", 2)
    train(location)
    with SpamFilter(location) as reader, SpamFilter(location) as writer:
        for message in noise(5)[0]:
            writer.learn(message, "spam")
        with writer._model.reading():
            assert reader._model.revision not in writer._model.ledger.revisions
        assert_sound(reader)


def test_metadata_is_kept_replaced_and_removed(location):
    with closing(open_database(location)) as database:
        ledger = Ledger(database)
        for value in (b"\0\xff%s?", b"", None):
            with ledger.writing():
                ledger.save_metadata("100% it's?", value)
            with ledger.reading():
                assert ledger.metadata_value("100% it's?") == value


def test_after_forget_no_file_holds_the_text_or_its_packed_form(location, request, model):
    secret = letter("the combination is xq7zk41vw9pj83hd, tell nobody", "Private")
    with SpamFilter(location) as spam_filter, SpamFilter(location) as reader:
        spam_filter.learn(secret, "ham")
        [packed] = [record.packed for record in records(location)]
        assert b"xq7zk41vw9pj83hd" in zstandard.decompress(packed)
        for start in range(0, 300, 50):  # which moves rows from page to page
            spam_filter.partial_fit(*noise(50, start))
        reader.classify(secret)

        def contents():
            files = list(snapshot_of(location).parent.iterdir())
            if location != str(model):  # the server's own log of changes is beyond our reach
                server = request.getfixturevalue("server")
                with server.connect(location) as connection:
                    connection.execute("CHECKPOINT")
                    ours = "SELECT oid FROM pg_database WHERE datname = current_database()"
                    [(number,)] = connection.execute(ours)
                files += (server.data / "base" / str(number)).iterdir()
            return b"".join(path.read_bytes() for path in files)

        assert packed in contents()
        assert spam_filter.forget(secret)
        left = contents()
    pieces = [packed[start : start + 24] for start in range(0, len(packed) - 24, 24)]
    assert [piece for piece in [b"xq7zk41vw9pj83hd", *pieces] if piece in left] == []


def test_the_ledger_is_an_ordinary_sqlite_file_with_a_version(model):
    train(model)
    with closing(sqlite3.connect(model / "ledger.sqlite")) as connection:
        assert connection.execute("SELECT version FROM format").fetchall() == [(2,)]
        assert connection.execute("SELECT SUM(label), COUNT(*) FROM messages").fetchone() == (
            20,
            40,
        )


@pytest.mark.parametrize("text", ["", "mysql://ann:hunter2@db/x", "host=db password=hunter2"])
def test_what_is_neither_a_folder_nor_our_url_is_refused_and_not_repeated(text):
    with pytest.raises(InputError, match="a folder or a postgresql") as raised:
        SpamFilter(text)
    assert "hunter2" not in str(raised.value)
