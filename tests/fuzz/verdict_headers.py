"""Fuzz `add_headers`: `python tests/fuzz/verdict_headers.py -max_total_time=60`. Needs atheris."""

import re
import sys

FIELDS = {"X-Spam-Flag": "ours", "X-Spam-Status": "ours too"}
# Bytes that stand for what the fuzzer would take long to spell out.
PHRASES = {
    b"\xf0": b"From a@example.org Mon Jan  5 10:00:00 2026",
    b"\xf1": b"Subject: x",
    b"\xf2": b"X-Spam-Flag:",
    b"\xf3": b"x-spam-STATUS",
    b"\xf4": b"X-Spamnb-Verdict: ham",
    b"\xf5": b"\xef\xbb\xbf",
}


def without_verdicts(message):
    """What should be left of a message, worked out a line at a time."""
    newline = b"\n" if b"\n" in message else b"\r"
    kept, in_header, dropping = [], True, False
    for line in re.findall(b"[^%b]*%b|[^%b]+" % ((newline,) * 3), message):
        in_header = in_header and line not in (newline, b"\r\n")
        if not line.startswith((b" ", b"\t")):
            name, colon, _ = line.lower().partition(b":")
            ours = name.rstrip(b" \t") in (b"x-spam-flag", b"x-spam-status", b"x-spamnb-verdict")
            dropping = in_header and colon and ours
        if not dropping:
            kept.append(line)
    return b"".join(kept)


def check(add_headers, data):
    """Our fields are in the header, whole, and every byte but an earlier verdict is kept."""
    message = data
    for byte, phrase in PHRASES.items():
        message = message.replace(byte, phrase)
    marked, expected = add_headers(message, FIELDS), without_verdicts(message)

    ours = re.search(rb"X-Spam-Flag: ours(\r\n|\n|\r)X-Spam-Status: ours too\1", marked)
    if ours is None:  # only where the text is indented to its last byte
        assert marked == expected
        assert re.search(rb"(^|[\r\n])[ \t][^\n]*\Z", expected)
        return
    assert marked[: ours.start()] + marked[ours.end() :] == expected
    assert without_verdicts(marked) == expected or b"\n" not in expected


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["spamnb"]):
        from spamnb.mail.verdict_headers import add_headers

    atheris.Setup(sys.argv, lambda data: check(add_headers, data))
    atheris.Fuzz()
