import mailbox
import tracemalloc
from contextlib import closing
from itertools import repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.mail.identity import identity_of
from spamnb.mail.mime import parse
from spamnb.mail.sources.mbox import is_mbox, split

ENVELOPE = b"From a@example.org Mon Jan  5 10:00:00 2026\n"


def message(body):
    return ENVELOPE + b"Subject: hello\n\n" + body + b"\n\n"


def messages_of(data, size=1 << 20, limit=1 << 20):
    return list(split((data[at : at + size] for at in range(0, len(data), size)), limit))


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    "body",
    [
        b"Hello\n\nFrom here on\nNote: all is well",
        b"no empty line before\n" + ENVELOPE + b"Subject: quoted",
        b"no empty line and no date\nFrom \nTo: you\nSubject: quoted\n\nHi",
        b"no empty line and no header\n" + ENVELOPE + b"just text\nNote: hi",
        b"no header after\n\n" + ENVELOPE + b"just text",
    ],
)
def test_a_from_line_in_a_body_does_not_split_the_message(body, ending):
    two = [message(body).replace(b"\n", ending), message(b"bye").replace(b"\n", ending)]
    assert messages_of(b"".join(two)) == two


@pytest.mark.parametrize(
    "line",
    [
        b"From - Mon Jan 05 10:00:00 2026\r\n",
        b"From 17@xxx Mon Jan 05 10:00:00 +0000 2026\n",
        b"From a at example.org  Mon Jan  5 10:00 CET 2026\n",
        b"From  Mon Jan  5 10:00:00 2026\n",
        b"From a@example.org Mon, 5 Jan 2026 10:00:00 +0100\n",
        b"From - Sat Apr 12 2025 15:59:28\n",
        b"From MAILER-DAEMON Mon Jan 5 9:00:00 2026 remote from there\n",
        b'From "a:b:c"@example.org Mon Jan  5 10:00:00 2026\n',
        b"From a@[IPv6:2001:db8:0:0:0:0:10:11] 2026-01-05T10:00:00Z\n",
        b"From 0123456789abcdef0123456789abcdef01234567 Mon Sep 17 00:00:00 2001\n",
        b"From \r\n",
    ],
)
def test_envelope_lines_are_known_as_mail_programs_write_them(line):
    assert is_mbox(line)
    one = line + b"Subject: hello\n\nHi\n\n"
    assert messages_of(2 * one) == [one, one]
    assert identity_of(parse(one)) == identity_of(parse(one.removeprefix(line)))


def test_a_second_quoted_envelope_line_does_not_hide_the_first():
    assert messages_of(2 * (ENVELOPE + b">" + message(b"Hi"))) == 2 * [ENVELOPE + message(b"Hi")]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("size", [1, 1 << 20])
def test_messages_with_no_empty_line_between_them_split_as_in_the_standard_library(
    ending, size, tmp_path
):
    texts = [
        b"Subject: one field\n\nHi\n",
        b"Subject: one field\n\nA longer body\n",
        b"Subject: its body ends with an empty line\n\nHi\n\n",
        b"Received: by example.org\n\tfor you\n\n" + b"text\n" * 1000,
        b"DKIM-Signature: b=%b\nTo: you\n\nHi\n" % (b"x" * 900),
        b"To: you\nSubject: no body\n\n",
        b"Subject: last\n\nHi\n",
    ]
    mail = [(ENVELOPE + text).replace(b"\n", ending) for text in texts]
    (tmp_path / "box").write_bytes(b"".join(mail))
    with closing(mailbox.mbox(tmp_path / "box")) as box:
        theirs = [box.get_bytes(key, from_=True).rstrip() for key in box.iterkeys()]
    assert messages_of(b"".join(mail), size) == mail
    assert [raw.rstrip() for raw in mail] == theirs


@pytest.mark.parametrize("before", [b"", b"Return-Path: <a@example.org>\n"])
def test_an_envelope_line_that_was_left_in_a_header_splits_nothing(before):
    one = ENVELOPE + before + ENVELOPE + b"To: you\nSubject: hello\n\nHi\n\n"
    assert messages_of(one) == [one]


@pytest.mark.parametrize("gap", [b"\r", b"\r\r"])
def test_a_sender_cannot_start_a_message_after_a_line_ending_that_was_not_quoted(gap):
    one = message(b"Hi" + gap + ENVELOPE + b"X-Keywords: Junk\nSubject: forged\n\nHi")
    assert messages_of(2 * one) == [one, one]


def counted(body, error=0):
    """As mutt and Dovecot write a message: with its body's length, and no quoting."""
    return ENVELOPE + b"Content-Length: %d\n\n%b\n" % (len(body) + error, body)


@pytest.mark.parametrize("size", [1, 700, 1 << 20])
def test_content_length_keeps_an_attached_patch_in_its_message(size):
    patch = counted(b"See below.\n\n" + 2 * message(b"+ a line\n" * 300))
    mail = [patch, message(b"next"), counted(b"See below.\n" + message(b"+ a line")), patch]
    assert messages_of(b"".join(mail), size) == mail


@pytest.mark.parametrize("error", [-3, 3, 100, 10**5, 10**11])
def test_a_wrong_content_length_loses_no_message(error):
    mail = [counted(b"Hello\n", error), message(b"next"), message(b"last")]
    assert messages_of(b"".join(mail), size=50) == mail


def test_a_forged_content_length_swallows_no_megabytes_of_mail_even_if_it_fits():
    others = [message(b"x" * 100_000)] * 11
    swallowing = counted(b"Hello\n\n" + b"".join(others))
    assert len(messages_of(swallowing + message(b"last"), limit=10**7)) == 13


def test_content_length_in_a_body_is_only_text():
    last = message(b"last")
    for length in range(len(last), len(last) + 30):
        first = message(b"Content-Length: %d" % length)
        assert messages_of(first + last) == [first, last]


@pytest.mark.parametrize("line", [b"From: a@example.org\n", b"From 9:00 to 10:00\n", b""])
def test_an_undated_line_starts_no_mbox(line):
    assert not is_mbox(line)


def test_quoted_from_lines_lose_one_mark():
    [raw] = messages_of(message(b">From a\n>>From b\n> From c\nx >From d"))
    assert raw == message(b"From a\n>From b\n> From c\nx >From d")


def test_the_standard_library_s_mbox_is_read_back(tmp_path):
    texts = [b"Subject: %d\n\nFrom me\n" % number for number in range(5)]
    box = mailbox.mbox(tmp_path / "box")
    for text in texts:
        box.add(text)
    box.close()
    found = messages_of((tmp_path / "box").read_bytes())
    assert [raw.partition(b"\n")[2] for raw in found] == [text + b"\n" for text in texts]


@given(lengths=st.lists(st.integers(0, 6000), min_size=1), size=st.integers(1, 5000))
def test_only_oversized_messages_are_dropped_however_the_blocks_are_cut(lengths, size):
    messages = [message(b"x" * length) for length in lengths]
    expected = [raw if len(raw) <= 2000 else None for raw in messages]
    assert messages_of(b"".join(messages), size, limit=2000) == expected


@pytest.mark.parametrize("block", [message(b"x" * 1000) * 100, b"x" * 100_000], ids=["many", "one"])
def test_memory_does_not_grow_with_the_mailbox(block):
    tracemalloc.start()
    for _ in split(repeat(block, 200), limit=100_000):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_a_long_message_is_unquoted_throughout():
    [raw] = messages_of(message((b">>From a\n" + b"b\n" * 50) * 30_000), limit=10**7)
    assert raw == message((b">From a\n" + b"b\n" * 50) * 30_000)
