"""Spreading a large job over the processor's cores, with its results in order."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from typing import Any, TypeVar

from spamnb.errors import SpamnbError

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_SMALL_JOB = 4  # fewer batches than this are finished before workers could start
_MAX_WORKERS = 8  # the parent reads all the input, and cannot feed more than this


def all_cores() -> int:
    """Workers are forked, to share the counts, which is safe only on Linux."""
    return min(len(os.sched_getaffinity(0)), _MAX_WORKERS) if sys.platform == "linux" else 1


def in_order(
    work: Callable[[Batch], Result],
    batches: Iterable[Batch],
    workers: int,
    forking: AbstractContextManager[Any] | None = None,
) -> Iterator[Result]:
    """`map(work, batches)`, never more than a few batches ahead. `work` must use no database.

    Workers are forked inside the context `forking`.
    """
    batches = iter(batches)
    first = list(islice(batches, _SMALL_JOB if workers > 1 else 0))
    if len(first) < _SMALL_JOB:
        yield from map(work, chain(first, batches))
        return

    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (work,))
    try:
        with forking or nullcontext():
            pending = deque(pool.submit(_work, batch) for batch in first)
        del first
        for batch in batches:
            pending.append(pool.submit(_work, batch))
            if len(pending) > 6 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise SpamnbError("a worker process was killed, perhaps for lack of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)


_job: list[Callable[[Any], Any]] = []  # set in a worker only: forking hands it over unpickled


def _start_worker(work: Callable[[Any], Any]) -> None:
    _job.append(work)
    follow_parent()


def follow_parent() -> None:
    """In a worker: leave Ctrl-C to the parent process, and end when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _work(batch: Any) -> Any:
    return _job[0](batch)


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
