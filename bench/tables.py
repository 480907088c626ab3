"""Accuracy on the Titanic passengers and on handwritten digits, as a Markdown table.

Usage: python bench/tables.py DATA_FOLDER, where the folder holds `tables/titanic.csv`,
`tables/digits-train.csv` and `tables/digits-test.csv`.
"""

import sys
import time
from pathlib import Path

import numpy as np

from spamnb import BernoulliNB, MixedNB, MixtureNB
from spamnb.tables import files, scoring

SEEDS = range(5)


def report(job, measure, goal, seeds=SEEDS):
    start = time.perf_counter()
    scores = [measure(seed) for seed in seeds]
    seconds = (time.perf_counter() - start) / len(scores)
    spread = f" ({min(scores):.3f} to {max(scores):.3f})" if len(scores) > 1 else ""
    print(f"| {job} | {np.mean(scores):.3f}{spread} | {goal} | {seconds:.2f} |", flush=True)


def read(path, target):
    return files.labelled(files.read_table(path), target, decimal=None)


def ten_folds(model, data):
    return lambda seed: (scoring.cross_validate(model, data, 10, seed) == data.labels).mean()


def titanic(folder):
    """Report the accuracy, and return the model of five columns trained on everyone."""
    whole = read(folder / "titanic.csv", "Survived")
    columns = {name: whole.columns[name] for name in ("Pclass", "Sex", "Age", "Embarked")}
    columns["Family"] = whole.columns["SibSp"] + whole.columns["Parch"]
    chosen = files.Labelled(columns, whole.labels, 0)
    model = MixedNB(bins={"Age": [12, 30, 50], "Family": [0, 2]})
    report("Titanic: class, sex, age band, family size, port", ten_folds(model, chosen), 0.78)
    report("Titanic: the file as it is, kinds inferred", ten_folds(MixedNB(), whole), "")
    no_fare = MixedNB({"Fare": "ignore"})
    report("Titanic: the same without the fare", ten_folds(no_fare, whole), "")
    return model.fit(chosen.columns, chosen.labels)


def digits(folder):
    parts = (read(folder / f"digits-{part}.csv", "digit") for part in ("train", "test"))
    train, test = ((np.column_stack(list(part.columns.values())), part.labels) for part in parts)
    report("Digits: `BernoulliNB`", lambda _: BernoulliNB().fit(*train).score(*test), 0.93, [0])
    report(
        "Digits: `MixtureNB`",
        lambda seed: MixtureNB(random_state=seed).fit(*train).score(*test),
        0.96,
    )


def show_tables(model):
    print("\n| Titanic | Died | Survived |\n|---|---|---|")
    print("| Prior | {:.3f} | {:.3f} |".format(*model.priors_.values()))
    for column in model.kinds_:
        died, survived = model.conditionals(column).values()
        for value in sorted(died) if model.kinds_[column] == "categorical" else died:
            name = f"{value:g}" if isinstance(value, float) else value
            print(f"| {column} {name} | {died[value]:.3f} | {survived[value]:.3f} |")
    passenger = {"Pclass": 3, "Sex": "female", "Age": 26, "Family": 0, "Embarked": "s"}
    print("| Given {} | {:.3f} | {:.3f} |".format(passenger, *model.predict_proba([passenger])[0]))


def main(folder):
    print("| Job | Accuracy: mean (range) of five seeds | Goal | Seconds |\n|---|---|---|---|")
    model = titanic(folder)
    digits(folder)
    show_tables(model)


if __name__ == "__main__":
    main(Path(sys.argv[1], "tables")) if len(sys.argv) == 2 else sys.exit(__doc__)
