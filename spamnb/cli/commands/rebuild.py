"""spamnb rebuild"""

import click

from spamnb.cli import options
from spamnb.cli.terminal import working
from spamnb.filter import SpamFilter


@click.command("rebuild")
@click.option("--learner", type=options.LEARNER, help="Change to this learner.")
@options.model
def command(learner: str | None, model: str) -> None:
    """Count and weigh every learnt message again, from the ledger.

    \b
    Example:
      spamnb rebuild --learner multinomial
    """
    with SpamFilter(model) as spam_filter, working("Rebuilding"):
        spam_filter.rebuild(learner)
        status = spam_filter.status()
    count = status.spam + status.ham - status.pruned
    click.echo(f"rebuilt from {count} messages, with the {status.settings.learner} learner")
