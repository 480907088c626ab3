"""Fuzz import: `python tests/fuzz/import_.py -max_total_time=60`. Needs atheris."""

import io
import struct
import sys
import zlib

import zstandard

VERSIONS = (1, 2)
SMALL = b'{"table_bits": 10}'
# Bytes that stand for what the fuzzer would take long to spell out.
PHRASES = {
    b"\xf0": SMALL,
    b"\xf1": b'{"table_bits": 10, "learner": "bernoulli", "max_size": ',
    b"\xf2": b"subject\0some text\0from a\0link b\0",
    b"\xf3": b'{"table_bits": 10, "authserv_ids": "mx", "profile": "[[], [], [], [], [',
}


def framed(frames, version):
    """An export of these (kind, payload) pairs, written from the format's description."""
    content, checksum = b"spamnb export %d\n" % version, 0
    for kind, payload in frames:
        frame = kind + len(payload).to_bytes(4) + payload
        checksum = zlib.crc32(frame, checksum)
        content += frame + checksum.to_bytes(4)
    return content


def message(
    version, *, origin=1, weight=0.5, tags=bytes(8), command=b"train", excerpt=PHRASES[b"\xf2"]
):
    record = struct.pack(
        ">q?B?fq" if version == 1 else ">qHB?fq", 1, True, origin, False, weight, 1
    )
    if version == 2:
        record += struct.pack(">qBHB", 10**6, 0, len(tags) // 8, len(command)) + tags + command
    return b"M", record + zstandard.compress(excerpt)


def export_of(data, version):
    """Checksums and zstd would stop nearly every input, so most inputs are given good ones."""
    for byte, phrase in PHRASES.items():
        data = data.replace(byte, phrase)
    if data.startswith(b"spamnb"):
        return data
    frames = [] if data.startswith(b"S") else [(b"S", SMALL)]
    for piece in filter(None, data.split(b"\xff")):
        kind, payload = piece[:1], piece[1:]
        frames.append((b"M", _compressed(payload, version)) if kind == b"m" else (kind, payload))
    return framed([*frames, (b"E", b"")], version)


def _compressed(payload, version):
    """A message whose excerpt is whatever follows its fields, its tags and its command."""
    size = 23 if version == 1 else 24
    payload = payload.ljust(size, b"\1")
    if version == 2:
        payload = payload.ljust(size + 12, b"\0")
        _, rivals, tags, command = struct.unpack_from(">qBHB", payload, size)
        size += 12 + rivals + 8 * tags + command
    return payload[:size].ljust(size, b"a") + zstandard.compress(payload[size:])


def check(import_model, refusal, data, version):
    """Every input is either imported or refused with a clear error."""
    try:
        done = import_model(None, io.BytesIO(export_of(data, version)))
    except refusal:
        return None
    assert done.known == done.relabelled == 0
    return done.new


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["spamnb"]):
        from spamnb.errors import InputError
        from spamnb.filter.transfer import import_model

    atheris.Setup(
        sys.argv,
        lambda data: [check(import_model, InputError, data, version) for version in VERSIONS],
    )
    atheris.Fuzz()
