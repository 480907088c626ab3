"""Finding spam that is padded with innocent text, wherever in the message the padding is.

Padding lowers the evidence of a whole text, but not that of its spammiest passage, its subject or
its header. A weighted sum of those decides.
"""

from collections.abc import Iterable
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.batching import batched
from spamnb.bayes.rows import Rows, select
from spamnb.filter.blend import Blend
from spamnb.filter.reading import Reading, features_of
from spamnb.filter.starter import context_only
from spamnb.mail.excerpt import TEXT_BYTES, Excerpt, FullText
from spamnb.text.hashing import HASH_BITS, Document, hash_features, token_features, tokenize
from spamnb.text.shortening import spread

# A classic learner searches no shorter text, unless some is unseen. The bar was not fitted to its
# counts, and up to a fifth of short ham was unsure.
MIN_CLASSIC_BYTES = 500
STARTER_WEIGHT = 0.6  # of the starter's weights, beside a model's log ratios
MODEL_COST, STARTER_COST = 0.1, 0.05  # of each feature, so that neutral text joins no passage

# The root of the passage's evidence must pass a bar, which these move. They were fitted together
# on six streams, to pass the least padded spam while under half a point more ham is unsure.
BAR, BAR_WHEN_TRAINED = 3.4, 3.45
SUBJECT_WEIGHT, HEADER_WEIGHT, LEAN_WEIGHT = 1.6, 4.15, 0.67
HAS_HEADER_WEIGHT = 2.1  # the header of ham mostly speaks for it, so one that does not is a sign
CONTRAST_WEIGHT = 0.9  # a passage of spam is more out of place in a text that is plainly ham
MAX_BAR = 6.0  # anyone can write an innocent subject. At 4.5, up to two points more ham was unsure
FAMILIAR_HEADER = -1.5  # past this the text is not searched, which spares most mail from lists

_BATCH_SIZE, _BATCH_BYTES = 256, 1 << 16
_TOKEN_BITS = 24


def padded_among(
    blend: Blend, reading: Reading, log_odds: list[float], ham_edge: float
) -> list[int]:
    """Which messages score as ham, up to `ham_edge`, only because they are padded."""
    hams = [index for index, score in enumerate(log_odds) if score <= ham_edge]
    return [
        *_with_spam_passage(blend, reading, hams, log_odds),
        *_not_ham_if_all_is_seen(blend, reading, hams, ham_edge),
    ]


def _not_ham_if_all_is_seen(
    blend: Blend, reading: Reading, hams: list[int], ham_edge: float
) -> list[int]:
    """Some layouts will always be misjudged, so a reader may see what was taken for hidden."""
    revealed = {}
    for index in hams:
        if hidden := _full_text(reading, index).hidden:
            excerpt = reading.excerpts[index]
            text = hidden + b" " + reading.boilerplate.stripped(excerpt.text)
            revealed[index] = excerpt._replace(text=spread(text, TEXT_BYTES))
    if not revealed:
        return []
    log_odds = blend.log_odds(features_of(revealed.values(), reading.boilerplate))
    return [*compress(revealed, log_odds > ham_edge)]


def _with_spam_passage(
    blend: Blend, reading: Reading, chosen: list[int], log_odds: list[float]
) -> list[int]:
    """Short texts are searched too: 20 words of padding can be enough to make a lure ham."""
    if not all(scorer.is_weighted for scorer, _ in blend.models):
        chosen = [index for index in chosen if _has_room(reading.excerpts[index])]
    if not chosen:
        return []
    subjects = [Document(reading.excerpts[index].subject, b"", b"") for index in chosen]
    bars = _bars(
        blend,
        hash_features(subjects),
        context_only(select(reading.features, chosen)),
        np.take(log_odds, chosen),
    )
    searched = np.isfinite(bars)
    chosen = [*compress(chosen, searched)]
    passages = _best_passages(blend, (_searched_text(reading, index) for index in chosen))
    return [*compress(chosen, np.sqrt(passages) > bars[searched])]


def _has_room(excerpt: Excerpt) -> bool:
    return len(excerpt.text) >= MIN_CLASSIC_BYTES or bool(excerpt.unseen)


def _full_text(reading: Reading, index: int) -> FullText:
    return reading.texts[index] if reading.texts else FullText(reading.excerpts[index].text, b"")


def _searched_text(reading: Reading, index: int) -> bytes:
    """All of it, since an excerpt may have nothing of a lure in the middle."""
    shown, hidden = _full_text(reading, index)
    return b" ".join([reading.boilerplate.stripped(shown), hidden, reading.excerpts[index].unseen])


def _bars(blend: Blend, subjects: Rows, headers: Rows, log_odds: NDArray[Any]) -> NDArray[Any]:
    """(messages,): what the root of the evidence of a passage must pass."""
    subject = subjects.sum(_weights(blend, subjects)) / (subjects.sizes + 10) ** 0.5
    header = headers.sum(blend.log_ratios(headers)) / (headers.sizes + 200) ** 0.75
    has_header = headers.sizes / (headers.sizes + 50)
    contrast = np.log(np.maximum(-log_odds, 1))
    trained = BAR_WHEN_TRAINED - HAS_HEADER_WEIGHT * has_header - CONTRAST_WEIGHT * contrast
    bars = BAR + blend.strength * trained - SUBJECT_WEIGHT * subject - HEADER_WEIGHT * header
    bars = np.minimum(bars, MAX_BAR) - LEAN_WEIGHT * blend.lean
    return np.where(header < FAMILIAR_HEADER, np.inf, bars)


def _weights(blend: Blend, text: Rows) -> NDArray[Any]:
    """(entries,): each feature's evidence, whatever the length of its text."""
    weights = blend.log_ratios(text)
    if blend.starter:
        weights += STARTER_WEIGHT * blend.starter_gain * blend.starter.weights(text)
    return weights


def _best_passages(blend: Blend, texts: Iterable[bytes]) -> NDArray[Any]:
    """(texts,): the greatest sum of evidence over any run of tokens (the maximum subarray)."""
    cost = MODEL_COST * blend.strength
    cost += STARTER_COST * blend.starter_gain * (1 - blend.strength) * bool(blend.starter)
    best = []
    for some in batched(texts, _BATCH_SIZE, _BATCH_BYTES, len):
        tokens = tokenize([Document(b"", text, b"") for text in some])
        count = len(tokens.starts)
        places, features = token_features(tokens, np.arange(count))
        # A feature counts once in a text, where it first stands.
        keys = tokens.documents.astype(np.int64).take(places) << HASH_BITS | features
        keys = keys << _TOKEN_BITS | places
        keys.sort()
        keys = keys[np.diff(keys >> _TOKEN_BITS, prepend=-1) != 0]
        distinct = Rows(np.array([0, len(keys)]), keys >> _TOKEN_BITS & ((1 << HASH_BITS) - 1))
        weights = _weights(blend, distinct) - cost
        by_token = np.bincount(keys & ((1 << _TOKEN_BITS) - 1), weights, count)
        sums = np.concatenate([[0], by_token.cumsum()])
        for start, end in pairwise(tokens.documents.searchsorted(np.arange(len(some) + 1))):
            own = sums[start : end + 1]
            best.append((own - np.minimum.accumulate(own)).max())
    return np.array(best)
