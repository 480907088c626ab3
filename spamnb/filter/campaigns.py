"""Campaigns: messages that were made from one template, told by the words that they share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from spamnb.filter.grouping import LEFTOVER, SMALLEST, find_groups
from spamnb.filter.reading import Mail, batches
from spamnb.filter.words import Words
from spamnb.filter.workers import in_order
from spamnb.mail.excerpt import Excerpt, excerpt_of
from spamnb.mail.mime import parse

TELLING_WORDS = 6
_DIMENSIONS = 384  # a random projection to this many moves a cosine by about 0.05
_SPREAD = 12  # dimensions that each word falls on


@dataclass(frozen=True)
class Campaign:
    members: list[int]  # places among the messages given
    words: list[str]  # common in it and rare outside it, the most telling first
    subject: str  # its commonest; of those as common, the most typical message's


@dataclass(frozen=True)
class Clustering:
    campaigns: list[Campaign]  # the largest first
    leftovers: list[int]  # places of the messages that are in none


def find_campaigns(messages: Iterable[Mail], workers: int = 1) -> Clustering:
    """Group messages by their subjects and the text that a reader sees. No model is needed."""
    subjects: list[str] = []

    def excerpts() -> Iterator[Excerpt]:
        for excerpt in chain.from_iterable(in_order(_excerpts, batches(messages), workers)):
            subjects.append(excerpt.subject.decode(errors="replace"))
            yield excerpt

    words = Words.of(excerpts(), fewest=2)
    if not len(words.terms):
        return Clustering([], list(range(len(subjects))))
    groups = find_groups(_directions(words))
    typical_first = np.lexsort((-groups.closeness, groups.labels))
    _, starts = np.unique(groups.labels[typical_first], return_index=True)
    campaigns, leftovers = [], []
    for members in np.split(typical_first, starts[1:]):
        places = sorted(members.tolist())
        if groups.labels[places[0]] == LEFTOVER or len(places) < SMALLEST:
            leftovers += places
        else:
            ((subject, _),) = Counter(subjects[place] for place in members).most_common(1)
            campaigns.append(Campaign(places, _telling_words(words, members), subject))
    campaigns.sort(key=lambda campaign: (-len(campaign.members), campaign.members[0]))
    return Clustering(campaigns, sorted(leftovers))


def _excerpts(batch: list[bytes]) -> list[Excerpt]:
    return [excerpt_of(parse(raw)) for raw in batch]


def _directions(words: Words) -> NDArray[Any]:
    """(messages, dimensions): products of rows are near the cosines of the messages' words.

    Rare words weigh more, but mildly, or the names filled into a template would split it. Words
    that no other message has only shorten a row.
    """
    messages, terms = words.presence.shape
    rarity = np.sqrt(np.log1p(messages / words.counts))
    random = np.random.default_rng(0)
    signed = random.choice([-1.0, 1.0], (terms, _SPREAD)) * rarity[:, None]
    columns = random.integers(_DIMENSIONS, size=signed.size)
    starts = _SPREAD * np.arange(terms + 1)
    projection = csr_matrix((signed.ravel(), columns, starts), (terms, _DIMENSIONS), np.float32)
    rows = words.presence.astype(np.float32) @ projection.toarray()
    lengths = np.sqrt(np.diff(words.presence.indptr) / np.maximum(words.sizes, 1))
    rows *= (lengths / np.maximum(np.linalg.norm(rows, axis=1), 1e-9))[:, None]
    return rows


def _telling_words(words: Words, members: NDArray[Any]) -> list[str]:
    """By p log(p / q), for the shares p of the members and q of the others that have a word."""
    columns, counts = np.unique(words.presence[members].indices, return_counts=True)
    inside = counts / len(members)
    outside = (words.counts[columns] - counts + 1) / (len(words.sizes) - len(members) + 2)
    ranked = words.terms[columns[np.argsort(-inside * np.log(inside / outside), kind="stable")]]
    return list(islice(filter(_is_readable, ranked), TELLING_WORDS))


def _is_readable(word: str) -> bool:
    """Not a number, a code or a scrap."""
    return (2 < len(word) < 20 or not word.isascii()) and not any(map(str.isdigit, word))
