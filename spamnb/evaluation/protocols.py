"""Ways of putting a filter through a stream of labelled mail, starting from nothing."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import Protocol

import numpy as np

from spamnb.batching import batched
from spamnb.errors import InputError
from spamnb.evaluation.metrics import Run
from spamnb.evaluation.risk import FirstMessages
from spamnb.filter import Verdict
from spamnb.mail.addresses import first_address
from spamnb.mail.excerpt import subject_of
from spamnb.mail.mime import parse
from spamnb.mail.sources.labelled import Labelled

PROTOCOLS = ("full", "mistakes", "noise", "holdout")
_OTHER = {"spam": "ham", "ham": "spam"}


class OnlineFilter(Protocol):
    """A filter that knows nothing yet. `SpamFilter` is one."""

    def read_ahead(self, messages: Iterable[bytes]) -> Iterator[bytes]: ...

    def classify_many(self, messages: Iterable[bytes]) -> list[Verdict]: ...

    def partial_fit(self, messages: Iterable[bytes], labels: Iterable[str]) -> object: ...


@dataclass(frozen=True)
class ProtocolOptions:
    """What is learnt after scoring.

    - full: every message.
    - mistakes: those that were called wrong or unsure, as users train.
    - noise: every message, with a share `noise` of the labels flipped.
    - holdout: all but the last share `holdout` at once; only that last part is scored.
    """

    protocol: str = "full"
    noise: float = 0.05
    holdout: float = 0.3
    seed: int = 0  # chooses the labels to flip


def run_protocol(
    filters: dict[str, OnlineFilter],
    stream: Iterable[Labelled],
    options: ProtocolOptions,
    first_messages: FirstMessages | None = None,
) -> list[Run]:
    """Score and train every filter on the same mail and labels, and time each."""
    timed_filters = [_TimedFilter(spam_filter) for spam_filter in filters.values()]
    is_spam, origins, subjects, senders = [], [], [], []
    for message, is_scored in _steps(timed_filters, stream, options):
        header = parse(message.raw).root
        if first_messages and message.label == "ham":
            first_messages.see(message.raw, header, is_learnt=not is_scored)
        if is_scored:
            is_spam.append(message.label == "spam")
            origins.append(message.origin)
            subjects.append(subject_of(header)[:200].decode(errors="replace"))
            senders.append(
                first_address(header.named.get(b"from", b"")).address.decode(errors="replace")
            )
    if not is_spam:
        raise InputError("there is no message to score")
    return [
        Run(
            name,
            np.array(is_spam),
            np.array([verdict.log_odds for verdict in timed.verdicts]),
            [verdict.label for verdict in timed.verdicts],
            origins,
            subjects,
            timed.seconds,
            senders,
        )
        for name, timed in zip(filters, timed_filters, strict=True)
    ]


def _steps(
    timed_filters: list["_TimedFilter"], stream: Iterable[Labelled], options: ProtocolOptions
) -> Iterator[tuple[Labelled, bool]]:
    """Yield each message with whether it was scored: if so, before it is learnt."""
    if options.protocol == "holdout":
        messages = list(stream)
        cut = round(len(messages) * (1 - options.holdout))
        for timed in timed_filters:
            for batch in batched(messages[:cut], 1000):
                timed.learn(batch, [message.label for message in batch])
            timed.score(messages[cut:])
        yield from ((message, place >= cut) for place, message in enumerate(messages))
        return
    random = np.random.default_rng(options.seed)
    stream, *copies = tee(stream, 1 + len(timed_filters))
    feeds = [timed.read_ahead(copy) for timed, copy in zip(timed_filters, copies, strict=True)]
    for message, *_ in zip(stream, *feeds, strict=True):
        flipped = options.protocol == "noise" and random.random() < options.noise
        for timed in timed_filters:
            timed.score([message])
        yield message, True
        for timed in timed_filters:
            if options.protocol != "mistakes" or timed.verdicts[-1].label != message.label:
                timed.learn([message], [_OTHER[message.label] if flipped else message.label])


class _TimedFilter:
    """A filter, with its verdicts so far and the time that it has taken."""

    def __init__(self, spam_filter: OnlineFilter) -> None:
        self.spam_filter = spam_filter
        self.verdicts: list[Verdict] = []
        self.seconds = 0.0

    def read_ahead(self, messages: Iterable[Labelled]) -> Iterator[None]:
        """Time the filter's parsing. Advance this once before each message."""
        start = time.perf_counter()
        for _ in self.spam_filter.read_ahead(message.raw for message in messages):
            self.seconds += time.perf_counter() - start
            yield
            start = time.perf_counter()

    def score(self, messages: Sequence[Labelled]) -> None:
        start = time.perf_counter()
        self.verdicts += self.spam_filter.classify_many([message.raw for message in messages])
        self.seconds += time.perf_counter() - start

    def learn(self, messages: Sequence[Labelled], labels: Sequence[str]) -> None:
        start = time.perf_counter()
        self.spam_filter.partial_fit([message.raw for message in messages], labels)
        self.seconds += time.perf_counter() - start
