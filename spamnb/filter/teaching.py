"""Learning: recording labels in transactions, and having the messages weighed."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, repeat
from typing import Literal, NamedTuple

import numpy as np

from spamnb.errors import InputError
from spamnb.filter import profiling, pruning, weighing
from spamnb.filter.profile import boilerplate_of
from spamnb.filter.reader import Prepared, Reader
from spamnb.filter.reading import Mail
from spamnb.filter.scoring import ENOUGH
from spamnb.store.index import Label, Origin, entries_of
from spamnb.store.ledger import Provenance
from spamnb.store.replica import Change, Replica
from spamnb.store.snapshot import State

Outcome = Literal["new", "known", "relabelled"]

TRANSACTION_MESSAGES = 1000  # short enough that other writers get their turn
_OWN = (Origin.VERDICT, Origin.UNCORRECTED)
MAX_MARKED_TOGETHER = 10  # more messages than this, labelled at once, are a folder's contents


class Teacher(NamedTuple):
    """One source of labels."""

    model: Replica
    origin: Origin
    command: str = "library"
    learner: str | None = None  # the one that a new model is to have
    in_bulk: bool | None = None  # whether these are a folder's contents; None goes by their number

    def teach(
        self,
        messages: Sequence[Prepared],
        spam: Sequence[bool],
        earlier: int | None = 0,
        origins: Sequence[Origin] = (),
    ) -> list[Outcome]:
        """One transaction: the last of a lesson of `earlier` messages more, unless that is None.

        `origins`, if given, has one for each message.
        """
        model, in_bulk = self.model, self.in_bulk
        if in_bulk is None:
            in_bulk = earlier is None or earlier + len(messages) > MAX_MARKED_TOGETHER
        labels = [*map(Label, spam, origins or repeat(self.origin))]
        with model.lock:
            with model.changing() as change:
                state = model.state
                if (learner := learner_for(state, self.learner)) != state.settings.learner:
                    state.settings = replace(state.settings, learner=learner)
                held, counts = state.index.held(), state.index.count()
                outcomes = _record(model, change, messages, labels, self.command, in_bulk)
                has_weight = any(label.origin != Origin.VERDICT for label in labels)
                if change.learnt and (has_weight or "relabelled" in outcomes):
                    profiling.update_if_due(model, change, counts)
                    pruning.keep_in_shape(model, change, held)
                    new = np.array(list(change.learnt), np.int64)
                    weighing.weigh_new(model, change, new, last=earlier is not None)
                if (relabelled := outcomes.count("relabelled")) > 1:  # one is seen to above
                    weighing.recover(model, change, relabelled)
                if earlier is not None and has_weight:
                    weighing.review(model, change, earlier + len(change.learnt))
                over_cap = pruning.is_over_cap(model)
            if over_cap:
                pruning.prune_to_cap(model)
        return outcomes

    def teach_stream(
        self, labelled: Iterable[tuple[Mail, str]], reader: Reader
    ) -> Iterator[Outcome]:
        """One lesson of any length. Each outcome is yielded once it is stored."""
        spam: deque[bool] = deque()

        def messages() -> Iterator[Mail]:
            for message, label in labelled:
                spam.append(is_spam(label))
                yield message

        prepared = reader.prepare(messages())
        some, earlier = list(islice(prepared, 1)), 0
        while some:
            some += islice(prepared, TRANSACTION_MESSAGES)
            following = some[TRANSACTION_MESSAGES:]  # one, unless this is the last transaction
            del some[TRANSACTION_MESSAGES:]
            labels = [spam.popleft() for _ in some]
            outcomes = self.teach(some, labels, None if following else earlier)
            earlier += len(outcomes) - outcomes.count("known")
            yield from outcomes
            some = following


def is_spam(label: str) -> bool:
    if not isinstance(label, str) or label.lower() not in ("spam", "ham"):
        raise InputError(f'a label is "spam" or "ham", not {label!r}')
    return label.lower() == "spam"


def learner_for(state: State, wanted: str | None) -> str:
    """The model's learner. Another may be wanted only while it has learnt nothing."""
    if wanted and wanted != state.settings.learner and len(state.index):
        raise InputError(
            f"the model's learner is {state.settings.learner}; "
            f"to change it, run `spamnb rebuild --learner {wanted}`"
        )
    return wanted or state.settings.learner


def as_of_folder(date: bytes, now: int) -> int:
    """For which moment a label speaks when a whole folder is learnt: that of the Date field.

    Otherwise an old Junk folder, learnt after the inbox, would overrule the sender's later ham.
    A message without a credible date counts as older than any.
    """
    from spamnb.mail.arrival import parse_date

    seconds = parse_date(date.decode("latin-1"))
    return seconds * 10**6 if seconds and seconds * 10**6 <= now else 0


def _record(
    model: Replica,
    change: Change,
    messages: Sequence[Prepared],
    labels: Sequence[Label],
    command: str,
    in_bulk: bool,
) -> list[Outcome]:
    """Enter the labels, with no weight yet."""
    _make_way_for_replies(model, change, messages, labels)
    index = model.state.index
    places, found = index.find(np.array([message.identity for message in messages], np.int64))
    known = index.take(places[found])
    current = index.labels(known["identity"].tolist())
    held = set(known["identity"][known["held"]].tolist())
    # An evicted message is not learnt again, unless pruning has left too few of its class.
    starved = [count < ENOUGH for count in index.taught()]

    outcomes: list[Outcome] = []
    changed: dict[int, Prepared] = {}
    as_of: dict[int, int] = {}
    now = int(time.time() * 10**6)
    for message, label in zip(messages, labels, strict=True):
        old = current.get(message.identity)
        is_starved = label.origin >= Origin.FOLDER and starved[label.spam]
        wanted_back = is_starved and label == old and message.identity not in held
        if old and not (wanted_back or _replaces(label, old)):
            outcomes.append("known")
            continue
        outcomes.append("new" if not old else "known" if old.spam == label.spam else "relabelled")
        if label.origin == Origin.PERSON and old and old.spam != label.spam and old.origin in _OWN:
            model.state.settings = replace(model.state.settings, last_correction=now // 10**6)
        current[message.identity], changed[message.identity] = label, message
        is_act = label.origin == Origin.PERSON and (not in_bulk or outcomes[-1] == "relabelled")
        as_of[message.identity] = now if is_act else as_of_folder(message.date, now)

    arriving = [message for message in changed.values() if message.identity not in held]
    model.ledger.add_excerpts({message.identity: message.packed for message in arriving})
    model.add_tags(change, {message.identity: message.tags for message in arriving})
    boilerplate = boilerplate_of(model.settings)
    fresh = {each.identity: each.features for each in arriving if each.boilerplate == boilerplate}
    model.features.keep(fresh, model.settings)
    entries = [(each, *current[each], True, False, 0, as_of[each]) for each in changed]
    model.apply(entries_of(entries))
    change.touched.update(changed)
    change.learnt |= dict.fromkeys(changed, Provenance(now // 10**6, command))
    return outcomes


def _replaces(new: Label, old: Label) -> bool:
    """A label yields to one of a higher origin, or to a different one of its own rank."""
    if Origin.SENT in (new.origin, old.origin):  # the excerpt would be that of another text
        return False
    if new.spam == old.spam:
        return new.origin > old.origin
    return new.origin >= old.origin or old.origin < Origin.FOLDER


def _make_way_for_replies(
    model: Replica, change: Change, messages: Sequence[Prepared], labels: Sequence[Label]
) -> None:
    """A sent message and its synthetic reply share an identity, so only one can be held.

    That is the reply, unless a person has labelled the message itself.
    """
    index, leaving = model.state.index, []
    current = index.labels(message.identity for message in messages)
    for message, label in zip(messages, labels, strict=True):
        if old := current.get(message.identity):
            is_labelled = label.origin == Origin.PERSON and old.origin == Origin.SENT
            is_sent = label.origin == Origin.SENT and old.origin != Origin.PERSON
            if is_labelled or is_sent:
                leaving.append(message.identity)
    if leaving:
        pruning.remove(model, change, index.places(np.unique(leaving)))
