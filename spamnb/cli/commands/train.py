"""spamnb train"""

from collections import Counter

import click

from spamnb.cli import ERROR, options
from spamnb.cli.inputs import Inputs
from spamnb.cli.terminal import progress
from spamnb.filter import SpamFilter
from spamnb.filter.workers import all_cores


@click.command("train")
@options.labelled_inputs
@click.option("--unwrap", is_flag=True, help="Learn the messages attached to each, and not itself.")
@click.option("--learner", type=options.LEARNER, help="For a new model. Default: weighted.")
@options.model
@options.starter
def command(
    spam: tuple[str, ...],
    ham: tuple[str, ...],
    index: tuple[str, ...],
    csv: tuple[str, ...],
    unwrap: bool,
    learner: str | None,
    model: str,
    starter: bool,
) -> int:
    """Learn from labelled mail.

    Learning a message again changes nothing, and a new label moves it. The order does not matter.

    \b
    Example:
      spamnb train --spam Mail/Junk --ham Mail/Inbox --ham Mail/Archive
      spamnb train --spam - < message.eml
    """
    inputs = Inputs()
    labelled = inputs.labelled(spam, ham, index, csv)
    if unwrap:
        labelled = inputs.unwrapped(labelled)
    with SpamFilter(model, starter=starter, learner=learner, workers=all_cores()) as spam_filter:
        pairs = ((message.raw, message.label) for message in progress(labelled, "Learning"))
        outcomes = Counter(spam_filter.learn_stream(pairs))
    if not outcomes:
        return ERROR
    click.echo(
        f"{outcomes['new']} new, {outcomes['known']} known, "
        f"{outcomes['relabelled']} relabelled, {inputs.unreadable} unreadable"
    )
    return ERROR if inputs.failed else 0
