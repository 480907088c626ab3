"""A flipped bit in the ledger is an error, and the remedy that it names works."""

import io
import os
import re
import shutil
import sqlite3
import struct
import subprocess
from contextlib import closing

import pytest

from spamnb import ModelError, SpamFilter
from spamnb.filter.reading import read
from spamnb.filter.transfer import export_model, import_model
from spamnb.store.location import open_database
from spamnb.store.rows import Row
from tests.filter.test_transfer import exported, metadata
from tests.letters import letter
from tests.models import MAIL, assert_opens_sound, labels_in, noise, records, snapshot_of, train
from tests.store.test_migration import KEPT, old
from tests.test_docs import PATH

__all__ = ["old"]

REMEDY = r"is damaged .*`spamnb export --skip-damaged"
PAGE_BYTES = 16384
[IDENTITY] = read(MAIL[:1]).identities.tolist()
KEYS = {"messages": IDENTITY, "excerpts": IDENTITY, "settings": "max_size", "notes": "plan"}
COLUMNS = [
    *(("messages", column) for column in [*Row._fields, "checksum"]),
    *(("excerpts", column) for column in ("identity", "packed", "checksum")),
    *((table, each) for table in ("settings", "notes") for each in ("name", "value", "checksum")),
]


def flipped(value, bit=0):
    if isinstance(value, int):
        return value ^ 1 << bit
    if isinstance(value, float):
        return struct.unpack("<d", flipped(struct.pack("<d", value), bit))[0]
    if isinstance(value, str):
        return flipped(value.encode(), bit).decode()
    return bytes([(value or b"\0")[0] ^ 1 << bit]) + value[1:]


def flip(location, table, column, key=None, bit=0):
    where = f"WHERE {'name' if table in ('settings', 'notes') else 'identity'} = ?"
    key = key or KEYS[table]
    with closing(open_database(location)) as database, database.transaction(write=True):
        [(value,)] = database.query(f"SELECT {column} FROM {table} {where}", [key])
        database.execute(f"UPDATE {table} SET {column} = ? {where}", [(flipped(value, bit), key)])


def salvaged(location, copy):
    """Save what is sound to another model. Return what was said of the rest."""
    export_model(location, file := io.BytesIO(), (said := []).append)
    import_model(copy, io.BytesIO(file.getvalue()))
    return " ".join(said)


def settings_of(location):
    with SpamFilter(location) as spam_filter:
        return spam_filter.status().settings


@pytest.fixture
def trained(location):
    train(location)
    with SpamFilter(location) as spam_filter:
        spam_filter.configure(spam_threshold=0.75, max_size=10**8)
    metadata(location, "plan", b"Inbox")
    metadata(location, "progress", b"12")
    return location


@pytest.mark.parametrize(("table", "column"), COLUMNS)
def test_export_refuses_a_flipped_bit_and_can_save_all_the_rest(trained, tmp_path, table, column):
    before, copy = records(trained), tmp_path / "copy"
    flip(trained, table, column)
    with pytest.raises(ModelError, match=REMEDY):
        exported(trained)

    said, expected = salvaged(trained, copy), {each.identity: each for each in before}
    if table == "messages":
        assert "damaged messages: 1;" in said
        del expected[IDENTITY]
    elif table == "excerpts":
        assert "damaged excerpts: 1;" in said
        expected[IDENTITY] = expected[IDENTITY]._replace(packed=b"", weight=0, low_margin=False)
    else:
        assert {"settings": "setting", "notes": "metadata"}[table] in said
    assert records(copy) == list(expected.values())
    assert settings_of(copy).spam_threshold == 0.75
    assert (settings_of(copy).max_size == 10**8) == (table != "settings")
    assert (metadata(copy, "progress") == b"12") == (table != "notes")
    assert_opens_sound(copy)


def test_the_remedy_works_as_the_error_spells_it(trained, spamnb, tmp_path, request):
    flip(trained, "messages", "label")
    [remedy] = re.findall("`(.*)`", spamnb("export", "backup", status=3).stderr)
    command = remedy.replace("OLD", '"$SPAMNB_MODEL"')
    shell = {"shell": True, "cwd": tmp_path, "env": os.environ | {"PATH": PATH}, "check": True}
    assert b"damaged messages: 1" in subprocess.run(command, capture_output=True, **shell).stderr
    if "://" in trained:
        with request.getfixturevalue("server").connect(trained) as connection:
            connection.execute("ALTER SCHEMA spamnb RENAME TO damaged")
        subprocess.run("spamnb export --model NEW | spamnb import", **shell)
    else:
        shutil.move(trained, tmp_path / "damaged")
        shutil.move(tmp_path / "NEW", trained)
    assert train(trained).count("new") == 1
    assert spamnb("export", "backup").stdout == "40 exported\n"


@pytest.mark.parametrize("column", ["label", "origin", "weight", "identity"])
def test_a_damaged_row_is_never_counted(trained, spamnb, column):
    flip(trained, "messages", column)
    assert re.search(REMEDY, spamnb("rebuild", status=3).stderr)
    snapshot_of(trained).unlink()
    done = spamnb("filter", stdin=MAIL[0], status=75)
    assert (done.stdout, bool(re.search(REMEDY, done.stderr.decode()))) == (MAIL[0], True)


@pytest.mark.parametrize("column", ["tags", "learnt"])
def test_a_writer_does_not_give_damage_a_good_checksum(trained, column):
    flip(trained, "messages", column)
    with SpamFilter(trained) as spam_filter:
        with pytest.raises(ModelError, match=REMEDY):
            spam_filter.learn(MAIL[0], "spam")
        with pytest.raises(ModelError, match=REMEDY):
            spam_filter.prune()


def test_a_reader_does_not_overlook_a_correction_whose_position_is_damaged(trained):
    stale = snapshot_of(trained).read_bytes()
    with SpamFilter(trained) as spam_filter:
        spam_filter.learn(MAIL[0], "spam")
        assert spam_filter._model.revision.position == 3
    flip(trained, "messages", "changed", bit=1)
    snapshot_of(trained).write_bytes(stale)
    with pytest.raises(ModelError, match=REMEDY):
        SpamFilter(trained)


def test_a_row_that_has_gone_is_missed(trained, spamnb, tmp_path):
    with closing(open_database(trained)) as database, database.transaction(write=True):
        database.execute("DELETE FROM messages WHERE identity = ?", [(IDENTITY,)])
    for command in (["export", "backup"], ["rebuild"]):
        assert "a message is missing" in spamnb(*command, status=3).stderr
    assert "damaged messages: 1;" in salvaged(trained, tmp_path / "copy")


@pytest.mark.parametrize("column", ["name", "value"])
def test_a_damaged_metadata_value_is_not_taken_for_another_or_for_none(trained, column):
    flip(trained, "notes", column)
    with pytest.raises(ModelError, match=REMEDY):
        metadata(trained, "plan")


def test_a_damaged_setting_gives_no_verdict(trained):
    flip(trained, "settings", "value", bit=1)
    snapshot_of(trained).unlink()
    with pytest.raises(ModelError, match=REMEDY):
        SpamFilter(trained)


@pytest.mark.parametrize(
    ("table", "column", "key"),
    [("messages", "label", None), ("settings", "value", "max_size"), ("notes", "value", "fixture")],
)
def test_what_was_migrated_has_checksums(old, table, column, key):
    with SpamFilter(old) as spam_filter:
        spam_filter.configure(max_size=10**8)
    exported(old)
    flip(old, table, column, key or min(labels_in(old)), bit=int(table == "settings"))
    with pytest.raises(ModelError, match=REMEDY):
        exported(old)


@pytest.mark.parametrize(
    "change", ["weight = -1", "weight = 1e30", "learnt = 0", "spam = 3", "person = 2", "held = 0"]
)
def test_format_1_refuses_what_it_could_not_have_written(old, tmp_path, change):
    before = labels_in(old)
    victim = next(record.identity for record in records(old) if record.weight)
    with closing(open_database(old)) as database, database.transaction(write=True):
        database.execute(f"UPDATE messages SET {change} WHERE identity = ?", [(victim,)])
    for use in (exported, SpamFilter):
        with pytest.raises(ModelError, match=REMEDY):
            use(old)
    salvaged(old, tmp_path / "copy")
    del before[victim]
    assert labels_in(tmp_path / "copy") == before


def pages_of(ledger):
    """Where the first page of each table and index starts."""
    with closing(sqlite3.connect(f"{ledger.as_uri()}?immutable=1", uri=True)) as connection:
        roots = connection.execute("SELECT name, rootpage FROM sqlite_master").fetchall()
    return {name: (page - 1) * PAGE_BYTES for name, page in roots}


def each_flip(whole, model, tables, step):
    """Put the ledger in place with one bit flipped: in a page's count of rows, or its first row."""
    (model / "ledger.sqlite").write_bytes(whole)
    for start in map(pages_of(model / "ledger.sqlite").get, tables):
        rows = start + int.from_bytes(whole[start + 5 : start + 7])
        places = [start + 4, *range(rows, min(rows + 40, start + PAGE_BYTES))]
        for place, bit in [(place, bit) for place in places for bit in range(8)][::step]:
            damaged = bytearray(whole)
            damaged[place] ^= 1 << bit
            (model / "ledger.sqlite").write_bytes(damaged)
            yield


def test_no_bit_of_the_file_changes_an_export_in_silence(model):
    train(model, MAIL[15:25], ["ham"] * 5 + ["spam"] * 5)
    with SpamFilter(model) as spam_filter:
        spam_filter.configure(spam_threshold=0.75)
    metadata(model, "plan", b"Inbox")
    good, saved = exported(model), []
    tables = ["messages", "excerpts", "sqlite_autoindex_excerpts_1", "settings", "notes", "steps"]
    for _ in each_flip((model / "ledger.sqlite").read_bytes(), model, tables, step=1):
        try:
            assert exported(model) == good
        except ModelError:
            saved.append(export_model(model, io.BytesIO(), str))
    assert len(saved) > 1000
    assert sum(count < 9 for count in saved) < 10  # only a wrong count of rows costs more than one


def test_an_export_of_a_damaged_ledger_of_format_1_fails_or_can_be_imported(model):
    model.mkdir()
    whole, backups = (KEPT / "ledger.sqlite").read_bytes(), set()
    for _ in each_flip(whole, model, ["messages", "settings"], step=5):
        try:
            backups.add(exported(model))
        except ModelError:
            continue
    assert {import_model(None, io.BytesIO(backup)).new for backup in backups} == {45}


def test_a_page_of_garbage_costs_only_the_messages_on_it(model, tmp_path):
    train(model, [letter(f"note {number}") for number in range(1200)], ["ham"] * 1200)
    ledger = model / "ledger.sqlite"
    whole, root = bytearray(ledger.read_bytes()), pages_of(ledger)["messages"]
    last = (int.from_bytes(whole[root + 8 : root + 12]) - 1) * PAGE_BYTES
    lost = int.from_bytes(whole[last + 3 : last + 5])
    whole[last : last + PAGE_BYTES] = b"\xa5" * PAGE_BYTES
    ledger.write_bytes(whole)
    with pytest.raises(ModelError, match=REMEDY):
        exported(model)
    assert f"damaged messages: {lost};" in salvaged(model, tmp_path / "copy")
    assert len(records(tmp_path / "copy")) == 1200 - lost > 800


def test_a_ledger_beyond_saving_does_not_recommend_saving_again(model, spamnb):
    train(model, *noise(5))
    ledger = model / "ledger.sqlite"
    whole = ledger.read_bytes()
    ledger.write_bytes(whole[:PAGE_BYTES].ljust(len(whole), b"\xa5"))
    assert "beyond saving" in spamnb("export", "--skip-damaged", "backup", status=3).stderr
