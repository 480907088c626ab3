"""`SpamFilter`: what programs, and every command, use."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from spamnb.batching import batched
from spamnb.engine import capacity, removal
from spamnb.engine.training import Outcome, training
from spamnb.errors import InputError
from spamnb.filter import profiling
from spamnb.filter.blend import Blend
from spamnb.filter.judging import Judge, Verdict
from spamnb.filter.labels import Label, is_spam, labels_in
from spamnb.filter.mail_content import open_mail_model
from spamnb.filter.own_verdicts import is_checked, origin_of_verdict
from spamnb.filter.profile import boilerplate_of, trusted_servers
from spamnb.filter.reader import Reader
from spamnb.filter.reading import BATCH_MESSAGES, Mail, Reading, as_bytes, batches, read
from spamnb.filter.rules import Rules
from spamnb.filter.scoring import ENOUGH
from spamnb.filter.senders import tags_of_reply
from spamnb.filter.site import check_linked, link_site, linked_site
from spamnb.filter.training import LabelSource, learner_for
from spamnb.mail.binary import why_not_mail
from spamnb.mail.verdict_headers import Mark
from spamnb.store.index import Origin
from spamnb.store.ledger import Provenance
from spamnb.store.settings import THRESHOLDS, Settings
from spamnb.store.state import State
from spamnb.store.storage import Storage
from spamnb.text.documents import several

if TYPE_CHECKING:
    from spamnb.filter.explaining import Explanation
    from spamnb.filter.history import History
    from spamnb.filter.undo import Undo
    from spamnb.filter.unlabelled import Inferred


@dataclass(frozen=True)
class Status:
    model: str  # where it is
    spam: int  # messages learnt under each label
    ham: int
    by_program: int  # of those, the ones that no person labelled
    pruned: int  # and the ones of which only the identity and label are left
    spam_needed: int  # how many more the user must train for their own model to lead
    ham_needed: int
    starter: bool  # whether verdicts still rest mainly on it; later it is a second opinion
    size: int  # bytes
    settings: Settings
    site: str | None  # the site's model that this one lies on top of
    trusted_servers: list[str]  # whose Authentication-Results count


class SpamFilter:
    """A spam filter that keeps learning. Threads may share one, and processes a model.

    `model` is a folder or a postgresql:// URL; with none, the filter lives in memory.
    `starter=False` leaves out the bundled starter model. `learner` chooses the learner of a new
    model. The thresholds override the model's settings for this object. `workers` is how many
    processes a large job may use. `site` is a shared filter for this one to refine.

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
        site: "SpamFilter | None" = None,
    ) -> None:
        self.model = open_mail_model(model)
        self.storage = Storage(self.model)
        self.rules = Rules(self.model)
        self._reader = Reader(workers, self.model.lock, lambda: boilerplate_of(self.model.settings))
        self.command = "library"  # recorded with each label; a command puts its own name here
        self._starter, self._learner = starter, learner
        chosen = {"spam_threshold": spam_threshold, "ham_threshold": ham_threshold}
        self._thresholds: dict[str, Any] = {k: v for k, v in chosen.items() if v is not None}
        self._judged: tuple[object, Judge] | None = None
        self._site = site.model if site else None
        with ExitStack() as opened:
            opened.callback(self.model.close)
            if not site and (linked := linked_site(self.model.ledger.database)):
                self._site = opened.enter_context(closing(open_mail_model(linked)))
                check_linked(self.model.ledger.database, self._site.ledger.database)
            self._settings(self.model.current())
            self._closing = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the model. All that was learnt is stored already."""
        self._closing.close()

    @cached_property
    def history(self) -> "History":
        """What was judged in the last 30 days."""
        from spamnb.filter.history import History

        return self._closing.enter_context(closing(History(self)))

    @cached_property
    def undo(self) -> "Undo":
        """The commands that can be taken back."""
        from spamnb.filter.undo import Undo

        return self._closing.enter_context(closing(Undo(self.model)))

    def classify(self, message: Mail) -> Verdict:
        return self.classify_many([message])[0]

    def classify_many(self, messages: Iterable[Mail]) -> list[Verdict]:
        return list(self.classify_stream(messages))

    def classify_arrivals(self, messages: Iterable[Mail]) -> list[Verdict]:
        """`classify_many` for mail that is being delivered. If the history setting is "all", the
        verdicts are recorded, in the background."""
        with self.judging() as judge:
            if judge.settings.history == "all":
                return self.history.record(messages, in_background=True)
        return self.classify_many(messages)

    def classify_stream(
        self, messages: Iterable[Mail], *, thresholds: Settings | None = None
    ) -> Iterator[Verdict]:
        """Yield the verdicts in order, holding few messages at a time.

        `thresholds` are settings whose thresholds stand in for this filter's own.
        """

        def verdicts(reading: Reading) -> list[Verdict]:
            with self._locked():
                return judge.verdicts(reading)

        with self._locked():
            judge = self._judge_of(self.model.current())
            if thresholds:
                judge = Judge(judge.blend, thresholds)
        return chain.from_iterable(self._reader.map(verdicts, messages))

    def read_ahead(self, messages: Iterable[Mail]) -> Iterator[bytes]:
        """Yield the messages, each read already: classifying and learning it is then quicker."""
        return self._reader.ahead(messages)

    def explain(self, message: Mail) -> "Explanation":
        """The verdict, and the words, fields, links and learnt messages that led to it."""
        from spamnb.filter.explaining import explain

        reading = read([as_bytes(message)])
        with self._locked(), self.model.reading() as state:
            return explain(self.model, self._judge_of(state), reading)

    @contextmanager
    def judging(self) -> Iterator[Judge]:
        """The judge of the latest counts, which no other thread changes during the block."""
        with self._locked():
            yield self._judge_of(self.model.current())

    def mark_of(self, verdict: Verdict) -> Mark:
        """A verdict that this filter has just given, as mail software reads it."""
        assert self._judged
        threshold = self._judged[1].settings.spam_threshold
        return Mark.of(verdict.label, verdict.probability, verdict.log_odds, threshold)

    def learn(self, message: Mail, label: str, *, by_person: bool = True) -> Outcome:
        """Learn a message as "spam" or "ham". Return "new", "known" or "relabelled".

        With `by_person=False` the label is the program's own guess: it counts for little, or for
        nothing if it is this filter's own verdict, and never replaces a person's.
        """
        return self.partial_fit([message], [label], by_person=by_person)[0]

    def partial_fit(
        self, messages: Iterable[Mail], labels: Iterable[str], *, by_person: bool = True
    ) -> list[Outcome]:
        """Learn a mini-batch in one transaction: all of it, or after an error none."""
        if by_person:
            return self.learn_from(Origin.PERSON, messages, labels)
        mail, spam = list(_only_mail(messages)), _checked_labels(labels)
        _check_counts(mail, spam)
        with self.model.lock:
            state = self.model.current()
            is_new = min(state.index.trained()) < ENOUGH
            checked = is_checked(state.settings.last_correction, time.time(), is_new)
        origins = [
            origin_of_verdict(checked)
            if verdict.label == ("spam" if as_spam else "ham")
            else Origin.INFERRED
            for verdict, as_spam in zip(self.classify_stream(mail), spam, strict=True)
        ]
        prepared = list(self._reader.prepare(mail))
        return self._source(Origin.INFERRED).train(prepared, spam, origins=origins)

    def learn_from(
        self,
        origin: Origin,
        messages: Iterable[Mail],
        labels: Iterable[str],
        in_bulk: bool | None = None,
    ) -> list[Outcome]:
        """`partial_fit`, for labels of any origin.

        `in_bulk` says that they are a folder's contents, whose dates give their order, and not
        what a person has just done. By default that goes by their number.
        """
        spam, prepared = _checked_labels(labels), list(self._reader.prepare(_only_mail(messages)))
        _check_counts(prepared, spam)
        return self._source(origin, in_bulk).train(prepared, spam)

    def learn_stream(
        self, labelled: Iterable[tuple[Mail, str]], *, by_person: bool = True
    ) -> Iterator[Outcome]:
        """Learn any number of (message, label) pairs. Each outcome is yielded once it is stored."""
        pairs = ((_as_mail(message), label) for message, label in labelled)
        if by_person:
            yield from self._source(Origin.PERSON).train_stream(pairs, self._reader)
        for some in batched(pairs, BATCH_MESSAGES):
            messages, labels = zip(*some, strict=True)
            yield from self.partial_fit(messages, labels, by_person=False)

    def learn_stand_ins(self, stand_ins: Mapping[int, Mail], label: str) -> list[Outcome]:
        """Learn synthetic replies as the program's own guess, each under a sent message's identity.

        Their senders are then known. Forgetting the sent message erases what was made from it.
        """
        pairs = zip(stand_ins, self._reader.prepare(stand_ins.values(), tags_of_reply), strict=True)
        prepared = [reply._replace(identity=identity) for identity, reply in pairs]
        return self._source(Origin.SENT).train(prepared, [is_spam(label)] * len(prepared))

    def learn_unlabelled(self, messages: Iterable[Mail]) -> "Inferred":
        """Infer labels from those that a person gave, and learn them as the program's own."""
        from spamnb.filter.unlabelled import learn_unlabelled

        return learn_unlabelled(
            self.model, self._reader.prepare(_only_mail(messages)), self._starter, self.command
        )

    def forget(self, message: Mail) -> bool:
        """Undo the learning of a message, and erase its text. Return whether it was known."""
        return self.forget_many([message])[0]

    def forget_many(self, messages: Iterable[Mail]) -> list[bool]:
        return self.forget_identities([each.identity for each in self._reader.prepare(messages)])

    def forget_identities(self, identities: Sequence[int]) -> list[bool]:
        from spamnb.filter.sorting_models import erase_from_sorting

        erase_from_sorting(self.storage, identities)
        self.history.erase(identities)
        with self.model.lock:
            self._reader.forget()
            self.undo.journal.forget(identities)
            return removal.forget(self.model, identities, profiling.update)

    def labels_of(self, identities: Iterable[int]) -> dict[int, Label]:
        """The label and its origin, for those of these messages that were learnt."""
        with self.model.lock:
            return labels_in(self.model.current().index, identities)

    def provenance_of(self, identities: Sequence[int]) -> dict[int, Provenance]:
        """When each of those labels was given, and by which command."""
        with self.model.reading():
            return self.model.ledger.provenance(identities)

    def prune(self, max_size: int | None = None, older_than: timedelta | None = None) -> int:
        """Evict the least weighty messages down to a size in bytes, and those learnt long ago.

        Their identities and labels stay, so they are not learnt again. Return how many went.
        """
        if max_size is not None:
            Settings(max_size=max_size)
        max_age = None if older_than is None else older_than.total_seconds()
        with self.model.lock:
            return capacity.prune(self.model, max_size, max_age)

    def rebuild(self, learner: str | None = None) -> None:
        """Count and weigh every stored message again, with another learner if one is named."""
        with self.model.lock:
            removal.rebuild(self.model, profiling.update, **{"learner": learner} if learner else {})
            self._learner = None

    def configure(
        self,
        *,
        spam_threshold: float | None = None,
        ham_threshold: float | None = None,
        max_size: int | None = None,
        authserv_ids: Iterable[str] | None = None,
        history: str | None = None,
    ) -> None:
        """Store settings in the model. With no `authserv_ids`, [], it finds the servers itself.

        `history` is "sync", "all" to keep the verdicts of `filter` and `serve` too, or "off",
        which also erases it.
        """
        given = {"spam_threshold": spam_threshold, "ham_threshold": ham_threshold}
        chosen: dict[str, Any] = {**given, "max_size": max_size, "history": history}
        if (spam_threshold, ham_threshold) != (None, None):
            chosen["thresholds_set"] = True
        if authserv_ids is not None:
            names = [authserv_ids] if isinstance(authserv_ids, str) else authserv_ids
            chosen["authserv_ids"] = " ".join(map(str, names))
        with training(self.model) as trainer:
            trainer.configure(**{k: v for k, v in chosen.items() if v is not None})
        if history == "off":
            self.history.erase()

    def remember_site(self) -> None:
        """Record the site's model in this one's folder, so that every command uses both."""
        if self._site:
            link_site(self.model.ledger.database, self._site.ledger.database)

    def status(self) -> Status:
        with self._locked():
            state, size = self.model.state_and_size()
            states = self._with_site(state)
            is_new = all(min(each.index.trained()) < ENOUGH for each in states)
            servers = {name.decode() for each in states for name in trusted_servers(each.settings)}
            ham, spam = state.index.count()
            trained_ham, trained_spam = state.index.trained()
            return Status(
                model=self.model.ledger.database.name,
                spam=spam,
                ham=ham,
                by_program=ham + spam - sum(state.index.count(state.index.by_user())),
                pruned=ham + spam - state.index.count_excerpts(),
                spam_needed=max(ENOUGH - trained_spam, 0),
                ham_needed=max(ENOUGH - trained_ham, 0),
                starter=self._starter and is_new,
                size=size,
                settings=self._settings(*states),
                site=self._site.ledger.database.name if self._site else None,
                trusted_servers=sorted(servers),
            )

    def _source(self, origin: Origin, in_bulk: bool | None = None) -> LabelSource:
        return LabelSource(self.model, origin, self.command, self._learner, in_bulk)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self.model.lock, self._site.lock if self._site else nullcontext():
            yield

    def _with_site(self, state: State) -> list[State]:
        return [state, self._site.current()] if self._site else [state]

    def _settings(self, state: State, site: State | None = None) -> Settings:
        """The model's settings, the site's where it has none of its own, and this object's."""
        inherited = {}
        if site and not state.settings.thresholds_set:
            inherited = {name: getattr(site.settings, name) for name in THRESHOLDS}
        if site and state.settings.history == Settings.history:
            inherited["history"] = site.settings.history
        learner = learner_for(state, self._learner)
        return replace(state.settings, learner=learner, **inherited | self._thresholds)

    def _judge_of(self, state: State) -> Judge:
        states = self._with_site(state)
        key = [(id(each), each.revision) for each in states]  # the judge keeps these states alive
        if self._judged is None or self._judged[0] != key:
            self._judged = key, Judge(Blend.of(states, self._starter), self._settings(*states))
        return self._judged[1]


def _as_mail(message: Mail) -> bytes:
    if reason := why_not_mail(raw := as_bytes(message)):
        raise InputError(f"the message cannot be learnt: {reason}")
    return raw


def _only_mail(messages: Iterable[Mail]) -> Iterator[bytes]:
    return map(_as_mail, chain.from_iterable(batches(messages)))


def _checked_labels(labels: Iterable[str]) -> list[bool]:
    return [is_spam(label) for label in several(labels, "labels")]


def _check_counts(messages: Sized, labels: Sized) -> None:
    if len(messages) != len(labels):
        raise InputError(f"there are {len(messages)} messages but {len(labels)} labels")
