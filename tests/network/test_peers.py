"""The same answers as pgmpy and pyAgrum give, and the files that they write."""

import numpy as np
import pandas as pd
import pyagrum as gum
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.readwrite import BIFReader, BIFWriter

from spamnb import BayesianNetwork

FAULTS = ["worn_bearing", "clogged_filter", "weak_supply"]
HARD, SOFT = {"flow": "low"}, {"vibration": [0.3, 0.9], "floor": [0.2, 0.6]}


def test_pgmpy_gives_the_same_joint_and_best_combination_under_soft_evidence(pump):
    states = pump.states
    peer = VariableElimination(BIFReader(string=pump.to_bif()).get_model())
    virtual = [
        TabularCPD(name, 2, np.c_[weights], state_names={name: states[name]})
        for name, weights in SOFT.items()
    ]
    joint = peer.query(FAULTS, HARD, virtual, show_progress=False)
    for combination, share in pump.joint(FAULTS, HARD | SOFT).items():
        assert share == pytest.approx(
            joint.get_value(**dict(zip(FAULTS, combination, strict=True)))
        )
    best = peer.map_query(FAULTS, HARD, virtual, show_progress=False)
    assert pump.most_probable(HARD | SOFT, targets=FAULTS) == best


def test_pyagrum_gives_the_same_posteriors_and_joint_under_soft_evidence(pump, tmp_path):
    pump.write(tmp_path / "pump.bif")
    peer = gum.LazyPropagation(gum.loadBN(str(tmp_path / "pump.bif")))
    peer.setEvidence(HARD | SOFT)
    for name, posterior in pump.posteriors(list(pump.states), HARD | SOFT).items():
        assert list(posterior.values()) == pytest.approx(peer.posterior(name).tolist(), abs=1e-6)
    assert pump.probability(HARD | SOFT) == pytest.approx(peer.evidenceProbability())
    peer.addJointTarget({*FAULTS})
    joint = peer.jointPosterior({*FAULTS})
    for combination, share in pump.joint(FAULTS, HARD | SOFT).items():
        assert share == pytest.approx(joint[dict(zip(FAULTS, combination, strict=True))], abs=1e-6)


def test_under_constraints_the_search_scores_no_worse_than_pyagrums(pump):
    table = pd.DataFrame(pump.sample(3000, seed=0))
    required, forbidden = ("floor", "current"), ("worn_bearing", "speed")
    learner = gum.BNLearner(table)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.addMandatoryArc(*required)
    learner.addForbiddenArc(*forbidden)
    theirs = [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]
    ours = BayesianNetwork.learn(table, "bic", required=[required], forbidden=[forbidden]).edges

    def bic(edges):
        assert required in edges
        assert forbidden not in edges
        net = BayesianNetwork(pump.states, edges).fit(table, "mle")
        free = sum(own[..., 1:].size for own in net.tables.values())
        return net.log_likelihood(table).sum() - free * np.log(len(table)) / 2

    assert bic(ours) >= bic(theirs) - 1e-6


@pytest.mark.parametrize("parent", ["dose", "dose(mg)"])
@pytest.mark.parametrize(
    "states", [["low(0-9)", "high(10+)"], ["(a)", "b)"], ["<5%", "[5-9]"], ["a/b", "é&c"]], ids=str
)
def test_pgmpys_bif_is_read_whatever_its_names_hold(parent, states):
    names = {parent: states, "effect": states}
    peer = DiscreteBayesianNetwork([(parent, "effect")])
    peer.add_cpds(
        TabularCPD(parent, 2, [[0.3], [0.7]], state_names=names),
        TabularCPD("effect", 2, [[0.9, 0.2], [0.1, 0.8]], [parent], [2], state_names=names),
    )
    net = BayesianNetwork.from_bif(str(BIFWriter(peer)))
    for each in net, BayesianNetwork.from_bif(net.to_bif()):
        assert each.states == names
        assert each.tables["effect"].tolist() == [[0.9, 0.1], [0.2, 0.8]]
