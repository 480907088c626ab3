"""Training on mail: which labels are taken, and what follows once they are stored."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from spamnb.batching import batched_with_end
from spamnb.engine import capacity, reweighting
from spamnb.engine.training import OBSERVER, Example, Outcome, Trainer
from spamnb.errors import InputError
from spamnb.filter import profiling
from spamnb.filter.labels import Label, is_spam, labels_in
from spamnb.filter.own_verdicts import corrects_filter
from spamnb.filter.profile import boilerplate_of
from spamnb.filter.reader import Prepared, Reader
from spamnb.filter.reading import Mail
from spamnb.filter.scoring import MIN_TRAINED
from spamnb.store.index import Origin
from spamnb.store.replica import Replica
from spamnb.store.rows import Provenance
from spamnb.store.state import State

TRANSACTION_MESSAGES = 1000  # short enough that other writers get their turn
MAX_MARKED_TOGETHER = 10  # more messages than this, labelled at once, are a folder's contents


class LabelSource(NamedTuple):
    """Where some labels come from, and the model that is to learn them."""

    model: Replica
    origin: Origin
    command: str = "library"
    learner: str | None = None  # the one that a new model is to have
    in_bulk: bool | None = None  # see `SpamFilter.learn_from`

    def train(
        self,
        messages: Sequence[Prepared],
        spam: Sequence[bool],
        earlier: int = 0,
        is_last: bool = True,
        origins: Sequence[Origin] = (),
    ) -> list[Outcome]:
        """One transaction of a training batch, of which `earlier` messages were learnt before.

        `origins`, if given, has one for each message.
        """
        in_bulk = self.in_bulk
        if in_bulk is None:
            in_bulk = not is_last or earlier + len(messages) > MAX_MARKED_TOGETHER
        labels = [*map(Label, spam, origins or repeat(self.origin))]
        has_weight = any(label.origin > Origin.KEPT for label in labels)
        self._announce_overruling(messages, labels)
        with capacity.bounded_training(self.model) as trainer:
            state = trainer.state
            if (learner := learner_for(state, self.learner)) != state.settings.learner:
                trainer.configure(learner=learner)
            excerpts_before, counts_before = state.index.count_excerpts(), state.index.count()
            _remove_counterparts(trainer, messages, labels)
            outcomes, examples = self._accepted(trainer, messages, labels, in_bulk)
            trainer.add(examples)
            relabelled = outcomes.count("relabelled")
            if examples and (has_weight or relabelled):
                profiling.update_if_due(trainer, counts_before)
                capacity.grow_table(trainer, excerpts_before)
                reweighting.weigh_new(trainer, [each.identity for each in examples], is_last)
            if relabelled > 1:  # the replay above is enough for one
                reweighting.recover(trainer, relabelled)
            if is_last and has_weight:
                reweighting.replay_after_batch(trainer, earlier + len(examples))
        return outcomes

    def train_stream(
        self, labelled: Iterable[tuple[Mail, str]], reader: Reader
    ) -> Iterator[Outcome]:
        """One training batch of any length. Each outcome is yielded once it is stored."""
        spam: deque[bool] = deque()

        def messages() -> Iterator[Mail]:
            for message, label in labelled:
                spam.append(is_spam(label))
                yield message

        earlier = 0
        for some, is_last in batched_with_end(reader.prepare(messages()), TRANSACTION_MESSAGES):
            outcomes = self.train(some, [spam.popleft() for _ in some], earlier, is_last)
            earlier += len(outcomes) - outcomes.count("known")
            yield from outcomes

    def _announce_overruling(self, messages: Sequence[Prepared], labels: Sequence[Label]) -> None:
        """Tell the observer how many of the user's labels are about to be reversed.

        It may ask a person to confirm, so this comes before the transaction, which blocks other
        writers.
        """
        if not (observer := OBSERVER.get()) or observer.model is not self.model:
            return
        with self.model.reading() as state:
            old = labels_in(state.index, (message.identity for message in messages))
            total = int(state.index.by_user().sum())
        overruled = {
            message.identity
            for message, new in zip(messages, labels, strict=True)
            if (label := old.get(message.identity))
            and label.origin >= Origin.FOLDER
            and label.spam != new.spam
            and new.replaces(label)
        }
        observer.on_overruling(len(overruled), total)

    def _accepted(
        self, trainer: Trainer, messages: Sequence[Prepared], labels: Sequence[Label], in_bulk: bool
    ) -> tuple[list[Outcome], list[Example]]:
        """Each message's outcome, and the examples to store for those whose label is taken."""
        index, boilerplate = trainer.state.index, boilerplate_of(trainer.state.settings)
        known = index.lookup(message.identity for message in messages)
        current = labels_in(index, known)
        # An evicted message is not learnt again, unless pruning has left too few of its class.
        evicted = {identity for identity, each in known.items() if not each.has_excerpt}
        has_too_few = [count < MIN_TRAINED for count in index.trained()] if evicted else []

        outcomes: list[Outcome] = []
        examples: dict[int, Example] = {}
        now = int(time.time() * 10**6)
        provenance = Provenance(now // 10**6, self.command)
        for message, label in zip(messages, labels, strict=True):
            old = current.get(identity := message.identity)
            is_repeated = identity in evicted and label == old and label.origin >= Origin.FOLDER
            if old and not (label.replaces(old) or (is_repeated and has_too_few[label.spam])):
                outcomes.append("known")
                continue
            is_correction = old is not None and old.spam != label.spam
            outcomes.append("relabelled" if is_correction else "known" if old else "new")
            is_users_action = label.origin == Origin.PERSON and (is_correction or not in_bulk)
            if is_users_action and corrects_filter(trainer.state, old, label):
                trainer.configure(last_correction=provenance.learnt)
            as_of = now if is_users_action else as_of_from_date(message.date, now)
            features = message.features if message.boilerplate == boilerplate else None
            current[identity] = label
            examples[identity] = Example(
                identity, *label, provenance, message.packed, features, message.tags, as_of
            )
        return outcomes, list(examples.values())


def learner_for(state: State, wanted: str | None) -> str:
    """The model's learner. Another may be wanted only while it has learnt nothing."""
    if wanted and wanted != state.settings.learner and len(state.index):
        raise InputError(
            f"the model's learner is {state.settings.learner}; "
            f"to change it, run `spamnb rebuild --learner {wanted}`"
        )
    return wanted or state.settings.learner


def as_of_from_date(date: bytes, now: int) -> int:
    """The `as_of` of a label that is learnt in bulk: the message's Date, in Unix microseconds.

    With the time of training instead, an old Junk folder that is learnt after the inbox would
    overrule the sender's later ham. A missing or future date gives 0.
    """
    from spamnb.mail.arrival import parse_date

    seconds = parse_date(date.decode("latin-1"))
    return seconds * 10**6 if seconds and seconds * 10**6 <= now else 0


def _remove_counterparts(
    trainer: Trainer, messages: Sequence[Prepared], labels: Sequence[Label]
) -> None:
    """Remove a stored sent message or synthetic reply that the other is about to replace.

    The two share an identity, so only one can be stored. That is the reply, unless a person has
    labelled the message itself.
    """
    index, leaving = trainer.state.index, []
    known = index.lookup(message.identity for message in messages)
    for message, label in zip(messages, labels, strict=True):
        if old := known.get(message.identity):
            is_labelled = label.origin == Origin.PERSON and old.origin == Origin.SENT
            is_sent = label.origin == Origin.SENT and old.origin != Origin.PERSON
            if is_labelled or is_sent:
                leaving.append(message.identity)
    if leaving:
        trainer.remove_for_replacement(leaving)
