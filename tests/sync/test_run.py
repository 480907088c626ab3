"""What counts as a label, in every kind of folder."""

import time

import pytest
import zstandard

from spamnb.sync.forgetting import forget
from spamnb.sync.state.messages import Delivery
from spamnb.sync.view import FolderView
from tests.letters import letter
from tests.sync.homes import DAY, HAM, SPAM, label, later


def delivered(raw, relay):
    return b"Received: from %b by mail.example.com\n%b" % (relay, raw)


def test_old_mail_counts_where_it_is_and_fresh_mail_only_provisionally(home, sync, spam_filter):
    home.add("Inbox", HAM[0], days=30)
    home.add("Inbox", HAM[1])
    home.add("Junk", SPAM[0], days=8)
    home.add("Junk", SPAM[1], days=6)
    before = home.everything()
    report = sync(home)
    assert (report.learnt, report.provisional) == (2, 2)
    labels = [label(spam_filter, raw) for raw in (*HAM[:2], *SPAM[:2])]
    assert labels == ["ham", "ham?", "spam", "spam?"]
    assert home.everything() == before


def test_a_run_with_nothing_new_reads_no_message_and_writes_nothing(
    home, sync, spam_filter, monkeypatch
):
    home.add("Inbox", *HAM[:3], days=30)
    home.add("Inbox", HAM[3])
    time.sleep(0.06)
    sync(home)
    with spam_filter._model.ledger.reading():
        plan = spam_filter._model.ledger.metadata_value("sync")
    monkeypatch.delattr(FolderView, "ensure_listed")
    assert not sync().has_changes
    with spam_filter._model.ledger.reading():
        assert spam_filter._model.ledger.metadata_value("sync") == plan


def test_a_move_is_a_correction_each_way(home, sync, spam_filter):
    home.add("Inbox", *HAM[:2], days=30)
    sync(home)
    home.move(HAM[0], "Inbox", "Junk")
    assert sync().corrected == 1
    assert [label(spam_filter, raw) for raw in HAM[:2]] == ["spam!", "ham"]
    home.move(HAM[0], "Junk", "Inbox")
    assert sync().corrected == 1
    assert label(spam_filter, HAM[0]) == "ham!"
    identity = Delivery.of(HAM[0]).identity
    assert spam_filter.provenance_of([identity])[identity].command == "sync"


def test_moving_fresh_mail_counts_at_once(home, sync, spam_filter):
    home.add("Inbox", SPAM[0])
    sync(home)
    home.move(SPAM[0], "Inbox", "Junk")
    sync()
    assert label(spam_filter, SPAM[0]) == "spam!"


def test_deleting_is_no_correction_but_a_rescue_from_trash_is(home, sync, spam_filter):
    home.add("Inbox", HAM[0], days=30)
    home.add("Junk", SPAM[0], days=30)
    sync(home)
    home.delete("Inbox", HAM[0])
    home.move(SPAM[0], "Junk", "Trash")
    assert not sync().has_changes
    assert [label(spam_filter, HAM[0]), label(spam_filter, SPAM[0])] == ["ham", "spam"]
    home.move(SPAM[0], "Trash", "Inbox")
    assert sync().corrected == 1


@pytest.mark.parametrize(
    ("flag", "expected"), [("Seen", "ham?"), ("Answered", "ham!"), ("Flagged", "ham!")]
)
def test_answering_or_flagging_is_a_label_and_opening_is_not(
    home, sync, spam_filter, flag, expected
):
    home.add("Inbox", HAM[0])
    sync(home)
    for each in ("Seen", flag):
        home.mark("Inbox", HAM[0], each)
    sync()
    assert label(spam_filter, HAM[0]) == expected


def test_flagging_mail_in_junk_confirms_it_too(maildir, sync, spam_filter):
    sync(maildir)
    maildir.add("Junk", SPAM[0])
    maildir.mark("Junk", SPAM[0], "Flagged")
    sync()
    assert label(spam_filter, SPAM[0]) == "spam"


def test_mail_counts_once_it_has_stayed_though_no_folder_changed(
    home, sync, spam_filter, monkeypatch
):
    home.add("Junk", SPAM[0])
    time.sleep(0.06)
    sync(home, wait=3 * DAY)
    later(monkeypatch, 2)
    assert not sync().has_changes
    later(monkeypatch, 1.1)
    assert sync().learnt == 1
    assert label(spam_filter, SPAM[0]) == "spam"


def test_a_header_s_date_counts_only_when_a_folder_is_first_named(maildir, sync, spam_filter):
    date = b"Date: Mon, 5 Jan 2015 10:00:00 +0000\n"
    maildir.add("Inbox", date + HAM[0])
    sync(maildir)
    maildir.add("Inbox", date + HAM[1])
    assert sync().learnt == 0
    assert label(spam_filter, date + HAM[0]) == "ham"


@pytest.mark.usefixtures("trained")
def test_fresh_mail_in_the_wrong_folder_trains_nothing(maildir, sync, spam_filter):
    before = spam_filter.classify_many([HAM[9], SPAM[9]])
    maildir.add("Inbox", *SPAM[:5])
    maildir.add("Junk", *HAM[:5])
    assert not sync(maildir).has_changes
    assert spam_filter.classify_many([HAM[9], SPAM[9]]) == before


@pytest.mark.usefixtures("trained")
def test_later_mail_is_not_learnt_while_it_waits_however_sure_the_filter(
    maildir, sync, spam_filter
):
    maildir.add("Junk", SPAM[0])
    sync(maildir)
    maildir.add("Junk", SPAM[1])
    sync()
    assert [label(spam_filter, raw) for raw in SPAM[:2]] == ["spam?", None]


def test_a_folder_never_overrules_what_a_person_trained(home, sync, spam_filter, monkeypatch):
    home.add("Inbox", HAM[0], days=30)
    home.add("Inbox", HAM[1])
    spam_filter.learn(HAM[2], "spam")
    sync(home)
    spam_filter.partial_fit(HAM[:2], ["spam"] * 2)
    home.add("Inbox", HAM[2], days=30)
    home.mark("Inbox", HAM[0], "Flagged")
    later(monkeypatch, 10)
    assert not sync().has_changes
    assert [label(spam_filter, raw) for raw in HAM[:3]] == ["spam!"] * 3


def test_training_after_a_move_outranks_the_move(maildir, sync, spam_filter, monkeypatch):
    maildir.add("Inbox", HAM[0])
    sync(maildir)
    maildir.move(HAM[0], "Inbox", "Junk")
    later(monkeypatch, 0.01)
    spam_filter.learn(HAM[0], "ham")
    sync()
    assert label(spam_filter, HAM[0]) == "ham!"


def test_what_was_forgotten_is_not_learnt_again(home, sync, spam_filter, monkeypatch):
    home.add("Inbox", HAM[0], days=30)
    home.add("Inbox", HAM[1])
    sync(home)
    assert spam_filter.forget_many(HAM[:2]) == [True, True]
    home.mark("Inbox", HAM[0], "Flagged")
    later(monkeypatch, 10)
    sync()
    assert [label(spam_filter, raw) for raw in HAM[:2]] == [None, None]


def test_mail_forgotten_while_it_waits_or_before_any_run_saw_it_is_not_learnt(
    home, sync, spam_filter, monkeypatch
):
    sync(home, sent=[home.source("Sent")])
    home.add("Inbox", HAM[0], HAM[1], HAM[4])
    sync()
    home.mark("Inbox", HAM[4], "Answered")
    home.move(HAM[1], "Inbox", "Junk")
    home.add("Junk", delivered(HAM[2], b"a relay"), days=30)
    home.add("Sent", HAM[3])
    assert forget(spam_filter, HAM[:4]) == [False] * 4
    for _ in range(3):
        sync()
        later(monkeypatch, 60)
    assert [label(spam_filter, raw) for raw in HAM[:5]] == [None] * 4 + ["ham!"]


def test_the_forget_command_holds_until_the_message_is_moved(maildir, sync, spam_filter, spamnb):
    sync(maildir)
    maildir.add("Inbox", HAM[0])
    sync()
    spamnb("forget", "-", stdin=HAM[0])
    assert not sync(wait=0).has_changes
    maildir.move(HAM[0], "Inbox", "Junk")
    sync()
    assert label(spam_filter, HAM[0]) == "spam!"


def test_sync_keeps_no_text_of_a_forgotten_message(maildir, sync, spam_filter, model):
    secret = letter("zanzibar " * 9, "zanzibar", "zanzibar@example.org")
    maildir.add("Inbox", secret, days=30)
    sync(maildir)
    assert forget(spam_filter, [secret]) == [True]
    with spam_filter._model.ledger.reading():
        progress = zstandard.decompress(spam_filter._model.ledger.metadata_value("sync progress"))
    assert not any(b"zanzibar" in path.read_bytes() for path in model.iterdir())
    assert b"zanzibar" not in progress


@pytest.mark.parametrize("removal", ["mark", "delete"])
def test_a_copy_becomes_a_move_when_the_original_goes(home, sync, spam_filter, removal):
    home.add("Inbox", HAM[0], days=30)
    sync(home)
    home.copy(HAM[0], "Inbox", "Junk")
    assert not sync().has_changes
    getattr(home, removal)("Inbox", HAM[0], *["Deleted"][: removal == "mark"])
    sync()
    assert label(spam_filter, HAM[0]) == "spam!"


def test_mail_found_in_both_folders_has_no_label_until_one_copy_stays(
    maildir, sync, spam_filter, monkeypatch
):
    maildir.add("Inbox", HAM[0], days=30)
    maildir.add("Junk", HAM[0], days=30)
    assert not sync(maildir).has_changes
    maildir.delete("Inbox", HAM[0])
    assert sync().learnt == 0
    later(monkeypatch, 8)
    sync()
    assert label(spam_filter, HAM[0]) == "spam"


def test_self_learnt_spam_that_was_rescued_stays_ham_when_delivered_again(
    home, sync, spam_filter, monkeypatch
):
    home.add("Junk", delivered(HAM[0], b"first"))
    sync(home)
    assert label(spam_filter, HAM[0]) == "spam?"
    home.move(HAM[0], "Junk", "Inbox")
    sync()
    home.delete("Inbox", HAM[0])
    home.add("Junk", delivered(HAM[0], b"second"))
    sync()
    later(monkeypatch, 10)
    sync()
    assert label(spam_filter, HAM[0]) == "ham!"


def test_rescuing_one_of_two_deliveries_is_a_correction(maildir, sync, spam_filter):
    maildir.add("Junk", delivered(HAM[0], b"first"), delivered(HAM[0], b"second"), days=30)
    sync(maildir)
    maildir.move(HAM[0], "Junk", "Inbox")
    sync()
    assert label(spam_filter, HAM[0]) == "ham!"


@pytest.mark.parametrize(("flags", "ham"), [("S", "ham!"), ("", "ham")])
def test_naming_the_folders_the_other_way_round_mends_a_mix_up(
    maildir, sync, spam_filter, flags, ham
):
    maildir.add("Inbox", HAM[0], days=30, flags=flags)
    maildir.add("Junk", SPAM[0], days=30)
    sync(spam=[maildir.source("Inbox")], ham=[maildir.source("Junk")])
    sync(maildir)
    assert [label(spam_filter, HAM[0]), label(spam_filter, SPAM[0])] == [ham, "spam!"]


def test_a_missing_folder_holds_up_no_other_and_is_taken_up_again(maildir, sync, spam_filter):
    maildir.add("Junk", SPAM[0], days=30)
    sync(maildir)
    away = (maildir.root / "Junk").rename(maildir.root / "away")
    maildir.add("Inbox", HAM[0], flags="RS")
    report = sync()
    assert report.learnt == 1
    assert report.errors.folders == [
        f"cannot read {maildir.source('Junk')}: No such file or directory"
    ]
    away.rename(maildir.root / "Junk")
    maildir.move(SPAM[0], "Junk", "Inbox")
    assert sync().corrected == 1
