from math import log

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from spamnb import BayesianNetwork, InputError, LimitError
from spamnb.network import limits
from spamnb.network.graph import Cases
from spamnb.network.pc import g_test
from spamnb.network.scores import BIC, BDeu

FOUR_ROWS = Cases.of(np.array([[0, 0, 0, 1], [0, 0, 1, 1]], np.int16))


def skeleton(net):
    return set(map(frozenset, net.edges))


def test_bic_is_the_log_likelihood_less_half_log_n_a_parameter():
    expected = 2 * log(2 / 3) + log(1 / 3) - 2 * log(4) / 2
    assert BIC(FOUR_ROWS, (2, 2)).family(1, frozenset([0])) == pytest.approx(expected)


def test_bdeu_is_the_probability_of_each_row_given_those_before_times_the_edges_odds():
    expected = log((0.25 / 0.5) * (1.25 / 1.5) * (0.25 / 2.5) * (0.25 / 0.5) / 2**0.5)
    assert BDeu(FOUR_ROWS, (2, 2)).family(1, frozenset([0])) == pytest.approx(expected)


@pytest.mark.parametrize("kind", [BIC, BDeu])
def test_all_gains_at_once_are_the_gains_one_by_one(kind):
    sizes = (2, 3, 4, 2, 5)
    codes = np.random.default_rng(0).integers(sizes, size=(60, 5)).T.astype(np.int16)
    score, parents = kind(Cases.of(codes), sizes), frozenset([2])
    singly = [score.family(0, parents | {new}) - score.family(0, parents) for new in (1, 3, 4)]
    assert score.gains(0, parents)[[1, 3, 4]] == pytest.approx(singly)


def test_the_g_test_agrees_with_scipy():
    counts = np.array([[10.0, 20, 5], [15, 9, 8]])
    cases = Cases(np.indices((2, 3), np.int16).reshape(2, -1), counts.ravel())
    expected = chi2_contingency(counts, lambda_="log-likelihood")
    assert g_test(cases, (2, 3), (0, 1)) == pytest.approx((expected.pvalue, -expected.statistic))


@pytest.mark.parametrize("method", ["bdeu", "bic", "pc"])
def test_the_pump_is_found_with_the_directions_that_data_can_show(pump, method):
    learnt = BayesianNetwork.learn(pump.sample(30_000, seed=0), method)
    assert skeleton(learnt) == skeleton(pump)
    assert set(learnt.parents["flow"]) == {"speed", "clogged_filter", "leaking_seal"}
    assert set(learnt.parents["temperature"]) == {"worn_bearing", "flow"}


def test_the_order_of_the_columns_changes_no_edge(pump):
    table = pump.sample(200, seed=0)
    backwards = BayesianNetwork.learn(dict(reversed(table.items())))
    assert set(backwards.edges) == set(BayesianNetwork.learn(table).edges)


@pytest.mark.parametrize("method", ["bdeu", "pc"])
def test_the_pump_is_found_though_few_rows_are_complete(pump, with_gaps, method):
    learnt = BayesianNetwork.learn(with_gaps(pump.sample(20_000, seed=0), 0.25), method)
    assert len(skeleton(learnt) ^ skeleton(pump)) <= 1


@pytest.mark.parametrize("method", ["bdeu", "bic"])
def test_independent_columns_get_no_edges(method):
    table = dict(zip("abcdef", np.random.default_rng(0).integers(3, size=(6, 500)), strict=True))
    assert BayesianNetwork.learn(table, method).edges == []


@pytest.mark.parametrize("method", ["bdeu", "pc"])
def test_no_variable_gets_more_parents_than_allowed(pump, method):
    learnt = BayesianNetwork.learn(pump.sample(3000, seed=0), method, max_parents=1)
    assert max(map(len, learnt.parents.values())) == 1


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_tree_augmented_classifier_finds_the_tree(with_gaps, missing):
    follows = [[[0.9, 0.1], [0.2, 0.8]], [[0.3, 0.7], [0.9, 0.1]]]
    truth = BayesianNetwork(
        dict.fromkeys("abcdk", tuple("xy")),
        [*(("k", feature) for feature in "abcd"), ("a", "c"), ("c", "b"), ("c", "d")],
        dict.fromkeys("bcd", follows) | {"k": [0.5, 0.5], "a": [[0.6, 0.4], [0.4, 0.6]]},
    )
    table = with_gaps(truth.sample(2000, seed=0), missing)
    assert set(BayesianNetwork.learn(table, "tan", target="k").edges) == set(truth.edges)


def test_pc_finds_a_hub_with_millions_of_sets_of_neighbours():
    children = [f"c{number}" for number in range(32)]
    truth = BayesianNetwork(
        dict.fromkeys(["hub", *children], tuple("xy")),
        [("hub", child) for child in children],
        dict.fromkeys(children, ((0.7, 0.3), (0.3, 0.7))) | {"hub": [0.5, 0.5]},
    )
    learnt = BayesianNetwork.learn(truth.sample(1500, seed=0), "pc", max_parents=4)
    assert len(skeleton(learnt) ^ skeleton(truth)) <= 6


@pytest.mark.parametrize("options", [{}, {"method": "pc"}, {"method": "tan", "target": "floor"}])
def test_a_network_that_would_be_too_large_loses_edges_and_not_all(pump, monkeypatch, options):
    table = pump.sample(3000, seed=0)
    table["flow"] = [
        flow + speed for flow, speed in zip(table["flow"], table["speed"], strict=True)
    ]
    whole = BayesianNetwork.learn(table, **options)
    size = sum(each.size for each in whole.tables.values())
    monkeypatch.setattr(limits, "PROBABILITIES", size - 1)
    thinned = BayesianNetwork.learn(table, **options)
    assert len(set(whole.edges) - set(thinned.edges)) == 1


@pytest.mark.parametrize("method", ["bdeu", "bic", "pc"])
def test_one_row_and_constant_columns_make_a_network(method):
    assert BayesianNetwork.learn({"a": ["x"], "b": [1]}, method).query("b") == {"1": 1}


@pytest.mark.parametrize(
    ("table", "options", "error", "message"),
    [
        ({"id": range(101)}, {}, LimitError, "id has over 100 different values"),
        ({"a": [1], "b": [None]}, {}, InputError, "column b is empty"),
        ({"a": [1]}, {"method": "tan"}, InputError, "needs a target"),
        ({"a": [1]}, {"method": "magic"}, InputError, "unknown method"),
        (
            dict.fromkeys("abc", range(100)),
            {"method": "tan", "target": "a"},
            LimitError,
            "1,010,100 probabilities at the least",
        ),
        (dict.fromkeys(range(501), (1,)), {}, LimitError, "501 columns"),
    ],
)
def test_what_cannot_be_learnt_is_refused_by_name(table, options, error, message):
    with pytest.raises(error, match=message):
        BayesianNetwork.learn(table, **options)
