"""A run, which is one filter's scores on one stream of labelled mail, and its metrics.

A metric that is not defined, as most are when only one class occurs, is None.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamnb.errors import InputError
from spamnb.evaluation import roc
from spamnb.evaluation.roc import Floats, Ints

DEFAULT_HAM_LOSS = 0.001
_SPAM_LET_THROUGH = 0.01
_CALIBRATION_BINS = 10
_CERTAIN = 1e6  # stands for infinite log-odds, which JSON cannot hold
# Round numbers that a person can type: 0.5, 0.49 ... 0.01, 0.009 ... 0.001, 0.0009 ...
_STEPS = np.array(
    [n / 100 for n in range(50, 0, -1)]
    + [n / 10**digits for digits in range(3, 10) for n in range(9, 0, -1)]
)


@dataclass(frozen=True, eq=False)
class Run:
    """One entry for each scored message, in the order of scoring, and the time that it all took."""

    name: str
    is_spam: NDArray[np.bool_]
    log_odds: Floats
    verdicts: Sequence[str]  # "spam", "ham" or "unsure"
    origins: Sequence[str]
    subjects: Sequence[str]
    seconds: float
    senders: Sequence[str] = ()  # their addresses, if they are known

    def __post_init__(self) -> None:
        columns = self.is_spam, self.log_odds, self.verdicts, self.origins, self.subjects
        if len({len(column) for column in columns}) != 1 or np.isnan(self.log_odds).any():
            raise InputError(f"the run {self.name!r} needs one entry and score for each message")
        object.__setattr__(self, "is_spam", np.asarray(self.is_spam, dtype=bool))
        object.__setattr__(self, "log_odds", np.clip(self.log_odds, -_CERTAIN, _CERTAIN))

    @property
    def probability(self) -> Floats:
        return np.exp(-np.logaddexp(0, -self.log_odds))

    @property
    def has_both_classes(self) -> bool:
        return bool(self.is_spam.any() and not self.is_spam.all())

    @property
    def scores(self) -> tuple[Floats, Floats]:
        """The log-odds of the spam, and of the ham."""
        return self.log_odds[self.is_spam], self.log_odds[~self.is_spam]


@dataclass(frozen=True)
class VerdictCounts:
    """A row of the confusion table: how many messages of one true class got each verdict."""

    spam: int
    unsure: int
    ham: int

    @property
    def total(self) -> int:
        return self.spam + self.unsure + self.ham


@dataclass(frozen=True)
class Metrics:
    """The measures of a run. An unsure spam counts against recall, as it was not caught."""

    spam: VerdictCounts
    ham: VerdictCounts
    one_minus_roca_percent: float | None
    one_minus_roca_interval: tuple[float, float] | None
    spam_missed_at_tenth_percent_ham_lost: float | None
    precision: float | None
    recall: float | None
    calibration_error: float | None
    messages_per_second: float | None


@dataclass(frozen=True)
class Thresholds:
    """Probabilities at which to say spam and ham, and the shares that they give on a run."""

    spam: float
    ham: float
    ham_lost: float
    spam_caught: float
    unsure: float


@dataclass(frozen=True)
class Suspect:
    """A message whose score contradicts its label."""

    origin: str
    sender: str
    subject: str
    label: str
    probability: float
    log_odds: float


def measure(run: Run) -> Metrics:
    spam, ham = _verdict_counts(run, run.is_spam), _verdict_counts(run, ~run.is_spam)
    both = run.has_both_classes
    missed = roc.spam_missed_at(*run.scores, 0.001) if both else None
    return Metrics(
        spam=spam,
        ham=ham,
        one_minus_roca_percent=roc.one_minus_roca_percent(*run.scores) if both else None,
        one_minus_roca_interval=roc.bootstrap_interval(*run.scores) if both else None,
        spam_missed_at_tenth_percent_ham_lost=missed,
        precision=ratio(spam.spam, spam.spam + ham.spam),
        recall=ratio(spam.spam, spam.total),
        calibration_error=calibration_error(run),
        messages_per_second=ratio(len(run.is_spam), run.seconds),
    )


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _verdict_counts(run: Run, chosen: NDArray[np.bool_]) -> VerdictCounts:
    verdicts = np.asarray(run.verdicts, dtype=str)[chosen]
    return VerdictCounts(
        *(int((verdicts == verdict).sum()) for verdict in ("spam", "unsure", "ham"))
    )


def reliability(run: Run) -> tuple[Floats, Floats, Ints]:
    """For each non-empty probability bin: its mean, its share of spam and its size."""
    probability = run.probability
    bins = np.minimum(probability * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    _, place, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    return np.bincount(place, probability) / sizes, np.bincount(place, run.is_spam) / sizes, sizes


def calibration_error(run: Run) -> float | None:
    """Expected calibration error: the sum over bins of (n_b / n) |mean probability - share|."""
    claimed, observed, sizes = reliability(run)
    return ratio(float(sizes @ np.abs(claimed - observed)), int(sizes.sum()))


def suggest_thresholds(run: Run, accepted_ham_loss: float = DEFAULT_HAM_LOSS) -> Thresholds | None:
    """The round thresholds nearest 0.5 that junk at most that share of ham and pass 1% of spam.

    None if a class is missing, or if more ham than is accepted was scored as certain spam.
    """
    if not run.has_both_classes:
        return None
    probability = run.probability
    spam, ham = np.sort(probability[run.is_spam]), np.sort(probability[~run.is_spam])
    highs = np.round(1 - _STEPS, 9)
    ham_lost = (len(ham) - np.searchsorted(ham, highs)) / len(ham)
    allowed = np.flatnonzero(ham_lost <= accepted_ham_loss)
    if not len(allowed):
        return None
    high = highs[allowed[0]]
    let_through = np.searchsorted(spam, _STEPS, side="right") / len(spam)
    low = _STEPS[(let_through <= _SPAM_LET_THROUGH) & (high > _STEPS)].max(initial=0)
    return Thresholds(
        spam=float(high),
        ham=float(low),
        ham_lost=float(ham_lost[allowed[0]]),
        spam_caught=float((spam >= high).mean()),
        unsure=float(((low < probability) & (probability < high)).mean()),
    )


def likeliest_mislabelled(run: Run, count: int = 10, label: str | None = None) -> list[Suspect]:
    """The messages scored furthest on the wrong side of even odds, of one label or of both."""
    against = np.where(run.is_spam, -run.log_odds, run.log_odds)
    if label is not None:
        against[run.is_spam != (label == "spam")] = 0
    probability = run.probability
    return [
        Suspect(
            origin=run.origins[n],
            sender=run.senders[n] if run.senders else "",
            subject=run.subjects[n],
            label="spam" if run.is_spam[n] else "ham",
            probability=float(probability[n]),
            log_odds=float(run.log_odds[n]),
        )
        for n in np.argsort(-against, kind="stable")[:count].tolist()
        if against[n] > 0
    ]


def learning_curve(run: Run, points: int = 40) -> tuple[list[int], list[float]]:
    """Numbers of messages, and (1-ROCA)% over that many from the start, once both classes occur."""
    if not run.has_both_classes:
        return [], []
    total = len(run.is_spam)
    first = int(np.argmax(run.is_spam != run.is_spam[0])) + 1
    start = max(first, min(50, total // 2))
    ends = np.unique(np.geomspace(start, total, points).round().astype(int)).tolist()
    prefixes = ((run.log_odds[:end], run.is_spam[:end]) for end in ends)
    return ends, [roc.one_minus_roca_percent(z[spam], z[~spam]) for z, spam in prefixes]
