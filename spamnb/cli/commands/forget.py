"""spamnb forget"""

import click

from spamnb.cli import options
from spamnb.cli.inputs import Inputs
from spamnb.cli.terminal import progress
from spamnb.filter import SpamFilter
from spamnb.filter.workers import all_cores
from spamnb.sync.forgetting import forget


@click.command("forget")
@click.argument("sources", type=options.PLACE, nargs=-1, required=True, metavar="SOURCE...")
@options.model
def command(sources: tuple[str, ...], model: str) -> int:
    """Unlearn messages, and erase their text.

    If they are in a folder that sync follows, it will not learn them, unless you move them.

    \b
    Example:
      spamnb forget private.eml
    """
    inputs = Inputs()
    mail = inputs.mail(sources)
    with SpamFilter(model, workers=all_cores()) as spam_filter:
        spam_filter.storage.must_exist()
        known = forget(spam_filter, (message.raw for message in progress(mail, "Reading")))
    if known:
        click.echo(f"{sum(known)} forgotten, {len(known) - sum(known)} not in the model")
    return inputs.status
