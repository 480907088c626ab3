"""Asking questions, or taking their defaults."""

import sys
from dataclasses import dataclass

import click

from spamnb.text.printable import printable


def say(*lines: str) -> None:
    """Print lines that may hold the names of folders, or text from mail."""
    for line in lines:
        click.echo(printable(line))


@dataclass(frozen=True)
class Dialogue:
    takes_defaults: bool

    @staticmethod
    def has_terminal() -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    def ask(self, question: str, default: str = "") -> str:
        if self.takes_defaults:
            return default
        return click.prompt(printable(question), default, show_default=bool(default)).strip()

    def confirm(self, question: str, default: bool) -> bool:
        if not self.takes_defaults:
            return click.confirm(printable(question), default)
        say(f"{question} {'Yes' if default else 'No'}.")
        return default

    def ask_secret(self, question: str) -> str:
        """A password has no default, so it is asked for in any case. A pipe may give it."""
        if self.has_terminal():
            return click.prompt(printable(question), "", hide_input=True, show_default=False)
        say(f"{question}:")
        return sys.stdin.readline().rstrip("\r\n") if sys.stdin else ""
