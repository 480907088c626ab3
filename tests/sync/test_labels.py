"""What a user's habits, and their mail program's keywords, make of mail that stays where it is."""

import pytest

from spamnb import SpamFilter
from spamnb.filter import Origin
from spamnb.filter.reading import excerpts_of
from spamnb.sync.state.messages import Delivery
from tests.letters import letter, words
from tests.sync.homes import HAM, SPAM, label, later


def origin(spam_filter, raw):
    [stored] = spam_filter.labels_of([Delivery.of(raw).identity]).values()
    return stored.origin


@pytest.fixture
def unsure(trained, spam_filter):
    """Messages with both vocabularies that the trained model is unsure of, the hammiest first."""
    mail = [
        letter(
            f"{words('ham', 30, n)} {words('spam', 10 + n % 30, n)}", "Hi", f"u{n}@example.org", n
        )
        for n in range(400)
    ]
    scored = sorted(
        zip(spam_filter.classify_many(mail), mail, strict=True), key=lambda x: x[0].log_odds
    )
    return [raw for verdict, raw in scored if verdict.label == "unsure"]


@pytest.mark.parametrize("flags", ["", "S"])
def test_spam_that_is_left_in_the_inbox_is_never_learnt(
    maildir, sync, spam_filter, unsure, flags, monkeypatch
):
    sync(maildir)
    before = spam_filter.classify_many([HAM[9], SPAM[9]])
    maildir.add("Inbox", *SPAM[:5], *unsure[:10], flags=flags)
    for _ in range(3):
        sync()
        later(monkeypatch, 60)
    assert {label(spam_filter, raw) for raw in SPAM[:5] + unsure[:10]} == {None}
    assert spam_filter.classify_many([HAM[9], SPAM[9]]) == before


def test_unsure_mail_that_stays_is_ham_if_it_was_read_and_the_user_moves_such_mail(
    maildir, sync, spam_filter, unsure, monkeypatch
):
    assert len(unsure) > 14
    read, unread, moved = unsure[0], unsure[1], unsure[-12:]
    sync(maildir)
    maildir.add("Inbox", read, *moved, flags="S")
    maildir.add("Inbox", unread)
    sync()
    for raw in moved:
        maildir.move(raw, "Inbox", "Junk")
    sync()
    later(monkeypatch, 8)
    sync()
    assert [label(spam_filter, read), label(spam_filter, unread)] == ["ham", None]


def test_moves_that_were_learnt_before_a_run_still_show_that_the_user_moves_unsure_mail(
    maildir, sync, spam_filter, unsure, monkeypatch
):
    sync(maildir)
    marks = [*map(spam_filter.mark_of, spam_filter.classify_many(unsure[-12:]))]
    maildir.add("Inbox", unsure[0], flags="S")
    sync()
    for raw, mark in zip(unsure[-12:], marks, strict=True):
        spam_filter.learn(raw, "spam")  # as IMAPSieve does
        maildir.add("Junk", mark.added_to(raw), flags="S")
    sync()
    later(monkeypatch, 8)
    sync()
    assert label(spam_filter, unsure[0]) == "ham"


@pytest.mark.usefixtures("trained")
@pytest.mark.parametrize("corrects", [False, True])
def test_the_filter_s_own_verdicts_have_weight_only_for_a_user_who_corrects(
    maildir, sync, spam_filter, monkeypatch, corrects
):
    sync(maildir)
    maildir.add("Inbox", *HAM[:5], flags="S")
    maildir.add("Inbox", *SPAM[:5])
    before = spam_filter.classify_many([HAM[9], SPAM[9]])
    sync(move=True)
    if corrects:
        maildir.move(HAM[4], "Inbox", "Junk")
    sync()
    later(monkeypatch, 8)
    sync()
    expected = {Origin.UNCORRECTED} if corrects else {Origin.KEPT, Origin.VERDICT}
    assert {origin(spam_filter, raw) for raw in HAM[:4] + SPAM[:5]} == expected
    assert corrects or spam_filter.classify_many([HAM[9], SPAM[9]]) == before


@pytest.mark.usefixtures("trained")
@pytest.mark.parametrize(("flags", "expected"), [("S", "unsure"), ("", "spam")])
def test_reading_and_keeping_mail_makes_its_sender_known(
    maildir, sync, spam_filter, flags, expected
):
    sync(maildir)
    maildir.add("Inbox", HAM[0], days=8, flags="S")
    maildir.add("Inbox", letter(words("ham", 60, 1), "Hi", "ann@pal.example"), days=8, flags=flags)
    sync()
    offer = letter(words("spam", 60, 2), "Offer", "ann@pal.example", 2)
    assert spam_filter.classify(offer).label == expected


def test_mail_that_is_read_and_flagged_in_junk_gets_no_label(live, sync, spam_filter):
    live.add("Junk", HAM[0], flags="FS")
    sync(live)
    live.add("Junk", HAM[1], days=8, flags="FS")
    sync()
    assert [label(spam_filter, raw) for raw in HAM[:2]] == [None, None]


def test_unread_mail_loses_its_label_when_its_spam_folder_is_named_as_ham(live, sync, spam_filter):
    live.add("Inbox", HAM[0], days=30, flags="S")
    live.add("Inbox", SPAM[0], days=30)
    sync(spam=[live.source("Inbox")])
    assert [label(spam_filter, raw) for raw in (HAM[0], SPAM[0])] == ["spam", "spam"]
    sync(live)
    assert [label(spam_filter, raw) for raw in (HAM[0], SPAM[0])] == ["ham!", None]


@pytest.mark.usefixtures("trained")
def test_what_someone_else_put_in_junk_is_spam_once_it_has_stayed(
    maildir, sync, spam_filter, unsure
):
    sync(maildir)
    maildir.add("Junk", unsure[0], days=8)
    sync()
    assert label(spam_filter, unsure[0]) == "spam"


def test_at_first_old_mail_is_ham_only_if_it_was_read_and_is_not_plain_spam(
    live, sync, spam_filter
):
    live.add("Inbox", HAM[0], SPAM[0], days=30, flags="S")
    live.add("Inbox", HAM[1], days=30)
    live.add("Inbox", HAM[2], flags="F")
    sync(live)
    stored = [label(spam_filter, raw) for raw in (*HAM[:3], SPAM[0])]
    assert stored == ["ham", None, "ham", None]


@pytest.mark.parametrize(("junk", "not_junk"), [("$Junk", "$NotJunk"), ("Junk", "NonJunk")])
@pytest.mark.usefixtures("trained")
def test_keywords_are_corrections_and_rescued_mail_is_not_filed(
    live, sync, spam_filter, junk, not_junk
):
    live.add("Inbox", HAM[0], HAM[1], days=30, flags="S")
    live.set_keyword("Inbox", HAM[1], junk)
    live.add("Junk", SPAM[1])
    sync(live)
    assert [label(spam_filter, raw) for raw in HAM[:2]] == ["ham", "spam!"]
    live.add("Inbox", SPAM[0])
    live.set_keyword("Inbox", HAM[0], junk)
    for folder, raw in ("Inbox", HAM[1]), ("Inbox", SPAM[0]), ("Junk", SPAM[1]):
        live.set_keyword(folder, raw, not_junk)
    report = sync(move=True)
    assert (report.corrected, report.filed) == (4, 0)
    assert [label(spam_filter, raw) for raw in HAM[:2] + SPAM[:2]] == ["spam!", *["ham!"] * 3]
    assert not sync(move=True).has_changes


def test_a_move_overrules_the_keyword_that_the_message_still_has(imap, sync, spam_filter):
    imap.add("Junk", HAM[0], days=30)
    imap.set_keyword("Junk", HAM[0], "Junk")
    sync(imap)
    assert label(spam_filter, HAM[0]) == "spam"
    imap.move(HAM[0], "Junk", "Inbox")
    sync()
    imap.add("Inbox", HAM[1])
    sync()
    assert label(spam_filter, HAM[0]) == "ham!"


@pytest.mark.usefixtures("trained")
def test_a_not_junk_keyword_on_all_mail_is_the_mail_program_s_and_no_rescue(
    maildir, sync, spam_filter
):
    sync(maildir)
    maildir.add("Inbox", *HAM[:10], *SPAM[:3])
    for raw in HAM[:10] + SPAM[:3]:
        maildir.set_keyword("Inbox", raw, "NonJunk")
    assert not sync().has_changes


@pytest.mark.parametrize("seen_before", [False, True])
def test_a_message_that_is_answered_in_junk_is_ham(live, sync, spam_filter, seen_before):
    live.add("Junk", HAM[0], days=30)
    if seen_before:
        sync(live)
    live.mark("Junk", HAM[0], "Answered")
    sync(live)
    assert label(spam_filter, HAM[0]) == "ham!"


@pytest.mark.parametrize(("folder", "expected"), [("Receipts", "ham!"), ("Trash", "spam")])
def test_a_move_out_of_junk_is_a_rescue_though_the_folder_is_not_followed(
    live, sync, spam_filter, folder, expected
):
    live.create("Receipts")
    live.add("Junk", HAM[0], days=30)
    sync(live)
    live.move(HAM[0], "Junk", folder)
    sync()
    assert label(spam_filter, HAM[0]) == expected


def test_spam_that_is_moved_to_a_collection_of_spam_is_not_rescued(maildir, sync, spam_filter):
    maildir.create("Samples")
    maildir.add("Junk", *SPAM[:6], days=30)
    sync(maildir)
    for raw in SPAM[:6]:
        maildir.move(raw, "Junk", "Samples")
    assert not sync().has_changes


def test_a_restored_backup_of_the_inbox_reverses_no_correction(home, sync, spam_filter):
    home.add("Inbox", SPAM[0], days=30)
    sync(home)
    home.move(SPAM[0], "Inbox", "Junk")
    sync()
    home.delete("Junk", SPAM[0])
    sync()
    home.add("Inbox", SPAM[0], days=30)
    sync()
    assert label(spam_filter, SPAM[0]) == "spam!"


@pytest.mark.usefixtures("trained")
def test_spam_that_comes_again_is_no_rescue_when_its_first_copy_expires(maildir, sync, spam_filter):
    maildir.add("Junk", SPAM[0], days=30)
    sync(maildir)
    maildir.add("Inbox", SPAM[0])
    sync()
    maildir.delete("Junk", SPAM[0])
    sync()
    assert label(spam_filter, SPAM[0]) == "spam"


def test_unlabelled_training_on_a_followed_folder_keeps_sync_from_nothing(
    maildir, sync, spam_filter
):
    spam_filter.partial_fit(HAM[-10:] + SPAM[-10:], ["ham"] * 10 + ["spam"] * 10)
    maildir.add("Junk", *SPAM[:30])
    sync(spam=[maildir.source("Junk")])
    spam_filter.learn_unlabelled(SPAM[:30])
    assert sync(wait=0).learnt == 30


def test_training_on_a_sent_message_stores_the_message_and_not_its_reply(maildir, sync, model):
    maildir.add("Sent", SPAM[0])
    sync(sent=[maildir.source("Sent")])
    with SpamFilter(model) as spam_filter:
        spam_filter.learn(SPAM[0], "spam")
        identity = Delivery.of(SPAM[0]).identity
        with spam_filter._model.reading():
            [excerpt] = excerpts_of(spam_filter._model, [identity])
    assert excerpt.header.startswith(SPAM[0].partition(b"\n")[0].replace(b":", b""))
