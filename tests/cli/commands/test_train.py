import json
import sqlite3
from contextlib import closing

import pytest

from spamnb import SpamFilter
from tests.letters import emlx, letter, letters, mbox

HAM, SPAM = letters("ham", 6), letters("spam", 6)
RECEIVED = b"Received: by mx.example.com\n"
AS_SPAM = "taken as spam: under --ham, but marked as junk"
NOT_JUNK = "left out: under --spam, but marked as not junk"
DELETED = "left out: marked as deleted, or in Trash"
IN_BOTH = "not taken as ham: also given or marked as spam"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
        return name

    return write


def labels(model, messages):
    """What each was learnt as. This changes the model."""
    meanings = {"known": "spam", "relabelled": "ham", "new": None}
    with SpamFilter(model) as spam_filter:
        return [meanings[spam_filter.learn(raw, "spam")] for raw in messages]


def store(write, kind, name, mail):
    """A mailbox of (message, mark) pairs. A mark is "", "junk", "nonjunk" or "deleted"."""
    parts = []
    for number, (raw, mark) in enumerate(mail):
        keyword, deleted = mark.removeprefix("deleted").encode(), mark == "deleted"
        if kind == "Maildir":
            letters = {"": "", "junk": "b", "nonjunk": "c", "deleted": "T"}[mark]
            write(f"{name}/dovecot-keywords", b"0 work\n1 $Junk\n2 $NotJunk\n")
            write(f"{name}/cur/{number}:2,{letters}a", RECEIVED + raw)
        elif kind == "Thunderbird":
            top = b"X-Mozilla-Status: 000%d\nX-Mozilla-Keys: %b\n" % (8 * deleted, keyword)
            parts.append(top + RECEIVED + raw)
        else:
            fields = b"X-IMAPbase: 1 9 junk nonjunk\n" * (number == 0)
            fields += b"X-Status: D\n" * deleted + b"X-Keywords: %b\n" % keyword
            parts.append(RECEIVED + fields + raw)
    return write(name, mbox(parts)) if parts else name


def takeout(mail):
    top = b"X-GM-THRID: 1\nX-Gmail-Labels: %b\nDelivered-To: you@example.com\n"
    return mbox(top % labels.encode() + RECEIVED + raw for raw, labels in mail)


@pytest.mark.parametrize("kind", ["Maildir", "Thunderbird", "Dovecot"])
def test_marks_overrule_the_label_of_a_mailbox(kind, write, spamnb, model):
    inbox = [(HAM[0], ""), (HAM[1], "nonjunk"), (SPAM[0], "junk"), (SPAM[1], "deleted")]
    junk = [(SPAM[1], ""), (SPAM[2], "junk"), (HAM[2], "nonjunk"), (HAM[0], "nonjunk")]
    ham, spam = store(write, kind, "Inbox", inbox), store(write, kind, "Junk", junk)
    done = spamnb("train", "--ham", ham, "--spam", spam)
    notes = [f"1 {DELETED}", f"2 {NOT_JUNK}", f"1 {AS_SPAM}"]
    assert done.stdout.splitlines() == ["5 new, 0 known, 0 relabelled, 0 unreadable", *notes]
    assert labels(model, [*HAM[:3], *SPAM[:3]]) == ["ham", "ham", None, "spam", "spam", "spam"]


def test_apple_mail_s_flags_overrule_the_label_of_its_mailbox(write, spamnb, model):
    for number, (raw, flags) in enumerate([(HAM[0], 1), (HAM[1], 2), (SPAM[0], 1 << 24)]):
        write(f"INBOX.mbox/Messages/{number}.emlx", emlx(raw, flags))
    spamnb("train", "--ham", "INBOX.mbox")
    assert labels(model, [*HAM[:2], SPAM[0]]) == ["ham", None, "spam"]


def test_a_single_message_takes_the_label_that_is_given(write, spamnb, model):
    store(write, "Maildir", "Inbox", [(HAM[0], "junk")])
    lone = write("one.mbox", takeout([(HAM[1], "Trash")]))
    piped = takeout([(HAM[2], "Spam")])
    done = spamnb("train", "--ham", "Inbox/cur/0:2,ba", "--ham", lone, "--ham", "-", stdin=piped)
    assert done.stdout == b"3 new, 0 known, 0 relabelled, 0 unreadable\n"
    assert labels(model, HAM[:3]) == ["ham"] * 3


def test_a_takeout_export_is_learnt_by_its_labels(spamnb, model):
    given = ["Inbox,Unread", "Trash", "Sent,Opened", "Drafts", "Chat", "სპამი", "Spam", "Sent,Spam"]
    mail = [*HAM, *SPAM[:2]]
    done = spamnb("train", "--ham", "-", stdin=takeout(zip(mail, given, strict=True)))
    assert done.stdout.decode().splitlines() == [
        "3 new, 0 known, 0 relabelled, 0 unreadable",
        "1 left out: Gmail labels in an unknown language; export again with Takeout set to English",
        f"1 {DELETED}",
        "3 left out: sent mail, drafts and chats",
        f"2 {AS_SPAM}",
    ]
    assert labels(model, mail) == ["ham", *[None] * 5, "spam", "spam"]


def test_it_is_an_error_with_its_reason_if_everything_is_left_out(spamnb):
    done = spamnb("train", "--ham", "-", stdin=takeout([(HAM[0], "Trash")] * 2), status=3)
    assert done.stdout.decode() == f"0 new, 0 known, 0 relabelled, 0 unreadable\n2 {DELETED}\n"


def test_a_mail_server_s_placeholder_is_not_learnt_but_its_keywords_count(spamnb, model):
    placeholder = letter("Not a real message.", fields="X-IMAP: 1 2 Junk\nStatus: RO\n")
    box = mbox([placeholder, RECEIVED + b"X-Keywords: Junk\n" + SPAM[0]])
    assert b"placeholder" in spamnb("train", "--ham", "-", stdin=box).stdout
    assert labels(model, [placeholder, SPAM[0]]) == [None, "spam"]


def test_mail_under_both_labels_is_never_ham(write, spamnb, model):
    copy = RECEIVED + SPAM[0].replace(b"\n", b"\r\n")
    command = ["train", "--ham", write("All", mbox([HAM[0], copy]))]
    command += ["--spam", write("Junk", mbox(SPAM[:2]))]
    assert spamnb(*command).stdout == f"3 new, 0 known, 0 relabelled, 0 unreadable\n1 {IN_BOTH}\n"
    assert spamnb(*command).stdout == f"0 new, 3 known, 0 relabelled, 0 unreadable\n1 {IN_BOTH}\n"
    assert labels(model, [HAM[0], SPAM[0]]) == ["ham", "spam"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_junk_mark_holds_for_the_unmarked_copy_of_a_message(step, spamnb, model):
    spamnb("train", "--ham", "-", stdin=takeout([(SPAM[0], "Spam"), (SPAM[0], "Inbox")][::step]))
    assert labels(model, SPAM[:1]) == ["spam"]


def forwarded(subject, *messages):
    parts = b"".join(b"--b\nContent-Type: message/rfc822\n\n%b\n" % raw for raw in messages)
    fields = "Content-Type: multipart/mixed; boundary=b\n"
    return letter("", subject, fields=fields) + parts + b"--b--\n"


def test_unwrapped_mail_is_compared_and_checked_by_what_is_attached(write, spamnb, model):
    spam = write("a.eml", forwarded("Junk", SPAM[0], bytes(99)))
    ham = write("b.eml", forwarded("Good", SPAM[0], HAM[0]))
    done = spamnb("train", "--unwrap", "--spam", spam, "--ham", ham)
    assert done.stdout == f"2 new, 0 known, 0 relabelled, 0 unreadable\n1 {IN_BOTH}\n"
    assert labels(model, [HAM[0], SPAM[0]]) == ["ham", "spam"]


def test_evaluate_reads_marks_as_train_does(write, spamnb, tmp_path):
    mail = [(HAM[0], "Inbox"), (HAM[1], "Trash"), (SPAM[0], "Spam"), (SPAM[1], "Inbox")]
    command = ["evaluate", "--ham", write("All", takeout(mail)), "--spam", write("1", SPAM[1])]
    done = spamnb(*command, "--scores", "scores")
    assert done.stdout.endswith(f"\n\n1 {DELETED}\n1 {IN_BOTH}\n1 {AS_SPAM}\n")
    assert sorted((tmp_path / "scores").read_text().split()[::2]) == ["ham", "spam", "spam"]
    done = spamnb(*command, "--json")
    assert json.loads(done.stdout)
    assert AS_SPAM in done.stderr


@pytest.mark.parametrize("bad", ["Junk", "Junk/9"], ids=["in a folder", "named"])
@pytest.mark.parametrize(
    ("command", "result"),
    [
        (["classify", "Inbox"], "Inbox:2"),
        (["train", "--ham", "Inbox", "--spam"], "relabelled"),
        (["train", "--unlabelled", "Inbox", "--unlabelled"], "inferred"),
        (["evaluate", "--ham", "Inbox", "--spam"], "weighted"),
        (["forget", "Inbox"], "forgotten, 0 not"),
        (["cluster", "Inbox"], "campaigns"),
    ],
)
def test_an_unreadable_file_is_named_and_gives_status_3_once_the_rest_is_done(
    command, result, bad, write, spamnb, model
):
    with SpamFilter(model) as spam_filter:
        spam_filter.partial_fit([*HAM, *SPAM], ["ham"] * 6 + ["spam"] * 6)
    write("Inbox", mbox(HAM[:2])), write("Junk/1", SPAM[0]), write("Junk/9", bytes(99))
    done = spamnb(*command, bad, status=3)
    assert "cannot read Junk/9: it is binary data" in done.stderr
    assert result in done.stdout


def test_a_label_records_the_command_that_gave_it(spamnb, model):
    spamnb("train", "--spam", "-", stdin=SPAM[0])
    with closing(sqlite3.connect(model / "ledger.sqlite")) as ledger:
        assert ledger.execute("SELECT command FROM messages").fetchall() == [("train",)]
