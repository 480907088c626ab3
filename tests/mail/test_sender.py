from email.utils import formataddr, getaddresses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.mail.addresses import addresses_in, first_address
from spamnb.mail.authentication import Authenticity, ResultsField, authenticity
from spamnb.mail.routing import senders_hops

NAMES = st.text('ab <>@,;"()\\é', max_size=12)
ADDRESSES = st.from_regex(r"[a-z][a-z0-9+._-]{0,5}[a-z]@[a-z]{1,5}\.example", fullmatch=True)
PIECES = [b"<", b">", b"(", b")", b'"', b"\\", b",", b";", b"@", b" ", b"a", b"=", b"dkim=pass"]
JUMBLE = st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=25).map(b"".join)


@given(st.lists(st.tuples(NAMES, ADDRESSES), min_size=1, max_size=4))
def test_addresses_are_those_that_the_standard_library_wrote(people):
    field = ", ".join(map(formataddr, people))
    assert [each.address.decode() for each in addresses_in(field.encode())] == [
        address for _, address in people
    ]


@pytest.mark.parametrize(
    "field",
    ["Team: a@one.example, B <b@two.example>;", "a@one.example (A (nested)), b@two.example"],
)
def test_groups_and_comments_are_read_as_the_standard_library_reads_them(field):
    expected = [address for _, address in getaddresses([field]) if address]
    assert [each.address.decode() for each in addresses_in(field.encode())] == expected


@given(JUMBLE)
def test_the_short_forms_in_an_excerpt_say_what_the_fields_said(value):
    assert first_address(bytes(first_address(value))).address == first_address(value).address
    assert ResultsField.parse(bytes(ResultsField.parse(value))) == ResultsField.parse(value)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (["mx.home.example 1; dmarc=pass (p=REJECT) header.from=a.shop.example"], "VERIFIED"),
        (["mx.home.example; dkim=pass header.i=@e.shop.example; spf=softfail"], "VERIFIED"),
        (["mx.home.example; spf=pass smtp.mailfrom=x@shop.example"], "VERIFIED"),
        (["mx.home.example; spf=pass smtp.mailfrom=x@other.example; dmarc=none"], "UNKNOWN"),
        (["mx.home.example; none"], "UNKNOWN"),
        (["mx.home.example; spf=softfail smtp.mailfrom=shop.example"], "UNKNOWN"),
        (["mx.home.example; spf=fail smtp.mailfrom=shop.example"], "FORGED"),
        (["mx.home.example; dkim=pass header.d=other.example; DMARC=Fail"], "FORGED"),
        (
            ['mx.home.example; spf=none smtp.mailfrom="; dmarc=pass"@x.example; dmarc=fail'],
            "FORGED",
        ),
        (["mx.home.example; spf=none (; dmarc=pass); dmarc=fail"], "FORGED"),
        (["dkim.home.example; dkim=none", "dmarc.home.example; dmarc=fail"], "FORGED"),
        (
            ["mx.home.example; spf=none", "x.example; none", "mx.home.example; dmarc=pass"],
            "UNKNOWN",
        ),
        (["mx.home.example; spf=fail", "mx.home.example; dmarc=pass"], "UNKNOWN"),
        (["mx.home.example; spf=fail", "mx.home.example; dkim=none"], "FORGED"),
        (["mx.home.example; spf=fail; dkim=none", "mx.home.example; dmarc=pass"], "FORGED"),
        (["localhost; dkim=none", "mx.home.example; dmarc=fail"], "FORGED"),
        (
            ["spf=none (sender IP is 192.0.2.1) smtp.mailfrom=x; dkim=none;dmarc=fail action=none"],
            "FORGED",
        ),
    ],
)
def test_what_the_server_says_of_the_from_domain(fields, expected):
    reports = [ResultsField.parse(field.encode()) for field in fields]
    trusted = {b"home.example", b"unnamed"}
    assert authenticity(reports, trusted, b"shop.example") == Authenticity[expected]


def test_hops_that_fetch_or_deliver_the_mail_are_the_user_s_own():
    received = [
        b"from localhost (localhost [127.0.0.1]) by laptop.lan (Postfix) with ESMTP",
        b"from pop.isp.example [198.51.100.1] by localhost with POP3 (fetchmail)",
        b"by 2002:db8::1 with SMTP id x",
        b"from out.shop.example ([192.0.2.1]) (using TLSv1.3) by mx.isp.example (10.0.0.1)",
    ]
    assert senders_hops(received) == [b"from out.shop.example 192.0.2.1"]
