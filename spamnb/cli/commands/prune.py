"""spamnb prune"""

from datetime import timedelta

import click

from spamnb.cli import options
from spamnb.cli.terminal import megabytes, working
from spamnb.filter import SpamFilter


@click.command("prune")
@click.option("--max-size", type=options.SIZE, help="Shrink the model to this size, such as 10MB.")
@click.option("--older-than", type=options.AGE, help="Evict what was learnt earlier, such as 365d.")
@options.model
def command(max_size: int | None, older_than: timedelta | None, model: str) -> None:
    """Shrink the model by evicting messages, lowest weight first.

    An evicted message keeps its label, and is not learnt again.

    \b
    Example:
      spamnb prune --max-size 10MB --older-than 365d
    """
    with SpamFilter(model) as spam_filter, working("Pruning"):
        before = spam_filter.status()
        evicted = spam_filter.prune(
            before.settings.max_size if max_size is None else max_size, older_than
        )
        after = spam_filter.status()
    click.echo(f"{evicted} evicted; {megabytes(before.size)} before, {megabytes(after.size)} now")
