"""Learning from mail that nobody sorted: EM infers labels, and the filter learns the safe ones.

The model is a mixture of two multinomials in which the labelled messages keep their components
(Nigam, McCallum, Thrun and Mitchell, Machine Learning 39, 2000). EM splits any mail in two, even
an inbox with no spam, so its answer is used only if the labelled mail bears it out.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.em import EM
from spamnb.bayes.logspace import logistic
from spamnb.bayes.mixture.families import Multinomial
from spamnb.bayes.mixture.steps import MixtureSteps
from spamnb.engine.removal import forget
from spamnb.filter import profiling
from spamnb.filter.labels import spam_among
from spamnb.filter.pools import pools
from spamnb.filter.reader import Packed, Prepared
from spamnb.filter.reading import Reading
from spamnb.filter.scoring import ENOUGH
from spamnb.filter.seeds import Seeds
from spamnb.filter.training import TRANSACTION_MESSAGES, LabelSource
from spamnb.filter.words import Words, row_shares
from spamnb.store.index import Origin
from spamnb.store.replica import Replica

HAM, SPAM, UNDECIDED, LABELLED = range(4)

LENGTH = 10  # words that each message counts as
SMOOTHING = 0.02  # of a component's words are spread evenly
SEED_SHARE = 0.15  # each class's seeds weigh this share of the pool
STEPS = 3  # run to its end, EM follows topics and drifts away from the labels
SHARPNESS = 3  # of the first guess
# With ten seeds a class, these let 6 in 7 mixed streams by, and no bad split of 128 inboxes.
MIN_HAM, MIN_SPAM = 0.2, 0.18  # of the pool must be more typical of a class than half its seeds
CLEAR_HAM = -0.6  # evidence that is typical enough, whatever the seeds have
MIN_PURITY = 0.85  # a smaller group of spam will do if the seeds take this share of it for spam
MIN_LIKENESS = 0.4  # the log ratio a word by which the two groups must tell the seeds apart
AGREEMENT = 2.5  # log-odds that the seeds must give a label, for each e-fold of them past ENOUGH


@dataclass
class Inferred:
    """What became of the messages. Each distinct one is in one of the first four counts."""

    spam: int = 0
    ham: int = 0
    undecided: int = 0
    labelled: int = 0  # a person had labelled them
    revised: int = 0  # the program's earlier labels that were changed or withdrawn


def learn_unlabelled(
    model: Replica, messages: Iterable[Prepared], starter: bool, command: str
) -> Inferred:
    seeds = Seeds.of(model, starter)
    inferred = Inferred()
    for pool in pools(messages, seeds.boilerplate):
        by_person, as_spam = _labels_held(model, pool.identities)
        labels = np.where(by_person, LABELLED, infer(seeds, pool))
        inferred.revised += _train(model, pool, labels, command)
        if (stale := as_spam & (labels == UNDECIDED)).any():
            inferred.revised += _withdraw(model, pool.identities[stale])
        inferred.spam += int((labels == SPAM).sum())
        inferred.ham += int((labels == HAM).sum())
        inferred.undecided += int((labels == UNDECIDED).sum())
        inferred.labelled += int(by_person.sum())
    return inferred


def infer(seeds: Seeds, pool: Reading) -> NDArray[Any]:
    """HAM, SPAM or UNDECIDED for each message."""
    labels = np.full(len(pool.excerpts), UNDECIDED)
    log_odds, evidence = seeds.opinions(pool.features)
    words = Words.of(chain(seeds.excerpts, pool.excerpts), fewest=3)
    if not len(words.terms):
        return labels
    ratios = _log_ratios(row_shares(words.presence), seeds.spam, logistic(SHARPNESS * log_odds))
    of_seeds, of_pool = np.split(ratios, [len(seeds.spam)])
    ham_centre, spam_centre = of_seeds[~seeds.spam].mean(), of_seeds[seeds.spam].mean()
    spam = of_pool > (ham_centre + spam_centre) / 2
    if min(-ham_centre, spam_centre) >= MIN_LIKENESS and _has_both(seeds, evidence, spam):
        # EM may overrule a few seeds where they are unsure. Many know better, and must agree.
        agreement = AGREEMENT * np.log(seeds.fewest / ENOUGH)
        labels[spam & (log_odds > agreement)] = SPAM
        labels[~spam & (-log_odds > agreement)] = HAM
    return labels


def _has_both(seeds: Seeds, evidence: NDArray[Any], spam: NDArray[Any]) -> bool:
    """Whether the seeds' evidence shows ham and spam in a pool, of which EM takes some for spam."""
    has_ham = (evidence < max(seeds.typical_ham, CLEAR_HAM)).mean() >= MIN_HAM
    much_spam = (evidence > seeds.typical_spam).mean() >= MIN_SPAM
    pure_spam = spam.any() and (evidence[spam] > 0).mean() >= MIN_PURITY
    return bool(has_ham and (much_spam or pure_spam))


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


def _labels_held(model: Replica, identities: NDArray[Any]) -> NDArray[Any]:
    """(2, messages): which of these a person has labelled, and which the model holds as spam."""
    flags = np.zeros((2, len(identities)), bool)
    with model.reading() as state:
        places, found = state.index.find(identities)
        entries = state.index.entries[places[found]]
    flags[:, found] = entries["origin"] > Origin.INFERRED, spam_among(entries)
    return flags


def _train(model: Replica, pool: Reading, labels: NDArray[Any], command: str) -> int:
    """Learn the inferred labels. Return how many replace another."""
    prepared, revised = Packed.of(pool).messages(), 0
    decided = np.flatnonzero((labels == SPAM) | (labels == HAM))
    for start in range(0, len(decided), TRANSACTION_MESSAGES):
        some = decided[start : start + TRANSACTION_MESSAGES]
        spam = (labels[some] == SPAM).tolist()
        outcomes = LabelSource(model, Origin.INFERRED, command).train(
            [prepared[place] for place in some], spam
        )
        revised += outcomes.count("relabelled")
    return revised


def _withdraw(model: Replica, identities: NDArray[Any]) -> int:
    """Forget these, but for any that a person or sync has labelled. Return how many went."""
    with model.lock:
        by_person, _ = _labels_held(model, identities)
        with model.reading():
            given = model.ledger.provenance(identities[~by_person].tolist())
        ours = [identity for identity, each in given.items() if each.command != "sync"]
        return sum(forget(model, ours, profiling.update)) if ours else 0
