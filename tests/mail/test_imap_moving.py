"""Moving mail, with MOVE and without it."""

from dataclasses import replace

import pytest

from spamnb import InputError
from spamnb.mail.sources.imap import moving
from spamnb.mail.sources.imap.errors import ThrottledError
from tests.dovecot import numbered, opened, running
from tests.scripted_imap import MICROSOFT_THROTTLING, scripted

MAIL = numbered(4)  # all of one size
NO_MOVE = "IMAP4rev1 UIDPLUS"
QUOTA = """
mail_plugins = quota
plugin {
  quota = count
  quota_vsizes = yes
  quota_rule = *:messages=4
}
"""
ALIAS = """
namespace other {
  prefix = Other/
  separator = /
  alias_for =
}
"""


@pytest.fixture(scope="module")
def server_without_move(program):
    with running(program("dovecot"), capabilities=NO_MOVE, settings=ALIAS) as server:
        yield server


@pytest.fixture
def old_box(new_box, server_without_move):
    box = new_box(server_without_move)
    box.add("INBOX", MAIL)
    return box


def move(url, uids, destination="Junk", source="INBOX"):
    with opened(url, source) as (account, folder):
        moving.move(account, folder, uids, replace(folder.url, folder=destination))


def contents(box):
    return [[raw for raw, _ in box.contents(folder)] for folder in ("INBOX", "Junk")]


def test_without_move_only_the_moved_mail_is_expunged(old_box):
    old_box.flag("INBOX", [1], add=["\\Deleted"])
    old_box.flag("INBOX", [2], add=["$Label1"])
    with scripted(old_box.server) as proxy:
        move(proxy.url(old_box), [2, 4, 9])
    assert contents(old_box) == [[MAIL[0], MAIL[2]], [MAIL[1], MAIL[3]]]
    assert [flags - {b"\\Recent"} for _, flags in old_box.contents("Junk")] == [{b"$Label1"}, set()]
    assert proxy.commands[-3:] == [
        'UID COPY 2,4,9 "Junk"',
        "UID STORE 2,4 +FLAGS.SILENT (\\Deleted)",
        "UID EXPUNGE 2,4",
    ]


@pytest.mark.parametrize("command", ["UID COPY", "UID STORE", "UID EXPUNGE"])
@pytest.mark.parametrize(
    ("reply", "forward"), [(None, False), (None, True), (MICROSOFT_THROTTLING, False)]
)
def test_an_interrupted_move_is_finished_without_a_second_copy(old_box, command, reply, forward):
    with scripted(old_box.server) as proxy:
        proxy.answer(command, reply, forward=forward, times=1)
        if reply or command == "UID COPY":
            with pytest.raises(InputError):
                move(proxy.url(old_box), [2, 3])
            assert proxy.count("UID COPY") == 1
            assert contents(old_box)[0] == MAIL
        move(proxy.url(old_box), [2, 3])
    assert contents(old_box) == [[MAIL[0], MAIL[3]], MAIL[1:3]]


def test_only_the_same_bytes_count_as_a_copy_and_only_for_one_message(old_box):
    old_box.add("INBOX", MAIL[:1])
    old_box.add("Junk", [MAIL[0], MAIL[3]])
    old_box.add("Junk", [MAIL[1]], flags=["\\Deleted"])
    move(old_box.url, [1, 2, 5])
    assert contents(old_box) == [MAIL[2:], [MAIL[0], MAIL[3], MAIL[1], MAIL[1], MAIL[0]]]


def test_a_message_is_not_its_own_copy_under_another_name_of_its_folder(old_box):
    old_box.add("Junk", MAIL[:1])
    move(old_box.url, [1], "Other/Junk", source="Junk")
    assert contents(old_box)[1] == MAIL[:1]


def test_a_full_mailbox_deletes_nothing_and_is_not_throttling(new_box):
    box = new_box(capabilities=NO_MOVE, settings=QUOTA)
    box.add("INBOX", MAIL)
    with pytest.raises(InputError, match=r"the server answered: \[OVERQUOTA\]"):
        move(box.url, [1])
    assert contents(box) == [MAIL, []]
    assert not any(b"\\Deleted" in flags for _, flags in box.contents("INBOX"))


@pytest.mark.parametrize(
    ("rights", "complaint"), [("lr", "read-only"), ("lrwsi", "delete nothing")]
)
def test_mail_that_cannot_be_deleted_is_not_copied(new_box, rights, complaint):
    box = new_box(capabilities=NO_MOVE, settings="mail_plugins = acl\nplugin {\nacl = vfile\n}")
    box.add("INBOX", MAIL)
    (box.maildir / "dovecot-acl").write_text(f"owner {rights}\n")
    with opened(box.url) as (account, folder):
        with pytest.raises(InputError, match=complaint):
            moving.move(account, folder, [1], replace(folder.url, folder="Junk"))
        assert account.folders()
    assert contents(box) == [MAIL, []]


def test_a_server_with_neither_extension_moves_nothing(new_box):
    box = new_box(capabilities="IMAP4rev1")
    box.add("INBOX", MAIL)
    with pytest.raises(InputError, match="neither MOVE nor UIDPLUS"):
        move(box.url, [1])
    assert contents(box) == [MAIL, []]


def test_move_is_used_where_there_is_one_even_after_the_connection_timed_out(box, proxy):
    box.add("INBOX", MAIL)
    proxy.answer("SELECT", "* BYE Autologout", times=1)
    move(proxy.url(box), [1])
    assert (contents(box), proxy.commands[-1]) == ([MAIL[1:], MAIL[:1]], 'UID MOVE 1 "Junk"')


@pytest.mark.parametrize(
    ("reply", "kind"), [(None, InputError), (MICROSOFT_THROTTLING, ThrottledError)]
)
def test_move_is_not_sent_twice(box, proxy, reply, kind):
    box.add("INBOX", MAIL)
    proxy.answer("UID MOVE", reply)
    with pytest.raises(kind):
        move(proxy.url(box), [1])
    assert proxy.count("UID MOVE") == 1
