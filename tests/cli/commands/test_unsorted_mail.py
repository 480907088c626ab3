import json
import os

import pytest

from tests.junk import campaign, one_offs
from tests.letters import letter, letters, mbox

LABELLED = ("--spam", "spam", "--ham", "ham")
SORTED = "inferred 40 spam and 60 ham; 0 undecided, 0 labelled already, 0 revised, 0 unreadable\n"


@pytest.fixture(autouse=True)
def folders(tmp_path):
    for name, mail in {
        "spam": letters("spam", 10),
        "ham": letters("ham", 10),
        "inbox": letters("ham", 60, start=100),
        "unsorted": letters("ham", 60, start=100) + letters("spam", 40, start=100),
        "junk": campaign("Parcel", 3) + one_offs(2) + campaign("Pills", 5),
    }.items():
        (tmp_path / name).write_bytes(mbox(mail))


def test_labelled_and_unlabelled_mail_may_come_in_one_command(spamnb):
    done = spamnb("train", "--unlabelled", "unsorted", *LABELLED)
    assert done.stdout == "20 new, 0 known, 0 relabelled, 0 unreadable\n" + SORTED
    status = json.loads(spamnb("status", "--json").stdout)
    assert (status["spam"], status["ham"]) == (50, 70)


def test_unlabelled_mail_may_come_later_and_from_standard_input(spamnb, tmp_path):
    spamnb("train", *LABELLED)
    mail = (tmp_path / "unsorted").read_text()
    assert spamnb("train", "--unlabelled", "-", stdin=mail).stdout == SORTED


def test_an_inbox_with_no_spam_trains_nothing_and_says_why(spamnb):
    done = spamnb("train", *LABELLED, "--unlabelled", "inbox")
    assert "inferred 0 spam and 0 ham; 60 undecided" in done.stdout
    assert "give it with --ham or --spam" in done.stderr


def test_unlabelled_mail_alone_is_an_error_and_makes_no_model(spamnb, model):
    assert "no ham and no spam" in spamnb("train", "--unlabelled", "unsorted", status=3).stderr
    assert not model.exists()


def test_a_missing_unlabelled_source_is_an_error_before_anything_is_learnt(spamnb, model):
    assert "nowhere" in spamnb("train", *LABELLED, "--unlabelled", "nowhere", status=3).stderr
    assert not model.exists()


def test_standard_input_cannot_be_both_labelled_and_unlabelled(spamnb):
    assert "only once" in spamnb("train", "--spam", "-", "--unlabelled", "-", status=3).stderr


def test_cluster_lists_campaigns_by_size_and_counts_the_leftovers(spamnb, model):
    lines = spamnb("cluster", "junk").stdout.splitlines()
    assert lines[::2] == [
        "     5  Pills",
        "     3  Parcel",
        "messages: 10, campaigns: 2, left over: 2",
    ]
    assert lines[1].startswith("        words: pills, ")
    assert not model.exists()


def test_cluster_gives_each_groups_sources_as_json(spamnb):
    found = json.loads(spamnb("cluster", "--json", "junk").stdout)
    assert [(each["size"], each["subject"], each["sources"]) for each in found["campaigns"]] == [
        (5, "Pills", [f"junk:{number}" for number in range(6, 11)]),
        (3, "Parcel", ["junk:1", "junk:2", "junk:3"]),
    ]
    assert (found["messages"], found["leftovers"]) == (10, ["junk:4", "junk:5"])


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_mail_cannot_steer_the_terminal(spamnb, flags):
    subject = "=?utf-8?q?Prize_=1B[2J_=C2=9B2J_=E2=80=AE_=7F_=0A?="
    mail = mbox([letter("claim\x1b]0;x\x07 your pri\u200dze\u202e today", subject)] * 3)
    output = spamnb("cluster", *flags, "-", stdin=mail).stdout.decode()
    assert "Prize" in output
    assert all(line.isprintable() for line in output.split("\n"))


def test_cluster_of_an_empty_folder_is_an_error(spamnb, tmp_path):
    (tmp_path / "empty").mkdir()
    done = spamnb("cluster", "empty", status=3)
    assert (done.stdout, "empty" in done.stderr) == ("", True)


def test_classifying_imports_none_of_this(spamnb):
    spamnb("train", *LABELLED, "--unlabelled", "unsorted")
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    imported = spamnb("classify", stdin="Subject: hi\n\nhi\n", env=environment).stderr
    assert "spamnb.filter.scoring" in imported
    for name in ("filter.unlabelled", "filter.campaigns", "bayes.em", "scipy"):
        assert name not in imported
