"""The ROC curve of spam and ham scores, and the figures read from it. Both classes must occur."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_RESAMPLES = 1000
# Ranks are pooled into this many for the bootstrap. Pairs within one pool count as ties.
_POOLS = 1000


def _counts_by_rank(spam: Floats, ham: Floats) -> tuple[Ints, Ints]:
    """The spam and the ham at each distinct score, lowest score first."""
    scores, rank = np.unique(np.concatenate([spam, ham]), return_inverse=True)
    return (
        np.bincount(rank[: len(spam)], minlength=len(scores)),
        np.bincount(rank[len(spam) :], minlength=len(scores)),
    )


def _percent_misordered(spam_at: Ints, ham_at: Ints) -> Floats:
    """Both are (..., ranks), and the result is (...)."""
    spam_below = spam_at.cumsum(axis=-1) - spam_at / 2  # a tie counts as half
    pairs = spam_at.sum(axis=-1) * ham_at.sum(axis=-1)
    return 100 * (ham_at * spam_below).sum(axis=-1) / pairs


def one_minus_roca_percent(spam: Floats, ham: Floats) -> float:
    """100 (1 - area under the curve) = 100 (P(ham > spam) + P(ham = spam) / 2).

    >>> one_minus_roca_percent(np.array([1.0, 3.0]), np.array([0.0, 1.0]))
    12.5
    """
    return float(_percent_misordered(*_counts_by_rank(spam, ham)))


def bootstrap_interval(spam: Floats, ham: Floats, seed: int = 0) -> tuple[float, float]:
    """The 95% percentile interval of (1-ROCA)%, resampling each class on its own.

    Only the order of the classes matters, so a run of ranks that hold one class is pooled, and a
    resample is a multinomial draw over the pools.
    """
    spam_at, ham_at = _counts_by_rank(spam, ham)
    kind = np.sign(spam_at) - np.sign(ham_at)  # 1: only spam, -1: only ham, 0: both
    starts = np.flatnonzero((np.diff(kind, prepend=2) != 0) | (kind == 0))
    starts = starts[:: 1 + len(starts) // _POOLS]
    random = np.random.default_rng(seed)
    spam_draws, ham_draws = (  # each (resamples, pools)
        random.multinomial(at.sum(), np.add.reduceat(at, starts) / at.sum(), _RESAMPLES)
        for at in (spam_at, ham_at)
    )
    low, high = np.percentile(_percent_misordered(spam_draws, ham_draws), [2.5, 97.5])
    return float(low), float(high)


def curve(spam: Floats, ham: Floats) -> tuple[Floats, Floats]:
    """The shares of ham lost and of spam missed, as the threshold rises past each score."""
    spam_at, ham_at = _counts_by_rank(spam, ham)
    ham_lost = (len(ham) - np.append(0, ham_at.cumsum())) / len(ham)
    spam_missed = np.append(0, spam_at.cumsum()) / len(spam)
    return ham_lost, spam_missed


def spam_missed_at(spam: Floats, ham: Floats, accepted_ham_loss: float) -> float:
    """The least share of spam missed by any threshold that loses no more ham than is accepted."""
    ham_lost, spam_missed = curve(spam, ham)
    return float(spam_missed[ham_lost <= accepted_ham_loss].min())
