"""Writing to a person's terminal: text that stays text, warnings and progress."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

T = TypeVar("T")


def printable(text: str) -> str:
    r"""Spell out what could steer a terminal or break a line of output.

    >>> print(printable("café\t\x1b[2J"))
    café\t\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def warn(problem: str) -> None:
    """Print one line on standard error."""
    click.echo(f"spamnb: {printable(problem)}", err=True)


def progress(items: Iterable[T], label: str, length: int | None = None) -> Iterator[T]:
    """Yield the items, with a progress bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    with click.progressbar(
        items, length=length, label=label, show_pos=True, file=sys.stderr, update_min_steps=50
    ) as bar:
        yield from bar
