"""Time `spamnb sync`, the whole command, on 40 folders: as Maildirs, as mboxes, and over IMAP.

    python -m bench.sync [--messages 50000] [--index FILE]

The mail of a TREC index, or else that of corpora/written, is repeated with new Message-IDs. The
server is Dovecot, on loopback. Memory is the peak of all the processes together.
"""

import argparse
import os
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from bench.timing import run
from spamnb.mail.sources import read_source
from spamnb.mail.sources.labelled import read_index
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
    if not (folder / "cur").exists():
        for part in ("cur", "new", "tmp"):
            (folder / part).mkdir(parents=True)
    path = folder / f"cur/{int(when)}.R{os.urandom(8).hex()}.bench:2,S"
    path.write_bytes(raw)
    os.utime(path, (when, when))


def add_to_mbox(path, raw, when):
    envelope = b"From - %b\n" % time.asctime(time.gmtime(when)).encode()
    with path.open("ab") as mbox:
        mbox.write(envelope + raw.replace(b"\nFrom ", b"\n>From ") + b"\n\n")


def timed(*arguments, memory=False):
    return run(shlex.join([sys.executable, "-m", "spamnb", *map(str, arguments)]), memory)


def measure(kind, account, deliver):
    with tempfile.TemporaryDirectory() as model:
        os.environ["XDG_STATE_HOME"] = model
        sync = ("sync", "--model", model)
        first = timed(*sync, account, memory=True)
        timed(*sync)  # a server may change a folder's state once, when it is first opened
        idle = statistics.median(timed(*sync).wall for _ in range(5))
        deliver()
        cells = f"{first.wall:.1f} s | {first.memory / 1e6:.0f} MB | {idle:.2f} s"
        print(f"| {kind} | {cells} | {timed(*sync).wall:.2f} s |", flush=True)


def folder_of(label, number):
    """Half of the ham is in the inbox, and the rest in 38 folders."""
    return "Junk" if label == "spam" else f"Folder{number // 2 % 38}" if number % 2 else "INBOX"


def fill(root, add, messages, count):
    def place(folder):
        if add is add_to_mbox:
            return root / folder
        return root if folder == "INBOX" else root / f".{folder}"

    for number, (label, raw) in enumerate(islice(messages, count)):
        add(place(folder_of(label, number)), raw, OLD)
    return place("INBOX")


def on_disk(kind, add, messages, count):
    with tempfile.TemporaryDirectory() as root:
        inbox = fill(Path(root), add, messages, count)
        measure(kind, root, lambda: add(inbox, next(messages)[1], time.time()))


def over_imap(messages, count):
    with running(shutil.which("dovecot") or "/usr/sbin/dovecot") as server:
        user = Mailbox(server)
        fill(user.maildir, add_to_maildir, messages, count)
        server.give(user.home)
        # A server that is in use has indexed its mail already.
        server.admin("fetch", "-u", user.user, "size.virtual date.received", "all")
        os.environ.update(server.environment())
        measure("IMAP", user.url, lambda: user.add("INBOX", [next(messages)[1]]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=50_000)
    parser.add_argument("--index")
    options = parser.parse_args()
    print(f"| {options.messages:,} | First run | Its memory | Nothing new | One new message |")
    print("|---|---|---|---|---|")
    on_disk("Maildir", add_to_maildir, mail(options.index), options.messages)
    on_disk("mbox", add_to_mbox, mail(options.index), options.messages)
    over_imap(mail(options.index), options.messages)


if __name__ == "__main__":
    main()
