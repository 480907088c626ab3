"""The history that sync keeps, correcting an entry of it, and undoing a run."""

import os
import signal

import pytest

from spamnb import InputError, SpamFilter
from spamnb.sync.corrections import correct, undo
from spamnb.sync.folders.imap import ImapFolder
from spamnb.sync.folders.local import Maildir
from spamnb.sync.state import locking
from spamnb.sync.state.store import SyncStore
from tests.sync.homes import HAM, SPAM, LocalHome, label, later


@pytest.fixture
def filed(trained, live, sync):
    """An account in which sync has just filed three spam, and left one ham."""
    sync(live)
    live.add("Inbox", HAM[0], *SPAM[:3])
    assert sync(move=True).filed == 3
    return live


def number_of(spam_filter, raw):
    [entry] = spam_filter.history.search(message_id=raw.split(b"Message-ID:")[1].decode())
    return entry.number


def test_sync_keeps_one_entry_for_each_new_message(filed, sync, spam_filter):
    sync(move=True)
    found = [(e.verdict, e.folder, bool(e.filed_to)) for e in spam_filter.history.search()]
    inbox = filed.source("Inbox")
    assert sorted(found) == [("ham", inbox, False), *[("spam", inbox, True)] * 3]


def test_old_mail_is_not_in_the_history(maildir, sync, spam_filter):
    maildir.add("Inbox", HAM[0], days=40, flags="S")
    maildir.add("Inbox", HAM[1], flags="S")
    sync(maildir)
    assert [entry.message_id for entry in spam_filter.history.search()] == ["1@example.org"]


def test_a_rescue_in_the_mailbox_counts_as_a_correction(filed, sync, spam_filter):
    filed.move(SPAM[0], "Junk", "Inbox")
    sync()
    [day] = spam_filter.history.daily_counts()
    assert (day.spam, day.ham, day.filed, day.rescued, day.missed) == (3, 1, 3, 1, 0)


def test_a_correction_moves_the_message_and_can_be_undone(filed, sync, spam_filter):
    rescue = correct(spam_filter, number_of(spam_filter, SPAM[0]), "ham")
    miss = correct(spam_filter, number_of(spam_filter, HAM[0]), "spam")
    assert rescue.moved_to == filed.source("Inbox")
    assert not sync(move=True).has_changes
    assert filed.messages("Inbox") == [SPAM[0]]
    assert (label(spam_filter, SPAM[0]), label(spam_filter, HAM[0])) == ("ham!", "spam!")

    for each in (rescue, miss):
        undone = undo(spam_filter, each.run)
        assert (undone.labels, undone.moves) == (1, 1)
    assert not sync(move=True).has_changes
    assert filed.messages("Inbox") == [HAM[0]]
    assert (label(spam_filter, SPAM[0]), label(spam_filter, HAM[0])) == (None, None)


def test_a_correction_moves_the_copy_in_each_account(trained, tmp_path, sync, spam_filter):
    homes = [LocalHome("Maildir", tmp_path / name) for name in ("home", "work")]
    sync(accounts=[str(home.root) for home in homes])
    for home in homes:
        home.add("Inbox", f"Received: by {home.root.name}.example\n".encode() + SPAM[0])
    assert sync(move=True).filed == 2
    correct(spam_filter, 1, "ham")
    assert [len(home.messages("Inbox")) for home in homes] == [1, 1]
    assert not sync(move=True).filed


def test_a_move_by_the_user_after_a_correction_still_counts(filed, sync, spam_filter):
    correct(spam_filter, number_of(spam_filter, SPAM[0]), "ham")
    filed.move(SPAM[0], "Inbox", "Junk")
    assert sync().corrected == 1
    assert label(spam_filter, SPAM[0]) == "spam!"


def test_mail_that_cannot_be_moved_is_learnt_all_the_same(trained, tmp_path, sync, spam_filter):
    home = LocalHome("mbox", tmp_path / "mail")
    sync(home)
    home.add("Inbox", HAM[0])
    sync()
    done = correct(spam_filter, number_of(spam_filter, HAM[0]), "spam")
    assert (done.moved_to, label(spam_filter, HAM[0])) == (None, "spam!")
    assert "move it yourself" in done.problem


def test_a_correction_is_learnt_while_sync_is_busy(filed, spam_filter, monkeypatch):
    monkeypatch.setattr(locking, "TIMEOUT_SECONDS", 0)
    with locking.exclusive_run(spam_filter.storage):
        done = correct(spam_filter, number_of(spam_filter, SPAM[0]), "ham")
    assert ("another sync" in done.problem, label(spam_filter, SPAM[0])) == (True, "ham!")
    assert correct(spam_filter, number_of(spam_filter, SPAM[0]), "ham").moved_to


def test_a_move_that_did_not_happen_is_no_act_of_the_user(filed, sync, spam_filter, monkeypatch):
    for kind in (Maildir, ImapFolder):
        monkeypatch.setattr(kind, "move", lambda *_: None)
    assert "try again" in correct(spam_filter, number_of(spam_filter, SPAM[0]), "ham").problem
    sync()
    assert label(spam_filter, SPAM[0]) == "ham!"


def test_undo_moves_filed_mail_back_for_good(filed, sync, spam_filter, monkeypatch):
    filed.move(SPAM[2], "Junk", "Trash")
    assert undo(spam_filter).moves == 2
    assert not any(entry.filed_to for entry in spam_filter.history.search())
    assert not sync(move=True).has_changes
    later(monkeypatch, 10)
    sync(move=True)
    assert filed.messages("Inbox") == sorted([HAM[0], *SPAM[:2]])
    assert [label(spam_filter, raw) for raw in SPAM[:3]] == [None] * 3


@pytest.mark.parametrize("syncs", [1, 2])
def test_undo_leaves_an_earlier_delivery_of_the_same_spam(trained, live, sync, spam_filter, syncs):
    earlier, again = (b"Received: by %b.example.org\n" % host + SPAM[0] for host in (b"a", b"b"))
    live.add("Junk", earlier)
    sync(live)
    live.add("Inbox", again)
    assert sum(sync(move=True).filed for _ in range(syncs)) == 1
    [filing] = [run for run in spam_filter.undo.runs() if "move" in run.counts]
    assert undo(spam_filter, filing.number).moves == 1
    assert (live.messages("Junk"), live.messages("Inbox")) == ([earlier], [again])


def test_two_copies_of_one_delivery_are_one_move(trained, live, sync, spam_filter):
    sync(live)
    live.add("Inbox", SPAM[0], SPAM[0])
    sync()
    correct(spam_filter, number_of(spam_filter, SPAM[0]), "spam")
    undone = undo(spam_filter)
    assert undone.moves == undone.run.counts["move"] == 1
    assert live.messages("Inbox") == [SPAM[0]] * 2


def test_undo_leaves_what_a_person_has_since_confirmed(filed, spam_filter, monkeypatch):
    later(monkeypatch, 1)
    spam_filter.learn(SPAM[0], "spam")
    undo(spam_filter)
    assert filed.messages("Junk") == [SPAM[0]]


def test_undo_of_a_wrongly_named_folder_stops_following_it(maildir, sync, spam_filter):
    sync(maildir)
    maildir.create("Archive")
    maildir.add("Archive", *HAM[:6], days=30, flags="S")
    assert sync(spam=[maildir.source("Archive")]).learnt == 6
    assert undo(spam_filter).labels == 6
    assert maildir.source("Archive") not in SyncStore(spam_filter.storage).plan.folders
    assert not sync().has_changes
    assert sync(ham=[maildir.source("Archive")]).learnt == 6
    assert label(spam_filter, HAM[0]) == "ham"


def test_labels_that_were_undone_are_not_learnt_again(maildir, sync, spam_filter):
    maildir.add("Inbox", HAM[0], days=30, flags="S")
    sync(maildir)
    maildir.move(HAM[0], "Inbox", "Junk")
    assert sync().corrected == 1
    undo(spam_filter)
    maildir.add("Junk", SPAM[0])
    sync()
    assert label(spam_filter, HAM[0]) == "ham"


def test_a_failed_undo_stays_listed(trained, imap, sync, spam_filter, monkeypatch):
    sync(imap)
    imap.add("Inbox", SPAM[0])
    sync(move=True)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="password"):  # noqa: PT012
        patch.delenv("SPAMNB_IMAP_PASSWORD")
        undo(spam_filter)
    assert undo(spam_filter).moves == 1


def killed_after_moving(count, work):
    """Run `work` in a child that is killed when it has moved this many messages."""
    if not (child := os.fork()):
        for kind in (Maildir, ImapFolder):

            def move(self, keys, other, real=kind.move):
                real(self, keys[:count], other)
                os.kill(os.getpid(), signal.SIGKILL)

            kind.move = move
        try:
            work()
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL


@pytest.mark.parametrize("count", [1, 3])
def test_a_kill_while_moving_back_loses_and_doubles_nothing(filed, sync, model, count):
    killed_after_moving(count, lambda: undo(SpamFilter(model)))
    assert len(filed.messages("Junk")) == 3 - count
    assert not sync(move=True).has_changes
    with SpamFilter(model) as spam_filter:
        assert undo(spam_filter).moves == 3 - count
        assert not sync(move=True).has_changes
        assert [label(spam_filter, raw) for raw in SPAM[:3]] == [None] * 3
    assert (filed.messages("Inbox"), filed.messages("Junk")) == (sorted([HAM[0], *SPAM[:3]]), [])


def test_filing_that_was_killed_can_be_undone(trained, live, sync, model):
    sync(live)
    live.add("Inbox", *SPAM[:3])
    killed_after_moving(2, lambda: sync(move=True))
    with SpamFilter(model) as spam_filter:
        assert undo(spam_filter).moves == 2
    assert not sync(move=True).has_changes
    assert (live.messages("Inbox"), live.messages("Junk")) == (sorted(SPAM[:3]), [])
