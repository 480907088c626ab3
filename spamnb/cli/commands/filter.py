"""spamnb filter"""

import click

from spamnb.cli import options
from spamnb.cli.passthrough import MAY_BE_PIPED, relay, stdin_may_hold_message
from spamnb.cli.terminal import warn
from spamnb.errors import InputError, LimitError
from spamnb.filter import SpamFilter
from spamnb.mail.mime import MAX_MESSAGE_BYTES
from spamnb.mail.verdict_headers import Mark, add_headers


class _Filter(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if {*args} & {*ctx.help_option_names} and stdin_may_hold_message():
            click.echo(self.get_help(ctx), err=True)
            raise InputError(f"--help only prints, and {MAY_BE_PIPED}")
        return super().parse_args(ctx, args)


@click.command("filter", cls=_Filter)
@options.model
@options.starter
@options.thresholds
def command(
    model: str, starter: bool, spam_threshold: float | None, ham_threshold: float | None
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
            return add_headers(message, _mark(spam_filter, message).fields())

    relay(marked, MAX_MESSAGE_BYTES)


def _mark(spam_filter: SpamFilter, message: bytes) -> Mark:
    try:
        return spam_filter.mark_of(*spam_filter.classify_arrivals([message]))
    except LimitError as error:  # trying later would not help
        warn(f"{error}; it goes through as unsure")
        return Mark.unscored()
