import gzip
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from spamnb.errors import InputError
from spamnb.mail.binary import why_not_mail
from spamnb.mail.sources import read_source
from spamnb.mail.sources.files import read_file
from spamnb.mail.sources.messages import RawMessage
from tests.dovecot import Mailbox, running
from tests.letters import letters, mbox

NOISE = random.Random(0).randbytes(5000)
CRYPT = """
mail_plugins = mail_crypt
plugin {{
  mail_crypt_global_private_key = <{folder}/key.pem
  mail_crypt_global_public_key = <{folder}/public.pem
  mail_crypt_save_version = 2
}}
"""
COMPRESS = "mail_plugins = zlib\nplugin {{\n  zlib_save = %s\n}}\n"


def refusal(path):
    with pytest.raises(InputError) as error:
        list(read_source(str(path)))
    assert str(error.value) == f"cannot read {path}: {read_file(str(path)).reason}"
    return str(error.value)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (CRYPT, "encrypted by Dovecot"),
        (COMPRESS % "lz4", "compressed by Dovecot"),
        (COMPRESS % "zstd", "compressed with zstd"),
    ],
    ids=["mail_crypt", "lz4", "zstd"],
)
def test_a_maildir_that_only_dovecot_can_read_is_not_learnt(settings, cause, program, spamnb):
    def prepare(server):
        command = ["openssl", "pkey", "-in", "key.pem", "-pubout", "-out", "public.pem"]
        subprocess.run(command, cwd=server.folder, check=True)
        (server.folder / "conf.d").mkdir()
        (server.folder / "conf.d/store.conf").write_text(settings.format(folder=server.folder))

    with running(program("dovecot"), prepare=prepare) as server:
        box = Mailbox(server)
        box.add("INBOX", letters("ham", 2))
        done = spamnb("train", "--ham", box.home / "Maildir", status=3)
    assert done.stderr.count(cause) == done.stderr.count("imaps://USER@HOST/FOLDER") == 2
    assert '"ham": 0' in spamnb("status", "--json").stdout


def test_bogofilter_s_word_list_is_refused_as_it_is_and_as_text(program, tmp_path):
    train = [program("bogofilter"), "-C", "-d", tmp_path, "-M", "-s"]
    subprocess.run(train, input=mbox(letters("spam", 5)), check=True)
    dump = subprocess.check_output([program("bogoutil"), "-d", tmp_path / "wordlist.db"])
    (tmp_path / "wordlist.txt").write_bytes(dump)
    assert "word list" in refusal(tmp_path / "wordlist.txt")
    assert "it is a database" in refusal(tmp_path / "wordlist.db")


def test_a_database_of_mail_and_a_program_are_no_messages(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as database:
        database.execute("CREATE TABLE mail AS SELECT ?", letters("ham", 1))
    assert "database" in refusal(tmp_path / "db")
    assert "binary data" in refusal(Path(sys.executable))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n", "PDF"),
        (b"\xff\xd8\xff\xe1" + b"<x:xmpmeta/>" * 900 + NOISE, "image"),
        (b"GIF89a\x01\x00\x01\x00\x80\x00\x00\xff\xff\xff\x00\x00\x00", "binary"),
        (NOISE, "binary"),
        (NOISE[:100], "binary"),
        (b"x:" + NOISE, "binary"),
        (NOISE + b"\nSubject: in a cache\n", "binary"),
        (gzip.compress(NOISE), "binary"),
        (bytes(4096), "binary"),
        ("Subject: no byte order mark\n\nHello".encode("utf-16-le"), "binary"),
    ],
)
def test_other_data_is_refused(content, cause, tmp_path):
    (tmp_path / "file").write_bytes(content)
    assert cause in refusal(tmp_path / "file")
    assert why_not_mail(content)


@pytest.mark.parametrize(
    "content",
    [
        b"Subject: a\0b\n\nHello\0\n",
        b"X-Envelope-To: b@example.org\r\nreceived : by example.org\r\n\r\n" + NOISE,
        b"no field\nX-Odd\xff: \0\nTo: b@example.org\nX-Padding: " + bytes(9000),
        b"Return-Path: <a@example.org>\n\nCRYPTED\x03\x07" + NOISE,
        b"ok\0",
        "\x02Вы\x02 выиграли \x0304приз\x03".encode(),
        "Вы выиграли приз".encode("cp1251"),
        "当選しました".encode("shift_jis"),
        "当選\n".encode("iso2022_jp") * 20,
        "당첨 a\n".encode("iso2022_kr") * 20,
        b"caf\xe9\r\n\x1a",
        "中".encode() * 2600 + b"a\0" * 190 + "中".encode() * 9,
    ],
)
def test_odd_mail_and_text_in_any_script_are_read(content, tmp_path):
    (path := tmp_path / "file").write_bytes(content)
    assert list(read_source(str(path))) == [RawMessage(str(path), content)]


def test_the_filter_passes_binary_data_on(spamnb):
    data = b"CRYPTED\x03\x07" + NOISE
    lines = spamnb("filter", stdin=data).stdout.splitlines(keepends=True)
    assert b"".join(line for line in lines if not line.startswith(b"X-Spam")) == data
