"""The estimators' speed beside scikit-learn and river, as a Markdown table.

Usage: python bench/library.py DATA_FOLDER, where the folder holds the `20news` stream.
Rivals take turns, and each figure is the best of its rounds.
"""

import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from river import naive_bayes as river
from scipy.sparse import csr_matrix, vstack
from sklearn import naive_bayes as sklearn
from sklearn.feature_extraction.text import CountVectorizer

import spamnb

FEATURES, ENTRIES = 2**20, 220
PROGRAM = """
train, test = (list(Path(sys.argv[1], "data", part).glob("*/*")) for part in ("train", "test"))
vectorizer = Vectorizer()
vectors = vectorizer.fit_transform(path.read_text("latin-1") for path in train)
model = MultinomialNB().fit(vectors, [path.parent.name for path in train])
model.predict(vectorizer.transform(path.read_text("latin-1") for path in test))
"""


def clocks():
    """Seconds on the wall, and of CPU for this process and its children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = time.process_time() + children.ru_utime + children.ru_stime
    return np.array([time.perf_counter(), cpu])


def race(*jobs, rounds):
    """Each job's best time by each of the two clocks."""
    times = np.empty((rounds, len(jobs), 2))
    for turn, job in np.ndindex(rounds, len(jobs)):
        start = clocks()
        jobs[job]()
        times[turn, job] = clocks() - start
    return times.min(axis=0)


def report(job, peer, ours, theirs, wanted):
    wall, cpu = theirs / ours
    print(
        f"| {job} | {peer} | {ours[0] * 1e3:,.2f} | {theirs[0] * 1e3:,.2f} "
        f"| {wall:,.1f}x | {cpu:,.1f}x | {wanted}x |",
        flush=True,
    )


def wordlike_rows(count, random):
    """Rows of distinct columns, drawn with the frequencies of Zipf's law."""
    place = random.permutation(FEATURES)
    for _ in range(count):
        ranks = dict.fromkeys((FEATURES ** random.random(2 * ENTRIES)).astype(int).tolist())
        columns = np.sort(place[list(ranks)[:ENTRIES]])
        yield csr_matrix((np.ones(ENTRIES), columns, [0, ENTRIES]), (1, FEATURES))


def one_row(name, random):
    """Predict and then learn single rows, after 1,000 have been learnt."""
    rows, labels = list(wordlike_rows(2000, random)), random.integers(2, size=2000)
    words = [dict.fromkeys(row.indices.tolist(), 1) for row in rows]
    ours, theirs = (
        getattr(library, name)().fit(vstack(rows[:1000]), labels[:1000])
        for library in (spamnb, sklearn)
    )
    stream = getattr(river, name)()
    for row in range(1000):
        stream.learn_one(words[row], int(labels[row]))

    def step(model, row):
        model.predict_proba(rows[row])
        model.partial_fit(rows[row], labels[row : row + 1])

    def river_step(row):
        stream.predict_proba_one(words[row])
        stream.learn_one(words[row], int(labels[row]))

    def steps(take_step, count):
        unseen = iter(range(1000, 2000))
        return lambda: [take_step(next(unseen)) for _ in range(count)]

    counts = 100, 3, 3 if name == "BernoulliNB" else 100
    jobs = map(steps, (partial(step, ours), partial(step, theirs), river_step), counts)
    times = race(*jobs, rounds=10) / np.array(counts)[:, None]
    job = f"{name}: predict, then learn, one row of {ENTRIES} among 2^20 features"
    report(job, "scikit-learn", times[0], times[1], 100)
    report(job, "river", times[0], times[2], 3)


def read_news(folder, part):
    entries = [line.split() for line in (folder / "index").read_text().splitlines()]
    chosen = [(label, path) for label, path in entries if path.startswith(f"data/{part}/")]
    texts = [(folder / path).read_text("latin-1") for _, path in chosen]
    return texts, np.array([label for label, _ in chosen])


def raw_text(train, test):
    accuracy = {}

    def classify(vectorizer, library):
        model = library.MultinomialNB().fit(vectorizer.fit_transform(train[0]), train[1])
        accuracy[library] = (model.predict(vectorizer.transform(test[0])) == test[1]).mean()

    jobs = (
        partial(classify, spamnb.Vectorizer(), spamnb),
        partial(classify, CountVectorizer(), sklearn),
    )
    times = race(*jobs, rounds=3)
    job = f"`20news`, raw text to predictions (accuracy {accuracy[spamnb]:.3f})"
    report(job, f"scikit-learn ({accuracy[sklearn]:.3f})", *times, 2)


def raw_text_from_cold(folder):
    """The same as a program of its own: start-up and the reading of the files are counted."""

    def program(imports):
        code = f"{imports}\nimport sys\nfrom pathlib import Path\n{PROGRAM}"
        return partial(subprocess.run, [sys.executable, "-c", code, folder], check=True)

    ours = program("from spamnb import MultinomialNB, Vectorizer")
    theirs = program(
        "from sklearn.feature_extraction.text import CountVectorizer as Vectorizer\n"
        "from sklearn.naive_bayes import MultinomialNB"
    )
    report("The same, as a whole program", "scikit-learn", *race(ours, theirs, rounds=3), 2)


def whole_matrix(name, what, X, y, test):
    ours, theirs = getattr(spamnb, name)(), getattr(sklearn, name)()
    fit = race(partial(ours.fit, X, y), partial(theirs.fit, X, y), rounds=5)
    report(f"{name}.fit, {what}", "scikit-learn", *fit, 1)
    predict = race(partial(ours.predict_proba, test), partial(theirs.predict_proba, test), rounds=5)
    report(f"{name}.predict_proba, {what}", "scikit-learn", *predict, 1)
    # spamnb takes its logarithms in the first prediction after a fit, and scikit-learn in the fit.
    both = (lambda m=model: m.fit(X, y).predict_proba(test) for model in (ours, theirs))
    report(f"{name}, both in turn, {what}", "scikit-learn", *race(*both, rounds=3), 1)


def main(folder):
    random = np.random.default_rng(0)
    print(
        "| Job | Beside | spamnb, ms | Peer, ms | Ratio | By CPU time | Goal |\n" + "|---" * 7 + "|"
    )
    for name in "MultinomialNB", "BernoulliNB":
        one_row(name, random)
    train, test = read_news(folder / "20news", "train"), read_news(folder / "20news", "test")
    raw_text(train, test)
    raw_text_from_cold(folder / "20news")
    vectorizer = CountVectorizer()
    news = vectorizer.fit_transform(train[0]), train[1], vectorizer.transform(test[0])
    y = random.integers(5, size=50_000)
    counts = random.poisson(1.0, (len(y), 100)).astype(float)
    for name in "MultinomialNB", "BernoulliNB", "ComplementNB":
        whole_matrix(name, "`20news`", *news)
        whole_matrix(name, "dense 50,000 x 100", counts, y, counts)
    codes, measurements = random.integers(8, size=counts.shape), random.normal(size=counts.shape)
    whole_matrix("CategoricalNB", "50,000 x 100", codes, y, codes)
    whole_matrix("GaussianNB", "50,000 x 100", measurements, y, measurements)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
