"""Fuzz import: `python tests/fuzz/import_.py -max_total_time=60`. Needs atheris."""

import io
import struct
import sys
import zlib

import zstandard

SMALL = b'{"table_bits": 10}'
# Bytes that stand for what the fuzzer would take long to spell out.
PHRASES = {
    b"\xf0": SMALL,
    b"\xf1": b'{"table_bits": 10, "learner": "bernoulli", "max_size": ',
    b"\xf2": b"subject\0some text\0from a\0link b\0",
}


def framed(frames):
    """An export of these (kind, payload) pairs, written from the format's description."""
    content, checksum = b"spamnb export 1\n", 0
    for kind, payload in frames:
        frame = kind + len(payload).to_bytes(4) + payload
        checksum = zlib.crc32(frame, checksum)
        content += frame + checksum.to_bytes(4)
    return content


def message(identity=1, weight=0.5, learnt=1, excerpt=PHRASES[b"\xf2"]):
    record = struct.pack(">q???fq", identity, True, True, False, weight, learnt)
    return b"M", record + zstandard.compress(excerpt)


def export_of(data):
    """Checksums and zstd would stop nearly every input, so most inputs are given good ones."""
    for byte, phrase in PHRASES.items():
        data = data.replace(byte, phrase)
    if data.startswith(b"spamnb"):
        return data
    frames = [] if data.startswith(b"S") else [(b"S", SMALL)]
    for piece in filter(None, data.split(b"\xff")):
        kind, payload = piece[:1], piece[1:]
        if kind == b"m":
            frames.append((b"M", payload[:23].ljust(23, b"\1") + zstandard.compress(payload[23:])))
        else:
            frames.append((kind, payload))
    return framed([*frames, (b"E", b"")])


def check(import_model, refusal, data):
    """Every input is either imported or refused with a clear error."""
    try:
        done = import_model(None, io.BytesIO(export_of(data)))
    except refusal:
        return None
    assert done.known == done.relabelled == 0
    return done.new


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["spamnb"]):
        from spamnb.errors import InputError
        from spamnb.filter.transfer import import_model

    atheris.Setup(sys.argv, lambda data: check(import_model, InputError, data))
    atheris.Fuzz()
