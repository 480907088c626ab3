"""Time `spamnb sync`, the whole command, on a Maildir, an mbox and IMAP (Dovecot, on loopback).

    python -m bench.sync [--messages 50000] [--index FILE]

The mail of a TREC index, or else that of corpora/written, is repeated with new Message-IDs.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from spamnb.mail.labelled import read_index
from spamnb.mail.sources import read_source
from tests.dovecot import Mailbox, running

WRITTEN = Path(__file__).parents[1] / "corpora/written"
OLD = time.time() - 100 * 86_400


def mail(index):
    """Pairs of a label and a message, without end."""
    if index:
        pairs = [(each.label, each.raw) for each in read_index(index)]
    else:
        pairs = [
            (label, found.raw)
            for label in ("ham", "spam")
            for found in read_source(str(WRITTEN / f"{label}.mbox"))
        ]
    for number, (label, raw) in enumerate(cycle(pairs)):
        message = raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw
        yield label, b"Message-ID: <%d@example.org>\n%b" % (number, message)


def add_to_maildir(folder, raw, when):
    if not folder.exists():
        for part in ("cur", "new", "tmp"):
            (folder / part).mkdir(parents=True)
    path = folder / f"cur/{int(when)}.R{os.urandom(8).hex()}.bench:2,S"
    path.write_bytes(raw)
    os.utime(path, (when, when))


def add_to_mbox(path, raw, when):
    envelope = b"From - %b\n" % time.asctime(time.gmtime(when)).encode()
    with path.open("ab") as mbox:
        mbox.write(envelope + raw.replace(b"\nFrom ", b"\n>From ") + b"\n\n")


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "spamnb", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def measure(kind, sources, deliver):
    with tempfile.TemporaryDirectory() as model:
        sync = ("sync", "--model", model)
        first = seconds(*sync, "--ham", sources["ham"], "--spam", sources["spam"])
        idle = statistics.median(seconds(*sync) for _ in range(5))
        deliver()
        print(f"| {kind} | {first:.1f} s | {idle:.2f} s | {seconds(*sync):.2f} s |", flush=True)


def on_disk(kind, add, messages, count):
    with tempfile.TemporaryDirectory() as root:
        folders = {label: Path(root, label) for label in ("ham", "spam")}
        for label, raw in islice(messages, count):
            add(folders[label], raw, OLD)
        measure(kind, folders, lambda: add(folders["ham"], next(messages)[1], time.time()))


def over_imap(messages, count):
    with running(shutil.which("dovecot") or "/usr/sbin/dovecot") as server:
        user = Mailbox(server)
        folders = {"ham": user.home / "Maildir", "spam": user.home / "Maildir/.Junk"}
        (folders["ham"] / "cur").mkdir(parents=True)
        for label, raw in islice(messages, count):
            add_to_maildir(folders[label], raw, OLD)
        server.give(user.home)
        # A server that is in use has indexed its mail already.
        server.admin("fetch", "-u", user.user, "size.virtual date.received", "all")
        os.environ.update(server.environment())
        sources = {"ham": f"{user.url}/INBOX", "spam": f"{user.url}/Junk"}
        measure("IMAP", sources, lambda: user.add("INBOX", [next(messages)[1]]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=50_000)
    parser.add_argument("--index")
    options = parser.parse_args()
    print(f"| {options.messages:,} messages | First run | Nothing new | One new message |")
    print("|---|---|---|---|")
    on_disk("Maildir", add_to_maildir, mail(options.index), options.messages)
    on_disk("mbox", add_to_mbox, mail(options.index), options.messages)
    over_imap(mail(options.index), options.messages)


if __name__ == "__main__":
    main()
