"""Two years on a mail server that follows docs/site.md. Prints Markdown tables.

    python bench/sites.py STREAMS [SECTION]...

The daemon's own code answers each request, without the socket, and the real `sync` is the nightly
job. Users start with an empty mailbox, and make their moves before the job has seen the mail.
"""

import random
import time
from contextlib import closing
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from sections import FOLDER, print_sections
from serving import tell
from years import DAY, DAYS, DAYS_A_RUN, STREAMS, Tree, User, look_at_mail

from spamnb import SpamFilter
from spamnb.mail.sources.labelled import read_index
from spamnb.mail.verdict_headers import add_headers
from spamnb.server import service
from spamnb.server.models import Models
from spamnb.server.protocol import RequestReader
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.syncer import PlanChanges, Syncer

SITE_MESSAGES = 500  # of each class
COLLEAGUES = {"enron1": "enron3", "enron3": "enron5", "enron5": "enron1"}
FULL = "Trained on every message"
USERS = {  # each with whether the nightly job runs
    "Does nothing": (User(moves=0, rescues=0), True),
    "Only moves spam, without the nightly job": (User(rescues=0), False),
    "Only moves spam": (User(rescues=0), True),
    "Moves spam and rescues ham": (User(), True),
    FULL: (User(moves=0, rescues=0), False),
}


def of_class(stream, label):
    return [each.raw for each in stream if each.label == label]


def train_site(models, stream):
    for label in ("ham", "spam"):
        mail = of_class(stream, label)[:SITE_MESSAGES]
        models.open(None).partial_fit(mail, [label] * len(mail))


def move(models, user, message, label):
    answer = service.train(models, user, RequestReader(10**9).feed(tell(message, label)))
    assert b"EX_OK" in answer.reply, answer.outcome


def live(folder, name, who, site):
    """The shares of spam and of ham that were junked in the last quarter."""
    clock = [time.time() - 2 * DAYS * DAY]
    time.time = lambda: clock[0]
    stream, (user, has_job) = list(read_index(folder / name / "index")), USERS[who]
    runs, junked = np.array_split(range(len(stream)), DAYS // DAYS_A_RUN), {}
    with (
        TemporaryDirectory() as scratch,
        closing(Models(f"{scratch}/site", starter=True, budget=0)) as models,
        Mailboxes() as mailboxes,
    ):
        tree, model = Tree(Path(scratch, "Maildir")), Path(scratch, "users/ann")
        if site:
            train_site(models, list(read_index(folder / site / "index")))
        for numbers in runs:
            clock[0] += DAYS_A_RUN * DAY
            mail = [stream[n].raw for n in numbers]
            marks = dict(zip(numbers, models.marks(model, mail), strict=True))
            for n, mark in marks.items():
                marked = add_headers(stream[n].raw, mark.fields())
                tree.deliver(n, marked, tree.junk if mark.is_spam else tree.root, f"new/{n}")
            for n, label in look_at_mail(user, tree, stream, marks, junked, random):
                move(models, model, stream[n].raw, label)
            if who == FULL:
                models.open(model).partial_fit(mail, [stream[n].label for n in numbers])
            if has_job:
                with SpamFilter(model, site=models.open(None)) as own:
                    Syncer(own, mailboxes).run(PlanChanges(accounts=[str(tree.root)]))
    last = np.concatenate(runs[-len(runs) // 4 :])
    return [
        np.mean([junked[n] for n in last if stream[n].label == label]) for label in ("spam", "ham")
    ]


class Sites:
    def __init__(self, folder, streams):
        self.folder, self.streams = folder, streams

    def _lives(self, sites):
        """`sites` has, for each user's stream, the one that the site's model learns."""
        yield "Spam caught, ham lost", *sites
        for who in USERS:
            lives = [(self.folder, name, who, site) for name, site in sites.items()]
            with Pool(maxtasksperchild=1) as pool:
                shares = pool.starmap(live, lives, 1)
            yield who, *(f"{caught:.1%}, {lost:.2%}" for caught, lost in shares)

    def untrained(self):
        """The site's model is empty"""
        return self._lives(dict.fromkeys(self.streams))

    def colleague(self):
        """The site's model has learnt a colleague's mail"""
        return self._lives({name: COLLEAGUES[name] for name in self.streams if name in COLLEAGUES})

    def foreign(self):
        """The site's model has learnt a public corpus of another kind"""
        return self._lives(dict.fromkeys(self.streams, "spamassassin"))

    def vandal(self):
        """One user gives 200 messages of each class the wrong label"""
        yield "Stream", "Verdicts", "Changed for that user", "For another", "For the site"
        for name in self.streams:
            stream = list(read_index(self.folder / name / "index"))
            with (
                TemporaryDirectory() as scratch,
                closing(Models(f"{scratch}/site", starter=True, budget=0)) as models,
            ):
                train_site(models, stream)
                vandal, other = Path(scratch, "users/eve"), Path(scratch, "users/ann")
                move(models, other, of_class(stream, "spam")[0], "spam")
                mail = [*of_class(stream, "ham")[-300:], *of_class(stream, "spam")[-300:]]
                before = [models.marks(whose, mail) for whose in (vandal, other, None)]
                for ham, spam in zip(mail[:200], mail[-200:], strict=True):
                    move(models, vandal, ham, "spam")
                    move(models, vandal, spam, "ham")
                after = [models.marks(whose, mail) for whose in (vandal, other, None)]
            changed = (
                sum(a.probability != b.probability for a, b in zip(*pair, strict=True))
                for pair in zip(before, after, strict=True)
            )
            yield name, len(mail), *changed


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("sections", nargs=-1)
@click.option("--stream", "streams", multiple=True, default=STREAMS)
def main(folder, sections, streams):
    print_sections(Sites(folder, streams), sections)


if __name__ == "__main__":
    main()
