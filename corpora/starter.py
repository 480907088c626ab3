"""Build the starter model.

    python corpora/starter.py STREAMS

It learns from the mail in written/, and from five streams in STREAMS; see README.md.
"""

import random
import re
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.sparse import csr_matrix, diags
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from spamnb.filter import starter
from spamnb.filter.reading import read
from spamnb.mail.sources import read_source
from spamnb.mail.sources.labelled import read_index
from spamnb.text.hashing import Document, hash_features

# What one message of each source counts for. Large, narrow and old sources count for little.
STREAMS = {
    "spamassassin": 0.1,
    "spam-recent": 0.5,
    "fundraising": 0.6,
    "templates": 1,
    "bounces": 0.3,
}
WRITTEN = 2.0
COMMERCIAL = 1.0  # the SpamAssassin corpus's ham in HTML: newsletters and offers

# Common features are held back, which left half as many errors on other senders' mail.
RARITY_POWER = 0.35
INVERSE_PENALTY = 200
SLOPE = 3.0  # from the regression's own log-odds, which are too timid on other mail

TOPIC_FEATURES, TOPIC_DIMENSIONS, TOPIC_BITS = 20_000, 48, 128

# Placeholders and redactions would give away which source a message is from.
_PLACEHOLDER = re.compile(
    rb"(?i)redacted|\{\{.*?\}\}|(?:user@)?(?:www\.)?example\.(?:org|com)|\xef\xbf\xbd"
)
_TOP_LEVEL_DOMAINS = [b".com"] * 6 + [b".net", b".org", b".de", b".com.br", b".co.uk", b".io"]


class Example(NamedTuple):
    document: Document
    spam: bool
    weight: float
    source: str


def gather(folder):
    chance = random.Random(0)

    def realistic(text):
        text = _PLACEHOLDER.sub(b"", text.replace(b"[.]", b".").replace(b"hxxp", b"http"))
        return re.sub(rb"\.example\b", lambda _: chance.choice(_TOP_LEVEL_DOMAINS), text)

    def example(raw, label, weight, source):
        [excerpt] = read([raw]).excerpts
        if (source, label) == ("spamassassin", "ham") and b"\ntags " in excerpt.structure:
            weight, source = COMMERCIAL, "commercial"
        document = Document(realistic(excerpt.subject), realistic(excerpt.text), b"")
        return Example(document, label == "spam", weight, source)

    for name, weight in STREAMS.items():
        for message in read_index(folder / name / "index"):
            yield example(message.raw, message.label, weight, name)
    for path in sorted(Path(__file__).with_name("written").glob("*.mbox")):
        label, _, kind = path.stem.partition("-")
        for found in read_source(str(path)):  # the two files of no one kind hold short messages
            yield example(found.raw, label, WRITTEN if kind else WRITTEN / 2, "written")


def presence(examples):
    """(examples, slots): 1 where the text has the feature."""
    rows = hash_features([example.document for example in examples])
    parts = np.ones(len(rows.columns)), rows.columns % starter.SLOTS, rows.starts
    return csr_matrix(parts, shape=(len(rows), starter.SLOTS))


def fit_weights(X, spam, weights):
    """Logistic regression, on the features that two messages or more have."""
    kept = np.flatnonzero(np.ones(X.shape[0]) @ X >= 2)
    rarity = (1 + weights @ X[:, kept]) ** -RARITY_POWER
    scaled = diags(starter.scale(np.diff(X.indptr))) @ X[:, kept] @ diags(rarity)
    regression = LogisticRegression(
        C=INVERSE_PENALTY, solver="liblinear", dual=True, fit_intercept=False, random_state=0
    ).set_params(max_iter=2000)
    fitted = np.zeros(starter.SLOTS)
    fitted[kept] = SLOPE * rarity * regression.fit(scaled, spam, weights).coef_[0]
    return fitted


def fit_topics(X):
    """The commonest slots, and the direction of each in a latent semantic space."""
    counts = np.ones(X.shape[0]) @ X
    common = np.argsort(-counts, kind="stable")[:TOPIC_FEATURES]
    idf = np.log(X.shape[0] / counts[common])
    _, _, axes = randomized_svd(
        normalize(X[:, common] @ diags(idf)), TOPIC_DIMENSIONS + 1, random_state=0
    )
    chance = np.random.default_rng(0)
    shape = TOPIC_DIMENSIONS, TOPIC_DIMENSIONS
    turns = np.hstack([np.linalg.qr(chance.normal(size=shape))[0] for _ in range(3)])
    # The first axis is what all mail shares.
    directions = (axes[1:].T * idf[:, None]) @ turns[:, :TOPIC_BITS]
    return common, np.round(directions * 127 / abs(directions).max()).astype(np.int8)


def build(examples):
    X = presence(examples)
    _, spam, weights, sources = zip(*examples, strict=True)
    spam, weights, sources = np.array(spam), np.array(weights), np.array(sources)
    everyday = weights * ~spam * (sources != "spamassassin")
    # One in eight of the large, narrow sources, or the topics would all be theirs.
    varied = np.isin(sources, ["written", "templates", "commercial"])
    varied |= (sources != "spamassassin") & (np.arange(len(sources)) % 8 == 0)
    common, directions = fit_topics(X[varied])

    table = np.zeros((starter.SLOTS, 3))
    table[:, starter.WEIGHT] = fit_weights(X, spam, weights) / starter.WEIGHT_UNIT
    table[:, starter.FREQUENCY] = everyday @ X / everyday.sum() / starter.FREQUENCY_UNIT
    table[common, starter.TOPIC_ROW] = 1 + np.arange(len(common))
    topics = np.vstack([np.zeros(TOPIC_BITS, np.int8), directions])
    return starter.Starter(table.round().clip(-32767, 32767).astype("<i2"), topics)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder):
    built = build(list(gather(folder)))
    np.save(starter.TABLE_PATH, built.table)
    np.save(starter.TOPICS_PATH, built.topics)


if __name__ == "__main__":
    main()
