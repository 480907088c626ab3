"""spamnb block"""

import click

from spamnb.cli import options, sender_rules


@click.command("block")
@sender_rules.senders
@sender_rules.remove
@options.model
def command(senders: tuple[str, ...], remove: bool, model: str) -> None:
    """Always take these senders' mail for spam, or list them.

    A domain covers its subdomains, and the more specific of two rules wins. Only the address in
    From counts, never the name beside it.

    \b
    Example:
      spamnb block offers@shop.example lottery.example
      spamnb block --remove lottery.example
    """
    sender_rules.run("block", senders, remove, model)
