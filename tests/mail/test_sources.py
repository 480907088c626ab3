import bz2
import gzip
import io
import lzma
import mailbox
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from spamnb.errors import InputError, LimitError
from spamnb.mail.sources import check_source, files, read_source
from spamnb.mail.sources.files import read_one
from spamnb.mail.sources.messages import EmptySourceError, RawMessage, Unreadable

MESSAGE = b"Subject: hello\n\n>From me\n"
ENVELOPED = b"From a@example.org Mon Jan  5 10:00:00 2026\nSubject: hello\n\nHi\n\n"


@pytest.fixture(autouse=True)
def _in_the_test_s_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content=MESSAGE):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return name


def origins(source):
    return [item.origin for item in read_source(source)]


@pytest.mark.parametrize("content", [MESSAGE, ENVELOPED, b"\nNote: plain text"])
def test_a_message_file_is_read_as_it_is(content):
    assert list(read_source(write("m", content))) == [RawMessage("m", content)]


@pytest.mark.parametrize(
    "content",
    [
        ENVELOPED * 2,
        b"\xef\xbb\xbf\n" + ENVELOPED * 2,
        gzip.compress(ENVELOPED * 2),
        gzip.compress(ENVELOPED) * 2 + bytes(9),
    ],
)
def test_the_messages_of_an_mbox_are_numbered(content):
    found = list(read_source(write("box", content)))
    assert found == [RawMessage("box:1", ENVELOPED), RawMessage("box:2", ENVELOPED)]


def test_a_gzipped_mbox_of_many_blocks_is_read_whole():
    messages = [ENVELOPED + os.urandom(9000).hex().encode() + b"\n\n" for _ in range(100)]
    found = read_source(write("box.gz", gzip.compress(b"".join(messages), 1)))
    assert [item.raw for item in found] == messages


def test_a_pipe_is_read_without_heavy_imports():
    script = (
        "import sys; from spamnb.mail.sources import read_source;"
        "print([m.origin for m in read_source('-')], {'numpy', 'csv', 'email'} & {*sys.modules})"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=ENVELOPED * 2)
    assert output.strip() == b"['-:1', '-:2'] set()"


def test_a_maildir_gives_cur_and_new_but_not_tmp_or_its_junk_folder():
    mailbox.Maildir("inbox").add_folder("Junk").add(MESSAGE)
    for name in ["new/20.b", "cur/10.a:2,S", "tmp/30.c", "maildirsize", "cur/.hidden"]:
        write(f"inbox/{name}")
    assert origins("inbox") == ["inbox/cur/10.a:2,S", "inbox/new/20.b"]
    assert len(origins("inbox/.Junk")) == 1


def test_a_maildir_s_file_that_is_renamed_meanwhile_is_read_and_one_that_left_is_no_error():
    for name in ["cur/1.a:2,", "new/2.b", "cur/3.c:2,"]:
        write(f"inbox/{name}")
    found = read_source("inbox")
    next(found)
    Path("inbox/new/2.b").rename("inbox/cur/2.b:2,S")
    Path("inbox/cur/3.c:2,").unlink()
    assert list(found) == [RawMessage("inbox/cur/2.b:2,S", MESSAGE)]


def test_apple_mail_s_emlx_is_read_without_its_length_and_its_notes():
    emlx = b'%-10d\n%b<?xml version="1.0"?>\n<plist/>\n' % (len(MESSAGE), MESSAGE)
    assert list(read_source(write("1.emlx", emlx))) == [RawMessage("1.emlx", MESSAGE)]
    assert list(read_source(write("text", b"3\nprizes"))) == [RawMessage("text", b"3\nprizes")]


def test_a_file_of_a_maildir_is_one_message_whatever_it_holds():
    write("inbox/new/1", gzip.compress(ENVELOPED * 2))
    assert list(read_source("inbox")) == [RawMessage("inbox/new/1", ENVELOPED * 2)]


def test_an_mh_folder_is_read_in_number_order_without_its_bookkeeping():
    for name in ["10", "9", ",8", ".mh_sequences", "Inbox.msf", "junk/1", "new/1"]:
        write(f"mh/{name}")
    os.mkfifo("mh/pipe")
    assert origins("mh") == ["mh/9", "mh/10"]


def test_a_plain_folder_may_hold_mboxes():
    write("mail/a.eml"), write("mail/b.mbox", ENVELOPED * 2)
    assert origins("mail") == ["mail/a.eml", "mail/b.mbox:1", "mail/b.mbox:2"]


def test_bad_files_in_a_folder_are_named_and_the_rest_is_read(monkeypatch):
    monkeypatch.setattr(files, "MAX_MESSAGE_BYTES", 100)
    write("f/1", b""), write("f/2", b"x" * 101), write("f/4")
    Path("f/3").symlink_to("gone")
    empty, large, gone, good = read_source("f")
    assert empty == Unreadable("f/1", "it is empty")
    assert "over the limit" in large.reason
    assert gone == Unreadable("f/3", "No such file or directory")
    assert good == RawMessage("f/4", MESSAGE)


def test_an_oversized_message_does_not_end_its_mbox(monkeypatch):
    monkeypatch.setattr(files, "MAX_MESSAGE_BYTES", 100)
    found = read_source(write("box", ENVELOPED + b"x" * 99 + b"\n\n" + ENVELOPED))
    assert [type(item) for item in found] == [Unreadable, RawMessage]


@pytest.mark.parametrize("source", ["absent", ""])
def test_a_missing_path_fails_before_any_reading(source):
    with pytest.raises(InputError, match=f"cannot read {source}: No such file"):
        check_source(source)


def test_empty_input_is_an_error():
    write("parent/child/1")
    for source in [write("blank", b" \n"), write("none", b""), "parent"]:
        with pytest.raises(EmptySourceError, match=source):
            origins(source)
    with pytest.raises(InputError, match="standard input: it is empty"):
        read_one(io.BytesIO())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(MESSAGE)[:-5], "cut short"),
        (b"\x1f\x8b" + MESSAGE, "damaged"),
        (bz2.compress(MESSAGE), "bzip2"),
        (lzma.compress(MESSAGE), "xz"),
        (ENVELOPED.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(tarfile.TarInfo("mail").tobuf()), "tar archive"),
    ],
)
def test_packed_input_that_cannot_be_read_is_not_taken_for_a_message(content, cause):
    with pytest.raises(InputError, match=f"cannot read packed: .*{cause}"):
        origins(write("packed", content))


def test_a_gzip_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_MESSAGE_BYTES", 1000)
    with pytest.raises(LimitError, match="expands over 200 times"):
        origins(write("bomb", gzip.compress(ENVELOPED * 50_000)))


def test_read_one_never_splits_and_keeps_to_the_limit(monkeypatch):
    monkeypatch.setattr(files, "MAX_MESSAGE_BYTES", 2 * len(ENVELOPED))
    assert read_one(io.BytesIO(ENVELOPED * 2)) == ENVELOPED * 2
    with pytest.raises(LimitError):
        read_one(io.BytesIO(ENVELOPED * 2 + b"x"))
