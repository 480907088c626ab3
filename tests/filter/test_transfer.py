import io
import os
import stat
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from spamnb import InputError, LimitError, ModelError, SpamFilter
from spamnb.filter.transfer import Imported, export_model, import_model
from spamnb.store import export
from spamnb.store.index import Origin
from spamnb.store.ledger import Ledger
from spamnb.store.location import open_database
from tests.fuzz.import_ import SMALL, VERSIONS, check, framed, message
from tests.letters import letters
from tests.models import MAIL, UNPRIVILEGED, assert_opens_sound, labels_in, noise, records, train

UNSEEN = letters("ham", 5, start=50) + letters("spam", 5, start=50)
START, END = (b"S", SMALL), (b"E", b"")
each_version = pytest.mark.parametrize("version", VERSIONS)


def exported(location):
    export_model(location, file := io.BytesIO())
    return file.getvalue()


def metadata(location, name, value=None):
    with closing(open_database(location)) as database, (ledger := Ledger(database)).writing():
        if value:
            ledger.save_metadata(name, value)
        return ledger.metadata_value(name)


def verdicts(location):
    with SpamFilter(location) as spam_filter:
        return spam_filter.classify_many(UNSEEN), spam_filter.status().settings


@pytest.fixture
def source(tmp_path):
    """A model with pruned messages, the program's labels, settings and metadata."""
    with SpamFilter(tmp_path / "source") as spam_filter:
        spam_filter.partial_fit(*noise(600))
        spam_filter.prune(900_000)
        spam_filter.partial_fit(MAIL[:20], ["ham"] * 20)
        spam_filter.partial_fit(MAIL[20:], ["spam"] * 20, by_person=False)
        spam_filter.configure(spam_threshold=0.75)
    metadata(tmp_path / "source", "progress", b"\0\xff")
    return tmp_path / "source"


def test_a_model_moves_whole_to_either_database_and_back(source, location, tmp_path, spamnb):
    assert spamnb("export", "file", "--model", source).stdout == "640 exported\n"
    assert spamnb("import", "file").stdout == "640 new, 0 known, 0 relabelled\n"
    piped = spamnb("export", stdin=b"").stdout
    assert piped == (tmp_path / "file").read_bytes()
    spamnb("import", "--model", "back", stdin=piped)
    for copy in (location, tmp_path / "back"):
        assert (records(copy), verdicts(copy)) == (records(source), verdicts(source))
        assert metadata(copy, "progress") == b"\0\xff"
        assert_opens_sound(copy)


def test_importing_again_changes_nothing(source, location):
    import_model(location, io.BytesIO(exported(source)))
    assert import_model(location, io.BytesIO(exported(source))) == Imported(0, 640, 0, 0)
    assert exported(location) == exported(source)


def test_a_model_that_has_learnt_keeps_its_labels_settings_and_metadata(source, location):
    own = letters("spam", 10, start=100)
    with SpamFilter(location, learner="multinomial") as spam_filter:
        spam_filter.partial_fit([MAIL[0], MAIL[-1], *own], ["spam", "ham", *["spam"] * 10])
        before, settings = labels_in(location), spam_filter.status().settings
        spam_filter.learn(MAIL[1], "spam", by_person=False)
    metadata(location, "progress", b"ours")
    assert import_model(location, io.BytesIO(exported(source))) == Imported(637, 2, 1, 0)
    assert labels_in(location) == labels_in(source) | before
    assert (verdicts(location)[1], metadata(location, "progress")) == (settings, b"ours")
    assert {
        each.weight for each in records(location) if each.packed and each.origin == Origin.PERSON
    } == {1}
    assert_opens_sound(location)


@pytest.mark.parametrize("has_metadata", [False, True])
def test_metadata_comes_only_to_a_model_with_none_and_it_is_said(
    source, location, spamnb, has_metadata
):
    train(location, UNSEEN[:1], ["ham"])
    metadata(location, "plan", has_metadata and b"ours")
    said = spamnb("import", stdin=exported(source)).stderr
    assert metadata(location, "progress") == (None if has_metadata else b"\0\xff")
    assert (b"sync --list" in said) != has_metadata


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


@each_version
def test_no_cut_and_no_changed_byte_goes_unnoticed(version):
    whole = framed([START, (b"N", b"name\0value"), message(version), END], version)
    assert import_model(None, io.BytesIO(whole)).new == 1
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            with pytest.raises(InputError):
                import_model(None, io.BytesIO(damaged))


def nonsense(version):
    """Frames, and the cause for which they are refused."""
    frame = partial(message, version)
    yield from [
        ([frame()], "settings"),
        ([(b"S", b'{"table_bits": 40}')], "settings"),
        ([(b"S", b'{"max_size": NaN}')], "settings"),
        ([(b"S", b'{"max_size": -Infinity}')], "settings"),
        ([(b"S", b'{"sparse": "no"}')], "settings"),
        ([(b"S", b"[" * 4000)], "settings"),
        ([START, START], "something unknown"),
        ([START, frame(), frame()], "out of order"),
        ([START, frame(weight=float("nan"))], "a weight"),
        ([START, frame(weight=-1)], "a weight"),
        ([START, frame(excerpt=b"no pieces")], "excerpt makes no sense"),
        ([START, frame(excerpt=bytes(export.MAX_EXCERPT_BYTES + 1))], "over the limit"),
        ([START, (b"M", frame()[1][:-3])], "cannot be unpacked"),
        ([START, (b"M", frame()[1] + zstandard.compress(b"more"))], "cannot be unpacked"),
        ([START, (b"M", bytes(export.MAX_EXCERPT_BYTES + 1))], "over the limit"),
        ([START, (b"N", b"\xff\0")], "a metadata value"),
        ([START, *[(b"N", b"a\0")] * 10_001], "limit of .* 10,000 metadata values"),
    ]
    if version == 2:
        yield [START, frame(origin=max(Origin) + 1)], "something unknown"
        yield [START, frame(tags=bytes(8 * 257))], "something unknown"
        yield [START, frame(command=b"\x1b[2J")], "something unknown"
        yield [START, (b"M", frame()[1][:40])], "cut short"


@each_version
def test_nonsense_with_good_checksums_is_refused_by_name(version):
    for frames, cause in nonsense(version):
        with pytest.raises(InputError, match=cause):
            import_model(None, io.BytesIO(framed([*frames, END], version)))


@each_version
@given(st.lists(st.sampled_from([b"\xffm", b"\xffN", b"\xf2", b"\1" * 23]) | st.binary()))
def test_any_input_is_imported_or_refused(version, pieces):
    new = check(import_model, InputError, b"".join(pieces), version)
    assert new in (None, *range(len(pieces) + 1))


@pytest.mark.parametrize(("version", "added"), [(1, b""), (2, bytes(10) + b"\1\4 one tagsync")])
def test_the_fuzzer_can_reach_a_stored_message(version, added):
    fields = b"\1" * 8 + bytes(version - 1) + b"\1" * 15
    assert check(import_model, InputError, b"m" + fields + added + b"\xf2", version) == 1


def test_a_model_that_import_would_refuse_is_not_exported(source, monkeypatch):
    monkeypatch.setattr(export, "MAX_MESSAGES", 639)
    with pytest.raises(LimitError, match="too large to import"):
        exported(source)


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


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can open a file for another account")
@pytest.mark.parametrize(("mode", "status"), [(0o644, 3), (0o640, 3), (0o600, 0)])
def test_another_accounts_file_gets_the_export_only_if_it_is_private(
    source, tmp_path, mode, status
):
    with (tmp_path / "redirected").open("wb") as file:
        os.fchown(file.fileno(), 12345, 12345)
        os.fchmod(file.fileno(), mode)
        command = [*UNPRIVILEGED, sys.executable, "-m", "spamnb", "export", "--model", source]
        done = subprocess.run(command, stdout=file, stderr=subprocess.PIPE)
    assert (done.returncode, b"chmod 600" in done.stderr) == (status, bool(status))
    assert (tmp_path / "redirected").read_bytes() == (b"" if status else exported(source))


def test_export_replaces_only_an_export_and_only_with_a_whole_one(source, tmp_path, spamnb):
    (tmp_path / "mail").write_bytes(MAIL[0])
    assert "is not an export" in spamnb("export", "mail", "--model", source, status=3).stderr
    (tmp_path / "backup").write_bytes(framed([START, END], 1))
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
