import itertools
from collections import Counter
from math import log, log2, prod

import numpy as np
import pytest

from spamnb import BayesianNetwork, InputError, LimitError
from spamnb.network import bucket_tree, elimination, junction_tree, limits

CALLS = {"john": "yes", "mary": "yes"}


def rows_of(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def test_two_calls_make_a_burglary_as_likely_as_the_textbook_says(burglary):
    assert burglary.query("burglary", CALLS) == pytest.approx({"yes": 0.284, "no": 0.716}, abs=5e-4)


def test_the_joint_probability_is_the_product_of_the_tables(burglary):
    world = {"burglary": "no", "quake": "no", "alarm": "yes", **CALLS}
    assert burglary.probability(world) == pytest.approx(0.9 * 0.7 * 0.001 * 0.999 * 0.998)
    assert burglary.probability({}) == 1


def test_an_observed_target_is_certain(burglary):
    assert burglary.query("john", CALLS) == {"yes": 1, "no": 0}


@pytest.fixture(params=["as it is", "in logarithms", "in small batches", "in small cliques"])
def any_route(request, monkeypatch):
    """Small networks take the routes that otherwise only large ones do."""
    if request.param == "in small cliques":
        monkeypatch.setattr(junction_tree, "MERGED_CELLS", 1)
    if request.param in ("in logarithms", "in small batches"):
        monkeypatch.setattr(junction_tree, "MAX_VARIABLES", 0)
    if request.param == "in logarithms":
        monkeypatch.setattr(elimination, "Products", elimination.Logarithms)
    if request.param == "in small batches":
        monkeypatch.setattr(bucket_tree, "REPLAN_CELLS", 1)
        monkeypatch.setattr(bucket_tree, "FACTOR_CELLS", 10)
        monkeypatch.setattr(bucket_tree, "SMALL_CELLS", 0)
        monkeypatch.setattr(bucket_tree, "ORDERING_CELLS", 0)


@pytest.mark.usefixtures("any_route")
@pytest.mark.parametrize("seed", range(12))
def test_a_batch_with_gaps_agrees_with_enumeration(seed, random_network, worlds, with_gaps):
    net = random_network(seed)
    table = with_gaps(net.sample(8, seed=seed), [0.2, 0.5, 0.8][seed % 3])
    del table["v0"]
    answers = net.predict_proba("v0", table), net.log_likelihood(table)
    for row, posterior, log_likelihood, best in zip(
        rows_of(table), *answers, rows_of(net.complete(table)), strict=True
    ):
        joint = list(worlds(net, row))
        masses = np.array([sum(p for w, p in joint if w["v0"] == s) for s in net.states["v0"]])
        assert posterior == pytest.approx(masses / masses.sum())
        assert list(net.query("v0", row).values()) == pytest.approx(posterior)
        assert log_likelihood == pytest.approx(log(masses.sum()))
        assert next(p for w, p in joint if w == best) == pytest.approx(max(p for _, p in joint))


@pytest.mark.usefixtures("any_route")
@pytest.mark.parametrize("seed", range(15))
def test_soft_evidence_joints_and_marginal_map_agree_with_enumeration(seed, random_network, worlds):
    net, random = random_network(seed, 7), np.random.default_rng(seed)
    states, case = net.states, rows_of(net.sample(1, seed=seed))[0]
    names = random.permutation(list(states)).tolist()
    hard = {name: case[name] for name in names[: seed % 3]}
    soft = {
        name: dict(zip(states[name], 5 * random.random(3), strict=False)) for name in names[2:4]
    }
    targets, evidence = random.permutation(names)[: 1 + seed % 4].tolist(), hard | soft
    masses = [(w, p * prod(soft[n][w[n]] for n in soft)) for w, p in worlds(net, hard)]
    total = sum(mass for _, mass in masses)

    def expected(variables):
        shares = dict.fromkeys(itertools.product(*map(states.get, variables)), 0.0)
        for world, mass in masses:
            shares[tuple(map(world.get, variables))] += mass / total
        return shares

    assert net.probability(evidence) == pytest.approx(total)
    assert net.joint(targets, evidence) == pytest.approx(expected(targets))
    for name, posterior in net.posteriors(names, evidence).items():
        assert list(posterior.values()) == pytest.approx(list(expected([name]).values()))
    for best in net.most_probable(evidence, targets=targets), net.most_probable(evidence):
        shares = expected(list(best))
        assert shares[tuple(best.values())] == pytest.approx(max(shares.values()))


@pytest.mark.parametrize(
    "weights", [{"No": 1, "yes": 4}, [0.8, 0.2], (4e-300, 1e-300), np.array([8, 2])], ids=str
)
def test_soft_evidence_is_a_likelihood_in_any_form_and_scale(burglary, weights):
    odds = 0.001 / 0.999 * 4
    assert burglary.query("burglary", {"burglary": weights})["yes"] == pytest.approx(
        odds / (1 + odds)
    )


def test_soft_evidence_counts_in_sampling_and_in_ranking_checks(pump):
    soft = {"floor": [9, 1]}
    exact = pump.query("leaking_seal", soft)
    assert exact["yes"] > 3 * pump.query("leaking_seal")["yes"]
    assert pump.query("leaking_seal", soft, samples=100_000) == pytest.approx(exact, abs=0.01)
    drawn = pump.sample(20_000, soft, seed=0)
    assert drawn["leaking_seal"].count("yes") / 20_000 == pytest.approx(exact["yes"], abs=0.01)
    certain = pump.next_checks(["leaking_seal"], {"floor": "wet"}) | {"floor": 0}
    assert pump.next_checks(["leaking_seal"], {"floor": [1, 0]}) == pytest.approx(certain)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"john": {"yes": 0.8}}, "one weight for each of its states: yes, no"),
        ({"john": {"yes": 1, "YES": 2, "no": 1}}, "one weight for each"),
        ({"john": [1, 2, 3]}, "one weight for each"),
        ({"john": {"yes": 1, "on": 1}}, "'on' is not a state of john"),
        ({"john": ["yes", "no"]}, "must be numbers"),
        ({"john": [0, 0]}, "not all 0"),
        ({"john": [-1, 2]}, "from 0 up"),
        ({"john": [np.nan, 1]}, "must be numbers"),
        ({"john": [np.inf, 1]}, "must be numbers"),
        ({"john": [1, 2], "John": "yes"}, "given twice"),
    ],
)
def test_bad_soft_evidence_is_refused(burglary, evidence, message):
    with pytest.raises(InputError, match=message):
        burglary.query("alarm", evidence)


def test_a_small_network_does_not_underflow_either():
    signs = [f"sign {number}" for number in range(41)]
    net = BayesianNetwork(
        dict.fromkeys(["cause", *signs], tuple("ab")),
        [("cause", sign) for sign in signs],
        {"cause": [0.5, 0.5]} | {sign: [[1, 1e-20], [1e-20, 1]] for sign in signs},
    )
    evidence = {sign: "a" if number < 20 else "b" for number, sign in enumerate(signs)}
    assert net.joint(["cause"], evidence)["a",] == pytest.approx(1e-20, rel=1e-6, abs=0)
    assert net.posteriors(["cause", "sign 0"], evidence)["cause"]["b"] == 1


def test_a_refitted_network_answers_from_its_new_tables(burglary):
    burglary.query("quake")
    assert burglary.fit({"quake": ["yes"] * 9}).query("quake")["yes"] == pytest.approx(0.95)


def test_the_best_combination_needs_no_table_of_all_combinations():
    names = [str(number) for number in range(200)]
    tables = dict.fromkeys(names, ((0.9, 0.1), (0.3, 0.7))) | {"0": [0.8, 0.2]}
    net = BayesianNetwork(dict.fromkeys(names, tuple("ab")), itertools.pairwise(names), tables)
    assert net.most_probable(targets=names[::2]) == dict.fromkeys(names[::2], "a")
    with pytest.raises(LimitError, match=r"joint states.*most probable combination"):
        net.joint(names[::2])


def test_targets_that_one_hidden_cause_entangles_are_refused_with_the_remedy():
    signs = [f"sign {number}" for number in range(30)]
    net = BayesianNetwork(
        dict.fromkeys(["cause", *signs], tuple("ab")), [("cause", one) for one in signs]
    )
    with pytest.raises(LimitError, match="name fewer of them"):
        net.most_probable(targets=signs)


@pytest.mark.parametrize("targets", [[], ["john", "John"]])
def test_a_joint_query_needs_each_variable_once(burglary, targets):
    with pytest.raises(InputError, match="each only once"):
        burglary.joint(targets)


def test_the_best_explanation_is_not_each_variable_at_its_best():
    net = BayesianNetwork(
        {"a": list("xy"), "b": list("xy")},
        [("a", "b")],
        {"a": [0.4, 0.6], "b": [[1, 0], [0.5, 0.5]]},
    )
    assert net.most_probable() == {"a": "x", "b": "x"}
    assert net.most_probable(targets=["a"]) == {"a": "y"}


def test_evidence_far_below_the_smallest_float_still_cancels_exactly():
    signs = [f"sign {number}" for number in range(801)]
    net = BayesianNetwork(
        dict.fromkeys(["cause", *signs], tuple("ab")),
        [("cause", sign) for sign in signs],
        {"cause": [0.5, 0.5]} | {sign: [[0.99, 0.01], [0.01, 0.99]] for sign in signs},
    )
    evidence = {sign: "a" if number < 400 else "b" for number, sign in enumerate(signs)}
    assert net.query("cause", evidence) == pytest.approx({"a": 0.01, "b": 0.99})
    assert net.most_probable(evidence)["cause"] == "b"
    table = {sign: [state] for sign, state in evidence.items()}
    assert net.log_likelihood(table) == pytest.approx([400 * log(0.99 * 0.01) + log(0.5)])


def test_a_chain_of_thousands_reaches_its_stationary_distribution():
    names = [str(number) for number in range(2000)]
    net = BayesianNetwork(
        dict.fromkeys(names, tuple("ab")),
        itertools.pairwise(names),
        dict.fromkeys(names, ((0.9, 0.1), (0.3, 0.7))) | {"0": [0.2, 0.8]},
    )
    found = net.posteriors(["0", "1000"], {"1999": "a"})
    assert (found["0"]["a"], found["1000"]["a"]) == pytest.approx((0.2, 0.75))


@pytest.mark.usefixtures("any_route")
def test_impossible_evidence_is_an_error_that_names_the_row():
    net = BayesianNetwork(
        dict.fromkeys("abc", tuple("xy")),
        [("a", "b")],
        {"a": [1, 0], "b": np.eye(2), "c": [0.5, 0.5]},
    )
    with pytest.raises(InputError, match="evidence in row 2 is impossible"):
        net.predict_proba("c", {"b": ["x", "y", None]})
    with pytest.raises(InputError, match="evidence is impossible"):
        net.most_probable({"b": "y"})
    for ask in (
        net.posteriors,
        net.joint,
        lambda names, seen: net.most_probable(seen, targets=names),
    ):
        with pytest.raises(InputError, match="evidence is impossible"):
            ask(["a", "c"], {"b": [0, 1]})
    with pytest.raises(InputError, match="none of 50 samples agrees"):
        net.query("c", {"b": "y"}, samples=50)
    assert net.probability({"b": "y"}) == 0


def test_a_dense_network_is_refused_and_likelihood_weighting_answers(grid):
    with pytest.raises(LimitError, match=r"too dense.*likelihood weighting"):
        grid.query("28,29", {"29,29": "on"})
    estimate = grid.query("28,29", {"29,29": "on"}, samples=5000)["on"]
    assert estimate == pytest.approx(0.3 * 0.9 / (0.3 * 0.9 + 0.7 * 0.2), abs=0.03)


def test_rows_too_dense_together_are_answered_apart(pump, with_gaps, monkeypatch):
    table = with_gaps(pump.sample(200, seed=0), 0.05)
    together = pump.predict_proba("floor", table)
    monkeypatch.setattr(limits, "EXACT_CELLS", 30)
    with pytest.raises(LimitError):
        pump.most_probable()
    assert pump.predict_proba("floor", table) == pytest.approx(together)


def test_likelihood_weighting_approaches_the_exact_posteriors(pump):
    table = {"flow": ["low", None], "current": ["high", "low"]}
    estimate = pump.predict_proba("worn_bearing", table, samples=200_000)
    assert estimate == pytest.approx(pump.predict_proba("worn_bearing", table), abs=0.01)


@pytest.mark.parametrize("evidence", [{}, {"v2": "a"}])
def test_samples_occur_as_often_as_their_probability(evidence, random_network, worlds):
    net = random_network(3)
    drawn = Counter(zip(*net.sample(40_000, evidence, seed=0).values(), strict=True))
    joint = {tuple(world.values()): p for world, p in worlds(net, evidence) if p}
    assert drawn.keys() <= joint.keys()
    for world, p in joint.items():
        assert drawn[world] / 40_000 == pytest.approx(p / sum(joint.values()), abs=0.008)


def test_a_seed_repeats_a_sample(pump):
    assert pump.sample(50, seed=1) == pump.sample(50, seed=1) != pump.sample(50, seed=2)


def test_checks_are_ranked_by_mutual_information():
    net = BayesianNetwork(
        dict.fromkeys(["fault", "idle", "noisy", "exact"], tuple("ab")),
        [("fault", "noisy"), ("fault", "exact")],
        {
            "fault": [0.5, 0.5],
            "idle": [0.3, 0.7],
            "noisy": [[0.9, 0.1], [0.1, 0.9]],
            "exact": np.eye(2),
        },
    )
    bits = net.next_checks(["fault"])
    assert list(bits) == ["exact", "noisy", "idle"]
    assert list(bits.values()) == pytest.approx([1, 1 + 0.9 * log2(0.9) + 0.1 * log2(0.1), 0])
    assert net.next_checks(["fault"], {"exact": "a"}) == pytest.approx({"idle": 0, "noisy": 0})


def test_what_two_faults_share_is_counted_once():
    net = BayesianNetwork(
        dict.fromkeys(["fault", "twin", "sign"], tuple("ab")),
        [("fault", "twin"), ("fault", "sign")],
        {"fault": [0.5, 0.5], "twin": np.eye(2), "sign": np.eye(2)},
    )
    assert net.next_checks(["fault", "twin"]) == pytest.approx({"sign": 1})
