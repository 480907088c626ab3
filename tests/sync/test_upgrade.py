"""A set-up that 0.1.0 made, as tests/fixtures/make_sync.py kept it."""

import json
import shutil
from pathlib import Path

import pytest

from tests.fixtures.make_sync import move_tree, write_tree
from tests.sync.homes import label
from tests.written import reasons

KEPT = Path(__file__).parents[1] / "fixtures/sync/0.1.0"
FILES = json.loads((KEPT / "mail.json").read_text())
UNREAD_SPAM = [text.encode() for name, text in FILES.items() if name.startswith("new/")]
NAMED = "sync", "--ham", "mail", "--spam", "mail/.Junk", "--sent", "mail/.Sent"


@pytest.fixture(autouse=True)
def root(tmp_path, model):
    write_tree(tmp_path / "mail", FILES)
    model.mkdir()
    shutil.copyfile(KEPT / "ledger.sqlite", model / "ledger.sqlite")
    move_tree(model / "ledger.sqlite", "/mail", tmp_path / "mail")
    return tmp_path / "mail"


@pytest.mark.parametrize("command", [("sync",), NAMED])
def test_it_keeps_its_folders_and_labels_and_is_told_what_it_could_add(
    spamnb, spam_filter, command
):
    assert spamnb(*command, "--quiet").stderr == ""
    done = spamnb(*command)
    assert "would also follow .Archive" in done.stderr
    assert "--recheck" in done.stderr
    assert spamnb("sync").stderr == ""
    assert len(spamnb("sync", "--list").stdout.splitlines()) == 3
    status = spam_filter.status()
    assert (status.ham, status.spam, status.by_program) == (67, 45, 2)
    spamnb("sync", "mail")
    assert spam_filter.status().ham == 68


def test_a_move_since_the_last_run_of_that_release_is_a_correction(spamnb, spam_filter, root):
    (root / ".Junk/cur/20.spam:2,").rename(root / "cur/20.spam:2,S")
    assert "1 corrected" in spamnb("sync").stdout
    assert label(spam_filter, FILES[".Junk/cur/20.spam:2,"].encode()) == "ham!"


def test_all_whom_the_user_wrote_to_become_known(spamnb, spam_filter):
    spamnb("sync")
    for name in (b"colleague", b"friend"):
        assert "you wrote" in reasons(spam_filter, b"From: %b@example.org\n\nHello" % name)


def test_the_spam_that_it_took_for_ham_can_be_listed_withdrawn_and_filed(spamnb, spam_filter, root):
    listed = spamnb("sync", "--recheck", "--dry-run").stdout
    assert [line.rpartition(".")[2] for line in listed.splitlines()] == ["spam"] * 20
    assert {label(spam_filter, raw) for raw in UNREAD_SPAM} == {"ham!"}
    assert spamnb("sync", "--recheck").stdout == listed
    spamnb("sync", "--move")
    assert len([*(root / "new").iterdir()]) < 10
    assert {label(spam_filter, raw) for raw in UNREAD_SPAM} == {None}
    assert spamnb("sync", "--recheck").stdout == ""


def test_a_first_run_with_nothing_to_learn_migrates_the_model(spamnb, spam_filter, root):
    shutil.rmtree(root / ".Sent/cur")
    (root / ".Sent/cur").mkdir()
    assert spamnb("sync", "--quiet").stderr == ""
    assert spam_filter.status().spam == 45


def test_keywords_that_were_there_before_the_upgrade_reverse_nothing(spamnb, spam_filter, root):
    (root / ".Junk/dovecot-keywords").write_text("0 NonJunk\n")
    for path in list(root.glob(".Junk/cur/*")):
        path.rename(f"{path}a")
    spamnb("sync")
    assert spam_filter.status().spam == 45
