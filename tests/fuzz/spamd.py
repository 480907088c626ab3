"""Fuzz spamd requests: `python tests/fuzz/spamd.py -max_total_time=60`. Needs atheris."""

import sys
import zlib
from pathlib import Path

LIMIT = 300
# Bytes that stand for what the fuzzer would take long to spell out.
PHRASES = {
    b"\xf0": b"PROCESS SPAMC/1.5\r\n",
    b"\xf1": b"HEADERS SPAMC/1.2\r\n",
    b"\xf2": b"TELL SPAMC/1.3\r\nMessage-class: spam\r\n",
    b"\xf3": b"Content-length: ",
    b"\xf4": b"User: ",
    b"\xf5": b"Compress: zlib\r\n",
    b"\xf6": b"Set: local\r\n",
    b"\xf7": b"Remove: local\r\n",
    b"\xf8": b"x" * 2000,
    b"\xf9": zlib.compress(b"To: a\n\nb"),
    b"\xfa": zlib.compress(b"a" * 1000),
}


def read(protocol, stream, size):
    """The request in a stream that arrives in pieces of this size, or None if it is refused."""
    reader = protocol.RequestReader(LIMIT)
    try:
        for chunk in [*(stream[at : at + size] for at in range(0, len(stream), size)), b""]:
            if request := reader.feed(chunk):
                return request
            assert len(reader) <= protocol.MAX_HEAD_BYTES
    except protocol.RefusalError as refusal:
        reply = refusal.reply()
    else:
        raise AssertionError("the stream ended with neither a request nor a refusal")
    assert reply.index(b"\n") == len(reply) - 1
    return None


def check(protocol, access, data):
    """Each stream is refused or read, alike in any pieces, and its user stays in the folder."""
    stream = b"".join(PHRASES.get(bytes([byte]), bytes([byte])) for byte in data[1:])
    request = read(protocol, stream, len(stream) + 1)
    in_pieces = read(protocol, stream, 1 + int.from_bytes(data[:1]) + len(stream) // 500)
    if request is None:  # bytes past Content-length are seen only if they come in time
        assert in_pieces is None or in_pieces.head.length is not None
        return
    assert in_pieces == request
    assert len(request.message) <= LIMIT
    if request.head.user:
        name = access.folder_name(request.head.user)
        assert Path("users", name).parts == ("users", name)
        assert not name.startswith(".")
        assert len(name.encode()) < 256
    if request.head.verb in ("PROCESS", "HEADERS") and request.head.version >= (1, 2):
        head, _, body = protocol.scoring_reply(request, protocol.Mark.unscored()).partition(
            b"\r\n\r\n"
        )
        assert b"Content-length: %d" % len(body) in head.split(b"\r\n")


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["spamnb"]):
        from spamnb.server import access, protocol

    atheris.Setup(sys.argv, lambda data: check(protocol, access, data))
    atheris.Fuzz()
