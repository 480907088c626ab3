"""What unsorted mail is worth: held-out mail before and after `learn_unlabelled`, in Markdown.

    python bench/unlabelled.py STREAMS [SECTION]...

STREAMS holds the streams that corpora/streams.py makes. Each draw holds out a random quarter of a
stream, labels a few of the rest, and gives the others with no labels.
"""

import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import click
import numpy as np

from spamnb import SpamFilter
from spamnb.mail.sources.labelled import read_index

ENRON = ("enron1", "enron3", "enron5")
ALL = (*ENRON, "spamassassin")
RATES = ["Error at 0.5", "Ham called spam", "Spam caught", "Spam called ham", "Unsure"]


@dataclass(frozen=True)
class Trial:
    title: str
    streams: tuple[str, ...]
    draws: int
    labels: int = 10  # of each class
    starter: bool = False
    spam_to_ham: float | None = None  # in the unlabelled mail, if it is thinned


SECTIONS = {
    "few": Trial("10 labels a class, no starter", ALL, 10),
    # The starter is built from spamassassin, so that stream would say nothing here.
    "starter": Trial("10 labels a class, with the starter", ENRON, 5, starter=True),
    "many": Trial("150 labels a class", ALL, 3, labels=150),
    "inbox": Trial("10 labels a class, and an inbox with 2% spam", ALL, 10, spam_to_ham=0.02),
    "many-inbox": Trial("150 labels a class, and that inbox", ALL, 2, labels=150, spam_to_ham=0.02),
}


@cache
def stream(folder):
    return list(read_index(folder / "index"))


def draw(trial, folder, seed):
    """The rates before and after, and whether any label was inferred."""
    messages = random.Random(seed).sample(stream(folder), len(stream(folder)))
    held_out, rest = messages[: len(messages) // 4], messages[len(messages) // 4 :]
    ham, spam = ([each for each in rest if each.label == label] for label in ("ham", "spam"))
    labelled = ham[: trial.labels] + spam[: trial.labels]
    if trial.spam_to_ham is not None:
        spam = spam[: trial.labels + int(trial.spam_to_ham * len(ham))]
    with SpamFilter(starter=trial.starter) as spam_filter:
        spam_filter.partial_fit([each.raw for each in labelled], [each.label for each in labelled])
        before = rates(spam_filter, held_out)
        unsorted = ham[trial.labels :] + spam[trial.labels :]
        inferred = spam_filter.learn_unlabelled(each.raw for each in unsorted)
        return before, rates(spam_filter, held_out), inferred.spam + inferred.ham > 0


def rates(spam_filter, messages):
    verdicts = spam_filter.classify_many(each.raw for each in messages)
    spam = np.array([each.label == "spam" for each in messages])
    called = np.array([verdict.label for verdict in verdicts])
    wrong = np.array([verdict.probability > 0.5 for verdict in verdicts]) != spam
    shares = wrong, called[~spam] == "spam", called[spam] == "spam", called[spam] == "ham"
    return [share.mean() for share in (*shares, called == "unsure")]


def row(name, draws):
    before, after, used = zip(*draws, strict=True)
    changes = zip(np.mean(before, axis=0), np.mean(after, axis=0), strict=True)
    return [name, f"{sum(used)} of {len(used)}", *(f"{a:.1%} → {b:.1%}" for a, b in changes)]


def table(trial, folder, pool):
    yield ["Stream", "Draws with labels inferred", *RATES]
    yield ["---"] * (2 + len(RATES))
    enron = []
    for name in trial.streams:
        draws = list(pool.map(partial(draw, trial, folder / name), range(trial.draws)))
        yield row(name, draws)
        enron += draws if name in ENRON else []
        if name == ENRON[-1]:
            yield row("the three", enron)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(folder, sections):
    with ProcessPoolExecutor(2) as pool:
        for trial in (SECTIONS[name] for name in sections or SECTIONS):
            click.echo(f"\n### {trial.title}\n")
            for cells in table(trial, folder, pool):
                click.echo("| " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
