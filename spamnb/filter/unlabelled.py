"""Learning from mail that nobody sorted: EM infers labels, and the filter learns the safe ones.

EM splits any mail in two, even an inbox with no spam, so its answer is used only if the labelled
mail bears it out.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.logspace import logistic
from spamnb.engine.removal import forget
from spamnb.filter import profiling
from spamnb.filter.campaigns import text_of
from spamnb.filter.labelled_set import LabelledSet
from spamnb.filter.labels import spam_among
from spamnb.filter.reader import Prepared, PreparedBatch
from spamnb.filter.reading import Reading
from spamnb.filter.scoring import MIN_TRAINED
from spamnb.filter.shards import shards
from spamnb.filter.training import TRANSACTION_MESSAGES, LabelSource
from spamnb.store.index import Origin
from spamnb.store.replica import Replica
from spamnb.unsorted.semi_supervised import log_ratios
from spamnb.unsorted.words import Words

HAM, SPAM, UNDECIDED, LABELLED = range(4)

SHARPNESS = 3  # EM starts from the filter's log-odds times this
# A shard has both classes if these shares of it score beyond the median labelled ham and spam. With
# ten labels a class, that accepted 6 in 7 mixed streams, and no bad split of 128 inboxes.
MIN_HAM, MIN_SPAM = 0.2, 0.18
CLEAR_HAM = -0.6  # evidence that counts as typical ham, whatever the labelled ham has
MIN_PURITY = 0.85  # a smaller group of spam will do if the filter takes this share of it for spam
MIN_LIKENESS = 0.4  # EM's groups must separate the labelled mail by this log ratio per word
# A label is inferred only if the filter's log-odds for it exceed this times the logarithm of the
# smaller labelled class's size over `MIN_TRAINED`.
AGREEMENT = 2.5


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
    labelled = LabelledSet.of(model, starter)
    inferred = Inferred()
    for shard in shards(messages, labelled.boilerplate):
        by_person, as_spam = _stored_labels(model, shard.identities)
        labels = np.where(by_person, LABELLED, infer(labelled, shard))
        inferred.revised += _train(model, shard, labels, command)
        if (stale := as_spam & (labels == UNDECIDED)).any():
            inferred.revised += _withdraw(model, shard.identities[stale])
        inferred.spam += int((labels == SPAM).sum())
        inferred.ham += int((labels == HAM).sum())
        inferred.undecided += int((labels == UNDECIDED).sum())
        inferred.labelled += int(by_person.sum())
    return inferred


def infer(labelled: LabelledSet, shard: Reading) -> NDArray[Any]:
    """HAM, SPAM or UNDECIDED for each message."""
    labels = np.full(len(shard.excerpts), UNDECIDED)
    log_odds, evidence = labelled.scores(shard.features)
    words = Words.of(map(text_of, chain(labelled.excerpts, shard.excerpts)), min_texts=3)
    if not len(words.counts):
        return labels
    ratios = log_ratios(words.presence, labelled.spam, logistic(SHARPNESS * log_odds))
    of_labelled, of_shard = np.split(ratios, [len(labelled.spam)])
    ham_centre, spam_centre = of_labelled[~labelled.spam].mean(), of_labelled[labelled.spam].mean()
    spam = of_shard > (ham_centre + spam_centre) / 2
    if min(-ham_centre, spam_centre) >= MIN_LIKENESS and _has_both(labelled, evidence, spam):
        # EM may overrule an unsure filter that has few labels. One that has many must agree.
        agreement = AGREEMENT * np.log(labelled.smaller_class / MIN_TRAINED)
        labels[spam & (log_odds > agreement)] = SPAM
        labels[~spam & (-log_odds > agreement)] = HAM
    return labels


def _has_both(labelled: LabelledSet, evidence: NDArray[Any], spam: NDArray[Any]) -> bool:
    """Whether the filter's evidence shows both ham and spam in a shard. `spam` is EM's split."""
    has_ham = (evidence < max(labelled.typical_ham, CLEAR_HAM)).mean() >= MIN_HAM
    much_spam = (evidence > labelled.typical_spam).mean() >= MIN_SPAM
    pure_spam = spam.any() and (evidence[spam] > 0).mean() >= MIN_PURITY
    return bool(has_ham and (much_spam or pure_spam))


def _stored_labels(model: Replica, identities: NDArray[Any]) -> NDArray[Any]:
    """(2, messages): which of these a person has labelled, and which the model has as spam."""
    flags = np.zeros((2, len(identities)), bool)
    with model.reading() as state:
        places, found = state.index.find(identities)
        entries = state.index.entries[places[found]]
    flags[:, found] = entries["origin"] > Origin.INFERRED, spam_among(entries)
    return flags


def _train(model: Replica, shard: Reading, labels: NDArray[Any], command: str) -> int:
    """Learn the inferred labels. Return how many replace another."""
    prepared, revised = PreparedBatch.of(shard).messages(), 0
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
    """Forget these messages, except those that a person or sync labelled. Return how many."""
    with model.lock:
        by_person, _ = _stored_labels(model, identities)
        with model.reading():
            given = model.ledger.provenance(identities[~by_person].tolist())
        ours = [identity for identity, each in given.items() if each.command != "sync"]
        return sum(forget(model, ours, profiling.update)) if ours else 0
