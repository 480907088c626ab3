"""Hostile and huge messages, at and past each limit, through the commands with 1 GB of memory.

python bench/limits.py
"""

import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

PLAIN = b"From: a@example.org\n\n"
HTML = b"Content-Type: text/html\n\n"
MIXED = b"Content-Type: multipart/mixed; boundary=b\n\n"
BASE64 = b"Content-Transfer-Encoding: base64\n\n"
IMAGE = MIXED + b"--b\n\nhello\n--b\nContent-Type: image/png\n\n"


def nested(depth):
    level = b"Content-Type: multipart/mixed; boundary=b%dx\n\n--b%dx\n"
    return b"".join(level % (number, number) for number in range(depth))


# A start, and a piece that is repeated up to a size.
CASES = {
    "30 MB attachment": (IMAGE, b"A" * 76 + b"\n", 30e6),
    "149 MB attachment": (IMAGE, b"A" * 76 + b"\n", 149e6),
    "151 MB attachment": (IMAGE, b"A" * 76 + b"\n", 151e6),
    "4 MB of text": (PLAIN, "é中 word ".encode(), 4e6),
    "149 MB of text": (PLAIN, b"word ", 149e6),
    "149 MB of From lines": (b"From - Mon Jan  4 09:00:00 2027\n" + PLAIN, b">From \n", 149e6),
    "1 MB of encoded words": (b"Subject: ", b"=?utf-8?b?QQ==?==?latin1?b?QQ==?=", 1e6),
    "149 MB of header": (b"From: a\n", b"a:\n", 149e6),
    "20 million parts": (MIXED, b"--b\n\nx\n", 140e6),
    "Parts of broken base64": (MIXED, b"--b\n" + BASE64 + b"QQ=" * 1_300_000 + b"\n", 149e6),
    "Depth 29, around false boundaries": (nested(29) + b"\n", b"\n--b", 140e6),
    "Depth 100,000": (nested(100_000), b"x", 1),
    "HTML nested 99,000 deep": (HTML, b"<div>", 495e3),
    "HTML nested a million deep": (HTML, b"<b hidden>", 1e7),
    "A million HTML attributes": (HTML + b"<p ", b"a=b ", 4e6),
    "Two million character references": (HTML, b"&a", 4e6),
}
# `filter` also has to go through the whole header, to remove earlier verdicts.
FILTERED = {
    "`filter`: 149 MB attachment": CASES["149 MB attachment"],
    "`filter`: 149 MB of header": CASES["149 MB of header"],
    "`filter`: one field of 149 MB": (b"From: a\n", b" \n", 149e6),
    "`filter`: 9 million forged verdicts": (b"From: a\n", b"X-Spam-Flag:\na:\n", 149e6),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def run(arguments, path):
    """The verdict or the complaint, and the seconds that it took."""
    command = [sys.executable, "-m", "spamnb", *arguments, "--model", path.with_name("model")]
    with path.open("rb") as message, path.with_name("output").open("w+b") as output:
        began = time.perf_counter()
        done = subprocess.run(
            command, stdin=message, stdout=output, stderr=subprocess.PIPE, preexec_fn=cap_memory
        )
        seconds = time.perf_counter() - began
        output.seek(0)
        verdict = re.search(rb"(?m)^(?:X-Spamnb-Verdict: )?(spam|ham|unsure)\b", output.read(2**21))
    said = done.stderr.split(b": ")[-1].strip() if done.returncode else verdict[1]
    return said.decode(), seconds


def main():
    print("| Message | Result | Time |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "message")
        path.with_name("model").mkdir()
        for name, (start, piece, size) in (CASES | FILTERED).items():
            path.write_bytes(start + piece * int(size / len(piece)))
            result, seconds = run(["filter"] if name in FILTERED else ["classify", path], path)
            print(f"| {name} | {result} | {seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
