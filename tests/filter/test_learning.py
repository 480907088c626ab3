"""The learner's mechanisms, on mail that is varied enough for each of them to matter."""

import random

import numpy as np
import pytest

from spamnb import InputError, SpamFilter
from tests.written import labels, trained_on, written

HAM, SPAM = (random.Random(0).sample(written(name), 460) for name in ("ham", "spam"))
HELD_OUT = HAM[300:] + SPAM[300:]


SORTED = [(raw, "ham") for raw in HAM[:200]] + [(raw, "spam") for raw in SPAM[:200]]
MIXED = random.Random(1).sample(SORTED, len(SORTED))


def trained(pairs, batch_size=400):
    spam_filter = SpamFilter(starter=False)
    for start in range(0, len(pairs), batch_size):
        spam_filter.partial_fit(*zip(*pairs[start : start + batch_size], strict=True))
    return spam_filter


def log_loss(spam_filter):
    signs = np.repeat([1, -1], len(HELD_OUT) // 2)
    return np.logaddexp(0, signs * scores(spam_filter)).mean()


def scores(spam_filter):
    return np.array([verdict.log_odds for verdict in spam_filter.classify_many(HELD_OUT)])


def distance(one, other):
    return abs(scores(one) - scores(other)).mean()


def test_it_learns_to_tell_mail_that_it_has_not_seen():
    assert log_loss(trained(MIXED)) < 0.3  # guessing gives 0.69, and plain counts 2.1


def test_a_message_counts_only_as_much_as_the_model_was_wrong_about_it():
    candidates = SPAM[200:300]
    verdicts = trained(MIXED).classify_many(candidates)
    ranked = sorted(zip([verdict.log_odds for verdict in verdicts], candidates, strict=True))
    moves = []
    for before, raw in (ranked[10], ranked[-1]):
        spam_filter = trained(MIXED)
        spam_filter.learn(raw, "spam")
        moves.append(abs(spam_filter.classify(raw).log_odds - before))
    assert moves[0] > 4 * moves[1]


@pytest.mark.parametrize(("batch_size", "limit"), [(1, 0.6), (200, 0.25)])
def test_ham_first_and_then_spam_gives_the_model_of_a_mixed_order(batch_size, limit):
    # Without replay the first is 13.8, and without the review of a long batch the second is 0.4.
    assert distance(trained(SORTED, batch_size), trained(MIXED)) < limit


def test_labels_that_contradict_the_rest_are_doubted():
    other = {"ham": "spam", "spam": "ham"}
    noisy = [(raw, label if n % 10 else other[label]) for n, (raw, label) in enumerate(MIXED)]
    assert log_loss(trained(noisy)) < 0.355  # 0.39 when every label is believed


@pytest.mark.parametrize("remedy", ["forget", "forget singly", "relabel"])
def test_after_a_mistake_is_removed_the_model_is_as_if_it_had_never_been_made(remedy):
    mistakes = HAM[200:300]
    mended = trained_on(HAM[:200], SPAM[:200], starter=False)
    mended.partial_fit(mistakes, ["spam"] * 100)
    if remedy == "relabel":
        mended.partial_fit(mistakes, ["ham"] * 100)
    for some in {"forget": [mistakes], "forget singly": zip(mistakes)}.get(remedy, ()):
        mended.forget_many(some)
    clean = trained_on(HAM[: 300 if remedy == "relabel" else 200], SPAM[:200], starter=False)
    assert distance(mended, clean) < 0.4  # it is over 6 without weighing again


def change_from_own_verdicts(spam_filter, start):
    before, messages = scores(spam_filter), HAM[start : start + 60] + SPAM[start : start + 60]
    for raw, label in zip(messages, labels(spam_filter, messages), strict=True):
        if label != "unsure":
            spam_filter.learn(raw, label, by_person=False)
    return abs(scores(spam_filter) - before).max()


def test_learning_its_own_verdicts_changes_nothing_until_the_user_is_seen_to_correct():
    spam_filter = trained_on(HAM[:60], SPAM[:60])
    assert change_from_own_verdicts(spam_filter, 60) == 0
    assert spam_filter.status().by_program > 60
    assert "relabelled" in spam_filter.partial_fit(SPAM[60:63], ["ham"] * 3)
    assert change_from_own_verdicts(spam_filter, 120) > 0.5


def test_marking_mail_whose_verdict_was_not_stored_is_a_correction_but_first_training_is_not():
    spam_filter = trained_on(HAM[:60], SPAM[:60])
    spam_filter.learn(SPAM[290], "spam")
    assert change_from_own_verdicts(spam_filter, 60) == 0
    assert spam_filter.learn(SPAM[291], "spam") == "new"
    assert change_from_own_verdicts(spam_filter, 120) > 0.5


def test_marks_given_to_a_new_model_do_not_make_its_later_verdicts_count():
    spam_filter = trained_on(HAM[:60], SPAM[:10])
    assert change_from_own_verdicts(spam_filter, 60) == 0
    spam_filter.learn(SPAM[290], "spam")
    spam_filter.partial_fit(SPAM[200:250], ["spam"] * 50)
    assert change_from_own_verdicts(spam_filter, 120) == 0


@pytest.mark.parametrize("raw", [b"CRYPTED\x03\x07" + bytes(range(256)), bytes(500)])
def test_what_is_not_mail_is_not_learnt(raw):
    spam_filter = SpamFilter()
    with pytest.raises(InputError, match="cannot be learnt"):
        spam_filter.partial_fit([HAM[0], raw], ["ham", "ham"])
    assert spam_filter.status().ham == 0
