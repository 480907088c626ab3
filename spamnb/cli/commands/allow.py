"""spamnb allow"""

import click

from spamnb.cli import options, sender_rules


@click.command("allow")
@sender_rules.senders
@sender_rules.remove
@options.model
def command(senders: tuple[str, ...], remove: bool, model: str) -> None:
    """Always take these senders' mail for ham, or list them.

    A domain covers its subdomains, and the more specific of two rules wins. Mail that your server
    calls forged is judged as usual. A .vcf or .csv file allows all the addresses in it.

    \b
    Example:
      spamnb allow ann@example.org school.example
      spamnb allow contacts.vcf
    """
    sender_rules.run("allow", senders, remove, model)
