"""Classifying in worker processes, with the requests that are waiting in one batch.

A batch costs far less than its messages one by one, and a worker never waits for a writer.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import cache, partial
from itertools import chain, islice
from multiprocessing import get_context
from typing import Any, NamedTuple, TypeAlias

from spamnb.batching import batched
from spamnb.errors import InputError, SpamnbError
from spamnb.filter.workers import follow_parent

Classify: TypeAlias = Callable[[list[Any]], list[Any]]
# Each worker calls the function once, with the arguments, to open the model.
Opener: TypeAlias = tuple[Callable[..., Classify], tuple[Any, ...]]

_BATCH_SIZE = 192


class _Job(NamedTuple):
    items: list[Any]
    results: asyncio.Future[list[Any]]


class Scorer:
    """For one event loop. Its workers start when they are first needed."""

    def __init__(self, opener: Opener, workers: int) -> None:
        self._work = partial(_classify, opener)
        self._workers = workers
        self._pool: ProcessPoolExecutor | None = None
        self._waiting: deque[_Job] = deque()
        self._running: set[asyncio.Task[None]] = set()

    async def classify(self, items: list[Any]) -> list[Any]:
        loop = asyncio.get_running_loop()
        jobs = [_Job(some, loop.create_future()) for some in batched(items, _BATCH_SIZE)]
        self._waiting += jobs
        for _ in range(min(len(jobs), self._workers - len(self._running))):
            self._running.add(loop.create_task(self._feed_worker()))
        try:
            return [result for job in jobs for result in await job.results]
        finally:  # after an error or a timeout, the rest need not be done
            for job in jobs:
                if not job.results.cancel() and not job.results.cancelled():
                    job.results.exception()  # or asyncio logs that it was never retrieved

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    async def _feed_worker(self) -> None:
        try:
            while jobs := self._next_batch():
                await self._run(jobs)
        finally:
            self._running.discard(asyncio.current_task())

    def _next_batch(self) -> list[_Job]:
        jobs, size = [], 0
        while self._waiting and size < _BATCH_SIZE:
            if not (job := self._waiting.popleft()).results.done():
                jobs.append(job)
                size += len(job.items)
        return jobs

    async def _run(self, jobs: list[_Job]) -> None:
        try:
            results = iter(await self._in_worker([*chain.from_iterable(j.items for j in jobs)]))
        except Exception as error:
            affects_all = isinstance(error, SpamnbError) and not isinstance(error, InputError)
            for job in jobs:
                if len(jobs) > 1 and not affects_all:  # one request must not fail the others
                    await self._run([job])
                elif not job.results.done():
                    job.results.set_exception(error)
            return
        for job in jobs:
            own = list(islice(results, len(job.items)))
            if not job.results.done():
                job.results.set_result(own)

    async def _in_worker(self, items: list[Any]) -> list[Any]:
        pool = self._pool = self._pool or ProcessPoolExecutor(
            self._workers, get_context("spawn"), follow_parent
        )
        try:
            return await asyncio.wrap_future(pool.submit(self._work, items))
        except BrokenProcessPool as error:
            if self._pool is pool:
                self._pool = None
            raise SpamnbError("a worker was killed, perhaps for lack of memory") from error


def _classify(opener: Opener, items: list[Any]) -> list[Any]:
    return _opened(opener)(items)


@cache
def _opened(opener: Opener) -> Classify:
    function, arguments = opener
    return function(*arguments)
