"""Accuracy beside bogofilter, with default settings. Prints Markdown tables.

    python bench/accuracy.py STREAMS [SECTION]...

STREAMS holds the streams that corpora/streams.py makes.
"""

import random
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from sections import FOLDER, names_of, print_sections
from sklearn.metrics import roc_auc_score

from spamnb import SpamFilter
from spamnb.evaluation.bogofilter import Bogofilter
from spamnb.evaluation.metrics import calibration_error
from spamnb.evaluation.protocols import ProtocolOptions, run_protocol
from spamnb.mail.sources.labelled import read_csv, read_index

STREAMS = ["spamassassin", "enron1", "enron3", "enron5"]
SPLITS = 8
RATES = ["Ham called spam", "Spam caught", "Spam called ham", "Unsure"]


class Bench:
    """Each public method is a section, and yields a heading and then rows."""

    def __init__(self, folder, with_peer):
        self.folder, self.with_peer = folder, with_peer
        self.stream = cache(lambda name: list(read_index(folder / name / "index")))

    def streams(self):
        """Score, then learn, from nothing"""
        yield ["Stream", "Filter", "(1-ROCA)%", "Calibration error", *RATES]
        together = {}
        for name in STREAMS:
            for run in self._compete(self.stream(name)):
                together.setdefault(run.name, []).append(run)
                calibration = f"{calibration_error(run):.4f}"
                yield [name, run.name, roca(run), calibration, *rates([run])]
        for name, runs in together.items():
            yield ["all four", name, "", "", *rates(runs)]

    def shuffled(self):
        """The same, shuffled"""
        yield ["Stream", "Filter", "(1-ROCA)%", *RATES]
        for name in STREAMS:
            for run in self._compete(shuffled(self.stream(name))):
                yield [name, run.name, roca(run), *rates([run])]

    def noise(self):
        """5% of the labels flipped: five seeds together"""
        yield ["Stream", "Filter", "(1-ROCA)%", *RATES]
        for name in STREAMS[:2]:
            trials = [
                self._compete(self.stream(name), ProtocolOptions("noise", seed=n)) for n in range(5)
            ]
            for runs in zip(*trials, strict=True):
                errors = np.mean([float(roca(run)) for run in runs])
                yield [name, runs[0].name, f"{errors:.4f}", *rates(runs)]

    def mistakes(self):
        """Only mistakes and unsure messages are learnt"""
        yield from self._protocol(STREAMS, ProtocolOptions("mistakes"))

    def imbalance(self):
        """30 to 1: learnt from 70% of the shuffled stream, thinned, and tried on the rest"""
        yield ["Stream", "Ham learnt", "Spam learnt", "Filter", *RATES]
        for name in STREAMS[:2]:
            ham, spam, rest = self._split(name)
            for training in (ham + spam[: len(ham) // 30], spam + ham[: len(spam) // 30]):
                counts = [
                    sum(each.label == label for each in training) for label in ("ham", "spam")
                ]
                for run in self._holdout(shuffled(training), rest):
                    yield [name, *counts, run.name, *rates([run])]

    def order(self):
        """The order of training: 70% of spamassassin, shuffled, and tried on the rest"""
        yield ["Order", "Messages a call", "(1-ROCA)%", *RATES]
        ham, spam, rest = self._split("spamassassin")
        orders = {"mixed": shuffled(ham + spam), "ham first": ham + spam, "spam first": spam + ham}
        for name, training in orders.items():
            for size in (1000, 1):
                with SpamFilter(starter=False) as spam_filter:
                    for start in range(0, len(training), size):
                        train(spam_filter, training[start : start + size])
                    run = score(spam_filter, rest)
                yield [name, size, roca(run), *rates([run])]

    def sms(self):
        """Short texts: the SMS Spam Collection"""
        yield ["Learner", "(1-ROCA)%", *RATES]
        messages = list(read_csv(next(self.folder.rglob("sms.tsv"))))
        for learner in ("weighted", "multinomial", "bernoulli", "complement"):
            with SpamFilter(starter=False, learner=learner) as spam_filter:
                (run,) = run_protocol({learner: spam_filter}, messages, ProtocolOptions())
            yield [learner, roca(run), *rates([run])]

    def starter(self):
        """The starter, as a user trains it"""
        yield ["Stream", "Ham learnt", "Spam learnt", "(1-ROCA)%", *RATES]
        for name in ("modern", "enron1"):
            ham, spam, rest = self._split(name)
            for hams, spams in [
                (0, 0),
                (0, 30),
                (0, 900),
                (3, 900),
                (20, 900),
                (30, 0),
                (5, 5),
                (20, 20),
                (40, 40),
            ]:
                with SpamFilter() as spam_filter:
                    train(spam_filter, ham[:hams] + spam[:spams])
                    run = score(spam_filter, rest if spams or hams else self.stream(name))
                yield [name, hams, spams, roca(run), *rates([run])]

    def pruning(self):
        """Size against accuracy: learnt from 70% of the shuffled stream, and tried on the rest"""
        yield ["Stream", "Share", "Size", "(1-ROCA)%", *RATES]
        for name in STREAMS:
            trials = defaultdict(list)
            for seed in range(SPLITS):  # one split's errors are a handful of messages
                messages = shuffled(self.stream(name), seed)
                cut = len(messages) * 7 // 10
                with SpamFilter(starter=False) as spam_filter:
                    train(spam_filter, messages[:cut])
                    whole = spam_filter.status().size
                    for divisor in (1, 2, 4, 8):
                        spam_filter.prune(whole // divisor)
                        size = spam_filter.status().size
                        trials[divisor].append((size, score(spam_filter, messages[cut:])))
            for divisor, results in trials.items():
                sizes, runs = zip(*results, strict=True)
                errors = f"{np.mean([float(roca(run)) for run in runs]):.4f}"
                yield [name, f"1/{divisor}", f"{np.mean(sizes) / 1e6:.1f} MB", errors, *rates(runs)]

    def _protocol(self, names, rules):
        yield ["Stream", "Filter", "(1-ROCA)%", *RATES]
        for name in names:
            for run in self._compete(self.stream(name), rules):
                yield [name, run.name, roca(run), *rates([run])]

    def _split(self, name):
        messages = shuffled(self.stream(name))
        cut = len(messages) * 7 // 10
        ham = [message for message in messages[:cut] if message.label == "ham"]
        spam = [message for message in messages[:cut] if message.label == "spam"]
        return ham, spam, messages[cut:]

    def _holdout(self, training, rest):
        share = len(rest) / (len(training) + len(rest))
        return self._compete(training + rest, ProtocolOptions("holdout", holdout=share))

    def _compete(self, messages, rules=None):
        with self._contestants() as contestants:
            return run_protocol(contestants, messages, rules or ProtocolOptions())

    @contextmanager
    def _contestants(self):
        with SpamFilter(starter=False) as spam_filter, TemporaryDirectory() as folder:
            peers = {"bogofilter": Bogofilter(Path(folder))} if self.with_peer else {}
            yield {"spamnb": spam_filter, **peers}


def shuffled(messages, seed=0):
    return random.Random(seed).sample(messages, len(messages))


def train(contestant, training):
    contestant.partial_fit([each.raw for each in training], [each.label for each in training])


def score(spam_filter, messages):
    return run_protocol({"spamnb": spam_filter}, messages, ProtocolOptions("holdout", holdout=1))[0]


def roca(run):
    return f"{100 * (1 - roc_auc_score(run.is_spam, run.log_odds)):.4f}"


def rates(runs):
    spam = np.concatenate([run.is_spam for run in runs])
    called = np.concatenate([run.verdicts for run in runs])
    shares = [called[~spam] == "spam", called[spam] == "spam", called[spam] == "ham"]
    return [f"{share.mean():.2%}" for share in [*shares, called == "unsure"]]


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("sections", nargs=-1, type=click.Choice(names_of(Bench)))
@click.option("--peer/--no-peer", default=True, help="Run bogofilter too.")
def main(folder, sections, peer):
    print_sections(Bench(folder, peer), sections)


if __name__ == "__main__":
    main()
