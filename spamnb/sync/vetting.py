"""Telling a folder of the user's own from one in which they, or a rule, collect spam."""

from collections.abc import Iterable, Sequence

from spamnb.filter import SpamFilter

SAMPLE_SIZE = 50  # the newest messages
MIN_MESSAGES = 5  # fewer say nothing of a folder
MIN_DISPOSAL = 20  # messages
MIN_SPAM_SHARE = 0.4  # a new model catches little more than half of real spam


def is_mostly_spam(spam_filter: SpamFilter, sample: Iterable[bytes]) -> bool:
    labels = [verdict.label for verdict in spam_filter.classify_stream(sample)]
    spam = labels.count("spam")
    return len(labels) >= MIN_MESSAGES and spam >= max(
        MIN_SPAM_SHARE * len(labels), labels.count("ham") + 1
    )


def is_disposal(moved: Sequence[bytes]) -> bool:
    """Whether Junk was emptied into a folder, such as a Trash with a name that is not known.

    An untrained filter judges that: the user's own calls spam even what it filed by mistake.
    """
    if len(moved) < MIN_DISPOSAL:
        return False
    with SpamFilter() as untrained:
        return is_mostly_spam(untrained, moved[-SAMPLE_SIZE:])
