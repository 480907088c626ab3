import numpy as np
import pandas as pd
import pytest
from sklearn import naive_bayes as peer

from spamnb import CategoricalNB, InputError

# Li Hang, Statistical Learning Methods, examples 4.1 and 4.2.
TABLE = {"X1": [1] * 5 + [2] * 5 + [3] * 5, "X2": list("SMMSSSMMLLLMMLL")}
Y = [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, -1]


def test_li_hangs_example_by_maximum_likelihood():
    model = CategoricalNB(alpha=0).fit(TABLE, Y)
    assert model.priors_[1] == pytest.approx(9 / 15)
    assert model.conditionals("X1")[1] == pytest.approx({1: 2 / 9, 2: 3 / 9, 3: 4 / 9})
    assert np.exp(model.predict_joint_log_proba([[2, "S"]])[0]) == pytest.approx([1 / 15, 1 / 45])


def test_li_hangs_example_with_laplace_smoothing():
    model = CategoricalNB(alpha=1, prior_alpha=1).fit(TABLE, Y)
    assert model.priors_ == pytest.approx({-1: 7 / 17, 1: 10 / 17})
    assert model.conditionals("X1")[1][1] == pytest.approx(3 / 12)
    joint = np.exp(model.predict_joint_log_proba([{"X2": "S", "X1": 2}])[0])
    assert joint == pytest.approx([28 / 459, 5 / 153])


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, float, object])
def test_it_matches_scikit_learn(dtype):
    random = np.random.default_rng(0)
    X, y, weights = (
        random.integers(5, size=(200, 6)),
        random.integers(3, size=200),
        random.random(200),
    )
    expected = peer.CategoricalNB(alpha=0.5).fit(X, y, weights).predict_proba(X)
    model = CategoricalNB(0.5).fit(X.astype(dtype), y, weights)
    assert model.predict_proba(X) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("value", ["unseen", None, np.nan, pd.NA, ""])
def test_an_unseen_or_missing_value_is_skipped_in_prediction(value):
    expected = CategoricalNB().fit({"X1": TABLE["X1"]}, Y).predict_proba([[2]])
    assert CategoricalNB().fit(TABLE, Y).predict_proba([[2, value]]) == pytest.approx(expected)


def test_a_missing_value_is_skipped_in_training():
    frame = pd.DataFrame({"x": pd.array(["a", None, "b", "b"], "string")})
    model = CategoricalNB().fit(frame, [0, 0, 0, 1])
    assert model.priors_ == pytest.approx({0: 0.75, 1: 0.25})
    assert model.conditionals("x")[0] == pytest.approx({"a": 0.5, "b": 0.5})


@pytest.mark.parametrize("codes", [np.int8([-128, 127] * 200), np.array([3, 2**62] * 200)])
def test_codes_may_lie_far_apart(codes):
    model = CategoricalNB().fit(codes[:, None], [0, 1] * 200)
    assert list(model.conditionals(0)[0]) == codes[:2].tolist()


def test_a_column_left_out_is_missing_but_a_misspelt_one_is_an_error():
    model = CategoricalNB().fit(TABLE, Y)
    assert (model.predict_proba({"X1": [2]}) == model.predict_proba([[2, None]])).all()
    with pytest.raises(InputError, match="did you mean 'X2'"):
        model.predict({"X1": [2], "x2": ["S"]})
