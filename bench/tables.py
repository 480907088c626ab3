"""Tables: accuracy, the commands' times, and files at and past each limit. Prints Markdown.

FOLDER holds titanic.csv, digits-train.csv, digits-test.csv and sms.tsv. Name sections to run only
those. The commands run in 1 GB of address space.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from capped import run
from sections import FOLDER, names_of, print_sections

from spamnb import BernoulliNB, MixedNB, MixtureNB
from spamnb.tables import files, scoring

SEEDS = range(5)
BANDS = {"Age": [12, 30, 50], "Family": [0, 2]}


class Bench:
    def __init__(self, folder, scratch):
        self.folder, self.file, self.model = folder, scratch / "table.csv", scratch / "model.npz"
        self.random = np.random.default_rng(0)

    def accuracy(self):
        """Accuracy"""
        yield "Job", "Mean (range) of five seeds"
        whole, five = self._titanic()
        for job, model, data in [
            ("Titanic in ten folds: the five columns, in bands", MixedNB(bins=BANDS), five),
            ("The file as it is, kinds inferred", MixedNB(), whole),
            ("The same without the fare", MixedNB({"Fare": "ignore"}), whole),
        ]:
            runs = [scoring.cross_validate(model, data, 10, seed) for seed in SEEDS]
            yield job, spread(np.mean(runs == data.labels, axis=1))
        parts = (read(self.folder / f"digits-{part}.csv", "digit") for part in ("train", "test"))
        train, test = ((np.column_stack([*part.columns.values()]), part.labels) for part in parts)
        yield "Handwritten digits: `BernoulliNB`", f"{BernoulliNB().fit(*train).score(*test):.3f}"
        mixtures = (MixtureNB(random_state=seed).fit(*train) for seed in SEEDS)
        yield "The same: `MixtureNB`", spread([model.score(*test) for model in mixtures])

    def commands(self):
        """Time and peak memory"""
        yield "File", "`train`", "`predict`", "`evaluate`"
        yield "Titanic, 891 x 12", *self._each(self.folder / "titanic.csv", "Survived")
        yield "5,574 SMS texts", *self._each(self.folder / "sms.tsv", "column 1", "--no-header")
        yield "Digits, 1,934 x 1,025", *self._each(self.folder / "digits-train.csv", "digit")
        self._write(100_000, 2, [self._decimals] * 5 + [self._categories] * 5 + [self._prose(8)])
        yield "100,000 rows of 5 numbers, 5 categories and a text", *self._each(self.file, "y")

    def limits(self):
        """At the limits"""
        yield "File", "`train`", "`predict`", "`evaluate --folds 2`"
        for name, *table in [
            ("99 MB of distinct decimals, 1,099,000 x 10", 1_099_000, 2, [self._decimals] * 9),
            ("40 million digits, 50,000 x 799", 50_000, 10, [self._digits] * 798),
            ("99 MB of text with emoji, in 20 classes", 111_000, 20, [self._prose(160, "😀")]),
            ("16,384 columns of 100 decimals", 100, 2, [self._decimals] * 16_383),
            ("20,000 rows in 1,000 classes", 20_000, 1000, [self._decimals, self._categories] * 5),
            ("2 million categories in 10 classes", 999_000, 10, [self._codes] * 2),
        ]:
            self._write(*table)
            kinds = ["--kind=c0=categorical", "--kind=c1=categorical"] * ("categories" in name)
            yield name, *self._each(self.file, "y", kinds=kinds, folds=2)

    def refusals(self):
        """Past the limits"""
        yield "File", "`train`"
        train = "table", "train", self.file, "--target=y", "--model", self.model, "--replace"
        for name, refusal, text in [
            ("101 MB", "100 MB", "x" * 99 + ",a\n"),
            ("2 million lines", "lines", "x" * 47 + ",a\n"),
            ("49 million cells", "cells", "1," * 99 + "a\n"),
        ]:
            self.file.write_text(
                "x,y\n" + text * int((101e6 if "MB" in name else 99e6) / len(text))
            )
            yield name, run(*train, refusal=refusal)
        for name, refusal, *table in [
            ("20,000 columns", "columns", 100, 2, [self._digits] * 20_000),
            ("A million classes", "must be a class", 1_000_000, 1_000_000, [self._digits]),
            ("3 million different words", "and words", 300_000, 2, [self._rare_words]),
        ]:
            self._write(*table)
            yield name, run(*train, refusal=refusal)

    def _titanic(self):
        whole = read(self.folder / "titanic.csv", "Survived")
        columns = {name: whole.columns[name] for name in ("Pclass", "Sex", "Age", "Embarked")}
        columns["Family"] = whole.columns["SibSp"] + whole.columns["Parch"]
        return whole, files.Labelled(columns, whole.labels)

    def _each(self, file, target, *options, kinds=(), folds=10):
        learning = file, "--target", target, *options, *kinds
        yield run("table", "train", *learning, "--model", self.model, "--replace")
        yield run("table", "predict", file, *options, "--model", self.model)
        yield run("table", "evaluate", *learning, "--folds", folds)

    def _write(self, rows, classes, makers):
        """A file with the target y, and a column from each maker."""
        with self.file.open("w", encoding="utf-8") as file:
            print("y", *(f"c{place}" for place in range(len(makers))), sep=",", file=file)
            for start in range(0, rows, 10_000):
                numbers = np.arange(start, min(rows, start + 10_000))
                columns = [map(str, (numbers % classes).tolist()), *(f(numbers) for f in makers)]
                file.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))

    def _decimals(self, rows):
        return [f"{value:.6f}" for value in self.random.uniform(0, 40, len(rows)).tolist()]

    def _digits(self, rows):
        return self.random.integers(48, 58, len(rows), np.uint8).tobytes().decode()

    def _categories(self, rows):
        return self.random.choice(["north", "south", "east", "west", ""], len(rows)).tolist()

    def _codes(self, rows):
        return [f"code{row}" for row in rows.tolist()]

    def _rare_words(self, rows):
        return [" ".join(f"{letter}{row}" for letter in "abcdefghij") for row in rows.tolist()]

    def _prose(self, length, end=""):
        """Texts whose words follow Zipf's law."""
        words = np.array([f"w{rank:03x}" for rank in range(500_000)], object)

        def texts(rows):
            ranks = (len(words) ** self.random.random((len(rows), length))).astype(int)
            return [" ".join(text) + end for text in words[ranks].tolist()]

        return texts


def read(path, target):
    table = files.read_table(path)
    columns = files.select(table, [name for name in table.names if name != target], None)
    return files.Labelled(dict(columns), files.read_labels(table, target, None))


def spread(scores):
    return f"{np.mean(scores):.3f} ({min(scores):.3f} to {max(scores):.3f})"


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("sections", nargs=-1, type=click.Choice(names_of(Bench)))
def main(folder, sections):
    with TemporaryDirectory() as scratch:
        print_sections(Bench(folder, Path(scratch)), sections)


if __name__ == "__main__":
    main()
