"""Ways of putting a filter through a stream of labelled mail, starting from nothing."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, tee
from typing import Protocol

import numpy as np

from spamnb.errors import InputError
from spamnb.evaluation.metrics import Run
from spamnb.evaluation.risk import FirstMessages
from spamnb.filter import Verdict
from spamnb.mail.excerpt import subject_of
from spamnb.mail.mime import parse
from spamnb.mail.sources.labelled import Labelled

PROTOCOLS = ("full", "mistakes", "noise", "holdout")
_OTHER = {"spam": "ham", "ham": "spam"}


class Contestant(Protocol):
    """A filter that knows nothing yet. `SpamFilter` is one."""

    def read_ahead(self, messages: Iterable[bytes]) -> Iterator[bytes]: ...

    def classify_many(self, messages: Iterable[bytes]) -> list[Verdict]: ...

    def partial_fit(self, messages: Iterable[bytes], labels: Iterable[str]) -> object: ...


@dataclass(frozen=True)
class Rules:
    """What is learnt after scoring.

    - full: every message.
    - mistakes: those that were called wrong or unsure, as people teach.
    - noise: every message, with a share `noise` of the labels flipped.
    - holdout: all but the last share `holdout` at once; only that last part is scored.
    """

    protocol: str = "full"
    noise: float = 0.05
    holdout: float = 0.3
    seed: int = 0  # chooses the labels to flip


def compete(
    contestants: dict[str, Contestant],
    stream: Iterable[Labelled],
    rules: Rules,
    first_messages: FirstMessages | None = None,
) -> list[Run]:
    """Give every contestant the same mail and the same lessons, and time each."""
    tallies = [_Tally(contestant) for contestant in contestants.values()]
    is_spam, origins, subjects = [], [], []
    for message, is_scored in _turns(tallies, stream, rules):
        header = parse(message.raw).root
        if first_messages and message.label == "ham":
            first_messages.see(message.raw, header, is_learnt=not is_scored)
        if is_scored:
            is_spam.append(message.label == "spam")
            origins.append(message.origin)
            subjects.append(subject_of(header)[:200].decode(errors="replace"))
    if not is_spam:
        raise InputError("there is no message to score")
    return [
        Run(
            name,
            np.array(is_spam),
            np.array([verdict.log_odds for verdict in tally.verdicts]),
            [verdict.label for verdict in tally.verdicts],
            origins,
            subjects,
            tally.seconds,
        )
        for name, tally in zip(contestants, tallies, strict=True)
    ]


def _turns(
    tallies: list["_Tally"], stream: Iterable[Labelled], rules: Rules
) -> Iterator[tuple[Labelled, bool]]:
    """Yield each message with whether it was scored: if so, before it is learnt."""
    if rules.protocol == "holdout":
        messages = list(stream)
        cut = round(len(messages) * (1 - rules.holdout))
        for tally in tallies:
            for start in range(0, cut, 1000):
                lessons = list(islice(messages, start, min(start + 1000, cut)))
                tally.learn(lessons, [message.label for message in lessons])
            tally.score(messages[cut:])
        yield from ((message, place >= cut) for place, message in enumerate(messages))
        return
    chance = np.random.default_rng(rules.seed)
    stream, *copies = tee(stream, 1 + len(tallies))
    feeds = [tally.read_ahead(copy) for tally, copy in zip(tallies, copies, strict=True)]
    for message, *_ in zip(stream, *feeds, strict=True):
        flipped = rules.protocol == "noise" and chance.random() < rules.noise
        for tally in tallies:
            tally.score([message])
        yield message, True
        for tally in tallies:
            if rules.protocol != "mistakes" or tally.verdicts[-1].label != message.label:
                tally.learn([message], [_OTHER[message.label] if flipped else message.label])


class _Tally:
    """A contestant, with its verdicts so far and the time that it has taken."""

    def __init__(self, contestant: Contestant) -> None:
        self.contestant = contestant
        self.verdicts: list[Verdict] = []
        self.seconds = 0.0

    def read_ahead(self, messages: Iterable[Labelled]) -> Iterator[None]:
        """Take one step of this before each message."""
        start = time.perf_counter()
        for _ in self.contestant.read_ahead(message.raw for message in messages):
            self.seconds += time.perf_counter() - start
            yield
            start = time.perf_counter()

    def score(self, messages: Sequence[Labelled]) -> None:
        start = time.perf_counter()
        self.verdicts += self.contestant.classify_many([message.raw for message in messages])
        self.seconds += time.perf_counter() - start

    def learn(self, messages: Sequence[Labelled], labels: Sequence[str]) -> None:
        start = time.perf_counter()
        self.contestant.partial_fit([message.raw for message in messages], labels)
        self.seconds += time.perf_counter() - start
