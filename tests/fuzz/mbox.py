"""Fuzz the mbox splitter: `python tests/fuzz/mbox.py -max_total_time=60`. Needs atheris."""

import re
import sys

# Bytes that stand for what the fuzzer would take long to spell out.
PHRASES = {
    b"\xf0": b"From a@example.org Mon Jan  5 10:00:00 2026",
    b"\xf1": b"Subject: x",
    b"\xf2": b">From ",
    b"\xf3": b"x" * 700,
    b"\xf4": b"\n\nFrom - Mon Jan 05 10:00 2026\nTo: y\n",
    b"\xf5": b"\n\nFrom \r\nContent-Length: 4",
    b"\xf6": b"\nContent-Length: ",
    b"\xf7": b"\nFrom - Mon Jan 05 10:00 2026\nTo: y",
    b"\xf8": b"\rFrom - Mon Jan 05 10:00 2026\rTo: y\r",
    b"\xf9": b"y" * 2040,  # nearly as much as is held back at the end of a block
}


def check(split, data):
    """No byte is lost, and neither the size of the blocks nor a limit moves a boundary."""
    size = 1 + int.from_bytes(data[:1]) ** 2 // 16
    limit = 20 * int.from_bytes(data[1:2])
    mailbox = data[2:]
    for byte, phrase in PHRASES.items():
        mailbox = mailbox.replace(byte, phrase)
    blocks = [mailbox[at : at + size] for at in range(0, len(mailbox), size)]

    whole = list(split([mailbox], len(mailbox)))
    assert b"".join(whole) == re.sub(rb"([\r\n])>(>*From )", rb"\1\2", mailbox)
    assert list(split(blocks, len(mailbox))) == whole
    if b"Content-Length" in mailbox:  # one past the limit is not followed
        assert all(len(message or b"") <= limit for message in split(blocks, limit))
        return
    for limited, message in zip(split(blocks, limit), whole, strict=True):
        assert limited is None or (limited == message and len(message) <= limit)
        assert limited is not None or len(message) + message.count(b"From ") > limit


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["spamnb"]):
        from spamnb.mail.sources.mbox import split

    atheris.Setup(sys.argv, lambda data: check(split, data))
    atheris.Fuzz()
