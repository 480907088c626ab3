"""Two classes from a few labelled texts and many others.

The model is a mixture of two multinomials in which the labelled texts keep their components
(Nigam, McCallum, Thrun and Mitchell, Machine Learning 39, 2000).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags

from spamnb.bayes.em import EM
from spamnb.bayes.mixture.families import Multinomial
from spamnb.bayes.mixture.steps import MixtureSteps

LENGTH = 10  # words that each text counts as, so that a long one says no more than a short one
SMOOTHING = 0.02  # of a component's words are spread evenly
LABELLED_SHARE = 0.15  # each class's labelled texts weigh this share of the unlabelled ones
STEPS = 3  # run to its end, EM follows topics and drifts away from the labels


def log_ratios(presence: Any, known: NDArray[Any], guesses: NDArray[Any]) -> NDArray[Any]:
    """The mean of log P(word | class 1) / P(word | class 0) for each row.

    The labelled rows come first, and `known` has their classes. `guesses` has the others' first
    probabilities of class 1. The result leaves out the labelled rows' counts, so that those rows
    can stand for texts that are yet to come.
    """
    X = diags(1 / np.maximum(presence @ np.ones(presence.shape[1]), 1e-300)) @ presence
    labelled_weights = np.maximum(LABELLED_SHARE * len(guesses) / np.bincount(known), 1)[known * 1]
    weights = np.append(labelled_weights, np.ones(len(guesses)))
    allowed = np.vstack([np.column_stack([~known, known]), np.ones((len(guesses), 2), bool)])
    alpha = SMOOTHING * LENGTH * weights.sum() / (2 * X.shape[1])
    steps = MixtureSteps(Multinomial(), LENGTH * X, weights, allowed, alpha)

    ones = np.append(known, guesses)
    start = steps.maximise(np.column_stack([1 - ones, ones]) * weights[:, None])
    fit = EM(steps.expect, steps.maximise, max_iterations=STEPS - 1).run(start)
    shares, _ = steps.expect(fit.parameters)
    shares[: len(known)] = 0
    in_class_0, in_class_1 = steps.maximise(shares).probabilities.T
    return X @ np.log(in_class_1 / in_class_0)
