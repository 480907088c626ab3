import base64
import math
import subprocess
from email import message_from_bytes

import dkim
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamnb.mail.verdict_headers import Mark, add_headers
from tests.fuzz.verdict_headers import PHRASES, check

PIECES = st.sampled_from([*PHRASES, b"\n", b"\r\n", b"\r", b" ", b"\t", b":"])
FLAG = {"X-Spam-Flag": "YES"}


@pytest.mark.parametrize(
    ("message", "marked"),
    [
        (b"To: a\n\nbody\n", b"To: a\n@\n\nbody\n"),
        (b"To: a\r\n\r\nan LF part\n\nmore\n", b"To: a\r\n@\r\n\r\nan LF part\n\nmore\n"),
        (b"To: a\r\rbody\r", b"To: a\r@\r\rbody\r"),
        (b"To: a\n", b"To: a\n@\n"),
        (b"To: a\nCc: b", b"To: a\n@\nCc: b"),
        (b"To: a,\n b", b"@\nTo: a,\n b"),
        (b"To: a\n\nno final newline", b"To: a\n@\n\nno final newline"),
        (b"\nonly a body\n", b"@\n\nonly a body\n"),
        (b"", b"@\n"),
        (b"To: a\nno field\nCc: b\n\n", b"To: a\n@\nno field\nCc: b\n\n"),
        (b" indented\nTo: a\n\n", b" indented\nTo: a\n@\n\n"),
        (b"From a Mon Jan  5\nTo: a\r\n\r\n", b"From a Mon Jan  5\nTo: a\r\n@\r\n\r\n"),
        (b"\xef\xbb\xbfTo: a\r\n\r\n", b"\xef\xbb\xbfTo: a\r\n@\r\n\r\n"),
    ],
)
def test_fields_go_in_the_header_in_its_own_line_ending(message, marked):
    assert add_headers(message, FLAG) == marked.replace(b"@", b"X-Spam-Flag: YES")


def test_earlier_verdicts_are_removed_from_the_header_and_nothing_else():
    forged = b"X-Spam-Status: No,\n\tscore=-9\nTo: a\nx-spam-flag : NO\nX-SPAMNB-VERDICT:ham\n"
    others = b"X-Spam-Flagged: 1\nX-Spam-Level: *\n"
    body = b"\nX-Spam-Flag: NO\n"
    assert (
        add_headers(forged + others + body, FLAG)
        == b"To: a\n" + others + b"X-Spam-Flag: YES\n" + body
    )


def test_no_earlier_verdict_survives_in_a_header_of_megabytes():
    for padding in range(23):
        kept = b"To: " + b"a" * padding + b"\n"
        forged = b"X-Spam-Flag:\n NO\nCc: b\n" * 50_000
        assert add_headers(kept + forged, {}) == kept + b"Cc: b\n" * 50_000


@settings(max_examples=1000)
@given(st.lists(PIECES | st.binary(max_size=3)))
def test_passthrough_keeps_every_byte(pieces):
    check(add_headers, b"".join(pieces))


@given(st.floats(-200, 200), st.floats(0.01, 0.99))
def test_points_reach_five_for_spam_alone_when_written_to_one_decimal(log_odds, threshold):
    is_spam = log_odds >= math.log(threshold / (1 - threshold))
    fields = Mark.of("spam" if is_spam else "unsure", 0.5, log_odds, threshold).fields()
    status = message_from_bytes(add_headers(b"\n", fields))["X-Spam-Status"]
    assert (float(status.split("score=")[1].split()[0]) >= 5) is is_spam


@pytest.fixture(scope="module")
def keys(program):
    def openssl(*arguments, stdin=None):
        command = [program("openssl"), *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout

    private = openssl("genrsa", "2048")
    return private, openssl("rsa", "-pubout", "-outform", "DER", stdin=private)


@pytest.mark.parametrize("canonical", [b"simple", b"relaxed"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_dkim_signature_still_verifies(spamnb, keys, canonical, newline):
    private, public = keys
    message = (
        b"From: a@example.org\nSubject:  folded \n\tspaced\nX-Spam-Flag: NO\nTo: b@example.org\n"
        b"\nFrom here on, \xe9 \n>From there\n.\n\n\n"
    ).replace(b"\n", newline)
    signature = dkim.sign(
        message, b"s", b"example.org", private, canonicalize=(canonical,) * 2, linesep=newline
    )

    def verifies(signed):
        return dkim.verify(signed, dnsfunc=lambda *_, **__: b"p=" + base64.b64encode(public))

    marked = spamnb("filter", stdin=signature + message).stdout
    assert b"X-Spamnb-Verdict" in marked
    assert verifies(marked)
    assert not verifies(marked.replace(b"folded", b"changed"))


@pytest.mark.parametrize("padding", range(6))
def test_fields_never_part_a_huge_field_from_its_indented_lines(padding):
    first, huge = b"To: " + b"a" * padding + b"\n", b"Cc: b\n" + b" ccc\n" * 300_000
    assert add_headers(first + huge + b"\n", FLAG) == first + b"X-Spam-Flag: YES\n" + huge + b"\n"
