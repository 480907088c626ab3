"""`TextClassifier` beside Vowpal Wabbit, river and scikit-learn's LinearSVC, in Markdown.

    python bench/text_peers.py DATA [SECTION]...

DATA holds 20news/index with its posts, texts/{banking77,r8}-{train,test}.tsv, texts/youtube.tsv
and tables/sms.tsv. Accuracy is the mean over shuffles. Times are of one process, from raw text.
"""

import random
import re
import subprocess
import sys
import time
from functools import cache
from itertools import chain
from statistics import mean

import click
import numpy as np
from sections import FOLDER, names_of, print_sections

from spamnb import TextClassifier

HELD_OUT = ("20news", "banking77", "r8")
LATE_COUNTS = (5, 20, 50)


@cache
def load(folder, name):
    """(text, label) pairs to train on, and those to test on."""
    if name == "20news":
        index = [line.split() for line in (folder / name / "index").read_text().splitlines()]
        return [
            [((folder / name / p).read_text("latin-1"), label) for label, p in index if part in p]
            for part in ("train", "test")
        ]
    if name in HELD_OUT:
        return [read_tsv(folder / "texts" / f"{name}-{part}.tsv") for part in ("train", "test")]
    return read_tsv(folder / ("tables" if name == "sms" else "texts") / f"{name}.tsv"), []


def read_tsv(path):
    with path.open() as lines:
        return [tuple(line.rstrip("\n").split("\t", 1)[::-1]) for line in lines]


def shuffled(pairs, seed):
    return random.Random(seed).sample(pairs, len(pairs))


class Ours:
    name = "spamnb"

    def __init__(self, labels):
        self.model = TextClassifier()
        self.learn = self.model.learn

    def fit(self, pairs):
        self.model.partial_fit(*zip(*pairs, strict=True))

    def predict(self, text):
        return self.model.classify(text)

    def predict_many(self, texts):
        return self.model.classify_many(texts)

    def probabilities(self, prediction):
        return prediction.probabilities


class Online:
    def fit(self, pairs):
        for text, label in pairs:
            self.learn(text, label)

    def predict_many(self, texts):
        return [*map(self.predict, texts)]


class Wabbit(Online):
    name = "Vowpal Wabbit"

    def __init__(self, labels):
        from vowpalwabbit import Workspace

        self.labels = sorted(labels)
        self.numbers = {label: number for number, label in enumerate(self.labels, 1)}
        options = f"--oaa {len(labels)} --probabilities --loss_function logistic -b 24 --quiet"
        self.model = Workspace(options)

    def line(self, text):
        return "| " + " ".join(re.findall(r"\w+", text.lower()))

    def learn(self, text, label):
        self.model.learn(f"{self.numbers[label]} {self.line(text)}")

    def predict(self, text):
        return self.model.predict(self.line(text))

    def probabilities(self, prediction):
        return dict(zip(self.labels, prediction, strict=True))


class River(Online):
    name = "river"

    def __init__(self, labels):
        from river import feature_extraction, naive_bayes

        self.model = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
        self.learn, self.predict = self.model.learn_one, self.model.predict_proba_one

    def probabilities(self, prediction):
        return prediction


class LinearSvc:
    name = "LinearSVC"

    def __init__(self, labels):
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        self.model = make_pipeline(vectorizer, LinearSVC())
        self.predict_many = self.model.predict

    def fit(self, pairs):
        self.model.fit(*zip(*pairs, strict=True))

    def probabilities(self, prediction):
        return {prediction: 1}


def new(kind, pairs):
    return kind({label for _, label in pairs})


def scores(model, predictions, pairs):
    """Accuracy, log loss, and the expected calibration error over 15 bins."""
    rows = [*map(model.probabilities, predictions)]
    labels = [label for _, label in pairs]
    both = [*zip(rows, labels, strict=True)]
    right = np.array([max(row, key=row.get, default=None) == label for row, label in both])
    top = np.array([max(row.values(), default=0) for row in rows])
    loss = -np.log([max(row.get(label, 0), 1e-6) for row, label in both]).mean()
    gaps = np.bincount(np.minimum(15 * top, 14).astype(int), top - right)
    return right.mean(), loss, abs(gaps).sum() / len(rows)


def held_out(kind, train, test):
    model = new(kind, train)
    model.fit(train)
    return scores(model, model.predict_many([text for text, _ in test]), test)


def progressive(model, pairs):
    predictions = []
    for text, label in pairs:
        predictions.append(model.predict(text))
        model.learn(text, label)
    return predictions


def timed(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


class Bench:
    def __init__(self, folder, seeds):
        self._folder, self._seeds = folder, range(seeds)

    def _mean(self, function, pairs):
        return np.mean([function(shuffled(pairs, seed)) for seed in self._seeds], axis=0)

    def accuracy(self):
        """Held-out accuracy, and calibration error"""
        yield ["", *HELD_OUT]
        for kind in Ours, Wabbit, LinearSvc:
            yield [kind.name, *(self._held_out(kind, name) for name in HELD_OUT)]

    def _held_out(self, kind, name):
        train, test = load(self._folder, name)
        if kind is LinearSvc:  # it has no order of training, and gives no probabilities
            return f"{held_out(kind, train, test)[0]:.1%}"
        accuracy, _, error = self._mean(lambda pairs: held_out(kind, pairs, test), train)
        return f"{accuracy:.1%}, {error:.3f}"

    def online(self):
        """Predict, then learn"""
        yield ["", "20news: accuracy, log loss", "youtube: errors", "sms: errors"]
        for kind in Ours, Wabbit, River:

            def play(pairs, kind=kind):
                model = new(kind, pairs)
                return scores(model, progressive(model, pairs), pairs)

            row = [kind.name, ""]
            if kind is not River:  # which would take hours
                accuracy, loss, _ = self._mean(play, [*chain(*load(self._folder, "20news"))])
                row[1] = f"{accuracy:.3f}, {loss:.3f}"
            for pairs, _ in (load(self._folder, name) for name in ("youtube", "sms")):
                row.append(f"{(1 - self._mean(play, pairs)[0]) * len(pairs):.0f}")
            yield row

    def late(self):
        """Five groups of 20news that come last: accuracy on them, after this many posts of each"""
        yield ["", *LATE_COUNTS]
        train, test = load(self._folder, "20news")
        for kind in Ours, Wabbit:
            runs = []
            for seed in self._seeds:
                late = shuffled(sorted({label for _, label in train}), seed)[:5]
                pairs, model = shuffled(train, seed), new(kind, train)
                model.fit([pair for pair in pairs if pair[1] not in late])
                by_class = [[pair for pair in pairs if pair[1] == label] for label in late]
                tested = [pair for pair in test if pair[1] in late]
                runs.append([])
                for count, turn in enumerate(zip(*by_class, strict=False), 1):
                    if count <= LATE_COUNTS[-1]:
                        progressive(model, turn)
                    if count in LATE_COUNTS:
                        predictions = model.predict_many([text for text, _ in tested])
                        runs[-1].append(scores(model, predictions, tested)[0])
            yield [kind.name, *(f"{mean(each):.2f}" for each in zip(*runs, strict=True))]

    def speed(self):
        """Seconds of processor time on 20news"""
        yield ["", "spamnb", "Peer", "Ratio"]
        train, test = (shuffled(part, 0) for part in load(self._folder, "20news"))
        texts, times = [text for text, _ in test], {}
        for kind in Ours, Wabbit, LinearSvc:
            model = new(kind, train)
            times[kind] = [timed(model.fit, train), timed(model.predict_many, texts)]
            if kind is not LinearSvc:
                times[kind].append(timed(progressive, new(kind, train), train + test))
        for name, ours, theirs in [
            ("Learn and predict; LinearSVC", sum(times[Ours][:2]), sum(times[LinearSvc])),
            ("Classify in batches; Vowpal Wabbit", times[Ours][1], times[Wabbit][1]),
            ("Predict and learn one at a time; Vowpal Wabbit", times[Ours][2], times[Wabbit][2]),
        ]:
            yield [name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x"]

    def memory(self):
        """Peak memory of a process that holds the texts, learns and predicts"""
        yield ["", "MB"]
        for name in "banking77", "20news":
            script = (
                f"import pathlib, sys; sys.path.insert(0, {sys.path[0]!r});"
                "from text_peers import *;"
                f"held_out(Ours, *load(pathlib.Path({str(self._folder)!r}), {name!r}));"
                "print(re.search(r'VmHWM:\\s+(\\d+)', open('/proc/self/status').read())[1])"
            )
            yield [name, int(subprocess.check_output([sys.executable, "-c", script])) // 1000]


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("sections", nargs=-1, type=click.Choice(names_of(Bench)))
@click.option("--seeds", default=3, help="How many shuffles to take the mean of.")
def main(folder, sections, seeds):
    print_sections(Bench(folder, seeds), sections)


if __name__ == "__main__":
    main()
