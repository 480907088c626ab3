"""`SpamFilter`: what programs, and every command, use."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spamnb.errors import InputError, ModelError
from spamnb.filter import pruning, teaching
from spamnb.filter.judging import Judge, Verdict
from spamnb.filter.model import Model
from spamnb.filter.reading import Mail, Reading, as_bytes, batches, read
from spamnb.filter.scoring import ENOUGH, Scorer
from spamnb.filter.teaching import Outcome, Prepared
from spamnb.filter.workers import in_order
from spamnb.store.ledger import Ledger, Stamp
from spamnb.store.location import open_database
from spamnb.store.settings import Settings
from spamnb.store.snapshot import State

if TYPE_CHECKING:
    from spamnb.filter.explaining import Explanation
    from spamnb.filter.inferring import Inferred

_TRANSACTION_MESSAGES = 1000  # short enough that other writers get their turn


@dataclass(frozen=True)
class Status:
    model: str  # where it is
    spam: int  # messages learnt under each label
    ham: int
    by_program: int  # of those, the ones that no person labelled
    pruned: int  # and the ones of which only the identity and label are left
    spam_needed: int  # how many more a person must teach for the starter to have given way
    ham_needed: int
    starter: bool  # whether it is in use
    size: int  # bytes
    settings: Settings


class SpamFilter:
    """A spam filter that keeps learning. Threads may share one, and processes a model.

    `model` is a folder or a postgresql:// URL; with none, the filter lives in memory.
    `starter=False` leaves out the bundled starter model. `learner` chooses the learner of a new
    model. The thresholds override the model's settings for this object. `workers` is how many
    processes a large job may use.

    >>> with SpamFilter() as spam_filter:
    ...     spam_filter.learn("Subject: Prize\\n\\nClaim your prize today!", "spam")
    ...     spam_filter.classify("Subject: Prize\\n\\nClaim your prize today!").label
    'new'
    'spam'
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        starter: bool = True,
        learner: str | None = None,
        spam_threshold: float | None = None,
        ham_threshold: float | None = None,
        workers: int = 1,
    ) -> None:
        self.model = Model(Ledger(open_database(model)))
        self._starter, self._learner, self._workers = starter, learner, workers
        chosen = {"spam_threshold": spam_threshold, "ham_threshold": ham_threshold}
        self._thresholds: dict[str, Any] = {k: v for k, v in chosen.items() if v is not None}
        self._judged: tuple[Stamp, Judge] | None = None
        self._last_read: tuple[list[bytes], Reading] | None = None
        self._lock = threading.RLock()
        self._closed = False
        try:
            self._settings(self.model.current())
        except BaseException:
            self.model.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the model. All that was learnt is stored already."""
        with self._lock:
            self.model.close()
            self._closed = True

    def classify(self, message: Mail) -> Verdict:
        return self.classify_many([message])[0]

    def classify_many(self, messages: Iterable[Mail]) -> list[Verdict]:
        return list(self.classify_stream(messages))

    def classify_stream(self, messages: Iterable[Mail]) -> Iterator[Verdict]:
        """Yield the verdicts in order, holding few messages at a time."""

        def verdicts(batch: list[bytes]) -> list[Verdict]:
            reading = self._read(batch)
            with self._lock:
                return judge.verdicts(reading)

        judge = self._judge()
        return chain.from_iterable(in_order(verdicts, batches(messages), self._workers))

    def explain(self, message: Mail) -> "Explanation":
        """The verdict, and the words, fields, links and learnt messages that led to it."""
        from spamnb.filter.explaining import explain

        reading = read([as_bytes(message)])
        with self._lock, self._open().reading() as state:
            return explain(self.model, self._judge_of(state), reading)

    def learn(self, message: Mail, label: str, *, by_person: bool = True) -> Outcome:
        """Learn a message as "spam" or "ham". Return "new", "known" or "relabelled".

        With `by_person=False` the label is the program's own guess: it counts for little, and
        never replaces a person's.
        """
        return self.partial_fit([message], [label], by_person=by_person)[0]

    def partial_fit(
        self, messages: Iterable[Mail], labels: Iterable[str], *, by_person: bool = True
    ) -> list[Outcome]:
        """Learn a mini-batch in one transaction: all of it, or after an error none."""
        spam = [_is_spam(label) for label in labels]
        prepared = list(self._prepare(messages))
        if len(prepared) != len(spam):
            raise InputError(f"there are {len(prepared)} messages but {len(spam)} labels")
        return self._learn(prepared, spam, by_person)

    def learn_stream(
        self, labelled: Iterable[tuple[Mail, str]], *, by_person: bool = True
    ) -> Iterator[Outcome]:
        """Learn any number of (message, label) pairs. Each outcome is yielded once it is stored."""
        spam: deque[bool] = deque()

        def messages() -> Iterator[Mail]:
            for message, label in labelled:
                spam.append(_is_spam(label))
                yield message

        prepared = self._prepare(messages())
        some, earlier = list(islice(prepared, 1)), 0
        while some:
            some += islice(prepared, _TRANSACTION_MESSAGES)
            following = some[_TRANSACTION_MESSAGES:]  # one, unless this is the last transaction
            del some[_TRANSACTION_MESSAGES:]
            labels = [spam.popleft() for _ in some]
            outcomes = self._learn(some, labels, by_person, None if following else earlier)
            earlier += len(outcomes) - outcomes.count("known")
            yield from outcomes
            some = following

    def learn_stand_ins(self, stand_ins: Mapping[int, Mail], label: str) -> list[Outcome]:
        """Learn texts as the program's own guess, each under another message's identity.

        Forgetting that message then erases what was made from it.
        """
        pairs = zip(stand_ins, self._prepare(stand_ins.values()), strict=True)
        prepared = [stand_in._replace(identity=identity) for identity, stand_in in pairs]
        return self._learn(prepared, [_is_spam(label)] * len(prepared), by_person=False)

    def learn_unlabelled(self, messages: Iterable[Mail]) -> "Inferred":
        """Infer labels from those that a person gave, and learn them as the program's own."""
        from spamnb.filter.inferring import learn_unlabelled

        return learn_unlabelled(self, messages)

    def forget(self, message: Mail) -> bool:
        """Undo the learning of a message, and erase its text. Return whether it was known."""
        return self.forget_many([message])[0]

    def forget_many(self, messages: Iterable[Mail]) -> list[bool]:
        identities = np.array([each.identity for each in self._prepare(messages)], np.int64)
        with self._lock:
            self._last_read = None
            return pruning.forget(self._open(), identities).tolist()

    def prune(self, max_size: int | None = None, older_than: timedelta | None = None) -> int:
        """Evict the least weighty messages down to a size in bytes, and those learnt long ago.

        Their identities and labels stay, so they are not learnt again. Return how many went.
        """
        if max_size is not None:
            Settings(max_size=max_size)
        max_age = None if older_than is None else older_than.total_seconds()
        with self._lock:
            return pruning.prune(self._open(), max_size, max_age)

    def rebuild(self, learner: str | None = None) -> None:
        """Count and weigh every held message again, with another learner if one is named."""
        with self._lock:
            pruning.rebuild(self._open(), learner)
            self._learner = None

    def configure(
        self,
        *,
        spam_threshold: float | None = None,
        ham_threshold: float | None = None,
        max_size: int | None = None,
    ) -> None:
        """Store settings in the model."""
        given = {"spam_threshold": spam_threshold, "ham_threshold": ham_threshold}
        chosen: dict[str, Any] = {**given, "max_size": max_size}
        with self._lock, self._open().changing():
            state = self.model.state
            state.settings = replace(
                state.settings, **{k: v for k, v in chosen.items() if v is not None}
            )

    def status(self) -> Status:
        with self._lock:
            state, size = self._open().survey()
            ham, spam = state.roster.count()
            taught_ham, taught_spam = state.roster.taught()
            return Status(
                model=self.model.ledger.database.name,
                spam=spam,
                ham=ham,
                by_program=ham + spam - sum(state.roster.count("person")),
                pruned=ham + spam - sum(state.roster.count("held")),
                spam_needed=max(ENOUGH - taught_spam, 0),
                ham_needed=max(ENOUGH - taught_ham, 0),
                starter=self._starter and min(taught_ham, taught_spam) < ENOUGH,
                size=size,
                settings=self._settings(state),
            )

    def _open(self) -> Model:
        if self._closed:
            raise ModelError("this filter has been closed; open another")
        return self.model

    def _settings(self, state: State) -> Settings:
        """The model's settings, with this object's choices."""
        learner = self._learner or state.settings.learner
        settings = replace(state.settings, learner=learner, **self._thresholds)
        if learner != state.settings.learner and len(state.roster):
            raise InputError(
                f"the model's learner is {state.settings.learner}; "
                f"to change it, run `spamnb rebuild --learner {learner}`"
            )
        return settings

    def _judge(self) -> Judge:
        with self._lock:
            return self._judge_of(self._open().current())

    def _judge_of(self, state: State) -> Judge:
        if (
            self._judged is None
            or self._judged[0] != state.stamp
            or self._judged[1].scorer.state is not state
        ):
            self._judged = (
                state.stamp,
                Judge(Scorer.of(state, self._starter), self._settings(state)),
            )
        return self._judged[1]

    def _prepare(self, messages: Iterable[Mail]) -> Iterator[Prepared]:
        def prepare(batch: list[bytes]) -> list[Prepared]:
            return teaching.prepare(self._read(batch))

        return chain.from_iterable(in_order(prepare, batches(messages), self._workers))

    def _read(self, batch: list[bytes]) -> Reading:
        """A message is often learnt right after it was classified, so the last one is kept."""
        last = self._last_read
        if last and last[0] == batch:
            return last[1]
        reading = read(batch)
        self._last_read = (batch, reading) if len(batch) == 1 and len(batch[0]) < 1 << 18 else None
        return reading

    def _learn(
        self,
        messages: Sequence[Prepared],
        spam: Sequence[bool],
        by_person: bool,
        earlier: int | None = 0,
    ) -> list[Outcome]:
        """One transaction: the last of a lesson of `earlier` messages more, unless that is None."""
        with self._lock:
            model = self._open()
            with model.changing() as change:
                state = model.state
                state.settings = replace(state.settings, learner=self._settings(state).learner)
                held = sum(state.roster.count("held"))
                outcomes = teaching.record(model, change, messages, spam, by_person)
                if change.learnt:
                    pruning.keep_in_shape(model, change, held)
                    new = np.array(list(change.learnt), np.int64)
                    teaching.weigh_new(model, change, new, last=earlier is not None)
                if earlier is not None:
                    teaching.review(model, change, earlier + len(change.learnt))
                over_cap = pruning.is_over_cap(model)
            if over_cap:
                pruning.prune_to_cap(model)
            return outcomes


def _is_spam(label: str) -> bool:
    if not isinstance(label, str) or label.lower() not in ("spam", "ham"):
        raise InputError(f'a label is "spam" or "ham", not {label!r}')
    return label.lower() == "spam"
