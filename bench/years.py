"""Two years of use, by users of different habits. Prints Markdown tables.

    python bench/years.py STREAMS [--recipe sync|bogofilter] [--seeds 3]

A stream's mail arrives evenly in a Maildir tree, and the real `sync --move` runs on a simulated
clock. With `--recipe bogofilter`, each verdict is learnt by the call that `spamnb-bogofilter -u`
makes, and moves are trained. Users open all that they leave in the inbox, which is the worst case.
"""

import os
import random
import time
from dataclasses import dataclass
from itertools import product
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from sections import FOLDER

from spamnb import SpamFilter
from spamnb.mail.sources.labelled import read_index
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.syncer import PlanChanges, Syncer

STREAMS = ["mailbox", "enron1", "enron3", "enron5"]
DAY, DAYS, DAYS_A_RUN = 86_400, 730, 3
JUNK_DAYS = 30  # after which the provider empties it
FROZEN, FULL = "Stopped learning after the first day", "Full feedback"


@dataclass(frozen=True)
class User:
    moves: float = 1  # the share of the spam in the inbox that goes to Junk
    rescues: float = 1  # and of the ham in Junk that goes back
    ignores_unsure: bool = False
    deletes: bool = False
    away: range = range(0)  # days without a run, and without a look at the mail


USERS = {
    "Corrects everything": User(),
    "Deletes spam, never moves it": User(moves=0, deletes=True),
    "Corrects wrong verdicts, ignores unsure": User(ignores_unsure=True),
    "Moves half": User(moves=0.5, rescues=0.5),
    "Leaves all spam where it is": User(moves=0),
    "Never looks in Junk": User(rescues=0),
    "Goes away for a month": User(away=range(560, 590)),
    "Does nothing at all": User(moves=0, rescues=0),
}


class Tree:
    """A Maildir with a Junk folder. Messages go by their number in the stream."""

    def __init__(self, root):
        self.root, self.junk = root, root / ".Junk"
        for folder, part in product((root, self.junk), ("cur", "new", "tmp")):
            (folder / part).mkdir(parents=True)

    def deliver(self, number, raw, folder, name):
        path = folder / name
        path.write_bytes(b"Received: by mx.example.org id %d\n%b" % (number, raw))
        os.utime(path, (time.time(), time.time()))

    def unseen(self, folder):
        """The number and the path of each message that the user has not looked at."""
        for path in sorted((folder / "new").iterdir()):
            with path.open("rb") as file:
                yield int(file.readline().split()[-1]), path

    def put(self, path, folder, flags):
        path.rename(folder / f"cur/{path.name}:2,{flags}")

    def expire_junk(self):
        for path in (self.junk / "cur").iterdir():
            if path.stat().st_mtime < time.time() - JUNK_DAYS * DAY:
                path.unlink()


def live(folder, name, who, recipe, first_day, seed):
    """The shares of spam and of ham that were junked in the last quarter."""
    chance, clock = random.Random(seed), [time.time() - 2 * DAYS * DAY]
    time.time = lambda: clock[0]
    stream = list(read_index(folder / name / "index"))
    # The seed chooses the first day's mail, from the earliest that there is of each class.
    old = [
        number
        for label in ("ham", "spam")
        for number in chance.sample(
            [n for n, each in enumerate(stream) if each.label == label][: 2 * first_day], first_day
        )
    ]
    runs = np.array_split(sorted({*range(len(stream))} - {*old}), DAYS // DAYS_A_RUN)
    user, junked = USERS.get(who), {}
    with TemporaryDirectory() as scratch, SpamFilter() as spam_filter, Mailboxes() as mailboxes:
        tree, sync = Tree(Path(scratch)), Syncer(spam_filter, mailboxes)
        for n in old:
            place = tree.junk if stream[n].label == "spam" else tree.root
            tree.deliver(n, stream[n].raw, place, f"cur/{n}:2,S")
        clock[0] += JUNK_DAYS * DAY / 2
        if recipe == "sync":
            sync.run(PlanChanges(accounts=[scratch]))
        else:
            spam_filter.partial_fit([stream[n].raw for n in old], [stream[n].label for n in old])

        for run, numbers in enumerate(runs):
            clock[0] += DAYS_A_RUN * DAY
            mail = [stream[n].raw for n in numbers]
            called = dict(zip(numbers, spam_filter.classify_many(mail), strict=True))
            if who == FULL:
                spam_filter.partial_fit(mail, [stream[n].label for n in numbers])
            if not user:
                junked |= {n: called[n].label == "spam" for n in numbers}
                continue
            for n in numbers:
                is_filtered = recipe == "bogofilter" and called[n].label == "spam"
                tree.deliver(n, stream[n].raw, tree.junk if is_filtered else tree.root, f"new/{n}")
                if recipe == "bogofilter" and called[n].label != "unsure":
                    spam_filter.learn(stream[n].raw, called[n].label, by_person=False)
            if run * DAYS_A_RUN in user.away:
                continue
            if recipe == "sync":
                sync.run(PlanChanges(), move=True)
            for n, label in look_at_mail(user, tree, stream, called, junked, chance):
                if recipe == "bogofilter":
                    spam_filter.learn(stream[n].raw, label)
    last = np.concatenate(runs[-len(runs) // 4 :])
    return [
        np.mean([junked[n] for n in last if stream[n].label == label]) for label in ("spam", "ham")
    ]


def look_at_mail(user, tree, stream, called, junked, chance):
    """Do what this user does, and note what had been junked. Yield the corrections."""
    tree.expire_junk()
    for folder in (tree.root, tree.junk):
        for n, path in list(tree.unseen(folder)):
            junked[n], label = folder == tree.junk, stream[n].label
            is_ignored = user.ignores_unsure and called[n].label == "unsure"
            if junked[n] and label == "ham" and chance.random() < user.rescues:
                tree.put(path, tree.root, "S")
                yield n, label
            elif junked[n] or label == "ham":
                tree.put(path, folder, "" if junked[n] else "S")
            elif user.deletes:
                path.unlink()
            elif chance.random() < user.moves and not is_ignored:
                tree.put(path, tree.junk, "S")
                yield n, label
            else:
                tree.put(path, folder, "S")


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--recipe", type=click.Choice(["sync", "bogofilter"]), default="sync")
@click.option("--first-day", default=100, help="Messages of each class that are there at first.")
@click.option("--seeds", default=3)
def main(folder, recipe, first_day, seeds):
    click.echo("| Spam caught, ham lost | " + " | ".join(STREAMS) + " |")
    click.echo("|---" * (1 + len(STREAMS)) + "|")
    for who in (FROZEN, FULL, *USERS):
        lives = product([folder], STREAMS, [who], [recipe], [first_day], range(seeds))
        with Pool(maxtasksperchild=1) as pool:
            shares = np.reshape(pool.starmap(live, lives, 1), (len(STREAMS), seeds, 2)).mean(axis=1)
        click.echo(f"| {who} | " + " | ".join(f"{a:.1%}, {b:.2%}" for a, b in shares) + " |")


if __name__ == "__main__":
    main()
