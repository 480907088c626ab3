"""Warnings and progress bars, on standard error."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

import click

from spamnb.text.printable import printable

T = TypeVar("T")
_BAR_STEP = 50


def warn(problem: str) -> None:
    """Print one line on standard error."""
    click.echo(f"spamnb: {printable(problem)}", err=True)


def progress(items: Iterable[T], label: str, length: int | None = None) -> Iterator[T]:
    """Yield the items, with a progress bar if there are many and standard error is a terminal."""
    items = iter(items)
    yield from islice(items, _BAR_STEP if sys.stderr.isatty() else None)
    if not (following := list(islice(items, 1))):
        return
    with click.progressbar(
        chain(following, items),
        length,
        label,
        show_pos=True,
        file=sys.stderr,
        update_min_steps=_BAR_STEP,
    ) as bar:
        bar.update(_BAR_STEP)
        yield from bar


@contextmanager
def working(label: str) -> Iterator[Callable[[], None]]:
    """Show a moving bar, on a terminal, during work that has no steps to count.

    It yields a function that ends the bar early, as before a question.
    """
    done = threading.Event()

    def tick() -> None:
        if not done.wait(0.5):
            ticks = iter(lambda: done.wait(0.1), True)
            with click.progressbar(ticks, label=label, file=sys.stderr) as bar:
                deque(bar, maxlen=0)

    def stop() -> None:
        done.set()
        ticker.join()

    ticker = threading.Thread(target=tick)
    ticker.start()
    if not sys.stderr.isatty():
        done.set()
    try:
        yield stop
    finally:
        stop()


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB"
