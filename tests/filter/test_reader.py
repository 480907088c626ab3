import threading
import time

import pytest

from spamnb import SpamFilter
from spamnb.store import feature_cache
from tests.letters import letters

MAIL = [raw for pair in zip(letters("ham", 400), letters("spam", 400), strict=True) for raw in pair]
LABELS = ["ham", "spam"] * 400


def score_then_learn(spam_filter, messages):
    verdicts = []
    for raw, label in zip(messages, LABELS[:80], strict=False):
        verdicts.append(spam_filter.classify(raw))
        spam_filter.learn(raw, label)
    return verdicts


@pytest.mark.parametrize("workers", [1, 2])
def test_reading_ahead_changes_no_verdict(workers):
    ahead = SpamFilter(workers=workers)
    assert score_then_learn(ahead, ahead.read_ahead(MAIL)) == score_then_learn(SpamFilter(), MAIL)


def test_a_full_cache_of_features_changes_no_verdict(monkeypatch):
    expected = score_then_learn(SpamFilter(), MAIL)
    monkeypatch.setattr(feature_cache, "MAX_BYTES", 10_000)
    assert score_then_learn(SpamFilter(), MAIL) == expected


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_are_not_forked_while_another_thread_holds_the_counts():
    spam_filter, holding = SpamFilter(workers=2), threading.Event()

    def hold():
        with spam_filter._model.lock:
            holding.set()
            time.sleep(0.3)

    verdicts = spam_filter.classify_stream(MAIL)
    threading.Thread(target=hold).start()
    holding.wait()
    assert list(verdicts) == SpamFilter().classify_many(MAIL)
