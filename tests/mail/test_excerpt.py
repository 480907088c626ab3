import base64
import email.policy
import quopri
import subprocess
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.mail import mime
from spamnb.mail.excerpt import MAX_SIGNED, Excerpt, excerpt_of
from spamnb.mail.mime import parse
from tests.letters import letter

TEXT = "Größere Rabatte für Stammkunden, " * 6 + "nur heute"


def excerpt(raw):
    return excerpt_of(parse(raw))


def encoded(body, charset="utf-8", encoding="8bit", media_type="text/plain"):
    header = f"Content-Type: {media_type}; charset={charset}\n"
    return f"{header}Content-Transfer-Encoding: {encoding}\n\n".encode() + body


def multipart(kind, *parts, boundary="b", declared=None):
    header = f'Content-Type: multipart/{kind}; boundary="{declared or boundary}"\n\n'.encode()
    line = f"--{boundary}".encode()
    return header + b"".join(line + b"\n" + part + b"\n" for part in parts) + line + b"--\n"


@pytest.mark.parametrize(
    "raw",
    [
        encoded(TEXT.encode()),
        encoded(base64.b64encode(TEXT.encode()), encoding="BASE64"),
        encoded(base64.encodebytes(TEXT.encode()).rstrip(b"=\n"), encoding="base64"),
        encoded(quopri.encodestring(TEXT.encode()), encoding="quoted-printable"),
        encoded(TEXT.encode().replace(b"Rab", b"Ra=\r\nb"), encoding="quoted-printable"),
        encoded(TEXT.encode("latin-1"), '"ISO-8859-1"'),
        encoded(TEXT.encode("utf-7"), "utf-7"),
        encoded(base64.b64encode(TEXT.encode("utf-16")), "utf-16", "base64"),
        encoded(TEXT.encode(), "x-nonsense"),
        encoded(TEXT.encode(), "hex"),
        encoded(TEXT.encode()).replace(b"\n", b"\r\n"),
        encoded(TEXT.encode()).replace(b"\n", b"\r"),
        b'Content-Type: text/html\n\n<meta charset="latin1">' + TEXT.encode("latin-1"),
        TEXT.encode(),
        multipart("mixed", encoded(TEXT.encode()), declared="another"),
        multipart("mixed", encoded(TEXT.encode())).removesuffix(b"--b--\n"),
        multipart("mixed", multipart("related", encoded(TEXT.encode()), boundary="b1")),
        multipart("digest", b"\n" + encoded(TEXT.encode())),
        b"Content-Type: multipart/mixed\n\n" + TEXT.encode(),
        b"Content-Type: message/rfc822\n\n" + encoded(TEXT.encode()),
        b"Content-Type: message/rfc822\n\nFrom a Mon Jan  4 09:00:00 2027\n"
        + encoded(TEXT.encode()),
        encoded(base64.b64encode(TEXT.encode("latin-1")), "latin1(Western)", "(a) base64 (b)"),
        encoded(TEXT.encode().replace(b"Rab", b"Ra= \nb"), encoding="quoted-printable"),
        encoded(TEXT.encode(), "iso-2022-cn"),
        multipart("alternative", encoded(b"decoy"), encoded(TEXT.encode())),
        multipart("alternative", encoded(TEXT.encode()), encoded(b"x", media_type="image/png")),
        b"X-Spam-Flag: NO\nX-Spamnb-Verdict: ham\n" + TEXT.encode(),
    ],
    ids=range(27),
)
def test_one_text_reads_the_same_however_it_is_wrapped(raw):
    assert excerpt(raw).text.decode() == TEXT


@given(
    st.text(st.characters(categories=["L", "N"]) | st.just(" "), max_size=60),
    st.text(st.characters(categories=["L", "N", "P"]) | st.just(" "), max_size=300),
    st.sampled_from(["base64", "quoted-printable", "8bit"]),
)
def test_it_reads_what_the_standard_library_writes(subject, text, encoding):
    message = EmailMessage(email.policy.SMTP)
    message["Subject"] = subject
    message.set_content(text, cte=encoding)
    message.add_attachment(b"\0\1", "application", "pdf", filename="Überweisung.pdf")
    found = excerpt(message.as_bytes())
    assert found.text.decode().split() == text.split()
    assert found.subject.decode().replace(" ", "") == subject.replace(" ", "")
    assert "file application/pdf Überweisung.pdf" in found.structure.decode()


def test_text_that_starts_with_a_word_and_a_colon_is_not_a_header():
    assert excerpt(b"URGENT: call now\nto win").text == b"URGENT: call now to win"


def test_a_lone_field_is_text_and_plain_text_is_never_html():
    assert excerpt(b"To: all our winners").text == b"To: all our winners"
    assert excerpt(encoded(b"<html><!-- prize")).text == b"<html><!-- prize"


def test_the_sections_of_a_file_name_are_put_in_order():
    raw = b'Content-Type: application/pdf; name*1=".exe"; name*0="invoice"\n\nx'
    assert excerpt(raw).structure == b"file application/pdf invoice.exe"


def test_text_with_no_empty_line_after_the_header_is_read():
    assert excerpt(b"Subject: hi\nbuy cheap pills").text == b"buy cheap pills"


@pytest.mark.parametrize(
    "field",
    [
        "X-Spam-Flag: YES",
        "x-spamnb-verdict: ham,\n probability=0",
        "X-Bogosity: Ham, tests=bogofilter",
        "X-Rspamd-Score: 9",
        "X-MS-Exchange-Organization-SCL: 9",
        "Status: RO",
        "X-Keywords: Junk",
        "X-Gmail-Labels: Spam",
        "Content-Length: 5",
    ],
)
def test_verdicts_and_bookkeeping_are_not_evidence(field):
    assert excerpt(letter("Hi", fields=field + "\n")) == excerpt(letter("Hi"))


@pytest.mark.parametrize(
    "tag", ["*****SPAM*****", "SPAM:", "[SPAM]:", "{Spam?}", "[***SPAM*** Score/Req: 7.1/5.0]"]
)
def test_a_verdict_in_the_subject_is_not_evidence(tag):
    assert excerpt(letter("Hi", f"{tag} Offer")) == excerpt(letter("Hi", "Offer"))


def test_fields_behind_a_long_header_are_kept():
    filler = "".join(f"X-Filler-{n}: {'x' * 900}\n" for n in range(500)).encode()
    header = excerpt(filler + letter("Hi")).header
    assert b"From sender@example.org" in header
    assert len(header) < 15_000


def test_a_long_text_is_covered_from_start_to_end():
    text = excerpt(letter(" ".join(f"w{n // 5000}" for n in range(40_000)))).text
    assert set(text.split()) == {b"w%d" % eighth for eighth in range(8)}
    assert len(text) < 3300


def test_the_alternative_that_is_not_displayed_is_not_the_text():
    html = encoded(b"<p>Cheap pills", media_type="text/html")
    found = excerpt(multipart("alternative", encoded(b"agenda minutes"), html))
    assert found.text == b"Cheap pills"
    assert b"unseen agenda minutes" in found.structure


def nested(depth):
    raw = encoded(b"deep down")
    for level in range(depth):
        raw = multipart("mixed", raw, boundary=f"level{level}x")
    return raw


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (nested, mime.MAX_DEPTH),
        (lambda count: multipart("mixed", *[encoded(b"a")] * count), mime.MAX_PARTS - 1),
        (lambda size: b"From: a\nTo: " + b"b" * (size - 12) + b"\n\nHi", mime.MAX_HEADER_BYTES),
    ],
)
def test_a_message_is_whole_up_to_a_limit_and_not_past_it(make, limit):
    assert excerpt(make(limit)).whole
    assert not excerpt(make(limit + 1)).whole


@pytest.mark.parametrize("shift", range(8))
def test_a_header_is_past_its_limit_wherever_in_a_field_the_limit_falls(shift):
    fields = b"X-Note:\n" * (mime.MAX_HEADER_BYTES // 8)
    assert not excerpt(b"From: " + b"a" * shift + b"\n" + fields).whole


PIECES = [
    *(b"\n", b"\r\n", b"\0", b"\xe2", b"--b", b"--", b"=?utf-8?b?", b"?=", b"<p ", b">", b'"'),
    *(b"Subject: ", b"Content-Type: ", b"multipart/mixed; boundary=b", b"text/html", b"&#x", b"="),
    *(b"message/rfc822", b"; name*0*=a'b'%", b"Content-Transfer-Encoding: base64", b"hidden"),
]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=60))
def test_any_bytes_give_an_excerpt_that_can_be_stored(pieces):
    found = excerpt(b"".join(pieces))
    assert Excerpt.from_bytes(found.to_bytes()) == found


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        *((label, "cp932", "無料の髙級品") for label in ("cp932", "MS932", "windows-932")),
        ("cp949", "cp949", "무료 경품"),
        ("CP936", "gbk", "免费奖品"),
        ("cp950", "cp950", "免費獎品"),
        ("ibm850", "cp850", "Größe"),
        ("latin_1", "latin-1", "Größe"),
        ("x-mac-greek", "mac-greek", "Δωρεάν"),
        ("ISO-2022-JP-2", "iso2022-jp-2", "無料"),
        *((label, "iso2022-jp-ext", "ﾌﾟﾚｾﾞﾝﾄ当選") for label in ("ISO-2022-JP", "csISO2022JP")),
        ("utf-32", "utf-32", "Größe"),
        ("cp932", "utf-8", "無料"),  # mislabelled, as when a message is given as a str
        *((label, "ascii", "prize-1") for label in ("cp037", "utf-32", "punycode", "rot13")),
    ],
)
def test_any_charset_gives_the_same_words(label, codec, text):
    data = base64.b64encode(text.encode(codec))
    subject = b"Subject: =?%b?b?%b?=\n" % (label.encode(), data)
    found = excerpt(subject + encoded(data, label, "base64"))
    assert found.subject.decode() == found.text.decode() == text


@pytest.mark.parametrize(
    ("parameters", "text"),
    [
        ('format=flowed; DelSp="Yes"', b"Viagra now -- Ann"),
        ("format=flowed", b"Via gra now -- Ann"),
        ("delsp=yes", b"Via gra now -- Ann"),
    ],
)
def test_flowed_lines_are_joined_as_their_header_says(parameters, text):
    raw = encoded(b"Via \r\ngra  \r\nnow\r\n-- \r\nAnn", "utf-8; " + parameters)
    assert excerpt(raw).text == text


EVENT = (
    b"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:81c2\r\nSUMMARY:Your pri\r\n ze\r\n"
    b'DESCRIPTION;ALTREP="cid:a":Claim it\\, <b>now</b>\\nhttps://example.org/pay\r\n'
    b"ATTACH;ENCODING=BASE64;VALUE=BINARY:AAAA\r\nEND:VEVENT\r\nEND:VCALENDAR"
)


@pytest.mark.parametrize(
    ("kind", "header"),
    [
        ("alternative", b"Content-Type: text/calendar; method=REQUEST"),
        ("mixed", b"Content-Type: text/calendar\nContent-Disposition: attachment"),
        ("mixed", b"Content-Type: application/ics"),
        ("mixed", b"Content-Type: application/octet-stream; name=invite.ICS"),
    ],
)
def test_an_invitations_title_description_and_links_are_text(kind, header):
    found = excerpt(multipart(kind, encoded(b"Invitation"), header + b"\n\n" + EVENT))
    assert found.text == b"Invitation Your prize Claim it, now https://example.org/pay"
    assert b"link example.org/pay\n" in found.structure


@pytest.fixture(scope="module")
def openssl(program, tmp_path_factory):
    """Runs `openssl cms` with a new certificate, and gives a message."""
    folder, path = tmp_path_factory.mktemp("smime"), program("openssl")

    def run(arguments, data=None):
        command = [path, *arguments.split()]
        return subprocess.run(command, input=data, cwd=folder, check=True, capture_output=True)

    run("req -x509 -newkey rsa:2048 -nodes -subj /CN=example.org -keyout key -out cert")
    return lambda arguments, data: b"Subject: hi\n" + run("cms " + arguments, data).stdout


SIGN = "-sign -nodetach -signer cert -inkey key"


@pytest.mark.parametrize("options", ["", " -stream", " -nocerts -noattr"])
def test_the_text_inside_an_opaque_signature_is_read(openssl, options):
    inner = multipart("mixed", encoded(b"AAAA\n" * 2000, media_type="a/b"), encoded(b"A prize"))
    found = excerpt(openssl(SIGN + options, inner))
    assert (found.text, found.whole) == (b"A prize", True)


def test_encrypted_mail_has_no_text(openssl):
    found = excerpt(openssl("-encrypt -recip cert", encoded(b"A prize")))
    assert (found.text, found.whole) == (b"", True)


def test_signatures_are_opened_up_to_a_limit(openssl):
    raw = encoded(b"A prize")
    for _ in range(MAX_SIGNED):
        raw = openssl(SIGN, raw)
    assert excerpt(raw).text == b"A prize"
    assert not excerpt(openssl(SIGN, raw)).whole


@pytest.mark.parametrize(
    "unnoticed", [*"\u064b\u200b\u00ad\u034f\u0336\u0e31\u2062\u3164\ufe0f\u20dd\U000e0041\u200a"]
)
def test_what_a_reader_does_not_notice_changes_nothing_and_takes_no_room(unnoticed):
    text = "Claim your prize today " * 120
    disguised = "".join(each + unnoticed * each.isalpha() for each in text)
    assert excerpt(letter(disguised, disguised[:199])) == excerpt(
        letter(text, disguised[:199].replace(unnoticed, ""))
    )


@pytest.mark.parametrize(
    "text", ["Frее ргizе", "𝐅𝐫𝐞𝐞 ｐｒｉｚｅ", "ꓝree prizе", "Free \u202eezirp\u202c"]
)
def test_letters_that_pose_as_latin_are_latin(text):
    assert excerpt(letter(text)).text == b"Free prize"


@pytest.mark.parametrize("text", ["Скидка на iPhone", "मुफ़्त इनाम", "شكرًا", "ฟรีวันนี้", "Tiếng Việt"])
def test_other_scripts_keep_their_letters_and_marks(text):
    assert excerpt(letter(text)).text.decode() == text
