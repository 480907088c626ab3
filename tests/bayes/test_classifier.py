"""What every classifier promises."""

import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import spamnb
from spamnb import InputError, MultinomialNB
from spamnb.bayes.mixture.classifier import MixtureNB

NAMES = ["MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB", "GaussianNB", "MixedNB"]
RANDOM = np.random.default_rng(1)
X = RANDOM.integers(4, size=(120, 5))
Y = np.repeat(["m", "z", "a"], 40)


@pytest.fixture(params=NAMES)
def estimator(request):
    return getattr(spamnb, request.param)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model", [*(getattr(spamnb, n)() for n in NAMES), MixtureNB(2, n_init=1)], ids=repr
)
def test_it_passes_the_checks_of_scikit_learn(model):
    statuses = [check["status"] for check in check_estimator(model)]
    assert statuses.count("passed") > 50


def test_weights_are_routed_to_an_estimator_that_asks_for_them(estimator):
    weights = np.where(Y == "a", 2.0, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(estimator()).fit(X, Y).score(X, Y) > 0
        asking = estimator().set_fit_request(sample_weight=True)
        asking.set_score_request(sample_weight=False)
        routed = {"sample_weight": weights}
        folds = cross_validate(asking, X, Y, cv=2, params=routed, return_estimator=True)
    assert folds["estimator"][0].class_count_.tolist() == [40, 20, 20]


def test_columns_that_were_learnt_without_names_are_matched_by_place(estimator):
    model = estimator().fit(X, Y)
    named = pd.DataFrame(X, columns=list("edcba"))
    assert model.predict_proba(named) == pytest.approx(model.predict_proba(X))


def test_learning_in_pieces_equals_one_fit_even_as_new_classes_come(estimator):
    model = estimator()
    for start in range(0, 120, 30):
        model.partial_fit(X[start : start + 30], Y[start : start + 30]).predict(X)
        model = copy.deepcopy(model)
    assert model.classes_.tolist() == ["a", "m", "z"]
    assert model.predict_proba(X) == pytest.approx(estimator().fit(X, Y).predict_proba(X))


def test_a_loaded_model_predicts_and_goes_on_learning_like_the_saved_one(estimator, tmp_path):
    model = estimator().fit(X[::2], pd.Series(Y[::2], dtype=object))
    model.save(tmp_path / "saved")
    loaded = estimator.load(tmp_path / "saved")
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    for each in model, loaded:
        each.partial_fit(X[1::2], Y[1::2])
    assert loaded.predict_proba(X) == pytest.approx(model.predict_proba(X), abs=1e-12)


def test_a_fit_that_fails_leaves_the_earlier_one(estimator):
    model = estimator().fit(X, Y)
    before = model.predict_proba(X)
    with pytest.raises(InputError):
        model.fit(X[:, :2], Y[:5])
    assert (model.predict_proba(X) == before).all()


def test_the_columns_of_a_data_frame_cannot_be_swapped_unnoticed():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = MultinomialNB().fit(frame, Y)
    with pytest.raises(InputError, match="in order"):
        model.predict(frame[list("bacde")])


def test_the_library_works_without_importing_scikit_learn():
    script = f"""if True:
        import sys, spamnb
        for name in {NAMES}:
            assert getattr(spamnb, name)().fit([[0, 1], [1, 0]], [0, 1]).predict([[1, 0]]) == 1
        try:
            spamnb.Vectorizer().transform(["text"])
        except spamnb.InputError:
            sys.exit("sklearn" in sys.modules)
        sys.exit("no error")
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
