import numpy as np
import pandas as pd
import pytest
from sklearn import naive_bayes as peer
from sklearn.datasets import load_wine

from spamnb import GaussianNB, InputError

WINE, Y = load_wine(return_X_y=True)


@pytest.mark.parametrize("params", [{}, {"priors": [0.1, 0.2, 0.7], "var_smoothing": 1e-3}])
def test_it_matches_scikit_learn_on_columns_of_one_scale(params):
    X = WINE / WINE.std(axis=0)
    ours, theirs = GaussianNB(**params).fit(X, Y), peer.GaussianNB(**params).fit(X, Y)
    assert ours.predict_joint_log_proba(X) == pytest.approx(
        theirs.predict_joint_log_proba(X), abs=1e-9
    )
    assert ours.theta_ == pytest.approx(theirs.theta_)
    assert ours.var_ == pytest.approx(theirs.var_)


def test_it_matches_scikit_learn_with_weights():
    weights = np.random.default_rng(0).random(len(Y))
    ours, theirs = (
        each(var_smoothing=0).fit(WINE, Y, weights) for each in (GaussianNB, peer.GaussianNB)
    )
    assert ours.predict_proba(WINE) == pytest.approx(theirs.predict_proba(WINE), abs=1e-9)


def test_a_perfect_column_is_not_drowned_by_noise_on_a_large_scale():
    y = np.arange(200) % 2
    X = np.column_stack([y, np.random.default_rng(0).normal(0, 1e6, 200)])
    assert GaussianNB().fit(X, y).predict_proba(X)[np.arange(200), y].min() > 0.999


def test_the_units_of_the_columns_change_no_probability():
    scaled = WINE * np.logspace(-9, 9, WINE.shape[1])
    expected = GaussianNB().fit(WINE, Y).predict_proba(WINE)
    assert GaussianNB().fit(scaled, Y).predict_proba(scaled) == pytest.approx(expected)


def test_missing_values_are_skipped_in_training_and_in_prediction():
    frame = pd.DataFrame({"x": [1, 3, None, 7, 9], "y": pd.array([0, 4, 2, None, None], "Int64")})
    model = GaussianNB().fit(frame, list("aaabb"))
    assert model.conditionals("x")["a"] == pytest.approx({"mean": 2, "variance": 1})
    # Class b has no y, so y cannot tell the classes apart.
    rows = [[None, None], [None, 9], [5, None]]
    assert model.predict_proba(rows) == pytest.approx(np.tile([0.6, 0.4], (3, 1)))


def test_a_large_offset_costs_no_precision_when_learning_row_by_row():
    model = GaussianNB()
    for value in 1, 2, 3:
        model.partial_fit([[1e9 + value]], [0])
    assert model.var_[0, 0] == pytest.approx(2 / 3)


@pytest.mark.filterwarnings("error")
def test_one_sample_and_a_class_not_yet_seen_give_no_nan():
    model = GaussianNB().partial_fit([[0.1, 2.0]], ["a"], classes=["a", "b"])
    assert model.predict_proba([[5.0, 2.0]]).tolist() == [[1, 0]]


def test_a_constant_feature_says_nothing():
    model = GaussianNB().fit([[0.1]] * 10, [0] * 3 + [1] * 7)
    assert model.predict_proba([[0.1], [50]]) == pytest.approx(np.tile([0.3, 0.7], (2, 1)))


def test_infinity_is_refused():
    with pytest.raises(InputError, match="inf"):
        GaussianNB().fit([[np.inf]], [0])
