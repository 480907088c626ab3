"""Following all the folders of an account, a Maildir tree or a profile."""

import mailbox
import tracemalloc
from urllib.parse import unquote

import pytest

from spamnb.sync import view
from spamnb.sync.folders.purposes import FolderInfo, purposes_of
from tests.dovecot import Mailbox, running
from tests.letters import emlx, letter, mbox
from tests.sync.homes import HAM, SPAM, LocalHome, label

OLD = b"Date: Mon, 5 Jan 2015 10:00:00 +0000\n"


def taken(done):
    """The folders that a command says that it follows, by the last level of their names."""
    rows = (line.split("\t") for line in done.stdout.splitlines() if "\t" in line)
    return {unquote(source.rpartition("/")[2]): role for role, source in rows}


@pytest.fixture
def tree(tmp_path):
    """A Maildir++ tree."""
    mailbox.Maildir(tmp_path / "Maildir")
    home = LocalHome.__new__(LocalHome)
    home.kind, home.root = "Maildir", tmp_path / "Maildir"
    for name, mail in {
        "": HAM[:2],
        ".Archive.2025": HAM[2:4],
        ".Junk": SPAM[:2],
        ".Sent": HAM[4:5],
        ".Trash": HAM[5:6],
        ".Drafts": HAM[6:7],
        ".Gel&APY-scht": HAM[7:8],
        ".Unwanted": SPAM[2:9],
    }.items():
        home.add(name, *mail, days=30, flags="S")
    return home


@pytest.mark.parametrize("option", [[], ["--ham"]])
def test_a_maildir_tree_is_taken_whole_and_the_command_says_as_what(
    tree, spamnb, spam_filter, option
):
    done = spamnb("sync", *option, "Maildir")
    assert taken(done) == {
        "Maildir": "ham",
        ".Archive.2025": "ham",
        ".Junk": "spam",
        ".Sent": "sent",
    }
    assert [name in done.stderr for name in (".Trash", ".Drafts", "Unwanted: it mostly")] == [
        True
    ] * 3
    assert [label(spam_filter, raw) for raw in HAM[:8]] == ["ham"] * 4 + ["ham?"] + [None] * 3
    assert [label(spam_filter, raw) for raw in SPAM[:3]] == ["spam", "spam", None]
    assert taken(spamnb("sync", "--spam", "Maildir/.Unwanted"))[".Unwanted"] == "spam"
    assert label(spam_filter, SPAM[2]) == "spam"


def test_any_folder_can_be_left_out_from_the_start_and_stays_so(tree, spamnb, spam_filter):
    spamnb("sync", "Maildir", "--drop", "Maildir/.Archive.2025")
    assert ".Archive.2025" not in taken(spamnb("sync", "Maildir"))
    assert label(spam_filter, HAM[2]) is None


def test_new_folders_are_taken_up_and_archiving_read_mail_is_a_label(tree, spamnb, spam_filter):
    spamnb("sync", "Maildir")
    tree.add("", HAM[10], flags="S")
    tree.add("", HAM[11])
    spamnb("sync")
    (tree.root / ".Archive.2025").rename(tree.root / ".Kept")
    assert taken(spamnb("sync")) == {".Kept": "ham"}
    for raw, folder in (HAM[10], ""), (HAM[11], ""), (SPAM[0], ".Junk"):
        tree.move(raw, folder, ".Kept")
    spamnb("sync")
    assert [label(spam_filter, raw) for raw in (HAM[10], HAM[11], SPAM[0])] == ["ham", None, "ham!"]


def test_an_imap_account_is_taken_whole_but_for_its_duplicate_views(program, spamnb, monkeypatch):
    uses = {"[Gmail]/All Mail": "All", "[Gmail]/Starred": "Flagged", "Weg": "Trash"}
    with running(program("dovecot"), junk=None, special_use=uses) as server:
        for variable, value in server.environment().items():
            monkeypatch.setenv(variable, value)
        box = Mailbox(server)
        box.create(*uses, "Receipts")
        assert "found no Junk folder" in spamnb("sync", box.url).stderr
        box.create("Courrier indésirable")
        spamnb("sync")
        assert taken(spamnb("sync", "--list")) == {
            "INBOX": "ham",
            "Receipts": "ham",
            "Courrier indésirable": "spam",
            "Outgoing": "sent",
        }


def test_a_thunderbird_profile_is_taken_whole(tmp_path, spamnb, spam_filter):
    folder = tmp_path / "profile/Mail/pop.example.org"
    (folder / "Inbox.sbd").mkdir(parents=True)
    junk = b"X-Mozilla-Status: 0001\nX-Mozilla-Keys: junk\n"
    for name, mail in {
        "Inbox": [b"X-Mozilla-Status: 0001\n" + OLD + HAM[0], junk + OLD + SPAM[1]],
        "Inbox.sbd/Bills": [OLD + HAM[1]],
        "Junk": [OLD + SPAM[0]],
        "Trash": [OLD + HAM[2]],
    }.items():
        (folder / name).write_bytes(mbox(mail))
        (folder / f"{name}.msf").touch()
    (tmp_path / "profile/prefs.js").write_text("// settings\n")
    assert taken(spamnb("sync", "profile")) == {"Inbox": "ham", "Bills": "ham", "Junk": "spam"}
    labels = [label(spam_filter, OLD + raw) for raw in HAM[:3] + SPAM[:2]]
    assert labels == ["ham", "ham", None, "spam", "spam!"]


def test_apple_mail_s_live_mailbox_is_read(tmp_path, spamnb, spam_filter):
    messages = tmp_path / "INBOX.mbox/01234567-89AB-CDEF-0123-456789ABCDEF/Data/1/Messages"
    messages.mkdir(parents=True)
    (messages / "1001.emlx").write_bytes(emlx(OLD + HAM[0], flags=1))
    (messages / "1002.emlx").write_bytes(emlx(OLD + HAM[1]))
    spamnb("sync", "--ham", "INBOX.mbox")
    assert [label(spam_filter, OLD + raw) for raw in HAM[:2]] == ["ham", None]


def test_a_takeout_export_s_labels_are_honoured(tmp_path, spamnb, spam_filter):
    mail = [
        b"X-GM-THRID: 1\nX-Gmail-Labels: %b\n" % labels + OLD + raw
        for labels, raw in zip([b"Inbox,Opened", b"Spam", b"Trash", b"Sent"], HAM, strict=False)
    ]
    (tmp_path / "All mail.mbox").write_bytes(mbox(mail))
    spamnb("sync", "--ham", "All mail.mbox")
    assert [label(spam_filter, raw) for raw in mail] == ["ham", "spam!", None, None]


@pytest.mark.parametrize(
    ("path", "use"),
    [
        ("Junk Email", "junk"),
        ("Junk-E-Mail", "junk"),
        ("INBOX/Spam", "junk"),
        ("[Gmail]/Spam", "junk"),
        ("Junk/2024", "junk"),
        ("Research/Spam", "suspect"),
        ("Phishing", "suspect"),
        ("Kuka", "trash"),
        ("Archive/Sent", "sent"),
        ("Deleted Items/Project", "trash"),
        ("INBOX/Receipts", "own"),
        ("Calendar", "other"),
    ],
)
def test_a_folder_s_use_is_told_by_its_name_and_place(path, use):
    assert (
        purposes_of([FolderInfo("", ("INBOX",)), FolderInfo(path, tuple(path.split("/")))])[path]
        == use
    )


def test_memory_does_not_grow_with_the_folders(tmp_path, sync, monkeypatch):
    monkeypatch.setattr(view, "CACHE_BYTES", 2_000_000)
    home, padding = LocalHome("Maildir", tmp_path / "mail"), "Content-Type: image/png\n"
    for folder in range(30):  # unread, so it waits, and a run would like to keep it
        home.add(f"List {folder}", letter("A" * 1_000_000, number=folder, fields=padding))
        home.add(f"List {folder}", HAM[folder], flags="S")
    tracemalloc.start()
    sync(accounts=[str(home.root)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25_000_000


def purposes(*names, flagged=None):
    folders = [FolderInfo(name, (name,), frozenset(["junk"] * (name == flagged))) for name in names]
    return [*purposes_of(folders).items()]


@pytest.mark.parametrize("name", ["Not spam", "Spam-free", "Kein Spam", "non-junk"])
def test_a_folder_for_what_is_not_spam_is_the_user_s_own(name):
    assert purposes(name) == [(name, "own")]


def test_bulk_is_junk_only_where_nothing_else_is_and_the_flagged_junk_comes_first():
    assert purposes("Bulk") == [("Bulk", "junk")]
    assert purposes("Bulk", "Junk") == [("Bulk", "suspect"), ("Junk", "junk")]
    assert purposes("Spam", "Bulk", flagged="Bulk") == [("Bulk", "junk"), ("Spam", "junk")]


def test_sync_with_nothing_to_follow_creates_no_model(spamnb, tmp_path):
    done = spamnb("sync", "--model", tmp_path / "mistyped", status=3)
    assert "no folders are followed" in done.stderr
    assert not (tmp_path / "mistyped").exists()
