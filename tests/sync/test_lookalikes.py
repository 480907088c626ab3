"""What looks like a person's act and is not, and the acts that it could hide."""

from pathlib import Path

import pytest

from tests.sync.homes import HAM, SPAM, LocalHome, label


@pytest.mark.parametrize("way", ["by Trash", "by a copy"])
def test_a_mistaken_move_to_junk_can_be_taken_back(live, sync, spam_filter, way):
    live.add("Inbox", HAM[0], days=1, flags="S")
    sync(live)
    live.move(HAM[0], "Inbox", "Junk")
    sync()
    if way == "by Trash":
        live.move(HAM[0], "Junk", "Trash")
        sync()
        live.move(HAM[0], "Trash", "Inbox")
    else:
        live.copy(HAM[0], "Junk", "Inbox")
        sync()
        live.delete("Junk", HAM[0])
    sync()
    assert label(spam_filter, HAM[0]) == "ham!"


@pytest.mark.usefixtures("trained")
def test_a_mail_program_that_starts_to_mark_new_mail_as_not_junk(imap, sync, spam_filter):
    imap.add("Inbox", *HAM[:20], days=30, flags="S")
    imap.add("Junk", HAM[70], days=30)
    sync(imap)
    imap.box.add("INBOX", SPAM[:10], ["NonJunk"])
    imap.set_keyword("Junk", HAM[70], "NonJunk")
    sync()
    assert {label(spam_filter, raw) for raw in SPAM[:10]} == {None}
    assert label(spam_filter, HAM[70]) == "ham!"


def test_a_not_junk_keyword_that_came_along_to_junk_is_no_label(live, sync, spam_filter):
    live.add("Junk", SPAM[0], days=30, flags="S")
    live.set_keyword("Junk", SPAM[0], "$NotJunk")
    sync(live)
    assert label(spam_filter, SPAM[0]) is None


def test_an_inbox_of_unread_mail_is_not_taken_for_one_without_flags(maildir, sync, spam_filter):
    maildir.create("Archive")
    maildir.add("Archive", *HAM[:5], days=30, flags="S")
    maildir.add("Inbox", HAM[5], days=30)
    sync(accounts=[str(maildir.root)])
    assert [label(spam_filter, raw) for raw in HAM[4:6]] == ["ham", None]


def test_thunderbirds_maildir_keeps_its_flags_in_the_header(maildir, sync, spam_filter):
    maildir.add("Inbox", *(b"X-Mozilla-Status: 000%d\n" % n + HAM[n] for n in (0, 1)), days=30)
    for path in Path(maildir.source("Inbox")).glob("new/*"):
        path.rename(path.parents[1] / f"cur/{path.name}.eml")
    sync(maildir)
    assert [label(spam_filter, raw) for raw in HAM[:2]] == [None, "ham"]


@pytest.mark.parametrize("is_followed", [True, False])
def test_emptying_junk_into_a_trash_of_unknown_name(maildir, sync, spam_filter, is_followed):
    maildir.create("Sborkorg")
    maildir.add("Sborkorg", *HAM, days=30, flags="S")
    maildir.add("Junk", *SPAM[:20], days=30)
    sync(maildir, accounts=[str(maildir.root)] * is_followed)
    for raw in SPAM[:20]:
        maildir.move(raw, "Junk", "Sborkorg")
    sync()
    assert {label(spam_filter, raw) for raw in SPAM[:20]} == {"spam"}


def test_dropping_a_spam_folder_rescues_nothing(maildir, sync, spam_filter):
    maildir.create("Caught")
    maildir.add("Caught", SPAM[0], days=30)
    sync(maildir)
    sync(spam=[maildir.source("Caught")])
    sync(drop=[maildir.source("Caught")])
    assert label(spam_filter, SPAM[0]) == "spam"


@pytest.mark.usefixtures("trained")
def test_spam_is_never_filed_in_another_account(tmp_path, sync):
    (tmp_path / "both").mkdir()
    private, work = (LocalHome("Maildir", tmp_path / "both" / name) for name in ("a", "b"))
    Path(work.source("Junk")).rename(tmp_path / "elsewhere")
    sync(accounts=[str(tmp_path / "both")])
    private.add("Inbox", SPAM[0])
    work.add("Inbox", SPAM[1])
    sync(move=True)
    assert (private.messages("Junk"), work.messages("Inbox")) == ([SPAM[0]], [SPAM[1]])


def test_a_tree_that_was_named_as_spam_by_a_slip_can_be_named_as_ham(maildir, sync, spam_filter):
    maildir.create("Inbox/.Archive")
    maildir.add("Inbox", HAM[0], days=30, flags="S")
    sync(accounts=[maildir.source("Inbox")])
    sync(spam=[maildir.source("Inbox")])
    sync(ham=[maildir.source("Inbox")])
    assert label(spam_filter, HAM[0]) == "ham!"
