"""Random draws from a network: forward, weighted by evidence, exact, and by Gibbs sweeps."""

from collections.abc import Container, Sequence

import numpy as np

from spamnb.batching import slices
from spamnb.bayes.logspace import softmax
from spamnb.errors import InputError
from spamnb.network import inference
from spamnb.network.graph import MISSING, Array, Codes, Net, cell_numbers, is_impossible

BLOCK_ROWS, BLOCK_VALUES = 50_000, 20_000_000  # the most that likelihood weighting draws at once
GIBBS_CELLS = 1_000_000  # rows times states, at once


def draw(weights: Array, random: np.random.Generator) -> Array:
    """One state a row, in proportion to weights (states, rows)."""
    bounds = weights.cumsum(axis=0)
    return (bounds[:-1] <= random.random(weights.shape[1]) * bounds[-1]).sum(axis=0)


def forward(
    net: Net, evidence: Codes, random: np.random.Generator, only: Container[int] | None = None
) -> Codes:
    """Draw each missing value given its parents. `only` limits this to an ancestral set."""
    codes = evidence.copy()
    for variable in net.dag.order if only is None else filter(only.__contains__, net.dag.order):
        table = net.tables[variable]
        cells = cell_numbers(codes, net.dag.parents[variable], table.shape[:-1])
        chance = random.random(len(cells))
        states = np.zeros_like(codes[variable])
        # A state at a time, so that memory does not grow with rows times states.
        bounds = table.reshape(-1, table.shape[-1]).T.cumsum(axis=0)
        for bound in bounds[:-1] / bounds[-1]:
            states += bound[cells] <= chance
        np.copyto(codes[variable], states, where=codes[variable] == MISSING)
    return codes


def posterior_draws(net: Net, evidence: Codes, random: np.random.Generator) -> Codes:
    """Draw what each row misses from its exact posterior."""
    if (evidence == MISSING).all():
        return forward(net, evidence, random)
    return inference.complete(net, evidence, lambda weights: draw(weights, random))


def weighted_posteriors(
    net: Net, evidence: Codes, targets: Sequence[int], samples: int, random: np.random.Generator
) -> list[Array]:
    """`inference.posteriors` by likelihood weighting, whose cost does not depend on density.

    A forward draw counts as much as the product of P(value | its parents) over the evidence.
    """
    if samples < 1:
        raise InputError(f"likelihood weighting needs at least one sample, not {samples}")
    block = min(BLOCK_ROWS, BLOCK_VALUES // len(net.dag))
    masses = [np.full((evidence.shape[1], size), -np.inf) for size in net.dag.shape(targets)]
    for row, given in enumerate(evidence.T):
        observed = np.flatnonzero(given != MISSING).tolist()
        relevant = net.dag.ancestry([*targets, *observed])
        for start in range(0, samples, block):
            copies = given[:, None].repeat(min(block, samples - start), 1)
            codes = forward(net, copies, random, relevant)
            log_weights = np.zeros(codes.shape[1])
            for variable in observed:
                log_weights += net.log_tables[variable][*codes[list(net.dag.families[variable])]]
            for mass, target in zip(masses, targets, strict=True):
                np.logaddexp.at(mass[row], codes[target], log_weights)
        if masses and is_impossible(masses[0][row]).all():
            where = f" in row {row + 1}" if evidence.shape[1] > 1 else ""
            raise InputError(
                f"none of {samples:,} samples agrees with the evidence{where}, which is "
                f"impossible or very rare: check its values, or take more samples"
            )
    return [softmax(mass) for mass in masses]


def gibbs_sweep(net: Net, codes: Codes, missing: Array, random: np.random.Generator) -> None:
    """Draw each value marked in `missing` again, in place, given its Markov blanket."""
    dag = net.dag
    for variable in np.flatnonzero(missing.any(axis=1)).tolist():
        gaps = np.flatnonzero(missing[variable])
        states = np.arange(dag.sizes[variable])[:, None]
        for part in slices(len(gaps), max(1, GIBBS_CELLS // len(states))):
            rows = gaps[part]
            logs = np.zeros((len(states), len(rows)))
            for child in (variable, *dag.children[variable]):
                family = dag.families[child]
                cell = [states if one == variable else codes[one, rows] for one in family]
                logs += net.log_tables[child][*cell]
            codes[variable, rows] = draw(np.exp(logs - logs.max(axis=0)), random)
