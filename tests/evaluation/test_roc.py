import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from spamnb.evaluation import roc

tied_scores = st.lists(st.integers(-3, 3), min_size=1).map(lambda xs: np.array(xs, dtype=float))


@given(spam=tied_scores, ham=tied_scores)
def test_the_area_matches_scikit_learn_s_with_ties(spam, ham):
    area = roc_auc_score([1] * len(spam) + [0] * len(ham), np.append(spam, ham))
    assert roc.one_minus_roca_percent(spam, ham) == pytest.approx(100 * (1 - area))


@pytest.mark.parametrize(("size", "gap"), [(500, 2), (20_000, 1)])
def test_the_interval_is_repeatable_and_matches_delong_s(size, gap):
    random = np.random.default_rng(1)
    spam, ham = np.sort(random.normal(gap, 1, size)), np.sort(random.normal(0, 1, size))
    ham_above, spam_below = 1 - ham.searchsorted(spam) / size, spam.searchsorted(ham) / size
    margin = 196 * np.sqrt((ham_above.var() + spam_below.var()) / size)
    centre = 100 * ham_above.mean()
    interval = roc.bootstrap_interval(spam, ham)
    assert interval == pytest.approx((centre - margin, centre + margin), abs=0.15 * margin)
    assert interval == roc.bootstrap_interval(spam, ham)


def test_one_ham_in_a_thousand_may_be_lost_but_a_tie_is_not_split():
    spam, ham = np.array([1.0, 5, 6, 10]), np.append(np.zeros(998), [5, 9])
    assert roc.spam_missed_at(spam, ham, 0.001) == 0.5
    assert roc.spam_missed_at(spam, ham, 0) == 0.75
