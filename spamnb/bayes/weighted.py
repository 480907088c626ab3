"""Naive Bayes in which a row counts only as much as the model was wrong about it.

This is discriminative frequency estimation (Su, Zhang, Ling and Matwin, ICML 2008), for any number
of classes. With n[f, k] the count of feature f in class k, and F a row's distinct features:

    g[f]     = (1 + the weight of all rows that have f) ^ -rarity_power
    score[k] = gain * (1000 / (sum over F of g^2 + 10)) ^ length_power * sum over F of g * t[f, k]
    w        = P(the label is right) * (1 - softmax(score)[label]) * (500 / (|F| + 10)) ^ 0.25

t is log(n + alpha), or n itself. The scores for w leave out the row's own counts. The row adds w to
its class's count of each f in F, and may take as much from its strongest rival classes. So the
table is a weighted sum of rows, and a row can be taken out again exactly.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.counts import CountTable
from spamnb.bayes.logspace import logistic
from spamnb.bayes.rows import Rows

SHORT = 10  # features added to each length, so that a row of one or two is not all-powerful
WEIGHT_POWER = 0.25  # short rows weigh more: 3% to 6% fewer errors
DOUBT = 2.0  # how far a margin is trusted against a label
DOUBT_WEIGHT = 10.0  # the smallest class's weight at which doubt has half its strength
MIN_BELIEF = 0.01  # so that corrections which agree win in the end; 0.03 let in a sixth more noise
# Weights are whole numbers of this step, so float32 sums are exact and forgetting leaves no trace.
STEP = 1 / 256
STABLE = 0.03  # a change of weight that counts as none
MAX_BLOCK = 32  # rows that are weighed together
MAX_RIVALS = 3  # more gain under 0.2 points of accuracy

RIVALS = f"S{4 * MAX_RIVALS}"  # pairs of uint16: a class, and the steps that the row takes from it
_MAX_CELLS = 250_000  # that are gathered at once: these stay in the processor's cache
_FLOOR = np.finfo(np.float32).min / 2  # the score of a class that has no rows


class Weights(NamedTuple):
    """What some rows count for. Each field is (rows,)."""

    labels: NDArray[Any]
    weights: NDArray[Any]
    rivals: NDArray[Any]  # of the type RIVALS

    @classmethod
    def zeros(cls, labels: NDArray[Any]) -> "Weights":
        return cls(labels, np.zeros(len(labels), np.float32), np.zeros(len(labels), RIVALS))

    def times(self, factors: NDArray[Any]) -> "Weights":
        pairs = self.rival_pairs().copy()
        pairs[..., 1] = np.rint(pairs[..., 1] * factors[:, None])
        return Weights(self.labels, np.rint(self.weights * factors / STEP) * STEP, _packed(pairs))

    def rival_pairs(self) -> NDArray[Any]:
        """(rows, MAX_RIVALS, 2): each rival class, and its steps."""
        return np.ascontiguousarray(self.rivals).view("<u2").reshape(-1, MAX_RIVALS, 2)


class WeightedLearner(NamedTuple):
    """The formula's constants. A table for it has `columns(classes)` columns."""

    gain: float
    length_power: float
    alpha: float | None = None  # with None, the counts are used without a logarithm
    rarity_power: float = 0.0  # above 0, the table's last column is each feature's total weight
    has_rivals: bool = False
    wrong_labels: float = 0.0  # the share of labels that is expected to be wrong
    sharpness: float = 1.0  # with `lead_power`, see `calibration`
    lead_power: float = 0.0

    def columns(self, classes: int) -> int:
        return classes + bool(self.rarity_power)

    def amounts(self, weights: Weights, columns: int) -> NDArray[Any]:
        """(rows, columns): what each row adds to the counts of each of its features."""
        amounts = np.zeros((len(weights.labels), columns), np.float32)
        rows = np.arange(len(amounts))
        if self.has_rivals:
            pairs = weights.rival_pairs()
            np.subtract.at(
                amounts, (rows[:, None], pairs[..., 0]), pairs[..., 1] * np.float32(STEP)
            )
        amounts[rows, weights.labels] = weights.weights
        if self.rarity_power:
            amounts[:, -1] = weights.weights
        return amounts

    def sums(
        self, table: CountTable, rows: Rows, own: NDArray[Any] | None = None
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The two sums over F: of g * t, (rows, classes), and of g^2, (rows,).

        `own` are the rows' `amounts`, to be left out.
        """
        if len(rows) > 1 and len(rows.columns) * table.classes > _MAX_CELLS:
            half = len(rows) // 2
            halves = [
                self.sums(table, rows.part(some), None if own is None else own[some])
                for some in (slice(0, half), slice(half, len(rows)))
            ]
            sums, sizes = map(np.concatenate, zip(*halves, strict=True))
            return sums, sizes
        terms = rows.gather(table.counts)  # (entries, columns), a copy
        if own is not None and own.any():
            terms -= own.repeat(rows.sizes, axis=0)
        sizes = rows.sizes
        if self.rarity_power:
            rarity = (1 + terms[:, -1]) ** np.float32(-self.rarity_power)  # (entries,)
            sizes, terms = rows.sum(rarity * rarity), terms[:, :-1]
            rows = Rows(rows.starts, rows.columns, rarity)
        if self.alpha is None:
            return rows.sum(terms), sizes
        # Only differences between scores matter, so measuring from class 0 saves a logarithm.
        terms += self.alpha
        sums = np.zeros((len(rows), terms.shape[1]), terms.dtype)
        for label in range(1, terms.shape[1]):
            sums[:, label] = rows.sum(np.log(terms[:, label] / terms[:, 0]))
        return sums, sizes

    def scale(self, sizes: NDArray[Any]) -> NDArray[Any]:
        """What one term is worth in a row of this size: features repeat each other's evidence."""
        return self.gain * (1000 / (sizes + SHORT)) ** self.length_power

    def scores(
        self, table: CountTable, rows: Rows, own: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        """(rows, classes)."""
        sums, sizes = self.sums(table, rows, own)
        return sums * self.scale(sizes)[:, None]

    def calibration(self, scores: NDArray[Any]) -> NDArray[Any]:
        """(rows, 1): the factor that turns each row's scores into log-probabilities.

        A small lead of the best class over the second is worth more than its size says, and a
        large one less. Allowing for that halves the calibration error of a constant factor.
        """
        best = np.sort(scores, axis=1)[:, -2:].astype(float)
        return self.sharpness * (1 + best[:, -1:] - best[:, :1]) ** -self.lead_power

    def weigh(
        self, table: CountTable, rows: Rows, old: Weights, known: NDArray[Any] | None = None
    ) -> tuple[Weights, NDArray[Any]]:
        """New weights for rows that are in the table with the `old` ones, and their margins.

        `known`, (classes,), says which classes have rows. The others are no one's rivals.
        """
        scores = self.scores(table, rows, self.amounts(old, table.classes))
        return self.weigh_scored(table, scores, rows.sizes, old.labels, known)

    def weigh_scored(
        self,
        table: CountTable,
        scores: NDArray[Any],
        sizes: NDArray[Any],
        labels: NDArray[Any],
        known: NDArray[Any] | None,
    ) -> tuple[Weights, NDArray[Any]]:
        """The same, from scores that leave the rows out. A margin is its label's log-odds."""
        rows = np.arange(len(labels))
        others = scores.copy() if known is None else np.where(known, scores, _FLOOR)
        others[rows, labels] = _FLOOR
        margins = scores[rows, labels] - np.logaddexp.reduce(others, axis=1)
        errors = logistic(-margins) * self._belief(table, margins)
        steps = np.rint(errors * (500 / (sizes + SHORT)) ** WEIGHT_POWER / STEP)
        pairs = np.zeros((len(labels), MAX_RIVALS, 2), "<u2")
        if self.has_rivals:
            rivals = others.argsort(axis=1)[:, : -MAX_RIVALS - 1 : -1]  # the strongest first
            shares = others[rows[:, None], rivals]
            shares = np.exp(shares - shares[:, :1])
            shares *= (steps / shares.sum(axis=1))[:, None]
            pairs[:, : rivals.shape[1], 0], pairs[:, : rivals.shape[1], 1] = rivals, np.rint(shares)
        return Weights(labels, steps * STEP, _packed(pairs)), margins

    def least_class_weight(self, table: CountTable) -> float:
        """How much the table knows of its smallest class. Signed counts tell only the mean."""
        weights = table.class_weights
        return float(weights[-1] / table.classes if self.has_rivals else weights.min())

    def _belief(self, table: CountTable, margins: NDArray[Any]) -> NDArray[Any] | float:
        """P(the label is right). Only a table that has seen every class may doubt a label."""
        if not self.wrong_labels:
            return 1.0
        seen = self.least_class_weight(table)
        prior = math.log((1 - self.wrong_labels) / self.wrong_labels)
        belief = logistic(DOUBT * seen / (seen + DOUBT_WEIGHT) * margins + prior)
        return np.maximum(belief, MIN_BELIEF)


def weigh_in_blocks(
    places: NDArray[Any],
    weigh: Callable[[NDArray[Any]], NDArray[Any]],
    least_class_weight: Callable[[], float],
) -> NDArray[Any]:
    """Call `weigh` on a few places at a time. It returns the changes in weight, and so does this.

    Rows that are weighed together all make up for the same error. So a young table takes few,
    unless many in a row have kept their weights, as they do when there is only one class.
    """
    changes, start, stable = [np.zeros(0)], 0, 0.0
    while start < len(places):
        block = places[start : start + int(min(1 + max(least_class_weight(), stable), MAX_BLOCK))]
        start += len(block)
        changes.append(weigh(np.array([*dict.fromkeys(block.tolist())])))
        stable = stable + len(block) / 16 if abs(changes[-1]).sum() < STABLE else 0
    return np.concatenate(changes)


def _packed(pairs: NDArray[Any]) -> NDArray[Any]:
    return pairs.reshape(len(pairs), -1).view(RIVALS)[:, 0]


# Against an alpha of 0.05 and a gain of 0.014, these make a quarter fewer errors when 5% of labels
# are wrong, and as many when none is. A length power of 0.5 makes a tenth more. Doubt halves the
# errors under wrong labels; expecting more than 8% would doubt the first few ham of a new user.
FOR_MAIL = WeightedLearner(gain=0.011, length_power=0.75, alpha=0.08, wrong_labels=0.08)
# With many classes, rivals and plain counts gain one to two points of accuracy over the logarithm.
FOR_TEXT = WeightedLearner(
    gain=0.006, length_power=0.9, rarity_power=0.4, has_rivals=True, sharpness=3.3, lead_power=0.4
)
