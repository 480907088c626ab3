import json

import pytest

from spamnb import SpamFilter
from spamnb.server.access import folder_name
from tests.integration.manual import HAM, SPAM

ANN, ODD = "ann@example.org", "o'neil/x@example.org"


@pytest.fixture
def users(tmp_path, model, monkeypatch):
    monkeypatch.setenv("SPAMNB_USERS", str(users := tmp_path / "users"))
    for folder, mail in {model: HAM, users / ANN: SPAM, users / folder_name(ODD): HAM}.items():
        with SpamFilter(folder) as spam_filter:
            spam_filter.learn(mail, "spam")
    (users / "link").symlink_to(model)
    (users / "lost+found").mkdir()
    return users


def test_users_are_listed_by_the_names_that_give_their_paths(spamnb, users):
    listed = [json.loads(line) for line in spamnb("users", "list", "--json").stdout.splitlines()]
    assert [(each["user"], each["spam"]) for each in listed] == [(ANN, 1), (ODD, 1)]
    assert spamnb("users", "path", ODD.upper()).stdout == f"{listed[1]['model']}\n"


def test_a_restored_user_lies_on_the_restored_site(spamnb, users, tmp_path):
    assert spamnb("users", "backup", "backup").stdout == "3 of 3 models exported\n"
    modes = {path.stat().st_mode & 0o077 for path in tmp_path.glob("backup/**/*")}
    assert modes == {0}
    spamnb("users", "restore", "backup", "--model", "new/site", "--users", "new/users")
    with SpamFilter(tmp_path / "new/users" / ANN) as ann:
        assert (ann.status().spam, ann.classify(HAM).label) == (1, "spam")


def test_a_damaged_model_keeps_its_backup_and_holds_up_no_other(spamnb, users, tmp_path):
    spamnb("users", "backup", "backup")
    before = (earlier := tmp_path / f"backup/users/{ANN}.spamnb").read_bytes()
    (users / ANN / "ledger.sqlite").write_bytes(b"not a database" * 100)
    done = spamnb("users", "backup", "backup", status=3)
    assert (done.stdout, earlier.read_bytes()) == ("2 of 3 models exported\n", before)
    assert ANN in done.stderr
    assert ODD in spamnb("users", "list", status=3).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("trace <1@example.org>", "--history all"),
        ("restore users", "holds no backup"),
        ("backup backup --users typo", "no folder typo"),
        ("backup backup --model typo", "no model in"),
    ],
)
def test_a_wrong_path_is_an_error(spamnb, users, arguments, cause):
    assert cause in spamnb("users", *arguments.split(), status=3).stderr


def test_a_name_too_long_for_a_folder_is_listed_as_its_folder(spamnb, users):
    with SpamFilter(users / (name := folder_name("é" * 60))) as spam_filter:
        spam_filter.learn(SPAM, "spam")
    assert spamnb("users", "list").stdout.startswith(f"{name}\t1 spam")


def test_every_history_is_cleared_and_what_was_learnt_stays(spamnb, users, model):
    folders = [model, users / ANN, users / folder_name(ODD)]
    for folder in folders:
        with SpamFilter(folder) as spam_filter:
            spam_filter.history.record([b"Subject: Biopsy results\n\nPlease call.\n"])
    spamnb("users", "clear-history")
    assert not any(b"Biopsy" in (folder / "history.sqlite").read_bytes() for folder in folders)
    assert spamnb("users", "list").stdout.count("1 spam") == 2
