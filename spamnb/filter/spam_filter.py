"""`SpamFilter`: what programs, and every command, use."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from spamnb.batching import batched
from spamnb.engine import capacity, removal
from spamnb.engine.training import Outcome, training
from spamnb.errors import InputError
from spamnb.filter import profiling
from spamnb.filter.judging import Judge, Verdict
from spamnb.filter.labels import Label, is_spam, labels_in
from spamnb.filter.mail_content import open_mail_model
from spamnb.filter.model_stack import ModelStack
from spamnb.filter.own_verdicts import origin_of_verdict, user_checks_verdicts
from spamnb.filter.profile import Profile, boilerplate_of
from spamnb.filter.reader import Reader
from spamnb.filter.reading import BATCH_MESSAGES, Mail, Reading, as_bytes, batches, read
from spamnb.filter.rules import Rules
from spamnb.filter.scoring import is_new
from spamnb.filter.senders import tags_of_reply
from spamnb.filter.site import check_linked, link_site, linked_site
from spamnb.filter.status import Status, status_of
from spamnb.filter.training import LabelSource
from spamnb.mail.binary import why_not_mail
from spamnb.mail.verdict_headers import Mark
from spamnb.store.index import Origin
from spamnb.store.rows import Provenance
from spamnb.store.settings import Settings
from spamnb.store.storage import Storage
from spamnb.text.documents import several

if TYPE_CHECKING:
    from spamnb.filter.explaining import Explanation
    from spamnb.filter.history import History
    from spamnb.filter.undo import Undo
    from spamnb.filter.unlabelled import Inferred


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
        self._model = replica = open_mail_model(model)
        self.storage = Storage(self._model)
        self.rules = Rules(self._model)
        self._reader = Reader(workers, replica.lock, lambda: boilerplate_of(replica.settings))
        self.command = "library"  # recorded with each label; a command puts its own name here
        given = {"spam_threshold": spam_threshold, "ham_threshold": ham_threshold}
        thresholds = {name: value for name, value in given.items() if value is not None}
        with ExitStack() as opened:
            opened.callback(self._model.close)
            site_model = site._model if site else None
            if not site and (linked := linked_site(self._model.ledger.database)):
                site_model = opened.enter_context(closing(open_mail_model(linked)))
                check_linked(self._model.ledger.database, site_model.ledger.database)
            self._models = ModelStack(self._model, site_model, starter, learner, thresholds)
            self._models.settings(self._model.current())  # raises if the options are invalid
            self._closing = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the model. All that was learnt is stored already."""
        self._closing.close()
        # A reference cycle would keep the counts and their file open until a full collection.
        vars(self).pop("history", None)

    @cached_property
    def history(self) -> "History":
        """What was judged in the last 30 days."""
        from spamnb.filter.history import History

        return self._closing.enter_context(closing(History(self, self._model)))

    @cached_property
    def undo(self) -> "Undo":
        """The commands that can be taken back."""
        from spamnb.filter.undo import Undo

        return self._closing.enter_context(closing(Undo(self._model)))

    def classify(self, message: Mail) -> Verdict:
        return self.classify_many([message])[0]

    def classify_many(self, messages: Iterable[Mail]) -> list[Verdict]:
        return list(self.classify_stream(messages))

    def classify_arrivals(self, messages: Iterable[Mail]) -> list[Verdict]:
        """`classify_many` for mail that is being delivered.

        If the history setting is "all", the verdicts are recorded in the background.
        """
        with self.judging() as judge:
            if judge.settings.history == "all":
                return self.history.record(messages, in_background=True)
        return self.classify_many(messages)

    def classify_stream(
        self, messages: Iterable[Mail], *, thresholds: Settings | None = None
    ) -> Iterator[Verdict]:
        """Yield the verdicts in order, holding few messages at a time.

        If `thresholds` is given, its spam and ham thresholds override this filter's own.
        """

        def verdicts(reading: Reading) -> list[Verdict]:
            with self._models.locked():
                return judge.verdicts(reading)

        with self._models.locked():
            judge = self._models.judge_of(self._model.current())
            if thresholds:
                judge = Judge(judge.blend, thresholds)
        return chain.from_iterable(self._reader.map(verdicts, messages))

    def read_ahead(self, messages: Iterable[Mail]) -> Iterator[bytes]:
        """Yield the messages, parsed ahead in batches, so that handling each in turn is quicker."""
        return self._reader.ahead(messages)

    def explain(self, message: Mail) -> "Explanation":
        """The verdict, and the words, fields, links and learnt messages that led to it."""
        from spamnb.filter.explaining import explain

        reading = read([as_bytes(message)])
        with self._models.locked(), self._model.reading() as state:
            return explain(self._model, self._models.judge_of(state), reading)

    @contextmanager
    def judging(self) -> Iterator[Judge]:
        """The judge of the latest counts, which no other thread changes during the block."""
        with self._models.locked():
            yield self._models.judge_of(self._model.current())

    def mark_of(self, verdict: Verdict) -> Mark:
        """The values of the verdict headers, for a verdict that this filter has just given."""
        threshold = self._models.last_judge.settings.spam_threshold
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
        with self._model.lock:
            state = self._model.current()

            checked = user_checks_verdicts(
                state.settings.last_correction, time.time(), is_new(state)
            )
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

        With `in_bulk`, the messages are a folder's contents, and each label takes effect as of its
        message's date. Without it, a person has just labelled them, and the labels take effect now.
        The default is True for more than ten messages.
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

    def learn_synthetic_replies(self, replies: Mapping[int, Mail], label: str) -> list[Outcome]:
        """Learn synthetic replies as the program's own guess, each under a sent message's identity.

        Their senders are then known. Forgetting the sent message erases what was made from it.
        """
        pairs = zip(replies, self._reader.prepare(replies.values(), tags_of_reply), strict=True)
        prepared = [reply._replace(identity=identity) for identity, reply in pairs]
        return self._source(Origin.SENT).train(prepared, [is_spam(label)] * len(prepared))

    learn_stand_ins = learn_synthetic_replies  # the name under which 0.1.0 documented it

    def learn_unlabelled(self, messages: Iterable[Mail]) -> "Inferred":
        """Infer labels from those that a person gave, and learn them as the program's own."""
        from spamnb.filter.unlabelled import learn_unlabelled

        return learn_unlabelled(
            self._model,
            self._reader.prepare(_only_mail(messages)),
            self._models.use_starter,
            self.command,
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
        if self._models.site:
            self.history.erase_from_site(self._models.site, identities)
        with self._model.lock:
            self._reader.forget()
            self.undo.journal.forget(identities)
            return removal.forget(self._model, identities, profiling.update)

    def labels_of(self, identities: Iterable[int]) -> dict[int, Label]:
        """The label and its origin, for those of these messages that were learnt."""
        with self._model.lock:
            return labels_in(self._model.current().index, identities)

    def provenance_of(self, identities: Sequence[int]) -> dict[int, Provenance]:
        """When each of those labels was given, and by which command."""
        with self._model.reading():
            return self._model.ledger.provenance(identities)

    def prune(self, max_size: int | None = None, older_than: timedelta | None = None) -> int:
        """Evict the least weighty messages down to a size in bytes, and those learnt long ago.

        Their identities and labels stay, so they are not learnt again. Return how many went.
        """
        if max_size is not None:
            Settings(max_size=max_size)  # raises if the size is out of range
        max_age = None if older_than is None else older_than.total_seconds()
        with self._model.lock:
            return capacity.prune(self._model, max_size, max_age)

    def rebuild(self, learner: str | None = None) -> None:
        """Count and weigh every stored message again, with another learner if one is named."""
        with self._model.lock:
            removal.rebuild(
                self._model, profiling.update, **{"learner": learner} if learner else {}
            )
            self._models.learner = None

    def configure(
        self,
        *,
        spam_threshold: float | None = None,
        ham_threshold: float | None = None,
        max_size: int | None = None,
        authserv_ids: Iterable[str] | None = None,
        history: str | None = None,
    ) -> None:
        """Store settings in the model. Those that are None stay as they are.

        An empty `authserv_ids` has the filter find the trusted servers itself. `history` is "sync",
        "all" to keep the verdicts of `filter` and `serve` too, or "off", which also erases it.
        """
        given = {"spam_threshold": spam_threshold, "ham_threshold": ham_threshold}
        chosen: dict[str, Any] = {**given, "max_size": max_size, "history": history}
        if (spam_threshold, ham_threshold) != (None, None):
            chosen["thresholds_set"] = True
        if authserv_ids is not None:
            names = [authserv_ids] if isinstance(authserv_ids, str) else authserv_ids
            chosen["authserv_ids"] = " ".join(map(str, names))
        with training(self._model) as trainer:
            trainer.configure(**{k: v for k, v in chosen.items() if v is not None})
        if history == "off":
            self.history.erase()

    def remember_site(self) -> None:
        """Record the site's model in this one's folder, so that every command uses both."""
        if self._models.site:
            link_site(self._model.ledger.database, self._models.site.ledger.database)

    def status(self) -> Status:
        return status_of(self._models)

    def own_addresses_among(self, addresses: Iterable[str]) -> set[str]:
        """Those of these lower-case addresses that the learnt mail shows to be the user's own."""
        profile = Profile.parse(self._model.current().settings.profile)
        return {address for address in addresses if profile.is_own(address.encode())}

    def _source(self, origin: Origin, in_bulk: bool | None = None) -> LabelSource:
        return LabelSource(self._model, origin, self.command, self._models.learner, in_bulk)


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
