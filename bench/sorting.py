"""Measure `spamnb sync --sort`, the whole command, with the groups of 20 Newsgroups as Maildirs.

    python -m bench.sorting STREAMS/20news

The earlier posts lie in their groups' folders, and the spam of corpora/written in Junk. The later
posts then arrive in the inbox, and nobody corrects anything.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from bench.sections import FOLDER, print_sections
from spamnb.mail.sources import read_source

SPAM = Path(__file__).parents[1] / "corpora/written/spam.mbox"
OLD = time.time() - 100 * 86_400
HEADINGS = [
    "Folders",
    "Posts that have a folder",
    "Of those, filed",
    "Right, of all that were filed",
    "Other groups' posts filed",
]


class Sorting:
    def __init__(self, corpus):
        self._corpus = corpus

    def newsgroups(self):
        """Sorting 20 Newsgroups"""
        groups = sorted(path.name for path in (self._corpus / "data/train").iterdir())
        few = random.Random(0).sample(groups, 3)
        yield HEADINGS
        yield "20", *self._run(groups, archived=0)
        yield "3, and no other mail", *self._run(few, archived=0)
        yield "3, and 1,000 other posts in Archive", *self._run(few, archived=1000)

    def _run(self, groups, archived):
        earlier, later = (sorted(self._corpus.glob(f"data/{n}/*/*")) for n in ("train", "test"))
        others = [path for path in earlier if path.parent.name not in groups]
        with tempfile.TemporaryDirectory() as scratch:
            mail = Path(scratch, "mail")
            for group in groups:
                _deliver(mail / group, [p.read_bytes() for p in earlier if p.parent.name == group])
            archive = random.Random(0).sample(others, archived)
            _deliver(mail / "Archive", [path.read_bytes() for path in archive])
            _deliver(mail / "Junk", [each.raw for each in read_source(str(SPAM))])
            _deliver(mail / "INBOX", [])
            sync = [sys.executable, "-m", "spamnb", "sync", "--sort", "-q", "--model", "model"]
            subprocess.run([*sync, "mail"], cwd=scratch, check=True)
            for number, path in enumerate(later):
                field = f"X-Group: {path.parent.name}\n".encode()  # which neither model reads
                (mail / f"INBOX/new/{number}").write_bytes(field + path.read_bytes())
            subprocess.run(sync, cwd=scratch, check=True)
            moves = [
                (path.read_bytes().split(maxsplit=2)[1].decode(), group)
                for group in groups
                for path in (mail / group / "new").iterdir()
            ]
        posts = sum(path.parent.name in groups for path in later)
        filed = sum(group in groups for group, _ in moves)
        right = sum(group == folder for group, folder in moves)
        strays = f"{(len(moves) - filed) / (len(later) - posts):.1%}" if others else ""
        return f"{posts:,}", f"{filed / posts:.1%}", f"{right / len(moves):.1%}", strays


def _deliver(maildir, messages):
    for part in ("cur", "new", "tmp"):
        (maildir / part).mkdir(parents=True)
    for number, raw in enumerate(messages):
        (path := maildir / f"cur/{number}:2,S").write_bytes(raw)
        os.utime(path, (OLD + number, OLD + number))


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
def main(corpus):
    print_sections(Sorting(corpus), [])


if __name__ == "__main__":
    main()
