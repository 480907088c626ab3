"""A program that opens one model after another must not gather their memory and open files."""

import gc

import pytest

from spamnb import SpamFilter, TextClassifier
from spamnb.store.state import State
from tests.models import LABELS, MAIL


def use_filter(location):
    with SpamFilter(location) as spam_filter:
        spam_filter.partial_fit(MAIL, LABELS)
        spam_filter.history.record(MAIL[:1])


def use_text_classifier(location):
    with TextClassifier(location) as classifier:
        classifier.partial_fit(["Where is my refund?", "The app crashes"], ["billing", "bug"])
        classifier.classify("A refund")


def states_in_memory():
    return sum(type(each) is State for each in gc.get_objects())


@pytest.mark.parametrize("use", [use_filter, use_text_classifier])
def test_a_closed_model_is_freed_without_the_garbage_collector(location, use):
    gc.collect()
    gc.disable()
    try:
        before = states_in_memory()
        use(location)
        assert states_in_memory() <= before
    finally:
        gc.enable()
