import io
import os
import stat
import subprocess
import sys
from contextlib import closing

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from spamnb import InputError, LimitError, ModelError, SpamFilter
from spamnb.filter.transfer import Imported, export_model, import_model
from spamnb.store import export
from spamnb.store.ledger import Ledger
from spamnb.store.location import open_database
from spamnb.store.roster import Origin
from tests.fuzz.import_ import SMALL, check, framed, message
from tests.letters import letters
from tests.models import MAIL, assert_opens_sound, labels_in, noise, records, train

UNSEEN = letters("ham", 5, start=50) + letters("spam", 5, start=50)
START, END = (b"S", SMALL), (b"E", b"")


def exported(location):
    export_model(location, file := io.BytesIO())
    return file.getvalue()


def note(location, name, value=None):
    with closing(open_database(location)) as database, (ledger := Ledger(database)).writing():
        if value:
            ledger.save_note(name, value)
        return ledger.note(name)


def verdicts(location):
    with SpamFilter(location) as spam_filter:
        return spam_filter.classify_many(UNSEEN), spam_filter.status().settings


@pytest.fixture
def source(tmp_path):
    """A model with some of everything: pruned messages, the program's labels, settings, a note."""
    with SpamFilter(tmp_path / "source") as spam_filter:
        spam_filter.partial_fit(*noise(600))
        spam_filter.prune(900_000)
        spam_filter.partial_fit(MAIL[:20], ["ham"] * 20)
        spam_filter.partial_fit(MAIL[20:], ["spam"] * 20, by_person=False)
        spam_filter.configure(spam_threshold=0.75)
    note(tmp_path / "source", "progress", b"\0\xff")
    return tmp_path / "source"


def test_a_model_moves_whole_to_either_database_and_back(source, location, tmp_path, spamnb):
    assert spamnb("export", "file", "--model", source).stdout == "640 exported\n"
    assert spamnb("import", "file").stdout == "640 new, 0 known, 0 relabelled\n"
    piped = spamnb("export", stdin=b"").stdout
    assert piped == (tmp_path / "file").read_bytes()
    spamnb("import", "--model", "back", stdin=piped)
    for copy in (location, tmp_path / "back"):
        assert (records(copy), verdicts(copy)) == (records(source), verdicts(source))
        assert note(copy, "progress") == b"\0\xff"
        assert_opens_sound(copy)


def test_importing_again_changes_nothing(source, location):
    import_model(location, io.BytesIO(exported(source)))
    assert import_model(location, io.BytesIO(exported(source))) == Imported(0, 640, 0, 0)
    assert exported(location) == exported(source)


def test_a_model_that_has_learnt_keeps_its_labels_settings_and_notes(source, location):
    own = letters("spam", 10, start=100)
    with SpamFilter(location, learner="multinomial") as spam_filter:
        spam_filter.partial_fit([MAIL[0], MAIL[-1], *own], ["spam", "ham", *["spam"] * 10])
        before, settings = labels_in(location), spam_filter.status().settings
        spam_filter.learn(MAIL[1], "spam", by_person=False)
    note(location, "progress", b"ours")
    assert import_model(location, io.BytesIO(exported(source))) == Imported(637, 2, 1, 0)
    assert labels_in(location) == labels_in(source) | before
    assert (verdicts(location)[1], note(location, "progress")) == (settings, b"ours")
    assert {
        each.weight for each in records(location) if each.packed and each.origin == Origin.PERSON
    } == {1}
    assert_opens_sound(location)


@pytest.mark.parametrize("has_notes", [False, True])
def test_notes_come_only_to_a_model_with_none_and_it_is_said(source, location, spamnb, has_notes):
    train(location, UNSEEN[:1], ["ham"])
    note(location, "plan", has_notes and b"ours")
    said = spamnb("import", stdin=exported(source)).stderr
    assert note(location, "progress") == (None if has_notes else b"\0\xff")
    assert (b"sync --list" in said) != has_notes


def test_a_failed_restore_does_not_cost_the_backup_at_the_next_export(source, location, spamnb):
    spamnb("export", "backup", "--model", source)
    backup = source.with_name("backup").read_bytes()
    spamnb("import", stdin=backup[:5000], status=3)
    assert "there is no model" in spamnb("export", "backup", status=3).stderr
    train(location, UNSEEN[:1], ["ham"])
    assert "10 times as much" in spamnb("export", "backup", status=3).stderr
    assert source.with_name("backup").read_bytes() == backup


def test_an_import_that_would_make_the_model_prune_itself_is_refused(source, location):
    with SpamFilter(location) as spam_filter:
        spam_filter.configure(max_size=600_000)
        spam_filter.learn(UNSEEN[0], "ham")
    before = exported(location)
    with pytest.raises(LimitError, match=r"nothing was imported.*--max-size"):
        import_model(location, io.BytesIO(exported(source)))
    assert exported(location) == before


def test_a_damaged_export_imports_nothing_and_a_good_one_then_does(source, location):
    train(location, UNSEEN[:1], ["ham"])
    before, whole = exported(location), exported(source)
    for damaged in (whole[:-9], whole[:-1], whole[:-20] + b"?" + whole[-19:], whole + whole):
        with pytest.raises(InputError, match=r"is damaged.*export the model again"):
            import_model(location, io.BytesIO(damaged))
        assert exported(location) == before
    assert import_model(location, io.BytesIO(whole)).new == 640


def test_no_cut_and_no_changed_byte_goes_unnoticed():
    whole = framed([START, (b"N", b"name\0value"), message(), END])
    assert import_model(None, io.BytesIO(whole)).new == 1
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            with pytest.raises(InputError):
                import_model(None, io.BytesIO(damaged))


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([message()], "settings"),
        ([(b"S", b'{"table_bits": 40}')], "settings"),
        ([(b"S", b'{"max_size": NaN}')], "settings"),
        ([(b"S", b"[" * 4000)], "settings"),
        ([START, START], "something unknown"),
        ([START, message(), message()], "out of order"),
        ([START, message(weight=float("nan"))], "a weight"),
        ([START, message(weight=-1)], "a weight"),
        ([START, message(excerpt=b"no pieces")], "excerpt makes no sense"),
        ([START, message(excerpt=bytes(export.MAX_EXCERPT_BYTES + 1))], "over the limit"),
        ([START, (b"M", message()[1][:-3])], "cannot be unpacked"),
        ([START, (b"M", message()[1] + zstandard.compress(b"more"))], "cannot be unpacked"),
        ([START, (b"M", bytes(export.MAX_EXCERPT_BYTES + 1))], "over the limit"),
        ([START, (b"N", b"\xff\0")], "a note"),
        ([START, *[(b"N", b"a\0")] * 10_001], "limit of .* 10,000 notes"),
    ],
)
def test_nonsense_with_good_checksums_is_refused_by_name(frames, cause):
    with pytest.raises(InputError, match=cause):
        import_model(None, io.BytesIO(framed([*frames, END])))


@given(st.lists(st.sampled_from([b"\xffm", b"\xffN", b"\xf2", b"\1" * 23]) | st.binary()))
def test_any_input_is_imported_or_refused(pieces):
    assert check(import_model, InputError, b"".join(pieces)) in (None, *range(len(pieces) + 1))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not a spamnb export"), (MAIL[0], "not a"), (b"spamnb export 3\n", "upgrade spamnb")],
)
def test_another_kind_of_file_is_refused_and_creates_no_model(model, spamnb, content, cause):
    assert cause.encode() in spamnb("import", stdin=content, status=3).stderr
    assert not model.exists()


def test_an_export_is_private_even_through_the_shell(source, tmp_path, spamnb):
    spamnb("export", "named", "--model", source, umask=0)
    with (tmp_path / "redirected").open("wb") as file:
        os.fchmod(file.fileno(), 0o666)
        subprocess.run([sys.executable, "-m", "spamnb", "export", "--model", source], stdout=file)
    for name in ("named", "redirected"):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
        assert (tmp_path / name).read_bytes() == exported(source)


def test_export_replaces_only_an_export_and_only_with_a_whole_one(source, tmp_path, spamnb):
    (tmp_path / "mail").write_bytes(MAIL[0])
    assert "is not an export" in spamnb("export", "mail", "--model", source, status=3).stderr
    (tmp_path / "backup").write_bytes(framed([START, END]))
    spamnb("export", "backup", "--model", source)
    whole = exported(source)

    with closing(open_database(source)) as database, database.transaction(write=True):
        database.execute("UPDATE excerpts SET packed = ? WHERE identity > 0", [(b"rot",)])
    with pytest.raises(ModelError, match="is damaged"):
        exported(source)
    spamnb("export", "backup", "--model", source, status=3)
    assert ((tmp_path / "backup").read_bytes(), (tmp_path / "mail").read_bytes()) == (
        whole,
        MAIL[0],
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup", "mail", "source"]
