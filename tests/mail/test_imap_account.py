"""What `Account` tells of folders and messages, against a real Dovecot."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from spamnb.mail.sources import read_source
from spamnb.mail.sources.imap import account as imap
from spamnb.mail.sources.imap.errors import BudgetError, ThrottledError
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.mail.sources.messages import RawMessage, name_in_errors
from tests.dovecot import numbered, opened

NAMESPACES = """
namespace inbox {
  prefix = INBOX.
  separator = .
}
namespace everyone {
  type = public
  prefix = %s
  separator = .
  location = maildir:~/Public
  mailbox News {
    auto = create
  }
}
"""


def listed(url):
    with opened(url) as (account, _):
        return {
            each.url.folder: (
                each.path,
                each.attributes - {"haschildren", "hasnochildren", "marked", "unmarked"},
            )
            for each in account.folders()
        }


def test_selectable_folders_are_listed_with_their_special_uses(box):
    box.create("Old", "Work/Später", "2024")
    assert listed(box.url) == {
        "INBOX": (("INBOX",), set()),
        "Junk": (("Junk",), {"junk"}),
        "Outgoing": (("Outgoing",), {"sent"}),
        "Trash": (("Trash",), set()),
        "Old": (("Old",), {"archive"}),
        "2024": (("2024",), set()),
        "Work/Später": (("Work", "Später"), set()),
    }


@pytest.mark.parametrize("public", ["Public.", ""])
def test_the_personal_prefix_and_shared_folders_are_left_out(new_box, public):
    box = new_box(junk=None, settings=NAMESPACES % public)
    box.create("INBOX.Work.Bills")
    box.add(f"{public}News", numbered(1))
    assert {name: path for name, (path, _) in listed(box.url).items()} == {
        "INBOX": ("INBOX",),
        "INBOX.Outgoing": ("Outgoing",),
        "INBOX.Trash": ("Trash",),
        "INBOX.Work.Bills": ("Work", "Bills"),
    }


@pytest.mark.parametrize("selected", ["INBOX", "Junk"])
def test_the_state_changes_with_messages_and_flags_and_with_nothing_else(box, selected):
    box.add("INBOX", numbered(2))
    changes = [
        lambda: box.add("INBOX", numbered(1)),
        lambda: box.flag("INBOX", [1], add=["$Junk"]),
        lambda: box.flag("INBOX", [1], remove=["$Junk"]),
        lambda: box.flag("INBOX", [2], add=["\\Seen"]),
        lambda: box.move_last("INBOX", "Trash"),
    ]
    inbox = ImapUrl.parse(f"{box.url}/INBOX")
    with opened(box.url, selected) as (account, folder):
        states = [account.change_token(inbox)]
        for change in changes:
            list(account.fetch(folder, [1]))
            assert account.change_token(inbox) == states[-1]
            account.search(folder, "ALL")
            change()
            states.append(account.change_token(inbox))
    assert len(set(states)) == 6


def test_a_server_without_extensions_has_no_state_and_cannot_move(new_box):
    box = new_box(capabilities="IMAP4rev1")
    with opened(box.url) as (account, folder):
        assert (account.change_token(folder.url), account.can_move()) == (None, False)
        assert len(account.folders()) == 4


def test_arrivals_cost_no_download(box):
    when = datetime(2024, 3, 1, 12, tzinfo=UTC)
    box.add("INBOX", numbered(2), when=when)
    with opened(box.url) as (account, folder):
        account.budget = 0
        assert account.arrivals(folder, [2, 9]) == {2: when.timestamp()}


def test_messages_come_in_the_order_asked_for(box, monkeypatch):
    box.add("INBOX", [*numbered(2), *numbered(1, size=2000), *numbered(2)])
    monkeypatch.setattr(imap, "MAX_MESSAGE_BYTES", 1000)
    with opened(box.url) as (account, folder):
        assert [each.uid for each in account.fetch(folder, [5, 4, 3, 1, 2])] == [5, 4, 3, 1, 2]


def test_fetching_stops_short_of_the_budget_until_the_failure_is_cleared(box):
    box.add("INBOX", numbered(5, size=1000))
    with opened(box.url) as (account, folder):
        account.budget, uids = 2500, []
        with pytest.raises(BudgetError):
            uids.extend(each.uid for each in account.fetch(folder, [5, 4, 3, 2, 1]))
        assert (uids, account.budget, account.downloaded) == ([5, 4], 500, 2000)
        with pytest.raises(BudgetError):
            account.folders()
        account.failure, account.budget = None, 3000
        assert len(list(account.fetch(folder, [3, 2, 1]))) == 3
        assert (account.budget, account.downloaded) == (0, 5000)


def test_an_error_keeps_its_kind_and_its_wait_when_it_is_named():
    error = ThrottledError("slow down", 42)
    with (
        pytest.raises(ThrottledError, match=r"^cannot read box: slow down$") as raised,
        name_in_errors("box"),
    ):
        raise error
    assert (raised.value.seconds, str(error)) == (42, "slow down")


def test_the_errors_and_the_budget_need_no_imap_library():
    code = "import sys; from spamnb.mail.sources.imap import budget, errors; print(*sys.modules)"
    assert b"imapclient" not in subprocess.check_output([sys.executable, "-c", code])


def test_encrypted_storage_is_read_over_imap(new_box):
    box = new_box(encrypted=True)
    box.add("INBOX", numbered(1))
    assert [file.read_bytes()[:7] for file in box.maildir.glob("[cn]??/*")] == [b"CRYPTED"]
    assert list(read_source(f"{box.url}/INBOX")) == [
        RawMessage(f"{box.url}/INBOX/;UID=1", *numbered(1))
    ]


def test_every_listed_folder_can_be_named_and_opened(box, proxy):
    box.create("no\xa0break", "Broken", "Bell")
    proxy.rewrite(rb"Broken", b"R&D")
    proxy.rewrite(rb"Bell", b"&AAc-")
    with opened(proxy.url(box)) as (account, _):
        urls = [account.open(ImapUrl.parse(str(each.url))).url for each in account.folders()]
    assert {url.folder for url in urls} == {"INBOX", "Junk", "Outgoing", "Trash", "no\xa0break"}


def test_a_folder_without_modification_sequences_has_no_state(box, proxy):
    proxy.rewrite(rb"HIGHESTMODSEQ \d+\)", b"HIGHESTMODSEQ 0)")
    with opened(proxy.url(box)) as (account, folder):
        assert account.change_token(folder.url) is None


def test_keywords_can_be_searched_for(box):
    box.add("INBOX", numbered(3))
    box.flag("INBOX", [2], add=["$Junk"])
    with opened(box.url) as (account, folder):
        assert account.search(folder, "KEYWORD $Junk") == [2]


def test_what_is_downloaded_twice_is_counted_twice(box, proxy):
    box.add("INBOX", numbered(2, size=1000))
    proxy.answer("UID FETCH .*BODY", None, forward=True)
    with opened(proxy.url(box)) as (account, folder):
        account.budget = 5000
        with pytest.raises(BudgetError):
            list(account.fetch(folder, [1, 2]))
        assert (account.downloaded, proxy.count("UID FETCH .*BODY")) == (4000, 2)
