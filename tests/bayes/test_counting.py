"""MultinomialNB, BernoulliNB and ComplementNB."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import naive_bayes as peer

import spamnb
from spamnb import BernoulliNB, InputError, MultinomialNB

RANDOM = np.random.default_rng(0)
X = RANDOM.poisson(0.3, (90, 40))
Y = RANDOM.choice(["a", "b", "c"], 90)
WEIGHTS = RANDOM.uniform(0, 3, 90)


@pytest.fixture(params=["MultinomialNB", "BernoulliNB", "ComplementNB"])
def estimator(request):
    return getattr(spamnb, request.param)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("MultinomialNB", {}),
        ("MultinomialNB", {"alpha": 0.01, "class_prior": [0.2, 0.3, 0.5]}),
        ("BernoulliNB", {}),
        ("BernoulliNB", {"alpha": 0.3, "binarize": 1, "fit_prior": False}),
        ("ComplementNB", {}),
        ("ComplementNB", {"alpha": 2, "norm": True}),
    ],
)
def test_it_matches_scikit_learn(name, params, form):
    ours, theirs = (
        getattr(library, name)(**params).fit(form(X), Y, sample_weight=WEIGHTS)
        for library in (spamnb, peer)
    )
    for rows in form(X), form(X[:1]):
        for method in "predict_proba", "predict_log_proba", "predict_joint_log_proba":
            expected = getattr(theirs, method)(rows)
            assert getattr(ours, method)(rows) == pytest.approx(expected, abs=1e-10)
    for attribute in "feature_log_prob_", "feature_count_", "class_log_prior_":
        assert getattr(ours, attribute) == pytest.approx(getattr(theirs, attribute), abs=1e-10)
    assert ours.score(X, Y, WEIGHTS) == pytest.approx(theirs.score(X, Y, WEIGHTS))


def test_predicting_and_learning_row_by_row_matches_scikit_learn(estimator):
    ours, theirs = estimator(), getattr(peer, estimator.__name__)()
    for model in ours, theirs:
        model.fit(X[:10], Y[:10])
    for row in range(10, 90):
        rows = sparse.csr_array(X[[row]]) if row % 7 else X[[row]]
        assert ours.predict_proba(rows) == pytest.approx(theirs.predict_proba(rows), abs=1e-10)
        for model in ours, theirs:
            model.partial_fit(rows, Y[[row]], sample_weight=WEIGHTS[[row]])
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-10)


def test_a_batch_allocates_what_it_holds_and_not_what_the_vocabulary_holds(estimator):
    rows = sparse.random_array((60, 2**20), density=2e-4, format="csr", rng=0)
    model = estimator().fit(rows[:50], [0, 1] * 25)
    batch = rows[50:52]
    model.predict(batch)
    tracemalloc.start()
    model.partial_fit(batch, [0, 1], sample_weight=[0.3, 0.7]).predict_proba(batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20  # under a byte a feature


def test_the_model_follows_a_growing_vocabulary(estimator):
    padded = np.vstack([np.pad(X[:40, :25], [(0, 0), (0, 15)]), X[40:]])
    model = estimator().partial_fit(X[:40, :25], Y[:40])
    assert model.predict_proba(sparse.csr_array(X)) == pytest.approx(model.predict_proba(X[:, :25]))
    model.partial_fit(X[40:], Y[40:])
    expected = getattr(peer, estimator.__name__)().fit(padded, Y).predict_proba(X)
    assert model.predict_proba(X) == pytest.approx(expected)


def test_one_sample_is_enough_to_predict_from(estimator):
    assert estimator().fit([[1, 0]], ["spam"]).predict_proba([[0, 3]]).tolist() == [[1.0]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alpha", [0, 1])
def test_a_class_not_yet_seen_gives_no_nan_and_no_warning(estimator, alpha):
    model = estimator(alpha).partial_fit([[1, 0]], ["spam"], classes=["ham", "spam"])
    probabilities = model.predict_proba([[1, 0], [0, 2], [0, 0]])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert model.predict([[1, 0]]) == ["spam"]
    assert not np.isnan(model.predict_log_proba([[0, 2]])).any()


@pytest.mark.filterwarnings("error")
def test_a_hundred_thousand_tokens_do_not_underflow(estimator):
    halves = np.kron(np.eye(2), np.ones(100_000))
    assert estimator().fit(halves, [0, 1]).predict_proba(halves).tolist() == [[1, 0], [0, 1]]


def test_an_entry_stored_twice_is_present_once_and_the_input_is_left_alone():
    for width in 2, 9:
        twice = sparse.csr_array(([1, 1, 1], [1, 0, 1], [0, 3]), shape=(1, width))
        assert BernoulliNB().fit(twice, [0]).feature_count_[0, :2].tolist() == [1, 1]
        assert twice.indices.tolist() == [1, 0, 1]


def test_a_change_of_alpha_takes_effect_without_a_refit():
    model = MultinomialNB().fit(X, Y)
    model.predict(X)
    expected = peer.MultinomialNB(alpha=5).fit(X, Y).predict_proba(X)
    assert model.set_params(alpha=5).predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("batch", "complaint"),
    [
        (([[1, np.nan]], ["a"]), "NaN"),
        (([[1, -1]], ["a"]), "Negative"),
        (([[1]], ["a"]), "expecting 2 features"),
        (([[1, 1], [1]], ["a", "a"]), "differ in length"),
        ((["some text"], ["a"]), "Vectorizer"),
        (([[1, 1, 1]], ["a", "new"]), "a label for each"),
        (([[1, 1, 1]], [7]), "all text or all numbers"),
        (([[1, 1]], [None]), "none missing"),
        (([[1, 1]], ["c"], ["a", "b"]), "not in `classes`"),
        (([[1, 1]], ["c"], None, [-1]), "at least 0"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(batch, complaint):
    model = MultinomialNB().fit([[2, 0], [0, 1]], ["a", "b"])
    with pytest.raises(InputError, match=complaint):
        model.partial_fit(*batch)
    assert model.feature_count_.tolist() == [[2, 0], [0, 1]]
    assert model.priors_ == {"a": 0.5, "b": 0.5}
