"""Fuzz all that makes an excerpt: `python -m tests.fuzz.reading SECONDS [SEED]`.

Valid samples are spliced and changed at random. Nothing may raise or take long, and plain CSS must
hide the same text with and without tinycss2.
"""

import random
import sys
import time
from base64 import encodebytes

from spamnb.mail.css.syntax import tokenized
from spamnb.mail.excerpt import Excerpt, excerpt_of
from spamnb.mail.html.page import read_html
from spamnb.mail.mime import parse
from spamnb.text.folding import fold
from tests.mail.test_excerpt import EVENT
from tests.mail.test_hiding import PAGES, SOMETIMES_SEEN

SIGNED = bytes.fromhex(
    "308006092a864886f70d010702a080308002010131003080"
    "06092a864886f70d010701a080248004020a410401420000"
)
TEXTS = ["Ｖ\u200bі𝐚g\u064bra \u202eab\u202c मुफ़्त ｶﾞ 免费 \r\n> e\u0301 \n-- \n".encode()]
CHARSETS = [b"utf-8", b"cp932", b"iso-2022-jp-2", b"utf-32", b"johab", b"utf7", b"hz", b"latin_1"]
SAMPLES = {
    b"text/html": [page.encode() for page in PAGES + SOMETIMES_SEEN],
    b"text/calendar": [EVENT],
    b"application/pkcs7-mime": [SIGNED],
    b"text/plain; format=flowed; delsp=yes": TEXTS,
}
PIECES = [
    *(bytes([byte]) for byte in b"<>/\\\"'(){}[];:,&#*!-+.% \n=@\0\x80\xff"),
    *(b"/*", b"*/", b"calc(", b"var(--a", b"1e999", b"9" * 40, b":not(", b"url(", b"rgb(", b"&#x"),
    *(b"color(", b"lab(", b"none", b"inherit", b"initial", b"<a href=", b"@media (", b"\x1b$"),
]


def mutated(samples, chance):
    data = b"".join(chance.choices(samples, k=chance.randint(1, 3)))
    for _ in range(chance.randint(1, 6)):
        at, other = chance.randrange(len(data) + 1), chance.choice(samples)
        start = chance.randrange(len(other))
        new = chance.choice([chance.choice(PIECES), other[start : start + 20], chance.randbytes(1)])
        data = data[:at] + new * chance.choice([1, 1, 1, 2, 50]) + data[at + chance.randrange(4) :]
    return data


def check(chance):
    media_type = chance.choice([*SAMPLES, *[b"text/html"] * 4])
    body = mutated(SAMPLES[media_type], chance)
    charset = chance.choice(CHARSETS) if chance.random() < 0.3 else b""
    raw = b"Subject: a\nContent-Type: %b; charset=%b\nContent-Transfer-Encoding: base64\n\n%b"
    start = time.process_time()
    try:
        found = excerpt_of(parse(raw % (media_type, charset, encodebytes(body))))
        assert Excerpt.from_bytes(found.to_bytes()) == found
        fold(found.text)
        assert time.process_time() - start < 1
        if b"<style>" in body and b"9" * 30 not in body:  # for tinycss2, long numbers are cut
            sheet = body.replace(b"\0", b"").partition(b"<style>")[2].partition(b"</")[0]
            css = sheet.decode(errors="replace").lower()
            assert hidden_by(css) == hidden_by(tokenized(css))
    except Exception as error:
        error.add_note(repr((media_type, charset, body)))
        raise


def hidden_by(css):
    page = f"<style>{css}</style><p>a</p><section><div class='a b' id=b>b<p>c"
    return read_html(page.encode()).hidden


if __name__ == "__main__":
    seconds, seed = float(sys.argv[1]), sys.argv[2:]
    chance, runs = random.Random(str(seed)), 0
    while time.process_time() < seconds:
        check(chance)
        runs += 1
    print(f"{runs:,} inputs")
