"""Parsing messages in batches, on several cores, with a cache of the last single message."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain, repeat, tee
from typing import Any, NamedTuple, TypeVar

from numpy.typing import NDArray

from spamnb.bayes.rows import Rows, split
from spamnb.filter.profile import Boilerplate
from spamnb.filter.reading import Mail, Reading, batches, read
from spamnb.filter.senders import tags_of
from spamnb.filter.workers import in_order
from spamnb.mail.excerpt import Excerpt
from spamnb.mail.sender import Sender
from spamnb.store.rows import pack

Result = TypeVar("Result")

_KEPT_BYTES = 1 << 18


class Prepared(NamedTuple):
    """A message that is ready to be learnt. Making one needs no model, so workers do it."""

    identity: int
    packed: bytes
    features: NDArray[Any]
    boilerplate: Boilerplate  # what the features leave out
    tags: bytes
    date: bytes  # its Date field


class PreparedBatch(NamedTuple):
    """Prepared messages as columns, which pass between processes several times as fast."""

    identities: list[int]
    excerpts: list[bytes]
    features: Rows
    boilerplate: Boilerplate
    tags: list[bytes]
    dates: list[bytes]

    @classmethod
    def of(cls, reading: Reading, tagger: Callable[[Sender], bytes] = tags_of) -> "PreparedBatch":
        senders = [*map(Sender.of, reading.excerpts)]
        return cls(
            reading.identities.tolist(),
            pack(map(Excerpt.to_bytes, reading.excerpts)),
            reading.features,
            reading.boilerplate,
            [*map(tagger, senders)],
            [sender.date for sender in senders],
        )

    def messages(self) -> list[Prepared]:
        columns = self.identities, self.excerpts, split(self.features), repeat(self.boilerplate)
        return list(map(Prepared, *columns, self.tags, self.dates))


class Reader:
    """`lock` is held while workers are forked, so that no other thread is changing their counts.

    `boilerplate` gives the model's latest, which may change while a long stream is learnt.
    """

    def __init__(
        self,
        workers: int,
        lock: AbstractContextManager[Any],
        boilerplate: Callable[[], Boilerplate],
    ) -> None:
        self._workers, self._lock, self._boilerplate = workers, lock, boilerplate
        self._last: tuple[list[bytes], Reading] | None = None

    def map(self, work: Callable[[Reading], Result], messages: Iterable[Mail]) -> Iterator[Result]:
        """`work` on the reading of each batch, in order. It must use no database."""
        return self._map(work, batches(messages))

    def prepare(
        self, messages: Iterable[Mail], tagger: Callable[[Sender], bytes] = tags_of
    ) -> Iterator[Prepared]:
        packed = self.map(lambda reading: PreparedBatch.of(reading, tagger), messages)
        return chain.from_iterable(map(PreparedBatch.messages, packed))

    def ahead(self, messages: Iterable[Mail]) -> Iterator[bytes]:
        """Parse in batches, and put each message's reading in the cache just before yielding it."""
        to_read, to_yield = tee(batches(messages))
        readings = self._map(lambda reading: reading, to_read)
        for reading, batch in zip(readings, to_yield, strict=True):
            for raw, alone in zip(batch, reading.each(), strict=True):
                self._last = [raw], alone
                yield raw
        self.forget()

    def forget(self) -> None:
        """Clear the cache, so that a forgotten message's text is not kept in memory."""
        self._last = None

    def _map(
        self, work: Callable[[Reading], Result], mail: Iterable[list[bytes]]
    ) -> Iterator[Result]:
        jobs = ((batch, self._boilerplate()) for batch in mail)
        return in_order(lambda job: work(self._read(*job)), jobs, self._workers, self._lock)

    def _read(self, batch: list[bytes], boilerplate: Boilerplate) -> Reading:
        """A message is often learnt right after it was classified, so the last one is kept."""
        last = self._last
        if last and last[0] == batch:
            return last[1].without(boilerplate)
        reading = read(batch, boilerplate)
        self._last = (batch, reading) if len(batch) == 1 and len(batch[0]) < _KEPT_BYTES else None
        return reading
