"""--move"""

import pytest

from spamnb import InputError
from spamnb.sync.folders.imap import ImapFolder
from spamnb.sync.folders.local import Maildir
from tests.letters import letter, words
from tests.sync.homes import HAM, SPAM, LocalHome, label, later

pytestmark = pytest.mark.usefixtures("trained")


@pytest.fixture
def home(live):
    return live


def test_new_spam_is_filed_unchanged_and_that_trains_nothing(home, sync, spam_filter):
    home.add("Inbox", HAM[0], *SPAM[:2])
    assert sync(home, move=True).filed == 2
    assert (home.messages("Inbox"), home.messages("Junk")) == ([HAM[0]], sorted(SPAM[:2]))
    assert not sync(move=True).has_changes
    assert label(spam_filter, SPAM[0]) is None


def test_nothing_is_filed_without_move_and_it_is_not_remembered(home, sync):
    sync(home, move=True)
    home.add("Inbox", SPAM[0])
    sync()
    assert home.messages("Inbox") == [SPAM[0]]
    assert sync(move=True).filed == 1


def test_a_rescued_message_is_never_filed_again(home, sync, spam_filter):
    home.add("Inbox", SPAM[0])
    sync(home, move=True)
    home.move(SPAM[0], "Junk", "Inbox")  # before any run has seen it in Junk
    assert sync(move=True).corrected == 1
    assert label(spam_filter, SPAM[0]) == "ham!"
    spam_filter.forget(SPAM[0])
    home.add("Inbox", HAM[0])
    assert sync(move=True).filed == 0
    assert home.messages("Junk") == []


def test_opened_flagged_and_old_mail_stays_where_it_is(home, sync):
    home.add("Inbox", *SPAM[:2])
    home.add("Inbox", SPAM[2], days=30)
    home.mark("Inbox", SPAM[0], "Seen")
    home.mark("Inbox", SPAM[1], "Flagged")
    sync(home, move=True)
    assert home.messages("Junk") == []


@pytest.mark.parametrize("moved", [False, True])
def test_a_crash_while_filing_is_completed_and_trains_nothing_wrong(
    home, sync, spam_filter, monkeypatch, moved
):
    kind = Maildir if isinstance(home, LocalHome) else ImapFolder
    real = kind.move

    def crash(*arguments):
        if moved:
            real(*arguments)
        raise KeyboardInterrupt

    sync(home)
    home.add("Inbox", SPAM[0])
    with monkeypatch.context() as patch:
        patch.setattr(kind, "move", crash)
        with pytest.raises(KeyboardInterrupt):
            sync(home, move=True)
    sync(move=True)
    assert (home.messages("Inbox"), home.messages("Junk")) == ([], [SPAM[0]])
    assert label(spam_filter, SPAM[0]) is None


def test_an_mbox_is_never_rewritten(sync, tmp_path):
    with pytest.raises(InputError, match="--move needs"):
        sync(LocalHome("mbox", tmp_path / "mail"), move=True)


def test_after_weeks_without_a_run_unread_spam_is_filed_and_trains_nothing(
    home, sync, spam_filter, monkeypatch
):
    home.add("Inbox", HAM[0], flags="S")
    sync(home)
    home.add("Inbox", *SPAM[:10], HAM[1])
    later(monkeypatch, 21)
    assert sync(move=True).filed == 10
    assert {label(spam_filter, raw) for raw in [*SPAM[:10], HAM[1]]} == {None}


def test_only_the_inbox_is_filed(home, sync):
    home.create("Lists")
    sync(ham=[home.source("Lists"), home.source("Inbox")], spam=[home.source("Junk")])
    home.add("Lists", SPAM[0])
    home.add("Inbox", SPAM[1])
    sync(move=True)
    assert (home.messages("Lists"), home.messages("Junk")) == ([SPAM[0]], [SPAM[1]])


def test_filed_mail_that_stays_in_junk_neither_blocks_a_sender_nor_undoes_a_rescue(
    maildir, sync, spam_filter, monkeypatch
):
    first, second, third, last = (letter(words("spam", 60, n), number=n) for n in range(4))
    sync(maildir)
    maildir.add("Inbox", first, second, third)
    assert sync(move=True).filed == 3
    maildir.move(third, "Junk", "Inbox")
    sync()
    later(monkeypatch, 8)
    sync()
    assert [label(spam_filter, first), spam_filter.classify(last).label] == ["spam=", "unsure"]
