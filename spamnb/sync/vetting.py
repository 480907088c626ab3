"""Telling a folder of the user's own from one in which they, or a rule, collect spam."""

from collections.abc import Iterable

from spamnb.filter import SpamFilter

SAMPLE_SIZE = 50  # the newest messages
MIN_MESSAGES = 5  # fewer say nothing of a folder
MIN_SPAM_SHARE = 0.4  # a new model catches little more than half of real spam


def is_mostly_spam(spam_filter: SpamFilter, sample: Iterable[bytes]) -> bool:
    labels = [verdict.label for verdict in spam_filter.classify_stream(sample)]
    spam = labels.count("spam")
    return len(labels) >= MIN_MESSAGES and spam >= max(
        MIN_SPAM_SHARE * len(labels), labels.count("ham") + 1
    )
