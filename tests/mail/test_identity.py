import base64
import mailbox

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.mail.identity import identity_of
from spamnb.mail.mime import parse
from spamnb.mail.sources import read_source
from spamnb.mail.verdict_headers import Mark, add_headers
from tests.letters import letter

BODY = "Café at two?\nFrom here on\n"
RAW = letter(BODY, "Lunch today")


def identity(raw):
    return identity_of(parse(raw))


@pytest.mark.parametrize(
    "changed",
    [
        RAW.replace(b"\n", b"\r\n"),
        b"From a@example.org Mon Jan  4 09:00:00 2027\n" + RAW.replace(b"\nFrom h", b"\n>From h"),
        b"From \n" + RAW,
        b"Received: by example.com\nX-Spam-Flag: YES\nStatus: RO\n" + RAW + b"\n\n",
        RAW.replace(b"Lunch today", b"[SPAM] Lunch\n today"),
        RAW.replace(b"Lunch today", b"=?utf-8?q?Lunch_today?="),
        letter(
            base64.b64encode(BODY.encode()).decode(),
            "Lunch today",
            fields="Content-Transfer-Encoding: base64\n",
        ),
    ],
)
def test_a_message_stays_itself_on_its_way(changed):
    assert identity(changed) == identity(RAW)


@pytest.mark.parametrize(
    ("old", "new"), [(b"two", b"six"), (b"Lunch", b"Tea"), (b"<0@", b"<1@"), (b"sender", b"other")]
)
def test_another_message_has_another_identity(old, new):
    assert identity(RAW.replace(old, new)) != identity(RAW)


@pytest.mark.parametrize("raw", [RAW, b"You won!\n", b"\nYou won!", b"junk\n" + RAW, b" x\n" + RAW])
def test_adding_headers_changes_no_identity(raw):
    assert identity(add_headers(raw, Mark.unscored().fields())) == identity(raw)


@given(lines=st.lists(st.sampled_from(["From me", ">From me", "", " é ", "Subject: x", "--"])))
def test_identity_survives_conversion_between_mailboxes(tmp_path_factory, lines):
    raw, folder = letter("\n".join(lines)), tmp_path_factory.mktemp("boxes")
    for kind in (mailbox.mbox, mailbox.Maildir, mailbox.MH):
        box = kind(folder / kind.__name__)
        box.add(raw)
        box.close()
        found = read_source(str(folder / kind.__name__))
        assert [identity(each.raw) for each in found] == [identity(raw)]


def test_a_charset_that_only_python_knows_is_not_decoded_for_the_identity():
    raw = b"From: =?cp932?b?lrM=?= <a@example.org>\nSubject: =?cp932?b?lrM=?=\n\nHi"
    assert identity_of(parse(raw)) == -1109449811247496487
