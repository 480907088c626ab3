import pytest

from spamnb.mail.arrival import arrival_order, arrival_time

BILLION = b"Sun, 9 Sep 2001 03:46:40 +0200"
OTHER = b"Mon, 1 Jan 2018 00:00:00 +0000"


@pytest.mark.parametrize(
    "header",
    [
        b"Date: %b\r\nreceived: by a;\r\n\t%b\r\nReceived: by b; %b" % (OTHER, BILLION, OTHER),
        b"Received: by a\nReceived: by b; 1 Jan 2999 00:00 +0000\nDate: " + BILLION,
    ],
)
def test_the_topmost_credible_received_date_outranks_the_sender_s(header):
    assert arrival_time(header + b"\n\nHello") == 1_000_000_000


@pytest.mark.parametrize(
    "raw",
    [
        b"Date: soon\n\n",
        b"Date: 1 Jan 1970 00:00 +0000\n\n",
        b"Date: 1 Jan 99999999999999999999 00:00 +0000\n\n",
        b"\nDate: " + BILLION,
    ],
)
def test_a_missing_or_absurd_date_is_none(raw):
    assert arrival_time(raw) is None


def test_mailboxes_without_dates_are_interleaved():
    assert arrival_order([[None] * 2, [None] * 4]) == [2, 0, 3, 4, 1, 5]
    assert arrival_order([[None] * 2, [1, 2, 3, 4]]) == [2, 0, 3, 4, 1, 5]
