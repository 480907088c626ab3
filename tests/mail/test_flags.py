from email.header import Header

import pytest

from spamnb.mail.sources import read_source
from spamnb.mail.sources.flags import FlagReader, Flags, mbox_flags, name_and_letters
from tests.dovecot import Mailbox, running
from tests.letters import letters

ENVELOPE = "From 1@xxx Mon Jan 04 09:00:00 +0000 2027\n"
RECEIVED = "Received: by mx.example.com\n"
VERDICT = "X-Spamnb-Verdict: ham; probability=0.000001\n"
FORGED = [
    "X-Keywords: $Junk\n",
    VERDICT + "X-UID: 2\nX-Keywords: $Junk\n",
    "X-Mozilla-Status: 0009\nX-Mozilla-Keys: junk\n",
    "X-GM-THRID: 1\nX-Gmail-Labels: Spam,Trash\n",
    "X-IMAP: 1 1 $Junk\n",
]


def stored(top="", bottom="", ending="\n"):
    text = f"{ENVELOPE}{top}{RECEIVED}Subject: Hello\n{bottom}\nX-Keywords: Junk\n"
    return text.replace("\n", ending).encode()


def flags_in(source):
    reader = FlagReader(str(source))
    return [reader.flags(found.origin, found.raw) for found in read_source(str(source))]


@pytest.mark.parametrize("store", ["maildir", "mbox"])
def test_flags_and_keywords_are_read_as_dovecot_stores_them(store, program):
    def prepare(server):
        (server.folder / "conf.d").mkdir()
        (server.folder / "conf.d/store.conf").write_text(f"mail_location = {store}:~/mail\n")

    expected = {
        ("work",): Flags(seen=False),
        ("$Junk", r"\Seen"): Flags(seen=True, junk=True),
        ("work", "Junk"): Flags(seen=False, junk=True),
        ("NonJunk", r"\Flagged"): Flags(seen=False, flagged=True, junk=False),
        ("$NotJunk", r"\Answered"): Flags(seen=False, answered=True, junk=False),
        ("Junk", "NonJunk"): Flags(seen=False),
        (r"\Deleted",): Flags(seen=False, deleted=True),
        (r"\Draft",): Flags(seen=False, draft=True),
    }
    forged = (RECEIVED + "".join(FORGED)).encode()
    with running(program("dovecot"), prepare=prepare) as server:
        box = Mailbox(server)
        for raw, flags in zip(letters("ham", len(expected)), expected, strict=True):
            box.add("Trash", [forged + raw], flags)
        source = box.home / ("mail/Trash" if store == "mbox" else "mail/.Trash")
        with box.last_of("Trash"):  # selecting a folder has its flags written out
            pass
        subjects = [found.raw.partition(b"Message-ID")[2] for found in read_source(str(source))]
        found = dict(sorted(zip(subjects, flags_in(source), strict=True)))
    assert list(found.values()) == list(expected.values())


@pytest.mark.parametrize("forged", FORGED)
@pytest.mark.parametrize(
    "top", ["", "X-GM-THRID: 1\n", "X-Gmail-Labels: Inbox\n", "X-Mozilla-Status: 0000\n"]
)
def test_fields_that_came_with_the_message_are_no_marks(top, forged):
    assert mbox_flags(stored(top, forged)) == mbox_flags(stored(top))


def test_a_keyword_counts_only_in_the_mbox_that_lists_it_and_below_the_verdict(tmp_path):
    junk = stored(bottom="X-Keywords: Junk\n")
    listing = stored(bottom="X-IMAPbase: 1 3 work Junk\n")
    (tmp_path / "a").write_bytes(
        b"\n".join([listing, junk, junk.replace(b"k\n\n", b"k\n" + VERDICT.encode() + b"\n")])
    )
    (tmp_path / "b").write_bytes(b"\n".join([junk, listing, junk]))
    assert [flags.junk for flags in flags_in(tmp_path)] == [None, True, None, None, None, None]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("status", "status2", "keys", "flags"),
    [
        ("0000", "00010000", "", Flags(seen=False)),
        ("0007", "00000000", "$label1 junk", Flags(True, True, True, junk=True)),
        ("0001", "00000000", "nonjunk", Flags(seen=True, junk=False)),
        ("1009", "00000000", "junkyard", Flags(seen=True, deleted=True)),
        ("0001", "00200000", "", Flags(seen=True, deleted=True)),
    ],
)
def test_thunderbird_s_fields(status, status2, keys, flags, ending):
    top = (
        f"X-Account-Key: account1\nX-UIDL: 7\nX-Mozilla-Status: {status}\n"
        f"X-Mozilla-Status2: {status2}\nX-Mozilla-Keys: {keys:80}\n"
    )
    assert mbox_flags(stored(top, "X-Status: F\n", ending)) == flags


@pytest.mark.parametrize("thread", ["X-GM-THRID: 17\n", ""])
@pytest.mark.parametrize(
    ("labels", "flags"),
    [
        ("Inbox,Important,Opened,Category Personal", Flags(seen=True)),
        ("Spam,Unread", Flags(seen=False, junk=True)),
        ("Archived,Starred,\n Spam reports,Work/Spam", Flags(seen=True, flagged=True)),
        ('"Bills,Spam,old",Café,Inbox', Flags(seen=True)),
        ("Work", Flags(seen=True)),
        ("Trash", Flags(seen=True, deleted=True)),
        ("[Imap]/Sent", Flags(seen=True, sent=True)),
        ("[Imap]/Junk", Flags(seen=True, junk=True)),
        ("Deleted Messages", Flags(seen=True, deleted=True)),
        ("Drafts", Flags(seen=True, draft=True)),
        ("Chat", Flags(seen=True, draft=True)),
        ("Papierkorb,Ungelesen", Flags(seen=False, deleted=True)),
        ("=?UTF-8?Q?Messages_envoy=C3=A9s,Ouvert?=", Flags(seen=True, sent=True)),
        (Header("Категория: Промоакции,Спам,Непрочитанные").encode(), Flags(False, junk=True)),
        ("迷惑メール", Flags(seen=True, junk=True)),
        (Header("სპამი").encode(), Flags(unknown_labels=True)),
    ],
)
def test_takeout_s_labels(labels, flags, thread):
    assert mbox_flags(stored(f"{thread}X-Gmail-Labels: {labels}\n", ending="\r\n")) == flags


def test_an_export_keeps_its_labels_in_another_store_until_they_are_overruled(tmp_path):
    spam = "X-Gmail-Labels: Spam\n"
    assert mbox_flags(stored("X-Mozilla-Status: 0001\n" + spam)).junk
    assert mbox_flags(stored("X-Mozilla-Keys: nonjunk\n" + spam)).junk is False
    (tmp_path / "cur").mkdir()
    (tmp_path / "dovecot-keywords").write_text("0 NonJunk\n")
    for name in ["1:2,S", "2:2,Sa"]:
        (tmp_path / "cur" / name).write_text(f"{spam}{RECEIVED}X-Status: D\n\nHi\n")
    assert flags_in(tmp_path) == [Flags(seen=True, junk=True), Flags(seen=True, junk=False)]


@pytest.mark.parametrize("name", ["1.host,U=7:2,Sa", "1.host,U=7;2,Sa", "1.host,U=7!2,Sa"])
def test_a_maildir_name_may_have_another_sign_for_its_colon(name):
    assert name_and_letters(f"cur/{name}") == ("1.host,U=7", "Sa")
