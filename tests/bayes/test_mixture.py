import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import naive_bayes as peer
from sklearn.datasets import load_digits

from spamnb import BernoulliNB, InputError, Mixture, MixtureNB

RANDOM = np.random.default_rng(0)
HEADS = RANDOM.binomial(100, RANDOM.choice([0.4, 0.5, 0.6], 3000))[:, None]
GROUPS = RANDOM.integers(3, size=300)
TOPICS = RANDOM.dirichlet(np.full(60, 0.1), 3)
COUNTS = RANDOM.multinomial(12, TOPICS[GROUPS])
FAMILIES = [
    {"family": "multinomial"},
    {"family": "bernoulli"},
    {"family": "binomial", "trials": 12},
    {"family": "categorical"},
]


def coins(**params):
    return Mixture(3, "binomial", trials=100, **params).fit(HEADS)


def test_three_hidden_coins_are_recovered():
    model = coins()
    assert np.sort(model.probabilities_[:, 0]) == pytest.approx([0.4, 0.5, 0.6], abs=0.01)
    assert model.weights_ == pytest.approx(1 / 3, abs=0.05)
    assert model.converged_


def test_a_poor_start_ends_in_a_local_optimum():
    poor = coins(probabilities_init=[0.3, 0.7, 0.99])
    assert poor.converged_
    assert poor.weights_.min() < 0.001
    assert poor.score(HEADS) < coins().score(HEADS) - 0.02


def test_one_step_of_li_hangs_three_coin_model():
    """Statistical Learning Methods, example 9.1, from the start (0.4, 0.6, 0.7)."""
    tosses = np.c_[[1, 1, 0, 1, 0, 0, 1, 0, 1, 1]]
    start = {"weights_init": [0.4, 0.6], "probabilities_init": [0.6, 0.7]}
    model = Mixture(2, "bernoulli", alpha=0, max_iter=1, **start).fit(tosses)
    assert model.weights_[0] == pytest.approx(0.4064, abs=1e-4)
    assert model.probabilities_[:, 0] == pytest.approx([0.5368, 0.6432], abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_each_family_finds_the_groups_and_survives_saving(family, tmp_path):
    Mixture(3, **family).fit(COUNTS).save(tmp_path / "saved")
    found = Mixture.load(tmp_path / "saved").predict(COUNTS)
    assert sum(np.bincount(found[group == GROUPS]).max() for group in range(3)) >= 295
    assert len(set(found)) == 3


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_the_trace_never_falls(family, alpha):
    model = Mixture(6, **family, alpha=alpha, tol=0, max_iter=40, n_init=1)
    known = np.where(np.arange(300) < 5, GROUPS, -1)
    model.fit(COUNTS, sample_weight=np.linspace(0, 2, 300), known=known)
    assert model.n_iter_ > 5
    assert np.diff(model.trace_).min() > -1e-12


def test_the_log_likelihoods_are_scipys():
    model = coins(alpha=0)
    expected = np.log(stats.binom.pmf(HEADS, 100, model.probabilities_[:, 0]) @ model.weights_)
    assert model.score_samples(HEADS) == pytest.approx(expected)
    assert model.trace_[-1] == pytest.approx(expected.mean())
    model = Mixture(3).fit(COUNTS)
    each = stats.multinomial.pmf(COUNTS[:, None], 12, model.probabilities_)
    assert model.score_samples(sparse.csr_array(COUNTS)) == pytest.approx(
        np.log(each @ model.weights_)
    )


@pytest.mark.parametrize("family", FAMILIES[:3], ids=str)
def test_sparse_and_dense_rows_give_one_result_for_one_seed(family):
    dense, thin = (Mixture(3, **family).fit(X) for X in (COUNTS, sparse.csr_matrix(COUNTS)))
    assert thin.probabilities_ == pytest.approx(dense.probabilities_)


def test_with_every_row_known_it_is_naive_bayes():
    weights = np.linspace(0.1, 2, 300)
    model = Mixture(3, alpha=1).fit(sparse.csr_array(COUNTS), sample_weight=weights, known=GROUPS)
    expected = peer.MultinomialNB().fit(COUNTS, GROUPS, weights).predict_proba(COUNTS)
    assert model.predict_proba(COUNTS) == pytest.approx(expected)


def test_one_known_row_a_component_names_the_components():
    known = np.full(300, -1)
    known[np.unique(GROUPS, return_index=True)[1]] = [0, 1, 2]
    assert (Mixture(3).fit(COUNTS, known=known).predict(COUNTS) == GROUPS).mean() > 0.98


def test_a_categorical_mixture_skips_missing_and_unseen_values():
    table = {"coat": ["fur", "fur", None, "scale"], "void": [None] * 4, "legs": [4, 4, 0, 0]}
    model = Mixture(2, "categorical", alpha=0).fit(table, known=[0, 0, 1, 1])
    assert model.categories_ == {"coat": ["fur", "scale"], "void": [], "legs": [0, 4]}
    assert model.probabilities_.round(6).tolist() == [[1, 0, 0, 1], [0, 1, 1, 0]]
    assert model.predict_proba([["feather", None, None]])[0] == pytest.approx([0.5, 0.5])


def test_more_components_than_distinct_rows_is_no_error():
    rows = [[1, 0], [1, 0], [0, 0]]
    assert Mixture(5).fit(rows).predict_proba(rows).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"family": "normal"}, "family must be"),
        ({"family": "binomial"}, "trials must be"),
        ({"family": "binomial", "trials": 10}, "no value above 10"),
        ({"n_components": 0}, "n_components"),
        ({"probabilities_init": [0.5, 0.5, 0.5]}, r"shape \(2, 1\)"),
        ({"weights_init": [0.5, 0.6]}, "sum to 1"),
    ],
)
def test_bad_parameters_are_named(params, complaint):
    with pytest.raises(InputError, match=complaint):
        Mixture(**params).fit(HEADS)


def test_a_mixture_for_each_digit_makes_far_fewer_errors_than_naive_bayes(tmp_path):
    images, digits = load_digits(return_X_y=True)
    train, test = ((images[half::2] > 7, digits[half::2]) for half in (0, 1))
    MixtureNB().fit(*train).save(tmp_path / "saved")
    errors = 1 - MixtureNB.load(tmp_path / "saved").score(*test)
    assert errors < 0.7 * (1 - BernoulliNB().fit(*train).score(*test))


@pytest.mark.parametrize("kind", [Mixture, MixtureNB])
def test_a_data_frame_in_another_order_is_refused_even_after_saving(kind, tmp_path):
    frame = pd.DataFrame(COUNTS)
    kind(3).fit(frame, GROUPS).save(tmp_path / "saved")
    with pytest.raises(InputError, match="in order"):
        kind.load(tmp_path / "saved").predict(frame[frame.columns[::-1]])


@pytest.mark.parametrize("kind", [BernoulliNB, MixtureNB])
@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_label_among_text_does_not_become_a_class(kind, missing):
    with pytest.raises(InputError, match="none missing"):
        kind().fit([[0], [1]], ["spam", missing])
