"""Exact answers for one case: from the junction tree if there is one, or else by elimination."""

from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np

from spamnb.network import inference, limits
from spamnb.network.bucket_tree import ranked
from spamnb.network.evidence import Findings
from spamnb.network.graph import Array, Net
from spamnb.network.junction_tree import JunctionTree

MAX_RANKED = 1_000  # variables; ordering more would keep a first query waiting
MAX_JOINT_CELLS = 500_000  # a junction tree's cells times the joint states of the targets
MIN_PROBABILITY = 1e-200  # of the evidence. Below it elimination takes over: it cannot underflow


class Queries:
    def __init__(self, net: Net) -> None:
        self.net = net

    @cached_property
    def _ranked(self) -> Net:
        net = self.net
        return Net(ranked(net.dag), net.tables) if len(net.dag) <= MAX_RANKED else net

    @cached_property
    def _tree(self) -> JunctionTree | None:
        return JunctionTree.of(self._ranked)

    def posteriors(self, findings: Findings, targets: Sequence[int]) -> list[Array]:
        """P(target | evidence) for each target, as (states,)."""
        if len(targets) == 1 and (joint := self._joint_by_tree(findings, targets)) is not None:
            return [joint]
        if self._tree and len(targets) > 1:
            marginals = self._tree.marginals(findings, targets)
            if marginals[0].sum() > MIN_PROBABILITY:
                return [marginal / marginal.sum() for marginal in marginals]
        return [rows[0] for rows in inference.posteriors(*findings.as_row(self._ranked), targets)]

    def joint(self, findings: Findings, targets: Sequence[int]) -> Array:
        """P(targets | evidence), with an axis for each target."""
        remedy = "name fewer variables, or ask only for their most probable combination"
        limits.check(
            prod(self.net.dag.shape(targets)), limits.PROBABILITIES, "joint states", remedy
        )
        limits.check(len(targets), limits.JOINT_VARIABLES, "variables in a joint query", remedy)
        joint = self._joint_by_tree(findings, targets)
        return inference.joint(*findings.as_row(self._ranked), targets) if joint is None else joint

    def marginal_map(self, findings: Findings, targets: Sequence[int]) -> list[int]:
        """The most probable joint state of the targets, with all other variables summed out."""
        joint = self._joint_by_tree(findings, targets)
        if joint is None:
            return inference.marginal_map(*findings.as_row(self._ranked), targets)
        return list(map(int, np.unravel_index(joint.argmax(), joint.shape)))

    def _joint_by_tree(self, findings: Findings, targets: Sequence[int]) -> Array | None:
        tree, states = self._tree, prod(self.net.dag.shape(targets))
        if (
            not tree
            or tree.cells * states > MAX_JOINT_CELLS
            or len(targets) > limits.JOINT_VARIABLES
        ):
            return None
        joint = tree.joint(findings, targets)
        total = joint.sum()
        return joint / total if total > MIN_PROBABILITY else None
