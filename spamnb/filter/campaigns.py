"""Campaigns: messages that were made from one template, found by the words that they share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from spamnb.filter.reading import Mail, batches
from spamnb.filter.workers import in_order
from spamnb.mail.excerpt import Excerpt, excerpt_of
from spamnb.mail.mime import parse
from spamnb.text import tokenizer
from spamnb.unsorted.grouping import LEFTOVER, SMALLEST, find_groups
from spamnb.unsorted.words import Words

DISTINCTIVE_WORDS = 6
_DIMENSIONS = 384  # a random projection to this many moves a cosine by about 0.05
_SPREAD = 12  # dimensions that each word falls on


@dataclass(frozen=True)
class Campaign:
    members: list[int]  # places among the messages given
    words: list[str]  # common in it and rare outside it, the most telling first
    subject: str  # its commonest subject; in a tie, that of the most typical message


@dataclass(frozen=True)
class Clustering:
    campaigns: list[Campaign]  # the largest first
    leftovers: list[int]  # places of the messages that are in none


def find_campaigns(messages: Iterable[Mail], workers: int = 1) -> Clustering:
    """Group messages by their subjects and the text that a reader sees. No model is needed."""
    subjects: list[str] = []
    packed: list[bytes] = []  # each text, compressed, to recover the spelling of its words

    def texts() -> Iterator[str]:
        for excerpt in chain.from_iterable(in_order(_excerpts, batches(messages), workers)):
            subjects.append(excerpt.subject.decode(errors="replace"))
            packed.append(compress((text := text_of(excerpt)).encode()))
            yield text

    compress = zstandard.ZstdCompressor(level=1).compress
    words = Words.of(texts(), min_texts=2)
    if not len(words.counts):
        return Clustering([], list(range(len(subjects))))
    groups = find_groups(_projected(words))
    typical_first = np.lexsort((-groups.closeness, groups.labels))
    _, starts = np.unique(groups.labels[typical_first], return_index=True)
    campaigns, leftovers = [], []
    for members in np.split(typical_first, starts[1:]):
        places = sorted(members.tolist())
        if groups.labels[places[0]] == LEFTOVER or len(places) < SMALLEST:
            leftovers += places
        else:
            ((subject, _),) = Counter(subjects[place] for place in members).most_common(1)
            typical = zstandard.decompress(packed[members[0]]).decode()
            campaigns.append(Campaign(places, _distinctive_words(words, members, typical), subject))
    campaigns.sort(key=lambda campaign: (-len(campaign.members), campaign.members[0]))
    return Clustering(campaigns, sorted(leftovers))


def text_of(excerpt: Excerpt) -> str:
    return (excerpt.subject + b" " + excerpt.text).decode(errors="replace")


def _excerpts(batch: list[bytes]) -> list[Excerpt]:
    return [excerpt_of(parse(raw)) for raw in batch]


def _projected(words: Words) -> NDArray[Any]:
    """(messages, dimensions): a random projection whose dot products approximate cosine similarity.

    Rare words weigh more, but only mildly, or the names filled into a template would split its
    campaign. Words that no other message has only shorten a row.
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


def _distinctive_words(words: Words, members: NDArray[Any], typical: str) -> list[str]:
    """The words of a typical member, ranked by p log(p / q).

    p is the share of the members that have a word, and q that of the other messages.
    """
    candidates = [*filter(_is_readable, dict.fromkeys(tokenizer.words(typical)))]
    columns, counts = np.unique(words.presence[members].indices, return_counts=True)
    inside = counts / len(members)
    outside = (words.counts[columns] - counts + 1) / (len(words.sizes) - len(members) + 2)
    scores = dict(zip(columns.tolist(), (inside * np.log(inside / outside)).tolist(), strict=True))
    by_word = {
        word: min(scores[column] for column in own)
        for word, own in zip(candidates, words.columns_of(candidates), strict=True)
        if own and scores.keys() >= set(own)
    }
    return sorted(by_word, key=lambda word: -by_word[word])[:DISTINCTIVE_WORDS]


def _is_readable(word: str) -> bool:
    """Not a number, a code or a scrap."""
    return (2 < len(word) < 20 or not word.isascii()) and not any(map(str.isdigit, word))
