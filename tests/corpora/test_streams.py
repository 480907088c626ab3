import io
import subprocess
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from spamnb.mail.sources.labelled import read_index

SCRIPT = Path(__file__).parents[2] / "corpora" / "streams.py"
MD5 = "ab" * 16
EARLY, LATE = (b"Received: by example.org; %d May 2002 10:00 +0000\n\nHi" % day for day in (1, 2))


def tar(path, files):
    with tarfile.open(path, "w:bz2") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def run(corpus, folder, archive):
    command = [sys.executable, SCRIPT, corpus, folder, "--archive", archive]
    return subprocess.run(command, capture_output=True, text=True)


def stream(corpus, folder, archive):
    assert run(corpus, folder, archive).stderr == ""
    return [(item.label, item.raw) for item in read_index(folder / corpus / "index")]


@pytest.mark.parametrize(
    "names",
    [
        (f"hard_ham/00001.{MD5}", f"spam_2/00001.{MD5}", "spam_2/cmds"),
        (f"p/hard-ham-1/00001.{MD5}.txt", f"p/spam-2/00001.{MD5}.txt", f"p/spam-2/1.{MD5}.json"),
    ],
)
def test_spamassassin_is_ordered_by_date_with_its_groups_and_credits(tmp_path, names):
    archive = tar(tmp_path / "a", dict(zip(names, [LATE, EARLY, b"not mail"], strict=True)))
    assert stream("spamassassin", tmp_path, archive) == [("spam", EARLY), ("ham", LATE)]
    folder = tmp_path / "spamassassin"
    assert (folder / "groups").read_text() == "spam-2 data/00000\nhard-ham-1 data/00001\n"
    assert "Apache SpamAssassin" in (folder / "CREDITS").read_text()


def test_enron_is_ordered_by_number_and_its_subject_ends_the_header(tmp_path):
    files = {
        "enron1/ham/0002.1999-12-13.a.ham.txt": b"Subject: b\r\nto : you",
        "enron1/spam/0001.2003-12-18.b.spam.txt": b"Subject: a\r\nbuy",
        "enron1/Summary.txt": b"not mail",
    }
    assert stream("enron1", tmp_path, tar(tmp_path / "a", files)) == [
        ("spam", b"Subject: a\n\nbuy"),
        ("ham", b"Subject: b\n\nto : you"),
    ]


def test_the_sms_collection_is_downloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with zipfile.ZipFile(tmp_path / "sms.zip", "w") as archive:
        archive.writestr("SMSSpamCollection", 'ham\t"Hi\r\nspam\tWin\r\n')
        archive.writestr("readme", "ham\tan example")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        found = stream("sms", tmp_path, f"http://127.0.0.1:{server.server_port}/sms.zip")
    assert found == [("ham", b'\n"Hi'), ("spam", b"\nWin")]


def test_a_wrong_archive_or_an_existing_folder_is_refused(tmp_path):
    assert "not a whole tar or zip" in run("sms", tmp_path, SCRIPT).stderr
    assert "no messages of sms" in run("sms", tmp_path, tar(tmp_path / "a", {"x": b"y"})).stderr
    (tmp_path / "sms").mkdir()
    assert "exists already" in run("sms", tmp_path, SCRIPT).stderr
