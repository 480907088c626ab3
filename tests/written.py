"""The model-written mail of corpora/written, which is varied enough to show what a learner does."""

from functools import cache
from pathlib import Path

from spamnb import SpamFilter
from spamnb.mail.sources import read_source

FOLDER = Path(__file__).parents[1] / "corpora" / "written"


@cache
def written(name):
    """The messages of one file, without their envelope lines."""
    mail = read_source(str(FOLDER / f"{name}.mbox"))
    return [found.raw.partition(b"\n")[2] for found in mail]


def trained_on(ham, spam, **options):
    spam_filter = SpamFilter(**options)
    spam_filter.partial_fit([*ham, *spam], ["ham"] * len(ham) + ["spam"] * len(spam))
    return spam_filter


def ordinary(**options):
    """A filter that has seen mail from people, and phishing, but no real notice or newsletter."""
    return trained_on(written("ham-people")[:200], written("spam-notices")[:150], **options)


def labels(spam_filter, messages):
    return [verdict.label for verdict in spam_filter.classify_many(messages)]


def reasons(spam_filter, message):
    """What `explain` says of the sender and the safeguards. Its clues must add up."""
    explanation = spam_filter.explain(message)
    assert (
        abs(sum(clue.log_odds for clue in explanation.clues) - explanation.verdict.log_odds) < 1e-3
    )
    return " | ".join(clue.text for clue in explanation.clues if clue.kind in ("sender", "rule"))
