"""What is known in one case: states that were observed, and soft evidence."""

from dataclasses import dataclass

import numpy as np

from spamnb.network.graph import MISSING, Array, Codes, Net


@dataclass(frozen=True)
class Findings:
    """Evidence by the numbers of its variables."""

    states: dict[int, int]
    likelihoods: dict[int, Array]  # each (states,): P(what was seen | state), the largest being 1
    log_scale: float = 0.0  # the log of all that the likelihoods were divided by

    def as_row(self, net: Net) -> tuple[Net, Codes]:
        """A network and one row of plain evidence that have the same posteriors.

        This is Pearl's virtual evidence: each likelihood becomes the table of a new, observed
        child. The new variables come last.
        """
        soft = self.likelihoods
        codes = np.full((len(net.dag) + len(soft), 1), MISSING, np.int16)
        codes[list(self.states), 0] = list(self.states.values())
        codes[len(net.dag) :] = 0
        if not soft:
            return net, codes
        tables = {one: np.column_stack([seen, 1 - seen]) for one, seen in soft.items()}
        return net.with_leaves(tables), codes
