"""spamnb explain"""

import click

from spamnb.cli import listing, options
from spamnb.cli.inputs import Inputs
from spamnb.filter import SpamFilter
from spamnb.mail.heading import Heading


@click.command("explain")
@click.argument("sources", type=options.PLACE, nargs=-1, metavar="[SOURCE]...")
@options.top_clues
@options.as_json
@options.model
@options.starter
@options.thresholds
def command(
    sources: tuple[str, ...],
    top: int,
    as_json: bool,
    model: str,
    starter: bool,
    spam_threshold: float | None,
    ham_threshold: float | None,
) -> int:
    """Show why a message gets its verdict.

    It lists the words, header fields and links that pushed each way, and what is known of the
    sender, which add up to the log-odds. Then come your learnt messages that count most. The JSON
    has every clue.

    \b
    Example:
      spamnb explain message.eml
    """
    options.check_model(model)
    inputs = Inputs()
    mail = inputs.mail(sources or ["-"])
    with SpamFilter(
        model, starter=starter, spam_threshold=spam_threshold, ham_threshold=ham_threshold
    ) as spam_filter:
        for message in mail:
            explanation, heading = spam_filter.explain(message.raw), Heading.of(message.raw)
            if as_json:
                about = {"source": message.origin, **heading._asdict()}
                click.echo(listing.to_json(explanation.as_json(**about)))
            else:
                verdict, *clues = listing.explanation_lines(message.origin, explanation, top)
                click.echo("\n".join([verdict, listing.described(heading), *clues]))
    return inputs.status
