"""Asking before a command overrules many of the user's labels."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from spamnb.cli.terminal import warn
from spamnb.errors import SpamnbError
from spamnb.filter import SpamFilter

yes = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")


class DeclinedError(SpamnbError):
    def __init__(self) -> None:
        super().__init__("stopped; nothing was changed")


def ask(question: str) -> None:
    """On a terminal, go on only if the answer is yes."""
    if sys.stdin.isatty() and sys.stderr.isatty() and not click.confirm(question, err=True):
        raise DeclinedError


class RelabelGuard:
    """The callback for `Undo.confirm`."""

    def __init__(self, yes: bool, stop_bar: Callable[[], None] = lambda: None) -> None:
        self._yes, self._stop_bar, self._reversed_many = yes, stop_bar, False

    def __call__(self, count: int, total: int) -> None:
        self._reversed_many = True
        if not self._yes:
            self._stop_bar()
            ask(f"\nThis would reverse {count:,} or more of your {total:,} labels. Go on?")

    def advise(self, run: int | None) -> None:
        if self._reversed_many and run:
            warn(f"this reversed many of your labels; `spamnb undo {run}` takes it back")


@contextmanager
def undoable(spam_filter: SpamFilter, description: str, yes: bool) -> Iterator[None]:
    """Record a command as one run. If the user declines, what it has done so far is undone."""
    guard = spam_filter.undo.confirm = RelabelGuard(yes)
    try:
        with spam_filter.undo.recording(description) as recording:
            yield
    except DeclinedError:
        if recording.number:
            from spamnb.sync.corrections import undo

            undo(spam_filter, recording.number)
            recording.number = None
        raise
    finally:
        spam_filter.undo.confirm = None
        guard.advise(recording.number)
