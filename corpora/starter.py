"""Build the starter model, and cross-validate it on commercial ham.

    python corpora/starter.py STREAMS/spamassassin

It learns from the SpamAssassin stream that streams.py makes, and from the mail in written/.
"""

import re
from pathlib import Path

import click
import numpy as np

from spamnb.bayes import weighted
from spamnb.bayes.counts import CountTable
from spamnb.bayes.logspace import logistic
from spamnb.filter import starter
from spamnb.filter.reading import in_slots, read, split, stack
from spamnb.mail.labelled import read_index
from spamnb.mail.sources import read_source
from spamnb.store.settings import Settings

PASSES = 4
FOLDS = 5
# Receipts and newsletters are the ham most easily lost, and the corpus has few. They, and today's
# spam, must be got right by this much more of a margin.
EXTRA_MARGIN = 4.0
# Small weights, scored more steeply, leave rare words little say: those carry over worst.
RATE, STEEPNESS = 0.0625, 2.0


def gather(stream):
    """Each message's features, its label and its group."""
    groups = {path: group for group, path in map(str.split, (stream / "groups").open())}
    mail = [
        (message.raw, message.label, groups[str(Path(message.origin).relative_to(stream))])
        for message in read_index(stream / "index")
    ]
    for label in ("ham", "spam"):
        for found in read_source(str(Path(__file__).with_name("written") / f"{label}.mbox")):
            # Their links are all placeholders.
            mail.append((re.sub(rb"https://example\.org\S*", b"", found.raw), label, "written"))
    messages, labels, groups = zip(*mail, strict=True)
    features = split(starter.text_only(read(messages).features))
    return features, np.array(labels) == "spam", np.array(groups)


def learn(features, spam, groups, chosen):
    table = CountTable(np.zeros((starter.SLOTS, 2), np.float32))
    held = np.zeros(len(spam), np.float32)
    extra = EXTRA_MARGIN * np.isin(groups, ["hard-ham-1", "written"])
    chance = np.random.default_rng(0)
    for _ in range(PASSES):
        for one in chance.permutation(chosen)[:, None]:
            rows = in_slots(stack([features[one[0]]]), starter.SLOTS)
            margins = weighted.margins(table, rows, spam[one], held[one])
            weights = RATE * logistic(extra[one] - STEEPNESS * margins)
            table.add(rows, weighted.by_class(spam[one], weights - held[one]))
            held[one] = weights
    return starter.Starter(CountTable(np.maximum(table.counts, 0)))


def cross_validate(features, spam, groups):
    """Each message's probability, from a starter that has not seen it."""
    folds = np.random.default_rng(1).permutation(len(spam)) % FOLDS
    log_odds = np.zeros(len(spam))
    for fold in range(FOLDS):
        model = learn(features, spam, groups, np.flatnonzero(folds != fold))
        left_out = np.flatnonzero(folds == fold)
        log_odds[left_out] = model.log_odds(stack([features[index] for index in left_out]))
    return logistic(log_odds)


@click.command(help=__doc__)
@click.argument("stream", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(stream):
    features, spam, groups = gather(stream)
    called_spam = cross_validate(features, spam, groups) >= Settings().spam_threshold
    click.echo("| Group | Label | Messages | Called spam |\n|---|---|---|---|")
    for group, is_spam in sorted(set(zip(groups, spam, strict=True))):
        called = called_spam[(groups == group) & (spam == is_spam)]
        label = "spam" if is_spam else "ham"
        click.echo(f"| {group} | {label} | {len(called)} | {called.mean():.1%} |")
    model = learn(features, spam, groups, np.arange(len(spam)))
    np.save(starter.PATH, model.table.counts.astype("<f2"))


if __name__ == "__main__":
    main()
