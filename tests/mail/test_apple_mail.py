import plistlib
from pathlib import Path

import pytest

from spamnb.mail.sources import read_source
from spamnb.mail.sources.files import read_file
from spamnb.mail.sources.flags import Flags, emlx_flags
from spamnb.mail.sources.folders import is_apple_mailbox, mail_files
from tests.letters import emlx, letters, mbox

MAIL = letters("ham", 4)
DATA = "0A1B2C3D-1111-2222-3333-444455556666/Data"


@pytest.fixture(autouse=True)
def _in_the_test_s_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return name


def test_a_live_mailbox_gives_its_own_messages_once_and_in_order():
    own = ["Messages/7.emlx", "1/Messages/1002.partial.emlx", "3/2/Messages/23001.emlx"]
    for name, raw in zip(own, MAIL, strict=False):
        write(f"INBOX.mbox/{DATA}/{name}", emlx(raw))
    for name in [
        "Info.plist",
        f"Junk.mbox/{DATA}/Messages/8.emlx",
        f"2.mbox/{DATA}/Messages/9.emlx",
        f"{DATA}/Messages/7.partial.emlx",
        f"{DATA}/1/Messages/1002.2.emlxpart",
        f"{DATA}/1/Attachments/1002/2/Messages/5.emlx",
    ]:
        write(f"INBOX.mbox/{name}", emlx(MAIL[3]))
    assert is_apple_mailbox("INBOX.mbox")
    assert mail_files("INBOX.mbox") == [f"INBOX.mbox/{DATA}/{name}" for name in own]
    assert [read_file(path).raw for path in mail_files("INBOX.mbox")] == MAIL[:3]
    assert [found.raw for found in read_source("INBOX.mbox/")] == MAIL[:3]


def test_old_and_empty_mailboxes_are_apple_s_but_an_export_and_a_plain_folder_are_not():
    old = write("Old.imapmbox/Messages/1.emlx", emlx(MAIL[0]))
    write("Empty.mbox/Info.plist", plistlib.dumps({}))
    write("Export.mbox/Info.plist", plistlib.dumps({}))
    export = write("Export.mbox/mbox", mbox(MAIL))
    plain, _ = write("plain/1", MAIL[0]), write("plain/Messages/2.emlx", emlx(MAIL[1]))
    folders = ["Old.imapmbox", "Empty.mbox", "Export.mbox", "plain"]
    assert [*map(is_apple_mailbox, [*folders, export])] == [True, True, False, False, False]
    assert [*map(mail_files, folders)] == [[old], [], [export], [plain]]


@pytest.mark.parametrize(
    ("bits", "flags"),
    [
        (8623685633, Flags(seen=True)),  # of an ordinary message: the not-junk bit is set
        (2, Flags(seen=False, deleted=True)),
        (4 + 16, Flags(seen=False, answered=True, flagged=True)),
        (64, Flags(seen=False, draft=True)),
        (1 << 24, Flags(seen=False, junk=True)),
        (3 << 24, Flags(seen=False)),
    ],
)
def test_flags_come_from_the_property_list_and_never_from_the_message(bits, flags):
    forged = MAIL[0] + plistlib.dumps({"flags": 127})
    assert emlx_flags(write("1.emlx", emlx(forged, bits))) == flags


def test_a_file_without_a_property_list_has_no_flags():
    for path in [write("1.emlx", MAIL[0]), write("2.emlx", emlx(MAIL[0], 1)[:99]), "gone"]:
        assert emlx_flags(path) == Flags()
