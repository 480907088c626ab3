"""Exact answers for rows of evidence: posteriors, probabilities, explanations, information."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np

from spamnb.errors import InputError
from spamnb.network import limits
from spamnb.network.bucket_tree import batches
from spamnb.network.elimination import Elimination
from spamnb.network.graph import Array, Codes, Net, is_impossible

MAX_HYPOTHESES = 1024


def _eliminations(
    net: Net, codes: Codes, wanted: Collection[int], maximise: bool = False, together: bool = False
) -> Iterator[tuple[Array, Elimination]]:
    """Each batch's rows and its upward pass. Raises if a row's evidence is impossible."""
    for batch in batches(net.dag, codes, wanted, together):
        elimination = Elimination(net, batch, wanted if maximise else ())
        impossible = batch.rows[is_impossible(elimination.log_probability)]
        if len(impossible):
            where = f" in row {impossible.min() + 1}" if codes.shape[1] > 1 else ""
            raise InputError(
                f"the evidence{where} is impossible: the network gives it probability 0. "
                f"Check its values, or replace the zeros in the network's tables"
            )
        yield batch.rows, elimination


def posteriors(net: Net, codes: Codes, targets: Sequence[int]) -> list[Array]:
    """For each target, P(target | row) as (rows, states)."""
    answers = [np.empty((codes.shape[1], size)) for size in net.dag.shape(targets)]
    for rows, elimination in _eliminations(net, codes, targets):
        for answer, target in zip(answers, targets, strict=True):
            answer[rows] = elimination.marginal(target).T
    return answers


def joint(net: Net, row: Codes, targets: Sequence[int]) -> Array:
    """P(targets | row), with an axis for each target."""
    ((_, elimination),) = _eliminations(net, row, targets, together=True)
    return elimination.joint(tuple(targets))[..., 0]


def marginal_map(net: Net, row: Codes, targets: Sequence[int]) -> list[int]:
    """The targets' best joint state: all else is summed out before they are maximised."""
    wanted = set(targets)
    ((_, elimination),) = _eliminations(net, row, wanted, maximise=True, together=True)
    return elimination.complete(_best, wanted)[list(targets), 0].tolist()


def log_probabilities(net: Net, codes: Codes) -> Array:
    """log P(the observed part of each row), which is -inf for a row that cannot occur."""
    logs = np.empty(codes.shape[1])
    for batch in batches(net.dag, codes):
        logs[batch.rows] = Elimination(net, batch).log_probability
    return np.where(is_impossible(logs), -np.inf, logs)


def complete(
    net: Net, codes: Codes, choose: Callable[[Array], Array], maximise: bool = False
) -> Codes:
    """Fill in every missing value: see `Elimination.complete`."""
    filled, variables = np.empty_like(codes), range(len(net.dag))
    for rows, elimination in _eliminations(net, codes, variables, maximise):
        filled[:, rows] = elimination.complete(choose, variables)
    return filled


def most_probable(net: Net, codes: Codes) -> Codes:
    """The most probable explanation of each row: the best joint state of all that it misses."""
    return complete(net, codes, _best, maximise=True)


def _best(weights: Array) -> Array:
    return weights.argmax(axis=0)


def information(net: Net, evidence: Codes, targets: Iterable[int], checks: Sequence[int]) -> Array:
    """I(targets; check | evidence) = H(check) - sum over t of P(t) H(check | t), in bits.

    t runs over the joint states of the targets, or over the likeliest if there are very many.
    """
    max_rows = min(MAX_HYPOTHESES, limits.VALUES // sum(net.dag.sizes))
    hypotheses, belief = evidence, np.ones(1)
    for target in targets:
        joint = belief[:, None] * posteriors(net, hypotheses, [target])[0]
        likeliest = np.argsort(-joint, axis=None)[: min(max_rows, np.count_nonzero(joint))]
        rows, states = np.unravel_index(likeliest, joint.shape)
        hypotheses, belief = hypotheses.take(rows, axis=1), joint[rows, states]
        hypotheses[target] = states
        belief /= belief.sum()
    gains = [
        _entropy(belief @ given) - belief @ _entropy(given)
        for given in posteriors(net, hypotheses, checks)
    ]
    return np.maximum(gains, 0.0)


def _entropy(probabilities: Array) -> Array:
    return -(probabilities * np.log2(np.where(probabilities > 0, probabilities, 1))).sum(axis=-1)
