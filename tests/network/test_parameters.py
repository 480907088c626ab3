from itertools import product

import numpy as np
import pytest

from spamnb import BayesianNetwork, InputError
from spamnb.network import parameters
from spamnb.network.graph import Cases

COUNTED = {"a": list("xxxxy"), "b": list("xxxyy")}


@pytest.fixture
def pair():
    return BayesianNetwork({"a": list("xyz"), "b": list("xy")}, [("a", "b")])


def distance(truth, learnt):
    """The Kullback-Leibler divergence, estimated from fresh rows."""
    fresh = truth.sample(20_000, seed=99)
    return (truth.log_likelihood(fresh) - learnt.log_likelihood(fresh)).mean()


def test_maximum_likelihood_is_the_share_of_the_counts_and_even_where_there_are_none(pair):
    assert pair.fit(COUNTED, "mle") is pair
    assert pair.tables["a"].tolist() == [0.8, 0.2, 0]
    assert pair.tables["b"].tolist() == [[0.75, 0.25], [0, 1], [0.5, 0.5]]


@pytest.mark.parametrize("method", ["map", "em", "gradient", "gibbs"])
def test_on_complete_rows_every_method_adds_alpha_to_the_counts(pair, method):
    pair.fit(COUNTED, method, alpha=1)
    assert pair.tables["a"] == pytest.approx([5 / 8, 2 / 8, 1 / 8])
    assert pair.tables["b"][0] == pytest.approx([4 / 6, 2 / 6])


@pytest.mark.parametrize(("method", "alpha"), [("em", 0), ("gradient", 0), ("gibbs", 0.5)])
def test_incomplete_rows_are_used_and_not_dropped(method, alpha):
    # b is always seen, so the maximum is P(b) P(a | b): 0.25 * 0.8 + 0.75 * 0.2 for a = x.
    table = {"a": [*"xxxxyxyyyy", *[None] * 10] * 100, "b": [*"xxxxx", *"y" * 15] * 100}
    net = BayesianNetwork({"a": list("xy"), "b": list("xy")}, [("a", "b")]).fit(
        table, method, alpha=alpha
    )
    assert net.tables["a"][0] == pytest.approx(0.35, abs=0.005)


@pytest.mark.parametrize("seed", range(8))
def test_the_e_step_counts_what_enumeration_does(seed, random_network, worlds, with_gaps):
    net = random_network(seed)
    table = with_gaps(net.sample(6, seed=seed), 0.3)
    expected = {name: np.zeros_like(cells) for name, cells in net.tables.items()}
    for values in zip(*table.values(), strict=True):
        joint = list(worlds(net, dict(zip(table, values, strict=True))))
        total, parents = sum(p for _, p in joint), net.parents
        for (world, p), name in product(joint, table):
            expected[name][*("abc".index(world[one]) for one in [*parents[name], name])] += (
                p / total
            )
    likelihood = parameters.Likelihood(net._net.dag, Cases.of(net._schema.encode(table)), alpha=0)
    for name, counts in zip(table, likelihood.expect(net._net)[0], strict=True):
        # Rows that say nothing of a table may be left out: they only repeat what it holds.
        left_out = expected[name] - counts
        assert left_out == pytest.approx(net.tables[name] * left_out.sum(-1, keepdims=True))


@pytest.mark.parametrize("method", ["em", "gradient", "gibbs"])
def test_the_pump_is_recovered_with_a_third_of_the_values_missing(pump, with_gaps, method):
    table = with_gaps(pump.sample(3000, seed=0), 0.33)
    learnt = BayesianNetwork(pump.states, pump.edges).fit(table, method)
    assert distance(pump, learnt) < 0.02


@pytest.mark.parametrize("method", ["em", "gradient"])
def test_the_objective_never_falls_and_old_tables_play_no_part(pump, with_gaps, method):
    table = with_gaps(pump.sample(500, seed=0), 0.5)
    fresh = BayesianNetwork(pump.states, pump.edges).fit(table, method)
    assert len(fresh.trace_) > 3
    assert np.diff(fresh.trace_).min() > 0
    assert pump.fit(table, method).to_bif() == fresh.to_bif()


@pytest.mark.parametrize("method", ["em", "gradient", "gibbs"])
def test_a_hidden_cause_is_found_from_its_effects(method):
    truth = BayesianNetwork(
        dict.fromkeys("habcd", tuple("xy")),
        [("h", effect) for effect in "abcd"],
        dict.fromkeys("abcd", ((0.9, 0.1), (0.2, 0.8))) | {"h": [0.3, 0.7]},
    )
    table = truth.sample(4000, seed=0)
    del table["h"]
    learnt = BayesianNetwork(truth.states, truth.edges).fit(table, method).tables
    assert sorted(learnt["h"]) == pytest.approx([0.3, 0.7], abs=0.03)
    assert sorted(learnt["a"][:, 0]) == pytest.approx([0.2, 0.9], abs=0.03)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"a": ["x"]}, {"method": "mle"}, "are missing.*use 'em'"),
        ({"a": [None]}, {}, "no values to learn from"),
        ({"a": []}, {}, "no values to learn from"),
        (COUNTED, {"method": "magic"}, "no method 'magic'"),
        (COUNTED, {"alpha": -1}, "alpha cannot be -1"),
        (COUNTED, {"method": "gibbs", "alpha": 0}, "alpha cannot be 0"),
    ],
)
def test_a_refused_fit_leaves_the_tables_alone(pair, table, options, message):
    before = pair.to_bif()
    with pytest.raises(InputError, match=message):
        pair.fit(table, **options)
    assert pair.to_bif() == before


def test_gibbs_draws_the_same_however_many_rows_it_takes_at_once(burglary, with_gaps, monkeypatch):
    table = with_gaps(burglary.sample(40, seed=0), 0.3)
    together = burglary.fit(table, "gibbs").tables
    monkeypatch.setattr("spamnb.network.sampling.GIBBS_CELLS", 20)
    np.testing.assert_equal(burglary.fit(table, "gibbs").tables, together)
