from itertools import pairwise

import numpy as np
import pytest

from spamnb import BayesianNetwork, InputError
from spamnb.network import limits

METHODS = ["bdeu", "bic", "pc"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(6))
def test_constraints_hold_even_against_the_data(pump, with_gaps, method, seed):
    random = np.random.default_rng(seed)
    chain = random.permutation(list(pump.states)).tolist()[:5]
    required = {*pairwise(chain)}
    forbidden = {edge[:: random.choice([1, -1])] for edge in pump.edges * 2} - required
    table = with_gaps(pump.sample(1000, seed=seed), 0.1 * (seed == 0))
    learnt = BayesianNetwork.learn(
        table, method, required=required, forbidden=forbidden, max_parents=2
    )
    assert required <= set(learnt.edges)
    assert forbidden.isdisjoint(learnt.edges)
    assert max(map(len, learnt.parents.values())) <= 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("edges", [[("a", "b"), ("b", "c")], [("c", "b"), ("b", "a")]])
def test_one_known_direction_settles_those_that_data_cannot(method, edges):
    noisy = [[0.9, 0.1], [0.1, 0.9]]
    tables = {"a": [0.5, 0.5], "b": noisy, "c": noisy}
    chain = BayesianNetwork(dict.fromkeys("abc", tuple("xy")), [("a", "b"), ("b", "c")], tables)
    table = chain.sample(2000, seed=0)
    assert {*BayesianNetwork.learn(table, method, required=edges[:1]).edges} == {*edges}
    assert {*BayesianNetwork.learn(table, method, forbidden=[edges[0][::-1]]).edges} == {*edges}


def test_a_required_edge_is_not_pruned_to_meet_the_limit(monkeypatch):
    table = {"a": list("xxyy") * 50, "b": list("xxyy") * 50, "c": list("xyxy") * 50}
    monkeypatch.setattr(limits, "PROBABILITIES", 8)
    assert BayesianNetwork.learn(table, required=[("c", "a")]).edges == [("c", "a")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("a", "b"), ("b", "a")]}, "form a cycle"),
        ({"required": [("a", "b")], "forbidden": [("A", "b")]}, "a -> b is both required and"),
        ({"forbidden": [("a", "d")]}, "'d' is not a variable"),
        ({"forbidden": ("a", "b")}, "an edge is a pair"),
        ({"required": [("a", "c"), ("b", "c")], "max_parents": 1}, "c has 2 required parents"),
        ({"required": [("a", "b")], "method": "tan", "target": "c"}, "'tan' fixes the graph"),
    ],
)
def test_constraints_that_cannot_hold_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        BayesianNetwork.learn(dict.fromkeys("abc", ("x", "y")), **options)
