"""Checking that a folder is not a collection of spam, before its mail is learnt as ham."""

from collections.abc import Iterable, Sequence

from spamnb.filter import SpamFilter

SAMPLE_SIZE = 50  # the newest messages
MIN_MESSAGES = 5  # with fewer, a folder is never taken for spam
MIN_EMPTIED = 20  # messages that leave Junk together
MIN_SPAM_SHARE = 0.4  # a new model catches little more than half of real spam


def is_mostly_spam(spam_filter: SpamFilter, sample: Iterable[bytes]) -> bool:
    labels = [verdict.label for verdict in spam_filter.classify_stream(sample)]
    needed = max(MIN_SPAM_SHARE * len(labels), labels.count("ham") + 1)
    return len(labels) >= MIN_MESSAGES and labels.count("spam") >= needed


def is_junk_emptied(moved: Sequence[bytes]) -> bool:
    """Whether Junk was emptied into a folder, such as a Trash with an unusual name.

    An untrained filter decides, since the user's would call even its own mistakes spam.
    """
    if len(moved) < MIN_EMPTIED:
        return False
    with SpamFilter() as untrained:
        return is_mostly_spam(untrained, moved[-SAMPLE_SIZE:])
