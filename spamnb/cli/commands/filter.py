"""spamnb filter"""

import os
import signal
import sys
from contextlib import suppress

import click

from spamnb.cli import options
from spamnb.cli.passthrough import MAY_BE_PIPED, relay, stdin_may_hold_message
from spamnb.cli.terminal import warn
from spamnb.errors import InputError, LimitError
from spamnb.filter import SpamFilter
from spamnb.mail.mime import MAX_MESSAGE_BYTES
from spamnb.mail.verdict_headers import Mark, add_headers, owned_names

_TIMEOUT_SECONDS = 6  # Dovecot aborts a delivery at 10, which include starting Python
_RECOUNT_SECONDS = 600


class _Filter(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if {*args} & {*ctx.help_option_names} and stdin_may_hold_message():
            click.echo(self.get_help(ctx), err=True)
            raise InputError(f"--help only prints, and {MAY_BE_PIPED}")
        return super().parse_args(ctx, args)


@click.command("filter", cls=_Filter)
@click.option(
    "--timeout",
    type=click.IntRange(0, 86_400),
    default=_TIMEOUT_SECONDS,
    metavar="SECONDS",
    help=f"If slower, pass the message on unmarked. 0 is no limit. Default: {_TIMEOUT_SECONDS}.",
)
@options.own_header
@options.model
@options.starter
@options.thresholds
def command(
    timeout: int,
    own_header: bool,
    model: str,
    starter: bool,
    spam_threshold: float | None,
    ham_threshold: float | None,
) -> None:
    """Pass one piped message on, with its verdict in the header.

    X-Spam-Flag, X-Spam-Status and X-Spamnb-Verdict replace any earlier ones, and no other byte
    changes. After any error the message is written out unmarked, and the status is 75.

    \b
    Example:
      spamnb filter < message.eml
    """

    def marked(message: bytes) -> bytes:
        options.check_model(model)
        with SpamFilter(
            model, starter=starter, spam_threshold=spam_threshold, ham_threshold=ham_threshold
        ) as spam_filter:
            spam_filter.command = "filter"
            return _mark(spam_filter, message).added_to(message, own_header)

    def unmarked(message: bytes) -> bytes:
        warn(f"no verdict after {timeout} s (--timeout); the message goes through unmarked")
        _open_in_background(model)
        return add_headers(message, {}, owned_names(own_header))

    relay(marked, MAX_MESSAGE_BYTES, timeout, unmarked)


def _open_in_background(model: str) -> None:
    """Let a slow rebuild of the counts finish, or every later message would time out too."""
    from subprocess import DEVNULL, Popen

    with suppress(OSError):
        Popen(
            [sys.executable, "-Pm", "spamnb", "status"],
            env=os.environ | {"SPAMNB_MODEL": model},  # not an argument: a URL may hold a password
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: signal.alarm(_RECOUNT_SECONDS),
        )


def _mark(spam_filter: SpamFilter, message: bytes) -> Mark:
    try:
        return spam_filter.mark_of(*spam_filter.classify_arrivals([message]))
    except LimitError as error:  # trying later would not help
        warn(f"{error}; it goes through as unsure")
        return Mark.unscored()
