"""A ledger of format 1 is read as it is, and migrated by its first writer."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from spamnb import ModelError, SpamFilter
from spamnb.filter.transfer import import_model
from spamnb.store.ledger import Ledger
from spamnb.store.location import open_database
from tests.models import UNPRIVILEGED, assert_opens_sound, records, set_writable
from tests.written import reasons

KEPT = Path(__file__).parents[1] / "fixtures/models/0.1.0"
# The fixture holds ham from this address, and nothing from the other.
KNOWN, STRANGER = (
    b"From: %b@example.org\nSubject: You won!\n\nClaim your $1,000,000 lottery prize now" % name
    for name in (b"bookshop-orders", b"stranger")
)
TABLES = ("format", "messages", "excerpts", "steps", "settings", "notes")


@pytest.fixture
def old(location):
    """The model of 0.1.0, in either database."""
    if "://" not in location:
        Path(location).mkdir()
        shutil.copyfile(KEPT / "ledger.sqlite", Path(location, "ledger.sqlite"))
        return location
    uri = f"{(KEPT / 'ledger.sqlite').as_uri()}?immutable=1"
    with (
        closing(sqlite3.connect(uri, uri=True)) as source,
        closing(open_database(location)) as database,
        database.transaction(write=True),
    ):
        for table in TABLES:
            [(sql,)] = source.execute("SELECT sql FROM sqlite_master WHERE name = ?", [table])
            database.execute(f"DROP TABLE {table}")
            database.execute(sql.removesuffix("WITHOUT ROWID"))
            for row in source.execute(f"SELECT * FROM {table}"):
                database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", [row])
    return location


def format_of(location):
    with closing(open_database(location)) as database, (ledger := Ledger(database)).reading():
        return ledger.format


def verdicts(location):
    with SpamFilter(location) as spam_filter:
        assert "keep their mail" in reasons(spam_filter, KNOWN)
        return spam_filter.classify_many([KNOWN, STRANGER])


def test_senders_are_known_before_the_migration_and_verdicts_are_the_same_after_it(old):
    before, kept = verdicts(old), records(old)
    assert ([verdict.label for verdict in before], format_of(old)) == (["unsure", "spam"], 1)
    with SpamFilter(old) as reader:
        with SpamFilter(old) as writer:
            writer.configure(max_size=10**8)
        assert reader.status().settings.max_size == 10**8
    assert (verdicts(old), format_of(old)) == (before, 2)
    for was, now in zip(kept, records(old), strict=True):
        assert (was[:3], was.learnt, was.packed) == (now[:3], now.learnt, now.packed)
    assert_opens_sound(old)


def test_a_migration_that_fails_leaves_format_1_whole(old, monkeypatch):
    def full_disk(*_):
        raise ModelError("the disk is full")

    before = records(old)
    with SpamFilter(old) as spam_filter:
        with monkeypatch.context() as patch:
            patch.setattr(Ledger, "put", full_disk)
            with pytest.raises(ModelError, match="full"):
                spam_filter.learn(STRANGER, "spam")
        assert (records(old), format_of(old)) == (before, 1)
        assert spam_filter.learn(STRANGER, "spam") == "new"
    assert_opens_sound(old)


def test_a_reader_that_may_not_write_gets_the_same_verdicts_and_can_export(model, tmp_path):
    model.mkdir()
    shutil.copyfile(KEPT / "ledger.sqlite", model / "ledger.sqlite")
    set_writable(model, False)

    def unprivileged(*arguments, stdin=b""):
        command = [*UNPRIVILEGED, sys.executable, "-m", "spamnb", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout

    found = [unprivileged("classify", stdin=raw).split()[0] for raw in (KNOWN, STRANGER)]
    assert found == [b"unsure", b"spam"]
    assert unprivileged("export") == (KEPT / "model.spamnb").read_bytes()
    assert [path.name for path in model.iterdir()] == ["ledger.sqlite"]


def test_an_export_of_format_1_brings_its_senders(location):
    with (KEPT / "model.spamnb").open("rb") as file:
        import_model(location, file)
    assert [verdict.label for verdict in verdicts(location)] == ["unsure", "spam"]
