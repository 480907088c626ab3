"""spamnb text: any texts, in any classes."""

import click

from spamnb.cli.text import classify, evaluate, explain, forget, status, train


@click.group("text")
def command() -> None:
    """Classify any texts into your own classes.

    \b
    Example:
      spamnb text train tickets.csv --model tickets
      echo "Where is my refund?" | spamnb text classify --model tickets
    """


for module in (train, classify, evaluate, explain, forget, status):
    command.add_command(module.command)
