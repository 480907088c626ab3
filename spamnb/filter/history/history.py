"""`History`: recording verdicts, finding them again, and explaining or correcting one."""

import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import zstandard

from spamnb.engine.training import Outcome
from spamnb.errors import InputError, ModelError, warn
from spamnb.filter.explaining import Explanation, explain
from spamnb.filter.findings import VerdictLabel
from spamnb.filter.history.background import WRITER
from spamnb.filter.history.entries import DayCounts, HistoryEntry, Order
from spamnb.filter.history.reasons import verdicts_with_reasons
from spamnb.filter.history.table import (
    MAX_ENTRIES,
    RETENTION_SECONDS,
    HistoryTable,
    Judged,
    Query,
    storable,
)
from spamnb.filter.judging import Verdict
from spamnb.filter.labels import is_spam, labels_in, spam_among
from spamnb.filter.profile import NO_BOILERPLATE
from spamnb.filter.reader import PreparedBatch
from spamnb.filter.reading import Mail, Reading, batches, read
from spamnb.filter.training import LabelSource
from spamnb.mail.excerpt import Excerpt
from spamnb.mail.heading import Heading, bare_message_id
from spamnb.store.index import Origin
from spamnb.store.replica import Replica
from spamnb.store.rows import pack, unpack
from spamnb.store.side_tables import TIMEOUT_SECONDS

if TYPE_CHECKING:
    from spamnb.filter.spam_filter import SpamFilter

_MONTH = timedelta(seconds=RETENTION_SECONDS)


class History:
    """`SpamFilter.history`: the last 30 days' verdicts, up to 100,000. Threads may share it.

    >>> from spamnb import SpamFilter
    >>> with SpamFilter() as spam_filter:
    ...     verdicts = spam_filter.history.record(["Subject: Prize\\n\\nClaim your prize today!"])
    ...     [entry] = spam_filter.history.search("prize")
    ...     spam_filter.history.correct(entry.number, "spam")
    ...     spam_filter.history.get(entry.number).label
    'new'
    'spam'
    """

    def __init__(self, spam_filter: "SpamFilter", model: Replica) -> None:
        self._filter, self._model = spam_filter, model
        self._table = HistoryTable(self._model.ledger.database)

    def record(
        self,
        messages: Iterable[Mail],
        *,
        folder: str = "",
        spam_filed_to: str = "",
        in_background: bool = False,
    ) -> list[Verdict]:
        """`classify_many`, that keeps an entry for each message unless the history is off.

        A failure to write is a warning, never an error. Messages that lie in a `folder` get no
        second entry. `in_background` returns before the entries are written.
        """
        verdicts: list[Verdict] = []
        for batch in batches(messages):
            with self._filter.judging() as judge:
                if judge.settings.history == "off":
                    verdicts += self._filter.classify_many(batch)
                    continue
                reading = read(batch, judge.examiner.boilerplate)
                reasoned = list(verdicts_with_reasons(judge, reading))
            verdicts += [verdict for verdict, _ in reasoned]
            try:
                judged = self._judged(batch, reading, reasoned, folder, spam_filed_to)
                if in_background:
                    WRITER.add(self._table, judged)
                else:
                    self._table.add(judged, merge=bool(folder))
            except Exception as error:
                WRITER.report(error)
        return verdicts

    def set_filed(self, identities: Sequence[int], folder: str) -> None:
        """Record where these messages were filed, or with "" that they are not filed after all."""
        try:
            self._table.set_filed(identities, folder)
        except ModelError as error:
            WRITER.report(error)

    def search(
        self,
        text: str = "",
        *,
        since: timedelta = _MONTH,
        verdict: VerdictLabel | None = None,
        message_id: str | None = None,
        unlabelled: bool = False,
        order: Order = "newest",
        limit: int = 50,
        offset: int = 0,
    ) -> list[HistoryEntry]:
        """A page of entries. To learn whether another follows, ask for one entry more.

        Each word of `text` must occur in the sender, the subject or the Message-ID, in any case.
        `message_id` is a whole one. `unlabelled` leaves out what a person has labelled.
        """
        if verdict not in (None, *get_args(VerdictLabel)):
            raise InputError(f'a verdict is "spam", "ham" or "unsure", not {verdict!r}')
        if order not in get_args(Order):
            raise InputError(f'the order is "newest" or "review", not {order!r}')
        if min(limit, offset) < 0:
            raise InputError("a limit or an offset cannot be below 0")
        wanted_id = None if message_id is None else bare_message_id(message_id)
        query = Query(text, time.time() - since.total_seconds(), verdict, wanted_id, order)
        end = min(offset + limit, MAX_ENTRIES)
        for fetched in (4 * end + 2000, MAX_ENTRIES) if unlabelled else (end,):
            found = self._table.find(query, fetched)
            labels = self._labels([identity for _, identity in found]) if unlabelled else {}
            numbers = [number for number, identity in found if identity not in labels]
            if len(numbers) >= end or len(found) < fetched:
                break
        return self._entries(numbers[offset:end])

    def get(self, number: int) -> HistoryEntry:
        """The entry with this number, or an `InputError`."""
        if not (found := self._entries([number] if 0 < number < 1 << 63 else [])):
            raise _missing(number)
        return found[0]

    def excerpt(self, number: int) -> Excerpt:
        """What the filter read of the message: its `subject` and `text`, among others."""
        if not (packed := self._table.excerpt(self.get(number).number)):
            raise _missing(number)
        try:
            return Excerpt.from_bytes(unpack(packed, zstandard.ZstdDecompressor()))
        except ValueError as error:
            raise ModelError(
                f"entry {number} of the history is damaged; use the message itself"
            ) from error

    def explain(self, number: int) -> Explanation:
        """As `SpamFilter.explain`, by today's model. The entry keeps the original verdict."""
        reading = self._reading(number)
        with self._filter.judging() as judge, self._model.reading():
            return explain(self._model, judge, reading)

    def correct(self, number: int, label: str) -> Outcome:
        """Learn an entry as a person's "spam" or "ham".

        `spamnb.sync.corrections.correct` does this, moves the message too, and can be undone.
        """
        spam, prepared = is_spam(label), PreparedBatch.of(self._reading(number)).messages()
        source = LabelSource(self._model, Origin.PERSON, self._filter.command)
        return source.train(prepared, [spam])[0]

    def daily_counts(self, since: timedelta = _MONTH) -> list[DayCounts]:
        """The days that have verdicts, the oldest first."""
        start, days = time.time() - since.total_seconds(), dict[date, DayCounts]()

        def count(when: int, name: str, amount: int) -> None:
            day = date.fromtimestamp(when)
            counts = days.setdefault(day, DayCounts(day))
            setattr(counts, name, getattr(counts, name) + amount)

        for when, verdict, total, filed in self._table.counts(start):
            count(when, verdict, total)
            count(when, "filed", filed if verdict == "spam" else 0)
        if days:
            with self._model.reading() as state:
                entries = state.index.entries
                by_person, spam = entries["origin"] == Origin.PERSON, spam_among(entries)
                as_ham, as_spam = (
                    entries["identity"][by_person & e].tolist() for e in (~spam, spam)
                )
            for when in self._table.verdicts_other_than(["ham", "unsure"], as_ham, start):
                count(when, "rescued", 1)
            for when in self._table.verdicts_other_than(["spam"], as_spam, start):
                count(when, "missed", 1)
        return [days[day] for day in sorted(days)]

    def erase(self, identities: Sequence[int] | None = None) -> None:
        """Erase the entries of these messages, or all, from the history and from its files."""
        WRITER.flush(TIMEOUT_SECONDS)
        self._table.erase(identities)

    def erase_from_site(self, site: Replica, identities: Sequence[int]) -> None:
        """A daemon's user's mail is in the site's history until they have a model of their own."""
        WRITER.flush(TIMEOUT_SECONDS)
        try:
            with closing(HistoryTable(site.ledger.database)) as table:
                if table.holds_any(identities):
                    table.erase(identities)
        except ModelError as error:  # it may be another account's
            warn(f"the site's history may still hold this mail: {error}")

    def close(self) -> None:
        self._table.close()

    def _judged(
        self,
        batch: list[bytes],
        reading: Reading,
        reasoned: list[tuple[Verdict, str]],
        folder: str,
        spam_filed_to: str,
    ) -> list[Judged]:
        now, entries = int(time.time()), []
        for raw, identity, (verdict, reason) in zip(
            batch, reading.identities.tolist(), reasoned, strict=True
        ):
            sender, name, subject, message_id = map(storable, Heading.of(raw))
            filed_to = spam_filed_to if verdict.label == "spam" else ""
            entries.append(
                HistoryEntry(
                    *(0, now, identity, sender, name, subject, message_id),
                    *(verdict.label, verdict.probability, storable(reason)),
                    *(self._filter.command, storable(folder), storable(filed_to)),
                )
            )
        return list(map(Judged, entries, pack(map(Excerpt.to_bytes, reading.excerpts))))

    def _entries(self, numbers: Sequence[int]) -> list[HistoryEntry]:
        entries = self._table.entries(numbers) if numbers else []
        labels = self._labels([entry.identity for entry in entries])
        return [replace(entry, label=labels.get(entry.identity)) for entry in entries]

    def _labels(self, identities: list[int]) -> dict[int, Literal["spam", "ham"]]:
        """The labels that a person gave, read from the model so that they are always current."""
        with self._model.reading() as state:
            labels = labels_in(state.index, identities)
        return {
            identity: "spam" if spam else "ham"
            for identity, (spam, origin) in labels.items()
            if origin == Origin.PERSON
        }

    def _reading(self, number: int) -> Reading:
        identities, excerpts = np.array([self.get(number).identity]), [self.excerpt(number)]
        return Reading.of_excerpts(identities, excerpts, NO_BOILERPLATE)


def _missing(number: int) -> InputError:
    return InputError(f"the history has no entry {number}; `spamnb history` lists those it has")
