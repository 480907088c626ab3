"""Learning from mail that nobody sorted: EM infers labels, and the filter learns the safe ones.

The model is a mixture of two multinomials in which the labelled messages keep their components
(Nigam, McCallum, Thrun and Mitchell, Machine Learning 39, 2000). EM splits any mail in two, even
an inbox with no spam, so its answer is used only if the labelled mail bears it out.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

from spamnb.bayes.em import EM
from spamnb.bayes.families import Multinomial
from spamnb.bayes.logspace import logistic
from spamnb.bayes.mixture_steps import MixtureSteps
from spamnb.filter import pruning
from spamnb.filter.reading import Mail
from spamnb.filter.scoring import ENOUGH
from spamnb.filter.seeds import Seeds
from spamnb.filter.spam_filter import SpamFilter
from spamnb.filter.teaching import Prepared
from spamnb.filter.words import Words, row_shares
from spamnb.mail.excerpt import Excerpt

HAM, SPAM, UNDECIDED = 0, 1, -1

POOL = 5000  # messages sorted together; the last pool may have up to twice as many
LENGTH = 10  # words that each message counts as
SMOOTHING = 0.02  # of a component's words are spread evenly
SEED_SHARE = 0.15  # each class's seeds weigh this share of the pool
STEPS = 3  # run to its end, EM follows topics and drifts away from the labels
SHARPNESS = 3  # of the first guess
# A class is in the pool if this share of the pool is more typical of it than half its seeds are.
# With ten seeds a class, none of 80 inboxes with 2% spam reached 0.15, and 75 of 80 streams did.
LEAST_HAM, LEAST_SPAM = 0.1, 0.15
LEAST_LIKENESS = 0.4  # the log ratio a word by which the two groups must tell the seeds apart
AGREEMENT = 2.5  # log-odds that the seeds must give a label, for each e-fold of them past ENOUGH
_TRANSACTION_MESSAGES = 1000


@dataclass
class Inferred:
    """What became of the messages. Each is in one of the first four counts."""

    spam: int = 0
    ham: int = 0
    undecided: int = 0
    labelled: int = 0  # a person had labelled them
    revised: int = 0  # the program's earlier labels that were changed or withdrawn


def learn_unlabelled(spam_filter: SpamFilter, messages: Iterable[Mail]) -> Inferred:
    with spam_filter._lock:
        seeds = Seeds.of(spam_filter._open(), spam_filter._starter)
    inferred = Inferred()
    for pool in _pools(spam_filter._prepare(messages)):
        by_person, _ = _labels_held(spam_filter, pool)
        inferred.labelled += int(by_person.sum())
        if pool := list(compress(pool, ~by_person)):
            _teach(spam_filter, pool, infer(seeds, pool), inferred)
    return inferred


def infer(seeds: Seeds, pool: Sequence[Prepared]) -> NDArray[Any]:
    """HAM, SPAM or UNDECIDED for each message."""
    labels = np.full(len(pool), UNDECIDED)
    log_odds, evidence = seeds.opinions(pool)
    like_ham, like_spam = evidence < seeds.typical_ham, evidence > seeds.typical_spam
    if like_ham.mean() < LEAST_HAM or like_spam.mean() < LEAST_SPAM:
        return labels
    excerpts = (Excerpt.from_bytes(zstandard.decompress(each.packed)) for each in pool)
    words = Words.of(chain(seeds.excerpts, excerpts), fewest=3)
    if not len(words.terms):
        return labels
    ratios = _log_ratios(row_shares(words.presence), seeds.spam, logistic(SHARPNESS * log_odds))
    of_seeds, of_pool = np.split(ratios, [len(seeds.spam)])
    ham_centre, spam_centre = of_seeds[~seeds.spam].mean(), of_seeds[seeds.spam].mean()
    if min(-ham_centre, spam_centre) < LEAST_LIKENESS:
        return labels
    # EM may overrule a few seeds where they are unsure. Many know better, and must agree.
    agreement = AGREEMENT * np.log(seeds.fewest / ENOUGH)
    spam = of_pool > (ham_centre + spam_centre) / 2
    labels[spam & (log_odds > agreement)] = SPAM
    labels[~spam & (-log_odds > agreement)] = HAM
    return labels


def _log_ratios(X: Any, known: NDArray[Any], guesses: NDArray[Any]) -> NDArray[Any]:
    """The mean of log P(word | spam) / P(word | ham) for each row: the seeds, then the pool.

    `known` has the seeds' labels, and `guesses` the pool's first probabilities of spam. The
    result leaves out the seeds' counts, so that they can stand in for mail that is yet to come.
    """
    seed_weights = np.maximum(SEED_SHARE * len(guesses) / np.bincount(known), 1)[known * 1]
    weights = np.append(seed_weights, np.ones(len(guesses)))
    allowed = np.vstack([np.column_stack([~known, known]), np.ones((len(guesses), 2), bool)])
    alpha = SMOOTHING * LENGTH * weights.sum() / (2 * X.shape[1])
    steps = MixtureSteps(Multinomial(), LENGTH * X, weights, allowed, alpha)

    spam = np.append(known, guesses)
    start = steps.maximise(np.column_stack([1 - spam, spam]) * weights[:, None])
    fit = EM(steps.expect, steps.maximise, max_iterations=STEPS - 1).run(start)
    shares, _ = steps.expect(fit.parameters)
    shares[: len(known)] = 0
    ham_words, spam_words = steps.maximise(shares).probabilities.T
    return X @ np.log(spam_words / ham_words)


def _pools(messages: Iterator[Prepared]) -> Iterator[list[Prepared]]:
    """Runs of POOL messages. A shorter one at the end joins the one before it."""
    pool = list(islice(messages, POOL))
    while len(following := list(islice(messages, POOL))) == POOL:
        yield pool
        pool = following
    yield pool + following


def _labels_held(
    spam_filter: SpamFilter, pool: Sequence[Prepared]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Which of these a person has labelled, and which the model holds as spam."""
    flags = np.zeros((2, len(pool)), bool)
    with spam_filter._lock, spam_filter._open().reading() as state:
        places, found = state.roster.find(_identities(pool))
        entries = state.roster.entries[places[found]]
    flags[:, found] = entries["person"], entries["spam"]
    return flags[0], flags[1]


def _teach(
    spam_filter: SpamFilter, pool: list[Prepared], labels: NDArray[Any], inferred: Inferred
) -> None:
    """Learn the labels, and withdraw the program's earlier "spam" where it no longer holds."""
    # Identities are digests, so in their order each transaction gets a fair share of both classes.
    order = _identities(pool).argsort()
    decided = order[labels[order] != UNDECIDED]
    for start in range(0, len(decided), _TRANSACTION_MESSAGES):
        some = decided[start : start + _TRANSACTION_MESSAGES]
        spam = (labels[some] == SPAM).tolist()
        outcomes = spam_filter._learn([pool[place] for place in some], spam, by_person=False)
        inferred.revised += outcomes.count("relabelled")
    undecided = list(compress(pool, labels == UNDECIDED))
    by_person, as_spam = _labels_held(spam_filter, undecided)
    if len(withdrawn := np.unique(_identities(undecided)[as_spam & ~by_person])):
        with spam_filter._lock:
            inferred.revised += int(pruning.forget(spam_filter._open(), withdrawn).sum())
    inferred.spam += int((labels == SPAM).sum())
    inferred.ham += int((labels == HAM).sum())
    inferred.undecided += len(undecided)


def _identities(messages: Sequence[Prepared]) -> NDArray[Any]:
    return np.array([message.identity for message in messages], np.int64)
