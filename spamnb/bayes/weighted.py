"""Naive Bayes for two classes, in which a row counts only as much as the model was wrong about it.

This is discriminative frequency estimation (Su, Zhang, Ling and Matwin, ICML 2008). With F a
row's distinct features, and y = +1 for class 1 and -1 for class 0:

    z = scale(|F|) * sum over f in F of log((n[f, 1] + alpha) / (n[f, 0] + alpha))
    w = P(the label is right | z) / (1 + exp(y z)),  z taken without the row's own counts

and the row adds w to its class's count of each f in F. So the table is a weighted sum of rows.
docs/measurements.md has what each constant is worth.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.counts import CountTable
from spamnb.bayes.logspace import logistic
from spamnb.bayes.rows import Rows

# Against 0.05 and 0.014, these two make a quarter fewer errors when 5% of labels are wrong, and
# as many when none is.
ALPHA = 0.08
GAIN = 0.011
LENGTH_POWER = 0.75  # a tenth fewer errors than 0.5, and a third fewer on text messages
SHORT = 10  # features added to each length, so that a row of one or two is not all-powerful
WEIGHT_POWER = 0.25  # short rows weigh more: 3% to 6% fewer errors
# With 5% of labels flipped, doubt cuts the error by half or more. At a higher rate it also
# doubts the first few ham of a new user.
WRONG_LABELS = 0.08
DOUBT = 2.0
DOUBT_WEIGHT = 10.0  # the smaller class's weight at which doubt has half its strength
# Above 0, so that corrections which agree win in the end; 0.03 let in a sixth more noise.
MIN_BELIEF = 0.01
# Weights are whole numbers of this step, so float32 sums are exact and forgetting leaves no trace.
STEP = 1 / 256


def log_ratios(table: CountTable, rows: Rows, own: NDArray[Any] | None = None) -> NDArray[Any]:
    """Each row's sum of log count ratios, leaving out its `own` weights (rows, 2) if given."""
    counts = rows.gather(table.counts)  # (entries, 2), a copy
    if own is not None:
        counts -= own.repeat(rows.sizes, axis=0)
    counts += ALPHA
    ratios = counts[:, 1] / counts[:, 0]
    return rows.sum(np.log(ratios, out=ratios))


def scale(sizes: NDArray[Any]) -> NDArray[Any]:
    """What one log ratio is worth in a row of this size: features repeat each other's evidence."""
    return GAIN * (1000 / (sizes + SHORT)) ** LENGTH_POWER


def margins(
    table: CountTable, rows: Rows, labels: NDArray[Any], held: NDArray[Any]
) -> NDArray[Any]:
    """y z for rows that are in the table with the weights `held`."""
    z = scale(rows.sizes) * log_ratios(table, rows, by_class(labels, held))
    return np.where(labels, z, -z)


def weights(table: CountTable, sizes: NDArray[Any], margins: NDArray[Any]) -> NDArray[Any]:
    """w for rows of these sizes and margins."""
    # Only a table that has seen both classes may doubt a label.
    seen = table.class_weights.min()
    sureness = DOUBT * seen / (seen + DOUBT_WEIGHT)
    belief = logistic(sureness * margins + np.log((1 - WRONG_LABELS) / WRONG_LABELS))
    w = logistic(-margins) * np.maximum(belief, MIN_BELIEF)
    return np.round(w * (500 / (sizes + SHORT)) ** WEIGHT_POWER / STEP) * STEP


def by_class(labels: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """(rows, 2): each row's weight under its label, and 0 under the other."""
    spread = np.zeros((len(labels), 2), np.float32)
    spread[np.arange(len(labels)), labels.astype(np.intp)] = weights
    return spread
