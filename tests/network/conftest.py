from itertools import product
from pathlib import Path

import numpy as np
import pytest

from spamnb import BayesianNetwork


@pytest.fixture
def pump():
    return BayesianNetwork.read(Path(__file__).parents[2] / "corpora/networks/pump.bif")


@pytest.fixture
def burglary():
    """The alarm of Russell and Norvig's Artificial Intelligence: A Modern Approach."""
    return BayesianNetwork(
        {name: ["yes", "no"] for name in ["burglary", "quake", "alarm", "john", "mary"]},
        [("burglary", "alarm"), ("quake", "alarm"), ("alarm", "john"), ("alarm", "mary")],
        {
            "burglary": [0.001, 0.999],
            "quake": [0.002, 0.998],
            "alarm": [[[0.95, 0.05], [0.94, 0.06]], [[0.29, 0.71], [0.001, 0.999]]],
            "john": [[0.9, 0.1], [0.05, 0.95]],
            "mary": [[0.7, 0.3], [0.01, 0.99]],
        },
    )


@pytest.fixture(scope="session")
def random_network():
    """Networks of a few variables with one to three states, and some zeros in their tables."""

    def make(seed, variables=6):
        random = np.random.default_rng(seed)
        names = [f"v{number}" for number in random.permutation(variables)]
        states = {name: list("abc"[: random.choice([1, 2, 2, 3, 3])]) for name in sorted(names)}
        edges = [
            (names[parent], child)
            for place, child in enumerate(names)
            for parent in random.permutation(place)[: random.integers(4)]
        ]
        tables = {}
        for name, table in BayesianNetwork(states, edges).tables.items():
            weights = random.random(table.shape) * (random.random(table.shape) > 0.2)
            weights[..., 0] += 0.01
            tables[name] = weights / weights.sum(axis=-1, keepdims=True)
        return BayesianNetwork(states, edges, tables)

    return make


@pytest.fixture(scope="session")
def worlds():
    """Every full assignment that agrees with some evidence, and its probability by definition."""

    def enumerate_them(net, evidence):
        states, parents, tables = net.states, net.parents, net.tables
        for values in product(*([evidence[n]] if evidence.get(n) else states[n] for n in states)):
            world = dict(zip(states, values, strict=True))
            at = {name: states[name].index(value) for name, value in world.items()}
            factors = [tables[n][*(at[one] for one in [*parents[n], n])] for n in states]
            yield world, np.prod(factors)

    return enumerate_them


@pytest.fixture(scope="session")
def with_gaps():
    def hide(table, share):
        random = np.random.default_rng(1000)
        return {
            name: [None if random.random() < share else value for value in values]
            for name, values in table.items()
        }

    return hide


@pytest.fixture(scope="session")
def grid():
    """30 by 30 variables, each the child of two neighbours: far too dense for exact inference."""
    states = {f"{x},{y}": ["on", "off"] for x in range(30) for y in range(30)}
    edges = [(f"{x - 1},{y}", f"{x},{y}") for x in range(1, 30) for y in range(30)]
    edges += [(f"{x},{y - 1}", f"{x},{y}") for x in range(30) for y in range(1, 30)]
    tables = BayesianNetwork(states, edges).tables
    tables = {name: table * [0.6, 1.4] for name, table in tables.items()}
    tables["29,29"] = [[[0.9, 0.1], [0.9, 0.1]], [[0.2, 0.8], [0.2, 0.8]]]
    return BayesianNetwork(states, edges, tables)
