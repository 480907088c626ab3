import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.serving import request
from spamnb.mail.verdict_headers import Mark
from spamnb.server import access, protocol
from spamnb.server.protocol import RefusalError, RequestReader
from tests.fuzz.spamd import PHRASES, check
from tests.integration.manual import unmarked


def read(stream):
    reader = RequestReader(1000)
    return reader.feed(stream) or reader.feed(b"")


@pytest.mark.parametrize(
    "stream",
    [
        b"CHECK SPAMC/1.5\r\nContent-length: 5\r\n\r\nHello",
        b"CHECK SPAMC/1.5\r\ncontent-LENGTH:5 \r\nOther: x\r\n\r\nHello\r\n",
        b"CHECK SPAMC/1.5\r\nOther: x\r\nOther: y\r\n\r\nHello",
        b"CHECK SPAMC/1.1\r\n\r\nHello",
        b"CHECK SPAMC/1.0\r\nHello",
        b"CHECK SPAMC/1.5\nContent-length: 5\n\nHello",
        request("CHECK", zlib.compress(b"Hello"), Compress="zlib"),
    ],
)
def test_requests_are_read_as_clients_write_them(stream):
    assert read(stream).message == b"Hello"


def test_an_old_ping_has_no_headers_to_wait_for():
    assert RequestReader(0).feed(b"PING SPAMC/1.2\r\n").head.verb == "PING"
    assert RequestReader(0).feed(b"PING SPAMC/1.5\r\n") is None


@pytest.mark.parametrize(
    ("stream", "code", "reason"),
    [
        (b"GET / HTTP/1.1\r\n", 76, "not a spamd request"),
        (b"x" * 9000, 76, "over 8192"),
        (b"CHECK SPAMC/1.5\r\nno colon\r\n\r\n", 76, "Name: value"),
        (b"CHECK SPAMC/1.5\r\nUser: a\r\nuser: b\r\n\r\n", 76, "twice"),
        (request("CHECK", User="a\0b"), 76, "Name: value"),
        (request("CHECK", b"short")[:-1], 76, "cut short"),
        (request("CHECK", b"long") + b"er", 76, "longer"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76, "not a number"),
        (b"CHECK SPAMC/1.5\r\nContent-length: 1001\r\n\r\n", 65, "limit"),
        (b"CHECK SPAMC/1.5\r\n\r\n" + b"x" * 1001, 65, "limit"),
        (request("CHECK", zlib.compress(b"x" * 1001), Compress="zlib"), 65, "limit"),
        (request("CHECK", zlib.compress(b"x")[:-1], Compress="zlib"), 76, "cut short"),
        (request("CHECK", b"plain", Compress="zlib"), 76, "damaged"),
        (request("CHECK", Compress="xz"), 76, "only compression"),
        (request("TELL", Set="local"), 76, "Message-class"),
        (request("TELL", Set="local", Remove="local"), 76, "both"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_with_its_cause(stream, code, reason):
    with pytest.raises(RefusalError, match=reason) as refusal:
        read(stream)
    assert refusal.value.reply().startswith(b"SPAMD/1.0 %d " % code)


@pytest.mark.parametrize(
    ("verb", "version", "reply"),
    [
        ("CHECK", "1.5", b"Spam: True ; 7.5 / 5.0\r\n\r\n"),
        ("SYMBOLS", "1.2", b"Spam: True ; 7.5 / 5.0\r\n\r\nSPAMNB_SPAM"),
        ("SYMBOLS", "1.3", b"Content-length: 11\r\nSpam: True ; 7.5 / 5.0\r\n\r\nSPAMNB_SPAM"),
    ],
)
def test_only_newer_clients_are_sent_the_length(verb, version, reply):
    asked = read(request(verb, version=version))
    assert (
        protocol.scoring_reply(asked, Mark("spam", 0.99, 7.5)) == b"SPAMD/1.1 0 EX_OK\r\n" + reply
    )


def test_the_oldest_clients_get_their_whole_message_back_with_nothing_before_it():
    asked = read(b"PROCESS SPAMC/1.0\r\nTo: ann\n\nHello")
    reply = protocol.scoring_reply(asked, Mark("ham", 0.01, -3))
    assert unmarked(reply) == b"SPAMD/1.0 0 EX_OK\r\nTo: ann\n\nHello" != reply


@settings(max_examples=300)
@given(
    st.sampled_from([b"\xf0", b"\xf1", b"\xf2"]),
    st.lists(st.sampled_from([*PHRASES, b"\r\n", b"\n", b"3", b"../"]) | st.binary(max_size=2)),
)
def test_any_stream_is_read_or_refused(verb, pieces):
    check(protocol, access, b"\x02" + verb + b"".join(pieces))
